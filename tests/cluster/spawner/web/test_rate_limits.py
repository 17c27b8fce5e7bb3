"""How much a notebook's token may ask of a real hub."""

from concurrent.futures import ThreadPoolExecutor, as_completed

from hubslice_cli.local.nodes import node
from hubslice_spawner.web.callers import CHANGES, MOST_UNDER_WAY
from tests.support.hubs import env_of, eventually, running_hub, with_hubslice

WIDE_SCOPES = 'c.JupyterHub.load_roles.append({"name": "server", "scopes": ["inherit"]})\n'


def test_a_noisy_notebook_is_refused_and_nobody_else(plane, add_nodes, tmp_path):
    add_nodes(node("any"))
    config = with_hubslice({"templates": {"small": {}}}) + WIDE_SCOPES
    with running_hub(plane, tmp_path, config) as hub:
        user = hub.user()
        server = env_of(hub.run(user)["spec"]["containers"][0])["JUPYTERHUB_API_TOKEN"]
        narrow, own = hub.token(user, [f"users:activity!user={user}"]), hub.token(user)

        def call(token, method, path):
            headers = {"Authorization": f"token {token}"}
            return hub.client.request(method, f"/hubslice/users/{user}/{path}", headers=headers)

        def change(token):
            return call(token, "POST", "requests/999/withdraw")

        for token in (server, narrow):
            assert {change(token).status_code for _ in range(CHANGES.burst)} == {404}
            (refusal,) = eventually(
                lambda t=token: [r for r in [change(t)] if r.status_code == 429]
            )
            assert "30 changes at once, and then 12 a minute" in refusal.json()["message"]
            assert refusal.headers["Retry-After"] == "5"
            assert call(token, "GET", "quota").status_code == 200
        assert {change(own).status_code for _ in range(2 * CHANGES.burst)} == {404}
        eventually(lambda: f"429 POST /hub/api/hubslice/users/{user}/requests" in hub.log)

        waiting = f"picker?seen={call(narrow, 'GET', 'picker').json()['seen']}"
        with ThreadPoolExecutor(MOST_UNDER_WAY + 1) as pool:
            polls = [pool.submit(call, narrow, "GET", waiting) for _ in range(MOST_UNDER_WAY + 1)]
            assert "16 calls at the same time" in next(as_completed(polls)).result().text
            hub.stop(user)  # which changes the picker
        assert sum(poll.result().is_success for poll in polls) == MOST_UNDER_WAY
        assert call(narrow, "GET", "quota").status_code == 200

"""Reports, idle reclaim and the chart's culler on the real hub, whose clock the tests move on."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import httpx
import pytest

from tests.support.hubs import eventually
from tests.support.server_ext.terminals import terminal
from tests.support.sites import idle_hub
from tests.support.sites.idle_hub import IDLE, UNMEASURED, Server

hub = idle_hub.hub
CULL_SECONDS = 10


def test_a_report_leaves_no_trace_in_the_hubs_database_or_log(hub):
    server = Server(hub, "slice")

    def activity():
        tokens = hub.client.get(f"/users/{server.user}/tokens").json()["api_tokens"]
        return [token["last_activity"] for token in tokens], server.model()["last_activity"]

    before = activity()
    assert server.report(IDLE | {"from_a_newer_image": 1}).json() == {"next_seconds": 8}
    assert activity() == before
    assert f"{server.user}/usage" not in hub.log
    hub.client.get("/user", headers={"Authorization": f"token {server.token}"}).raise_for_status()
    assert activity() != before, "a call of the hub's own is recorded"


def test_bad_reports_are_refused_by_name_and_then_by_rate(hub):
    server, other = Server(hub, "slice"), hub.user()
    assert server.report(IDLE, token=hub.token(other)).status_code == 403
    stopped = hub.client.post(f"/hubslice/users/{other}/usage", json={"spans": [IDLE]})
    assert stopped.status_code == 409
    assert server.call("POST", "usage", content=b" " * 20_000).status_code == 413
    not_a_number = b'{"spans": [{"seconds": 60, "cpu": NaN}]}'
    for refusal, named in [
        (server.call("POST", "usage", content=not_a_number), "cpu"),
        (server.report(IDLE | {"gpu": 45}), "gpu"),
        (server.report(IDLE | {"seconds": -60}), "seconds"),
        (server.report(*[IDLE] * 16), "at most 15"),
    ]:
        assert (refusal.status_code, named in refusal.json()["message"]) == (400, True)
    eventually(lambda: server.report(IDLE).status_code == 429)


def recorded_warnings(hub):
    with closing(sqlite3.connect(hub.local.log_path.with_name("hubslice.sqlite"))) as db:
        runs = [json.loads(state) for (state,) in db.execute("SELECT state FROM hubslice_runs")]
    return [level for run in runs for level, *_ in run.get("warnings", {}).values()]


def test_an_idle_server_is_warned_kept_up_to_the_cap_and_stopped(hub):
    server = Server(hub, "slice", "second")
    server.live(9)
    assert server.keep().json()["run"]["stop"] is None, "before a warning, none is used up"
    for keeps_left in (2, 1):
        server.live(11)
        assert server.status()["run"]["keeps_left"] == keeps_left
        assert "Keep it" in eventually(server.warning)
        assert [server.keep().json()["run"]["stop"] for _ in range(2)] == [None, None]
        eventually(lambda: not server.warning())
    server.live(11)
    assert "Keep it" not in eventually(server.warning)
    assert server.keep().status_code == 403

    server.live(10)
    eventually(lambda: "in 5 minutes" in server.warning())
    eventually(lambda: 300 in recorded_warnings(hub))  # or the jump would be like an outage
    server.live(6)
    eventually(lambda: not server.model(), 30)
    with hub.logged_in(server.user) as browser:
        eventually(lambda: "was stopped because its GPU has been" in browser.get("/home").text)
    steps = hub.client.get("/hubslice/audit").json()["audit"]
    own = [step["action"] for step in steps if step["subject"] == server.user]
    assert own == ["stopped", "kept", "kept"]


@pytest.mark.parametrize(
    ("template", "span", "in_dcgm", "is_idle"),
    [
        ("slice", UNMEASURED, False, False),
        ("slice", UNMEASURED, True, True),
        ("shared", IDLE, True, False),
    ],
    ids=["a slice without utilisation", "the same with DCGM", "a time-shared card"],
)
def test_only_a_figure_of_its_own_shows_a_gpu_idle(hub, template, span, in_dcgm, is_idle):
    server = Server(hub, template, in_dcgm=in_dcgm)
    server.live(11, span)
    assert bool(server.status()["run"]["stop"]) is is_idle


@pytest.mark.any_hub
def test_the_culler_spares_a_silent_job_and_stops_the_idle_server_beside_it(hub):
    busy, idle = (Server(hub, "real", in_dcgm=True) for _ in range(2))
    for server, job in [(busy, "timeout 200 sh -c 'while :; do :; done'"), (idle, "sleep 200")]:
        headers = {"Authorization": f"token {hub.token(server.user)}"}
        url = f"{hub.url}/user/{server.user}/"
        with (
            httpx.Client(base_url=url, headers=headers, trust_env=False) as client,
            terminal(client) as type_line,
        ):
            type_line(job)
    left_at = datetime.now(UTC)

    def only_one_looks_inactive():
        now = datetime.now(UTC)
        busy_at, idle_at = (
            datetime.fromisoformat(each.model()["last_activity"]) for each in (busy, idle)
        )
        silence = (now - max(idle_at, left_at)).total_seconds()
        return silence > CULL_SECONDS and (now - busy_at).total_seconds() < CULL_SECONDS / 2

    eventually(only_one_looks_inactive, 90)
    eventually(lambda: idle.status()["run"]["stop"], 30)
    assert busy.status()["run"]["stop"] is None

    options = [f"--url={hub.url}/hub/api", f"--timeout={CULL_SECONDS}", "--cull-every=1"]
    culler = subprocess.Popen(
        [sys.executable, "-m", "jupyterhub_idle_culler", *options],
        env={"JUPYTERHUB_API_TOKEN": hub.local.admin_token},
    )
    try:
        eventually(lambda: not idle.model(), 60)
        assert busy.model()["ready"]
    finally:
        culler.kill()
        culler.wait()

"""The hub's database is restored or reset while servers run, and two hubs share a namespace."""

import html
import re
import signal

import psutil
import pytest

from hubslice_cli.local.nodes import set_readiness
from tests.support.faults.invariants import stamp_of
from tests.support.faults.twins import HUBS_OWN, HUBSLICES, NAMESPACE, back_up, restore, twin
from tests.support.hubs import env_of, eventually

QUESTION = "may hold unsaved work"


@pytest.fixture(scope="module")
def hub(faulty_cluster, tmp_path_factory):
    faulty_cluster.create_namespace(NAMESPACE)
    with twin(faulty_cluster, tmp_path_factory.mktemp("a")) as it:
        yield it
    it.kube.delete(it.in_namespace("pods"), gracePeriodSeconds=0)


def outcome(hub, user, template, server="", **options):
    response = hub.start(user, template, server, **options)
    return (hub.progress(user, server)[-1] if response.is_success else response.json())["message"]


def uid(pod):
    assert "deletionTimestamp" not in pod["metadata"]
    return pod["metadata"]["uid"]


def is_ready(hub, user, server=""):
    return hub.client.get(f"/users/{user}").json()["servers"].get(server, {}).get("ready")


def whoami(hub, pod):
    token = env_of(pod["spec"]["containers"][0])["JUPYTERHUB_API_TOKEN"]
    return hub.client.get("/user", headers={"Authorization": f"token {token}"}).json().get("name")


def endings(hub):
    rows = hub.client.get("/hubslice/ledger").json()["rows"]
    return [(row["run"], row["end_reason"]) for row in rows]


def buttons(hub, browser, user, template, server=""):
    """Of the page that refuses a start from the picker, by label."""
    form = {"profile": template, "_xsrf": browser.cookies.get("_xsrf", path="/hub/")}
    path = f"/spawn/{user}/{server}".rstrip("/")
    page = browser.post(path, data=form, follow_redirects=True)
    if QUESTION not in page.text:  # the refusal took more than a second
        hub.progress(user, server)
        page = browser.get(page.url)
    links = re.findall(r'href="([^"]*\?opt-[^"]*)">([^<,]*)', page.text)
    return {label: hub.url + html.unescape(link) for link, label in links}


def process_of(user):
    """Its server's, while that has no kernel."""
    children = psutil.Process().children(recursive=True)
    live = (it for it in children if it.status() != psutil.STATUS_ZOMBIE)
    own = (it for it in live if it.environ().get("JUPYTERHUB_USER") == user)
    return next(it for it in own if not it.children())


@pytest.mark.parametrize("databases", [[HUBS_OWN], [HUBS_OWN, HUBSLICES]], ids=["one", "both"])
def test_after_a_restore_owners_get_their_servers_back_or_are_asked(hub, databases):
    back, earlier, chooser, replacer, waiter, gone, renamed = users = [hub.user() for _ in range(7)]
    hub.run(earlier, "small")
    backups = back_up(hub, *databases)
    hub.stop(earlier)
    pods = {user: hub.run(user, "small") for user in users if user != chooser}
    pods[chooser] = hub.run(chooser, "small", "thesis")
    restore(hub, backups)

    assert "no template" in outcome(hub, back, "misspelt")
    assert uid(hub.run(back, "small")) == uid(pods[back])
    eventually(lambda: is_ready(hub, earlier))
    assert [whoami(hub, pods[user]) for user in (back, earlier)] == [back, earlier]
    assert hub.quota(back)["cpu"] == (1, 4)
    hub.stop(back)
    assert (hub.pod(back), whoami(hub, pods[back])) == (None, None)

    with hub.logged_in(chooser) as browser:
        browser.get(buttons(hub, browser, chooser, "large", "thesis")["Go back to it"])
    eventually(lambda: is_ready(hub, chooser, "thesis"))
    assert uid(hub.pod(chooser, "thesis")) == uid(pods[chooser])

    assert QUESTION in outcome(hub, replacer, "large", replace="another pod")
    assert QUESTION not in outcome(hub, replacer, "huge", replace=uid(pods[replacer])[:8])
    assert uid(hub.pod(replacer)) == uid(pods[replacer])  # since that start was over quota
    with hub.logged_in(replacer) as browser:
        browser.get(buttons(hub, browser, replacer, "large")["Replace it"])
    eventually(lambda: is_ready(hub, replacer), 30)
    assert uid(hub.pod(replacer)) != uid(pods[replacer])
    assert hub.quota(replacer)["cpu"] == (2, 4)

    hub.client.delete(f"/users/{gone}").raise_for_status()
    assert "cannot connect you" in outcome(hub, hub.user(name=gone), "small")
    assert QUESTION in outcome(hub, gone, "small", resume=uid(pods[gone])[:8])
    assert (uid(hub.pod(gone)), whoami(hub, pods[gone])) == (uid(pods[gone]), None)

    hub.client.patch(f"/users/{renamed}", json={"name": f"{renamed}-new"}).raise_for_status()
    mark = uid(pods[renamed])[:8]
    assert "Someone else's" in outcome(hub, hub.user(name=renamed), "small", replace=mark)
    assert uid(hub.pod(renamed)) == uid(pods[renamed])

    if len(databases) == 1:
        process_of(waiter).send_signal(signal.SIGSTOP)
        assert "does not answer now" in outcome(hub, waiter, "small")
        process_of(waiter).send_signal(signal.SIGCONT)
    assert uid(hub.run(waiter, "small")) == uid(pods[waiter])
    hub.stop_all()


def test_jupyter_outlasts_a_restore_and_a_lost_node_and_still_takes_its_stop(hub, tmp_path_factory):
    user, silent = hub.user(), hub.user()
    quiet = hub.run(silent, "small")
    backups = back_up(hub, HUBS_OWN)
    pod = hub.run(user, "jupyter")
    api, process = f"{hub.url}/user/{user}/api", process_of(user)
    kernel = hub.client.post(f"{api}/kernels").raise_for_status().json()["id"]

    set_readiness(hub.kube, "cpu", "Unknown")
    try:
        eventually(lambda: process.status() == psutil.STATUS_STOPPED)
        process.send_signal(signal.SIGCONT)  # cut off from the control plane alone
        restore(hub, backups)
        assert uid(hub.run(user, "jupyter")) == uid(pod)
        with hub.logged_in(user) as browser:
            assert browser.get(f"{hub.url}/user/{user}/lab", follow_redirects=True).is_success
            xsrf = {"X-XSRFToken": browser.cookies.get("_xsrf", path=f"/user/{user}/")}
            assert [it["id"] for it in browser.get(f"{api}/kernels", headers=xsrf).json()] == [
                kernel
            ]
        eventually(lambda: f"{silent} still running" in hub.log, 30)
        assert uid(hub.pod(silent)) == uid(quiet)

        hub.kube.delete(f"{hub.in_namespace('pods')}/{pod['metadata']['name']}")  # as an eviction
        status = f"/hubslice/users/{user}/status"
        eventually(lambda: "It is charged" in hub.client.get(status).text)
        run = stamp_of(pod)["run"]
        hub.client.post(f"/hubslice/servers/{run}/stop").raise_for_status()
        eventually(lambda: not (hub.pod(user) or is_ready(hub, user)))
    finally:
        set_readiness(hub.kube, "cpu", "True")
    (log,) = tmp_path_factory.getbasetemp().glob(
        f"cluster[0-9]*/pod-logs/{NAMESPACE}/jupyter-{user}.log"
    )
    assert "Shutting down on /api/shutdown request" in log.read_text()
    eventually(lambda: (run, "admin") in endings(hub))
    eventually(lambda: is_ready(hub, silent))
    hub.stop_all()


def claim_of(hub, user, server=""):
    """Unless it is deleted or on its way out."""
    claims = hub.kube.get(hub.in_namespace("persistentvolumeclaims"))["items"]
    name = f"claim-{user}--{server}{server}".removesuffix("--")
    found = (it["metadata"] for it in claims if it["metadata"]["name"] == name)
    return next((it for it in found if "deletionTimestamp" not in it), None)


def unstamp(hub, user):
    """As 0.2.0 made it."""
    path = f"{hub.in_namespace('persistentvolumeclaims')}/claim-{user}"
    hub.kube.patch(path, {"metadata": {"annotations": None}})


def test_the_line_does_not_replace_a_forgotten_pod(hub):
    user, holder = hub.user(), hub.user()
    hub.run(holder, "cards")
    backups = back_up(hub, HUBS_OWN)
    pod = hub.run(user, "small")
    restore(hub, backups)
    eventually(lambda: hub.templates(user)["cards"]["state"] == "full")
    body = {"template": "cards", "auto_start": True}
    hub.client.post(f"/hubslice/users/{user}/waitlist", json=body).raise_for_status()
    eventually(lambda: is_ready(hub, holder))
    hub.stop(holder)

    eventually(lambda: QUESTION in hub.client.get(f"/hubslice/users/{user}/status").text, 30)
    assert uid(hub.run(user, "small")) == uid(pod)
    hub.stop_all()


def test_two_hubs_keep_to_their_own_volumes_even_after_a_reset(hub, faulty_cluster, tmp_path):
    own_pod_names = "c.KubeSpawner.pod_name_template = 'other-{user_server}'"
    stamped, old, shared, named = users = [hub.user() for _ in range(4)]
    with twin(faulty_cluster, tmp_path, own_pod_names) as other:
        for user in users:
            other.user(name=user)
            hub.run(user, "home", "thesis" if user == named else "")
        hub.stop(stamped)
        hub.stop(old)
        hub.stop(named, "thesis")
        unstamp(hub, old)
        unstamp(hub, shared)

        for user, server in [(stamped, ""), (shared, ""), (shared, ""), (named, "thesis")]:
            assert "belongs to another hub" in outcome(other, user, "home", server)
        path = f"/users/{named}/servers/thesis"
        other.client.request("DELETE", path, json={"remove": True}).raise_for_status()
        hub.stop(shared)
        for user in users:
            other.client.delete(f"/users/{user}").raise_for_status()
    assert all(claim_of(hub, user, "thesis" if user == named else "") for user in users)

    hub.client.request("DELETE", path, json={"remove": True}).raise_for_status()
    hub.client.delete(f"/users/{old}").raise_for_status()
    assert [claim_of(hub, named, "thesis"), claim_of(hub, old)] == [None, None]

    pod = hub.run(stamped, "home")
    restore(hub, {HUBS_OWN: None, HUBSLICES: None})
    asked = outcome(hub, hub.user(name=stamped), "home")
    assert uid(hub.pod(stamped)) == uid(pod)
    (mark,) = re.findall(r'"replace": "(\w+)"', asked)
    assert uid(hub.run(stamped, "home", replace=mark)) != uid(pod)
    hub.stop(stamped)
    hub.client.delete(f"/users/{stamped}").raise_for_status()
    assert not claim_of(hub, stamped)


def test_a_service_is_stamped_and_another_hubs_is_not_replaced(hub):
    user, path = hub.user(), hub.in_namespace("services")
    pod = hub.run(user, "served")
    notes = hub.kube.get(f"{path}/jupyter-{user}")["metadata"]["annotations"]
    assert notes["hubslice/installation"] == stamp_of(pod)["installation"]

    stamp = {"hubslice/hub": "other-hub:8081", "hubslice/installation": "other"}
    metadata = {"name": f"jupyter-{user}--thesis", "annotations": stamp}
    theirs = hub.kube.post(path, {"metadata": metadata, "spec": {"ports": [{"port": 8888}]}})
    assert "belongs to another hub" in outcome(hub, user, "served", "thesis")
    assert uid(hub.kube.get(f"{path}/{metadata['name']}")) == uid(theirs)
    hub.stop_all()


def annotate(hub, user, /, **notes):
    path = f"{hub.in_namespace('persistentvolumeclaims')}/claim-{user}"
    hub.kube.patch(path, {"metadata": {"annotations": {f"hubslice/{k}": notes[k] for k in notes}}})


def make_home(hub, user):
    hub.run(user, "home")
    hub.stop(user)


def delete(hub, user):
    hub.client.delete(f"/users/{user}").raise_for_status()


def alerts(hub):
    return hub.client.get("/hubslice/alerts").text


def test_after_a_reset_of_both_databases(hub):
    ann, old, moved = (hub.user() for _ in range(3))
    make_home(hub, old)
    unstamp(hub, old)
    pod = hub.run(ann, "small")
    restore(hub, {HUBS_OWN: None, HUBSLICES: None})
    eventually(lambda: f"jupyter-{ann}" in alerts(hub))

    assert "Over your quota" in outcome(hub, hub.user(name=ann), "huge", "two")
    assert hub.quota(ann)["cpu"] == (1, 4)
    assert "cannot connect you" in outcome(hub, ann, "small", resume=uid(pod)[:8])

    make_home(hub, hub.user(name=old))
    delete(hub, old)
    assert not claim_of(hub, old)

    make_home(hub, hub.user(name=moved))
    annotate(hub, moved, hub="old-hub:8081")
    delete(hub, moved)
    restore(hub, {})
    hub.user(name=moved)
    eventually(lambda: f"claim-{moved}" in alerts(hub))
    for _ in range(2):
        assert "an earlier user's" in outcome(hub, moved, "home")
    annotate(hub, moved, released="today")
    make_home(hub, moved)

    process = process_of(ann)
    set_readiness(hub.kube, "cpu", "Unknown")
    try:
        eventually(lambda: process.status() == psutil.STATUS_STOPPED)
        process.send_signal(signal.SIGCONT)  # cut off from the control plane alone
        hub.kube.delete(f"{hub.in_namespace('pods')}/jupyter-{ann}")  # as an eviction
        eventually(lambda: "deletionTimestamp" in hub.pod(ann)["metadata"])

        # The hub may or may not have heard by now that it still answers.
        hub.client.post(f"/hubslice/servers/{uid(pod)}/stop").raise_for_status()
        eventually(lambda: not hub.pod(ann), 60)
    finally:
        set_readiness(hub.kube, "cpu", "True")


def test_this_hubs_address_does_not_make_another_hubs_claim_its_own(hub):
    user = hub.user()
    make_home(hub, user)
    annotate(hub, user, installation="another")
    delete(hub, user)

    assert claim_of(hub, user)
    assert "Tell an admin" in outcome(hub, hub.user(name=user), "home")

"""A day on a hub, in which every operation of the REST API succeeds and has something to tell."""

import json
from datetime import UTC, datetime, timedelta

from hubslice_cli.local.nodes import node
from tests.support.hubs import eventually

NODE = node(
    "any",
    labels={"pool": "a100", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"},
    resources={"nvidia.com/mig-1g.10gb": 1},
)
CATALOG = {
    "currency": "EUR",
    "pools": {"a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}}},
    "templates": {
        "small": {"default": True},
        "train": {"on_request": True},
        "slice": {
            "pool": "a100",
            "cpu": 1,
            "memory": "1Gi",
            "gpu": {"mig": "1g.10gb"},
            "rate": 2,
            "max_hours": 4,
            "extend_to_hours": 8,
        },
    },
    "quotas": {
        "groups": {
            "speech": {
                "gpus": 1,
                "cpu_hours": 900,
                "per": {"start": "2001-01-01", "end": "2999-01-01"},
            },
            "misspelt": {"gpus": 1},
        }
    },
    "teams": {
        "vision": {"leads": ["Lea"]},
        "speech": {"leads": ["leo"], "cost": 1000, "per": "day", "cost_center": "S-1"},
    },
    "approvals": {
        "brief": {
            "templates": ["train"],
            "groups": ["speech"],
            "max_hours": 1,
            "cap_hours": 9,
            "per": "week",
        }
    },
}
# Plain values, each of which would take a fault, a resize or a long wait.
NULL_ON_THE_TOUR = {
    "Alert.message",
    "Alerts.alerts",
    "CatalogFile.failure",
    "CatalogFile.not_allowed",
    "CatalogFile.read_only",
    "ComingStop.keeps_left",
    "ComingStop.upgrade",
    "Grant.cpu",
    "Grant.memory",
    "Meter.warning",
    "Notice.upgrade",
    "QuotaMeter.warning",
    "Request.line_url",
    "Request.options",
    "Run.keeps_left",
    "Run.last_oom",
}
_SPAN = {"seconds": 60, "cpu": 0.5, "memory": 10**8, "gpu": 0.5, "gpu_peak": 1, "gpu_memory": 10**9}


def dcgm_figures(namespace):
    """What Prometheus would say of eve's slice."""
    device = {"UUID": "GPU-1", "GPU_I_ID": "7", "namespace": namespace, "pod": "jupyter-eve"}
    result = [
        {"metric": device | {"__name__": f"DCGM_FI_{name}"}, "value": [1, "1"]}
        for name in ("PROF_GR_ENGINE_ACTIVE", "DEV_FB_USED", "DEV_FB_FREE")
    ]
    return json.dumps({"data": {"result": result}})


def booking(team):
    start = datetime.now(UTC) + timedelta(days=2)
    times = {"start": start.isoformat(), "end": (start + timedelta(hours=1)).isoformat()}
    return {"template": "small", "seats": 1, "group": team, "team": team} | times


def take_tour(hub, witness):
    """Leaves a server, a place in line, a request, grants and a booking for pages to show."""

    def ask(route, **body):
        method, path = route.split()
        response = hub.client.request(method, f"/hubslice{path}", json=body or None)
        assert response.is_success, f"{route}: {response.text}"
        return witness.check(response)

    for name in ("eve", "fay", "gus"):
        hub.user("speech", name=name)
    _use_the_only_slice(hub, ask)
    request = _ask_and_decide(ask)
    _look_around(ask)
    _pass_the_slice_on(ask, request)
    _edit_the_catalog(ask)
    for path in ("ledger", "ledger?limit=1", "reports?by=person", "reports?format=csv"):
        ask(f"GET /{path}")
    ask("GET /openapi.json")


def _use_the_only_slice(hub, ask):
    hub.run("eve", "slice")
    started = eventually(lambda: ask("GET /users/eve/status")["run"]["started"])
    # A report counts for the whole seconds since the start.
    eventually(lambda: datetime.now(UTC) - datetime.fromisoformat(started) > timedelta(seconds=1))
    ask("POST /users/eve/usage", spans=[_SPAN])
    ask("POST /users/eve/extend", hours=1)
    ask("POST /users/eve/keep")
    ask("GET /users/eve/gpu-metrics")
    for name in ("fay", "gus"):
        ask(f"POST /users/{name}/waitlist", template="slice")
    ask("POST /users/gus/waitlist/leave")
    ask("POST /users/gus/cancel-start")
    ask(f"POST /servers/{_run_of(ask, 'eve')}/warn", message="Others wait")


def _ask_and_decide(ask):
    """Returns the id of eve's approved request."""
    train = {"template": "train", "reason": "a larger model", "peak": {"cpu": 1}}
    ask("POST /users/eve/requests/preview", template="slice")
    approved = ask("POST /users/eve/requests", **train)["id"]
    ask("GET /people")
    ask(f"POST /requests/{approved}/approve", hours=6)
    larger = ask("POST /users/eve/requests", cpu=2, memory="2Gi")["id"]
    ask("GET /people")
    ask(f"POST /users/eve/requests/{larger}/withdraw")
    ask(f"POST /users/eve/requests/{larger}/dismiss")
    denied = ask("POST /users/gus/requests", **train)["id"]
    ask(f"POST /requests/{denied}/deny", message="Next week")
    ask("POST /users/gus/requests", **train, hours=1)
    ask("POST /users/fay/requests", budget="cost", amount=5, scope="team:speech")
    ask("POST /grants", team="speech", budget="cost", amount=5)
    ask(f"POST /grants/{ask('POST /grants', user='fay', template='train')['id']}/revoke")
    ask(f"POST /bookings/{ask('POST /bookings', **booking('speech'))['id']}/cancel")
    ask("POST /bookings", **booking("speech"))
    return approved


def _look_around(ask):
    for path in (
        "templates",
        "quota",
        "picker",
        "banner",
        "status",
        "upgrade-choices",
        "requests",
        "waitlist",
    ):
        for name in ("eve", "fay"):
            ask(f"GET /users/{name}/{path}")
    for path in (
        "requests",
        "grants",
        "pools",
        "people",
        "teams",
        "waitlist",
        "bookings",
        "alerts",
    ):
        ask(f"GET /{path}")
    for path in ("servers", "audit", "audit?limit=1", "interventions", "interventions?limit=1"):
        ask(f"GET /{path}")


def _pass_the_slice_on(ask, request):
    ending = ask("GET /users/eve/status")["run"]["ending_url"].partition("/hubslice")[2]
    ask(f"POST /users/eve/requests/{request}/restart", lose_home=True)
    eventually(lambda: ask(f"GET {ending}")["ended"])
    eventually(lambda: ask("GET /users/fay/waitlist")["place"]["held_until"], 60)
    eventually(lambda: ask("GET /users/fay/status")["notices"])
    ask("GET /waitlist")
    ask("POST /users/fay/waitlist/start")
    eventually(lambda: _run_of(ask, "fay"), 60)
    ask("POST /users/gus/waitlist", template="slice")
    ask(f"POST /servers/{eventually(lambda: _run_of(ask, 'eve'), 60)}/stop")


def _edit_the_catalog(ask):
    before = ask("GET /catalog")
    text = before["text"].replace("cost: 1000", "cost: 2000")
    ask("POST /catalog/check", text="templates: {small: {memory: 2}}")
    ask("POST /catalog/check", text="templates: {small: {kubespawner_override: {own: 1}}}")
    ask("POST /catalog/preview", text=text.replace("gpus: 1", "gpus: 0"))
    ask("POST /catalog/preview", text="templates: {small: {}}")
    ask("POST /catalog/picker", text=text, user="eve")
    ask("PUT /catalog", text=text, digest=before["digest"])
    ask("POST /catalog/merge", text=f"# Ours\n{before['text']}", base=before["text"])
    ask(f"GET /catalog/versions/{ask('GET /catalog/versions')['versions'][-1]['id']}")


def _run_of(ask, user):
    servers = ask(f"GET /servers?user={user}")["servers"]
    return next((each["run"] for each in servers if each["state"] == "running"), None)

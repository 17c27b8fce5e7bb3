"""The REST API. What starts or stops a pod is timed in `start_lag`, `upgrades` and `waitlist`."""

from .pages import GROUPINGS, LAST_YEAR, slowest
from .site import booking
from .timing import timed

OWN = ("templates", "quota", "picker", "banner", "status", "requests", "waitlist", "gpu-metrics")
LISTS = ("pools", "servers", "people", "teams", "requests", "grants", "waitlist", "bookings")
RECORDS = ("audit", "interventions", "ledger", "catalog", "catalog/versions", "openapi.json")
SPAN = {"seconds": 60, "cpu": 1, "memory": 2**30}


def _reads(hub):
    for route in OWN:
        yield slowest(f"GET /users/USER/{route}", hub.client, [f"users/u{{n}}0/{route}"])
    for route in LISTS + RECORDS:
        yield slowest(f"GET /{route}", hub.client, [route])
    for form in ("json", "csv"):
        years = [f"reports?{LAST_YEAR}&by={by}&format={form}" for by in GROUPINGS]
        yield slowest(f"GET /reports, a year as {form.upper()}", hub.client, years, 1000)
    metrics = f"{hub.url}/hub/metrics"
    yield timed("GET /hub/metrics", lambda _: hub.client.get(metrics).raise_for_status())


def _changes(hub):
    made = {}

    def post(route, body=lambda n: None, user="u{n}1", ids=()):
        """Keeps the answers, by whose ids a later route undoes them."""

        def call(n):
            path = route.replace("USER", user.format(n=n))
            path = path.replace("ID", str(ids[n - 1])) if ids else path
            answer = hub.client.post(f"/hubslice{path}", json=body(n)).raise_for_status()
            made.setdefault(route, []).append(answer)

        return timed(f"POST {route}", call)

    def ids_of(route):
        return [answer.json()["id"] for answer in made.pop(route)]

    yield post("/users/USER/usage", lambda n: {"spans": [SPAN] * 3})
    yield post("/users/USER/keep")
    yield post("/users/USER/requests/preview", lambda n: {"template": "train"})
    for ending in ("/users/USER/requests/ID/withdraw", "/requests/ID/deny", "/requests/ID/approve"):
        asking = post("/users/USER/requests", lambda n: {"template": "train"})
        yield post(ending, ids=ids_of("/users/USER/requests"))
    yield asking
    yield post("/users/USER/waitlist", lambda n: {"template": "scarce"})
    yield post("/users/USER/waitlist/leave")
    yield post("/grants", lambda n: {"user": f"u{n}2", "template": "train"})
    yield post("/grants/ID/revoke", ids=ids_of("/grants"))
    yield post("/bookings", lambda n: booking(hub.size.bookings + n))
    yield post("/bookings/ID/cancel", ids=ids_of("/bookings"))
    runs = [server["run"] for server in hub.client.get("/hubslice/servers").json()["servers"]]
    yield post("/servers/ID/warn", lambda n: {"message": "Others wait"}, ids=runs)

    base = hub.catalog.read_text()

    def draft(n):
        return {"text": base.replace("gpu_hours: 500", f"gpu_hours: {500 + n}")}

    yield post("/catalog/check", draft)
    yield post("/catalog/preview", draft)
    yield post("/catalog/picker", lambda n: draft(n) | {"user": f"u{n}"})
    yield post("/catalog/merge", lambda n: draft(n) | {"base": base})
    digests = [hub.client.get("/hubslice/catalog").json()["digest"]]

    def save(n):
        saved = hub.client.put("/hubslice/catalog", json=draft(n) | {"digest": digests[-1]})
        digests.append(saved.raise_for_status().json()["digest"])

    yield timed("PUT /catalog", save)


def timings(hub):
    yield from _reads(hub)
    yield from _changes(hub)

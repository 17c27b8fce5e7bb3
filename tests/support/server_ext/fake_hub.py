"""Just enough of a hub for a real single-user server: who holds a token, and HubSlice's routes."""

import itertools
import json
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jupyterhub

GIB = 2**30
SERVER_TOKEN = "token-of-the-server"
HOLDERS = {
    "token-of-ann": ("user", "ann"),
    "token-of-bob": ("user", "bob"),
    "token-of-a-service": ("service", "ann"),
}
LIMITS = [
    {"scope": "user", "resource": "cpu", "used": 2, "limit": 8},
    {"scope": "user", "resource": "memory", "used": 8 * GIB, "limit": 32 * GIB},
    {"scope": "user", "resource": "gpus", "used": 0.142857, "limit": 1},
    {
        "scope": "team:vision",
        "resource": "gpu_hours",
        "used": 39,
        "limit": 100,
        "per": "week",
        "resets": "2030-01-07T00:00:00+09:00",
    },
]

LEVELS = {"warning": "warning", "admin_warning": "warning", "stopped": "error", "offer": "success"}
ENDING_PATH = "/hub/api/hubslice/ending?run=1&signature=abc"


def text_of(parts):
    """As a hub in UTC words it."""
    return "".join(it if isinstance(it, str) else f"{it['at'][11:16]} UTC" for it in parts)


def meter(name, *parts, percent=25, warning=None, set_by=None):
    words = {"name": name, "text": text_of(parts), "parts": list(parts), "set_by": set_by}
    return {"resource": name.lower(), "percent": percent, "warning": warning} | words


def group(scope, title, *meters):
    subtitle = "Reserved by your servers" if scope == "user" else "Shared quota"
    return {"scope": scope, "title": title, "subtitle": subtitle, "meters": list(meters)}


GROUPS = [
    group(
        "user",
        "Your quota",
        meter("CPU", "2 of 8 cores in use"),
        meter("Memory", "8 of 32 GiB in use"),
        meter("GPUs", "1/7 of 1 GPU in use", percent=14),
    ),
    group(
        "team:vision",
        "Team vision",
        meter("GPU time", "61 of 100 GPU-hours left, resets Monday", percent=39),
    ),
]


def choice(key, kind, label, *hint, amounts=(), **fields):
    words = {"group": kind, "label": label, "hint": text_of(hint), "hint_parts": list(hint)}
    return {"key": key, "kind": kind, "fields": fields, "amounts": list(amounts)} | words


def amount(name, label, suggested=None, scale=1):
    return {"name": name, "label": label, "most": 10**4, "suggested": suggested, "scale": scale}


CHOICES = [
    choice(
        ":size",
        "size",
        "More memory or cores",
        "Give the new total.",
        amounts=[amount("cpu", "Cores"), amount("memory", "Memory (GiB)", 16, GIB)],
    ),
    choice("small", "template", "Small", "1 core, 2 GiB", template="small"),
    choice("slice", "template", "GPU slice", "2 cores, 8 GiB", template="slice"),
    choice(
        ":gpu_hours:team:vision",
        "budget",
        "GPU time of team vision",
        "The GPU-hours to add.",
        amounts=[amount("amount", "Amount")],
        budget="gpu_hours",
        scope="team:vision",
    ),
]


def gpu(profile, cards, gib, count=1, shared=False):
    size = {"cards": cards, "memory": gib * GIB, "count": count}
    return {"label": profile or "A100", "profile": profile, "shared": shared} | size


def template(name, display_name, cpu, gib, gpu=None, **changes):
    named = {"name": name, "display_name": display_name, "summary": f"{cpu} cores, {gib} GiB"}
    size = {"cpu": cpu, "memory": gib * GIB, "gpu": gpu}
    return named | size | {"state": "available", "free": 4, "requestable": False} | changes


TEMPLATES = [
    template("small", "Small", 1, 2),
    template("slice", "GPU slice", 2, 8, gpu("1g.10gb", 1 / 7, 10)),
    template("train", "Training", 16, 64, gpu("3g.40gb", 3 / 7, 40), requestable=True),
]


def in_minutes(minutes):
    return (datetime.now(UTC) + timedelta(minutes=minutes)).isoformat()


def size_of(amount):
    return {"guarantee": amount, "limit": amount}


def stop_in(minutes, reason="The template allows 10 hours.", **changes):
    stop = {"at": in_minutes(minutes), "code": "max_hours", "reason": reason, "shrinks": False}
    return stop | {"advice": "", "extendable_hours": 0, "keeps_left": None} | changes


def request(number, status="pending", state=None, **changes):
    restarts = state == "needs_restart"
    return {
        "id": number,
        "kind": "template",
        "template": "train",
        "summary": "Training for 4 hours",
        "server": "",
        "reason": "",
        "status": status,
        "status_text": "Waiting for approval" if status == "pending" else status.capitalize(),
        "message": "",
        "created": "2030-01-01T00:00:00+00:00",
        "expires": None,
        "expires_label": None,
        "news": None,
        "progress": state and {"state": state, "message": f"Its state is {state}."},
        "restart_url": f"/hub/hubslice/requests/{number}/restart" if restarts else None,
    } | changes


def run_of(name, **changes):
    [it] = [each for each in TEMPLATES if each["name"] == name]
    started = {"template": name, "team": None, "started": in_minutes(-600), "gpu": it["gpu"]}
    started |= {"cpu": size_of(2), "memory": size_of(8 * GIB)}
    started["extension_key"] = "run:0"
    return started | {"stops": [], "last_oom": None, "ending_url": ENDING_PATH} | changes


def notice(kind, *parts, **changes):
    """Each one has a key of its own."""
    number, level = next(_notice_numbers), LEVELS.get(kind, "info")
    named = {"id": number, "key": f"{kind}-{number}", "at": in_minutes(0), "kind": kind}
    words = {"level": level, "message": text_of(parts), "parts": list(parts)}
    code = "max_hours" if kind == "warning" else kind
    return named | words | {"code": code, "url": "", "upgrade": None} | changes


def ending(*parts):
    return {"ended": bool(parts), "parts": parts, "message": text_of(parts), "url": "/hub/home"}


_notice_numbers = itertools.count(1)
_request_numbers = itertools.count(1)


class FakeHub:
    def __init__(self):
        self.url = None
        self.reset()

    def reset(self):
        self.templates = TEMPLATES
        self.groups = GROUPS
        self.choices = CHOICES
        self.ending = ending()
        self.requests = []
        self.run = run_of("train")
        self.notices = []
        self.in_line = False
        self.next_seconds = 0
        self.gpu_metrics = None
        self.posted = []
        self.previewed = []
        self.reports = []
        self.paths = []
        self.failure = None  # what every HubSlice route answers instead

    def answer(self, method, path, token, body):
        if path == "/hub/api":
            return 200, {"version": jupyterhub.__version__}
        if path == "/hub/api/user" and token in HOLDERS:
            kind, name = HOLDERS[token]
            return 200, {"kind": kind, "name": name, "scopes": ["access:servers!user=ann"]}
        if token != SERVER_TOKEN and path != ENDING_PATH:
            return 403, {"status": 403, "message": "Forbidden"}
        if not path.startswith("/hub/api/hubslice/"):
            return 200, {}
        self.paths.append(path)
        if self.failure:
            return self.failure
        match method, path.partition("?")[0].rpartition("/")[2]:
            case "GET", "quota":
                return 200, {"limits": LIMITS, "groups": self.groups}
            case "GET", "upgrade-choices":
                return 200, {"choices": self.choices}
            case "GET", "ending":
                return 200, self.ending
            case "GET", "templates":
                return 200, {"templates": self.templates}
            case "GET", "status":
                pace = {"in_line": self.in_line, "next_seconds": self.next_seconds}
                return 200, {"run": self.run, "notices": self.notices} | pace
            case "POST", "extend":
                self.posted.append(body)
                [stop] = [it for it in self.run["stops"] if it["extendable_hours"]]
                later = datetime.fromisoformat(stop["at"]) + timedelta(hours=body["hours"])
                stop["at"] = later.isoformat()
                stop["extendable_hours"] -= body["hours"]
                return 200, {"run": self.run, "notices": self.notices}
            case "POST", "keep":
                self.posted.append(body)
                self.run["stops"] = []
                self.notices = []
                return 200, {"run": self.run, "notices": self.notices}
            case "POST", "usage":
                self.reports.append(body)
                return 200, {"next_seconds": 0}
            case "GET", "gpu-metrics":
                return 200, {"gpus": self.gpu_metrics}
            case "GET", "requests":
                return 200, {"requests": self.requests}
            case "POST", "requests":
                self.posted.append(body)
                self.requests.insert(0, request(next(_request_numbers), reason=body["reason"]))
                return 201, self.requests[0]
            case "POST", "preview":
                self.previewed.append(body)
                return 200, {"outcome": "needs_approval", "message": "It needs approval."}
            case "POST", "dismiss":
                [named] = [it for it in self.requests if f"/requests/{it['id']}/" in path]
                named["dismissed"] = True
                return 200, named
            case "POST", "withdraw":
                [named] = [it for it in self.requests if f"/requests/{it['id']}/" in path]
                named |= {"status": "withdrawn", "status_text": "Withdrawn"}
                return 200, named
        return 404, {"status": 404, "message": "Not Found"}


@contextmanager
def serve_fake_hub(tls=None):
    hub = FakeHub()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            token = self.headers.get("Authorization", "").rpartition(" ")[2]
            status, body = hub.answer(self.command, self.path, token, json.loads(sent or "null"))
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            with suppress(ConnectionError):  # The server drops a call that has been overtaken.
                self.send(status, content)

        def send(self, status, content):
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("X-JupyterHub-Version", jupyterhub.__version__)
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = respond  # noqa: N815

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        hub.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/hub/api"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()

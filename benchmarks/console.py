"""The console's pages on a large hub, and what they do to other people's requests.

The hub is real, and finds its servers running as it starts: their pods are in the real API server,
and one small HTTP server answers for them all. Users and history are written into its databases.
"""

import json
import random
import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import date, timedelta
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread
from types import SimpleNamespace

import sqlalchemy as sa
from jupyterhub import orm

from benchmarks import workloads
from benchmarks.figures import Figure
from benchmarks.workloads import CREATED, FIRST_ID
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.kubelet.reporter import Reporter
from hubslice_cli.local.nodes import add_node
from hubslice_cli.local.ports import LOOPBACK
from hubslice_config import load_catalog
from hubslice_config.charges import price
from hubslice_spawner.cluster.amounts import amounts
from hubslice_spawner.people import Person
from hubslice_spawner.policy.grants import HOUR, Wish
from hubslice_spawner.policy.stamp import ANNOTATION, Stamp
from hubslice_spawner.store.encoding import encode
from tests.hubs import eventually, running_hub, with_hubslice
from tests.light_server import Handler

USERS, TEAMS, RUNNING, NODES, OTHER_PODS = 10_000, 200, 2000, 1500, 1500
LEDGER_ROWS, LOG_ROWS, WAITING, GRANTS = 10**6, 10**5, 100, 500
ROUNDS = 7
YEAR = 365 * 24 * HOUR
CATALOG = workloads.catalog(8) | {
    "currency": "EUR",
    "rates": {"cpu": "0.03", "gpu": "2.50"},
    "quotas": {"default": {"cpu": 8, "memory": "32Gi", "gpus": 1, "gpu_hours": 50, "per": "week"}},
    "teams": {
        f"team{n}": {"gpus": 50, "gpu_hours": 10**4, "per": "month", "leads": [f"u{n}"]}
        for n in range(TEAMS)
    },
}
CATALOG["templates"]["train"] = CATALOG["templates"]["t2"] | {"on_request": True}
# Each round asks for another page, whose people's budgets the hub has yet to read.
PAGES = {
    "Pools": ["pools?page={n}", "pools?search=u{n}"],
    "Servers": ["servers?page={n}", "servers?sort=memory&search=u{n}"],
    "People": ["people?page={n}", "people?search=u{n}&sort=name", "teams?page={n}"],
    "Requests": ["requests?page={n}"],
    "Grants": ["grants?page={n}"],
    "Audit log": ["audit", "audit?user=u{n}", "audit?log=interventions&user=u{n}"],
    "Reports": ["reports", "reports?by=person"],
    "Schedule": ["schedule"],
    "Catalog": ["catalog"],
}


def _account(number):
    user = SimpleNamespace(id=FIRST_ID + number, name="", created=CREATED, groups=())
    return Person.of(user).account


@contextmanager
def _answering_for_all_servers():
    quiet = type("Quiet", (Handler,), {"log_message": lambda *_: None})
    roomy = type("Roomy", (ThreadingHTTPServer,), {"request_queue_size": RUNNING})
    with roomy((LOOPBACK, 0), quiet) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def _fill_hub(path, port):
    workloads.write_users(path, USERS, TEAMS)
    running = range(RUNNING)
    rows = {
        orm.Server.__table__: [
            {"id": FIRST_ID + n, "ip": LOOPBACK, "port": port, "base_url": f"/user/u{n}/"}
            for n in running
        ],
        orm.Spawner.__table__: [
            {"user_id": FIRST_ID + n, "server_id": FIRST_ID + n, "name": "", "started": CREATED}
            | {"state": {"pod_name": f"jupyter-u{n}"}}
            for n in running
        ],
    }
    with sa.create_engine(f"sqlite:///{path}", poolclass=sa.NullPool).begin() as db:
        for table, values in rows.items():
            db.execute(table.insert(), values)


def _fill_history(path, now):
    """In SQL alone, which leaves Python free to fill the cluster meanwhile."""
    who = f"""({FIRST_ID} + u) || ':{_account(0).partition(":")[2]}'"""
    person = {"account": who, "user_name": "'u' || u", "team": f"'team' || (u % {TEAMS})"}
    wish = f"'{encode(Wish(2, 't2'))}'"
    ledger = person | {
        "run": "printf('%032x', n)",
        "part": 0,
        "server": "''",
        "template": "'t' || (n / 7 % 8)",
        "pool": "iif(n / 7 % 4 = 3, 'cpu', 'a100')",
        "cpu": "1 + n / 7 % 8 / 4",
        "memory": 2**32,
        "gpus": "iif(n / 7 % 4 = 3, '0', (1 + n / 7 % 4) || '/7')",
        "rate": "'0.417143'",
        "currency": "'EUR'",
        "started_at": f"at - n * 977 % {8 * HOUR}",
        "ended_at": "at",
        "end_reason": "'stopped'",
        "estimated": 0,
    }
    audit = {"at": "at", "actor": "'admin'", "action": "'extended'", "detail": "'1 hour'"}
    audit |= {"subject": person["user_name"], "team": person["team"]}
    refusals = person | {"at": "at", "kind": "'refusal'", "enforced": 1, "template": "'t2'"}
    refusals |= {"cause": "'over_quota'", "reason": "'It would pass your limit of 1 GPU.'"}
    grants = {"holder": f"'account:' || {who}", "subject": person["user_name"], "wish": wish}
    grants |= {"granted_at": now, "lapses_at": now + YEAR}
    tables = {
        "ledger": (LEDGER_ROWS, ledger),
        "audit": (LOG_ROWS, audit),
        "interventions": (LOG_ROWS, refusals),
        "grants": (GRANTS, grants),
    }
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA cache_size = -2000000")
        db.execute("UPDATE hubslice_installation SET created_at = ?", [now - YEAR])
        for table, (count, columns) in tables.items():
            db.execute(f"""
                WITH RECURSIVE
                    numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {count}),
                    spread(n, u, at) AS (
                        SELECT n, n * 7919 % {USERS}, {now - YEAR} + n * {YEAR} / {count}
                        FROM numbers
                    )
                INSERT INTO hubslice_{table} ({", ".join(columns)})
                SELECT {", ".join(map(str, columns.values()))} FROM spread""")


def _add_server(hub, catalog, installation, port, number):
    name = f"t{number % 8}"
    template = catalog.templates[name]
    limits = {"cpu": 1 + number % 8 // 4, "memory": "4Gi"}
    limits |= {f"nvidia.com/mig-{template.gpu.mig}": 1} if template.gpu else {}
    priced = price(catalog, name, amounts(limits), {})
    terms = (dict(priced.charge), name, priced.pool, f"team{number % TEAMS}")
    stamp = Stamp(installation, f"f{number:031x}", _account(number), *terms, currency="EUR")
    container = {"name": "notebook", "image": "notebook", "resources": {"limits": limits}}
    container["ports"] = [{"name": "notebook-port", "containerPort": port}]
    metadata = {"name": f"jupyter-u{number}", "labels": {"component": "singleuser-server"}}
    metadata["annotations"] = {"hub.jupyter.org/username": f"u{number}", ANNOTATION: stamp.encode()}
    node = f"node-{number // 4 % (NODES // 3) * 3 + (0 if template.gpu else 1)}"
    spec = {"nodeName": node, "containers": [container]}
    pod = hub.kube.post(hub.in_namespace("pods"), {"metadata": metadata, "spec": spec})
    bound = {"type": "PodScheduled", "status": "True"}
    pod["status"]["conditions"] = [bound | {"lastTransitionTime": _an_hour_ago()}]
    Reporter(hub.kube, pod).running(LOOPBACK)


def _an_hour_ago():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - HOUR))


def _report_use(hub, number):
    rng = random.Random(number)
    spans = [
        {"seconds": 60, "cpu": rng.random(), "memory": rng.randrange(2**32), "gpu": rng.random()}
        for _ in range(15)
    ]
    hub.client.post(f"/hubslice/users/u{number}/usage", json={"spans": spans}).raise_for_status()


def _set_up(hub, port):
    hub.quota("admin")  # by then, HubSlice has made its tables
    hub.local.stop()
    store, catalog = hub.local.directory / "hubslice.sqlite", load_catalog(CATALOG)
    with closing(sqlite3.connect(store)) as db:
        (installation,) = db.execute("SELECT id FROM hubslice_installation").fetchone()
    others = "/api/v1/namespaces/default/pods"
    with ThreadPoolExecutor(5) as pool:
        history = pool.submit(_fill_history, store, int(time.time()))
        _fill_hub(hub.local.directory / "jupyterhub.sqlite", port)
        list(pool.map(lambda n: add_node(hub.kube, workloads.nth_node(n)), range(NODES)))
        list(pool.map(lambda n: _add_server(hub, catalog, installation, port, n), range(RUNNING)))
        history.result()
        # The hub's start keeps only one core busy.
        adding = pool.map(
            lambda n: hub.kube.post(others, workloads.nth_pod(n, NODES)), range(OTHER_PODS)
        )
        hub.local.start()
        list(adding)
        eventually(lambda: time.sleep(1) or _is_ready(hub), 120)
        list(pool.map(lambda n: _report_use(hub, n), range(RUNNING)))
    for number in range(WAITING):
        hub.ask(f"u{number * 7919 % USERS}", "train").raise_for_status()
    assert _get(hub.client, "/hubslice/servers?order=asc").json()["servers"][0]["waste"]
    assert _get(hub.client, "/hubslice/pools").json()["total"] == NODES
    people = _get(hub.client, "/hubslice/people").json()
    assert people["total"] > USERS
    assert people["people"][0]["held"]["servers"] == 1
    # It waits until the hub has read the new rows, once.
    hub.client.get(_years_report("team"), timeout=300).raise_for_status()


def _is_ready(hub):
    all_routed = _get(hub.client, f"/proxy?offset={RUNNING}&limit=1").json()
    return all_routed and hub.client.get("/hubslice/servers").json()["total"] == RUNNING


def _years_report(by):
    today = date.today()
    return f"/hubslice/reports?since={today - timedelta(365)}&before={today}&by={by}"


def _get(client, path):
    return client.get(path).raise_for_status()


def _ms(client, path):
    began = time.perf_counter()
    _get(client, path)
    return 1000 * (time.perf_counter() - began)


def _slowest(name, client, paths, goal_ms):
    """The median of each path's rounds, for the path that is slowest."""
    times = [[_ms(client, path.format(n=n + 1)) for n in range(ROUNDS)] for path in paths]
    median, worst = max(map(statistics.median, times)), max(map(max, times))
    text = f"median {median:.0f} ms, worst {worst:.0f} ms"
    return Figure(name, text, "", f"median under {goal_ms} ms", median < goal_ms)


@contextmanager
def _someone_else_asking(hub, times):
    """For their quota, 20 times a second."""
    done = Event()

    def ask():
        while not done.wait(0.05):
            times.append(_ms(hub.client, "/hubslice/users/u0/quota"))

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            yield
        finally:
            done.set()
        asking.result()


def _measure(hub):
    quiet, busy = [], []
    with _someone_else_asking(hub, quiet):
        time.sleep(10)
    pages = {name: [f"/hubslice/{path}" for path in paths] for name, paths in PAGES.items()}
    a_leads = [pages[name][0].format(n=1) for name in pages if name not in ("Grants", "Catalog")]
    reports = list(map(_years_report, ("team", "cost_center", "person", "template", "pool")))
    with (
        hub.logged_in("admin") as admin,
        hub.logged_in("u1") as lead,
        _someone_else_asking(hub, busy),
    ):
        for name, paths in pages.items():
            yield _slowest(f"Console: {name}", admin, paths, 200)
        yield _slowest("Console: a lead's slowest page", lead, a_leads, 200)
        yield _slowest("A year's report", hub.client, reports, 1000)
        yield _slowest("A year's report, as a page", admin, reports, 1000)
    (usual, usual_tail), (median, tail) = (
        (statistics.median(times), statistics.quantiles(times, n=20)[-1]) for times in (quiet, busy)
    )
    yield Figure(
        "Someone else's request meanwhile",
        f"median {median:.0f} ms, 95th percentile {tail:.0f} ms",
        f"{usual:.0f} and {usual_tail:.0f} ms with the console closed",
        "95th percentile at most 50 ms more",
        tail - usual_tail <= 50,
    )


def run():
    with tempfile.TemporaryDirectory() as name, _answering_for_all_servers() as port:
        catalog = Path(name, "hubslice.yaml")
        catalog.write_text(json.dumps(CATALOG, indent=2))
        with (
            ControlPlane(Path(name)) as plane,
            running_hub(plane, Path(name), with_hubslice(str(catalog))) as hub,
        ):
            _set_up(hub, port)
            return list(_measure(hub))

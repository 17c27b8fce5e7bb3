"""A hub with a year behind it, at a usual size or a multiple of that.

The hub is real, and finds its servers running as it starts: their pods are in the real API server,
and one small HTTP server answers for them all. Users and history are written into its databases.
"""

import json
import random
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace
from typing import NamedTuple

import sqlalchemy as sa
from jupyterhub import orm
from ruamel.yaml import YAML

from benchmarks import workloads
from benchmarks.workloads import CREATED, FIRST_ID
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.kubelet.reporter import Reporter
from hubslice_cli.local.nodes import add_node, node
from hubslice_cli.local.ports import LOOPBACK
from hubslice_config import load_catalog
from hubslice_config.charges import price
from hubslice_spawner.cluster.amounts import amounts
from hubslice_spawner.hub.people import person_of
from hubslice_spawner.policy.grants import HOUR, Wish
from hubslice_spawner.policy.stamp import ANNOTATION, Stamp
from hubslice_spawner.store.encoding import encode
from tests.support.hubs import eventually, filler_pod, running_hub, with_hubslice
from tests.support.light_server import Handler

YEAR = 365 * 24 * HOUR
OTHERS = "/api/v1/namespaces/default/pods"
SCARCE = {"nvidia.com/mig-7g.80gb": 1}


class Size(NamedTuple):
    users: int = 1000
    teams: int = 20
    running: int = 200
    nodes: int = 150
    templates: int = 8
    ledger_rows: int = 10**5
    log_rows: int = 10**4
    requests: int = 10
    grants: int = 50
    in_line: int = 20
    bookings: int = 3
    kernels: int = 3

    def times(self, factor):
        return Size(*(factor * each for each in self))


def _catalog(size):
    catalog = workloads.catalog(size.templates) | {
        "currency": "EUR",
        "rates": {"cpu": "0.03", "gpu": "2.50"},
        "teams": {
            f"team{n}": {"gpus": 50, "gpu_hours": 10**4, "per": "month", "leads": [f"u{n}"]}
            for n in range(size.teams)
        },
    }
    catalog["quotas"]["default"] |= {"gpu_hours": 500, "per": "week"}
    slices = catalog["templates"]["t2"]
    catalog["templates"] |= {
        "train": slices | {"on_request": True},
        "scarce": slices | {"gpu": {"mig": "7g.80gb"}, "max_hours": 8},
    }
    return catalog


def _account(number):
    user = SimpleNamespace(id=FIRST_ID + number, name="", created=CREATED, groups=())
    return person_of(user).account


@contextmanager
def _answering_for_all_servers(size):
    quiet = type("Quiet", (Handler,), {"log_message": lambda *_: None})
    roomy = type("Roomy", (ThreadingHTTPServer,), {"request_queue_size": size.running})
    with roomy((LOOPBACK, 0), quiet) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def _fill_hub(path, size, port):
    workloads.write_users(path, size.users, size.teams)
    running = range(size.running)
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


def _fill_history(path, size, now):
    """In SQL alone, which leaves Python free to fill the cluster meanwhile."""
    who = f"""({FIRST_ID} + u) || ':{_account(0).partition(":")[2]}'"""
    person = {"account": who, "user_name": "'u' || u", "team": f"'team' || (u % {size.teams})"}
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
        "ledger": (size.ledger_rows, ledger),
        "audit": (size.log_rows, audit),
        "interventions": (size.log_rows, refusals),
        "grants": (size.grants, grants),
    }
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA cache_size = -2000000")
        db.execute("UPDATE hubslice_installation SET created_at = ?", [now - YEAR])
        for table, (count, columns) in tables.items():
            db.execute(f"""
                WITH RECURSIVE
                    numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {count}),
                    spread(n, u, at) AS (
                        SELECT n, n * 7919 % {size.users}, {now - YEAR} + n * {YEAR} / {count}
                        FROM numbers
                    )
                INSERT INTO hubslice_{table} ({", ".join(columns)})
                SELECT {", ".join(map(str, columns.values()))} FROM spread""")


def _add_server(hub, size, catalog, installation, port, number):
    name = f"t{number % 8}"
    template = catalog.templates[name]
    limits = {"cpu": 1 + number % 8 // 4, "memory": "4Gi"}
    limits |= {f"nvidia.com/mig-{template.gpu.mig}": 1} if template.gpu else {}
    priced = price(catalog, name, amounts(limits), {})
    terms = (dict(priced.charge), name, priced.pool, f"team{number % size.teams}")
    stamp = Stamp(installation, f"f{number:031x}", _account(number), *terms, currency="EUR")
    container = {"name": "notebook", "image": "notebook", "resources": {"limits": limits}}
    container["ports"] = [{"name": "notebook-port", "containerPort": port}]
    metadata = {"name": f"jupyter-u{number}", "labels": {"component": "singleuser-server"}}
    metadata["annotations"] = {"hub.jupyter.org/username": f"u{number}", ANNOTATION: stamp.encode()}
    host = f"node-{number // 4 % (size.nodes // 3) * 3 + (0 if template.gpu else 1)}"
    spec = {"nodeName": host, "containers": [container]}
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


def _fill_cluster(hub, size, port, pool, installation):
    catalog = load_catalog(_catalog(size))
    list(pool.map(lambda n: add_node(hub.kube, workloads.nth_node(n)), range(size.nodes)))
    add = partial(_add_server, hub, size, catalog, installation, port)
    list(pool.map(add, range(size.running)))
    add_node(hub.kube, node("scarce", labels={"pool": "a100"}, resources=SCARCE))
    hub.kube.post(OTHERS, filler_pod("hog", SCARCE, nodeName="scarce"))


def _set_up(hub, size, port):
    hub.quota("admin")  # by then, HubSlice has made its tables
    # A token from the hub's config is hashed 16,384 times at each use. One that it makes, once.
    hub.client.headers["Authorization"] = f"token {hub.token('admin')}"
    hub.local.stop()
    store = hub.local.directory / "hubslice.sqlite"
    with closing(sqlite3.connect(store)) as db:
        (installation,) = db.execute("SELECT id FROM hubslice_installation").fetchone()
    with ThreadPoolExecutor(5) as pool:
        history = pool.submit(_fill_history, store, size, int(time.time()))
        _fill_hub(hub.local.directory / "jupyterhub.sqlite", size, port)
        _fill_cluster(hub, size, port, pool, installation)
        history.result()
        # The hub's start keeps only one core busy.
        adding = pool.map(
            lambda n: hub.kube.post(OTHERS, workloads.nth_pod(n, size.nodes)), range(size.nodes)
        )
        hub.local.start()
        list(adding)
        eventually(lambda: time.sleep(1) or _is_ready(hub, size), 300)
        list(pool.map(lambda n: _report_use(hub, n), range(size.running)))
    _ask_and_wait(hub, size)
    assert _get(hub, "/hubslice/servers?order=asc")["servers"][0]["waste"]
    assert _get(hub, "/hubslice/pools")["total"] > size.nodes
    people = _get(hub, "/hubslice/people")
    assert people["total"] > size.users
    assert people["people"][0]["held"]["servers"] == 1
    eventually(lambda: time.sleep(1) or _is_summed(store), 900)


def _is_summed(store):
    """Whether the background has saved the sums of the year that was filled in."""
    with closing(sqlite3.connect(store, timeout=60)) as db:
        query = "SELECT 1 FROM hubslice_sums_progress WHERE last_row > 0 AND until > ?"
        return db.execute(query, [time.time() - 24 * HOUR]).fetchall()


def _ask_and_wait(hub, size):
    """The last of the users, none of whom has a server."""
    for number in range(size.requests):
        hub.ask(f"u{size.users - 1 - number}", "train").raise_for_status()
    for number in range(size.in_line):
        path = f"/hubslice/users/u{size.users - 1 - number}/waitlist"
        hub.client.post(path, json={"template": "scarce"}).raise_for_status()
    for number in range(size.bookings):
        hub.client.post("/hubslice/bookings", json=booking(number)).raise_for_status()


def booking(number):
    start = datetime.now(UTC) + timedelta(days=2, hours=3 * number)
    times = {"start": start.isoformat(), "end": (start + timedelta(hours=2)).isoformat()}
    return {"template": "t0", "seats": 20, "group": "team1"} | times


def _is_ready(hub, size):
    all_routed = _get(hub, f"/proxy?offset={size.running}&limit=1")
    return all_routed and hub.client.get("/hubslice/servers").json()["total"] == size.running


def _get(hub, path):
    return hub.client.get(path).raise_for_status().json()


@contextmanager
def site_of(size):
    """Yields the hub, which also knows its `size`, `catalog` file and `plane`."""
    with tempfile.TemporaryDirectory() as name, _answering_for_all_servers(size) as port:
        catalog = Path(name, "hubslice.yaml")
        YAML().dump(json.loads(json.dumps(_catalog(size))), catalog)  # without aliases
        with (
            ControlPlane(Path(name)) as plane,
            running_hub(plane, Path(name), with_hubslice(str(catalog))) as hub,
        ):
            hub.size, hub.catalog, hub.plane = size, catalog, plane
            _set_up(hub, size, port)
            yield hub

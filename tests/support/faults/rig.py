"""A hub behind the failing proxy, with what the fault tests and the soak do to it."""

import json
import sqlite3
import sys
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import quote

from hubslice_cli.local.agent import NodeAgent
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.hub import LocalHub
from hubslice_cli.local.nodes import add_node, node, set_readiness
from tests.support.faults.api_proxy import ApiProxy
from tests.support.faults.invariants import GPU, GPUS_EACH, GPUS_IN_ALL, Invariants
from tests.support.hubs import (
    LIGHT_SERVER,
    USUAL_RIGHTS,
    Hub,
    eventually,
    give_rights,
    with_hubslice,
)

NAMESPACE = "faults"
RIGHTS = USUAL_RIGHTS | {"handover"}
CARD = {"pool": "gpu", "cpu": 1, "memory": "1Gi", "gpu": 1}
A100 = {"model": "A100-80GB", "mig": "mixed"}
SLOW = {"extra_annotations": {"local.hubslice/pull-seconds": "2"}}
MUTE = {"cmd": [sys.executable, "-c", "import time; time.sleep(600)"]}
NODE_LOSS_TIMEOUT = 4
CATALOG = {
    "time_zone": "UTC",
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "gpu": {"labels": {"pool": "gpu"}, "gpu": {"model": "T4"}},
        "mig": {"labels": {"pool": "mig"}, "gpu": A100},
    },
    "templates": {
        "small": {"pool": "cpu", "cpu": 1, "memory": "1Gi"},
        "slow": {"pool": "cpu", "cpu": 1, "memory": "1Gi", "kubespawner_override": SLOW},
        "mute": {"pool": "cpu", "cpu": 1, "memory": "1Gi", "kubespawner_override": MUTE},
        "card": CARD,
        "steady": CARD | {"restart": "on_node_loss"},
        "slice": {"pool": "mig", "cpu": 1, "gpu": {"mig": "1g.10gb"}},
        "half": {"pool": "mig", "cpu": 1, "gpu": {"mig": "3g.40gb"}},
    },
    "quotas": {"default": {"cpu": 4, "gpus": GPUS_EACH}},
    "teams": {"lab": {"gpus": GPUS_IN_ALL, "gpu_hours": 1000, "per": "week"}},
    "approvals": {"quick": {"cpu": 2, "max_hours": 2, "cap_hours": 1000, "per": "week"}},
}
NODES = [
    node("cpu", cpu=64, memory="256Gi", labels={"pool": "cpu"}),
    node("gpu-1", labels={"pool": "gpu"}, resources={GPU: 3}),
    node("gpu-2", labels={"pool": "gpu"}, resources={GPU: 3}),
]
AS_IN_THE_CHART = f"""
c.KubeSpawner.cmd = {LIGHT_SERVER!r}
c.KubeSpawner.start_timeout = 300
c.Spawner.consecutive_failure_limit = 5
c.JupyterHub.allow_named_servers = True
c.JupyterHub.tornado_settings = {{"slow_spawn_timeout": 0, "slow_stop_timeout": 0}}
"""
SETTINGS = """
import sqlalchemy
from jupyterhub.auth import DummyAuthenticator

DummyAuthenticator.normalize_username = lambda self, name: name  # as some keep upper case
c.KubeSpawner.poll_interval = 3600  # so that nothing here passes thanks to a poll

def impatient(spawner):
    spawner.start_timeout = spawner.user_options.get("timeout", spawner.start_timeout)

c.Spawner.pre_spawn_hook = impatient

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "do_connect")
def on_a_small_disk(dialect, record, args, options):
    if args and args[0].endswith("hubslice.sqlite"):
        connection = dialect.connect(*args, **options | {"timeout": 1})
        connection.execute("PRAGMA max_page_count = 2500")
        return connection
"""


@contextmanager
def local_cluster(directory):
    with ControlPlane(directory) as plane, NodeAgent(plane, directory):
        plane.create_namespace(NAMESPACE)
        for each in NODES:
            add_node(plane.api, each)
        yield plane


@contextmanager
def proxied_hub(plane, directory, config):
    directory.mkdir(exist_ok=True)
    with ApiProxy(give_rights(plane, NAMESPACE, RIGHTS), directory) as proxy:
        config = AS_IN_THE_CHART + config
        local = LocalHub(directory, kubeconfig=proxy.kubeconfig, config=config, namespace=NAMESPACE)
        hub = Hub(local, plane.api, NAMESPACE)
        with local, hub.client:
            yield hub, proxy
            local.stop(kill=True)


@contextmanager
def running_rig(plane, directory, db_url=None):
    directory.mkdir(exist_ok=True)
    catalog = directory / "hubslice.yaml"
    catalog.write_text(json.dumps(CATALOG))
    config = with_hubslice(str(catalog)) + SETTINGS
    config += f"c.HubSlice.node_loss_timeout = {NODE_LOSS_TIMEOUT}\n"
    config += f"c.HubSlice.db_url = {db_url!r}\n" if db_url else ""
    with proxied_hub(plane, directory, config) as (hub, proxy):
        yield Rig(plane, hub, proxy, catalog, db_url)


class Rig:
    def __init__(self, plane, hub, proxy, catalog, db_url):
        self.plane, self.hub, self.proxy, self.catalog = plane, hub, proxy, catalog
        self.sqlite = hub.local.directory / "hubslice.sqlite"
        hub.templates("admin")  # which waits for the database to be set up
        self.invariants = Invariants(hub, plane.kubeconfig, db_url or f"sqlite:///{self.sqlite}")
        self.check, self.running = self.invariants.check, self.invariants.running

    def user(self, name=None):
        name = self.hub.user("lab", name=name)
        self.invariants.people.add(name)
        return name

    def run(self, user, template, server=""):
        """Start a server that must last from now on."""
        self.hub.start(user, template, server).raise_for_status()
        return self.keep(user, server)

    def keep(self, user, server=""):
        eventually(lambda: (self.server(user, server) or {}).get("ready"), 60)
        pod = self.hub.pod(user, server)
        self.running[user, server] = pod["metadata"]["uid"]
        return pod

    def doomed(self, template):
        """A new user and their pod, whose end is no loss."""
        user = self.user()
        pod = self.run(user, template)
        del self.running[user, ""]
        return user, pod

    def server(self, user, server=""):
        users = self.hub.client.get("/users", params={"state": "active"}).json()
        return next((each["servers"].get(server) for each in users if each["name"] == user), None)

    def order_stop(self, user, server=""):
        self.running.pop((user, server), None)
        path = f"servers/{quote(server)}" if server else "server"
        return self.hub.client.delete(f"/users/{quote(user)}/{path}")

    def told(self, user, server=""):
        status = self.hub.client.get(f"/hubslice/users/{quote(user)}/status?server={quote(server)}")
        notices = status.json()["notices"]
        return " ".join(notice["message"] for notice in notices)

    def outcome(self, user, template, **options):
        response = self.hub.start(user, template, **options)
        return (self.hub.progress(user)[-1] if response.is_success else response.json())["message"]

    def path_of(self, pod):
        return f"{self.hub.in_namespace('pods')}/{pod['metadata']['name']}"

    def delete(self, pod, **options):
        self.plane.api.delete(self.path_of(pod), **options)

    def evict(self, pod):
        body = {"apiVersion": "policy/v1", "kind": "Eviction"}
        body["metadata"] = {"name": pod["metadata"]["name"]}
        self.plane.api.post(f"{self.path_of(pod)}/eviction", body)

    def kill_for_memory(self, pod):
        (container,) = pod["status"]["containerStatuses"]
        state = {"terminated": {"reason": "OOMKilled", "exitCode": 137}}
        ended = container | {"state": state, "ready": False, "started": False}
        self.hub.set_status(pod, phase="Failed", containerStatuses=[ended])

    @contextmanager
    def node_lost(self, name):
        set_readiness(self.plane.api, name, "Unknown")
        try:
            yield
        finally:
            set_readiness(self.plane.api, name, "True")

    @contextmanager
    def without_rights(self, rights):
        """A watch is judged only as it begins, so those that are open go on."""
        give_rights(self.plane, NAMESPACE, RIGHTS - set(rights))
        try:
            yield
        finally:
            give_rights(self.plane, NAMESPACE, RIGHTS)

    @contextmanager
    def killed(self):
        self.hub.local.stop(kill=True)
        try:
            yield
        finally:
            self.hub.local.start()

    @contextmanager
    def database_locked(self):
        with self._database() as database:
            database.execute("BEGIN EXCLUSIVE")
            yield

    @contextmanager
    def database_full(self):
        """Each new run then takes more room than the hub's connection is given."""
        with self._database() as database:
            database.executescript(
                "CREATE TABLE ballast (bulk); CREATE TRIGGER fill AFTER INSERT ON hubslice_runs "
                "BEGIN INSERT INTO ballast VALUES (zeroblob(20000000)); END"
            )
            try:
                yield
            finally:
                database.executescript("DROP TRIGGER fill; DROP TABLE ballast")

    def _database(self):
        return closing(sqlite3.connect(self.sqlite, isolation_level=None, timeout=30))

    @contextmanager
    def scene(self):
        """With a bystander's server throughout, the invariants at the end, and nothing left."""
        with ExitStack() as stack:
            stack.callback(self.invariants.people.clear)
            stack.callback(self.clear)
            self.bystander = self.user()
            self.run(self.bystander, "small")
            yield self
            self.check()

    def clear(self):
        self.running.clear()

        def none_left():
            users = self.hub.client.get("/users", params={"state": "active"}).json()
            for user in users:
                for server in user["servers"]:
                    self.order_stop(user["name"], server)
            return not (users or self.invariants.pods())

        eventually(none_left, 60)

"""JupyterHub's part, for tests that run HubSlice's parts without a hub."""

from types import SimpleNamespace

from traitlets.config import Config

from hubslice_spawner.cluster.pod_api import PodApi
from hubslice_spawner.nodes.node_api import NodeApi
from hubslice_spawner.parts import Parts, Surroundings
from hubslice_spawner.policy.people import Person
from hubslice_spawner.store import Store
from hubslice_spawner.tasks import Tasks
from hubslice_spawner.workloads.drivers import Drivers, Phase


class People:
    def __init__(self):
        self.groups = {}

    def normalize(self, name):
        return name.lower()

    def named(self, name):
        return Person(name, f"1:{name}", tuple(self.groups.get(name, ())))

    def with_account(self, account):
        return self.named(account.removeprefix("1:"))

    def admins(self):
        return ["admin"]

    def running_servers(self):
        return set()

    def accounts_in(self, group):
        return {f"1:{name}" for name, groups in self.groups.items() if group in groups} or None


class Driver:
    """It claims every pod of its kind, and each is running. Subclasses start and stop them."""

    replaces_pods = False

    async def until_ready(self):
        pass

    async def until_settled(self, key):
        pass

    def exists(self, key):
        return True

    def is_active(self, key):
        return True

    def owns(self, key, pod_key):
        return True

    def unclaimed(self, runs):
        return []

    def instance_in(self, pod):
        return SimpleNamespace(phase=Phase.RUNNING, options={}, follow_end=self.until_ready)


async def open_parts(catalog, database, clock, namespace, api=None, **surroundings):
    """With an `api` client they follow that cluster. Without one, the test feeds their watches."""
    store, tasks = await Store.open(database, catalog.currency, clock), Tasks()
    usual = {
        "people": People(),
        "drivers": Drivers(notebook=Driver()),
        "pod_api": PodApi(api),
        "node_api": NodeApi(api),
        "run_watch": lambda watch: api and tasks.start(watch.run(api)),
        "receivers": [],
        "config": Config(),
        "node_loss_timeout": 30,
    }
    around = Surroundings(clock=clock, namespace=namespace, **usual | surroundings)
    parts = Parts(catalog, store, around, tasks)
    if api:
        parts.watch_cluster(api)
    return parts

"""JupyterHub's part, for tests that run HubSlice's parts without a hub."""

from collections import Counter
from types import SimpleNamespace

from traitlets.config import Config

from hubslice_spawner.catalog.names import NameController
from hubslice_spawner.cluster.pod_api import PodApi
from hubslice_spawner.nodes.node_api import NodeApi
from hubslice_spawner.parts import Parts, Surroundings
from hubslice_spawner.policy.people import Person
from hubslice_spawner.store import Store
from hubslice_spawner.tasks import Tasks
from hubslice_spawner.workloads.drivers import Drivers, Phase


class People:
    def __init__(self):
        self.groups, self.deletions = {}, Counter()

    def normalize(self, name):
        return name.lower()

    def named(self, name):
        return Person(name, f"{self.deletions[name] + 1}:{name}", tuple(self.groups.get(name, ())))

    def with_account(self, account):
        person = self.named(account[2:])
        return person if person.account == account else None

    def admins(self):
        return ["admin"]

    def running_servers(self):
        return set()

    def has_group(self, group):
        return self.accounts_in(group) is not None

    def accounts_in(self, group):
        return {self.named(it).account for it, own in self.groups.items() if group in own} or None


class Driver:
    """It claims every pod of its kind, and each is running. Subclasses start and stop them."""

    replaces_pods = False

    def under(self, catalog):
        return self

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

    def is_own_address(self, hub_address):
        return hub_address == "hub:8081"

    async def answers_in(self, pod, seconds):
        return False

    def unclaimed(self, runs):
        return []

    def instance_in(self, pod):
        return SimpleNamespace(phase=Phase.RUNNING, options={}, follow_end=self.until_ready)


async def open_parts(catalog, database, clock, namespace, api=None, **surroundings):
    """With an `api` client they follow that cluster. Without one, the test feeds their watches."""
    store, tasks = await Store.open(database, clock), Tasks()
    await NameController(clock, store).start_with(catalog)
    usual = {
        "people": People(),
        "drivers": Drivers(notebook=Driver()),
        "pod_api": PodApi(api),
        "node_api": NodeApi(api),
        "run_watch": lambda watch: api and tasks.start(watch.run(api)),
        "receivers": [],
        "config": Config(),
        "node_loss_timeout": 30,
        "on_catalog": lambda catalog: None,
    }
    around = Surroundings(clock=clock, namespace=namespace, **usual | surroundings)
    parts = Parts(catalog, store, around, tasks)
    if api:
        parts.watch_cluster(api)
    return parts

"""Prometheus metrics. They are worked out in the background, so a scrape only prints them.

Every label's values come from the catalog or from the code: users can add no series.
"""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product

from prometheus_client import REGISTRY
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from hubslice_config import Catalog

from ..admission.quotas import QuotaTracker
from ..admission.sizing import Candidate
from ..admission.starts import Admission
from ..cluster.nodes import Nodes
from ..cluster.occupancy import Occupancy
from ..cluster.own_pods import OwnPods
from ..cluster.placement import NodeFacts
from ..cluster.pools import NodePools
from ..cluster.view import ClusterView
from ..notices.alerts import Alerts
from ..pacing import in_turns
from ..policy.decision import State
from ..policy.people import NOBODY
from ..store.upgrade_requests import UpgradeRequestTable
from ..workloads.drivers import Driver
from .reporter import Reporter
from .samples import samples_of

log = logging.getLogger(__name__)

OTHER = "(other)"
"""For what the catalog does not name, such as a profile that the hub makes up for one person."""

_REFRESH_SECONDS = 5
# These counters exist from the start, or Prometheus would miss the first time that each goes up.
_CAUSES = {
    "refusal": [state.value for state in State if state not in (State.AVAILABLE, State.SCALES_UP)],
    "stop": ["max_hours", "budget", "grant", "shrink", "idle", "closing", "booking", "admin"],
}

Samples = Mapping[tuple[str, ...], float]


@dataclass(eq=False)
class Metrics(Collector):
    _current: Callable[[], Catalog]
    _clock: Callable[[], int]
    _reporter: Reporter
    _admission: Admission
    _quotas: QuotaTracker
    _driver: Driver
    _line_lengths: Callable[[], Mapping[str, int]]
    _upgrade_requests: UpgradeRequestTable
    _occupancy: Occupancy
    _nodes: Nodes
    _pods: OwnPods
    _view: ClusterView
    _alerts: Alerts

    def __post_init__(self) -> None:
        self._families: list[Metric] = []
        self._catalog, self._samples = Catalog(), list[Candidate]()
        self._node_pools = NodePools(self._catalog)
        self._offers: dict[str, tuple[NodeFacts, list[str], float]] = {}
        REGISTRY.register(self)

    async def _use(self, catalog: Catalog) -> None:
        self._samples = await samples_of(catalog, self._driver)
        self._catalog, self._node_pools, self._offers = catalog, NodePools(catalog), {}

    def collect(self) -> Iterable[Metric]:
        return self._families

    async def rest(self) -> None:
        await asyncio.sleep(_REFRESH_SECONDS)

    async def reconcile(self) -> None:
        if self._catalog is not self._current():
            await self._use(self._current())
        self._families = [
            *await self._held(),
            await self._offered(),
            await self._free(),
            *await self._teams(),
            *self._waiting(),
            *self._interventions(),
            *self._health(),
        ]

    async def _held(self) -> list[Metric]:
        catalog = self._catalog
        gpus: dict[tuple[str, ...], float] = {}
        servers: dict[tuple[str, ...], float] = {}
        if self._pods.live:
            gpus = defaultdict(float, {(n,): 0 for n, pool in catalog.pools.items() if pool.gpu})
            servers = defaultdict(float, {(name,): 0 for name in catalog.templates})
            async for pod in in_turns(self._pods.by_key.values()):
                stamp = pod.stamp
                if not pod.finished:
                    servers[stamp.template if stamp.template in catalog.templates else OTHER,] += 1
                    if pod.node and (cards := stamp.charge["gpus"]):
                        pool = stamp.pool if stamp.pool and stamp.pool in catalog.pools else OTHER
                        gpus[pool,] += float(cards)
        return [
            _gauge("pool_gpus_held", "Cards that this hub's servers hold.", ["pool"], gpus),
            _gauge("template_servers", "Servers, running or starting.", ["template"], servers),
        ]

    async def _offered(self) -> Metric:
        known, self._offers = self._offers, {}
        gpus: dict[tuple[str, ...], float] = defaultdict(float)
        if self._nodes.live:
            gpus |= {(name,): 0 for name, pool in self._catalog.pools.items() if pool.gpu}
            async for node in in_turns(self._occupancy.nodes.values()):
                offer = known.get(node.name)
                if not offer or offer[0] is not node:
                    member = self._node_pools.of(node)
                    offer = node, member.pools, member.cards(node.allocatable)
                _, pools, cards = self._offers[node.name] = offer
                for pool in (pools or [OTHER]) if cards else ():
                    gpus[pool,] += cards
        return _gauge("pool_gpus_offered", "Cards that a pool's nodes offer.", ["pool"], gpus)

    async def _free(self) -> Metric:
        free: dict[tuple[str, ...], float] = {}
        async for sample in in_turns(self._samples):
            if (places := self._admission.assess(sample)[1].free) is not None:
                free[sample.name,] = places
        return _gauge("template_free_places", "How many more would fit.", ["template"], free)

    async def _teams(self) -> list[Metric]:
        used: dict[tuple[str, ...], float] = {}
        limits: dict[tuple[str, ...], float] = {}
        async for team in in_turns(self._catalog.teams if self._pods.live else ()):
            for limit in self._quotas.status(await self._quotas.payers(NOBODY, [team])).limits:
                if limit.team:
                    used[team, limit.resource] = float(limit.used)
                    if limit.limit is not None:
                        limits[team, limit.resource] = float(limit.limit)
        labels = ["team", "resource"]
        return [
            _gauge("team_used", "What a team holds, or has spent in this period.", labels, used),
            _gauge("team_limit", "A team's limit, with what it was granted.", labels, limits),
        ]

    def _waiting(self) -> list[Metric]:
        pending, templates = len(self._upgrade_requests.pending), self._catalog.templates
        lines: dict[tuple[str, ...], float] = defaultdict(float, {(name,): 0 for name in templates})
        for name, length in self._line_lengths().items():
            lines[name if name in templates else OTHER,] += length
        return [
            _gauge("pending_requests", "Requests that wait for a decision.", [], {(): pending}),
            _gauge("template_line_length", "People who wait in line.", ["template"], lines),
        ]

    def _interventions(self) -> Iterable[Metric]:
        if (causes := self._reporter.causes) is None:
            return
        for kind, name, what in (
            ("refusal", "refusals", "Starts that were refused."),
            ("stop", "forced_stops", "Servers that were stopped by force."),
        ):
            counts = Counter(dict.fromkeys(product(_CAUSES[kind], (True, False)), 0))
            counts.update({(c.cause, c.enforced): c.count for c in causes if c.kind == kind})
            family = CounterMetricFamily(f"hubslice_{name}", what, labels=["cause", "enforced"])
            for (cause, enforced), count in counts.items():
                family.add_metric([cause, str(enforced).lower()], count)
            yield family

    def _health(self) -> list[Metric]:
        live = {
            "nodes": self._nodes.live,
            "pods": self._view.sees_pods,
            "notebooks": self._pods.live,
        }
        watches: Samples = {(name,): is_live for name, is_live in live.items()}
        rules, alerts = len(self._view.missing_rules()), len(self._alerts.by_topic)
        return [
            _gauge("watch_up", "Whether a watch follows the cluster.", ["watch"], watches),
            _gauge("missing_rbac_rules", "Rules that a watch was refused for.", [], {(): rules}),
            _gauge("alerts", "Problems that wait for an admin.", [], {(): alerts}),
            _gauge(
                "metrics_timestamp_seconds",
                "When these metrics were worked out.",
                [],
                {(): self._clock()},
            ),
        ]


def _gauge(name: str, what: str, labels: list[str], samples: Samples) -> Metric:
    family = GaugeMetricFamily(f"hubslice_{name}", what, labels=labels)
    for values, amount in samples.items():
        family.add_metric(values, round(amount, 9))
    return family

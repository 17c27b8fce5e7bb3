"""A synthetic week through the real admission and controllers, on an injected clock.

docs/benchmarks.md states the workload. It is the same with each set of features.
"""

import asyncio
import itertools
import math
import random
import statistics
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from benchmarks.figures import Figure
from hubslice_spawner.admission.sizing import Candidate
from hubslice_spawner.cluster.node_marks import FOR_BATCH, FOR_NOTEBOOKS, NOTEBOOK_TOLERATION
from hubslice_spawner.cluster.objects import PodSpec
from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.policy.idle import Span
from tests.support.campus import Campus
from tests.support.simulation import HOUR

SEEDS = (1, 2, 3)
STEP, DAY = 300, 24 * HOUR
NODES, CARDS = 4, 4
PEOPLE, STUDENTS = 80, 12
PATIENCE, RETRY, CULLER = 3 * HOUR, HOUR // 2, HOUR
WORKSHOP = 2 * DAY + 13 * HOUR
LOST_TO_EVICTION = 0.5
"""Hours of a batch job since its last checkpoint."""
HOURS = {"open": "08:00-20:00", "days": "mon-fri", "keep": "25%", "batch": {"namespaces": "batch"}}


@dataclass
class Visit:
    user: str
    comes: int
    work: int
    leaves: str
    """`stops`; `closes` the tab, which leaves it to the culler; or `forgets` it all."""
    patience: int = PATIENCE
    began: int | None = None
    left: int | None = None


def week(seed):
    rng, visits = random.Random(seed), []

    def leaves():
        return rng.choices(["stops", "closes", "forgets"], [2, 1, 1])[0]

    for day, person in itertools.product(range(7), range(PEOPLE)):
        if rng.random() < (0.6 if day < 5 else 0.1):
            comes = day * DAY + rng.triangular(8, 19, 11) * HOUR
            work = min(rng.lognormvariate(math.log(2), 0.6), 10) * HOUR
            visits.append(
                Visit(f"p{person}", *(round(t / STEP) * STEP for t in (comes, work)), leaves())
            )
    students = [f"s{number}" for number in range(STUDENTS)]
    return visits + [Visit(each, WORKSHOP, 3 * HOUR, leaves(), RETRY) for each in students]


class Site(Campus):
    """Also stands in for the API server that the handover marks nodes on."""

    async def boot(self):
        await super().boot()
        self._workers += (self.parts.handover_controller,)
        _, spec = super().candidate("card")
        spec["tolerations"] = [NOTEBOOK_TOLERATION]
        self._card = Candidate("card", msgspec.convert(spec, PodSpec))

    def candidate(self, template, catalog=None):
        return self._card, super().candidate(template, catalog)[1]

    async def may(self, right):
        return True

    async def pods_on(self, node):
        return ()

    async def mark(self, seen, marking):
        node = self.nodes[seen.name]
        node["metadata"]["labels"] = {"pool": "gpu"} | marking.labels
        node["spec"]["taints"] = msgspec.to_builtins(list(marking.taints))
        self._tell(self.parts.nodes.watch, "MODIFIED", node)

    def lent(self):
        taints = {name: node["spec"]["taints"] for name, node in self.nodes.items()}
        keys = {name: {taint["key"] for taint in each} for name, each in taints.items()}
        return {
            name for name in keys if FOR_BATCH in keys[name] and FOR_NOTEBOOKS not in keys[name]
        }


class Replay:
    def __init__(self, seed, sharing, nights):
        pool = {"labels": {"pool": "gpu"}, "gpu": {"model": "A100-80GB"}}
        card = {"pool": "gpu", "cpu": 4, "gpu": 1} | ({"idle": True} if sharing else {})
        catalog = {"time_zone": "UTC", "templates": {"card": card}}
        catalog["pools"] = {"gpu": pool | ({"hours": HOURS} if nights else {})}
        nodes = {f"gpu-{number}": {"nvidia.com/gpu": CARDS} for number in range(NODES)}
        self.site = Site(catalog, "sqlite://", nodes, now="2100-01-04T00:00Z")
        self.site.people.groups = {f"s{number}": ["class"] for number in range(STUDENTS)}
        self.visits, self.sharing, self.totals = week(seed), sharing, Counter()
        self._latest, self._lent = {}, set()

    async def play(self):
        async with self.site as site:
            if self.sharing:
                await site.book("card", STUDENTS, "class", WORKSHOP / HOUR, WORKSHOP / HOUR + 3)
            for now in range(0, 7 * DAY, STEP):
                await self._arrivals(now)
                working = self._work(now)
                site.now += STEP
                self._report(working)
                await site.tick()
                await asyncio.sleep(0)
                self._stops(now + STEP)
                await site.tick()
                self._batch()
        return self

    def _runs(self, user):
        return f"hub/{user}-" in self.site.pods

    async def _arrivals(self, now):
        site = self.site
        for visit in self.visits:
            waited, user = now - visit.comes, visit.user
            if visit.began is not None or not 0 <= waited <= visit.patience + STEP:
                continue
            in_line = site.parts.waitlist.number_of(f"1:{user}")
            if waited > visit.patience:
                await site.parts.waitlist_actions.leave(site.people.named(user))
                continue
            tries = user in site.holders() or (not in_line and waited % RETRY == 0)
            if self._runs(user) or (tries and not (await site.start(user, "card")).refused):
                visit.began, self._latest[user] = now, visit
            elif self.sharing and tries:
                with suppress(Refused):  # it is closed
                    await site.join(user, "card")

    def _work(self, now):
        working = {u for u, visit in self._latest.items() if visit.left is None and self._runs(u)}
        self.totals["notebooks"] += len(working) * STEP / HOUR
        for visit in map(self._latest.get, working):
            if now + STEP >= visit.began + visit.work:
                visit.left = now + STEP
        return working

    def _report(self, working):
        parts = self.site.parts
        for run in parts.ledger.runs.values():
            busy = run.user_name in working
            span = Span(STEP, cpu=float(busy), gpu=0.6 * busy, gpu_peak=float(busy), input=busy)
            parts.usage.record(run, [span], self.site.now)

    def _stops(self, now):
        forced, self.site.stopped = {user for user, _ in self.site.stopped}, []
        for user, visit in self._latest.items():
            stays = {"stops": 0, "closes": CULLER, "forgets": DAY}[visit.leaves]
            gone = visit.left is not None and now >= visit.left + stays
            if self._runs(user) and (gone or user in forced):
                self.site.delete(user)
                self.totals["cut short"] += visit.left is None
                visit.left = visit.left or now

    def _batch(self):
        lent = self.site.lent()
        self.totals["batch"] += CARDS * len(lent) * STEP / HOUR
        self.totals["batch"] -= CARDS * len(self._lent - lent) * LOST_TO_EVICTION
        self._lent = lent


def _outcome(sharing, nights):
    plays = [asyncio.run(Replay(seed, sharing, nights).play()) for seed in SEEDS]
    visits = [visit for play in plays for visit in play.visits]
    served = [visit for visit in visits if visit.began is not None]
    waits = [(visit.began - visit.comes) / 60 for visit in served]
    totals = sum((play.totals for play in plays), Counter())
    totals["seats"] = sum(visit.user.startswith("s") for visit in served)
    return {
        name: totals[name] / len(SEEDS) for name in ("notebooks", "batch", "cut short", "seats")
    } | {
        "wanted": sum(visit.work for visit in visits) / HOUR / len(SEEDS),
        "gave up": 100 * (1 - len(served) / len(visits)),
        "mean": statistics.mean(waits),
        "p95": statistics.quantiles(waits, n=20)[-1],
    }


def run():
    off = _outcome(sharing=False, nights=False)

    def waits(outcome):
        return (
            "{gave up:.0f}% gave up; the others waited {mean:.0f} min (p95 {p95:.0f}); {seats:.1f} "
            "of 12 seats; {cut short:.0f} cut short"
        ).format_map(outcome)

    figures = []
    for name, nights in (("line, idle reclaim and booking", False), ("all, with nights", True)):
        on = _outcome(sharing=True, nights=nights)
        useful = on["notebooks"] + on["batch"]
        ratio = useful / off["notebooks"]
        ours = f"{useful:.0f} ({on['notebooks']:.0f} in notebooks), {ratio:.2f} times"
        peer = f"{off['notebooks']:.0f} of the {off['wanted']:.0f} wanted"
        figures += [
            Figure(f"Useful GPU-hours in a week: {name}", ours, peer, "2 times", ratio >= 2),
            Figure(
                f"Waits: {name}",
                waits(on),
                waits(off),
                "fewer give up",
                on["gave up"] < off["gave up"],
            ),
        ]
    return figures

"""A campus that holds HubSlice to the truth at each start, stop and tick."""

import asyncio
import math

from hubslice_config import load_catalog
from hubslice_spawner.workloads.drivers import StartFailure
from tests.support.campus import Campus
from tests.support.model.rules import GPU, NODES, REPLICAS, Rules
from tests.support.model.truth import Server, Truth
from tests.support.simulation import HOUR, Notebooks

USERS = ("lea", "ann", "bob", "cy", "dee", "eve")
_WARNING, _PUNCTUAL = 300, 30


class Servers(Notebooks):
    """Their starts wait while `go` is clear, and every stop ends the pod."""

    def __init__(self, site):
        super().__init__(site)
        self.go, self.waiting = asyncio.Event(), asyncio.Event()
        self.go.set()

    async def start(self, key, options):
        self.waiting.set()
        await self.go.wait()
        if not await self._hub.try_start(key.account[2:], options["profile"], key.name):
            return StartFailure("It did not start.")
        return None

    async def stop(self, key):
        user, ledger = key.account[2:], self._hub.parts.ledger
        if run := ledger.runs.get(ledger.workload(key).last_run):
            if run.stop_reason:
                self._hub.check_forced_stop(self._hub.truth.find(user, key.name), run)
            self._hub.delete(user, key.name)


class Site(Campus):
    def __init__(self, rules=None):
        self.rules, self.truth = rules or Rules(), Truth()
        super().__init__(self.rules.as_typed(), "sqlite://", {})
        for name, units in NODES.items():
            self.add_node(name, {GPU: units}, {f"{GPU}.replicas": str(REPLICAS[name])})
        self.driver = self.drivers["notebook"] = Servers(self)
        self.people.groups = {"lea": ["red"], "ann": ["red"], "bob": ["red", "class"]}
        self.people.groups |= {"cy": ["blue", "class"], "dee": ["class"], "eve": []}
        self.lost, self.hears_answers = {}, True
        """By node, whether its servers answer."""
        self.seen = set()
        """What has come up, so that a test can tell that it had its chance."""

    async def boot(self):
        await super().boot()
        self.follow_nodes()

    def follow_nodes(self):
        pods = self.parts.pods
        pods.answering.clear()
        if self.hears_answers:
            pods.answering |= {run for run, pod in pods.by_run.items() if self.lost.get(pod.node)}
        for server in self.truth.running:
            server.charge(self.lost.get(server.node, True), self.now)

    async def reboot(self, after=0):
        await self.crash()
        self.now += after
        self.catalog = load_catalog(self.rules.as_typed())
        await self.boot()

    def choose_node(self, key, candidate, avoid):
        try:
            return super().choose_node(key, candidate, [*avoid, *self.lost])
        except AssertionError:
            if self.catalog.templates[candidate.name].pool:
                raise
        return None  # it would wait for a node, and its owner gives up

    def bind(self, user, server="", node="node"):
        super().bind(user, server, node) if node else self.delete(user, server)

    def remove(self, key):
        if server := self.truth.find(*key.removeprefix("hub/").split("-")):
            server.charge(False, self.now)
            server.is_over = True
        super().remove(key)

    async def try_start(self, user, name, server):
        rules, groups, key = self.rules, self.people.groups[user], f"hub/{user}-{server}"
        template = next((it for it, called in rules.names.items() if called == name), None)
        if key in self.pods or not rules.offers(template, groups):
            return False
        decision = await self.start(user, name, server)
        if key not in self.pods:
            return False
        node, hours = (
            self.pods[key]["spec"]["nodeName"],
            rules["templates"][template].get("max_hours"),
        )
        times = (self.now, hours and self.now + hours * HOUR, decision.stop and decision.stop.at)
        who = (user, server, rules.team_of(groups), template, node)
        started = Server(*who, *rules.charge(template, node), *times)
        if decision.grant:
            (started.grant,) = (it for it in self.truth.gifts if it.id == decision.grant.id)
            assert (started.grant.user, template) == (user, "Special")
        if decision.booked_until:
            number = self.parts.pods.by_key[key].stamp.booking
            (started.seat,) = (it for it in self.truth.bookings if it.number == number)
            assert (started.seat.template, started.seat.group in groups) == (template, True)
        started.charge(True, self.now)
        self.truth.servers.append(started)
        assert not (passed := self.truth.passed_limits(rules, started, self.now)), (passed, started)
        self.seen |= {"on a grant"} if started.grant else {"on a seat"} if started.seat else set()
        return True

    def check_forced_stop(self, server, run):
        causes = self.truth.causes(self.rules, server, self.now, surely=False)
        assert causes, f"stopped for no cause, and told that {run.stop_reason}: {server}"
        was_warned = server.warned_at and self.now - server.warned_at >= _WARNING - _PUNCTUAL
        was_shown = (server.shown_end or math.inf) <= min(
            self.now + _PUNCTUAL, server.started + 600
        )
        assert was_warned or was_shown, f"stopped without a warning: {server}"
        self.seen |= {f"stopped: {run.stop_code}"}

    async def step(self, seconds=0):
        """Let the hub do all that is due, and then hold it to the truth."""
        self.now += seconds
        await self.settle()
        for user in USERS:
            await self._check_person(user)
        for server in self.truth.running:
            causes = self.truth.causes(self.rules, server, self.now, surely=True)
            since = {it: server.overdue_since.get(it, self.now) for it in causes}
            server.overdue_since = since if server.is_charged else {}
            late = {it for it, at in server.overdue_since.items() if self.now > at + _WARNING}
            assert not late, f"still runs, in spite of {late}: {server}"
        self._check_promises()

    async def _check_person(self, user):
        warned = {it.workload.name for it in await self.notices(user) if it.kind == "warning"}
        for server in (it for it in self.truth.running if it.user == user):
            server.warned_at = (server.warned_at or self.now) if server.name in warned else None

        limits = self.parts.quotas.status(await self.payers(user)).limits
        limits = {(bool(it.team), it.resource): it for it in limits}
        spent, least, most = self.truth.own_budget(self.rules, user, self.now)
        assert limits[False, "cost"].used == spent, f"{user} has spent {spent}"
        assert least <= limits[False, "cost"].limit <= most, f"{user} may spend {least} to {most}"
        if team := self.rules.team_of(self.people.groups[user]):
            spent, _ = self.truth.teams_budget(self.rules, team, self.now)
            held = sum(it.cards for it in self.truth.running if it.team == team)
            found = limits[True, "gpu_hours"].used, limits[True, "gpus"].used
            assert found == (spent, held), f"team {team} has spent {spent}, and holds {held}"

    def _check_promises(self):
        rules, bookings = self.rules, self.parts.bookings
        for seats in (it for it in self.truth.bookings if it.stands(self.now)):
            holds = rules.offers(seats.template, [seats.group])
            holds &= seats.by != "lea" or "T0" in rules["teams"]
            assert (seats.number in bookings.active) == holds, seats
            assert not holds or bookings.all[seats.number].template == rules.names[seats.template]
        grants = {grant.id: grant for grant in self.parts.grant_table.all()}
        for gift in (it for it in self.truth.gifts if not it.is_revoked and self.now < it.lapses):
            assert gift.id in grants, gift
            if not gift.amount and "Special" in rules["templates"]:
                assert grants[gift.id].wish.template == rules.names["Special"], gift

"""What people, admins and the cluster do at random, and what each of those must not cost anyone."""

import math
import random
from contextlib import suppress
from fractions import Fraction

from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.policy.grants import Wish
from hubslice_spawner.store.workloads import WorkloadKey
from hubslice_spawner.upgrades.deciders import Decider
from tests.support.model.rules import NODES, TEMPLATES
from tests.support.model.site import USERS
from tests.support.model.truth import DAY, Gift, Seats, period
from tests.support.simulation import HOUR

_WEIGHTS = {
    "start": 14,
    "stop": 3,
    "wait": 4,
    "edit": 9,
    "roll_back": 3,
    "crash": 2,
    "join": 5,
    "take_turn": 2,
    "book": 4,
    "cancel": 2,
    "grant": 4,
    "revoke": 1,
    "upgrade": 4,
    "regroup": 1,
    "delete_user": 1,
    "lose_node": 2,
}
_ALWAYS = ("start", "edit")
_REPEATED = ("start", "join", "take_turn", "book", "cancel", "grant", "revoke", "upgrade")


class Steps:
    def __init__(self, site, seed):
        self.site, self.truth, self.rng = site, site.truth, random.Random(seed)
        self.versions, self.requests = [site.rules], {}

    async def take(self, count, focus=()):
        """It dwells on `focus`, or on a few steps at random, so that rare meetings come up."""
        stress = {it: 5 * (it in focus) if focus else self.rng.choice([0, 1, 5]) for it in _WEIGHTS}
        weights = [n * (2 if it in _ALWAYS else stress[it]) for it, n in _WEIGHTS.items()]
        for _ in range(count):
            (name,) = self.rng.choices(list(_WEIGHTS), weights)
            user = self.rng.choice(USERS)
            # The same call again, with the same choices.
            choices = self.rng.getstate() if name in _REPEATED and self.rng.random() < 0.3 else None
            for state in (choices, choices) if choices else (None,):
                self.rng.setstate(state or self.rng.getstate())
                with suppress(Refused):
                    await getattr(self, name)(user)
                await self.site.step()

    def template(self, among=TEMPLATES):
        return self.site.rules.names[self.rng.choice(among)]

    async def start(self, user):
        await self.site.try_start(user, self.template(), self.rng.choice(["", "", "x"]))

    async def stop(self, user):
        if self.truth.find(user, server := self.rng.choice(["", "x"])):
            await self.site.stop(user, server)

    async def wait(self, _):
        seconds = self.rng.choice([6, 290, 1700, HOUR, 2 * HOUR, 9 * HOUR])
        for each in (seconds, 301, 1) if seconds >= 290 else (seconds,):
            await self.site.step(each)

    async def crash(self, _):
        line = self.line()
        await self.site.reboot(after=self.rng.choice([0, 6, HOUR]))
        assert self.line() == line

    async def join(self, user):
        await self.site.join(
            user, self.template(["Wide", *TEMPLATES]), auto_start=self.rng.random() < 0.5
        )

    async def take_turn(self, _):
        for user in self.site.holders():
            await self.site.parts.waitlist_actions.start(
                self.site.people.named(user), replace=True, lose_home=True
            )

    async def book(self, _):
        site, template = self.site, self.rng.choice(["Wide", "Wide", "Special"])
        by, group = self.rng.choice([("lea", "red"), ("admin", "class")])
        if by == "lea" and "T0" not in site.rules["teams"]:
            return
        team = site.rules.names["T0"] if by == "lea" else None
        start, seats = self.rng.choice([0, 0, 1, 4, 25]), self.rng.choice([1, 2])
        name = site.rules.names[template]
        number = await site.book(name, seats, group, start, start + 4, team, by)
        booked = Seats(number, template, group, by, site.now + (start + 4) * HOUR)
        if booked not in self.truth.bookings:  # or else it was sent twice
            self.truth.bookings.append(booked)
        for run in site.parts.ledger.runs.values():
            if stop := site.parts.bookings.stop_of(run.id):
                self.truth.find(run.user_name, run.name).displaced_at.add(stop.at)
        await site.step()
        # Whoever booked is the likeliest to try it.
        await site.try_start(self.rng.choice(["lea", *USERS[:3]]), name, self.rng.choice(["", "x"]))

    async def cancel(self, _):
        for seats in [it for it in self.truth.bookings if it.stands(self.site.now)][-1:]:
            await self.site.parts.booking_actions.cancel(seats.number, "admin")
            seats.is_cancelled = True
            for seconds in (0, 301):
                await self.site.step(seconds)

    async def grant(self, user):
        site, now = self.site, self.site.now
        if self.rng.random() < 0.4:
            request = await site.grant(
                user, Wish(1, budget="cost", scope="user", amount=Fraction(9))
            )
            lapses = period(site.rules["quotas"]["default"]["per"], now)[1]
            gift = Gift(request.grant_id, user, now, 9, lapses)
        else:
            is_leads = user != "lea" and site.rules.team_of(site.people.groups[user]) == "T0"
            lead = Decider("lea", [site.rules.names["T0"]]) if is_leads else None
            request = await site.grant(user, Wish(720, self.template(["Special"])), lead)
            gift = Gift(request.grant_id, user, now, lapses=now + 14 * DAY)
            self.requests[user] = request.id
        if gift.id and all(it.id != gift.id for it in self.truth.gifts):
            self.truth.gifts.append(gift)

    async def revoke(self, user):
        user = next((it.user for it in self.truth.running if it.grant), user)
        for gift in [it for it in self.truth.gifts if it.user == user]:
            with suppress(Refused):
                await self.site.parts.granting.revoke(gift.id, "admin")
            gift.is_revoked = True
        for seconds in (0, 301):
            await self.site.step(seconds)

    async def upgrade(self, _):
        """The hub may be killed between the stop and the start, while others try their luck."""
        site, users = self.site, [it for it in self.requests if self.truth.find(it, "")]
        if not users:
            return
        user, is_killed = self.rng.choice(users), self.rng.random() < 0.7
        before, request = self.truth.find(user, ""), self.requests[user]
        request = await site.parts.request_table.get(request)
        plan = await site.parts.upgrade_restarts.plan(site.asker(user), request)
        assert before.template != "Special", "it restarts a server that has the upgrade"
        site.driver.go.clear()
        site.driver.waiting.clear()
        site.parts.restarts.begin(WorkloadKey("notebook", plan.workload.account, ""), plan.restart)
        await site.driver.waiting.wait()
        if is_killed:
            await site.reboot()
            site.seen.add("killed in a restart")
        for other in (it for it in USERS if it != user):
            await site.try_start(other, site.rules.names["Small"], "x")
        site.driver.go.set()
        await site.parts.restarts.resume()
        await site.step()
        assert self.truth.find(user, ""), f"{user} has no server after a restart"

    async def regroup(self, user):
        self.site.people.groups[user] = self.rng.choice([["red"], ["blue", "class"], ["class"], []])

    async def delete_user(self, user):
        """And they log in again."""
        site = self.site
        if site.people.deletions[user] < 8 and all(it.user != user for it in self.truth.running):
            site.people.deletions[user] += 1
            self.requests.pop(user, None)
            for gift in (it for it in self.truth.gifts if it.user == user):
                gift.is_revoked = True

    async def lose_node(self, _):
        """Or have it back."""
        site = self.site
        node = next(iter(site.lost), None) or self.rng.choice(list(NODES))
        if site.lost.pop(node, None) is None:
            site.lost[node] = self.rng.random() < 0.7
        site.set_ready(node, node not in site.lost)
        site.follow_nodes()

    async def edit(self, _):
        await self.put_in_force(self.site.rules.edited(self.rng))

    async def roll_back(self, _):
        await self.put_in_force(self.rng.choice(self.versions[-3:]))

    def line(self):
        return [(number, it.account) for number, it in self.site.parts.waitlist.entries.items()]

    def ends(self):
        runs, ends = self.site.parts.ledger.runs, self.site.parts.ends
        return {(it.user_name, it.name): ends.get(key, math.inf) for key, it in runs.items()}

    def short_of_seats(self):
        bookings = self.site.parts.bookings
        return {number: bookings.lacking(number) for number in bookings.all}

    async def put_in_force(self, rules):
        site, is_down = self.site, self.rng.random() < 0.3
        await site.step(21)  # by when every stop has been planned anew
        review = await site.review(rules.as_typed())
        ends, line, lacking = self.ends(), self.line(), self.short_of_seats()
        site.rules, started = rules, len(self.truth.servers)
        self.versions.append(rules)
        await (site.reboot() if is_down else site.use(rules.as_typed()))
        await site.step()

        served = {site.people.named(it.user).account for it in self.truth.running}
        assert [it for it in line if it in self.line() or it[1] not in served] == self.line()
        foretold = [it for says, details in review.items() if "stopped" in says for it in details]
        # An automatic start from the line spends budgets too, and that is not the edit's doing.
        for (user, name), end in self.ends().items() if started == len(self.truth.servers) else ():
            if end < ends.get((user, name), 0) - 60:
                called = f"{user}/{name}".rstrip("/")
                assert any(it.startswith(f"{called}:") for it in foretold), (called, review)
                server = self.truth.find(user, name)
                was_told = any(it and it <= end for it in server.displaced_at | {server.shown_end})
                (why,) = (it for it in foretold if it.startswith(f"{called}:"))
                assert was_told or "budget" in why or "its pool closes" in why, why
                site.seen.add("a stop brought forward")
        if any(seats > lacking[number] for number, seats in self.short_of_seats().items()):
            assert any("booking" in says and "seats" in says for says in review), review
            site.seen.add("a booking left short")

"""Takes requests, says what would come of them, and carries out verdicts."""

import asyncio
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from hubslice_config.periods import window

from ..admission.gate import Candidate, Gate
from ..cluster.objects import Container, PodSpec
from ..cluster.workload_pod import NOTEBOOK, WorkloadPod
from ..hub.people import Person
from ..notices.notifier import Notifier
from ..policy.grants import UNUSED_GRANT_LAPSES, Grant, Wish
from ..policy.outlook import Outcome, Outlook, covers, outlook
from ..policy.quota import PERSONAL
from ..policy.sizes import Size
from ..policy.stamp import account_scope
from ..policy.words import describe_size, describe_wish, name_of
from ..store.audit import HUBSLICE
from ..store.upgrade_requests import Refused, UpgradeRequest, Verdict

_RESENT_WITHIN_SECONDS = 60


class Asker(NamedTuple):
    person: Person
    team: str | None
    server_name: str
    pod_key: str
    menu: Mapping[str, Candidate]


class Decider(NamedTuple):
    name: str
    teams: list[str] | None
    """Those that they lead. None for an admin."""


class UpgradeRequests:
    def __init__(self, gate: Gate, messenger: Notifier) -> None:
        self._gate, self._messenger = gate, messenger
        self._filing = asyncio.Lock()  # or two requests could both fit under one rule's cap

    def teams_led_by(self, name: str) -> list[str]:
        normalize, teams = self._gate.people.normalize, self._gate.catalog.teams
        return [team for team, entry in teams.items() if name in map(normalize, entry.leads)]

    def inbox(self, decider: Decider) -> list[UpgradeRequest]:
        """Oldest first."""
        pending = self._gate.requests.pending.values()
        return sorted((r for r in pending if self._reaches(r, decider)), key=lambda r: r.id)

    def running(self, asker: Asker) -> WorkloadPod | None:
        server = self._gate.view.servers.get(asker.pod_key)
        own = server and server.stamp.account == asker.person.account
        return server if server and own and not (server.finished or server.terminating) else None

    def candidate(self, asker: Asker, wish: Wish) -> Candidate:
        """The server as it would be."""
        if wish.kind == "template":
            if wish.template not in asker.menu:
                raise Refused(400, f"There is no template {wish.template!r:.80} for you.")
            return asker.menu[wish.template]
        server = self.running(asker)
        if server is None or server.stamp.template != wish.template:
            raise Refused(409, "More cores or memory are for a server that is running.")
        base, size = self.base_size(server), server.size.as_wished(wish)
        if base.has(wish):
            raise Refused(400, f"Ask for more than the server's {describe_size(base)}.")
        return Candidate(wish.template, _resized(self._gate.view.pod(server.key)["spec"], size))

    async def preview(self, asker: Asker, wish: Wish) -> Outlook:
        result = await self._outlook(asker, wish)
        if result.outcome is not Outcome.NEEDS_APPROVAL:
            return result
        gate, person = self._gate, asker.person
        waiting = (r for r in gate.requests.pending.values() if r.wish.kind == "template")
        rivals = {r.account for r in waiting if r.wish.template == wish.template} - {person.account}
        uncontested = bool(result.free) and not any(map(gate.people.with_account, rivals))
        for name, rule in gate.catalog.approvals.items():
            if (rule.groups is None or person.is_in(*rule.groups)) and covers(
                rule, wish, uncontested
            ):
                now = gate.clock()
                start, end = window(rule.per, now, gate.catalog.time_zone)
                spent = await gate.requests.hours_by_rule(person.account, name, start)
                if start <= now < end and spent + wish.hours <= rule.cap_hours:
                    message = result.message.replace("needs approval", "will be approved at once")
                    return Outlook(Outcome.AUTOMATIC, message, result.free, name)
        return result

    async def ask(
        self, asker: Asker, wish: Wish, reason: str, peak: dict[str, float]
    ) -> UpgradeRequest:
        gate, person = self._gate, asker.person
        async with self._filing:
            server, now = self.running(asker), gate.clock()
            run = server.stamp.run if server else ""
            for earlier in await gate.requests.of(person.account):
                if self._is_resent(earlier, asker, wish, now):
                    return earlier
            result = await self.preview(asker, wish)
            verdict = None
            if result.outcome is Outcome.NEVER_FITS:
                raise Refused(409, result.message)
            if result.outcome is Outcome.ALLOWED:
                own = replace(wish, within_quota=True)
                grant = await self._grant(asker, own) if wish.kind == "size" else None
                verdict = Verdict("approved", HUBSLICE, "It was allowed already.", grant)
            elif result.outcome is Outcome.AUTOMATIC:
                verdict = Verdict(
                    "approved", HUBSLICE, "", await self._grant(asker, wish), result.rule
                )
            who = (person.account, person.name, asker.team, asker.server_name, run)
            request = await gate.requests.file(
                UpgradeRequest(*who, wish, reason, peak, now), verdict
            )
        if not verdict:
            self._messenger.announce(
                self._deciders(request), request.user_name, f"asks for {describe_wish(wish)}"
            )
        gate.view.tell_of_servers()
        return request

    async def find(self, request_id: int, decider: Decider) -> UpgradeRequest:
        request = await self._gate.requests.get(request_id)
        if request is None and decider.teams is None:
            raise Refused(404, f"There is no request {request_id}.")
        if request is None or not self._reaches(request, decider):
            raise Refused(403, "This request is not yours to decide.")
        if request.status != "pending":
            raise Refused(409, f"This request was {request.status} already.")
        return request

    async def approve(
        self, request: UpgradeRequest, asker: Asker, wish: Wish, decider: Decider, message: str
    ) -> UpgradeRequest:
        """`wish` may differ from what was asked for."""
        result = await self._outlook(asker, wish)
        if result.outcome is Outcome.NEVER_FITS:
            raise Refused(409, result.message)
        grant = await self._grant(asker, wish)
        if decider.teams is not None:
            grant = replace(grant, team=request.team)
        return await self.close(request, Verdict("approved", decider.name, message, grant))

    async def close(self, request: UpgradeRequest, verdict: Verdict) -> UpgradeRequest:
        decided = await self._gate.requests.decide(request.id, verdict)
        if verdict.status != "withdrawn":
            what = f"had a request {verdict.status}: {describe_wish(decided.wish)}"
            self._messenger.announce([request.user_name], request.user_name, what)
        self._gate.view.tell_of_servers()
        return decided

    async def _outlook(self, asker: Asker, wish: Wish) -> Outlook:
        gate = self._gate
        if wish.kind == "budget":
            await self._grant(asker, wish)  # refuses a budget that they do not have
            return Outlook(Outcome.NEEDS_APPROVAL, "It needs approval.")
        payers = await gate.payers(asker.person, [asker.team] if asker.team else [])
        candidate, server = self.candidate(asker, wish), self.running(asker)
        run = gate.ledger.runs.get(server.stamp.run) if server else None
        with gate.view.reservations.replacing(asker.pod_key, asker.person.account):
            standing, (ask, room) = gate.standing(payers), gate.ask_and_room(candidate)
        # Whoever asks again for what they run on a grant wants more hours of it.
        in_use = run.grant_id if run else None
        spare = {name: grant for name, grant in standing.spare_grants.items() if grant.id != in_use}
        if wish.kind == "size":
            spare, ask = {}, ask._replace(on_request=ask.on_request or not self._in_range(wish))
        return outlook(ask, standing._replace(spare_grants=spare), room, wish.kind == "size")

    async def _grant(self, asker: Asker, wish: Wish) -> Grant:
        gate, holder = self._gate, account_scope(asker.person.account)
        if wish.kind != "budget":
            return Grant(0, holder, wish, gate.clock() + UNUSED_GRANT_LAPSES)
        payers = await gate.payers(asker.person, gate.teams_of(asker.person))
        for limit in gate.standing(payers).limits:
            wanted = (limit.scope, limit.resource) == (wish.scope, wish.budget)
            if (
                wanted
                and limit.budget
                and limit.budget.window.start <= payers.now < limit.budget.window.end
            ):
                return Grant(
                    0,
                    holder if wish.scope == PERSONAL else wish.scope,
                    wish,
                    limit.budget.window.end,
                )
        raise Refused(400, f"No such budget of {name_of(wish.budget)} applies to you now.")

    def base_size(self, server: WorkloadPod) -> Size:
        run = self._gate.ledger.runs.get(server.stamp.run)
        return server.size.but(run.base if run else {})

    def _in_range(self, wish: Wish) -> bool:
        """Whether they could have picked this size themselves."""
        template = self._gate.catalog.templates.get(wish.template)
        if template is None:
            return False
        pairs = ((wish.cpu, template.cpu), (wish.memory, template.memory))
        return all(
            not wanted or Fraction(wanted) <= (size.max or 0 if size else 0)
            for wanted, size in pairs
        )

    def _is_resent(self, earlier: UpgradeRequest, asker: Asker, wish: Wish, now: int) -> bool:
        same = replace(earlier.wish, hours=wish.hours, within_quota=False) == wish
        if not same or (earlier.server, earlier.team) != (asker.server_name, asker.team):
            return False
        if earlier.wish.hours != wish.hours:
            if earlier.status == "pending":
                waiting = describe_wish(earlier.wish)
                raise Refused(409, f"Your request for {waiting} is waiting. Withdraw it first.")
            return False
        just_now = now - earlier.created_at < _RESENT_WITHIN_SECONDS
        still_good = earlier.status == "approved" and not earlier.grant_ending
        return earlier.status == "pending" or (just_now and still_good)

    def _reaches(self, request: UpgradeRequest, decider: Decider) -> bool:
        """A lead decides within their team's limits, so not on the team's own budget."""
        if decider.teams is None:
            return True
        if request.team not in decider.teams:
            return False
        asker = self._gate.people.with_account(request.account)
        return bool(
            asker
            and asker.name != decider.name
            and request.team in self._gate.teams_of(asker)
            and not request.wish.scope.startswith("team:")
        )

    def _deciders(self, request: UpgradeRequest) -> list[str]:
        people, team = self._gate.people, self._gate.catalog.teams.get(request.team or "")
        leads = [people.normalize(lead) for lead in team.leads] if team else []
        reached = [
            lead for lead in leads if self._reaches(request, Decider(lead, self.teams_led_by(lead)))
        ]
        return sorted({*people.admins(), *reached})


def _resized(spec: Mapping[str, object], size: Size) -> PodSpec:
    whole = msgspec.convert({**spec, "nodeName": ""}, PodSpec)
    stated = size.as_resources()

    def grown(container: Container) -> Container:
        old = container.resources
        requests, limits = (
            (old.requests or {}) | stated["requests"],
            (old.limits or {}) | stated["limits"],
        )
        return replace(container, resources=replace(old, requests=requests, limits=limits))

    return replace(
        whole, containers=tuple(grown(c) if c.name == NOTEBOOK else c for c in whole.containers)
    )

"""Takes upgrade requests, says what would come of them, and carries out verdicts."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from hubslice_config import Catalog
from hubslice_config.periods import window

from ..admission.quotas import QuotaTracker
from ..admission.reservations import Reservations
from ..admission.sizing import Candidate
from ..admission.starts import Admission
from ..cluster.objects import Container, PodSpec
from ..cluster.own_pods import OwnPods
from ..cluster.workload_pod import MAIN_CONTAINER, WorkloadPod
from ..hub.people import People
from ..notices.notifier import Notifier
from ..policy.errors import Refused
from ..policy.grants import UNUSED_GRANT_LAPSES, Grant, Wish
from ..policy.outlook import Outcome, Outlook, covers, outlook
from ..policy.people import Person, teams_of
from ..policy.quota import PERSONAL
from ..policy.sizes import Enlargement, Size
from ..policy.stamp import account_scope
from ..policy.words import describe_size, describe_wish, name_of
from ..signals import Changes
from ..store.audit import HUBSLICE
from ..store.ledger import Ledger
from ..store.upgrade_requests import UpgradeRequest, UpgradeRequestTable, Verdict
from .deciders import Decider, Deciders

_RESENT_WITHIN_SECONDS = 60


class Asker(NamedTuple):
    person: Person
    team: str | None
    server_name: str
    pod_key: str
    menu: Mapping[str, Candidate]


@dataclass
class UpgradeRequests:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _table: UpgradeRequestTable
    _deciders: Deciders
    _ledger: Ledger
    _admission: Admission
    _quotas: QuotaTracker
    _reservations: Reservations
    _pods: OwnPods
    _notifier: Notifier
    _changes: Changes

    def __post_init__(self) -> None:
        self._filing = asyncio.Lock()  # or two requests could both fit under one rule's cap

    def running(self, asker: Asker) -> WorkloadPod | None:
        pod = self._pods.by_key.get(asker.pod_key)
        own = pod and pod.stamp.account == asker.person.account
        return pod if pod and own and self._pods.going_on(pod.stamp.run) else None

    def candidate(self, asker: Asker, wish: Wish) -> Candidate:
        """The server as it would be."""
        if wish.kind == "template":
            if wish.template not in asker.menu:
                raise Refused(400, f"There is no template {wish.template!r:.80} for you.")
            return asker.menu[wish.template]
        pod = self.running(asker)
        if pod is None or pod.stamp.template != wish.template:
            raise Refused(409, "More cores or memory are for a server that is running.")
        base, size = self.base_size(pod), pod.size.as_wished(wish)
        if base.has(wish):
            raise Refused(400, f"Ask for more than the server's {describe_size(base)}.")
        return Candidate(wish.template, _resized(self._pods.whole(pod.key)["spec"], size))

    async def preview(self, asker: Asker, wish: Wish) -> Outlook:
        result = await self._outlook(asker, wish)
        if result.outcome is not Outcome.NEEDS_APPROVAL:
            return result
        person = asker.person
        waiting = (r for r in self._table.pending.values() if r.wish.kind == "template")
        rivals = {r.account for r in waiting if r.wish.template == wish.template} - {person.account}
        uncontested = bool(result.free) and not any(map(self._people.with_account, rivals))
        for name, rule in self._catalog().approvals.items():
            if (rule.groups is None or person.is_in(*rule.groups)) and covers(
                rule, wish, uncontested
            ):
                now = self._clock()
                start, end = window(rule.per, now, self._catalog().time_zone)
                accounts = [person.account, *await self._quotas.deleted_namesakes(person)]
                spent = await self._table.hours_by_rule(accounts, name, start)
                if start <= now < end and spent + wish.hours <= rule.cap_hours:
                    return result._replace(outcome=Outcome.AUTOMATIC, rule=name)
        return result

    async def ask(
        self,
        asker: Asker,
        wish: Wish,
        reason: str,
        peak: dict[str, float],
        after: int | None = None,
    ) -> UpgradeRequest:
        """`after` is the id of their newest request, as the form's sender saw it."""
        person = asker.person
        async with self._filing:
            pod, now = self.running(asker), self._clock()
            run = pod.stamp.run if pod else ""
            for earlier in await self._table.of(person.account):
                if self._is_resent(earlier, asker, wish, after):
                    return earlier
            result = await self.preview(asker, wish)
            verdict = None
            if result.outcome is Outcome.NEVER_FITS:
                raise Refused(409, result.message)
            if result.outcome is Outcome.ALLOWED:
                wish = replace(wish, within_quota=wish.kind == "size")
                grant = await self._grant(asker, wish) if wish.within_quota else None
                verdict = Verdict("approved", HUBSLICE, "It was allowed already.", grant)
            elif result.outcome is Outcome.AUTOMATIC:
                grant = await self._grant(asker, wish)
                verdict = Verdict("approved", HUBSLICE, "", grant, result.rule, wish.choices)
            who = (person.account, person.name, asker.team, asker.server_name, run)
            request = await self._table.file(UpgradeRequest(*who, wish, reason, peak, now), verdict)
        if not verdict:
            self._notifier.of_request(
                self._deciders.names_for(request),
                request.user_name,
                f"asks for {describe_wish(wish)}",
            )
        self._changes.notify_workloads()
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
        verdict = Verdict("approved", decider.name, message, grant, choices=wish.choices)
        return await self.close(request, verdict)

    async def close(self, request: UpgradeRequest, verdict: Verdict) -> UpgradeRequest:
        decided = await self._table.decide(request.id, verdict)
        if verdict.status != "withdrawn":
            what = f"had a request {verdict.status}: {describe_wish(decided.wish)}"
            self._notifier.of_request([request.user_name], request.user_name, what)
        self._changes.notify_workloads()
        return decided

    async def _outlook(self, asker: Asker, wish: Wish) -> Outlook:
        if wish.kind == "budget":
            await self._grant(asker, wish)  # refuses a budget that they do not have
            return Outlook(Outcome.NEEDS_APPROVAL)
        payers = await self._quotas.payers(asker.person, [asker.team] if asker.team else [])
        candidate, pod = self.candidate(asker, wish), self.running(asker)
        run = self._ledger.runs.get(pod.stamp.run) if pod else None
        growing, in_range = None, True
        if pod and wish.kind == "size":
            # What it has for some hours beyond this wish does not count against it.
            base = self.base_size(pod)
            growing = ("", Enlargement(base.as_wished(wish), pod.size.as_wished(wish), []))
            in_range = self._in_range(wish, base)
        with self._reservations.replacing(asker.pod_key, asker.person.account):
            quota = self._quotas.status(payers, growing)
            ask, availability = self._admission.assess(candidate, quota)
        # Whoever asks again for what they run on a grant wants more hours of it.
        in_use = run.grant_id if run else None
        spare = {
            name: grant
            for name, grant in quota.spare_grants.items()
            if grant.id != in_use and grant.wish.hours >= wish.hours
        }
        if wish.kind == "size":
            spare, ask = {}, ask._replace(on_request=ask.on_request or not in_range)
        return outlook(ask, quota._replace(spare_grants=spare), availability, wish.kind == "size")

    async def _grant(self, asker: Asker, wish: Wish) -> Grant:
        holder = account_scope(asker.person.account)
        if wish.kind != "budget":
            return Grant(0, holder, replace(wish, choices=()), self._clock() + UNUSED_GRANT_LAPSES)
        payers = await self._quotas.payers(asker.person, teams_of(self._catalog(), asker.person))
        for limit in self._quotas.status(payers).limits:
            wanted = (limit.scope, limit.resource) == (wish.scope, wish.budget)
            if (
                wanted
                and limit.budget
                and limit.budget.window.start <= payers.now < limit.budget.window.end
            ):
                holder = holder if wish.scope == PERSONAL else wish.scope
                return Grant(
                    0, holder, replace(wish, counts_at=payers.now), limit.budget.window.end
                )
        raise Refused(400, f"No such budget of {name_of(wish.budget)} applies to you now.")

    def base_size(self, pod: WorkloadPod) -> Size:
        run = self._ledger.runs.get(pod.stamp.run)
        return pod.size.but(run.base if run else {})

    def _in_range(self, wish: Wish, base: Size) -> bool:
        """Whether they could have picked this size themselves."""
        template = self._catalog().templates.get(wish.template)
        if template is None:
            return False
        cpu = template.cpu.max if template.cpu else None
        memory = template.memory.max if template.memory else None
        return base.as_wished(Wish(0, cpu=cpu, memory=memory)).has(wish)

    def _is_resent(
        self, earlier: UpgradeRequest, asker: Asker, wish: Wish, after: int | None
    ) -> bool:
        same = replace(earlier.as_sent, hours=wish.hours) == wish
        if not same or (earlier.server, earlier.team) != (asker.server_name, asker.team):
            return False
        is_unseen = after is not None and earlier.id > after and earlier.status != "withdrawn"
        if is_unseen and earlier.as_sent == wish:
            return True
        still_good = earlier.status == "approved" and not (
            earlier.grant_ending or earlier.dismissed or earlier.wish.asked
        )
        pod = self.running(asker)
        if still_good and earlier.wish.within_quota and pod and pod.size.has(wish):
            return True
        if earlier.wish.hours != wish.hours:
            if earlier.status == "pending":
                waiting = describe_wish(earlier.wish)
                raise Refused(409, f"Your request for {waiting} is waiting. Withdraw it first.")
            return False
        just_now = self._clock() - earlier.created_at < _RESENT_WITHIN_SECONDS
        return earlier.status == "pending" or (just_now and still_good)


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
        whole,
        containers=tuple(grown(c) if c.name == MAIN_CONTAINER else c for c in whole.containers),
    )

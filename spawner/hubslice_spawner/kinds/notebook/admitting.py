"""Admits one start of a server: first on an estimate, and then bindingly on the final manifest."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...admission.grants import size_grants
from ...admission.quotas import Payers
from ...admission.sizing import Candidate
from ...admission.starts import Verdict
from ...cluster.objects import PodSpec
from ...hub.people import person_of
from ...policy.decision import Decision, State, distance
from ...policy.people import is_enforced, teams_of
from ...policy.sizes import ENLARGED, Enlargement, enlargement
from ...policy.stamp import ANNOTATION
from .affinity import require_of_node, set_node_terms
from .context import AdmissionParts
from .handover import follow_shifts, has_shifts
from .manifest import estimated_spec, final_spec, hide_gpus, lower_limits, size_of, size_settings
from .menu import paying_team
from .offers import default_offers
from .refusals import StartError
from .watching import WatchingSpawner

_ALTERNATIVES = 3


class StartAdmission:
    def __init__(self, spawner: WatchingSpawner, parts: AdmissionParts) -> None:
        self.key = spawner.pod_key
        self.run = ""
        """Each try at creating the pod is a run of its own."""
        self.ends_early = False
        """No node is coming for it, so it is not left to wait for one."""
        self.awaits_database = False
        self._spawner, self._context = spawner, spawner.hubslice
        self._admission, self._quotas, self._grants = parts.admission, parts.quotas, parts.grants
        self._sizer, self._reservations = parts.sizer, parts.reservations
        self._recorder = parts.recorder
        self._enlargement: Enlargement | None = None
        self._recorded = False
        self._own_affinity: dict[str, Any] | None = None

    async def admit_estimate(self) -> None:
        """Before a volume or anything else is made."""
        payers = await self._payers()
        self._enlarge(payers)
        self._admit(payers, estimated_spec(self._spawner), bool(self._spawner.modify_pod_hook))

    async def admit_pod(self, pod: Any) -> None:
        """Safe to repeat."""
        spawner, payers = self._spawner, await self._payers()
        serialize = spawner.api.api_client.sanitize_for_serialization
        if self._own_affinity is None:
            self._own_affinity = serialize(pod.spec.affinity) or {}
        else:  # without what an earlier try has added
            pod.spec.affinity = serialize(self._own_affinity) or None
        if has_shifts(self._context.catalog):
            follow_shifts(spawner, pod)
        candidate, (decision, stamp, avoid, terms) = self._admit(
            payers, final_spec(spawner, pod), False
        )
        assert stamp
        if decision.lowered:
            lower_limits(spawner, pod, decision.lowered)
        if terms:
            set_node_terms(spawner, pod, terms)
        for node in avoid:
            not_there = {"key": "metadata.name", "operator": "NotIn", "values": [node]}
            require_of_node(spawner, pod, "matchFields", not_there)
        pod.metadata.annotations = (pod.metadata.annotations or {}) | {ANNOTATION: stamp.encode()}
        if self._context.hide_gpus:
            hide_gpus(spawner, pod, self._sizer.size(candidate).priced.gpu)
        whose = (payers.person.name, spawner.name)
        with self._needing_database():
            await self._recorder.announce(
                stamp, self.key, *whose, spawner.loaded_choices, self._enlargement
            )

    def release(self) -> None:
        self._reservations.release(self.key, self.run)

    async def _payers(self) -> Payers:
        person, catalog = person_of(self._spawner.user), self._context.catalog
        named = self._spawner.user_options.get("team")
        teams = paying_team(teams_of(catalog, person), named, is_enforced(catalog, person))
        await self._admission.until_places_are_kept()
        with self._needing_database():
            return await self._quotas.payers(person, teams)

    @contextmanager
    def _needing_database(self) -> Iterator[None]:
        """Should the start's time run out in here, that is the database's doing."""
        self.awaits_database = True
        yield
        self.awaits_database = False

    def _enlarge(self, payers: Payers) -> None:
        """For a restart into a size that could not be had in place."""
        spawner = self._spawner
        if spawner.user_options.get(ENLARGED):
            grants = self._grants.of(payers.person, payers.teams, payers.now)
            own = size_grants(grants, spawner.name, spawner.loaded_profile)
            self._enlargement = enlargement(size_of(spawner), own)
            spawner.override_for_this_start(size_settings(self._enlargement.size))

    def _admit(self, payers: Payers, spec: PodSpec, may_change: bool) -> tuple[Candidate, Verdict]:
        spawner, person = self._spawner, payers.person
        if self.key != spawner.pod_key:  # a profile or a hook has renamed the pod
            self.release()
            self.key = spawner.pod_key
        if spawner.meets_other_hubs_pod():
            message = "Another hub has a server under the same name in this cluster. Tell an admin."
            raise StartError(409, message)
        candidate = Candidate(spawner.loaded_profile, spec)
        verdict = self._admission.admit(payers, candidate, self.key, may_change, self._enlargement)
        decision, stamp = verdict.decision, verdict.stamp
        if decision.refused or (decision.observed and not self._recorded):
            self._recorded, team = True, next(iter(payers.teams), None)
            self._recorder.note_refusal(candidate.kind, person, team, candidate.name, decision)
        if stamp is None:
            self.release()
            raise self._refusal(payers, candidate, decision)
        self.run = stamp.run
        fixed_pool = self._sizer.size(candidate).ask.fixed_pool
        self.ends_early = fixed_pool and is_enforced(self._context.catalog, person)
        return candidate, verdict

    def _refusal(self, payers: Payers, refused: Candidate, decision: Decision) -> StartError:
        offers = default_offers(self._spawner, self._spawner.last_own_profiles)
        titles = {offer.candidate.name: offer.title for offer in offers}
        with self._reservations.replacing(self.key, payers.person.account):
            quota = self._quotas.status(payers)
            others = [o.candidate for o in offers if o.candidate.name != refused.name]
            free = [c for c in others if self._admission.decide(c, quota).state is State.AVAILABLE]
        wanted = self._sizer.size(refused).ask.charge
        free.sort(key=lambda other: distance(wanted, self._sizer.size(other).ask.charge))
        message = f"{titles.get(refused.name, 'Your server')}: {decision.status}. {decision.reason}"
        if free:
            message += f" Free now: {', '.join(titles[c.name] for c in free[:_ALTERNATIVES])}."
        not_allowed = decision.state in (State.OVER_QUOTA, State.ON_REQUEST)
        return StartError(403 if not_allowed else 409, message)

"""One start: asking the gate twice, following the pod, and leaving nothing behind on failure."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import aiohttp
from kubernetes_asyncio.client.exceptions import ApiException
from sqlalchemy.exc import SQLAlchemyError

from ...admission.gate import Candidate, Gate, Payers
from ...cluster.objects import PodSpec
from ...cluster.pod_watches import Json
from ...hub.people import Person
from ...policy.decision import Decision, State, distance
from ...policy.sizes import Enlargement, enlargement
from ...policy.stamp import ANNOTATION, Stamp
from ...store.journal import Intervention
from ...upgrades.restarts import ENLARGED
from .affinity import require_of_node
from .causes import cause_of
from .handover import follow_shifts, has_shifts
from .manifest import estimated_spec, final_spec, hide_gpus, size_of, size_settings
from .menu import paying_team
from .offers import default_offers
from .refusals import StartError, in_plain_words, no_database, out_of_reach

if TYPE_CHECKING:
    from .spawner import NotebookSpawner

_CLUSTER_PATIENCE_SECONDS = 10
_POD_PATIENCE_SECONDS = 3
_ALTERNATIVES = 3
_WAITING_FOR_CLUSTER = "Waiting for the cluster to answer."


class Attempt:
    def __init__(self, spawner: "NotebookSpawner", gate: Gate) -> None:
        self._spawner = spawner
        self._gate = gate
        self._view = gate.view
        self._progress = spawner.start_progress
        self._run = ""  # each try at creating the pod is a run of its own
        self._key = spawner.pod_key
        self._ends_early = False
        self._recorded = False
        self._enlargement: Enlargement | None = None
        self._runs_with_pods: set[str] = set()
        self._created = False
        self._held_up: StartError | None = None

    async def run(self, start: Callable[[], Awaitable[str]]) -> str:
        spawner = self._spawner
        timeout, began = spawner.start_timeout, time.monotonic()
        try:
            return await start()
        except BaseException as error:
            self._abandon()
            # The hub ends a start that is late by cancelling it, and would give no cause.
            if isinstance(error, asyncio.CancelledError) and time.monotonic() > began + timeout - 1:
                message = f"The server did not start within {timeout} seconds."
                late = StartError(504, f"{message} {self._progress.last_message}")
                cause = (self._held_up or late) if self._view.knows_holdings else out_of_reach()
                raise cause from None
            gave_up = isinstance(error, TimeoutError) and self._runs_with_pods and not self._created
            if gave_up or isinstance(error, ApiException | aiohttp.ClientError):
                spawner.log.warning("Kubernetes did not take %s: %s", self._key, error)
                if isinstance(error, ApiException):
                    raise in_plain_words(error) from None
                raise out_of_reach() from None
            if isinstance(error, SQLAlchemyError):
                spawner.log.error("HubSlice cannot use its database: %s", error)
                raise no_database() from None
            raise

    async def admit_estimate(self) -> None:
        """Before a volume or anything else is made."""
        payers = await self._payers()
        self._enlarge(payers)
        self._admit(payers, estimated_spec(self._spawner), bool(self._spawner.modify_pod_hook))

    async def admit_pod(self, pod: Any) -> None:
        """The binding decision, on the final manifest. Safe to repeat."""
        spawner, payers = self._spawner, await self._payers()
        if has_shifts(spawner.hubslice.catalog):
            follow_shifts(spawner, pod)
        candidate, stamp, avoid = self._admit(payers, final_spec(spawner, pod), may_change=False)
        for node in avoid:
            require_of_node(
                spawner,
                pod,
                "matchFields",
                {"key": "metadata.name", "operator": "NotIn", "values": [node]},
            )
        pod.metadata.annotations = (pod.metadata.annotations or {}) | {ANNOTATION: stamp.encode()}
        if spawner.hubslice.hide_gpus:
            hide_gpus(spawner, pod, self._gate.size(candidate).priced.gpu)
        with self._needing_database():
            await self._gate.announce(
                stamp, self._key, payers.person.name, spawner.name, self._enlargement
            )
        self._runs_with_pods.add(stamp.run)

    def pod_was_rejected(self) -> None:
        self._runs_with_pods.discard(self._run)

    def pod_must_wait(self) -> None:
        self._progress.say(_WAITING_FOR_CLUSTER, 5)

    async def await_pod(self) -> None:
        self._created = True
        if not self._own_pod():
            self._spawner.follow_pods(self._view).watch.expect_news()
        while not await self._view.signals.until(self._own_pod, self._key, _POD_PATIENCE_SECONDS):
            if await self._view.requests.is_gone(self._key):  # it came and went unseen
                self._gate.vanished.add(self._run)
                self._view.tell_of_servers()
                raise StartError(409, cause_of(None, []).message)

    async def await_ready(self) -> None:
        spawner = self._spawner
        give_up_at = None
        while True:
            pod = self._own_pod()
            if pod and is_up(spawner, pod):
                self._progress.say("Waiting for Jupyter to answer.", 90)
                return
            cause = cause_of(pod, spawner.events)
            if cause.fatal:
                raise StartError(409, cause.message)
            self._progress.say(cause.message, cause.progress)
            now = time.monotonic()
            if not (cause.unschedulable and self._ends_early):
                give_up_at = None
            elif give_up_at is None:
                give_up_at = now + spawner.hubslice.unschedulable_timeout
            elif now >= give_up_at:
                waited = f"No node took the server in {spawner.hubslice.unschedulable_timeout:g} s."
                raise StartError(409, f"{waited} {cause.message}")
            await self._view.signals.wait(self._key, give_up_at and give_up_at - now)

    async def while_pod_lasts(self, work: Awaitable[Any]) -> Any:
        signals, task = self._view.signals, asyncio.ensure_future(work)
        task.add_done_callback(lambda _: signals.notify(self._key))
        try:
            while not task.done():
                if (cause := cause_of(self._own_pod(), [])).fatal:
                    raise StartError(409, cause.message)
                await signals.wait(self._key)
            return task.result()
        finally:
            task.cancel()

    async def _payers(self) -> Payers:
        """Quota fails closed: without a live view of the pods, nothing starts."""
        gate, view = self._gate, self._view
        pods = self._spawner.follow_pods(view)
        while not await view.signals.until(lambda: view.knows_holdings, None, 1):
            if pods.watch.forbidden:
                raise StartError(
                    424, "The hub has lost the right to see its servers. Tell an admin."
                )
            self.pod_must_wait()
        if gate.line.waiters.items or gate.bookings.all.items:
            # Just after the hub's start, a passer-by would otherwise get what is kept.
            await view.signals.until(
                lambda: view.knows_capacity or view.nodes.forbidden or view.pods.forbidden,
                None,
                _CLUSTER_PATIENCE_SECONDS,
            )
        if view.is_closed(pods):
            raise StartError(500, "The hub may not use this server's namespace. Tell an admin.")
        person = Person.of(self._spawner.user)
        named = self._spawner.user_options.get("team")
        teams = paying_team(gate.teams_of(person), named, gate.enforces(person))
        with self._needing_database():
            return await gate.payers(person, teams)

    @contextmanager
    def _needing_database(self) -> Iterator[None]:
        """Should the start's time run out in here, that is the database's doing."""
        self._held_up = no_database()
        yield
        self._held_up = None

    def _enlarge(self, payers: Payers) -> None:
        """For a restart into a size that could not be had in place."""
        spawner = self._spawner
        if spawner.user_options.get(ENLARGED):
            grants = self._gate.size_grants_for(payers, spawner.name, spawner.loaded_profile)
            self._enlargement = enlargement(size_of(spawner), grants)
            spawner.override_for_this_start(size_settings(self._enlargement.size))

    def _admit(
        self, payers: Payers, spec: PodSpec, may_change: bool
    ) -> tuple[Candidate, Stamp, Sequence[str]]:
        if self._key != self._spawner.pod_key:  # a profile or a hook has renamed the pod
            self._view.reservations.release(self._key, self._run)
            self._key = self._spawner.pod_key
        if self._spawner.meets_other_hubs_pod():
            message = "Another hub has a server under the same name in this cluster. Tell an admin."
            raise StartError(409, message)
        gate, candidate = self._gate, Candidate(self._spawner.loaded_profile, spec)
        decision, stamp, avoid = gate.admit(
            payers, candidate, self._key, may_change, self._enlargement
        )
        if decision.refused or (decision.observed and not self._recorded):
            self._record(payers, candidate, decision)
        if stamp is None:
            self._view.reservations.release(self._key, self._run)
            raise self._refusal(payers, candidate, decision)
        self._run = stamp.run
        self._ends_early = gate.size(candidate).ask.fixed_pool and gate.enforces(payers.person)
        return candidate, stamp, avoid

    def _record(self, payers: Payers, candidate: Candidate, decision: Decision) -> None:
        self._recorded = True
        who = (payers.person.account, payers.person.name, next(iter(payers.teams), None))
        why = (candidate.name, decision.state.value, decision.reason)
        refusal = Intervention(payers.now, "refusal", decision.refused, *who, *why)
        self._view.in_background(self._gate.journal.record(refusal))

    def _refusal(self, payers: Payers, refused: Candidate, decision: Decision) -> StartError:
        gate, offers = self._gate, default_offers(self._spawner, self._spawner.last_own_profiles)
        titles = {o.candidate.name: o.title for o in offers}
        with self._view.reservations.replacing(self._key, payers.person.account):
            standing = gate.standing(payers)
            others = [o.candidate for o in offers if o.candidate.name != refused.name]
            free = [c for c in others if gate.decide(c, standing).state is State.AVAILABLE]
        wanted = gate.size(refused).ask.charge
        free.sort(key=lambda other: distance(wanted, gate.size(other).ask.charge))
        message = f"{titles.get(refused.name, 'Your server')}: {decision.status}. {decision.reason}"
        if free:
            message += f" Free now: {', '.join(titles[c.name] for c in free[:_ALTERNATIVES])}."
        not_allowed = decision.state in (State.OVER_QUOTA, State.ON_REQUEST)
        return StartError(403 if not_allowed else 409, message)

    def _own_pod(self) -> Json | None:
        server = self._view.servers.get(self._key)
        if server and server.stamp.run == self._run:
            return self._spawner.follow_pods(self._view).pods.get(self._key)
        return None

    def _abandon(self) -> None:
        if self._runs_with_pods:
            self._view.in_background(self._remove_pod())
        self._view.reservations.release(self._key, self._run)

    async def _remove_pod(self) -> None:
        """The hub stops only a pod that the watch has shown, and ours may still be on its way."""
        view, key = self._view, self._key

        def is_ours() -> bool:
            return key in view.servers and view.servers[key].stamp.run in self._runs_with_pods

        if await view.signals.until(is_ours, key, 60):
            server = view.servers[key]
            self._gate.note_stop(server.stamp.run)
            try:
                await view.requests.delete(key, server.uid, self._spawner.delete_grace_period)
            except Exception as error:
                self._spawner.log.warning("Could not remove pod %s: %s", key, error)


def is_up(spawner: "NotebookSpawner", pod: Json) -> bool:
    reported = pod["status"].keys() >= {"podIP", "containerStatuses"}
    return bool(reported and spawner.is_pod_running(pod))

"""One start: asking the gate twice, following the pod, and leaving nothing behind on failure."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import aiohttp
from kubernetes_asyncio.client.exceptions import ApiException
from markupsafe import Markup

from ..cluster.notebooks import Json
from ..cluster.objects import PodSpec
from ..cluster.stamps import RUN, Stamp
from ..gate import Candidate, Gate, Person, Sized
from ..policy.decision import Decision, State, distance
from ..policy.quota import Grant, Holding
from .causes import cause_of
from .manifest import estimated_spec, final_spec, hide_gpus
from .refusals import StartError, in_plain_words

if TYPE_CHECKING:
    from .seams import KubeSpawnerSeams

_CLUSTER_PATIENCE_SECONDS = 10
_ALTERNATIVES = 3


class Attempt:
    def __init__(self, spawner: "KubeSpawnerSeams", gate: Gate) -> None:
        self._spawner = spawner
        self._gate = gate
        self._view = gate.view
        self._person = Person.of(spawner.user)
        self._progress = spawner.start_progress
        self._run = uuid.uuid4().hex
        self._key = spawner.pod_key
        self._grant: Grant | None = None
        self._fixed_pool = False
        self._pod_may_exist = False

    async def run(self, start: Callable[[], Awaitable[str]]) -> str:
        spawner = self._spawner
        timeout, began = spawner.start_timeout, time.monotonic()
        try:
            url = await start()
        except BaseException as error:
            self._abandon()
            # The hub ends a start that is late by cancelling it, and would give no cause.
            if isinstance(error, asyncio.CancelledError) and time.monotonic() > began + timeout - 1:
                message = f"The server did not start within {timeout} seconds."
                raise StartError(504, f"{message} {self._progress.last_message}") from None
            if isinstance(error, ApiException | aiohttp.ClientError):
                spawner.log.warning("Kubernetes did not take %s: %s", self._key, error)
                if isinstance(error, ApiException):
                    raise in_plain_words(error) from None
                raise _out_of_reach() from None
            raise
        if self._grant:
            self._view.in_background(self._gate.upgrades.use(self._person.account, self._grant))
        return url

    async def admit_estimate(self) -> None:
        """Before a volume or anything else is made."""
        await self._await_holdings()
        # A hook may yet add the toleration or selector that makes the pod fit.
        self._admit(estimated_spec(self._spawner), may_change=bool(self._spawner.modify_pod_hook))

    async def admit_pod(self, pod: Any) -> None:
        """The binding decision, on the final manifest. Safe to repeat."""
        await self._await_holdings()
        spawner = self._spawner
        size = self._admit(final_spec(spawner, pod), may_change=False)
        stamp = Stamp(
            self._gate.installation,
            self._run,
            size.ask.template,
            size.ask.charge["gpus"],
            self._grant.id if self._grant else None,
        )
        pod.metadata.annotations = (pod.metadata.annotations or {}) | stamp.annotations()
        if spawner.hubslice.hide_gpus:
            hide_gpus(spawner, pod, size.gpu)
        self._pod_may_exist = True

    def pod_was_rejected(self) -> None:
        self._pod_may_exist = False

    async def await_pod(self) -> None:
        await self._view.signals.until(self._own_pod, self._key, self._spawner.start_timeout)

    async def await_ready(self) -> None:
        spawner = self._spawner
        give_up_at = None
        while True:
            pod = self._own_pod()
            if pod and _has_statuses(pod) and spawner.is_pod_running(pod):
                self._progress.say("Waiting for Jupyter to answer.", 90)
                return
            cause = cause_of(pod, spawner.events)
            if cause.fatal:
                raise StartError(409, cause.message)
            self._progress.say(cause.message, cause.progress)
            now = time.monotonic()
            if not (cause.unschedulable and self._fixed_pool):
                give_up_at = None
            elif give_up_at is None:
                give_up_at = now + spawner.hubslice.unschedulable_timeout
            elif now >= give_up_at:
                waited = f"No node took the server in {spawner.hubslice.unschedulable_timeout:g} s."
                raise StartError(409, f"{waited} {cause.message}")
            await self._view.signals.wait(self._key, give_up_at and give_up_at - now)

    async def _await_holdings(self) -> None:
        """Quota fails closed."""
        self._spawner.follow_pods(self._view)
        signals = self._view.signals
        if not await signals.until(
            lambda: self._view.knows_holdings, None, _CLUSTER_PATIENCE_SECONDS
        ):
            raise _out_of_reach()

    def _admit(self, spec: PodSpec, may_change: bool) -> Sized:
        """Checks and reserves in one turn of the loop, so that no two starts get one place."""
        gate, person = self._gate, self._person
        if self._key != self._spawner.pod_key:  # a profile or a hook has renamed the pod
            self._view.release(self._key, self._run)
            self._key = self._spawner.pod_key
        candidate = Candidate(self._spawner.loaded_profile, spec)
        size = gate.size(candidate)
        with self._view.replacing(self._key, person.name):
            decision = gate.decide(candidate, gate.standing(person))
            if may_change and decision.state is State.NEVER_FITS:
                decision = gate.decide(candidate._replace(spec=None), gate.standing(person))
            if decision.refused:
                raise self._refusal(size, decision)
        self._grant, self._fixed_pool = decision.grant, size.ask.fixed_pool
        holding = Holding(person.name, size.ask.charge, self._grant.id if self._grant else None)
        self._view.reserve(self._key, self._run, holding, size.pod)
        return size

    def _refusal(self, size: Sized, decision: Decision) -> StartError:
        gate, name = self._gate, size.ask.template
        standing = gate.standing(self._person)
        offers = self._spawner.offers_on_last_menu()
        titles = {o.candidate.name: Markup(o.profile["display_name"]).striptags() for o in offers}
        free = [o.candidate for o in offers if gate.is_free(o.candidate, standing)]
        free.sort(key=lambda other: distance(size.ask.charge, gate.size(other).ask.charge))
        nearest = [titles[other.name] for other in free if other.name != name][:_ALTERNATIVES]
        message = f"{titles.get(name, 'Your server')}: {decision.status}. {decision.reason}"
        if nearest:
            message += f" Free now: {', '.join(nearest)}."
        return StartError(403 if decision.requestable else 409, message)

    def _own_pod(self) -> Json | None:
        pod = self._spawner.follow_pods(self._view).pods.get(self._key)
        return pod if pod and pod["metadata"].get("annotations", {}).get(RUN) == self._run else None

    def _abandon(self) -> None:
        if self._pod_may_exist:
            self._view.in_background(self._remove_pod())
        self._view.release(self._key, self._run)

    async def _remove_pod(self) -> None:
        """The hub stops only a pod that the watch has shown, and ours may still be on its way."""
        await self._view.signals.until(self._own_pod, self._key, 60)
        if pod := self._own_pod():
            metadata = pod["metadata"]
            try:
                await self._spawner.api.delete_namespaced_pod(
                    metadata["name"],
                    metadata["namespace"],
                    body={"preconditions": {"uid": metadata["uid"]}},
                    grace_period_seconds=self._spawner.delete_grace_period,
                )
            except (ApiException, aiohttp.ClientError) as error:
                if getattr(error, "status", None) not in (404, 409):
                    self._spawner.log.warning("Could not remove pod %s: %s", self._key, error)


def _has_statuses(pod: Json) -> bool:
    return "podIP" in pod["status"] and "containerStatuses" in pod["status"]


def _out_of_reach() -> StartError:
    return StartError(424, "The hub cannot reach the cluster at the moment. Try again in a minute.")

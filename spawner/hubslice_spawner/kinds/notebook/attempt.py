"""One start: following its pod, and leaving nothing behind on failure."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
from kubernetes_asyncio.client.exceptions import ApiException
from sqlalchemy.exc import SQLAlchemyError

from ...cluster.pod_watches import Json
from .admitting import StartAdmission
from .belongings import StampingSpawner
from .causes import cause_of
from .context import PodParts
from .refusals import StartError, in_plain_words, no_database, out_of_reach

_POD_PATIENCE_SECONDS = 3
_WAITING_FOR_CLUSTER = "Waiting for the cluster to answer."


class Attempt:
    def __init__(self, spawner: StampingSpawner, start: StartAdmission, parts: PodParts) -> None:
        self._spawner, self._start, self._progress = spawner, start, spawner.start_progress
        self._pods, self._pod_api, self._recorder = parts.pods, parts.pod_api, parts.recorder
        self._stopper, self._changes, self._tasks = parts.stopper, parts.changes, parts.tasks
        self._parts = parts
        self._runs_with_pods: set[str] = set()
        self._created = False
        self._awaits_storage = spawner.timed_out_on_storage = False

    async def run(self, start: Callable[[], Awaitable[str]]) -> str:
        spawner = self._spawner
        timeout, began = spawner.start_timeout, time.monotonic()
        try:
            return await start()
        except BaseException as error:
            self._abandon()
            # The hub ends a start that is late by cancelling it, and would give no cause.
            if isinstance(error, asyncio.CancelledError) and time.monotonic() > began + timeout - 1:
                raise self._why_late(timeout) from None
            gave_up = isinstance(error, TimeoutError) and self._runs_with_pods and not self._created
            if gave_up or isinstance(error, ApiException | aiohttp.ClientError):
                spawner.log.warning("Kubernetes did not take %s: %s", self._start.key, error)
                if isinstance(error, ApiException):
                    raise in_plain_words(error) from None
                raise out_of_reach() from None
            if isinstance(error, SQLAlchemyError):
                spawner.log.error("HubSlice cannot use its database: %s", error)
                raise no_database() from None
            raise

    async def admit_estimate(self) -> None:
        await self._until_holdings_are_known()
        await self._spawner.take_back_forgotten_pod(self._parts)
        await self._start.admit_estimate()

    async def admit_pod(self, pod: Any) -> None:
        await self._until_holdings_are_known()
        self._spawner.refuse_over_forgotten_pod(self._parts)
        await self._spawner.refuse_others_belongings(pod)
        await self._start.admit_pod(pod)
        self._spawner.claim_run(self._start.run)
        self._runs_with_pods.add(self._start.run)

    def pod_was_rejected(self) -> None:
        self._runs_with_pods.discard(self._start.run)

    def pod_must_wait(self) -> None:
        self._progress.say(_WAITING_FOR_CLUSTER, 5)

    async def await_pod(self) -> None:
        self._created, key = True, self._start.key
        if not self._own_pod():
            self._spawner.follow_pods(self._pods).watch.expect_news()
        while not await self._changes.until(self._own_pod, key, _POD_PATIENCE_SECONDS):
            if await self._pod_api.is_gone(key):  # it came and went unseen
                self._recorder.note_vanished(self._start.run)
                raise StartError(409, cause_of(None, []).message)

    async def await_ready(self) -> None:
        spawner, give_up_at = self._spawner, None
        patience = spawner.hubslice.unschedulable_timeout
        while True:
            pod = self._own_pod()
            if pod and spawner.is_up(pod):
                self._progress.say("Waiting for Jupyter to answer.", 90)
                return
            cause = cause_of(pod, spawner.events)
            if cause.fatal:
                raise StartError(409, cause.message)
            self._progress.say(cause.message, cause.progress)
            self._awaits_storage, now = cause.awaits_storage, time.monotonic()
            if not (cause.unschedulable and self._start.ends_early):
                give_up_at = None
            elif give_up_at is None:
                give_up_at = now + patience
            elif now >= give_up_at:
                raise StartError(409, f"No node took the server in {patience:g} s. {cause.message}")
            await self._changes.wait(self._start.key, give_up_at and give_up_at - now)

    async def while_pod_lasts(self, work: Awaitable[Any]) -> Any:
        task, key = asyncio.ensure_future(work), self._start.key
        task.add_done_callback(lambda _: self._changes.notify(key))
        try:
            while not task.done():
                if (cause := cause_of(self._own_pod(), [])).fatal:
                    raise StartError(409, cause.message)
                await self._changes.wait(key)
            answer = task.result()
            self._recorder.note_answer(self._start.run)
            return answer
        finally:
            task.cancel()

    async def _until_holdings_are_known(self) -> None:
        """Quota fails closed: without a live view of the pods, nothing starts."""
        followed = self._spawner.follow_pods(self._pods)
        while not await self._changes.until(lambda: self._pods.live, None, 1):
            if followed.watch.forbidden:
                message = "The hub has lost the right to see its servers. Tell an admin."
                raise StartError(424, message)
            self.pod_must_wait()
        if self._pods.is_closed(followed):
            raise StartError(500, "The hub may not use this server's namespace. Tell an admin.")
        name = self._spawner.user.name  # they may have logged in a moment ago, after a reset
        for key in [key for key, pod in self._pods.strangers.items() if pod.user == name]:
            self._pods.identify_stranger(key)

    def _why_late(self, timeout: int) -> StartError:
        if not self._pods.live:
            return out_of_reach()
        if self._start.awaits_database:
            return no_database()
        self._spawner.timed_out_on_storage = self._awaits_storage
        message = f"The server did not start within {timeout} seconds."
        return StartError(504, f"{message} {self._progress.last_message}")

    def _own_pod(self) -> Json | None:
        pod = self._pods.by_run.get(self._start.run)
        return self._spawner.follow_pods(self._pods).pods.get(pod.key) if pod else None

    def _abandon(self) -> None:
        if self._runs_with_pods:
            self._tasks.start(self._remove_pod())
        self._start.release()

    async def _remove_pod(self) -> None:
        """The hub stops only a pod that the watch has shown, and ours may still be on its way."""
        by_key, key = self._pods.by_key, self._start.key

        def is_ours() -> bool:
            return key in by_key and by_key[key].stamp.run in self._runs_with_pods

        if await self._changes.until(is_ours, key, 60):
            self._recorder.note_stop(by_key[key].stamp.run)
            try:
                await self._stopper.delete(by_key[key], self._spawner.delete_grace_period)
            except Exception as error:
                self._spawner.log.warning("Could not remove pod %s: %s", key, error)

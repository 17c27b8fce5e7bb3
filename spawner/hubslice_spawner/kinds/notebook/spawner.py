"""Starts and stops a notebook's pod, by way of KubeSpawner's private methods."""

import asyncio
from typing import Any

import aiohttp
from kubernetes_asyncio.client.exceptions import ApiException
from kubespawner import KubeSpawner

from ...cluster.pod_watches import Json
from ...cluster.workload_pod import token_of
from ...hub.spawner import maybe_future
from .admitting import StartAdmission
from .attempt import Attempt
from .belongings import StampingSpawner
from .context import PodParts
from .forgotten import TakenBack
from .refusals import PASSING

RELIED_ON = (
    "_apply_overrides",
    "_ensure_not_exists",
    "_get_initialized_profile_list",
    "_get_pod_url",
    "_get_profile",
    "_load_profile",
    "_make_create_pod_request",
    "_make_create_pvc_request",
    "_make_create_resource_request",
    "_make_delete_pod_request",
    "_make_delete_pvc_request",
    "_options_from_form",
    "_render_options_form",
    "_start",
    "_start_watching_events",
    "_start_watching_pods",
    "_validate_user_options",
    "event_reflector",
    "load_user_options",
    "pod_reflector",
)
"""What this class and its bases override or call of KubeSpawner's. The hub checks each."""


class NotebookSpawner(StampingSpawner):
    after_pod_created_hook: Any
    _attempt: Attempt | None = None

    async def load_user_options(self) -> None:
        await super().load_user_options()
        if self._attempt:
            await self._attempt.admit_estimate()

    async def stop(self, now: bool = False) -> None:
        parts, followed = await self.hubslice.pod_parts(), await self._start_watching_pods()
        if self._attempt and self.pod_key not in followed.pods:
            followed.watch.expect_news()  # its name is taken, and the watch has yet to say by whom
        elif not (self.meets_other_hubs_pod() or self._spares_pod(parts)):
            own = parts.pods.by_key.get(self.pod_key)
            if own and own.stamp.run in parts.pods.answering:  # its kubelet would not hear of this
                parts.recorder.note_stop(own.stamp.run)
                await self.ask_to_shut_down(token_of(followed.pods[self.pod_key]))
            await super().stop(now)

    def _spares_pod(self, parts: PodParts) -> bool:
        """The hub calls `stop` after any start that failed, even one that was to replace a pod."""
        pod = self.forgotten_pod(parts)
        return pod is not None and not (self._attempt and self.may_replace(pod))

    async def _start(self) -> str:
        self._has_claim = False
        try:
            admission = StartAdmission(self, await self.hubslice.admission_parts())
            self._attempt = Attempt(self, admission, await self.hubslice.pod_parts())
            url = await self._attempt.run(super()._start)
            self.wrap_next_wait(self._attempt.while_pod_lasts)
            self._has_claim = True
            return url
        except TakenBack as taken:
            return taken.url
        except asyncio.CancelledError:
            self.start_cancelled = True
            raise
        finally:
            self._attempt = None
            self.start_progress.finish()

    async def _make_create_pod_request(self, pod: Any, request_timeout: int) -> bool:
        attempt = self._attempt
        assert attempt, "pods are created only during a start"
        await attempt.admit_pod(pod)
        # KubeSpawner logs a manifest that is turned down, with the server's token in it.
        pod.to_str = lambda: f"pod {pod.metadata.name}"
        try:
            if not await super()._make_create_pod_request(pod, request_timeout):
                return False
        except (ApiException, aiohttp.ClientError) as error:
            if _is_passing(error):
                attempt.pod_must_wait()
                return False
            if isinstance(error, ApiException) and error.status < 500:
                attempt.pod_was_rejected()
            raise
        await attempt.await_pod()

        # KubeSpawner polls for readiness with a back-off of up to 5 s, right after this hook.
        operators_hook = self.after_pod_created_hook

        async def hook_then_await_ready(spawner: KubeSpawner, created: Json) -> None:
            self.after_pod_created_hook = operators_hook
            if operators_hook:
                await maybe_future(operators_hook(spawner, created))
            await attempt.await_ready()

        self.override_for_this_start({"after_pod_created_hook": hook_then_await_ready})
        return True

    async def _make_delete_pod_request(
        self, pod_name: str, delete_options: Any, grace_seconds: int, request_timeout: int
    ) -> bool:
        parts = await self.hubslice.pod_parts()
        pods, stopper, changes = parts.pods, parts.stopper, parts.changes
        key = f"{self.namespace}/{pod_name}"
        if own := pods.by_key.get(key):
            grace_seconds = stopper.begin_deletion(own, grace_seconds)
            delete_options.grace_period_seconds = grace_seconds
        try:
            if not await super()._make_delete_pod_request(
                pod_name, delete_options, grace_seconds, request_timeout
            ):
                return False
        except (ApiException, aiohttp.ClientError) as error:
            if _is_passing(error):
                return False
            raise
        # Likewise: by the time KubeSpawner looks, the pod is gone.
        followed = self.follow_pods(pods)
        if (pod := followed.pods.get(key)) and "deletionTimestamp" not in pod["metadata"]:
            followed.watch.expect_news()
        await changes.until(lambda: key not in followed.pods, key, grace_seconds + 5)
        return True


def _is_passing(error: Exception) -> bool:
    return not isinstance(error, ApiException) or error.status in PASSING

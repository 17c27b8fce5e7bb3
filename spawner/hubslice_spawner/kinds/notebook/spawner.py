"""Every use and override of KubeSpawner's private methods. Tested on KubeSpawner 7.0 and 7.1."""

import asyncio
import copy
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import aiohttp
from jupyterhub.utils import make_ssl_context, maybe_future
from kubernetes_asyncio.client.exceptions import ApiException
from kubespawner import KubeSpawner
from traitlets import Instance

from hubslice_config.profiles import TEMPLATE_KEY, Profile, adjustments

from ...app import HubSlice
from ...cluster.estimate import PodEstimate
from ...cluster.pod_watches import Json, NotebookPods, PodEvents
from ...cluster.view import ClusterView
from ...cluster.workload_pod import awaits_restart, hub_url_of
from ...hub.rest_api import FORCED_STOP_GRACE
from .attempt import Attempt, is_up
from .causes import cause_of
from .manifest import as_list, estimate_of
from .menu import chosen_profile, drop_unused_fields, menu
from .progress import Progress
from .refusals import PASSING, BadChoice, StartError

T = TypeVar("T")

_ABSENT = object()


class NotebookSpawner(KubeSpawner):
    hubslice = Instance(HubSlice, help="Set by `configure`.").tag(config=True)

    user_options: dict[str, Any]
    after_pod_created_hook: Any

    loaded_profile = ""
    last_own_profiles: list[Profile] = []
    called_an_override = False
    out_of_touch = False
    """Its node is lost, and it does not answer."""
    start_progress = Instance(Progress, ())
    _attempt: Attempt | None = None
    _pods: NotebookPods | None = None
    _pod_events: PodEvents | None = None
    _loaded_options: dict[str, Any] | None = None
    _before_profile: dict[str, Any] = {}
    _loading = False
    _cancelled = False

    @property
    def pod_key(self) -> str:
        return f"{self.namespace}/{self.pod_name}"

    @property
    def watched_namespace(self) -> str | None:
        return None if self.enable_user_namespaces else str(self.namespace)

    # Watches

    def follow_pods(self, view: ClusterView) -> NotebookPods:
        self._pods = view.notebooks(self.watched_namespace, self.component_label)
        return self._pods

    async def _start_watching_pods(self, replace: bool = False) -> NotebookPods:
        view = (await self.hubslice.gate()).view
        pods = self.follow_pods(view)
        # Until then, a running server would count as gone.
        await view.signals.until(lambda: pods.watch.listed or view.is_closed(pods), None, None)
        return pods

    async def _start_watching_events(self, replace: bool = False) -> PodEvents:
        self._pod_events = (await self.hubslice.gate()).view.events(self.watched_namespace)
        return self._pod_events

    @property
    def pod_reflector(self) -> NotebookPods | None:
        return self._pods

    @property
    def event_reflector(self) -> PodEvents | None:
        return self._pod_events

    @property
    def events(self) -> list[Json]:
        if not (self._pods and self._pod_events):
            return []
        return self._pod_events.of(self._pods.pods.get(self.pod_key))

    # Starting and stopping

    @property
    def ready(self) -> bool:
        """For a second after it cancels a start, the hub would tell the page that it is ready."""
        return bool(super().ready) and not self._cancelled

    @property
    def pending(self) -> str | None:
        return super().pending or ("check" if self.out_of_touch else None)

    async def answers(self, seconds: float) -> bool:
        """Whether Jupyter does, asked as the hub asks at its start."""
        settings = self.user.settings
        tls = make_ssl_context(*(settings.get(f"internal_ssl_{x}") for x in ("key", "cert", "ca")))
        try:
            async with asyncio.timeout(seconds):
                await self.server.wait_up(http=True, ssl_context=tls, extra_path="api")
        except (TimeoutError, OSError):
            return False
        return True

    def meets_other_hubs_pod(self) -> bool:
        """Two hubs in one namespace give their namesakes' pods the same name."""
        gate, pod = self.hubslice.open_gate, self._pods and self._pods.pods.get(self.pod_key)
        if not (gate and pod) or self.pod_key in gate.view.servers:
            return False
        url, own = hub_url_of(pod), self.hub_connect_url or self.hub.api_url
        return bool(url and urlsplit(url).netloc != urlsplit(own).netloc)

    async def poll(self) -> int | None:
        pod = (await self._start_watching_pods()).pods.get(self.pod_key)
        if self.meets_other_hubs_pod():
            return 1
        if pod and awaits_restart(pod):  # KubeSpawner would delete it, and so give up its place
            return None
        status: int | None = await super().poll()
        server = (await self.hubslice.gate()).view.servers.get(self.pod_key)
        # KubeSpawner goes by the container, whose state an eviction may leave as it was.
        return 1 if status is None and server and server.finished else status

    async def stop(self, now: bool = False) -> None:
        pods = await self._start_watching_pods()
        if self._attempt and self.pod_key not in pods.pods:
            pods.watch.expect_news()  # its name is taken, and the watch has yet to say by whom
        elif not self.meets_other_hubs_pod():
            await super().stop(now)

    async def get_url(self) -> str:
        """Asked as the hub starts. A pod that was still booting is waited for, and so adopted."""
        view, pods = (await self.hubslice.gate()).view, (await self._start_watching_pods()).pods

        def booting() -> bool:
            pod = pods.get(self.pod_key)
            return pod is not None and not (is_up(self, pod) or cause_of(pod, []).fatal)

        if booting():
            await view.signals.until(lambda: not booting(), self.pod_key, self.start_timeout)
            await self.poll()  # which notes the pod's address
        return str(await super().get_url())

    async def _start(self) -> str:
        try:
            self._attempt = Attempt(self, await self.hubslice.gate())
            url = await self._attempt.run(super()._start)
            self._end_next_wait_with_pod(self._attempt)
            return url
        except asyncio.CancelledError:
            self._cancelled = True
            raise
        finally:
            self._attempt = None
            self.start_progress.finish()

    def _end_next_wait_with_pod(self, attempt: Attempt) -> None:
        """The hub now waits for Jupyter's first answer, and would outwait a pod that ends."""
        if (server := self.server) is None:  # started by other code than the hub's
            return

        async def wait_up(**options: Any) -> Any:
            del server.wait_up
            return await attempt.while_pod_lasts(server.wait_up(**options))

        server.wait_up = wait_up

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
        gate, key = await self.hubslice.gate(), f"{self.namespace}/{pod_name}"
        view = gate.view
        if server := view.servers.get(key):
            run = gate.ledger.runs.get(server.stamp.run)
            if view.has_lost_node(server):  # no kubelet would confirm the end
                grace_seconds = delete_options.grace_period_seconds = 0
            elif grace_seconds and server.ready:
                restarts = (server.stamp.account, self.name) in self.hubslice.restarter.under_way
                forced = FORCED_STOP_GRACE if restarts or (run and run.stop_reason) else 0
                grace_seconds = max(grace_seconds, server.stamp.grace, forced)
                delete_options.grace_period_seconds = grace_seconds
            if not (server.terminating or server.finished):  # or the cause of its end is another
                gate.note_stop(server.stamp.run)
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
        notebooks = self.follow_pods(view)
        if (pod := notebooks.pods.get(key)) and "deletionTimestamp" not in pod["metadata"]:
            notebooks.watch.expect_news()
        await view.signals.until(lambda: key not in notebooks.pods, key, grace_seconds + 5)
        return True

    # Profiles

    async def load_user_options(self) -> None:
        if self._loaded_options not in (None, self.user_options):
            self._forget_profile()
        self._loaded_options = dict(self.user_options)
        self._loading = True
        try:
            await super().load_user_options()
        except BadChoice as error:
            raise StartError(400, str(error)) from None
        finally:
            self._loading = False
        if self._attempt:
            await self._attempt.admit_estimate()

    def clear_state(self) -> None:
        self._forget_profile()
        self.start_progress, self._cancelled, self.out_of_touch = Progress(), False, False
        super().clear_state()

    def _get_initialized_profile_list(self, profile_list: list[Profile]) -> list[Profile]:
        self.last_own_profiles = profile_list
        hubslice, groups = self.hubslice, [group.name for group in self.user.groups]
        allowed = menu(hubslice.catalog, hubslice.profiles, profile_list or [], groups)
        # KubeSpawner would start an empty list with the hub's base settings.
        if self._loading and not allowed and (hubslice.profiles or profile_list):
            raise StartError(403, "No template is open to you. Ask an admin for access.")
        return list(super()._get_initialized_profile_list(allowed))

    def _validate_user_options(self, profile_list: list[Profile]) -> None:
        if not profile_list:
            return
        given = self.user_options
        profile = chosen_profile(profile_list, given)
        # KubeSpawner checks free text only where the profile is named.
        self.user_options = given | {"profile": profile["slug"]}
        try:
            super()._validate_user_options(profile_list)
        except ValueError as error:
            raise BadChoice(str(error)) from None
        finally:
            self.user_options = given

    def _load_profile(self, slug: str | None, profile_list: list[Profile]) -> None:
        profile = self._get_profile(slug, profile_list)
        self.loaded_profile = profile["slug"]
        catalog = self.hubslice.catalog
        try:
            super()._load_profile(slug, profile_list)
            if template := catalog.templates.get(profile.get(TEMPLATE_KEY, "")):
                pool, current = catalog.pool_of(template), lambda name: as_list(getattr(self, name))
                self._apply_overrides(adjustments(template, pool, self.user_options, current))
        except ValueError as error:
            raise BadChoice(f"{profile['slug']}: {error}") from error

    def _apply_overrides(self, spawner_override: dict[str, Any]) -> None:
        if self._loading:
            for name in spawner_override:
                self._remember(name)
        self.called_an_override |= any(map(callable, spawner_override.values()))
        super()._apply_overrides(spawner_override)

    def override_for_this_start(self, settings: Mapping[str, Any]) -> None:
        for name, value in settings.items():
            self._remember(name)
            setattr(self, name, value)

    def _remember(self, name: str) -> None:
        """Keep a setting as it is now. Overrides change dicts in place, so they get a copy."""
        if name not in self._before_profile:
            value = getattr(self, name, _ABSENT)
            self._before_profile = self._before_profile | {name: value}
            if isinstance(value, dict):
                setattr(self, name, _copy_dicts(value))

    def _forget_profile(self) -> None:
        for name, value in self._before_profile.items():
            if value is _ABSENT:
                self.__dict__.pop(name, None)
            else:
                setattr(self, name, value)
        self._before_profile, self._loaded_options, self.loaded_profile = {}, None, ""

    def _options_from_form(self, formdata: dict[str, list[str]]) -> dict[str, Any]:
        fields = {
            name: values for name, values in formdata.items() if name not in ("_xsrf", "team")
        }
        team = {"team": formdata["team"][0]} if formdata.get("team") else {}
        return drop_unused_fields(super()._options_from_form(fields)) | team

    # Estimates, for the picker

    async def own_profiles(self) -> list[Profile]:
        source = self.profile_list
        return as_list(await maybe_future(source(self)) if callable(source) else source) or []

    async def render_stock_form(self) -> str:
        return str(self._render_options_form(await self.own_profiles()))

    def choices_in_form(self, formdata: dict[str, list[str]]) -> dict[str, dict[str, Any]]:
        """The options of each profile that a form's fields speak of."""
        return {
            slug: self._options_from_form(formdata | {"profile": [slug]})
            for slug in formdata.get("profile", ())
        }

    def initialized_menu(self, own: list[Profile]) -> list[Profile]:
        return self._get_initialized_profile_list(own)

    def scratch_copy(self) -> Self:
        """A copy to try profiles on, with no profile loaded."""
        scratch = copy.copy(self)
        scratch._loading = scratch.called_an_override = False
        scratch._forget_profile()
        return scratch

    def outline(self, own: list[Profile], options: Mapping[str, Any]) -> PodEstimate | None:
        """Raises ValueError for what is not on the menu. None if only its start can size it."""
        scratch = self.scratch_copy()
        profile = chosen_profile(scratch.initialized_menu(own), options)
        return scratch.try_on(profile, options, estimate_of)

    def try_on(
        self, profile: Profile, options: Mapping[str, Any], read: Callable[[KubeSpawner], T]
    ) -> T | None:
        groups = {group.name for group in self.user.groups}
        self.user_options, self._loading = dict(options), True
        try:
            for override in as_list({} if callable(self.group_overrides) else self.group_overrides):
                if groups.intersection(override["groups"]):
                    self._apply_overrides(override["spawner_override"])
            self._load_profile(profile["slug"], [_copy_dicts(profile)])
            return read(self)
        except Exception as error:  # such as an override that needs what a hook sets up
            self.log.debug("Cannot size profile %s before its start: %s", profile["slug"], error)
            return None
        finally:
            self._forget_profile()


def _is_passing(error: Exception) -> bool:
    return not isinstance(error, ApiException) or error.status in PASSING


def _copy_dicts(value: dict[Any, Any]) -> dict[Any, Any]:
    """Not `deepcopy`, which would also copy the owners of any callables."""
    return {
        key: _copy_dicts(item) if isinstance(item, dict) else item for key, item in value.items()
    }

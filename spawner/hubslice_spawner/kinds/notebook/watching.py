"""Has KubeSpawner read its pods and their events from our watches, in place of its reflectors."""

from urllib.parse import urlsplit

from traitlets import Instance

from ...cluster.own_pods import OwnPods
from ...cluster.pod_watches import Json, PodEvents, WholePods
from ...cluster.workload_pod import awaits_restart, hub_address_of
from .causes import cause_of
from .profiles import ProfileSpawner
from .progress import Progress


class WatchingSpawner(ProfileSpawner):
    start_progress = Instance(Progress, ())
    timed_out_on_storage = False
    """Of its last start. It outlasts `clear_state`, which the hub calls when one fails."""
    _own_pods: OwnPods | None = None
    _followed: WholePods | None = None
    _pod_events: PodEvents | None = None

    @property
    def pod_key(self) -> str:
        return f"{self.namespace}/{self.pod_name}"

    @property
    def watched_namespace(self) -> str | None:
        return None if self.enable_user_namespaces else str(self.namespace)

    @property
    def hub_address(self) -> str:
        """The host and port at which our pods find us. No two hubs can share it."""
        return str(urlsplit(self.hub_connect_url or self.hub.api_url).netloc)

    def follow_pods(self, pods: OwnPods) -> WholePods:
        self._own_pods = pods
        self._followed = pods.follow(self.watched_namespace, self.component_label)
        return self._followed

    async def _start_watching_pods(self, replace: bool = False) -> WholePods:
        parts = await self.hubslice.pod_parts()
        pods, changes = parts.pods, parts.changes
        followed = self.follow_pods(pods)
        # Until then, a running server would count as gone.
        await changes.until(lambda: followed.watch.listed or pods.is_closed(followed), None, None)
        return followed

    async def _start_watching_events(self, replace: bool = False) -> PodEvents:
        pods = (await self.hubslice.pod_parts()).pods
        self._pod_events = pods.events(self.watched_namespace)
        return self._pod_events

    @property
    def pod_reflector(self) -> WholePods | None:
        return self._followed

    @property
    def event_reflector(self) -> PodEvents | None:
        return self._pod_events

    @property
    def events(self) -> list[Json]:
        if not (self._followed and self._pod_events):
            return []
        return self._pod_events.of(self._followed.pods.get(self.pod_key))

    def clear_state(self) -> None:
        self.start_progress = Progress()
        super().clear_state()

    def is_up(self, pod: Json) -> bool:
        reported = pod["status"].keys() >= {"podIP", "containerStatuses"}
        return bool(reported and self.is_pod_running(pod))

    def meets_other_hubs_pod(self) -> bool:
        """Two hubs in one namespace give their namesakes' pods the same name."""
        return self.is_other_hubs(self.pod_key)

    def is_other_hubs(self, key: str) -> bool:
        pod = self._followed and self._followed.pods.get(key)
        if not (self._own_pods and pod) or key in self._own_pods.by_key:
            return False
        return hub_address_of(pod) not in ("", self.hub_address)

    async def poll(self) -> int | None:
        pod = (await self._start_watching_pods()).pods.get(self.pod_key)
        if self.meets_other_hubs_pod():
            return 1
        if pod and awaits_restart(pod):  # KubeSpawner would delete it, and so give up its place
            return None
        status: int | None = await super().poll()
        own = self._own_pods and self._own_pods.by_key.get(self.pod_key)
        # KubeSpawner goes by the container, whose state an eviction may leave as it was.
        return 1 if status is None and own and own.finished else status

    async def get_url(self) -> str:
        """Asked as the hub starts. A pod that was still booting is waited for, and so adopted."""
        changes = (await self.hubslice.pod_parts()).changes
        pods = (await self._start_watching_pods()).pods

        def booting() -> bool:
            pod = pods.get(self.pod_key)
            if pod is None or self.is_up(pod) or (cause := cause_of(pod, self.events)).fatal:
                return False
            self.start_progress.say(cause.message, cause.progress)
            return True

        if booting():
            self.inherited_a_start = pods[self.pod_key]["status"].get("phase") == "Pending"
            await self._start_watching_events()
            await changes.until(lambda: not booting(), self.pod_key, self.start_timeout)
            await self.poll()  # which notes the pod's address
        return str(await super().get_url())

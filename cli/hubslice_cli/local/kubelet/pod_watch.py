"""Follows the bound pods of all namespaces, and gives each a worker."""

import logging
import time
from collections.abc import Callable
from threading import Thread

import httpx

from hubslice_cli.local.kube_api import KubeApi, KubeApiError, Object
from hubslice_cli.local.kubelet import FROZEN, READY_MESSAGE, SHUTDOWN_GRACE
from hubslice_cli.local.kubelet.pod_worker import PodWorker
from hubslice_cli.local.kubelet.reporter import Reporter
from hubslice_cli.local.kubelet.runtime import Runtime
from hubslice_cli.local.nodes import readiness

log = logging.getLogger(__name__)

_BOUND = "spec.nodeName!="


class PodWatch:
    def __init__(self, api: KubeApi, runtime: Runtime) -> None:
        self._api = api
        self._runtime = runtime
        self._workers: dict[str, PodWorker] = {}  # by uid, since names are used again

    def run_forever(self) -> None:
        Thread(target=_keep_watching, args=[self._watch_nodes], daemon=True).start()
        _keep_watching(self._list_and_watch)

    def shut_down(self) -> None:
        """Stop every notebook, and leave the pods as they are."""
        stops = [
            Thread(target=worker.stop, args=[SHUTDOWN_GRACE]) for worker in self._workers.values()
        ]
        for stop in stops:
            stop.start()
        for stop in stops:
            stop.join()

    def _list_and_watch(self) -> None:
        listing = self._api.get("/api/v1/pods", fieldSelector=_BOUND)
        for uid in self._workers.keys() - {pod["metadata"]["uid"] for pod in listing["items"]}:
            self._forget(uid)
        for pod in listing["items"]:
            self._update(pod)
        log.info(READY_MESSAGE)
        version = listing["metadata"]["resourceVersion"]
        for event in self._api.watch("/api/v1/pods", fieldSelector=_BOUND, resourceVersion=version):
            if event["type"] == "DELETED":
                self._forget(event["object"]["metadata"]["uid"])
            else:
                self._update(event["object"])

    def _watch_nodes(self) -> None:
        for event in self._api.watch("/api/v1/nodes"):
            node = event["object"]
            reachable = event["type"] != "DELETED" and readiness(node) == "True"
            for worker in list(self._workers.values()):
                if worker.node == node["metadata"]["name"]:
                    worker.set_reachable(reachable)

    def _update(self, pod: Object) -> None:
        metadata = pod["metadata"]
        if metadata.get("annotations", {}).get(FROZEN) == "true":
            return
        deleting = "deletionTimestamp" in metadata
        if (worker := self._workers.get(metadata["uid"])) is None:
            worker = PodWorker(pod, Reporter(self._api, pod), self._runtime)
            self._workers[metadata["uid"]] = worker
            if not deleting and pod["status"]["phase"] in ("Pending", "Running"):
                worker.start()
        if deleting:
            worker.delete(pod)
        else:
            worker.follow_resize(pod)

    def _forget(self, uid: str) -> None:
        """The pod is gone, perhaps by force and with its process still running."""
        if worker := self._workers.pop(uid, None):
            Thread(target=worker.stop, args=[0], daemon=True).start()


def _keep_watching(watch: Callable[[], None]) -> None:
    while True:
        try:
            watch()
        except (httpx.TransportError, KubeApiError) as error:
            log.warning("The watch ended: %r", error)
            time.sleep(0.5)

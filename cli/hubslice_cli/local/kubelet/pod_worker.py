"""The life of one pod: pull, run, exit, deletion."""

import signal
import time
from threading import Event, Lock, Thread, Timer

from hubslice_cli.local.kube_api import Object
from hubslice_cli.local.kubelet import PULL_SECONDS
from hubslice_cli.local.kubelet.reporter import Reporter
from hubslice_cli.local.kubelet.runtime import Runtime, notebook_container
from hubslice_cli.local.process import Process

_UNREACHABLE_REGISTRY = ".invalid/"
_SECONDS_TO_BACK_OFF = 1
_TERMINATED = 128 + signal.SIGTERM


class PodWorker:
    """Unlike a kubelet, it never restarts a container: an exit ends the pod."""

    def __init__(self, pod: Object, reporter: Reporter, runtime: Runtime) -> None:
        self._pod = pod
        self._report = reporter
        self._runtime = runtime
        self._notebook = notebook_container(pod)
        self._process: Process | None = None
        self._life = Thread(target=self._live, daemon=True)
        self._launching = Lock()
        self._stopping = Event()
        self._deleting = False
        self._reachable = Event()
        self._reachable.set()
        self.node: str = pod["spec"]["nodeName"]

    def start(self) -> None:
        self._life.start()

    def follow_resize(self, pod: Object) -> None:
        if self._notebook:
            self._report.follow_resize(pod)

    def set_reachable(self, reachable: bool) -> None:
        """On a lost node the notebook stands still, and nobody ends or removes its pod."""
        if reachable != self._reachable.is_set() and self._notebook:
            if self._process:
                self._process.signal(signal.SIGCONT if reachable else signal.SIGSTOP)
            if reachable:
                self._reachable.set()
            else:
                self._reachable.clear()

    def stop(self, grace: float) -> None:
        with self._launching:
            self._stopping.set()
        self.set_reachable(True)
        if self._process:
            self._process.stop(grace)

    def delete(self, pod: Object) -> None:
        """Stop in the background, and then let the API server drop the pod."""
        if not self._deleting:
            self._deleting = True
            self._report.note_disruption(pod)
            grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
            Thread(target=self._stop_and_remove, args=[grace], daemon=True).start()

    def _live(self) -> None:
        images = [container["image"] for container in self._pod["spec"]["containers"]]
        address = self._runtime.new_address()
        if unreachable := [image for image in images if _UNREACHABLE_REGISTRY in image]:
            self._fail_to_pull(unreachable[0])
            return
        # Launched ahead of the pull, so that after a slow one the server is already listening.
        self._launch(address)
        if not self._pull((self._notebook or {}).get("image", images[0])):
            return
        self._report.running(address)
        if self._process:
            self._report.event("Started", "Started container notebook")
            exit_code = self._process.wait()
            if not self._stopping.is_set():
                self._report.exited(exit_code)

    def _launch(self, address: str) -> None:
        if self._notebook:
            node = self._report.node()
            with self._launching:
                if not self._stopping.is_set():
                    self._process = self._runtime.run(self._pod, self._notebook, node, address)

    def _pull(self, image: str) -> bool:
        """Returns False if the pod was stopped meanwhile."""
        seconds = float(self._pod["metadata"].get("annotations", {}).get(PULL_SECONDS, 0))
        if not self._notebook and not seconds:
            return True  # filler comes by the thousand, so it gets one request each
        self._begin_pull(image)
        if self._stopping.wait(seconds):
            return False
        self._report.event("Pulled", f'Successfully pulled image "{image}" in {seconds:g}s')
        return True

    def _begin_pull(self, image: str) -> None:
        self._report.waiting("ContainerCreating")
        self._report.event("Pulling", f'Pulling image "{image}"')

    def _fail_to_pull(self, image: str) -> None:
        self._begin_pull(image)
        cause = (
            f'failed to pull and unpack image "{image}": failed to resolve reference "{image}": '
            f"dial tcp: lookup {image.partition('/')[0]}: no such host"
        )
        self._report.event("Failed", f'Failed to pull image "{image}": {cause}', warning=True)
        self._report.event("Failed", "Error: ErrImagePull", warning=True)
        self._report.waiting("ErrImagePull", cause)
        if self._stopping.wait(_SECONDS_TO_BACK_OFF):
            return
        back_off = f'Back-off pulling image "{image}"'
        self._report.event("BackOff", back_off)
        self._report.event("Failed", "Error: ImagePullBackOff", warning=True)
        self._report.waiting("ImagePullBackOff", back_off)

    def _run_pre_stop_hook(self, grace: float) -> float:
        """Returns what is left of the grace."""
        assert self._notebook
        hook = self._notebook.get("lifecycle", {}).get("preStop", {}).get("exec")
        if not (hook and grace):
            return grace
        deadline = time.monotonic() + grace
        container: Object = self._notebook | {"command": hook["command"], "args": []}
        process = self._runtime.run(self._pod, container, self._report.node(), "")
        timer = Timer(grace, process.stop)
        timer.start()
        process.wait()
        timer.cancel()
        return max(deadline - time.monotonic(), 0)

    def _stop_and_remove(self, grace: float) -> None:
        self._reachable.wait()
        if self._process:
            self._report.event("Killing", "Stopping container notebook")
            grace = self._run_pre_stop_hook(grace)
        self.stop(grace)
        if self._life.is_alive():
            self._life.join()  # or a late "running" could follow the exit
        if self._process:
            self._report.exited(self._process.wait())
        elif self._pod["metadata"].get("finalizers"):  # a Job counts a pod once it has ended
            self._report.exited(_TERMINATED)
        self._report.removed()

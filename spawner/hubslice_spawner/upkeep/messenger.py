"""Tells owners of stops: on the hub's pages, in their server, and through Apprise."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from threading import BoundedSemaphore
from urllib.parse import quote

from ..gate import Gate
from ..policy.stops import Stop
from ..policy.words import duration
from ..store.journal import Notice
from ..store.ledger import Ending, Run

_ENDINGS = {
    "out_of_memory": "was killed because it ran out of memory. Pick a larger template next time",
    "evicted": "was evicted from its node by the cluster",
    "node_lost": "lost contact with its node",
    "deleted": "was removed from the cluster",
}
_BACKLOG = 1000


class Receiver:
    """An Apprise URL with a thread of its own, so that a slow one delays nothing else."""

    def __init__(self, url: str, log: logging.Logger) -> None:
        self._url, self._log = url, log
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="hubslice-notices")
        self._room = BoundedSemaphore(_BACKLOG)

    def send(self, user: str, title: str, body: str) -> None:
        if self._room.acquire(blocking=False):
            self._thread.submit(self._deliver, user, title, body)
        else:
            self._log.warning("HubSlice dropped a notice: %d wait for a receiver", _BACKLOG)

    def close(self, _: object = None) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _deliver(self, user: str, title: str, body: str) -> None:
        import apprise  # slow to import, and most hubs have no receiver

        try:
            receiver = apprise.Apprise(self._url.replace("{user}", quote(user, safe="")))
            if not receiver.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
                scheme = self._url.partition(":")[0]  # the rest holds secrets
                self._log.warning("HubSlice could not send a notice to its %s receiver", scheme)
        finally:
            self._room.release()


class Messenger:
    def __init__(self, gate: Gate, receivers: Sequence[Receiver]) -> None:
        self._gate, self._receivers = gate, receivers

    async def warn(self, run: Run, stop: Stop | None) -> None:
        """None takes a warning back."""
        if stop is None:
            await self._gate.journal.set_notice(run.stamp.account, run.server, None)
            return
        ahead = f"in {duration(stop.at - self._gate.clock())}, at {self._time(stop.at, '%H:%M %Z')}"
        can_extend = stop.code == "max_hours" and run.extendable_hours
        advice = "Save your work, or extend it" if can_extend else "Save your work"
        await self._tell(run, "warning", f"will stop {ahead}, because {stop.reason}. {advice}")

    async def ended(self, run: Run, ending: Ending) -> None:
        what = (
            f"was stopped because {run.stop_reason}"
            if run.stop_reason
            else _ENDINGS.get(ending.reason)
        )
        if what:
            await self._tell(run, "stopped", what, f"{self._time(ending.at, '%-d %b, %H:%M %Z')}: ")
        else:
            await self._gate.journal.set_notice(run.stamp.account, run.server, None)

    async def _tell(self, run: Run, kind: str, what: str, when: str = "") -> None:
        gate, account = self._gate, run.stamp.account
        server = f"server {run.server}" if run.server else "server"
        notice = Notice(account, run.server, gate.clock(), kind, f"{when}Your {server} {what}.")
        user = gate.owner_of(run).name
        title = f"JupyterHub: the {_inert(server)} of {_inert(user)}"
        for receiver in self._receivers:
            receiver.send(user, title, f"{when}Your {_inert(server)} {what}.")
        await gate.journal.set_notice(account, run.server, notice)
        gate.view.signals.notify()

    def _time(self, moment: int, form: str) -> str:
        return (
            datetime.fromtimestamp(moment).astimezone(self._gate.catalog.time_zone).strftime(form)
        )


def _inert(name: str) -> str:
    """Users choose their servers' names, and chat services find markup and mentions in text."""
    return re.sub(r"[^\w .-]", "_", name)

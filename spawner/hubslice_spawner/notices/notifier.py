"""Tells owners of stops: on the hub's pages, in their server, and through Apprise."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import BoundedSemaphore
from urllib.parse import quote

from ..admission.gate import Gate
from ..policy.stops import SHRINK, Stop
from ..policy.words import duration
from ..store.journal import Notice
from ..store.ledger import Ending, Run
from ..waitlist.waitlist import NOTICES

_ENDINGS = {
    "out_of_memory": "was killed because it ran out of memory. Pick a larger template next time",
    "evicted": "was evicted from its node by the cluster",
    "node_lost": "lost contact with its node",
    "deleted": "was removed from the cluster",
}
_BACKLOG = 1000
_MARKUP = re.compile(r"[<>@\[\]`*~|]")


class Receiver:
    """An Apprise URL with a thread of its own, so that a slow one delays nothing else."""

    def __init__(self, url: str, log: logging.Logger) -> None:
        self._url, self._log = url, log
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="hubslice-notices")
        self._room = BoundedSemaphore(_BACKLOG)

    def send(self, users: Sequence[str], title: str, body: str) -> None:
        """A URL that names no `{user}` is a channel, and gets it once."""
        body = _MARKUP.sub("_", body)  # it may quote an admin, a catalog or a hook
        for user in users if "{user}" in self._url else [""]:
            self._queue(user, title, body)

    def _queue(self, user: str, title: str, body: str) -> None:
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


class Notifier:
    def __init__(self, gate: Gate, receivers: Sequence[Receiver]) -> None:
        self._gate, self._receivers = gate, receivers
        self.alerts: dict[str, str] = {}
        """By topic, what the admins need to know now."""

    def alert(self, topic: str, message: str | None) -> None:
        """Tell the admins, once, and show it on their pages until None takes it back."""
        if message is None:
            self.alerts.pop(topic, None)
        elif self.alerts.get(topic) != message:
            self.alerts[topic] = message
            self._gate.log.warning("HubSlice: %s", message)
            for receiver in self._receivers:
                receiver.send(self._gate.people.admins(), "JupyterHub: needs an admin", message)

    async def warn(self, run: Run, stop: Stop | None) -> None:
        """None takes a warning back."""
        if stop is None:
            await self._gate.journal.set_notice(run.stamp.account, run.server, None)
            return
        ahead = f"in {duration(stop.at - self._gate.clock())}, at {self._time(stop.at, '%H:%M %Z')}"
        outcome, advice = "stop", stop.advice or "Save your work"
        if stop.smaller_size:
            outcome = f"go back to {stop.smaller_size}"
            advice = "If it cannot, it is stopped, so save your work"
        elif stop.code == "max_hours" and run.extendable_hours:
            advice += ", or extend it"
        await self._tell(run, "warning", f"will {outcome} {ahead}, because {stop.reason}. {advice}")

    async def ended(self, run: Run, ending: Ending) -> None:
        what = (
            f"was stopped because {run.stop_reason}"
            if run.stop_reason
            else _ENDINGS.get(ending.reason)
        )
        if what:
            await self._tell(run, "stopped", what, f"{self._time(ending.at, '%-d %b, %H:%M %Z')}: ")
            return
        # What became of a restart is told after the runs that it ended, and must outlast them.
        notice = self._gate.journal.notices_of(run.stamp.account).get(run.server)
        if notice and (notice.kind == "warning" or notice.at < run.created_at):
            await self._gate.journal.set_notice(run.stamp.account, run.server, None)

    async def inform(self, run: Run, what: str) -> None:
        """News does not take the place of a standing warning of a stop."""
        if run.warned.level and run.warned.code != SHRINK:
            self.send(run.stamp.account, self._gate.owner_of(run).name, run.server, "info", what)
        else:
            await self._tell(run, "info", what)

    async def tell_of_line(self, account: str, user: str, kind: str, message: str | None) -> None:
        """None takes the last word back."""
        gate = self._gate
        for receiver in self._receivers if message else ():
            receiver.send([user], f"JupyterHub: the waitlist, for {_inert(user)}", message or "")
        notice = Notice(account, NOTICES, gate.clock(), kind, message) if message else None
        await gate.journal.set_notice(account, NOTICES, notice)
        gate.view.signals.notify()

    def announce(self, readers: Sequence[str], user: str, what: str) -> None:
        """Of a request. What people typed stays on the hub, where it cannot become markup."""
        for receiver in self._receivers:
            receiver.send(readers, "JupyterHub: upgrade request", f"{_inert(user)} {what}.")

    async def _tell(self, run: Run, kind: str, what: str, when: str = "") -> None:
        await self.tell(
            run.stamp.account, self._gate.owner_of(run).name, run.server, kind, what, when
        )

    async def tell(
        self, account: str, user: str, name: str, kind: str, what: str, when: str = ""
    ) -> None:
        notice = self.send(account, user, name, kind, what, when)
        await self._gate.journal.set_notice(account, name, notice)
        self._gate.view.signals.notify()

    def send(
        self, account: str, user: str, name: str, kind: str, what: str, when: str = ""
    ) -> Notice:
        """To the receivers. Returns the same for the hub's pages."""
        server = f"server {name}" if name else "server"
        title = f"JupyterHub: the {_inert(server)} of {_inert(user)}"
        for receiver in self._receivers:
            receiver.send([user], title, f"{when}Your {_inert(server)} {what}.")
        return Notice(account, name, self._gate.clock(), kind, f"{when}Your {server} {what}.")

    def _time(self, moment: int, form: str) -> str:
        return self._gate.catalog.local_time(moment).strftime(form)


def _inert(name: str) -> str:
    """Users choose their servers' names, and chat services find markup and mentions in text."""
    return re.sub(r"[^\w .-]", "_", name)

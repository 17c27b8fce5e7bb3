"""Sends notices to the receivers in `notify_urls`."""

import re
from collections.abc import Callable, Sequence
from typing import Protocol

from ..store.workloads import WorkloadKey
from .notice import Text, called, plain


class Receiver(Protocol):
    def send(self, users: Sequence[str], title: str, body: str) -> None: ...


class Notifier:
    def __init__(self, receivers: Sequence[Receiver]) -> None:
        self._receivers = receivers

    def of_workload(self, owner: str, workload: WorkloadKey, words: Callable[[str], Text]) -> None:
        """`words` is given what the workload is called."""
        name = _inert(called(workload))
        self._send([owner], f"the {name} of {_inert(owner)}", plain(words(name)))

    def of_waitlist(self, user: str, text: Text) -> None:
        self._send([user], f"the waitlist, for {_inert(user)}", plain(text))

    def of_booking(self, user: str, message: str) -> None:
        self._send([user], f"a booking of {_inert(user)}", message)

    def of_request(self, readers: Sequence[str], user: str, what: str) -> None:
        """What people typed stays on the hub, where it cannot become markup."""
        self._send(readers, "upgrade request", f"{_inert(user)} {what}.")

    def to_admins(self, admins: Callable[[], Sequence[str]], message: str) -> None:
        if self._receivers:
            self._send(admins(), "needs an admin", message)

    def _send(self, users: Sequence[str], title: str, body: str) -> None:
        for receiver in self._receivers:
            receiver.send(users, f"JupyterHub: {title}", body)


def _inert(name: str) -> str:
    """Users choose their servers' names, and chat services find markup and mentions in text."""
    return re.sub(r"[^\w .-]", "_", name)

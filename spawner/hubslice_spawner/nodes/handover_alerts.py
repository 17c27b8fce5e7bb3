"""What is wrong with the pools' handovers, told to the admins while it lasts."""

from collections.abc import Collection

from hubslice_config.quantities import some_of

from ..notices.notifier import Notifier

_NAMED = 5


class HandoverAlerts:
    def __init__(self, messenger: Notifier) -> None:
        self._messenger = messenger
        self._noted: dict[str, tuple[str, int]] = {}
        self._since: dict[str, int] = {}

    def note(self, pool: str, kind: str, what: str, patience: int = 0) -> None:
        """Anew in each round. It is told once it has lasted for `patience` seconds."""
        message = f"The handover of pool {pool} is held up: {what}."
        self._noted[f"handover:{pool}:{kind}"] = (message, patience)

    def report(self, now: int, complete: bool) -> None:
        """End a round. Only a `complete` one shows that what it did not note is over."""
        for topic in self._since.keys() - self._noted.keys() if complete else ():
            del self._since[topic]
            self._messenger.alert(topic, None)
        for topic, (message, patience) in self._noted.items():
            since = self._since[topic] = min(self._since.get(topic, now), now)
            if now - since >= patience:
                self._messenger.alert(topic, message)
        self._noted = {}


def some(kind: str, names: Collection[str]) -> str:
    return f"these {kind}s ({some_of(sorted(names), _NAMED)})"

"""What is wrong with the pools' handovers, told to the admins while it lasts."""

from collections.abc import Collection

from hubslice_config.quantities import some_of

from ..notices.alerts import Alerts

_NAMED = 5


class HandoverAlerts:
    def __init__(self, alerts: Alerts) -> None:
        self._alerts = alerts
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
            self._alerts.set(topic, None)
        for topic, (message, patience) in self._noted.items():
            since = self._since[topic] = min(self._since.get(topic, now), now)
            if now - since >= patience:
                self._alerts.set(topic, message)
        self._noted = {}


def some(kind: str, names: Collection[str]) -> str:
    return f"these {kind}s ({some_of(sorted(names), _NAMED)})"

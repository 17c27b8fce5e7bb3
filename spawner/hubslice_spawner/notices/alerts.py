"""What needs an admin now."""

import logging

from ..hub.people import People
from .notifier import Notifier

log = logging.getLogger(__name__)


class Alerts:
    """Whoever raises one looks at its cause again and again, and takes it back when that ends."""

    def __init__(self, notifier: Notifier, people: People) -> None:
        self._notifier, self._people = notifier, people
        self.by_topic: dict[str, str] = {}

    def set(self, topic: str, message: str | None) -> None:
        """A new message is also logged, and sent to the admins. None takes it back."""
        if message is None:
            self.by_topic.pop(topic, None)
        elif self.by_topic.get(topic) != message:
            self.by_topic[topic] = message
            log.warning("HubSlice: %s", message)
            self._notifier.to_admins(self._people.admins, message)

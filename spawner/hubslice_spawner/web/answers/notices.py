"""What owners and admins are told."""

from msgspec import Struct

from ...notices.notice import Kind, Level, Upgrade
from .common import TextParts, Time


class Notice(Struct):
    """It is given for just as long as it holds. `key` stays the same while it tells the same.

    `parts` is the message with its times apart. The `code` of a warning is that of its stop. `url`
    is a page of the hub's on which to act, or empty. `upgrade` is the request that would help.
    """

    id: int
    key: str
    at: Time
    kind: Kind
    level: Level
    code: str
    message: str
    parts: TextParts
    url: str
    upgrade: Upgrade | None


class Ending(Struct):
    """Once the run has `ended`, why. `url` is the hub's page from which to start again."""

    ended: bool
    message: str
    parts: TextParts
    url: str


class Alert(Struct):
    message: str


class Alerts(Struct):
    alerts: list[Alert]

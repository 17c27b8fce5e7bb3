"""Something that a person is told."""

from typing import Literal, NamedTuple

from hubslice_config import Catalog

from ..policy.stamp import NOTEBOOK
from ..store.workloads import WorkloadKey

Kind = Literal["warning", "admin_warning", "stopped", "offer", "info"]
Level = Literal["info", "success", "warning", "error"]
Upgrade = Literal["size", "hours", "template", "budget"]

NEWS_SECONDS = 3600
_NOUNS = {NOTEBOOK: "server"}


class Moment(NamedTuple):
    """A time within a text, so that a browser can show it in its own zone."""

    at: int
    words: str
    """In the catalog's zone."""


Text = tuple[str | Moment, ...]


class Notice(NamedTuple):
    key: str
    """Stays the same for as long as it tells the same thing."""
    at: int
    kind: Kind
    level: Level
    code: str
    text: Text
    workload: WorkloadKey | None = None
    """None where it concerns the person."""
    upgrade: Upgrade | None = None
    """The kind of request that would help."""
    is_news: bool = False
    """It tells what has happened, and not how things stand."""

    @property
    def message(self) -> str:
        return plain(self.text)


def plain(text: Text) -> str:
    return "".join(part.words if isinstance(part, Moment) else part for part in text)


def time_of_day(at: int, catalog: Catalog) -> Moment:
    return Moment(at, f"{catalog.local_time(at):%H:%M %Z}")


def date_and_time(at: int, catalog: Catalog) -> Moment:
    return Moment(at, f"{catalog.local_time(at):%-d %b, %H:%M %Z}")


def called(workload: WorkloadKey) -> str:
    """Such as "server" or "server thesis"."""
    return f"{_NOUNS.get(workload.kind, workload.kind)} {workload.name}".strip()

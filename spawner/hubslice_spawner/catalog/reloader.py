"""Keeps a good catalog in force: from the file as it changes, or else the last good one."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from sqlalchemy.exc import SQLAlchemyError

from hubslice_config import Catalog, CatalogError, Checked, check_catalog
from hubslice_config.quantities import some_of

from ..notices.alerts import Alerts
from ..policy.errors import Refused
from ..store.audit import HUBSLICE
from ..store.catalogs import History, Version
from .changes import breaks_off, changed_entries, doubt_about, dropped_limits, opened_templates
from .sources import CatalogFile, Reading, Source

log = logging.getLogger(__name__)

TOPIC = "catalog"
_POLL_SECONDS = 0.5
_QUIET_SECONDS = 1
_QUIET_SECONDS_IF_PARTS_ARE_GONE = 5
_ERRORS_TOLD = 3


class CatalogInForce(NamedTuple):
    text: str
    catalog: Catalog


class _Verdict(NamedTuple):
    """On a file that is to take the place of the one in force."""

    checked: Checked
    objection: str = ""
    quiet_seconds: float = _QUIET_SECONDS


class _Sighting(NamedTuple):
    reading: Reading
    since: float
    verdict: _Verdict | None = None


def _judge(reading: Reading, former: CatalogInForce) -> _Verdict:
    checked, text = reading.check(), reading.text
    if (new := checked.catalog) is None:
        errors = list(map(str, checked.errors))
        more = [f"{len(errors) - _ERRORS_TOLD} more"] if errors[_ERRORS_TOLD:] else []
        return _Verdict(checked, f"cannot be used: {'; '.join(errors[:_ERRORS_TOLD] + more)}")
    if text == former.text:
        return _Verdict(checked)
    if doubt := doubt_about(former.catalog, new) or _sign_of_a_cut(
        former, CatalogInForce(text, new)
    ):
        advice = "If that is meant, confirm it in the editor"
        return _Verdict(checked, f"looks cut short: {doubt}. {advice}")
    if dropped_limits(former.catalog, new) or former.text.startswith(text):
        return _Verdict(checked, quiet_seconds=_QUIET_SECONDS_IF_PARTS_ARE_GONE)
    return _Verdict(checked)


def _sign_of_a_cut(former: CatalogInForce, new: CatalogInForce) -> str:
    if new.catalog != former.catalog and breaks_off(former.text, new.text):
        return "it ends in the middle of a line"
    opened = former.text.startswith(new.text) and opened_templates(former.catalog, new.catalog)
    return f"without its end, {some_of(opened)} would be open to more people" if opened else ""


async def first_catalog(
    file: CatalogFile, history: History, now: int
) -> tuple[CatalogInForce, Catalog | None]:
    """What a hub starts with, and any that it replaces. Raises CatalogError if none is good."""
    reading, stored = await asyncio.to_thread(file.read), await history.text_of()
    last = None
    if stored is not None:
        last = (await asyncio.to_thread(check_catalog, stored.encode())).catalog
    former = CatalogInForce(stored or "", last or Catalog())
    if last and stored == reading.text:
        return former, None
    checked, objection, _ = await asyncio.to_thread(_judge, reading, former)
    if last and objection:
        return former, None
    new = checked.catalog
    if new is None:
        raise CatalogError(file.name, list(map(str, checked.errors)))
    await history.add(Version(now, HUBSLICE, _summary(last, new), reading.text))
    return CatalogInForce(reading.text, new), last


class CatalogReloader:
    def __init__(
        self,
        source: Source,
        history: History,
        in_force: CatalogInForce,
        alerts: Alerts,
        clock: Callable[[], int],
        use: Callable[[Catalog, str], Awaitable[None]],
        timer: Callable[[], float] = time.monotonic,
    ) -> None:
        self.source, self.history, self.in_force = source, history, in_force
        self._alerts, self._clock, self._use, self._timer = alerts, clock, use, timer
        self._turn = asyncio.Lock()
        self._seen: _Sighting | None = None
        self._unrecorded: list[Version] = []  # taken while the database was away

    async def rest(self) -> None:
        await asyncio.sleep(_POLL_SECONDS)

    async def reconcile(self) -> None:
        if isinstance(self.source, CatalogFile):
            async with self._turn:
                await self._follow()
                await self._record()

    async def save(self, text: str, digest: str, by: str, note: str, on_purpose: bool) -> None:
        """`digest` is that of the file which the edit began from."""
        async with self._turn:
            edited = (await self._unchanged_since(digest)).holding(text)
            checked = await asyncio.to_thread(edited.check)
            if checked.catalog is None:
                raise Refused(400, "\n".join(map(str, checked.errors)))
            doubt = await asyncio.to_thread(doubt_about, self.in_force.catalog, checked.catalog)
            if doubt and not on_purpose:
                raise Refused(400, f"Not saved, since {doubt}. If that is meant, say on_purpose.")
            present = await self._unchanged_since(digest)  # checking may have taken a while
            # A file that was held back can be confirmed even where it is read-only.
            if edited.text != present.text or present.failure:
                await asyncio.to_thread(self._write, edited)
            self._seen = None
            await self._take(CatalogInForce(edited.text, checked.catalog), by, note)
            try:
                await self._record()
            except SQLAlchemyError as error:
                log.warning("HubSlice will add to the history later: %s", error)

    async def _unchanged_since(self, digest: str) -> Reading:
        reading = await asyncio.to_thread(self.source.read)
        if reading.digest != digest:
            raise Refused(409, "Someone else has changed the catalog since this edit began.")
        return reading

    def _write(self, edited: Reading) -> None:
        if why := self.source.why_read_only():
            raise Refused(405, why)
        try:
            self.source.write(edited.content)
        except OSError as error:
            raise Refused(507, f"Cannot write {self.source.name}: {error.strerror}.") from None

    async def _follow(self) -> None:
        """A file counts once it has stayed the same for a while, since its writer may go on."""
        reading, now, seen = await asyncio.to_thread(self.source.read), self._timer(), self._seen
        if seen is None or seen.reading != reading:
            self._seen = _Sighting(reading, now)
            return
        if now - seen.since < _QUIET_SECONDS:
            return
        if seen.verdict is None:
            verdict = await asyncio.to_thread(_judge, reading, self.in_force)
            self._seen = seen._replace(verdict=verdict)
            self._log_findings(verdict.checked)
            return  # to see that it is still the same
        checked, objection, quiet_seconds = seen.verdict
        if objection:
            why = f"{self.source.name} {objection}"
            self._alerts.set(TOPIC, f"The last good catalog stays in force, because {why}")
        elif checked.catalog and now - seen.since >= quiet_seconds:
            await self._take(CatalogInForce(reading.text, checked.catalog), HUBSLICE, "")

    async def _take(self, new: CatalogInForce, by: str, note: str) -> None:
        self._alerts.set(TOPIC, None)
        if new.text != self.in_force.text:
            summary = _summary(self.in_force.catalog, new.catalog)
            summary = f"{note} ({summary})" if note else summary
            await self._use(new.catalog, by)
            self.in_force = new
            self._unrecorded.append(Version(self._clock(), by, summary, new.text))
            log.info("HubSlice has a new catalog: %s", summary)

    async def _record(self) -> None:
        while self._unrecorded:
            await self.history.add(self._unrecorded[0])
            del self._unrecorded[0]

    def _log_findings(self, checked: Checked) -> None:
        for finding in [*checked.errors, *checked.warnings]:
            log.warning("HubSlice: %s: %s", self.source.name, finding)


def _summary(former: Catalog | None, new: Catalog) -> str:
    if former is None:
        return "as the hub found it"
    return some_of(changed_entries(former, new)) or "comments or layout"

"""Reviews an edit: before it is saved, for the editor, and afterwards, for the audit log."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from hubslice_config import Catalog

from ..admission.capacity import Capacity
from ..cluster.own_pods import OwnPods
from ..notices.alerts import Alerts
from ..policy.names import Renaming
from ..store.audit import HUBSLICE, Step
from ..store.ledger import Ledger
from .effects import Effect, Judges, Present, effects_of
from .names import in_words
from .recognition import recognise

TOPIC = "catalog edit"
_ALERT_SECONDS = 24 * 3600
_DETAILS_IN_ALERT = 2


@dataclass
class EditReview:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _judges_under: Callable[[Catalog], Awaitable[Judges]]
    _present: Callable[[], Present]
    _ledger: Ledger
    _pods: OwnPods
    _capacity: Capacity
    _alerts: Alerts

    def __post_init__(self) -> None:
        self._unreviewed: tuple[Catalog, str, list[Effect]] | None = None
        self._alerted_at = 0

    async def preview(self, catalog: Catalog) -> list[Effect]:
        _, renaming = await asyncio.to_thread(recognise, self._ledger.names.current, catalog)
        effects = [*_cautions(renaming, catalog), *await self._compare(self._catalog(), catalog)]
        if renamed := list(in_words(Renaming(renaming.changes))):
            subject = "1 entry" if len(renamed) == 1 else f"{len(renamed)} entries"
            effects.append(Effect("info", subject, "be renamed, with all records", renamed))
        return effects

    def note_edit(self, former: Catalog, by: str, renaming: Renaming) -> None:
        """`by` is empty for an edit of the file. Several in quick succession count as one."""
        earliest, first_by, cautions = self._unreviewed or (former, by, [])
        cautions = [*cautions, *_cautions(renaming, self._catalog())]
        self._unreviewed = earliest, first_by and by, cautions

    async def rest(self) -> None:
        await asyncio.sleep(0.5)

    async def reconcile(self) -> None:
        if self._clock() >= self._alerted_at + _ALERT_SECONDS:
            self._alerts.set(TOPIC, None)
        if (edit := self._unreviewed) is None or not self._pods.live:
            return
        await self._capacity.until_known()
        effects = [*edit[2], *await self._compare(edit[0], self._catalog())]
        if edit is not self._unreviewed:
            return  # there has been another
        for effect in effects:
            step = Step(self._clock(), HUBSLICE, "catalog_reviewed", "catalog", _told(effect))
            await self._ledger.edit({}, step=step)
        self._unreviewed = None if edit is self._unreviewed else self._unreviewed
        # Whoever saves in the editor has just read them.
        unalerted = (it for it in effects if it.kind == "warning" and not it.has_own_alert)
        warnings = [_told(it, _DETAILS_IN_ALERT) for it in unalerted]
        alert = f"The catalog's file was changed. {' '.join(warnings)}"
        self._alerts.set(TOPIC, alert if warnings and not edit[1] else None)
        self._alerted_at = self._clock()

    async def _compare(self, before: Catalog, after: Catalog) -> list[Effect]:
        judges = [await self._judges_under(each) for each in (before, after)]
        return await effects_of(self._present(), *judges)


def _cautions(renaming: Renaming, catalog: Catalog) -> Iterator[Effect]:
    """Of what is more than a change of name."""
    for section, moves in renaming.changes.items():
        for old, new in moves.items():
            if old in renaming.joined.get(section, {}):
                outcome = f"be joined with those of `{new}`, for good"
                yield Effect("warning", f"The records of `{section}.{old}`", outcome)
            elif new not in getattr(catalog, section):
                outcome = f"stand for another entry, and its records so far go to `{new}`"
                yield Effect("warning", f"`{section}.{old}`", outcome)
    if exchange := renaming.exchange:
        rate = f"at {float(exchange.factor):g} {exchange.currency} for 1, as the rates suggest"
        yield Effect("warning", "What was spent and granted", f"be converted {rate}")


def _told(effect: Effect, most: int | None = None) -> str:
    shown = [detail.removesuffix(".") for detail in effect.details[:most]]
    shown += ["more in the audit log"] * (len(shown) < len(effect.details))
    words = effect.message("will")
    return (f"{words.removesuffix('.')}: {'; '.join(shown)}." if shown else words).replace("`", "")

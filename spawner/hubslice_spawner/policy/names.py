"""Names are labels: what each team, pool, template and approval rule was called, and is now."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, Literal, TypeVar, get_args

from msgspec import Struct
from msgspec.structs import replace

from .grants import Grant, Wish
from .stamp import Stamp, team_scope

Section = Literal["pools", "templates", "teams", "approvals"]
SECTIONS: tuple[Section, ...] = get_args(Section)
_Name = TypeVar("_Name", str, str | None)
_BY_POOL = "gpus_by_pool."


class Entry(Struct, frozen=True, omit_defaults=True):
    """Of a catalog, now or in the past."""

    trait: str
    """What it is recognised by: a digest of its group, labels or body."""
    is_dormant: bool = False
    former: tuple[tuple[str, str], ...] = ()
    """Each name that it has left, with the trait that it had then."""
    claimed: frozenset[str] = frozenset()
    """All that its `formerly` has ever named. Each acts once, and not on a later namesake."""


class Exchange(Struct, frozen=True):
    """Another currency, whose rates are this many times the former ones."""

    currency: str
    factor: Fraction


class Renaming(Struct, frozen=True, omit_defaults=True):
    """The names that one edit changed."""

    changes: dict[Section, dict[str, str]] = {}
    last_ids: dict[str, int] = {}
    """By table, the last row that was written under the old names. Logs are never rewritten."""
    exchange: Exchange | None = None
    joined: dict[Section, dict[str, str]] = {}
    """Those of the `changes` whose new name has records already."""

    def __bool__(self) -> bool:
        return bool(self.changes or self.exchange)

    def cost(self, amount: Fraction) -> Fraction:
        return round(amount * self.exchange.factor, 6) if self.exchange else amount

    def name(self, section: Section, name: _Name) -> _Name:
        return self.changes.get(section, {}).get(name or "", name)

    def scope(self, scope: str) -> str:
        kind, _, name = scope.partition(":")
        return team_scope(self.name("teams", name)) if kind == "team" else scope

    def charge(self, charge: Mapping[str, Fraction]) -> dict[str, Fraction]:
        def key(name: str) -> str:
            pool = name.removeprefix(_BY_POOL)
            return name if pool == name else _BY_POOL + self.name("pools", pool)

        return {key(name): self.cost(it) if name == "cost" else it for name, it in charge.items()}

    def wish(self, wish: Wish) -> Wish:
        template = self.name("templates", wish.template)
        amount = self.cost(wish.amount) if wish.budget == "cost" and wish.amount else wish.amount
        scope, asked = self.scope(wish.scope), wish.asked and self.wish(wish.asked)
        return replace(wish, template=template, scope=scope, amount=amount, asked=asked)

    def grant(self, grant: Grant) -> Grant:
        holder, team = self.scope(grant.holder), self.name("teams", grant.team)
        return replace(grant, holder=holder, team=team, wish=self.wish(grant.wish))

    def options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Of a start."""
        named: dict[str, Section] = {"profile": "templates", "team": "teams"}
        return {
            key: self.name(named[key], it) if key in named and isinstance(it, str) else it
            for key, it in options.items()
        }


class Names(Struct, frozen=True, omit_defaults=True):
    entries: dict[Section, dict[str, Entry]] = {}
    """By present name. One that has left the catalog stays, and so do its records."""
    renamings: tuple[Renaming, ...] = ()
    currency: str = ""
    rates: dict[str, Fraction] = {}
    """Those last in force, to tell what the next currency is worth."""
    worth: dict[str, Fraction] = {}
    """Of each former currency, in today's. Like `currency`, in lower case."""

    def stamp(self, stamp: Stamp) -> Stamp:
        """In today's names. A pod's own stamp cannot be rewritten."""
        for renaming in self.renamings[stamp.naming :]:
            stamp = replace(
                stamp,
                template=renaming.name("templates", stamp.template),
                pool=renaming.name("pools", stamp.pool),
                team=renaming.name("teams", stamp.team),
                charge=renaming.charge(stamp.charge),
                naming=stamp.naming + 1,
            )
            if (exchange := renaming.exchange) and stamp.currency:
                rates = {unit: rate * exchange.factor for unit, rate in stamp.unit_rates.items()}
                stamp = replace(stamp, currency=exchange.currency, unit_rates=rates)
        return stamp

    def retired(self) -> Renaming:
        """From each name that nothing bears now to its last bearer. Twice changes no more."""
        changes: dict[Section, dict[str, str]] = {}
        for section, entries in self.entries.items():
            left = {old: new for old, new, _ in self._moves(section) if old not in entries}
            changes |= {section: left} if left else {}
        return Renaming(changes)

    def in_rows(self, section: Section, table: str) -> Iterator[tuple[str, int, str]]:
        """A name, the last row up to which it stood for something, and what that is called now.

        The first that matches a row holds.
        """
        return ((old, it.last_ids[table], new) for old, new, it in self._moves(section))

    def _moves(self, section: Section) -> Iterator[tuple[str, str, Renaming]]:
        for index, renaming in enumerate(self.renamings):
            for old, new in renaming.changes.get(section, {}).items():
                for later in self.renamings[index + 1 :]:
                    new = later.name(section, new)
                yield old, new, renaming

"""Which of a pool's nodes stay open at night, and what each node should be doing at a moment."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum, StrEnum, auto
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from .hours import Spell
from .stops import WARNINGS

CHOICE_SECONDS = WARNINGS[0] + 60
"""Before closing: the nodes are chosen ahead of the first warning, so that it reaches the right
people."""
LAST_CALL_SECONDS = WARNINGS[-1]
EARLY_SECONDS = 120
"""Before opening: the nodes take notebooks again, so that the first start finds them ready."""
CLEAR_SECONDS = 60
"""Before opening: batch work must be gone."""
_SHORTEST_LOAN = 600
_EXACT_UP_TO = 10


class Shift(Enum):
    DAY = auto()
    EVENING = auto()
    """The nodes that stay open are chosen."""
    LAST_CALL = auto()
    """The others take no new notebook."""
    NIGHT = auto()
    LATE_NIGHT = auto()
    """Too little of it is left to hand another node over."""
    DAWN = auto()
    """Batch work has its notice."""
    MORNING = auto()
    """Still closed, but the nodes are ready."""


def shift_at(spell: Spell, now: int, notice_seconds: float = 0) -> Shift:
    left = math.inf if spell.until is None else spell.until - now
    if spell.open:
        if left <= LAST_CALL_SECONDS:
            return Shift.LAST_CALL
        return Shift.EVENING if left <= CHOICE_SECONDS else Shift.DAY
    if left <= EARLY_SECONDS:
        return Shift.MORNING
    if left <= notice_seconds:
        return Shift.DAWN
    return Shift.LATE_NIGHT if left <= notice_seconds + _SHORTEST_LOAN else Shift.NIGHT


def count_to_keep(share: Fraction, nodes: int) -> int:
    return math.ceil(share * nodes)


def nodes_to_keep(
    people: Mapping[str, Sequence[str]],
    count: int,
    former: Collection[str] = (),
    unfit: Collection[str] = (),
    lent: Collection[str] = (),
) -> frozenset[str]:
    """The nodes whose staying open stops the fewest people, and then the fewest servers.

    Args:
        people: For each node of the pool, the owner of each server on it.
        count: How many that can take notebooks are to stay.
        former: Kept until now. One that has a server stays, whatever else changes.
        unfit: Cordoned or not ready.
        lent: Those that batch work would have to leave.
    """
    if not count:
        return frozenset()
    promised = frozenset(node for node in former if people.get(node))
    fit = [node for node in people if node not in unfit] or list(people)
    places = max(count - len(promised.intersection(fit)), 0)
    if not places:
        return promised

    homes: dict[str, set[str]] = defaultdict(set)
    for node in people.keys() - promised:
        for person in people[node]:
            homes[person].add(node)
    # Someone is spared only if all of their nodes stay.
    spared_by = Counter(frozenset(nodes) for nodes in homes.values())
    spread = {nodes: number for nodes, number in spared_by.items() if len(nodes) > 1}
    ties = Counter(node for nodes, number in spread.items() for node in [*nodes] * number)
    worth = {
        node: (spared_by[frozenset([node])], len(people[node]), node in former, node not in lent)
        for node in sorted(set(fit) - promised)
    }
    ranked = sorted(worth, key=worth.__getitem__, reverse=True)
    tied = sorted(ties.keys() & worth.keys(), key=lambda node: (-ties[node], node))[:_EXACT_UP_TO]
    others = [node for node in ranked if node not in tied]

    def choices() -> Iterator[frozenset[str]]:
        yield frozenset(ranked[:places])
        for size in range(min(places, len(tied)) + 1) if tied else ():
            for some in combinations(tied, size):
                yield frozenset([*some, *others[: places - size]])

    def merit(kept: frozenset[str]) -> tuple[int, ...]:
        alone, *rest = map(sum, zip((0, 0, 0, 0), *map(worth.__getitem__, kept), strict=True))
        together = sum(number for nodes, number in spread.items() if nodes <= kept)
        return (len(kept), alone + together, *rest)

    return promised | max(choices(), key=merit)


class Stage(StrEnum):
    """Of a node's loan to batch work. Each is written down before its work is begun."""

    NONE = ""
    LENDING = "lending"
    """The closing hook has yet to finish."""
    LENT = "lent"
    RECALLING = "recalling"
    """The opening hook has yet to finish."""
    CLEARING = "clearing"
    """Batch pods may be left."""


_AWAY = (Stage.LENDING, Stage.LENT, Stage.RECALLING)


class Marks(NamedTuple):
    """A node's state."""

    closed: bool = False
    """To new notebooks."""
    kept: bool = False
    stage: Stage = Stage.NONE

    @property
    def is_away(self) -> bool:
        """The opening hook has to run before a notebook may have it."""
        return self.stage in _AWAY


class Progress(NamedTuple):
    """What is known to be done, on a node as it is marked now."""

    notebooks_gone: bool = True
    hook_done: bool = True
    batch_gone: bool = True


def next_marks(
    marks: Marks, shift: Shift, progress: Progress, *, kept: bool, keeps: bool, lends: bool
) -> Marks:
    """One step towards what the moment calls for, from any state at all.

    `kept` is of this node. `keeps` and `lends` are of its pool: whether it has `keep` and `batch`.
    """
    stays = kept or shift in (Shift.DAY, Shift.MORNING, Shift.EVENING)
    if shift is Shift.LAST_CALL and not stays:
        # A clock that is set back a little over the closing must not undo it.
        return Marks(marks.closed or keeps, False, marks.stage)

    stage = marks.stage
    wanted = lends and not stays and shift is not Shift.DAWN
    if stage in (Stage.LENDING, Stage.LENT):
        if not wanted:
            stage = Stage.RECALLING
        elif progress.hook_done:
            stage = Stage.LENT
    elif stage is Stage.RECALLING:
        stage = Stage.CLEARING if progress.hook_done else stage
    elif wanted and shift is Shift.NIGHT and marks.closed and progress.notebooks_gone:
        stage = Stage.LENDING
    elif stays and not marks.closed and progress.batch_gone:
        stage = Stage.NONE
    return Marks(not stays or stage in _AWAY, kept, stage)


def seconds_left(spell: Spell, now: int, kept: bool) -> int:
    """For batch work, on a node that is being taken back. A kept node is wanted at once."""
    if spell.open or kept or spell.until is None:
        return 0
    return max(spell.until - CLEAR_SECONDS - now, 0)

"""Where joining a group would leave someone with less than they had.

A group's limit replaces the default, and the most generous group wins. So it can only be worse
than the default, and only for those whose other groups do not name the resource.
"""

from collections.abc import Iterator, Mapping
from functools import cache

from .findings import Problem
from .periods import Term, usual_days
from .quantities import some_of
from .quotas import Allowance, Quotas
from .validation import Gaps

_UNLIMITED = Allowance(None)
_OF_GPUS = ("gpu_hours", "gpus_by_pool", "slices")


def group_warnings(quotas: Quotas, gaps: Gaps) -> Iterator[Problem]:
    if gaps.touch("quotas"):
        return
    try:
        default = quotas.default.allowances()
        groups = {name: quota.allowances(quotas.default) for name, quota in quotas.groups.items()}
    except ValueError:  # an error already
        return

    def has_the_default(resource: str, named: Mapping[str, Allowance]) -> bool:
        """And a use for it: who may have no GPU loses nothing by a limit on GPUs."""
        gpus = named.get("gpus") or default.get("gpus", _UNLIMITED)
        return resource not in named and not (resource.startswith(_OF_GPUS) and gpus.amount == 0)

    @cache
    def who_loses(resource: str) -> str:
        others = [name for name, named in groups.items() if has_the_default(resource, named)]
        if has_the_default(resource, {}):
            return "its members" + (
                f", even if they are also in {some_of(others)}" if others else ""
            )
        return f"its members who are also in {some_of(others)}" if others else ""

    for name, named in groups.items():
        for resource, allowance in named.items():
            loss = _loss(allowance, default.get(resource, _UNLIMITED))
            if loss and (who := who_loses(resource)):
                path = ("quotas", "groups", name, *resource.split(".", 1))
                yield path, f"joining this group {loss} for {who}"


def _loss(joined: Allowance, before: Allowance) -> str:
    if joined.amount is None or before.amount == 0:
        return ""
    if isinstance(term := joined.per, Term):
        usual = before.per
        if not (isinstance(usual, Term) and term.start <= usual.start and usual.end <= term.end):
            return "makes this budget zero outside its term"
    if before.amount is None:
        return "sets a limit where the default has none"
    days, usual_length = (usual_days(it.per) if it.per else 1 for it in (joined, before))
    is_lower = joined.amount / days < before.amount / usual_length
    return "lowers this limit below the default" if is_lower else ""

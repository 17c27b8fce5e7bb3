"""Limits and times in words, the same wherever users read them."""

from fractions import Fraction

from hubslice_config.quantities import format_bytes, format_cards, format_cores, format_number

from .grants import Wish
from .quota import Limit
from .sizes import Size

_NAMES = {
    "cpu": "CPU",
    "memory": "memory",
    "gpus": "GPU",
    "servers": "server",
    "gpu_hours": "GPU-hours",
    "cpu_hours": "CPU-hours",
    "cost": "cost",
}


def name_of(resource: str) -> str:
    family, _, member = resource.partition(".")
    return {"gpus_by_pool": f"{member} GPU", "slices": f"{member} slice"}.get(family) or _NAMES[
        family
    ]


def show(limit: Limit, amount: Fraction) -> str:
    """An amount of the limit's resource, with its unit."""
    match limit.resource.partition(".")[0]:
        case "cpu":
            return format_cores(amount)
        case "memory":
            return format_bytes(amount)
        case "gpus" | "gpus_by_pool":
            return format_cards(amount)
        case "servers" | "slices" as things:
            return count(amount, things.removesuffix("s"))
        case "cost" if limit.budget:
            return f"{float(amount):.2f} {limit.budget.currency}"
    return f"{format_number(amount, 1 if amount >= 1 else 3)} {_NAMES[limit.resource]}"


def whose(limit: Limit) -> str:
    return f"team {limit.team}'s" if limit.team else "your"


def budget_name(limit: Limit) -> str:
    assert limit.budget
    assert limit.limit is not None
    period = "for the term" if limit.budget.per == "term" else f"a {limit.budget.per}"
    amount = f"of {show(limit, limit.limit)}" if limit.limit else f"of {name_of(limit.resource)}"
    return f"{whose(limit)} budget {amount} {period}"


def describe_size(size: Size) -> str:
    parts = [format_cores(Fraction(size.cpu, 1000))] if size.cpu else []
    parts += [format_bytes(size.memory)] if size.memory else []
    return " and ".join(parts) or "size"


def describe_wish(wish: Wish, title: str | None = None) -> str:
    """`title` is the template's name for display."""
    if wish.amount:
        team = (
            f" for team {wish.scope.removeprefix('team:')}"
            if wish.scope.startswith("team:")
            else ""
        )
        unit = "of the cost budget" if wish.budget == "cost" else name_of(wish.budget)
        unit = unit.removesuffix("s") if wish.amount == 1 else unit
        return f"{format_number(wish.amount)} more {unit}{team}"
    what = describe_size(Size().as_wished(wish)) if wish.kind == "size" else title or wish.template
    return what if wish.within_quota else f"{what} for {exact_duration(wish.hours * 3600)}"


def duration(seconds: float) -> str:
    """Rounded, so that a page does not change with every second."""
    for unit, length, up_to in (("second", 1, 55), ("minute", 60, 59.5), ("hour", 3600, 72)):
        if seconds < up_to * length:
            return count(max(round(seconds / length, 1 if unit == "hour" else 0), 1), unit)
    return count(round(seconds / 86400), "day")


def exact_duration(seconds: float) -> str:
    """For a length that someone chose: "84 hours", "1.5 hours", "4 days" or "100 minutes"."""
    whole = max(round(seconds), 1)
    if whole >= 3 * 86400 and whole % 86400 == 0:
        return count(whole // 86400, "day")
    if whole % 36 == 0 and (whole >= 3600 or (whole > 120 and whole % 60)):
        return count(whole / 3600, "hour")
    return count(whole // 60, "minute") if whole % 60 == 0 else count(whole, "second")


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def count(number: Fraction | float, unit: str) -> str:
    return f"{format_number(number)} {unit}{'' if number == 1 else 's'}"

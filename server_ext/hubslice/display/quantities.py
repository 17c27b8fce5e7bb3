"""Amounts as people read them."""

BYTE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")


def number(value: float) -> str:
    """About three digits, with no trailing zeros."""
    if 0 < value < 0.005:
        return "<0.01"
    decimals = 2 if value < 10 else 1 if value < 100 else 0
    return f"{round(value, decimals):,.10g}"


def counted(value: float, unit: str) -> str:
    text = number(value)
    return f"{text} {unit}" if text == "1" else f"{text} {unit}s"


def cores(value: float) -> str:
    return counted(value, "core")


def percent(value: float) -> str:
    return f"{value:.0f}%"


def size(value: float) -> str:
    scale, unit = _byte_unit(value)
    return f"{number(value / scale)} {unit}"


def size_of(part: float, whole: float) -> str:
    """As short as it gets: "0.3/8 GiB"."""
    scale, unit = _byte_unit(whole)
    return f"{part / scale:.1f}/{number(whole / scale)} {unit}"


def _byte_unit(value: float) -> tuple[int, str]:
    power = 0
    while value >= 1023.5 * 1024**power and power < len(BYTE_UNITS) - 1:
        power += 1
    return 1024**power, BYTE_UNITS[power]


def duration(seconds: float) -> str:
    """Rounded down to one unit."""
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return counted(seconds // length, unit)
    return counted(int(seconds), "second")


def countdown(seconds: float) -> str:
    """Rounded down to two units, as in "1 h 25 min"."""
    days, minutes = divmod(max(0, int(seconds // 60)), 24 * 60)
    parts = (
        [f"{days} d", f"{minutes // 60} h"]
        if days
        else [f"{minutes // 60} h", f"{minutes % 60} min"]
    )
    return " ".join(part for part in parts if not part.startswith("0")) or "under a minute"

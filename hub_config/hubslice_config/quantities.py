"""Cores, bytes and cards: as people type them, as Kubernetes writes them, and as we show them."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

MIB = 2**20
GIB = 2**30

_EXPONENTIAL = r"[0-9](?:\.[0-9]{1,20})?[eE][-+]?[01]?[0-9]"  # as JSON writers and Helm leave some
_NUMBER = rf"({_EXPONENTIAL}|[0-9]{{1,20}}(?:\.[0-9]{{0,20}})?|\.[0-9]{{1,20}})"
_CORES = re.compile(rf"{_NUMBER}\s*(m|(?i:cores?|v?cpus?))?")
_BYTES = re.compile(rf"{_NUMBER}\s*(?:([kmgtp])i?)?b?", re.IGNORECASE)
_CARDS = re.compile(rf"{_NUMBER}(?:\s*/\s*([1-9][0-9]{{0,3}}))?")
_KUBERNETES = re.compile(r"([+-]?[0-9.]+(?:[eE][+-]?[0-9]{1,2})?)([a-zA-Z]{0,2})")
_KUBERNETES_UNITS: dict[str, Fraction] = {
    **{unit: Fraction(1000) ** power for power, unit in enumerate([*"num", "", *"kMGTPE"], -3)},
    **{f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}


def parse_cores(typed: object) -> Fraction:
    """Read `2`, `0.5`, `3500m` or `4 cores`."""
    match = _CORES.fullmatch(str(typed).strip())
    if not match:
        raise ValueError(f"{typed!r} is not a number of cores, such as 2, 0.5 or 3500m")
    cores = Fraction(match[1]) / (1000 if match[2] == "m" else 1)
    return Fraction(math.ceil(cores * 1000), 1000)


def parse_bytes(typed: object) -> int:
    """Read `8Gi`, `8 GiB` or `8gb`. As in JupyterHub, every unit is a power of 1024."""
    text = str(typed).strip()
    match = _BYTES.fullmatch(text)
    if not match:
        raise ValueError(f"{typed!r} is not an amount of memory, such as 512Mi or 8Gi")
    if text.endswith("m"):
        raise ValueError(
            f"{typed!r} means thousandths of a byte in Kubernetes; write {match[1]}Mi or "
            f"{match[1]}Gi"
        )
    power = "kmgtp".index(match[2].lower()) + 1 if match[2] else 0
    size = int(Fraction(match[1]) * 1024**power)
    if size < MIB and Fraction(match[1]):
        unit = "Gi" if Fraction(match[1]) < 512 else "Mi"
        raise ValueError(f"{typed!r} is less than 1 MiB; did you mean {match[1]}{unit}?")
    return size


def parse_cards(typed: object) -> Fraction:
    """Read `2`, `0.5` or `3/7`."""
    match = _CARDS.fullmatch(str(typed).strip())
    if not match:
        raise ValueError(f"{typed!r} is not a number of cards, such as 2, 0.5 or 3/7")
    return Fraction(match[1]) / int(match[2] or 1)


def parse_number(typed: object) -> Fraction:
    """Read `100` or `2.50` exactly. A comma could mean thousands or decimals, and is refused."""
    if not re.fullmatch(_NUMBER, str(typed).strip()):
        raise ValueError(f"{typed!r} is not a plain number, such as 100 or 2.50")
    return Fraction(str(typed).strip())


def parse_count(typed: object) -> Fraction:
    count = parse_number(typed)
    if count.denominator != 1:
        raise ValueError(f"{typed!r} is not a whole number")
    return count


@lru_cache(maxsize=8192)
def kubernetes_amount(resource: str, quantity: str | float) -> int:
    """A Kubernetes quantity in the scheduler's units: millicores, or else whole units."""
    match = _KUBERNETES.fullmatch(str(quantity))
    if not match or match[2] not in _KUBERNETES_UNITS:
        raise ValueError(f"{quantity!r} is not a Kubernetes quantity for {resource}")
    scale = 1000 if resource in ("cpu", "requests.cpu", "limits.cpu") else 1
    return math.ceil(Fraction(match[1]) * _KUBERNETES_UNITS[match[2]] * scale)


def format_number(number: Fraction | float, digits: int = 2) -> str:
    return f"{float(number):.{digits}f}".rstrip("0").rstrip(".")


def format_cores(cores: Fraction) -> str:
    return f"{format_number(cores, 3)} {'core' if cores == 1 else 'cores'}"


def format_bytes(size: Fraction | int) -> str:
    if 0 < size < GIB:
        return f"{format_number(size / MIB, 1)} MiB"
    return f"{format_number(size / GIB, 1)} GiB"


def format_cards(cards: Fraction) -> str:
    whole, part = divmod(cards, 1)
    if not part:
        number = str(whole)
    elif part.denominator > 16:
        number = format_number(cards)
    else:
        number = f"{whole} {part}" if whole else str(part)
    return f"{number} {'GPU' if 0 < cards <= 1 else 'GPUs'}"


def some_of(names: Sequence[str], shown: int = 8) -> str:
    more = len(names) - shown
    return ", ".join(names[:shown]) + (f" and {more} more" if more > 0 else "")

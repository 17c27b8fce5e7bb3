"""The value types of the catalog, and the base of its sections."""

import difflib
import re
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from .gpu_facts import MIG_SIZES, canonical_mig
from .quantities import parse_bytes, parse_cards, parse_cores, parse_count, parse_number

Amount = TypeVar("Amount", Fraction, int)

_LABEL_PART = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DOMAIN = r"[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?"
_LABEL_KEY = f"(?:{_DOMAIN}/)?{_LABEL_PART}"
_LABEL_VALUE = f"(?:{_LABEL_PART})?"
_RESOURCE = f"{_DOMAIN}/{_LABEL_PART}"
_CURRENCY = "[A-Za-z]{1,16}"
_UNIT = "[A-Za-z]*"
_MOST_LISTED = 30


def nearest(typed: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    return _nearest(typed.casefold()[:100], tuple(known), cutoff)


@lru_cache(maxsize=256)  # a slip in an anchor is met once for each alias
def _nearest(typed: str, known: tuple[str, ...], cutoff: float) -> str | None:
    names = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(typed, names, n=1, cutoff=cutoff)
    return names[matches[0]] if matches else None


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest known name, or else all of them."""
    names = list(known)
    if guess := nearest(typed, names):
        return f"did you mean {guess!r}?"
    listed = ", ".join(names[:_MOST_LISTED]) + (", ..." if names[_MOST_LISTED:] else "")
    return f"expected one of: {listed}" if names else "none is declared"


def typed_as(title: str, pattern: str = "", **keywords: Any) -> WithJsonSchema:
    """How a scalar is described to editors, and named in the reference."""
    schema = {"title": title, "type": ["string", "number", "boolean"], **keywords}
    return WithJsonSchema(schema | ({"pattern": rf"^\s*(?:{pattern})\s*$"} if pattern else {}))


def any_case(*words: str) -> str:
    """A pattern for JSON Schema, which has no flags."""
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", "|".join(words))


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _stripped(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


def _matching(pattern: str, what: str) -> AfterValidator:
    matches = re.compile(pattern).fullmatch

    def check(text: str) -> str:
        if not matches(text):
            raise ValueError(f"{text!r} is not {what}")
        return text

    return AfterValidator(check)


def _or_unlimited(parse: Callable[[object], Fraction | int]) -> PlainValidator:
    return PlainValidator(
        lambda typed: (
            None if str(typed).strip().casefold() == "unlimited" else Fraction(parse(typed))
        )
    )


def _amount(title: str, unit: str = "", *, limit: bool = False) -> WithJsonSchema:
    pattern, keywords = rf"[0-9.]+\s*{unit}", {"type": ["string", "number"], "minimum": 0}
    if limit:
        title, pattern = f"{title}, or `unlimited`", f"{pattern}|{any_case('unlimited')}"
    return typed_as(title, pattern, **keywords)


ANY_CASE = BeforeValidator(lambda word: word.casefold() if isinstance(word, str) else word)

Verbatim = Annotated[str, BeforeValidator(_as_text), typed_as("text")]
Text = Annotated[str, BeforeValidator(lambda value: _as_text(_stripped(value))), typed_as("text")]
Name = Annotated[
    Text,
    _matching(_LABEL_PART, "a name of up to 63 letters, digits, '-', '_', '.'"),
    typed_as("name", _LABEL_PART),
]
LabelKey = Annotated[
    Text, _matching(_LABEL_KEY, "a Kubernetes label key"), typed_as("label key", _LABEL_KEY)
]
LabelValue = Annotated[
    Text, _matching(_LABEL_VALUE, "a Kubernetes label value"), typed_as("label value", _LABEL_VALUE)
]
ResourceName = Annotated[
    Text,
    _matching(_RESOURCE, "an extended resource, such as amd.com/gpu"),
    typed_as("resource name", _RESOURCE),
]
Names = Annotated[
    list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
Cores = Annotated[Fraction, PlainValidator(parse_cores), _amount("cores", _UNIT)]
Bytes = Annotated[int, PlainValidator(parse_bytes), _amount("memory", _UNIT)]
CoresLimit = Annotated[
    Fraction | None, _or_unlimited(parse_cores), _amount("cores", _UNIT, limit=True)
]
BytesLimit = Annotated[
    Fraction | None, _or_unlimited(parse_bytes), _amount("memory", _UNIT, limit=True)
]
CardsLimit = Annotated[
    Fraction | None, _or_unlimited(parse_cards), _amount("cards", r"(?:/\s*[0-9]+)?", limit=True)
]
CountLimit = Annotated[
    Fraction | None, _or_unlimited(parse_count), _amount("whole number", limit=True)
]
NumberLimit = Annotated[Fraction | None, _or_unlimited(parse_number), _amount("number", limit=True)]
Number = Annotated[Fraction, PlainValidator(parse_number), _amount("number")]
MigName = Annotated[
    Text,
    AfterValidator(canonical_mig),
    typed_as("MIG size", r"[1-7]\s*[gG]\s*\..+", type="string", examples=MIG_SIZES),
]
Currency = Annotated[
    Text,
    _matching(_CURRENCY, "the name of a currency, such as EUR"),
    typed_as("currency", _CURRENCY, type="string"),
]


class Section(BaseModel):
    """A mapping that refuses unknown keys. A key left empty counts as absent."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @classmethod
    def shorthand(cls, value: object) -> object:
        """What a bare value in place of the mapping stands for."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, value: Any) -> object:
        if value is None:
            return {}
        if not isinstance(value, dict):
            return cls.shorthand(value)
        return {
            key: _stripped(item)
            for key, item in value.items()
            if item is not None or key not in cls.model_fields
        }


class Size(Section, Generic[Amount]):
    """One amount, a guarantee and a limit apart, or a range that the user chooses from."""

    guarantee: Amount | None = None
    """Reserved on the node, and counted against quotas. By default, the limit."""
    limit: Amount | None = None
    """The most that the server may use. By default, the hub's own setting."""
    min: Amount | None = None
    """The least that a user may choose."""
    max: Amount | None = None
    """The most that a user may choose."""
    default: Amount | None = None
    """What the range starts at. By default, `min`."""

    @property
    def reserved(self) -> Amount | None:
        """Where the user chooses nothing. A limit alone is also the guarantee."""
        return self.default or self.min or self.guarantee or self.limit

    @property
    def ceiling(self) -> Amount | None:
        """The limit, where the user chooses nothing."""
        return self.default or self.min or self.limit

    @classmethod
    def shorthand(cls, value: object) -> object:
        return {"guarantee": value, "limit": value}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(amount == 0 for _, amount in self):
            raise ValueError("0 would let a server take all of a node; give an amount above 0")
        if not (self.min or self.max or self.default):
            if self.guarantee and self.limit and self.guarantee > self.limit:
                raise ValueError("the guarantee is above the limit")
        elif self.guarantee or self.limit:
            raise ValueError("give guarantee and limit, or a range with min and max, not both")
        elif not (self.min and self.max):
            raise ValueError("a range needs both min and max")
        elif not self.min <= (self.default or self.min) <= self.max:
            raise ValueError("a range needs min <= default <= max")
        return self

"""The value types of the catalog, and the base of its sections."""

import difflib
import re
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    model_validator,
)

from .gpu_facts import canonical_mig
from .quantities import parse_bytes, parse_cards, parse_cores, parse_count, parse_number

Amount = TypeVar("Amount", Fraction, int)

_LABEL_PART = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DOMAIN = r"[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?"


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest known name, or else all of them."""
    names = list(known)
    if nearest := difflib.get_close_matches(typed.casefold(), names, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"expected one of: {', '.join(names)}" if names else "none is declared"


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _matching(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not {what}")
        return text

    return AfterValidator(check)


def _or_unlimited(parse: Callable[[object], Fraction | int]) -> PlainValidator:
    return PlainValidator(
        lambda typed: None if str(typed).casefold() == "unlimited" else Fraction(parse(typed))
    )


ANY_CASE = BeforeValidator(lambda word: word.casefold() if isinstance(word, str) else word)

Text = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[Text, _matching(_LABEL_PART, "a name of up to 63 letters, digits, '-', '_', '.'")]
LabelKey = Annotated[Text, _matching(f"(?:{_DOMAIN}/)?{_LABEL_PART}", "a Kubernetes label key")]
LabelValue = Annotated[Text, _matching(f"(?:{_LABEL_PART})?", "a Kubernetes label value")]
ResourceName = Annotated[
    Text, _matching(f"{_DOMAIN}/{_LABEL_PART}", "an extended resource, such as amd.com/gpu")
]
Names = Annotated[
    list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
Cores = Annotated[Fraction, PlainValidator(parse_cores)]
Bytes = Annotated[int, PlainValidator(parse_bytes)]
CoresLimit = Annotated[Fraction | None, _or_unlimited(parse_cores)]
BytesLimit = Annotated[Fraction | None, _or_unlimited(parse_bytes)]
CardsLimit = Annotated[Fraction | None, _or_unlimited(parse_cards)]
CountLimit = Annotated[Fraction | None, _or_unlimited(parse_count)]
NumberLimit = Annotated[Fraction | None, _or_unlimited(parse_number)]
Number = Annotated[Fraction, PlainValidator(parse_number)]
MigName = Annotated[Text, AfterValidator(canonical_mig)]
Currency = Annotated[Text, _matching("[A-Za-z]{1,16}", "the name of a currency, such as EUR")]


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
            key: item
            for key, item in value.items()
            if item is not None or key not in cls.model_fields
        }


class Size(Section, Generic[Amount]):
    """One amount, a guarantee and a limit apart, or a range that the user chooses from."""

    guarantee: Amount | None = None
    limit: Amount | None = None
    min: Amount | None = None
    max: Amount | None = None
    default: Amount | None = None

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

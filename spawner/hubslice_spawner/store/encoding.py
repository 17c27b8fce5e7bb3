"""Our structs as JSON text, with fractions kept exact."""

from typing import TypeVar

import msgspec

from ..policy.stamp import read_fraction

T = TypeVar("T")


def encode(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=str).decode()


def decode(text: str, kind: type[T]) -> T:
    return msgspec.json.decode(text, type=kind, dec_hook=read_fraction)

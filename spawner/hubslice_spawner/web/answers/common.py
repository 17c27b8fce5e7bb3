"""The values that many answers share."""

from typing import Annotated, SupportsFloat

from msgspec import Meta, Struct

Number = SupportsFloat
"""An int, a float or a Fraction. It is exact until it is written, and whole ones stay whole."""
Cores = Annotated[Number, Meta(description="In cores.")]
Bytes = Annotated[Number, Meta(description="In bytes.")]
Cards = Annotated[Number, Meta(description="In cards: a 3g slice of a seven-slice card is 3/7.")]
Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
DecimalText = Annotated[str, Meta(extra_json_schema={"format": "decimal"})]
Html = Annotated[str, Meta(extra_json_schema={"contentMediaType": "text/html"})]


class Moment(Struct, frozen=True):
    """A time within a text, for the reader to word in their own zone.

    It stands for such as "06:00" or "Monday at 09:00", with no preposition before it.
    """

    at: Time


TextParts = tuple[str | Moment, ...]


class Error(Struct):
    status: int
    message: str

"""What an upgrade form offers."""

from typing import Literal

from msgspec import Struct

from .common import TextParts


class Amount(Struct):
    """A number to type, up to `most`. Times `scale`, it becomes the request's field `name`."""

    name: str
    label: str
    most: float
    suggested: float | None = None
    scale: int = 1


class Choice(Struct):
    """A request made of `fields`, and of whichever `amounts` are filled in.

    `hint_parts` is `hint` with its clock times set apart.
    """

    key: str
    kind: Literal["size", "hours", "template", "budget"]
    group: str
    label: str
    hint: str
    hint_parts: TextParts
    fields: dict[str, str | float]
    amounts: list[Amount]


class Choices(Struct):
    """`team` is the one of their `teams` that pays unless they choose another, if there is one.

    `after` is to be sent back with the request.
    """

    choices: list[Choice]
    teams: list[str]
    team: str | None
    after: int

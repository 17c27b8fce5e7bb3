"""When a server's GPU counts as idle, and is taken back."""

from fractions import Fraction
from typing import Annotated

from pydantic import AfterValidator, Field

from .fields import Cores, Section


def _above_nothing(cores: Fraction) -> Fraction:
    if not cores:
        raise ValueError("no server uses less than 0 cores; give an amount above 0, such as 0.1")
    return cores


class IdleReclaim(Section):
    """Warns of an idle GPU, and then releases it by stopping the server."""

    after_minutes: Annotated[float, Field(gt=0, le=43_200)] = 60
    """How long the server must be idle before its owner is warned."""
    grace_minutes: Annotated[float, Field(ge=5, le=30)] = 15
    """From the warning to the stop, 5 to 30."""
    max_keeps: Annotated[int, Field(ge=0, le=1000)] = 3
    """How often in one run its owner may answer "Keep it", which starts `after_minutes` again."""
    only_when_waiting: bool = False
    """Warn and stop only while someone is in line for what the server holds."""
    gpu_percent: Annotated[float, Field(gt=0, le=100)] = 5
    """One sample of any of its GPUs that is this busy counts as work."""
    cpu: Annotated[Cores, AfterValidator(_above_nothing)] = Fraction(1, 10)
    """A minute in which it uses this many cores counts as work."""

    @classmethod
    def shorthand(cls, value: object) -> object:
        word = str(value).casefold()
        if word in ("false", "no", "off"):
            raise ValueError("to keep idle servers, leave idle out")
        return {} if word in ("true", "yes", "on") else {"after_minutes": value}

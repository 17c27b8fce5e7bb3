"""Whether a server is idle, and when its GPU is taken back."""

from typing import Self

from msgspec import Struct

from hubslice_config.idleness import IdleReclaim


class IdleTerms(Struct, frozen=True, omit_defaults=True):
    """The template's, as they stood at the start."""

    @classmethod
    def of(cls, reclaim: IdleReclaim) -> Self:
        return cls()

"""What we write on a notebook's pod, so that the pod alone tells whose charge it is."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from hubslice_config.gpu_requests import GpuRequest, gpus_in

from ..policy.quota import Charge
from .amounts import Amounts

INSTALLATION = "hubslice/installation"
RUN = "hubslice/run"
TEMPLATE = "hubslice/template"
CARDS = "hubslice/cards"
GRANT = "hubslice/grant"
HUB_USER = "hub.jupyter.org/username"


class Stamp(NamedTuple):
    installation: str
    run: str
    template: str
    cards: Fraction
    grant_id: int | None

    def annotations(self) -> dict[str, str]:
        keys = (INSTALLATION, RUN, TEMPLATE, CARDS, GRANT)
        return {key: str(value) for key, value in zip(keys, self, strict=True) if value is not None}

    @classmethod
    def read(cls, annotations: Mapping[str, str]) -> "Stamp | None":
        """None for a pod that was started without HubSlice, or whose stamp was mangled."""
        try:
            return cls(
                annotations[INSTALLATION],
                annotations[RUN],
                annotations[TEMPLATE],
                Fraction(annotations[CARDS]),
                int(annotations[GRANT]) if GRANT in annotations else None,
            )
        except (KeyError, ValueError, ZeroDivisionError):
            return None


def charge_of(requests: Amounts, declared: GpuRequest | None = None) -> dict[str, Fraction]:
    return {
        "cpu": Fraction(requests.get("cpu", 0), 1000),
        "memory": Fraction(requests.get("memory", 0)),
        "gpus": sum((gpu.cards for gpu in gpus_in(requests, declared)), Fraction(0)),
    }


def stamped_charge(requests: Amounts, stamp: Stamp | None) -> Charge:
    """Cores and memory stand in the pod's spec. Only the stamp knows a slice from a card."""
    return charge_of(requests) | ({"gpus": stamp.cards} if stamp else {})

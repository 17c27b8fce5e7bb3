"""What is true of GPU models: their memory, MIG profiles and where those sit on a card."""

import re
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property


@dataclass(frozen=True)
class MigProfile:
    name: str
    starts: tuple[int, ...]
    """Memory positions at which an instance may begin."""
    span: int
    """Memory positions that an instance covers."""

    @property
    def slices(self) -> int:
        return int(self.name.partition("g")[0])


@dataclass(frozen=True)
class GpuModel:
    name: str
    memory_gb: int
    aliases: tuple[str, ...] = ()
    products: tuple[str, ...] = ()
    """Values of the node label `nvidia.com/gpu.product`, without their `NVIDIA-` prefix."""
    profiles: dict[str, MigProfile] = field(default_factory=dict, hash=False)

    @cached_property
    def slices(self) -> int:
        """Compute slices of the whole card; 0 without MIG."""
        return max((profile.slices for profile in self.profiles.values()), default=0)


_Placements = tuple[tuple[tuple[int, ...], int], ...]
_SEVEN_SLICES: _Placements = (
    ((0, 1, 2, 3, 4, 5, 6), 1),
    ((0, 2, 4, 6), 2),
    ((0, 2, 4), 2),
    ((0, 4), 4),
    ((0,), 4),
    ((0,), 8),
)
_A30: _Placements = (((0, 1, 2, 3), 1), ((0, 2), 2), ((0,), 4))
_RTX_PRO: _Placements = (((0, 3, 6, 9), 3), ((0, 6), 6), ((0,), 12))


def _mig(names: str, placements: _Placements = _SEVEN_SLICES) -> dict[str, MigProfile]:
    pairs = zip(names.split(), placements, strict=True)
    return {name: MigProfile(name, *placement) for name, placement in pairs}


_MIG_80GB = _mig("1g.10gb 1g.20gb 2g.20gb 3g.40gb 4g.40gb 7g.80gb")

MODELS = (
    GpuModel(
        "A100-40GB",
        40,
        products=("A100-SXM4-40GB", "A100-PCIE-40GB"),
        profiles=_mig("1g.5gb 1g.10gb 2g.10gb 3g.20gb 4g.20gb 7g.40gb"),
    ),
    GpuModel("A100-80GB", 80, ("A100D",), ("A100-SXM4-80GB", "A100-80GB-PCIe"), _MIG_80GB),
    GpuModel("H100-80GB", 80, (), ("H100-80GB-HBM3", "H100-PCIe"), _MIG_80GB),
    GpuModel(
        "H100-94GB",
        94,
        products=("H100-NVL",),
        profiles=_mig("1g.12gb 1g.24gb 2g.24gb 3g.47gb 4g.47gb 7g.94gb"),
    ),
    GpuModel(
        "H200",
        141,
        products=("H200", "H200-NVL"),
        profiles=_mig("1g.18gb 1g.35gb 2g.35gb 3g.71gb 4g.71gb 7g.141gb"),
    ),
    GpuModel(
        "B200",
        180,
        products=("B200",),
        profiles=_mig("1g.23gb 1g.45gb 2g.45gb 3g.90gb 4g.90gb 7g.180gb"),
    ),
    GpuModel("A30", 24, products=("A30",), profiles=_mig("1g.6gb 2g.12gb 4g.24gb", _A30)),
    GpuModel(
        "RTX-PRO-6000",
        96,
        products=("RTX-PRO-6000-Blackwell-Server-Edition",),
        profiles=_mig("1g.24gb 2g.48gb 4g.96gb", _RTX_PRO),
    ),
    GpuModel("T4", 16, ("Tesla-T4",)),
    GpuModel("V100-16GB", 16),
    GpuModel("V100-32GB", 32),
    GpuModel("A10", 24),
    GpuModel("A10G", 24),
    GpuModel("A16", 16),
    GpuModel("A40", 48),
    GpuModel("L4", 24),
    GpuModel("L40", 48),
    GpuModel("L40S", 48),
)

MIG_SIZES = sorted({profile for model in MODELS for profile in model.profiles})

_MIG_NAME = re.compile(r"(([1-7])g\.[0-9]{1,3}gb)(?:[+.](me|me\.all|gfx)|(-me))?")
_VGPU_TYPE = re.compile(r"(?:grid[_ -])?(?:[a-z0-9]+-)??(?:([1-7])-)?([0-9]{1,3})[abcq]")


def _key(name: str) -> str:
    return re.sub(r"^nvidia|gb$", "", re.sub(r"[\s_-]", "", name.casefold()))


_BY_KEY = {
    _key(name): model for model in MODELS for name in (model.name, *model.aliases, *model.products)
}


def find_model(name: str | None) -> GpuModel | None:
    return _BY_KEY.get(_key(name or ""))


def canonical_mig(typed: str) -> str:
    """A MIG profile as it stands in a resource name: `1G.10GB+me` becomes `1g.10gb.me`."""
    name = "".join(typed.casefold().split())
    if not _MIG_NAME.fullmatch(name):
        raise ValueError(f"{typed!r} is not a MIG profile, such as 1g.10gb")
    return name.replace("+", ".")


def mig_share(profile: str, model: GpuModel | None = None) -> Fraction:
    """The part of a card that one instance takes. Without a model, the first card that has it."""
    match = _MIG_NAME.fullmatch(profile)
    if not match:
        raise ValueError(f"{profile!r} is not a MIG profile, such as 1g.10gb")
    if model is None:
        model = next((known for known in MODELS if match[1] in known.profiles), None)
    elif match[1] not in model.profiles:
        offered = ", ".join(model.profiles) or "no MIG at all"
        raise ValueError(f"{model.name} has no MIG profile {profile!r}; it has {offered}")
    return Fraction(int(match[2]), model.slices if model else 7)


def mig_memory_gb(profile: str) -> int:
    return int(profile.split(".")[1].partition("gb")[0])


def vgpu_size(vgpu_type: str) -> tuple[str | None, int]:
    """The MIG profile behind a vGPU type, if any, and its GB. `4-40C` leaves out the card."""
    match = _VGPU_TYPE.fullmatch(vgpu_type.casefold())
    if not match:
        raise ValueError(f"{vgpu_type!r} is not a vGPU type, such as A100D-3-40C or T4-8Q")
    return f"{match[1]}g.{match[2]}gb" if match[1] else None, int(match[2])


def vgpu_share(vgpu_type: str, model: GpuModel | None = None) -> Fraction:
    """The part of a card behind a vGPU type: `A100D-3-40C` is 3/7, and `T4-8Q` is 1/2."""
    profile, memory_gb = vgpu_size(vgpu_type)
    model = model or find_model(re.sub(r"^grid.|-.*", "", vgpu_type.casefold()))
    if model is None:
        raise ValueError(f"the size of {vgpu_type!r} depends on the card: name a known model")
    if profile:
        return mig_share(profile, model)
    if not 0 < memory_gb <= model.memory_gb:
        raise ValueError(f"{vgpu_type!r} does not fit the {model.memory_gb} GB of {model.name}")
    return Fraction(memory_gb, model.memory_gb)

"""What GPUs a node offers, going by its resources and by NVIDIA's and the clouds' labels."""

import re
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

from hubslice_config.gpu_facts import (
    MODELS,
    GpuModel,
    canonical_mig,
    find_model,
    mig_share,
)
from hubslice_config.gpu_requests import MIG_PREFIX, OTHER_MAKES
from hubslice_config.node_kinds import vgpu_type

from .node_dumps import Node

NVIDIA = "nvidia.com/gpu"
PRODUCT = f"{NVIDIA}.product"
_GKE = "cloud.google.com/gke-"
_KARPENTER = "karpenter.k8s.aws/instance-gpu-"
_CARD_LABELS = (PRODUCT, f"{_GKE}accelerator", "k8s.amazonaws.com/accelerator", "accelerator")
_CLOUD_NAMES = {"nvidia-tesla-a100": "A100-40GB", "nvidia-h200-141gb": "H200"}
TELLING_LABELS = (
    *_CARD_LABELS,
    f"{_KARPENTER}name",
    f"{_GKE}gpu-partition-size",
    f"{_GKE}max-shared-clients-per-gpu",
    "nvidia.com/mig.config",
    "nvidia.com/mig.strategy",
    f"{NVIDIA}.replicas",
)
"""Those by which nodes with different GPUs can be told apart."""


class Offer(NamedTuple):
    """One of a node's GPU resources."""

    resource: str
    settings: tuple[tuple[str, Any], ...]
    """The `gpu` section of its pool. Empty where only a template's `resources` can ask for it."""
    mig: str | None
    """What a template names, on a mixed pool."""
    share: Fraction
    """Of a card, for each unit."""
    warning: str = ""


def offers_of(node: Node) -> tuple[Offer, ...]:
    slices = sorted(name for name in node.resources if name.startswith(MIG_PREFIX))
    sizes = [name.removeprefix(MIG_PREFIX).removesuffix(".shared") for name in slices]
    offers = [_slice(node, name, size, sizes) for name, size in zip(slices, sizes, strict=True)]
    for resource in (NVIDIA, f"{NVIDIA}.shared"):
        if resource in node.resources:
            offers.append(_beside_slices(node, resource, sizes) if sizes else _card(node, resource))
    others = [name for name in OTHER_MAKES if name in node.resources]
    return (*offers, *(Offer(name, (("resource", name),), None, Fraction(1)) for name in others))


def has_cards(node: Node) -> bool:
    return any(node.labels.get(label) for label in (*_CARD_LABELS, f"{_KARPENTER}name"))


def whole_cards(node: Node) -> int | None:
    """Where labels confirm that `nvidia.com/gpu` counts cards, and not time-shares."""
    units, labels = node.resources.get(NVIDIA), node.labels
    counts = (labels.get(f"{NVIDIA}.count"), labels.get(f"{_KARPENTER}count"))
    return units if str(units) in counts or f"{_GKE}accelerator" in labels else None


def _slice(node: Node, resource: str, size: str, sizes: list[str]) -> Offer:
    model, warning = _mig_model(node, sizes)
    sharing = _sharing(node, resource)
    share = Fraction(1)
    with suppress(ValueError):
        share = mig_share(size, model)
    if model is None or "resource" in sharing:
        return Offer(resource, (), None, share, "The catalog has no name for this kind of slice.")
    settings = {"model": model.name, "mig": "mixed"} | sharing
    return Offer(
        resource, tuple(settings.items()), size, share / sharing.get("replicas", 1), warning
    )


def _beside_slices(node: Node, resource: str, sizes: list[str]) -> Offer:
    model, sharing = _mig_model(node, sizes)[0], _sharing(node, resource)
    settings = ({"model": model.name, "mig": "mixed"} if model else {"model": "GPU"}) | sharing
    warning = "Try it: some nodes go on advertising whole cards that are in fact cut into slices."
    share = Fraction(1, sharing.get("replicas", 1))
    return Offer(resource, tuple(settings.items()), None, share, warning)


def _card(node: Node, resource: str) -> Offer:
    name, sharing = _card_name(node), _sharing(node, resource)
    known, size = find_model(name), _single_size(node)
    settings: dict[str, Any] = {"model": known.name if known else name or "GPU"}
    warning = "" if name else "No label names this GPU, or says whether it is shared or sliced."
    if vgpu := vgpu_type(name):
        settings, warning = {"mig": "vgpu", "profile": vgpu}, ""
    elif size:
        model, warning = _mig_model(node, [size])
        if model:
            settings = {"model": model.name, "mig": "single", "profile": size}
        else:
            warning = (
                f"Each is a {size} slice of a card that is not known, and counts as a whole one."
            )
    if "resource" in sharing:
        warning = (
            "No label says how many share a card, so each counts as a whole one: set replicas."
        )
    share = Fraction(1, sharing.get("replicas", 1))
    return Offer(resource, tuple((settings | sharing).items()), None, share, warning)


def _card_name(node: Node) -> str:
    labels = node.labels
    if name := labels.get(f"{_KARPENTER}name"):
        mib = labels.get(f"{_KARPENTER}memory", "")
        sized = f"{name}-{round(int(mib) / 1024)}GB" if mib.isdecimal() else name
        name = sized if find_model(sized) else name
    name = next(filter(None, map(labels.get, _CARD_LABELS)), name or "")
    name = re.sub(r"-MIG-.*|-SHARED$", "", _CLOUD_NAMES.get(name, name))
    return "" if name == "nvidia" else name  # all that AKS says


def _single_size(node: Node) -> str | None:
    labels = node.labels
    typed = [
        labels.get(PRODUCT, "").partition("-MIG-")[2].removesuffix("-SHARED"),
        labels.get(f"{_GKE}gpu-partition-size", ""),
    ]
    # This label is only a wish, until the manager has carried it out.
    if labels.get("nvidia.com/mig.config.state", "success") == "success":
        typed.append(labels.get("nvidia.com/mig.config", "").removeprefix("all-"))
    for size in typed:
        with suppress(ValueError):
            return canonical_mig(size)
    return None


def _mig_model(node: Node, sizes: list[str]) -> tuple[GpuModel | None, str]:
    """The card that the labels name, or else the first that has such slices."""

    def has_all(model: GpuModel) -> bool:
        with suppress(ValueError):
            return all(mig_share(size, model) for size in sizes)
        return False

    if (named := find_model(_card_name(node))) and has_all(named):
        return named, ""
    guess = next(filter(has_all, MODELS), None)
    return guess, "The pool's model is a guess from the sizes of its slices." if guess else ""


def _sharing(node: Node, resource: str) -> dict[str, Any]:
    plain = resource.removesuffix(".shared")
    typed = node.labels.get(f"{_GKE}max-shared-clients-per-gpu") or node.labels.get(
        f"{plain}.replicas", ""
    )
    if not typed.isdecimal() or int(typed) < 2:
        return {} if resource == plain else {"resource": resource}
    return {"replicas": int(typed)} | ({} if resource == plain else {"renamed": True})

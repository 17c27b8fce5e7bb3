"""Layouts as the config of NVIDIA's MIG manager."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from .cards import Layout
from .drafts import as_yaml, commented, counted

CONFIG_MAP = "hubslice-mig-config"
_MAX_LABEL = 63
_STEPS = (
    "For NVIDIA's GPU operator. Apply this in the operator's namespace, and set its Helm values "
    f"migManager.config.name={CONFIG_MAP} and mig.strategy=mixed. This takes the place of the "
    "operator's own layouts. Then drain each node, and label it as below."
)


class NodeConfig(NamedTuple):
    name: str
    """The value of the node label `nvidia.com/mig.config`."""
    nodes: int
    cards: tuple[Layout, ...]
    """By device index. An empty layout is a card that stays whole."""


def node_configs(pool: str, layouts: Mapping[Layout, int], cards_a_node: int) -> list[NodeConfig]:
    nodes: Counter[tuple[Layout, ...]] = Counter()
    rest: list[Layout] = []
    for layout, cards in layouts.items():
        alike, left = divmod(cards, cards_a_node)
        nodes[(layout,) * cards_a_node] += alike
        rest += [layout] * left
    rest += [Layout()] * (-len(rest) % cards_a_node)
    nodes.update(tuple(rest[i : i + cards_a_node]) for i in range(0, len(rest), cards_a_node))
    return [
        NodeConfig(f"{pool[: _MAX_LABEL - 3]}-{number}", count, cards)
        for number, (cards, count) in enumerate((+nodes).items(), 1)
    ]


def mig_config_text(configs: list[NodeConfig]) -> str:
    # The operator gives nodes without a label the layout `all-disabled`, so that must exist.
    named = {"all-disabled": list(_entries((Layout(),)))}
    named |= {config.name: list(_entries(config.cards)) for config in configs}
    labels = [
        commented(f"{counted(config.nodes, 'node')}: nvidia.com/mig.config={config.name}")
        for config in configs
    ]
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": CONFIG_MAP}}
    content = textwrap.indent(as_yaml({"version": "v1", "mig-configs": named}), "    ")
    head = f"{commented(_STEPS)}#\n{''.join(labels)}"
    return f"{head}{as_yaml(config_map)}data:\n  config.yaml: |\n{content}"


def _entries(cards: tuple[Layout, ...]) -> Iterator[dict[str, Any]]:
    """The manager fails a node unless each of its cards is named, spare ones too."""
    for layout, group in groupby(range(len(cards)), key=cards.__getitem__):
        devices = list(group)
        yield {
            "devices": "all" if len(devices) == len(cards) else devices,
            "mig-enabled": bool(layout.slices),
            "mig-devices": layout.counts,
        }

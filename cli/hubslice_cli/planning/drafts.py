"""A catalog in the making, and its text with comments."""

import io
import textwrap
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import CollectionNode
from ruamel.yaml.representer import SafeRepresenter

from hubslice_config.quantities import GIB, MIB

_WIDTH = 100


@dataclass
class Draft:
    intro: list[str] = field(default_factory=list)
    """Paragraphs for the top of the file."""
    data: dict[str, dict[str, Any]] = field(default_factory=dict)
    """As `load_catalog` takes it."""
    comments: dict[tuple[str, str], str] = field(default_factory=dict)

    def add(self, section: str, name: str, entry: dict[str, Any], comment: str = "") -> str:
        """Returns the entry's name, which gains a number if it is taken."""
        entries, free, number = self.data.setdefault(section, {}), name, 1
        while free in entries:
            number += 1
            free = f"{name}-{number}"
        entries[free] = entry
        self.comments[section, free] = comment
        return free

    def text(self) -> str:
        blocks = ["#\n".join(map(commented, self.intro))]
        for section, entries in self.data.items():
            lines = [
                commented(self.comments[section, name], "  ")
                + textwrap.indent(as_yaml({name: entry}), "  ")
                for name, entry in entries.items()
            ]
            blocks.append(f"{section}:\n{''.join(lines)}")
        return "\n".join(filter(None, blocks))


def commented(paragraph: str, indent: str = "") -> str:
    """Names from a cluster or a file go into comments, and must not break out of them."""
    plain = "".join(char if char.isprintable() else " " for char in paragraph)
    lines = textwrap.wrap(plain, _WIDTH - len(indent) - 2, break_on_hyphens=False)
    return "".join(f"{indent}# {line}\n" for line in lines)


class _Representer(SafeRepresenter):
    """Below the first two levels, what holds only plain values stands on one line."""

    def represent(self, data: Any) -> None:
        self.sort_base_mapping_type_on_output = False
        root = self.represent_data(data)
        for node in (root, *(value for _, value in root.value)):
            if isinstance(node, CollectionNode):
                node.flow_style = False
        self.serializer.serialize(root)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def as_yaml(data: dict[str, Any]) -> str:
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer, yaml.width = _Representer, 2**20
    yaml.indent(sequence=4, offset=2)
    yaml.dump(data, stream)
    return stream.getvalue()


def gpu_pool(gpu: dict[str, Any]) -> dict[str, Any]:
    """For nodes that are still to come, and may bear the usual taint."""
    toleration = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
    return {"tolerations": [toleration], "gpu": gpu}


def typed_cores(millicores: int) -> int | float:
    return millicores / 1000 if millicores % 1000 else millicores // 1000


def typed_memory(size: int) -> str | int:
    for unit, name in ((GIB, "Gi"), (MIB, "Mi")):
        if size % unit == 0:
            return f"{size // unit}{name}"
    return size


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

"""Our values, read as Helm and the Zero to JupyterHub chart read them."""

import re
from functools import reduce

from ruamel.yaml import YAML

from tests.hubs import HELM_VALUES

BASE = HELM_VALUES / "base.yaml"
GUIDE = HELM_VALUES.with_name("docs") / "install.md"


def read(source):
    return YAML(typ="safe").load(source)


def objects_in(path):
    return list(YAML(typ="safe").load_all(path))


def overlay(name):
    return read(HELM_VALUES / f"overlays/{name}/values.yaml")


def merged(*layers):
    """Maps merge, and all else is replaced."""

    def merge(lower, upper):
        if not (isinstance(lower, dict) and isinstance(upper, dict)):
            return upper
        return lower | {key: merge(lower.get(key), value) for key, value in upper.items()}

    return reduce(merge, layers)


def hub_config(root, *layers):
    """The base's `extraConfig` as a hub's config, with `root` in place of the pod's /."""
    values = merged({"hub": {"db": {"type": "sqlite-pvc"}}}, read(BASE), *layers)
    (snippet,) = values["hub"]["extraConfig"].values()
    (mount, *_) = values["hub"]["extraVolumeMounts"]
    snippet = snippet.replace(mount["mountPath"], f"{root}{mount['mountPath']}")
    return f"""
import functools, sys, types

def get_config(key, values={values!r}):
    return functools.reduce(lambda level, part: (level or {{}}).get(part), key.split("."), values)

sys.modules["z2jh"] = types.SimpleNamespace(get_config=get_config)
for section, settings in (get_config("hub.config") or {{}}).items():
    c[section].update(settings)
exec({snippet!r})
"""


def mount_catalog(root, text):
    (root / "etc/hubslice").mkdir(parents=True)
    (root / "etc/hubslice/hubslice.yaml").write_text(text)


def guide_commands(containing):
    """The one block of commands in the install guide that has this text."""
    blocks = re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    (block,) = [block for block in blocks if containing in block]
    return block

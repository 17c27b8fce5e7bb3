"""Our values, read as Helm and the Zero to JupyterHub chart read them."""

import re
import tempfile
from contextlib import suppress
from functools import reduce
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.hubs import HELM_VALUES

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
    """Brings a ConfigMap, or its next version, into the pod as the kubelet does."""
    folder = root / "etc/hubslice"
    folder.mkdir(parents=True, exist_ok=True)
    version = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    (version / "hubslice.yaml").write_text(text)
    (folder / "..next").symlink_to(version.name)
    (folder / "..next").replace(folder / "..data")
    with suppress(FileExistsError):
        (folder / "hubslice.yaml").symlink_to("..data/hubslice.yaml")


def guide_commands(containing):
    """The one block of commands in the install guide that has this text."""
    blocks = re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    (block,) = [block for block in blocks if containing in block]
    return block

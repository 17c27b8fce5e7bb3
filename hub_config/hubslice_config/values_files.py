"""Finds the catalogs in a values file of the Zero to JupyterHub chart."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from .catalog import Catalog
from .findings import KeyPath

_CHART_KEYS = {"hub", "custom", "singleuser", "proxy", "scheduling"}
_TELLING_KEYS = ("pools", "templates", "quotas", "teams")
_MAX_NESTING = 3


def chart_values(data: Any, at: KeyPath = ()) -> tuple[KeyPath, dict[str, Any]] | None:
    """The chart's values and their place. Another chart or a Flux release may wrap them."""
    if not isinstance(data, dict) or (not at and data.keys() & Catalog.model_fields.keys()):
        return None
    if data.keys() & _CHART_KEYS and (not at or at[-1] in ("jupyterhub", "values")):
        return at, data
    inner = (chart_values(data[key], (*at, key)) for key in data if len(at) < _MAX_NESTING)
    return next(filter(None, inner), None)


def catalogs_in(values: dict[str, Any]) -> Iterator[tuple[KeyPath, Any]]:
    """Each with its place. Under `stringData` it is still text."""
    if "hubslice" in section(values, "custom"):
        yield ("custom", "hubslice"), values["custom"]["hubslice"]
    files = section(values, "hub", "extraFiles")
    for key in files:
        for form in ("data", "stringData"):
            entry = section(files, key)
            content = entry.get(form)
            if content is not None and _is_catalog(
                key, str(entry.get("mountPath") or key), content
            ):
                yield ("hub", "extraFiles", key, form), content


def section(values: Any, *path: str) -> dict[str, Any]:
    """Empty where it is absent, or not a mapping."""
    for key in path:
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else {}


def _is_catalog(key: str, mount_path: str, content: Any) -> bool:
    file = PurePosixPath(mount_path.casefold())
    if file.suffix not in (".yaml", ".yml", ".json", ""):
        return False
    if "hubslice" in file.name or (file.suffix and "hubslice" in f"{key.casefold()}{file}"):
        return True
    if isinstance(content, str):
        content = [line.partition(":")[0] for line in content.splitlines()]
    return isinstance(content, dict | list) and any(name in content for name in _TELLING_KEYS)

"""The catalog that the demo's hub follows, and that its admin may edit."""

from contextlib import suppress
from pathlib import Path

from hubslice_cli.demo.pools import AUTOSCALED_POOL
from hubslice_config import Catalog, CatalogError, check_catalog, load_catalog
from hubslice_config.yaml_text import read_file

_SHIPPED = Path(__file__).with_name("catalog.yaml")


class EditableCatalog:
    """By default a copy of the demo's own, made once, so that edits outlast a run."""

    def __init__(self, directory: Path, given: Path | None) -> None:
        self.is_own = given is None
        self.path = given.absolute() if given else directory / _SHIPPED.name
        if not (given or self.path.exists()):
            self.path.write_bytes(_SHIPPED.read_bytes())
        self._content = b""
        try:
            self._catalog: Catalog = load_catalog(self.path)
        except CatalogError:
            if not (directory / "hub/hubslice.sqlite").exists():  # so it has no last good one
                raise
            self._catalog = load_catalog(_SHIPPED)

    def max_autoscaled_nodes(self) -> int:
        """The pool grows only as far as the catalog promises."""
        with suppress(OSError):
            if (content := read_file(self.path)) and content != self._content:
                self._content = content
                self._catalog = check_catalog(content).catalog or self._catalog
        pools = [pool for pool in self._catalog.pools.values() if pool.labels == AUTOSCALED_POOL]
        return max((pool.autoscale.max_nodes for pool in pools if pool.autoscale), default=0)

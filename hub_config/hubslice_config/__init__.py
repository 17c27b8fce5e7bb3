"""The catalog: pools, templates and quotas. Needs neither a cluster nor a hub."""

from .catalog import Catalog, Pool, Template
from .loading import CatalogError, CatalogSource, load_catalog

__all__ = ["Catalog", "CatalogError", "CatalogSource", "Pool", "Template", "load_catalog"]

"""The catalog: pools, templates and quotas. Needs neither a cluster nor a hub."""

from .catalog import Catalog, Pool, Template
from .findings import Finding
from .loading import CatalogError, CatalogSource, Checked, check_catalog, load_catalog

__all__ = [
    "Catalog",
    "CatalogError",
    "CatalogSource",
    "Checked",
    "Finding",
    "Pool",
    "Template",
    "check_catalog",
    "load_catalog",
]

"""When a pool or a template is open to notebooks."""

from .fields import Section


class OpeningHours(Section):
    """When notebooks may run."""


class PoolHours(OpeningHours):
    """When notebooks may run, and what becomes of the nodes otherwise."""

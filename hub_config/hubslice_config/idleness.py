"""When a server's GPU counts as idle, and is taken back."""

from .fields import Section


class IdleReclaim(Section):
    """Warns of an idle GPU, and then releases it."""

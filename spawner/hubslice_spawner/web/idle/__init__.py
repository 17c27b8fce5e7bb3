"""Servers' reports of their use, and keeping an idle one."""

from ..paths import USER
from .keeping import KeepHandler, KeepPage
from .reports import UsageHandler

ROUTES: list[tuple[str, type]] = [
    (f"{USER}/usage", UsageHandler),
    (f"{USER}/keep", KeepHandler),
    ("/hubslice/keep", KeepPage),
]

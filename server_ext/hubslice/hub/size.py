"""The limits that the hub says this server has, for when no cgroup tells them."""

import math

from hubslice.hub.account import Account
from hubslice.measure.host import Limits

WATCHED_FRESH_SECONDS = 8
IDLE_FRESH_SECONDS = 60


def limits_of(account: Account, *, needed: bool, watched: bool) -> Limits | None:
    """Never waits for the hub, and asks it only if the answer is `needed`."""
    fresh = WATCHED_FRESH_SECONDS if watched else IDLE_FRESH_SECONDS
    run = account.status.peek(fresh if needed else math.inf).field("run")
    return Limits(run["cpu"]["limit"], run["memory"]["limit"]) if run else None

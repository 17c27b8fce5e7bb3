"""Fetches a hub's history, for advice on its pools."""

import time
from collections import Counter
from datetime import UTC, datetime
from itertools import takewhile

from hubslice_cli.planning.advice import PoolAdvice, advise
from hubslice_cli.planning.demand import uses_in
from hubslice_cli.planning.drafts import counted
from hubslice_cli.planning.node_dumps import Node
from hubslice_config import Catalog
from hubslice_config.periods import seconds

from .hub_client import HubClient

_DAY = 86_400
_USUAL_CYCLE_DAYS = 7


def advice_from(
    hub: HubClient, catalog: Catalog, nodes: list[Node] | None, days: int
) -> tuple[list[PoolAdvice], list[str]]:
    """For each pool, and notes on what it rests on."""
    now = int(time.time())
    since = now - days * _DAY
    # The hub's days begin in its own time zone, so one more is asked for.
    rows = list(hub.ledger(since=datetime.fromtimestamp(since - _DAY, UTC).date()))
    recent = takewhile(lambda entry: seconds(entry["at"]) >= since, hub.interventions())
    refusals = [entry for entry in recent if entry["kind"] == "refusal"]
    uses = uses_in(catalog, rows, refusals, since, now)
    if not uses:
        return [], [f"Nothing ran or lacked room in the last {counted(days, 'day')}: no advice."]

    runs = [use for use in uses if not use.refused]
    notes = [f"From {counted(len(runs), 'run')} in the last {counted(days, 'day')}."]
    if now - min(use.start for use in uses) < _USUAL_CYCLE_DAYS * _DAY - _DAY:
        notes.append("They span less than a week, so wait for more before you shrink a pool.")
    if limited := Counter(refusal["cause"] for refusal in refusals)["over_quota"]:
        notes.append(f"{counted(limited, 'start')} met a quota, which no more nodes would lift.")
    if strays := sum(use.pool not in catalog.pools for use in runs):
        notes.append(f"Left out: {counted(strays, 'run')} outside the catalog's pools.")
    if nodes is None:
        notes.append("For node counts, add --nodes with the output of `kubectl get nodes -o json`.")
    return advise(catalog, uses, nodes), [" ".join(notes)]

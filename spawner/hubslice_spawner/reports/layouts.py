"""The three sheets that a report is made from."""

from .sheet import Layout

TERMS = ("team", "cost_center", "template", "pool")
MEASURED = ("cpu", "memory", "gpu")
_WHO = ("account", "user_name")

LEDGER = Layout(
    "ledger",
    {"who": _WHO, "terms": TERMS, "size": ("cpu", "gpus", "rate", "currency")},
    {"started_at": "<i8", "ended_at": "<i8"},
)
INTERVENTIONS = Layout(
    "interventions",
    {"who": _WHO, "terms": ("team", "template"), "why": ("kind", "cause", "enforced")},
    {"at": "<i8"},
)
USAGE = Layout(
    "usage",
    {"who": _WHO, "terms": TERMS},
    {"simulated": "?", "at": "<i8", "seconds": "<i4"}
    | {f"{resource}_{part}": "<f4" for resource in MEASURED for part in ("used", "reserved")},
)

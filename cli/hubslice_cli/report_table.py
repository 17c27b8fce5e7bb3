"""A report, as the hub's route gives it, in columns for a terminal."""

from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

_AMOUNTS = {"hours": "Hours", "cpu_hours": "CPU-hours", "gpu_hours": "GPU-hours"}
_SHARES = {"cpu": "CPU used", "memory": "Memory used", "gpu": "GPU used"}
_COUNTS = {"peak_servers": "Peak servers", "peak_gpus": "Peak GPUs", "refusals": "Refusals"}


def as_table(report: Mapping[str, Any]) -> str:
    by, total = report["by"].replace("_", " "), report["total"]
    rows = [
        [by.capitalize(), *_AMOUNTS.values(), *total["cost"], *_SHARES.values(), *_COUNTS.values()],
        *(_cells(row["name"] or f"(no {by})", row) for row in report["rows"]),
        _cells("Total", total),
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    ]
    last_day = date.fromisoformat(report["before"]) - timedelta(days=1)
    rule = "-" * len(lines[0])
    note = ". GPU use is simulated." if total["gpu_simulated"] else ""
    return "\n".join(
        [f"From {report['since']} to {last_day}{note}", "", *lines[:-1], rule, lines[-1]]
    )


def _cells(name: str, line: Mapping[str, Any]) -> list[str]:
    shares = (line[f"{resource}_utilisation"] for resource in _SHARES)
    return [
        name if name.isprintable() else repr(name),  # a name must not steer the terminal
        *(f"{line[field]:,.2f}" for field in _AMOUNTS),
        *(f"{Decimal(cost):,.2f}" for cost in line["cost"].values()),
        *("unknown" if share is None else f"{share:.0%}" for share in shares),
        *(f"{round(line[field], 2):,.10g}" for field in _COUNTS),
    ]

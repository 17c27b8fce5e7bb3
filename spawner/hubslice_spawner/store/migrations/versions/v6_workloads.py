"""Workloads, which take in the restarts under way, and events in place of worded notices."""

import json
import time
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"

Json = dict[str, Any]
Key = tuple[str, str]
"""An account and a server's name."""

_WAITLIST = "/line"
# Like warnings and offers, these are now worked out from the present state.
_DERIVED = ("has lost contact with its node", "if its place is still needed")


def upgrade() -> None:
    db = op.get_bind()
    workloads: dict[Key, Json] = defaultdict(dict)
    events: dict[tuple[Key, str], Json] = {}
    _convert_runs(db, workloads, events)
    _convert_restarts(db, workloads)
    _convert_notices(db, workloads, events)

    def key_columns(*more: str) -> list[sa.Column[str]]:
        # Short, since MySQL limits the length of a key.
        lengths = {"kind": 32, "account": 255, "name": 255} | dict.fromkeys(more, 32)
        return [sa.Column(name, sa.Unicode(n), primary_key=True) for name, n in lengths.items()]

    def row(key: Key, state: Json, **more: str) -> Json:
        account, name = key
        return {"kind": "notebook", "account": account, "name": name, **more} | {
            "state": json.dumps(state)
        }

    for name, columns, rows in (
        ("hubslice_workloads", key_columns(), [row(*each) for each in workloads.items()]),
        (
            "hubslice_events",
            key_columns("topic"),
            [row(key, event, topic=topic) for (key, topic), event in events.items()],
        ),
    ):
        table = op.create_table(name, *columns, sa.Column("state", sa.UnicodeText, nullable=False))
        op.bulk_insert(table, rows)
    op.drop_table("hubslice_restarts")
    op.drop_table("hubslice_notices")


def _convert_runs(
    db: sa.Connection, workloads: dict[Key, Json], events: dict[tuple[Key, str], Json]
) -> None:
    table = sa.table("hubslice_runs", sa.column("id"), sa.column("state"))
    runs = [json.loads(state) for state in db.scalars(sa.select(table.c.state)).all()]
    for run in sorted(runs, key=lambda run: run["created_at"]):
        stamp = run["stamp"]
        key, template = (stamp["account"], run["server"]), stamp.get("template", "")
        workloads[key] = {
            "template": template,
            "team": stamp.get("team"),
            "options": {"profile": template} if template else {},
            "running": not run.get("stop_code"),
            "runs": ["", stamp["run"]],
        }
        if warned := run.pop("warned", None):
            level, not_before, *code = warned  # revision 1 has no code
            if level and any(code):
                run["warnings"] = {code[0]: [level, not_before, int(time.time())]}
        if warning := run.pop("admin_warning", None):
            _, _, at, _, message = warning
            events[key, "admin_warning"] = _worded(at, stamp["run"], message)
        db.execute(table.update().where(table.c.id == stamp["run"]).values(state=json.dumps(run)))


def _convert_restarts(db: sa.Connection, workloads: dict[Key, Json]) -> None:
    for state in db.scalars(sa.text("SELECT state FROM hubslice_restarts")).all():
        old = json.loads(state)
        is_upgrade = old["request_id"] is not None
        workloads[old["account"], old["server"]]["restart"] = {
            "cause": "upgrade" if is_upgrade else "node_lost",
            "began_at": old["began_at"],
            "old_run": old["old_run"],
            "options": old["new_options"],
            "fallback": old["old_options"] if is_upgrade else None,
            "request_id": old["request_id"],
        }


def _convert_notices(
    db: sa.Connection, workloads: dict[Key, Json], events: dict[tuple[Key, str], Json]
) -> None:
    names = ("account", "server", "at", "kind", "message")
    notices = sa.table("hubslice_notices", *(sa.column(name) for name in names))
    for account, server, at, kind, message in db.execute(notices.select()).all():
        if kind in ("warning", "offer") or any(words in message for words in _DERIVED):
            continue
        key = (account, server)
        if server == _WAITLIST:
            events[(account, ""), "waitlist"] = _worded(at, "", message)
        elif kind == "stopped":
            events[key, "ending"] = _worded(at, "", message)
        else:
            run = workloads.get(key, {}).get("runs", [""])[-1]
            events[key, "restart"] = _worded(at, run, message)


def _worded(at: int, run: str, message: str) -> Json:
    return {"code": "worded", "at": at, "run": run, "facts": {"message": message}}

"""Which of a person's notices still stand."""

from typing import Any

from ..admission.gate import Gate
from ..hub.people import Person
from ..policy.grants import HOUR
from ..policy.stamp import account_scope
from ..store.journal import Notice
from ..waitlist.waitlist import NOTICES


def line_notice(gate: Gate, account: str) -> Notice | None:
    notice = gate.journal.notices_of(account).get(NOTICES)
    if notice and notice.kind == "offer":
        return notice if gate.line.number_of(account) else None
    return notice if notice and gate.clock() < notice.at + 24 * HOUR else None


def current_notices(gate: Gate, user: Any) -> list[Notice]:
    def stands(notice: Notice) -> bool:
        row = user.orm_spawners.get(notice.server)
        return row is not None and (notice.kind != "stopped" or row.server_id is None)

    account = Person.of(user).account
    of_servers = filter(stands, gate.journal.notices_of(account).values())
    stamps = gate.view.holdings.of(account_scope(account)).values()
    warnings = (run.admin_warning for stamp in stamps if (run := gate.ledger.runs.get(stamp.run)))
    return list(filter(None, [line_notice(gate, account), *of_servers, *warnings]))

"""Which of a person's notices still stand."""

from typing import Any

from ..gate import Gate
from ..people import Person
from ..store.journal import Notice


def current_notices(gate: Gate, user: Any) -> list[Notice]:
    def stands(notice: Notice) -> bool:
        row = user.orm_spawners.get(notice.server)
        return row is not None and (notice.kind != "stopped" or row.server_id is None)

    return list(filter(stands, gate.journal.notices_of(Person.of(user).account).values()))

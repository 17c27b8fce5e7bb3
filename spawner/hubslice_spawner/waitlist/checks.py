"""What a catalog has against those who are in line."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from ..hub.people import People
from ..pacing import in_turns
from ..policy.errors import Refused
from ..policy.troubles import Heading, Trouble
from ..store.waitlist import WaitlistEntry
from ..workloads.drivers import Drivers
from .prospects import Prospects, estimate_anew

_BARRED = Heading("person in line", "people in line", "be unable to start")


@dataclass
class WaitlistChecks:
    _entries: Mapping[int, WaitlistEntry]
    _people: People
    _drivers: Drivers
    _prospects: Prospects

    async def troubles(self) -> list[Trouble]:
        found = []
        async for number, entry in in_turns(self._entries.items()):
            if not (person := self._people.with_account(entry.account)):
                continue
            try:
                estimate = await estimate_anew(self._drivers, entry)
                resized = replace(entry, estimate=estimate.encode())
                obstacle = await self._prospects.obstacle(person, resized)
                why, degree = obstacle.reason if obstacle else "", 0
            except Refused:
                why, degree = "It is not on offer to them.", 1
            if why:
                found.append(
                    Trouble(_BARRED, number, f"{person.name}, for {entry.template}: {why}", degree)
                )
        return found

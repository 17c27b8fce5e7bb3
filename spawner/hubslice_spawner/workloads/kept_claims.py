"""Volume claims that outlived their user, since they may be another hub's.

No later user of that name gets one, and admins are told until each is deleted or released.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from ..cluster.pod_api import PodApi
from ..cluster.pod_watches import Json
from ..notices.alerts import Alerts
from ..store.events import Event, Events
from ..store.workloads import WorkloadKey

CLAIM = "persistentvolumeclaim"
_RELEASED = "hubslice/released"
_NOBODY, _TOPIC, _KEPT, _SETTLED = "0:", "claim", "kept", "settled"
_LOOK_SECONDS = 30
_NAMED = 5


@dataclass
class KeptClaims:
    """Each is stored as an event of an account that no user has."""

    _clock: Callable[[], int]
    _events: Events
    _pod_api: PodApi
    _alerts: Alerts

    async def keep(self, claim: Json, account: str) -> None:
        facts = {"state": _state_of(claim), "account": account}
        await self._events.record(_key_of(claim), _TOPIC, Event(_KEPT, self._clock(), facts=facts))
        self._alert()

    def is_kept_from(self, claim: Json, account: str) -> bool:
        event = self._events.get(_key_of(claim), _TOPIC)
        return bool(event and _holds(event, claim) and event.facts["account"] != account)

    async def rest(self) -> None:
        await asyncio.sleep(_LOOK_SECONDS)

    async def reconcile(self) -> None:
        for key, event in self._kept().items():
            claim = await self._pod_api.metadata_of(CLAIM, *key.name.split("/"))
            if not (claim and _holds(event, claim)) and self._events.get(key, _TOPIC) is event:
                await self._events.record(key, _TOPIC, Event(_SETTLED, self._clock()))
        self._alert()

    def _kept(self) -> dict[WorkloadKey, Event]:
        return {key: event for key, _, event in self._events.of(_NOBODY) if event.code == _KEPT}

    def _alert(self) -> None:
        names = sorted(key.name for key in self._kept())
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        message = (
            "These volume claims were not deleted with their user or server, since they may be "
            f"another hub's: {', '.join(names[:_NAMED])}{more}. A new user of the same name cannot "
            f"start until you delete the claim, or give it the annotation {_RELEASED}."
        )
        self._alerts.set("kept_claims", message if names else None)


def _key_of(claim: Json) -> WorkloadKey:
    return WorkloadKey(_TOPIC, _NOBODY, f"{claim['namespace']}/{claim['name']}")


def _state_of(claim: Json) -> list[str | None]:
    """A release from before it was kept was meant for an earlier user."""
    return [claim["uid"], claim.get("annotations", {}).get(_RELEASED)]


def _holds(event: Event, claim: Json) -> bool:
    return event.code == _KEPT and event.facts["state"] == _state_of(claim)

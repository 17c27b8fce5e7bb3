"""What a catalog has against the grants in force and the requests that wait."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hubslice_config import Catalog

from ..admission.quotas import QuotaTracker
from ..hub.people import People
from ..notices.notice import date_and_time
from ..pacing import in_turns
from ..policy.grants import Grant, Wish
from ..policy.troubles import Heading, Trouble
from ..policy.words import describe_wish
from ..store.grants import Grants
from ..store.upgrade_requests import UpgradeRequestTable

_USELESS_GRANT = Heading("grant", "grants", "be of no use")
_USELESS_REQUEST = Heading("request", "requests", "be of no use")
_SHORTER = Heading("grant of more budget", "grants of more budget", "end sooner")


@dataclass
class UpgradeChecks:
    _catalog: Callable[[], Catalog]
    _people: People
    _grants: Grants
    _requests: UpgradeRequestTable
    _quotas: QuotaTracker

    async def troubles(self) -> list[Trouble]:
        found = [it async for grant in in_turns(self._grants.all()) for it in self._of(grant)]
        async for request in in_turns(self._requests.pending.values()):
            if not self._is_on_offer(request.wish, request.account):
                detail = f"{request.user_name}: {describe_wish(request.wish)}"
                found.append(Trouble(_USELESS_REQUEST, request.id, detail))
        return found

    def _of(self, grant: Grant) -> Iterator[Trouble]:
        which = f"{self._grants.subjects.get(grant.id, '')}: {describe_wish(grant.wish)}"
        until, (kind, _, holder) = self._quotas.counts_until(grant), grant.holder.partition(":")
        if grant.wish.budget:
            end = f"until {date_and_time(until, self._catalog()).words}" if until else "no longer"
            yield Trouble(_SHORTER, grant.id, f"{which}, {end}", -(until or 0))
        elif not (until and self._is_on_offer(grant.wish, holder if kind == "account" else "")):
            yield Trouble(_USELESS_GRANT, grant.id, which)

    def _is_on_offer(self, wish: Wish, account: str) -> bool:
        """One of the hub's own profiles never is, and so no edit changes that."""
        if wish.kind != "template":
            return True
        template = self._catalog().templates.get(wish.template)
        person = self._people.with_account(account) if account else None
        if template is None or template.groups is None or person is None:
            return template is not None
        return person.is_in(*template.groups)

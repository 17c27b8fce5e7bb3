"""Where an upgrade request stands now, and what of that is news to the person who asked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hubslice_config import Catalog

from ..admission.grants import GrantsInForce
from ..admission.quotas import QuotaTracker
from ..cluster.own_pods import OwnPods
from ..hub.people import People, owner_of
from ..notices.notice import NEWS_SECONDS, Level, Notice
from ..policy.grants import HOUR, NEVER
from ..policy.stamp import NOTEBOOK
from ..policy.stops import REVOKED
from ..store.grants import Grants
from ..store.ledger import Ledger
from ..store.upgrade_requests import UpgradeRequest
from ..store.workloads import Run, Workload, WorkloadKey
from .wording import asked_instead, summary_of

_NEWS: dict[str, Level] = {
    "approved": "success",
    "denied": "warning",
    "withdrawn": "warning",
    REVOKED: "warning",
}


class Progress(NamedTuple):
    state: Literal["ready", "applying", "applied", "needs_restart"]
    message: str


class GrantEnd(NamedTuple):
    at: int
    is_use_by: bool
    """Its hours have not begun, and it lapses then unless they do."""


class RequestState(NamedTuple):
    status: str
    progress: Progress | None = None
    end: GrantEnd | None = None
    is_unanswered: bool = False
    """The hub withdrew it, since its server stopped."""

    @property
    def status_text(self) -> str:
        if self.is_unanswered:
            return "Ended unanswered"
        return "Waiting for approval" if self.status == "pending" else self.status.capitalize()


@dataclass
class RequestStates:
    _catalog: Callable[[], Catalog]
    _clock: Callable[[], int]
    _people: People
    _ledger: Ledger
    _table: Grants
    _grants: GrantsInForce
    _quotas: QuotaTracker
    _pods: OwnPods

    def of(self, request: UpgradeRequest) -> RequestState:
        grant, now = self._table.get(request.grant_id, request.account), self._clock()
        ends_at = self._quotas.counts_until(grant) if grant else None
        if request.grant_id and ends_at is None:
            return RequestState(REVOKED if request.grant_ending == REVOKED else "expired")
        if request.status != "approved":
            by_hub = request.status == "withdrawn" and not request.decided_by
            return RequestState(request.status, is_unanswered=by_hub)
        run, end = self._current_run(request), None
        if grant and ends_at and ends_at != NEVER:
            if grant.first_used_at is not None or grant.wish.budget:
                end = GrantEnd(ends_at, is_use_by=False)
            else:  # a renewal begins when the grant before it ends
                ends = self._grants.ends_for(run, owner_of(self._people, run), now) if run else {}
                end = GrantEnd(ends.get(grant.id, ends_at), grant.id not in ends)
        return RequestState(request.status, self._progress(request, run), end)

    def news_of(self, request: UpgradeRequest, state: RequestState) -> Notice | None:
        """Not of their own withdrawal, nor of an expiry, which is warned of."""
        at = request.grant_ended_at if state.status == REVOKED else request.decided_at
        if state.status not in _NEWS or at is None or self._clock() >= at + NEWS_SECONDS:
            return None
        is_verdict, catalog = state.status in ("approved", "denied"), self._catalog()
        if state.status != REVOKED and (
            request.dismissed or not (is_verdict or state.is_unanswered)
        ):
            return None
        by = f" by {request.decided_by}" if is_verdict and request.decided_by else ""
        words = [f"{state.status_text}{by}: {summary_of(request.wish, catalog)}."]
        if is_verdict and (asked := asked_instead(request, catalog)):
            words.append(f"You asked for {asked}.")
        words += [state.progress.message] if state.progress else []
        if state.is_unanswered:
            words.append(request.message)
        elif request.message and is_verdict:
            words.append(f"\u201c{request.message}\u201d")
        stage = state.progress.state if state.progress else state.status
        key, level = f"request:{request.id}:{request.created_at}:{stage}", _NEWS[state.status]
        return Notice(key, at, "info", level, stage, (" ".join(words),), is_news=True)

    def _progress(self, request: UpgradeRequest, run: Run | None) -> Progress | None:
        """None if nothing is left to say."""
        wish, is_old = request.wish, self._clock() > request.created_at + HOUR
        if wish.kind == "budget" or (is_old and not request.grant_id):
            return None
        if wish.kind == "template":
            if run is None:
                return Progress("ready", "Pick it when you start your server.")
            if runs_as_asked(request, run, self._ledger.workload(run.workload)):
                return Progress("applied", "Your server has it.")
            return Progress("needs_restart", "It takes a restart, whenever you choose.")
        pod = self._pods.by_run.get(run.id) if run else None
        if not (run and pod and run.stamp.template == wish.template):
            return None
        if pod.actual_size.has(wish):
            return Progress("applied", "Your server has it.")
        if cause := run.unmet.get(request.grant_id or 0):
            advice = "A restart can apply it, whenever you choose."
            return Progress("needs_restart", f"{cause} {advice}")
        return Progress("applying", "Resizing your server. Kernels keep running.")

    def _current_run(self, request: UpgradeRequest) -> Run | None:
        workload = self._ledger.workload(WorkloadKey(NOTEBOOK, request.account, request.server))
        return self._ledger.runs.get(workload.last_run)


def runs_as_asked(request: UpgradeRequest, run: Run, workload: Workload) -> bool:
    """With the request's template and choices, or with others that its owner made on its grant."""
    if run.stamp.template != request.wish.template:
        return False
    is_on_grant = request.grant_id is not None and request.grant_id == run.grant_id
    return is_on_grant or all(workload.options.get(k) == v for k, v in request.wish.choices)

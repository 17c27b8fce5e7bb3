"""When the charge of a run on a lost node pauses, and from when it goes on."""

from collections.abc import Container

from msgspec.structs import replace

from ..cluster.nodes import Health
from ..store.ledger import Change, Ending, Ledger
from ..store.workloads import Run

_SHORT_SILENCE_SECONDS = 120
"""One that answers within this was running all along, and was only busy or not yet asked."""
_FIRST_ASKING_SECONDS = 20


class Pauses:
    def __init__(self, ledger: Ledger, answering: Container[str], now: int) -> None:
        self._ledger, self._answering = ledger, answering
        self._all_asked_at = now + _FIRST_ASKING_SECONDS
        runs, last_seen = ledger.runs.values(), ledger.seen_at
        self._heard_at = {run.id: last_seen for run in runs if run.charged_since is not None}
        # Nobody listened while the hub was down, so that time is no silence.
        self._silent_since = {
            run.id: now - (last_seen - run.charged_until)
            for run in runs
            if run.charged_since is None and run.started_at is not None
        }

    def follow(self, run: Run, health: Health, now: int) -> Change:
        """Safe to repeat."""
        answers = run.id in self._answering
        if answers:
            self._heard_at[run.id] = now
        if run.charged_since is not None:
            if health.ready or answers:
                self._silent_since.pop(run.id, None)
                return Change(run)
            self._silent_since.setdefault(run.id, now)
            lost_at, heard_at = health.since or self._ledger.seen_at, self._heard_at.get(run.id, 0)
            if health.since and heard_at > lost_at and now < self._all_asked_at:
                return Change(run)  # it answered the hub's last process
            at = max(lost_at, heard_at, run.charged_since)
            paused = replace(run, charged_since=None, charged_until=at, parts=run.parts + 1)
            estimated = health.since is None or heard_at > lost_at
            return Change(paused, run, Ending(at, "node_lost", estimated))
        if answers and now - self._silent_since.get(run.id, now) <= _SHORT_SILENCE_SECONDS:
            return Change(replace(run, charged_since=run.charged_until))
        if answers or health.ready:
            back_at = (health.ready and health.since) or now
            return Change(replace(run, charged_since=max(back_at, run.charged_until)))
        return Change(run)

    def forget_ended(self) -> None:
        for times in (self._heard_at, self._silent_since):
            for run_id in times.keys() - self._ledger.runs.keys():
                del times[run_id]

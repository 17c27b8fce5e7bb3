"""What owners read of their workloads. `called` is such as "server thesis"."""

from hubslice_config import Catalog

from ..notices.notice import Moment, Text, date_and_time, time_of_day
from ..policy.stops import TIME_LIMIT, ComingStop, Stop
from ..policy.turns import time_in_words
from ..policy.words import duration
from ..store.events import WORDED, Event
from ..store.workloads import Run

ENDINGS = {
    "forced": "was stopped because {reason}.",
    "out_of_memory": "was killed because it ran out of memory. Pick a larger template next time.",
    "evicted": "was evicted from its node by the cluster.",
    "node_lost": "was lost with its node. You can start it again.",
    "deleted": "was removed from the cluster.",
}
_DATED = ENDINGS | {
    "restarted_for_memory": (
        "ran out of memory, and was killed and restarted. Its kernels' variables are lost."
    ),
}
_EVENTS = _DATED | {
    "stopped": "was stopped.",
    "restarting": "is being restarted.",
    "out_of_touch": (
        "has lost contact with its node, and is not charged while it stays silent. "
        "It goes on if the node comes back. To start afresh instead, stop it."
    ),
    "cut_off": (
        "still answers, but its node is cut off from the cluster. It is charged and its limits "
        "hold as usual. Save your work: the cluster may end it when the node comes back."
    ),
    "moved": "lost its node, and was started on another. What was only in its memory is gone.",
    "move_failed": "lost its node, and could not be started on another. {failure}",
    "rolled_back": "is back as it was. The change failed: {failure}",
    "upgrade_failed": "is stopped, and you can start it again. The change failed: {failure}",
    "restart_failed": "could not be restarted. If it is stopped, you can start it again.",
    "restart_dropped": (
        "is stopped, since its restart was interrupted for over an hour. You can start it again."
    ),
    "shrunk": "is back to {size}, since {reason}.",
    "admin_warning": "has a warning from an admin, {by}: {words}.",
}


def words_for(event: Event, catalog: Catalog, called: str) -> Text:
    if event.code == WORDED:
        return (event.facts["message"],)
    words = f"Your {called} {_EVENTS[event.code].format_map(event.facts)}"
    return (date_and_time(event.at, catalog), f": {words}") if event.code in _DATED else (words,)


def warning_of(coming: ComingStop, run: Run, catalog: Catalog, now: int, called: str) -> Text:
    stop = coming.stop
    outcome, advice = "stop", stop.advice or "Save your work"
    if stop.smaller_size:
        outcome = f"go back to {stop.smaller_size}"
        advice = "Save your work, in case it must stop instead"
    elif stop.code == TIME_LIMIT and run.extendable_hours:
        advice += ", or extend it"
    why = f", because {stop.reason}. {advice}."
    if stop.at <= now:
        return (f"Your {called} is due to {outcome}{why}",)
    if coming.after:  # so that it promises no time beyond that
        past = f"If your {called} runs on past ", time_of_day(coming.after, catalog)
        return *past, f", it will {outcome} at ", time_of_day(stop.at, catalog), why
    ahead = f"Your {called} will {outcome} in {duration(stop.at - now)}, at "
    return ahead, time_of_day(stop.at, catalog), why


def early_warning_of(stop: Stop, catalog: Catalog, now: int, called: str) -> Text:
    """Of a booking that was made after the start. Its seats may yet be found elsewhere."""
    until = Moment(stop.at, time_in_words(stop.at, now, catalog.time_zone))
    needed = f". It will be stopped then, if its place is still needed for {stop.subject}."
    return f"Your {called} can run until ", until, needed


def advice_on(stop: Stop, keeps_left: int | None) -> str:
    """To stand beside its countdown. `keeps_left` is None unless it is stopped as idle."""
    if stop.smaller_size:
        return "Kernels keep running, unless the server cannot shrink and is stopped."
    if not keeps_left:
        return "" if keeps_left is None else "Work in the server to keep it."
    times = "once more" if keeps_left == 1 else f"{keeps_left} more times"
    return f"Work in the server, or keep it idle {times}."


def quoted(words: str) -> str:
    """For the end of a sentence, which brings its own full stop."""
    return f"\u201c{words.removesuffix('.')}\u201d"

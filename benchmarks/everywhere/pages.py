"""The hub's pages, and what the console does to other people's requests."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from threading import Event

from .timing import ROUNDS, Timing, ms_of, timed

LAST_YEAR = f"since={date.today() - timedelta(365)}"
GROUPINGS = ("team", "cost_center", "person", "template", "pool", "kind")
OWN = {"picker": "spawn", "home": "home", "upgrade": "hubslice/upgrade", "line": "hubslice/line"}
# Each round asks for another page, whose people's budgets the hub has yet to read.
CONSOLE = {
    "pools": ["pools?page={n}", "pools?search=u{n}"],
    "servers": ["servers?page={n}", "servers?sort=memory&search=u{n}"],
    "people": ["people?page={n}", "people?search=u{n}&sort=name", "teams?page={n}"],
    "requests": ["requests?page={n}", "requests"],
    "grants": ["grants?page={n}"],
    "audit log": ["audit", "audit?user=u{n}", "audit?log=interventions&user=u{n}"],
    "reports": ["reports", "reports?by=person"],
    "schedule": ["schedule"],
    "catalog": ["catalog"],
}


def slowest(name, client, paths, goal_ms=None):
    def get(path):
        return lambda n: client.get(f"/hubslice/{path.format(n=n)}").raise_for_status()

    return max(timed(name, get(path), goal_ms) for path in paths)


def _own_pages(hub):
    """Each is someone's first visit."""
    users = [f"u{hub.size.running + number}" for number in range(ROUNDS)]
    with ExitStack() as stack:
        browsers = [stack.enter_context(hub.logged_in(user)) for user in users]
        for name, path in OWN.items():
            yield timed(
                f"Page: {name}", lambda n, p=path: browsers[n - 1].get(f"/{p}").raise_for_status()
            )


@contextmanager
def _someone_else_asking(hub, times):
    """For their quota, 20 times a second."""
    done = Event()

    def ask():
        while not done.wait(0.05):
            times.append(ms_of(hub.quota, "u0"))

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            yield
        finally:
            done.set()
        asking.result()


def _console(hub):
    quiet, busy = [], []
    with _someone_else_asking(hub, quiet):
        time.sleep(10)
    a_leads = [paths[0] for name, paths in CONSOLE.items() if name not in ("grants", "catalog")]
    years = [f"reports?{LAST_YEAR}&by={by}" for by in GROUPINGS]
    with (
        hub.logged_in("admin") as admin,
        hub.logged_in("u1") as lead,
        _someone_else_asking(hub, busy),
    ):
        for name, paths in CONSOLE.items():
            yield slowest(f"Console: {name}", admin, paths, 200)
        yield slowest("Console: a lead's slowest page", lead, a_leads, 200)
        yield slowest("Console: a year's report", admin, years, 1000)
    usual, meanwhile = (statistics.quantiles(times, n=20)[-1] for times in (quiet, busy))
    yield Timing("Someone else's request, 95th percentile: console closed", usual)
    yield Timing("Someone else's request, 95th percentile: console in use", meanwhile)


def timings(hub):
    yield from _own_pages(hub)
    yield from _console(hub)

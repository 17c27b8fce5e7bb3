"""What the hub's own pages tell a person while they are open: notices, and their place in line."""

import uuid
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup
from msgspec import Struct

from ..hub.people import person_of
from ..notices.notice import Notice
from ..parts import Parts
from ..policy.grants import HOUR
from ..policy.idle import IDLE
from ..policy.stops import TIME_LIMIT
from ..policy.words import exact_duration
from ..store.workloads import Run
from .answers.common import Html
from .assets import static_url, templates
from .callers import polling_pace

_THIS_PROCESS = uuid.uuid4().hex[:8]
_IN_LINE_SECONDS, _USUAL_SECONDS = 2, 4
_macros: Any = templates.get_template("banner.html").module


class Banner(Struct):
    """`title` is a few words for the browser's tab, or empty.

    `server` changes when the page of a start is out of date, as it is after a restart of the hub.
    """

    html: Html
    title: str
    server: str
    next_seconds: int


class Action(NamedTuple):
    label: str
    url: str
    is_button: bool = True
    posts: dict[str, float | str] | None = None
    """With these, one click does it. Without JavaScript, the page at `url` has the same button."""


async def banner_of(parts: Parts, spawner: Any) -> Banner:
    person = person_of(spawner.user)

    def link(page: str, **query: str) -> str:
        return f"{spawner.hub.base_url}hubslice/{page}?{urlencode(query | {'for': person.name})}"

    notices = await parts.notices.for_pages(person)
    place, title = place_in_words(parts, person.account)
    shown = [(notice, list(_actions(parts, person.account, notice, link))) for notice in notices]
    html = _macros.notices(shown, place, link("line")).strip() if shown or place else ""
    # Only here does the hub's own stream of progress say nothing.
    detail = spawner.start_progress.last_message if spawner.pending == "check" else ""
    server = f"{_THIS_PROCESS} {spawner.pending} {spawner.ready} {spawner.out_of_touch} {detail}"
    pace = max(polling_pace(len(parts.pods.by_key), False, float("inf")), _USUAL_SECONDS)
    return Banner(Markup(html), title, server, _IN_LINE_SECONDS if title else pace)


async def render_banner(parts: Parts, spawner: Any) -> Markup:
    hub_url, query = spawner.hub.base_url, urlencode({"server": spawner.name})
    url = f"{hub_url}api/hubslice/users/{spawner.user.escaped_name}/banner?{query}"
    banner = await banner_of(parts, spawner)
    return Markup(_macros.live(banner, url, static_url(hub_url, "banner.js")))


def place_in_words(parts: Parts, account: str) -> tuple[str, str]:
    """A sentence, where no notice tells of it, and the words for a tab's title."""
    waitlist = parts.waitlist
    if (number := waitlist.number_of(account)) is None:
        return "", ""
    entry = waitlist.entries[number]
    if waitlist.is_taking_turn(entry):
        return "", "Starting"
    if entry.held_until:
        return "", "Your turn"
    position = waitlist.positions().get(number)
    at, server = f"number {position} " if position else "", entry.name
    words = f"You are {at}in line for {parts.catalog.title_of(entry.template)}"
    words += f", with server {server}." if server else "."
    return words, f"{at}in line".capitalize()


def _actions(
    parts: Parts, account: str, notice: Notice, link: Callable[..., str]
) -> Iterator[Action]:
    if notice.workload is None:
        entry = parts.waitlist.entry_of(account) if notice.kind == "offer" else None
        if (
            entry
            and parts.waitlist_actions.is_stopped(entry)
            and not parts.waitlist.is_starting(entry)
        ):
            # The picker around it may show another server, and another team.
            label = f"Start it as server {entry.name}" if entry.name else "Start it"
            label += f", paid by {team}" if (team := entry.options.get("team")) else ""
            yield Action(label, link("line"), posts={"action": "start", "server": entry.name})
        yield Action("Open the waitlist", link("line"), is_button=False)
    elif notice.kind == "warning":
        run = parts.ledger.runs.get(parts.ledger.workload(notice.workload).last_run)
        if run and (remedy := _remedy(parts, notice, run, partial(link, server=run.name))):
            yield remedy._replace(label=f"{remedy.label}: {run.name}") if run.name else remedy


def _remedy(parts: Parts, notice: Notice, run: Run, link: Callable[..., str]) -> Action | None:
    """What would put a warning's stop off."""
    if notice.code == IDLE and parts.usage.keeps_left(run, parts.clock()):
        return Action("Keep it", link("keep"), posts={})
    if notice.code == TIME_LIMIT and (hours := min(run.extendable_hours, 1)):
        label = f"Extend by {exact_duration(hours * HOUR)}"
        return Action(label, link("extend"), posts={"hours": hours, "key": run.extension_key})
    if notice.upgrade:
        label = f"Ask for more {'budget' if notice.upgrade == 'budget' else 'time'}"
        return Action(label, link("upgrade", what=notice.upgrade))
    return None

"""The lines that the Waitlist page offers a person."""

import json
from typing import Any, NamedTuple
from urllib.parse import urlencode

from pydantic import Json

from ...hub.people import person_of
from ...hub.servers import has_server
from ...kinds.notebook.offers import offers_for
from ...parts import Parts
from ...policy.decision import Decision, State, capacity_of
from ...store.waitlist import WaitlistEntry
from ..access import spawner_of
from ..forms import Lenient, Name, Options
from ..picker import Judged, judge
from ..picker_choices import picker_url
from ..sizes import size_label


class LineQuery(Lenient):
    """From the picker's link, or from a form that was refused."""

    template: Name = ""
    server: Name = ""
    team: Name = ""
    options: Json[Options] | Options = {}
    auto_start: bool = False

    @property
    def paying(self) -> str:
        return self.team or str(self.options.get("team") or "")

    @property
    def choices(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if value and name != "team"}

    def server_or(self, name: str) -> str:
        """An empty one that is named is the default server."""
        return self.server if "server" in self.model_fields_set else name

    def query(self) -> str:
        fields = self.model_dump(exclude_unset=True)
        return urlencode(fields | ({"options": json.dumps(self.options)} if self.options else {}))

    def differs_from(self, entry: WaitlistEntry) -> bool:
        options = self.choices | {"profile": self.template}
        options |= {"team": self.paying} if self.paying else {}
        is_same = all(str(entry.options.get(name)) == str(it) for name, it in options.items())
        return not is_same or self.server != entry.name


class Line(NamedTuple):
    name: str
    title: str
    size: str
    decision: Decision
    options: str
    can_join: bool
    picker_url: str
    """Empty while the server runs."""


class Lines(NamedTuple):
    lines: list[Line] = []
    paying: list[str] = []


def with_lost_place(parts: Parts, user: Any, asked: LineQuery) -> LineQuery:
    """Where they name no template, a place that they have just lost is offered as it was."""
    if asked.template:
        return asked
    lost = parts.waitlist_notices.lost_place(person_of(user).account)
    if lost and has_server(user, name := lost[0].name) and asked.server_or(name) == name:
        options = user.spawner.hubslice.retired_names.options(lost[1])
        return LineQuery(template=options.pop("profile"), server=name, options=options)
    return asked if has_server(user, asked.server) else LineQuery()


async def lines_for(parts: Parts, user: Any, wanted: LineQuery, has_place: bool) -> Lines:
    """The one that they asked about comes first. With a place, they are shown no other."""
    # A server that joining would add has the same menu as the default one, and nothing to stop.
    exists = has_server(user, wanted.server)
    spawner = await spawner_of(user, wanted.server if exists else "")
    offers = await offers_for(spawner, {wanted.template: wanted.choices})
    quota, judged = await judge(parts, spawner, offers, wanted.paying, in_line=exists)
    pod = parts.pods.by_key.get(spawner.pod_key) if exists and spawner.active else None

    def line(entry: Judged) -> Line:
        offer, size, decision = entry
        name = offer.candidate.name
        choices = wanted.choices if name == wanted.template else {}
        options = choices | {"profile": name, "team": next(iter(quota.teams), None)}
        # For a server that runs, the line is also the way into a place that is free.
        is_free = decision.state is State.AVAILABLE and bool(pod or has_place)
        can_join = is_free or _has_line(decision)
        link = "" if pod else picker_url(spawner, wanted.server, options)
        about = (name, offer.title, size_label(size).summary)
        return Line(*about, decision, json.dumps(choices), can_join, link)

    others = [it for it in judged if not (pod and pod.stamp.template == it.offer.candidate.name)]
    first = [it for it in others if it.offer.candidate.name == wanted.template]
    full = [it for it in others if not has_place and it not in first and _is_full(parts, it)]
    return Lines(list(map(line, first + full)), list(quota.teams))


def _has_line(decision: Decision) -> bool:
    return bool(decision.position) and decision.state is State.FULL


def _is_full(parts: Parts, entry: Judged) -> bool:
    """Also where they could not join, since the page should say why."""
    if entry.decision.state is State.OVER_QUOTA:
        return capacity_of(*parts.admission.assess(entry.offer.candidate)).state is State.FULL
    return _has_line(entry.decision)

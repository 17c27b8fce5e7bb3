"""The picker: the hub's spawn form, and the parts of it that change while it is open."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup

from hubslice_config import Catalog, Template
from hubslice_config.quantities import GIB, format_bytes, format_cores, format_number

from ..admission.sizing import Sized
from ..cluster.effective_pod import EffectivePod
from ..hub.people import person_of
from ..kinds.notebook.menu import choices_in, paying_team
from ..kinds.notebook.offers import Offer, offers_for
from ..parts import Parts
from ..policy.decision import Decision, MainSize, State
from ..policy.people import teams_of
from ..policy.quota import QuotaStatus
from ..policy.stops import TIME_LIMIT
from ..policy.words import duration, exact_duration
from .answers.quota import QuotaGroup
from .assets import static_url, templates
from .banner import render_banner
from .picker_choices import Entry, as_typed, preselect, remembered
from .sizes import SizeLabel, bounded_groups, size_label

_FILTER_FROM = 10
_CARDS_KEPT = 8
_AMOUNTS: dict[str, Callable[[Any], str]] = {"cpu": format_cores, "memory": format_bytes}
_macros: Any = templates.get_template("picker_parts.html").module


class Link(NamedTuple):
    label: str
    url: str


class Judged(NamedTuple):
    offer: Offer
    size: Sized
    decision: Decision


class Judgement(NamedTuple):
    quota: QuotaStatus
    offers: list[Judged]


class LiveParts(NamedTuple):
    quota: Markup
    cards: dict[str, str]


async def judge(
    parts: Parts, spawner: Any, offers: list[Offer], team: str | None = None, in_line: bool = False
) -> Judgement:
    """What each offer's start would be told now. Without a `team`, the last one pays.

    `in_line`: as the waitlist judges it, which leaves a running server out of their quota.
    """
    person = person_of(spawner.user)
    named = team or spawner.last_options.get("team")
    payers = await parts.quotas.payers(
        person, paying_team(teams_of(parts.catalog, person), named, insist=False)
    )
    # A pod that outlived its server is taken up or replaced by the next start.
    with (
        nullcontext()
        if spawner.active
        else parts.reservations.replacing(spawner.pod_key, person.account)
    ):
        without = parts.reservations.without_quota_of(spawner.pod_key, person.account)
        with without if in_line else nullcontext():
            quota = parts.quotas.status(payers)
        judged = [_judged(parts, offer, quota) for offer in offers]
    return Judgement(quota, judged)


def _judged(parts: Parts, offer: Offer, quota: QuotaStatus) -> Judged:
    size = parts.admission.size(offer.candidate, quota)
    decision = parts.admission.decide(offer.candidate, quota)
    if decision.lowered:
        size = size._replace(pod=_with_limits(size.pod, decision.lowered))
    return Judged(offer, size, decision)


@lru_cache(maxsize=4096)
def _with_limits(pod: EffectivePod, lowered: tuple[MainSize, ...]) -> EffectivePod:
    """Only those that it states. The card's terms name the others."""
    limits = dict(pod.limits)
    for resource, _, limit in lowered:
        if limit and resource in pod.main_limits:
            unit = 1000 if resource == "cpu" else 1
            limits[resource] -= pod.main_limits[resource] - int(limit * unit)
    return dataclasses.replace(pod, limits=limits)


def live_parts(judgement: Judgement, catalog: Catalog, spawner: Any, viewer: Any) -> LiveParts:
    """The links lead to the viewer's own pages, so an admin on another's picker gets none."""
    is_owner = viewer is None or viewer.kind != "user" or viewer.name == spawner.user.name
    cards: dict[str, str] = {}
    team = next(iter(judgement.quota.teams), None)
    for offer, size, decision in judgement.offers:
        terms = [f"{decision.note}."] if decision.note else []
        if stop := decision.stop:
            is_chosen = stop.code == TIME_LIMIT or (
                decision.grant and not decision.grant.first_used_at and stop.code == "grant"
            )
            after = (exact_duration if is_chosen else duration)(stop.at - judgement.quota.now)
            terms.append(f"Stops after {after}, when {stop.reason}.")
        if decision.lowered:
            amounts = (_AMOUNTS[it.resource](it.limit) for it in decision.lowered)
            terms.append(f"Your quota limits it to {' and '.join(amounts)}.")
        if catalog.currency and (rate := size.ask.charge["cost"]):
            costs = "Costs up to" if size.priced.is_highest else "Costs"
            terms.append(f"{costs} {_price(float(rate))} {catalog.currency} an hour.")
        shown = decision._replace(stop=None) if stop else decision
        link, page = None, f"{spawner.hub.base_url}hubslice"
        if is_owner and decision.requestable:
            wanted = {"what": f"template:{offer.candidate.name}", "server": spawner.name}
            wanted |= {"team": team} if team else {}
            wanted |= {"options": json.dumps(choices)} if (choices := _choices(offer)) else {}
            link = Link("Request upgrade", f"{page}/upgrade?{urlencode(wanted)}")
        elif is_owner and decision.position and decision.state is State.FULL:
            choices = _choices(offer) | {"team": team}
            wanted = {"template": offer.candidate.name, "server": spawner.name}
            query = urlencode(wanted | {"options": json.dumps(choices)})
            label = f"Join the line as number {decision.position}"
            link = Link("See your place" if decision.in_line else label, f"{page}/line?{query}")
        cards[offer.candidate.name] = _live_part(size_label(size), shown, " ".join(terms), link)
    return LiveParts(_meters(bounded_groups(judgement.quota, catalog)), cards)


def _choices(offer: Offer) -> dict[str, Any]:
    chosen = choices_in(offer.profile, offer.options)
    return {name: value for name, value in chosen.items() if name != "profile"}


def _price(rate: float) -> str:
    """Below a tenth, with up to four decimals."""
    return f"{rate:.2f}" if rate >= 0.1 else f"{rate:.4f}".removesuffix("0").removesuffix("0")


@lru_cache(maxsize=4096)
def _live_part(size: SizeLabel, decision: Decision, terms: str, link: Link | None) -> Markup:
    return Markup(_macros.live(size, decision, terms, link))


@lru_cache(maxsize=1024)
def _meters(shown: tuple[QuotaGroup, ...]) -> Markup:
    return Markup(_macros.meters(shown))


async def render_team_choice(spawner: Any) -> str:
    """Empty, unless the person is in several teams."""
    if not spawner.hubslice.catalog.teams:
        return ""
    parts = await spawner.hubslice.parts()
    teams = teams_of(parts.catalog, person_of(spawner.user))
    paying = paying_team(teams, remembered(parts, spawner).team, insist=False)
    return templates.get_template("team_choice.html").render(teams=teams, paying=paying).strip()


async def render_picker(spawner: Any) -> str:
    parts = await spawner.hubslice.parts()
    known = remembered(parts, spawner)
    offers = await offers_for(spawner, known.options)
    judgement = await judge(parts, spawner, offers, known.team)
    live = live_parts(
        judgement, parts.catalog, spawner, spawner.handler and spawner.handler.current_user
    )
    entries = [
        Entry(offer.candidate.name, bool(offer.profile.get("default")), size.ask.charge, decision)
        for offer, size, decision in judgement.offers
    ]
    selected = preselect(entries, known)
    categories: dict[str, list[str]] = {}
    for offer, size, _ in judgement.offers:
        name = offer.candidate.name
        template = parts.catalog.templates.get(name)
        category = (template and template.category) or ("GPU" if size.ask.charge["gpus"] else "CPU")
        card = _card(offer, template, live.cards[name], name == selected)
        categories.setdefault(category, []).append(card)

    hub_url = spawner.hub.base_url
    server = urlencode({"server": spawner.name})
    return templates.get_template("picker.html").render(
        categories={name: Markup("".join(cards)) for name, cards in categories.items()},
        quota=live.quota,
        team_choice=Markup(await render_team_choice(spawner)),
        server=spawner.name,
        banner=await render_banner(parts, spawner),
        filterable=len(offers) >= _FILTER_FROM,
        live_url=f"{hub_url}api/hubslice/users/{spawner.user.escaped_name}/picker?{server}",
        style_url=static_url(hub_url, "hubslice.css"),
        script_url=static_url(hub_url, "picker.js"),
    )


def _card(offer: Offer, template: Template | None, live: str, checked: bool) -> str:
    # Rendering forty cards would take longer than the rest of the page.
    key = (live, checked)
    if key not in offer.rendered:
        if len(offer.rendered) >= _CARDS_KEPT:
            offer.rendered.clear()
        ranges = _ranges(template, offer.options) if template else []
        offer.rendered[key] = str(_macros.card(offer.profile, offer.options, ranges, live, checked))
    return offer.rendered[key]


def _ranges(template: Template, options: Mapping[str, Any]) -> list[dict[str, str]]:
    fields = []
    for name, label, size, unit in (
        ("cpu", "Cores", template.cpu, 1),
        ("memory", "GiB", template.memory, GIB),
    ):
        if size and size.min and size.max:
            low, high, usual = (
                format_number(amount / unit, 10)
                for amount in (size.min, size.max, size.default or size.min)
            )
            value = as_typed(name, options.get(name)) or usual
            fields.append({"name": name, "label": label, "min": low, "max": high, "value": value})
    return fields

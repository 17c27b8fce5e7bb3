"""The picker: the hub's spawn form, and the parts of it that change while it is open."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup

from hubslice_config import Template
from hubslice_config.quantities import GIB, format_number

from ..gate import Gate, Person
from ..policy.decision import Decision, State
from ..policy.quota import Limit
from ..spawning.seams import KubeSpawnerSeams, Offer
from .assets import static_url, templates
from .sizes import SizeLabel, meter, size_label

_FILTER_FROM = 10
_parts: Any = templates.get_template("picker_parts.html").module


class Judged(NamedTuple):
    offer: Offer
    size: SizeLabel
    decision: Decision


class Judgement(NamedTuple):
    limits: Sequence[Limit]
    offers: list[Judged]


def judge(gate: Gate, spawner: KubeSpawnerSeams, offers: list[Offer]) -> Judgement:
    """What each offer's start would be told now."""
    person = Person.of(spawner.user)
    # A pod that outlived its server is replaced by the next start.
    with nullcontext() if spawner.active else gate.view.replacing(spawner.pod_key, person.name):
        standing = gate.standing(person)
        judged = [
            Judged(o, size_label(gate.size(o.candidate)), gate.decide(o.candidate, standing))
            for o in offers
        ]
    return Judgement(standing.limits, judged)


def live_parts(judgement: Judgement) -> dict[str, Any]:
    cards = {
        offer.candidate.name: _live_part(size, decision._replace(grant=None), bool(decision.grant))
        for offer, size, decision in judgement.offers
    }
    return {"quota": _meters(tuple(judgement.limits)), "cards": cards}


@lru_cache(maxsize=4096)
def _live_part(size: SizeLabel, decision: Decision, granted: bool) -> Markup:
    return Markup(_parts.live(size, decision, granted))


@lru_cache(maxsize=1024)
def _meters(limits: tuple[Limit, ...]) -> Markup:
    return Markup(_parts.meters([meter(limit) for limit in limits if limit.limit is not None]))


async def render_picker(spawner: KubeSpawnerSeams) -> str:
    gate = await spawner.hubslice.gate()
    saved = spawner.user_options or {}
    last = saved.get("profile") if isinstance(saved.get("profile"), str) else None
    offers = await spawner.offers({last: saved} if last and len(saved) > 1 else {})
    judgement = judge(gate, spawner, offers)
    live = live_parts(judgement)
    selected = _preselect(judgement.offers, last)

    categories: dict[str, list[str]] = {}
    for offer, size, _ in judgement.offers:
        name = offer.candidate.name
        template = gate.catalog.templates.get(name)
        category = (template and template.category) or ("GPU" if size.gpu else "CPU")
        card = _card(offer, template, live["cards"][name], name == selected)
        categories.setdefault(category, []).append(card)

    hub_url = spawner.hub.base_url
    server = urlencode({"server": spawner.name})
    return templates.get_template("picker.html").render(
        categories={name: Markup("".join(cards)) for name, cards in categories.items()},
        quota=live["quota"],
        filterable=len(offers) >= _FILTER_FROM,
        live_url=f"{hub_url}api/hubslice/users/{spawner.user.escaped_name}/picker?{server}",
        style_url=static_url(hub_url, "hubslice.css"),
        script_url=static_url(hub_url, "picker.js"),
    )


def _preselect(judged: list[Judged], last: str | None) -> str | None:
    def preference(entry: Judged) -> tuple[bool, ...]:
        name, state = entry.offer.candidate.name, entry.decision.state
        remembered = name == last and state is not State.ON_REQUEST
        return remembered, bool(entry.offer.profile.get("default"))

    return max(judged, key=preference).offer.candidate.name if judged else None


def _card(offer: Offer, template: Template | None, live: Markup, checked: bool) -> str:
    # Rendering forty cards would take longer than the rest of the page.
    key = (live, checked)
    if offer.rendered.get("key") != key:
        ranges = _ranges(template, offer.options) if template else []
        html = _parts.card(offer.profile, offer.options, ranges, live, checked)
        offer.rendered.update(key=key, html=str(html))
    return str(offer.rendered["html"])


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
            value = str(options.get(name) or usual)
            fields.append({"name": name, "label": label, "min": low, "max": high, "value": value})
    return fields

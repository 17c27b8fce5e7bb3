"""The inbox of admins and team leads."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

from markupsafe import Markup
from msgspec.structs import asdict
from pydantic import Field
from tornado import web

from hubslice_config.quantities import GIB, format_bytes, format_cores, format_number

from ..kinds.notebook.offers import offers_for
from ..pacing import in_turns
from ..parts import Parts
from ..policy.errors import Refused
from ..policy.words import count
from ..store.upgrade_requests import UpgradeRequest
from ..upgrades.requests import Asker
from . import actions
from .access import parts_of, require_decider
from .answers.quota import QuotaGroup
from .answers.upgrades import Request
from .askers import asker_behind
from .console.listing import Listing, names_of
from .console.viewer import Viewer
from .forms import Answer, message_of, parse
from .page_handler import PageHandler, query_string
from .request_models import request_model
from .sizes import as_a_lead_sees, bounded_groups, size_label


class _InboxQuery(Listing):
    limit: Annotated[int, Field(gt=0, le=50)] = 10


class _Pending(Request):
    """With the size asked for, what is free and the person's quota, as far as they exist."""

    memory_gib: str
    peaks: list[str]
    groups: tuple[QuotaGroup, ...] = ()
    menu: list[str] = []
    free: int | None = None
    size: str = ""
    choices: list[str] = []
    problem: str | None = None


class _Refusal(NamedTuple):
    request_id: int
    why: str
    typed: dict[str, str]


class _Inbox(PageHandler):
    async def show_inbox(self, refused: _Refusal | None = None) -> None:
        decider, parts = await require_decider(self), await parts_of(self)
        query, inbox = self.query(_InboxQuery), parts.deciders.inbox(decider)
        found = [
            r
            for r in inbox
            if query.finds(r.user_name, r.team, *names_of(parts.catalog, r.wish.template))
        ]
        viewer = await Viewer.of(self)
        pending = [await self._describe(viewer, r) async for r in in_turns(query.page_of(found))]
        decided = await parts.request_table.recently_decided(decider.teams)
        await self.show(
            "requests",
            query=query,
            refused=refused,
            found=query.extent(found),
            pending=pending,
            decided=[request_model(request, parts, self.hub.base_url) for request in decided],
        )

    async def _describe(self, viewer: Viewer, request: UpgradeRequest) -> _Pending:
        parts, wish = viewer.parts, request.wish
        model = _Pending(
            **asdict(request_model(request, parts, self.hub.base_url)),
            memory_gib=format_number(wish.memory / GIB, 10) if wish.memory else "",
            peaks=list(_peaks(request.peak)),
        )
        try:
            asker = await asker_behind(self, request)
            payers = await parts.quotas.payers(asker.person, [asker.team] if asker.team else [])
            quota = parts.quotas.status(payers)
            if not viewer.is_admin:
                quota = quota._replace(limits=as_a_lead_sees(quota.limits, viewer.groups))
            model.groups = bounded_groups(quota, parts.catalog)
            model.menu = list(asker.menu)
            if wish.kind != "budget":
                candidate = parts.upgrade_requests.candidate(asker, wish)
                with parts.reservations.replacing(asker.pod_key, request.account):
                    model.free = parts.admission.assess(candidate)[1].free
                model.size = size_label(parts.sizer.size(candidate)).summary
                if wish.kind == "template":
                    model.choices = await self._choices(parts, asker, wish.template)
        except Refused as error:
            model.problem = str(error)
        except web.HTTPError as error:
            model.problem = message_of(error)
        except Exception:  # one person's profile list must not take the page from all the others
            self.log.warning("Cannot describe request %s", request.id, exc_info=True)
        return model

    async def _choices(self, parts: Parts, asker: Asker, name: str) -> list[str]:
        """A grant covers the template however large its owner makes it, so the inbox says how."""
        template, choices = parts.catalog.templates.get(name), []
        if template and template.cpu and template.cpu.max:
            choices.append(f"up to {format_cores(template.cpu.max)}")
        if template and template.memory and template.memory.max:
            choices.append(f"up to {format_bytes(template.memory.max)}")
        offers = await offers_for(self.find_user(asker.person.name).spawner)
        profile = next(offer.profile for offer in offers if offer.candidate.name == name)
        for key, option in profile.get("profile_options", {}).items():
            labels = (str(c.get("display_name", slug)) for slug, c in option["choices"].items())
            choices.append(
                Markup(f"{option.get('display_name', key)} ({', '.join(labels)})").striptags()
            )
        return choices


def _peaks(peak: dict[str, float]) -> Iterator[str]:
    if "cpu" in peak:
        yield count(round(peak["cpu"], 2), "core")
    for name, words in (("memory", "memory"), ("gpu_memory", "GPU memory")):
        if name in peak:
            yield f"{format_bytes(int(peak[name]))} of {words}"


class InboxPage(_Inbox):
    @web.authenticated
    async def get(self) -> None:
        await self.show_inbox()


class VerdictForm(_Inbox):
    """Its query is the inbox's, so that the decider stays on their page of it."""

    @web.authenticated
    async def get(self, _request_id: str, _action: str) -> None:
        """A refusal is shown at this address, and its search and pages lead from here."""
        await require_decider(self)
        self.go_to(f"requests{query_string(self.query(_InboxQuery))}")

    @web.authenticated
    async def post(self, request_id: str, action: str) -> None:
        decider, fields = await require_decider(self), self.form()
        if action == "deny":
            fields = {"message": fields.get("message", "")}
        query = self.query(_InboxQuery)
        try:
            await actions.decide(self, decider, request_id, action, parse(Answer, fields))
        except web.HTTPError as error:
            self.set_status(error.status_code)
            typed = {name: self.get_body_argument(name) for name in self.request.body_arguments}
            await self.show_inbox(_Refusal(int(request_id), message_of(error), typed))
        else:
            self.go_to(f"requests{query_string(query)}")

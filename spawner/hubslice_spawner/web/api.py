"""A person's own routes under /hub/api/hubslice: templates, quota, and the live picker."""

import asyncio
import hashlib
import time
from typing import ClassVar

from tornado import web

from ..hub.people import person_of
from ..kinds.notebook.offers import offers_for
from ..policy.people import teams_of
from .access import parts_of, require_user, spawner_of
from .answers.quota import Quota
from .answers.servers import PickerParts, Template, Templates
from .forms import PayerQuery
from .json_handler import JsonHandler
from .models import gpu_model, limit_model, stop_model
from .operation import OWNER, operation
from .picker import judge, live_parts
from .sizes import quota_groups, size_label

_LONGEST_POLL_SECONDS = 25


class TemplatesHandler(JsonHandler):
    @operation(
        "/users/{user}/templates",
        "listTemplates",
        "What each template's start would be told now",
        OWNER,
        query=PayerQuery,
    )
    async def get(self, name: str) -> Templates:
        user, query = require_user(self, name), self.query(PayerQuery)
        spawner, parts = await spawner_of(user, query.server), await parts_of(self)
        judgement = await judge(parts, spawner, await offers_for(spawner), query.team)
        templates = [
            Template(
                name=offer.candidate.name,
                state=decision.state,
                free=decision.free,
                reason=decision.reason,
                status=decision.status,
                display_name=offer.title,
                summary=size_label(size).summary,
                cpu=size.ask.charge["cpu"],
                memory=size.ask.charge["memory"],
                gpu=gpu_model(size),
                stop=stop_model(decision.stop, parts.catalog),
                startable=not decision.refused,
                requestable=decision.requestable,
                position=decision.position,
            )
            for offer, size, decision in judgement.offers
        ]
        return Templates(templates)


class QuotaHandler(JsonHandler):
    @operation(
        "/users/{user}/quota",
        "getQuota",
        "Use against each limit and budget",
        OWNER,
        errors={503: "The hub cannot reach the cluster."},
    )
    async def get(self, name: str) -> Quota:
        person, parts = person_of(require_user(self, name)), await parts_of(self)
        if not await parts.changes.until(lambda: parts.pods.live, None, 2):
            raise web.HTTPError(503, "The hub cannot reach the cluster at the moment.")

        now, limits, *_ = parts.quotas.status(
            await parts.quotas.payers(person, teams_of(parts.catalog, person))
        )
        figures = [limit_model(limit, parts.catalog) for limit in limits]
        return Quota(figures, quota_groups(limits, now, parts.catalog))


class PickerQuery(PayerQuery):
    seen: str = ""


class PickerHandler(JsonHandler):
    """The picker's changing parts, as HTML. Answers once they differ from those `seen`."""

    waiting: ClassVar[int] = 0
    _left = False

    def on_connection_close(self) -> None:
        self._left = True

    @operation(
        "/users/{user}/picker",
        "watchPicker",
        "The picker's changing parts",
        OWNER,
        query=PickerQuery,
        notes="Waits 25 s for a change from `seen`. Also takes the spawn form's `profile` fields.",
    )
    async def get(self, name: str) -> PickerParts | None:
        user, query = require_user(self, name), self.query(PickerQuery)
        spawner, parts = await spawner_of(user, query.server), await parts_of(self)
        fields = {
            # Tornado reads a query's names as Latin-1.
            field.encode("latin-1").decode(errors="replace"): self.get_query_arguments(field)
            for field in self.request.query_arguments
            if field.startswith("profile")
        }
        choices, offers, catalog = spawner.choices_in_form(fields), [], None
        deadline = time.monotonic() + _LONGEST_POLL_SECONDS
        PickerHandler.waiting += 1
        try:
            while not self._left:
                if catalog is not parts.catalog:
                    catalog = parts.catalog
                    offers = await offers_for(spawner, choices)
                judgement = await judge(parts, spawner, offers, query.team)
                live = live_parts(judgement, parts.catalog, spawner, self.current_user)
                digest = hashlib.sha256(repr(live).encode()).hexdigest()[:16]
                remaining = deadline - time.monotonic()
                if digest != query.seen or remaining <= 0:
                    return PickerParts(*live, seen=digest)
                await parts.changes.wait(seconds=remaining)
                # On a busy cluster, all open pickers together look 100 times a second at most.
                await asyncio.sleep(max(0.05, PickerHandler.waiting / 100))
        finally:
            PickerHandler.waiting -= 1
        return None

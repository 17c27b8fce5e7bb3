"""Requests and grants as the REST API and the pages give them."""

from typing import cast

from msgspec.structs import asdict

from hubslice_config import Catalog

from ..parts import Parts
from ..policy.grants import NEVER, Grant, Wish
from ..policy.people import Person
from ..store.upgrade_requests import UpgradeRequest
from ..upgrades.wording import asked_instead, summary_of, verdict_of
from .answers import upgrades as answers
from .models import iso, notice_model


def wish_model(number: int, wish: Wish, catalog: Catalog) -> answers.Wish:
    """What a request and a grant share. `number` is the id of either."""
    return answers.Wish(
        id=number,
        kind=wish.kind,
        summary=summary_of(wish, catalog),
        template=wish.template or None,
        display_name=catalog.title_of(wish.template),
        cpu=wish.cpu,
        memory=wish.memory,
        budget=wish.budget or None,
        scope=wish.scope or None,
        amount=wish.amount,
        hours=None if wish.within_quota else wish.hours,
    )


def grant_model(grant: Grant, parts: Parts, person: Person | None = None) -> answers.Grant:
    kind, _, account = grant.holder.partition(":")
    seen = (parts.grant_table.get(grant.id, account) if kind == "account" else None) or grant
    group = parts.grant_table.subjects[grant.id].removeprefix("group ")
    end = parts.quotas.counts_until(seen, person) if grant.wish.budget else seen.expires_at
    return answers.Grant(
        **asdict(wish_model(grant.id, grant.wish, parts.catalog)),
        to=parts.grant_table.subjects[grant.id],
        used=seen.first_used_at is not None,
        expires=None if end in (None, NEVER) else iso(end, parts.catalog),
        awaits_group=kind == "group" and not person and not parts.people.has_group(group),
    )


def request_model(request: UpgradeRequest, parts: Parts, hub_url: str) -> answers.Request:
    status, progress, end, _ = state = parts.request_states.of(request)
    restarts, news = (
        progress and progress.state == "needs_restart",
        parts.request_states.news_of(request, state),
    )
    return answers.Request(
        **asdict(wish_model(request.id, request.wish, parts.catalog)),
        user=request.user_name,
        team=request.team,
        server=request.server,
        reason=request.reason,
        peak=request.peak,
        status=cast(answers.RequestStatus, status),
        status_text=state.status_text,
        message=request.message,
        decided_by=request.decided_by,
        rule=request.rule,
        created=iso(request.created_at, parts.catalog),
        expires=iso(end.at, parts.catalog) if end else None,
        expires_label=("Use it by" if end.is_use_by else "Good until") if end else None,
        progress=answers.Progress(*progress) if progress else None,
        restart_url=f"{hub_url}hubslice/requests/{request.id}/restart" if restarts else None,
        news=news and notice_model(news, parts.catalog, hub_url),
        options=dict(request.wish.choices),
        asked=asked_instead(request, parts.catalog),
        verdict_text=verdict_of(request, parts.catalog),
        dismissed=request.dismissed,
        line_url=None,
    )

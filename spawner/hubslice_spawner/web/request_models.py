"""Requests and grants as the REST API and the pages give them."""

from typing import cast

from msgspec.structs import asdict

from ..admission.gate import Gate
from ..policy.grants import HOUR, Grant, Wish
from ..policy.stamp import account_scope
from ..policy.words import describe_wish
from ..store.ledger import Run
from ..store.upgrade_requests import UpgradeRequest
from .answers import upgrades as answers
from .answers.upgrades import Progress
from .models import iso


def wish_model(number: int, wish: Wish, gate: Gate) -> answers.Wish:
    """What a request and a grant share. `number` is the id of either."""
    title = gate.catalog.title_of(wish.template)
    return answers.Wish(
        id=number,
        kind=wish.kind,
        summary=describe_wish(wish, title),
        template=wish.template or None,
        display_name=title,
        cpu=wish.cpu,
        memory=wish.memory,
        budget=wish.budget or None,
        scope=wish.scope or None,
        amount=wish.amount,
        hours=wish.hours,
    )


def grant_model(grant: Grant, gate: Gate) -> answers.Grant:
    kind, _, account = grant.holder.partition(":")
    seen = (gate.grants.get(grant.id, account) if kind == "account" else None) or grant
    return answers.Grant(
        **asdict(wish_model(grant.id, grant.wish, gate)),
        to=gate.grants.subjects[grant.id],
        used=seen.first_used_at is not None,
        expires=iso(seen.expires_at, gate.catalog),
    )


def request_model(request: UpgradeRequest, gate: Gate, hub_url: str) -> answers.Request:
    grant, status = gate.grants.get(request.grant_id, request.account), request.status
    if request.grant_id and not (grant and gate.clock() < grant.expires_at):
        status = "revoked" if request.grant_ending == "revoked" else "expired"
    progress = _progress(request, gate) if status == "approved" else None
    restarts = progress is not None and progress.state == "needs_restart"
    return answers.Request(
        **asdict(wish_model(request.id, request.wish, gate)),
        user=request.user_name,
        team=request.team,
        server=request.server,
        reason=request.reason,
        peak=request.peak,
        status=cast(answers.RequestStatus, status),
        message=request.message,
        decided_by=request.decided_by,
        rule=request.rule,
        created=iso(request.created_at, gate.catalog),
        expires=iso(grant.expires_at, gate.catalog) if grant else None,
        progress=progress,
        restart_url=f"{hub_url}hubslice/requests/{request.id}/restart" if restarts else None,
    )


def _progress(request: UpgradeRequest, gate: Gate) -> Progress | None:
    """How far an approved request has come, or None if nothing is left to say."""
    wish, run = request.wish, _current_run(request, gate)
    if wish.kind == "budget" or (not request.grant_id and gate.clock() > request.created_at + HOUR):
        return None
    if wish.kind == "template":
        if run is None:
            return Progress("ready", "Pick it when you start your server.")
        if run.stamp.template == wish.template:
            return Progress("applied", "Your server has it.")
        return Progress("needs_restart", "It takes a restart, whenever you choose.")
    server = gate.server_of(run) if run else None
    if not (run and server and run.stamp.template == wish.template):
        return None
    if server.actual_size.has(wish):
        return Progress("applied", "Your server has it.")
    if cause := run.unmet.get(request.grant_id or 0):
        return Progress("needs_restart", f"{cause} A restart can apply it, whenever you choose.")
    return Progress("applying", "Resizing your server. Kernels keep running.")


def _current_run(request: UpgradeRequest, gate: Gate) -> Run | None:
    held = gate.view.holdings.of(account_scope(request.account)).values()
    runs = (gate.ledger.runs.get(stamp.run) for stamp in held)
    return next((run for run in runs if run and run.server == request.server), None)

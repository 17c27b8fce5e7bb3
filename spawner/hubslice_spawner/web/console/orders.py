"""An admin's warning to a server's owner, and order to stop it. Callers check the credentials."""

from pydantic import field_validator
from tornado import web

from ...hub.handlers import BaseHandler
from ...hub.people import owner_of
from ...parts import Parts
from ...policy.stops import Stop
from ...store.audit import Step
from ...store.events import Event
from ...store.workloads import Run
from ...workloads.events import Topic
from ...workloads.wording import quoted
from ..access import parts_of
from ..forms import Fields, Words


class Order(Fields):
    message: Words = ""

    @field_validator("message")
    @classmethod
    def _as_one_line(cls, message: str) -> str:
        return " ".join(message.split())


def run_to_act_on(parts: Parts, run_id: str) -> Run:
    """Named by its run, so that an old page cannot reach the server that came after it."""
    run = parts.ledger.runs.get(run_id)
    if run is None or (server := parts.pods.by_run.get(run.id)) is None:
        raise web.HTTPError(404, "That server is not running any more.")
    if run.stop_code or server.terminating:
        raise web.HTTPError(409, "That server is being stopped already.")
    if run.started_at is None:
        raise web.HTTPError(409, "That server is still waiting for a node.")
    return run


async def carry_out(handler: BaseHandler, action: str, run_id: str, order: Order) -> None:
    parts, by = await parts_of(handler), handler.current_user.name
    run, words = run_to_act_on(parts, run_id), order.message
    if action == "stop":
        reason = f"an admin, {by}, ordered it" + (f": {quoted(words)}" if words else "")
        await parts.stopper.force(run, Stop(parts.clock(), "admin", reason), by)
        return
    if not words:
        raise web.HTTPError(400, "message: a warning needs words for the owner")
    now, owner = parts.clock(), owner_of(parts.people, run).name
    await parts.ledger.edit({}, step=Step(now, by, "warned", owner, words, team=run.stamp.team))
    event = Event("admin_warning", now, run.id, {"by": by, "words": quoted(words)})
    await parts.events.record(run.workload, Topic.ADMIN_WARNING, event)

"""An admin's warning to a server's owner, and order to stop it. Callers check the credentials."""

from jupyterhub.handlers import BaseHandler
from pydantic import field_validator
from tornado import web

from ...admission.gate import Gate
from ...notices.notifier import Notifier
from ...policy.stops import Stop
from ...store.audit import Step
from ...store.ledger import Run
from ..access import gate_of, hubslice_of
from ..forms import Fields, Words


class Order(Fields):
    message: Words = ""

    @field_validator("message")
    @classmethod
    def _as_one_line(cls, message: str) -> str:
        return " ".join(message.split())


def run_to_act_on(gate: Gate, run_id: str) -> Run:
    """Named by its run, so that an old page cannot reach the server that came after it."""
    run = gate.ledger.runs.get(run_id)
    if run is None or (server := gate.server_of(run)) is None:
        raise web.HTTPError(404, "That server is not running any more.")
    if run.stop_code or server.terminating:
        raise web.HTTPError(409, "That server is being stopped already.")
    if run.started_at is None:
        raise web.HTTPError(409, "That server is still waiting for a node.")
    return run


async def carry_out(handler: BaseHandler, action: str, run_id: str, order: Order) -> None:
    gate, hubslice, by = await gate_of(handler), hubslice_of(handler), handler.current_user.name
    run, words = run_to_act_on(gate, run_id), order.message
    if action == "stop":
        reason = f"an admin, {by}, ordered it" + (f": {_quoted(words)}" if words else "")
        await hubslice.warden.stop(run, Stop(gate.clock(), "admin", reason), by)
        return
    if not words:
        raise web.HTTPError(400, "message: a warning needs words for the owner")
    await warn(gate, hubslice.messenger, run, by, words)


async def warn(gate: Gate, messenger: Notifier, run: Run, by: str, words: str) -> None:
    owner, what = gate.owner_of(run).name, f"has a warning from an admin, {by}: {_quoted(words)}"
    notice = messenger.send(run.stamp.account, owner, run.server, "admin_warning", what)
    step = Step(gate.clock(), by, "warned", owner, words)
    await gate.ledger.amend(run.stamp.run, step, admin_warning=notice)
    gate.view.signals.notify()


def _quoted(words: str) -> str:
    """For the end of a sentence, which brings its own full stop."""
    return f"\u201c{words.removesuffix('.')}\u201d"

"""An admin's warning to a server's owner, and order to stop it. Callers check the credentials."""

from pydantic import field_validator

from ...hub.handlers import BaseHandler
from ..access import parts_of
from ..actions import refusals_as_http
from ..forms import Fields, Words


class Order(Fields):
    message: Words = ""

    @field_validator("message")
    @classmethod
    def _as_one_line(cls, message: str) -> str:
        return " ".join(message.split())


async def carry_out(handler: BaseHandler, action: str, run_id: str, order: Order) -> None:
    actions = (await parts_of(handler)).run_actions
    act = actions.order_stop if action == "stop" else actions.warn
    with refusals_as_http():
        await act(run_id, handler.current_user.name, order.message)

"""What our routes and pages answer while a database is locked, full or away."""

from http import HTTPStatus
from typing import Any

from sqlalchemy.exc import SQLAlchemyError
from tornado import web

from ..hub.handlers import BaseHandler, roll_back
from ..kinds.notebook.refusals import no_database


class TellsOfOutages(BaseHandler):
    def send_error(self, status_code: int = 500, **details: Any) -> None:
        _, error, trace = details.get("exc_info", (None, None, None))
        if isinstance(error, SQLAlchemyError):
            roll_back(self)  # as the hub would, since the database may be its own
            status_code = HTTPStatus.SERVICE_UNAVAILABLE.value
            plain = web.HTTPError(status_code, no_database().jupyterhub_message)
            details["exc_info"] = (web.HTTPError, plain, trace)
        super().send_error(status_code, **details)

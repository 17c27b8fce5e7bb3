"""The hub's base classes for routes and pages, with what ours change in them."""

from typing import Any

from jupyterhub.apihandlers import APIHandler
from jupyterhub.handlers import BaseHandler

__all__ = ["SERVER_TOKEN_NOTE", "ApiHandler", "BaseHandler", "roll_back", "template_environment"]

SERVER_TOKEN_NOTE = "Server at "


class ApiHandler(APIHandler):
    def counts_as_activity(self) -> bool:
        """The hub would write each use of a token to its database."""
        return True

    def is_logged(self) -> bool:
        return True

    def has_notebooks_token(self) -> bool:
        """A hub may give its servers wide scopes. It then knows their tokens by the note."""
        token = self.get_token()
        if not (token and token.user):
            return False
        is_servers = (token.note or "").startswith(SERVER_TOKEN_NOTE)
        return is_servers or not self.has_scope(f"servers!user={token.user.name}")

    def _record_activity(self, obj: object, timestamp: object = None) -> bool:
        return self.counts_as_activity() and bool(super()._record_activity(obj, timestamp))

    def _log(self) -> None:
        if self.is_logged():
            super()._log()


def roll_back(handler: BaseHandler) -> None:
    """The hub's own session, after an error."""
    handler.db.rollback()


def template_environment(handler: BaseHandler, sync: bool) -> Any:
    return handler.settings["jinja2_env_sync" if sync else "jinja2_env"]

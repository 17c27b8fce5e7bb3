"""Links that open the picker on a template."""

from urllib.parse import quote

from tornado import web

from .page_handler import PageHandler


class TemplateLink(PageHandler):
    """Opens the picker on a template. A query on /hub/spawn would start it unasked."""

    @web.authenticated
    def get(self, template: str) -> None:
        self.redirect(f"{self.hub.base_url}spawn#template={quote(template, safe='')}")

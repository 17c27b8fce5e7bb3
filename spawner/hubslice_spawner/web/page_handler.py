"""The base of our pages, which extend the hub's own."""

from functools import cache
from typing import Any
from urllib.parse import urlencode

from jinja2 import ChoiceLoader, Environment
from tornado import web

from ..hub.handlers import template_environment
from .access import decider_of, parts_of
from .assets import LOADER, static_url
from .bad_input import BadInput
from .forms import MAX_HOURS, MAX_TEXT, F, Fields, parse
from .frame import frame_for
from .outages import TellsOfOutages


@cache
def _with_our_templates(hub_templates: Environment) -> Environment:
    assert hub_templates.loader
    return hub_templates.overlay(loader=ChoiceLoader([LOADER, hub_templates.loader]))


def query_string(query: Fields, **changes: object) -> str:
    """For a link to the same list. None brings a field back to its default."""
    fields = query.model_dump(exclude_defaults=True) | changes
    text = urlencode({name: value for name, value in fields.items() if value is not None})
    return f"?{text}" if text else ""


class PageHandler(TellsOfOutages):
    _was_asked_wrongly = False
    """By a link, which is then refused as a form would be."""

    async def prepare(self) -> None:
        """A page about one person, which an admin may have open, links here with `for`."""
        await super().prepare()
        owner, caller = self.get_query_argument("for", ""), self.current_user
        if owner and caller and owner != caller.name:
            self._was_asked_wrongly = True
            raise web.HTTPError(403, "%s", f"Only {owner} can do that, and you are {caller.name}.")

    def get_template(self, name: str, sync: bool = False) -> Any:
        hub_templates = template_environment(self, sync)
        is_refusal = self.request.method == "POST" or self._was_asked_wrongly
        if is_refusal and name in ("error.html", "404.html"):
            name = "hubslice_refused.html"
        return _with_our_templates(hub_templates).get_template(name)

    def write_error(self, status_code: int, **details: Any) -> None:
        _, error, _ = details.get("exc_info", (None, None, None))
        if isinstance(error, BadInput):
            vars(error)["jupyterhub_message"] = error.in_labels  # which the hub's page shows
            self._was_asked_wrongly = True
        super().write_error(status_code, **details)

    async def show(self, page: str, **values: Any) -> None:
        parts = await parts_of(self)
        values |= {"max_hours": MAX_HOURS, "max_text": MAX_TEXT, "query_string": query_string}
        values["asset"] = lambda name: static_url(self.hub.base_url, name)
        values["console_frame"] = lambda: frame_for(parts, decider_of(self, parts))
        zone = parts.catalog.time_zone or parts.catalog.local_time(parts.clock()).tzname()
        values |= {"catalog": parts.catalog, "zone": zone}
        self.finish(await self.render_template(f"hubslice_{page}.html", **values))

    def query(self, model: type[F]) -> F:
        """From the fields that were filled in."""
        names = self.request.query_arguments.keys() - {"_xsrf"}
        return parse(model, {n: value for n in names if (value := self.get_query_argument(n))})

    def form(self) -> dict[str, str]:
        """The fields that were filled in. Memory is typed in GiB."""
        names = self.request.body_arguments.keys() - {"_xsrf"}
        fields = {name: value for name in names if (value := self.get_body_argument(name))}
        return fields | ({"memory": f"{fields['memory']}Gi"} if "memory" in fields else {})

    def go_to(self, page: str) -> None:
        self.redirect(f"{self.hub.base_url}hubslice/{page}")

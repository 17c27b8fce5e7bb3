"""Tells a tab why its server has gone. Its token went with it, so the address is signed."""

import json
from typing import Annotated
from urllib.parse import urlencode

from pydantic import StringConstraints
from tornado import web

from ..hub.handlers import BaseHandler
from ..notices.notice import plain
from ..store.workloads import Run, WorkloadKey
from .access import parts_of
from .answers.notices import Ending
from .forms import Lenient
from .json_handler import JsonHandler
from .models import parts_model
from .operation import ANYONE, operation
from .paths import API

_SIGNED_AS = "hubslice-ending"
_GOOD_FOR_DAYS = 7


class EndingQuery(Lenient):
    key: Annotated[str, StringConstraints(pattern=r"^2\|", max_length=4096)]
    """A value as Tornado signs it."""


def ending_url(handler: BaseHandler, run: Run) -> str:
    key = handler.create_signed_value(_SIGNED_AS, json.dumps([*run.workload, run.id]))
    return f"{handler.hub.base_url.rstrip('/')}{API}/ending?{urlencode({'key': key})}"


class EndingHandler(JsonHandler):
    @operation(
        "/ending",
        "getEnding",
        "Whether a run has ended, and why",
        ANYONE,
        query=EndingQuery,
        errors={404: f"The key is wrong, or over {_GOOD_FOR_DAYS} days old."},
        notes="Use the `ending_url` of the run's status, which holds a signed `key`.",
    )
    async def get(self) -> Ending:
        # Users' servers may have domains of their own. No cookie counts here.
        self.set_header("Access-Control-Allow-Origin", "*")
        key = self.query(EndingQuery).key
        if not (signed := self.get_signed_cookie(_SIGNED_AS, key, _GOOD_FOR_DAYS, min_version=2)):
            raise web.HTTPError(404, "There is no run with this key.")
        parts, (kind, account, name, run_id) = await parts_of(self), json.loads(signed)
        text = parts.workload_notices.ending_of(WorkloadKey(kind, account, name), run_id)
        words, url = text or (), f"{self.hub.base_url}home"
        return Ending(text is not None, plain(words), parts_model(words, parts.catalog), url)

"""The routes under /hub/api/hubslice/catalog."""

import asyncio
from typing import Annotated, Any

from jupyterhub.roles import get_default_roles
from pydantic import StringConstraints
from tornado import web

from hubslice_config import Catalog, Checked
from hubslice_config.yaml_text import MAX_BYTES

from ...catalog.changes import doubt_about
from ...catalog.effects import effects_of
from ...catalog.reloader import CatalogReloader
from ...catalog.sources import Reading, with_plain_line_ends
from ...catalog.texts import hunks, merge
from ..access import gate_of, hubslice_of, require_admin, spawner_of
from ..actions import refusals_as_http
from ..forms import Fields, Name, Words, parse
from ..json_handler import JsonHandler
from ..models import iso
from .trials import candidates, overspenders, trying

# One more, so that the check can say in its own words that a file is too large.
Text = Annotated[str, StringConstraints(max_length=MAX_BYTES + 1)]


class Draft(Fields):
    text: Text


class Edit(Draft):
    digest: Name
    note: Words = ""
    on_purpose: bool = False


class DraftForUser(Draft):
    user: Name


class DraftAndBase(Draft):
    base: Text


class EditorHandler(JsonHandler):
    max_body_bytes = 8 * MAX_BYTES  # two texts, with JSON's escapes

    async def keeper(self) -> CatalogReloader:
        require_admin(self)
        await gate_of(self)
        return hubslice_of(self).keeper

    def why_not_allowed(self) -> str:
        """A template can give a pod any privilege, or any secret of the hub's namespace."""
        (admin,) = [role for role in get_default_roles() if role["name"] == "admin"]
        if all(map(self.has_scope, admin["scopes"])):
            return ""
        return "Saving needs every scope of the hub's admin role."

    async def state(self, keeper: CatalogReloader) -> dict[str, Any]:
        source = keeper.source
        reading = await asyncio.to_thread(source.read)
        return {
            "source": source.name,
            "text": keeper.in_force.text if reading.failure else reading.text,
            "digest": reading.digest,
            "failure": reading.failure or None,
            "in_force": not reading.failure and reading.text == keeper.in_force.text,
            "read_only": await asyncio.to_thread(source.why_read_only) or None,
            "not_allowed": self.why_not_allowed() or None,
        }


async def _check(text: str) -> Checked:
    return await asyncio.to_thread(Reading(text.encode()).check)


async def _sound(text: str) -> Catalog:
    checked = await _check(text)
    if checked.catalog is None:
        raise web.HTTPError(400, "%s", "\n".join(map(str, checked.errors)))
    return checked.catalog


async def _diff(old: str, new: str) -> list[list[dict[str, Any]]]:
    found = await asyncio.to_thread(hunks, old, with_plain_line_ends(new))
    return [[line._asdict() for line in hunk] for hunk in found]


class CatalogHandler(EditorHandler):
    async def get(self) -> None:
        self.answer(await self.state(await self.keeper()))

    async def put(self) -> None:
        keeper = await self.keeper()
        if why := self.why_not_allowed():
            raise web.HTTPError(403, why)
        edit = parse(Edit, self.body())
        with refusals_as_http():
            await keeper.save(
                edit.text, edit.digest, self.current_user.name, edit.note, edit.on_purpose
            )
        self.answer(await self.state(keeper))


class CheckHandler(EditorHandler):
    async def post(self) -> None:
        require_admin(self)
        checked = await _check(parse(Draft, self.body()).text)
        self.answer({"errors": checked.errors, "warnings": checked.warnings})


class PreviewHandler(EditorHandler):
    async def post(self) -> None:
        keeper, gate = await self.keeper(), await gate_of(self)
        text = parse(Draft, self.body()).text
        trial = gate.trying(await _sound(text))
        hubslice = hubslice_of(self)
        accounts = await overspenders(gate, trial, hubslice.reporter)
        effects = await effects_of(gate, trial, await candidates(hubslice, trial), accounts)
        self.answer(
            {
                "diff": await _diff(keeper.in_force.text, text),
                "effects": [effect._asdict() for effect in effects],
                "doubt": await asyncio.to_thread(doubt_about, gate.catalog, trial.catalog) or None,
            }
        )


class PickerHandler(EditorHandler):
    async def post(self) -> None:
        require_admin(self)
        draft, gate = parse(DraftForUser, self.body()), await gate_of(self)
        if (user := self.find_user(gate.people.normalize(draft.user))) is None:
            raise web.HTTPError(404, "There is no such user.")
        trial = gate.trying(await _sound(draft.text))
        spawner = trying(await spawner_of(user, ""), hubslice_of(self), trial)
        self.answer({"html": await spawner.get_options_form()})


class MergeHandler(EditorHandler):
    async def post(self) -> None:
        state = await self.state(await self.keeper())
        draft = parse(DraftAndBase, self.body())
        base, mine = map(with_plain_line_ends, (draft.base, draft.text))
        text, clashes = await asyncio.to_thread(merge, base, mine, state["text"])
        diff = await _diff(base, state["text"])
        self.answer({"text": text, "clashes": clashes, "diff": diff, "catalog": state})


class VersionsHandler(EditorHandler):
    async def get(self) -> None:
        keeper, gate = await self.keeper(), await gate_of(self)
        rows = await keeper.history.versions()
        self.answer({"versions": [row | {"at": iso(row["at"], gate.catalog)} for row in rows]})


class VersionHandler(EditorHandler):
    async def get(self, number: str) -> None:
        text = await (await self.keeper()).history.text_of(int(number))
        if text is None:
            raise web.HTTPError(404, "There is no such version.")
        self.answer({"id": int(number), "text": text})

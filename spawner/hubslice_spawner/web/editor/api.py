"""The routes under /hub/api/hubslice/catalog."""

import asyncio
from http import HTTPStatus
from typing import Annotated, cast

from pydantic import StringConstraints
from tornado import web

from hubslice_config import Catalog, Checked
from hubslice_config.yaml_text import MAX_BYTES

from ...catalog.changes import doubt_about
from ...catalog.reloader import CatalogReloader
from ...catalog.sources import Reading, with_plain_line_ends
from ...catalog.texts import hunks, merge
from ...policy.errors import Refused
from ..access import hubslice_of, parts_of, require_admin, spawner_of
from ..actions import refusals_as_http
from ..answers import editor as answers
from ..forms import Fields, Name, Words, parse
from ..json_handler import JsonHandler
from ..models import iso
from ..operation import ADMINS, FULL_ADMINS, operation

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

    async def reloader(self) -> CatalogReloader:
        require_admin(self)
        await parts_of(self)
        return hubslice_of(self).reloader

    def why_not_allowed(self) -> str:
        """A template can give a pod any privilege, or any secret of the hub's namespace."""
        if all(map(self.has_scope, FULL_ADMINS.scopes[0])):
            return ""
        return "Saving needs every scope of the hub's admin role."

    async def state(self, reloader: CatalogReloader) -> answers.CatalogFile:
        source = reloader.source
        reading = await asyncio.to_thread(source.read)
        return answers.CatalogFile(
            source=source.name,
            text=reloader.in_force.text if reading.failure else reading.text,
            digest=reading.digest,
            failure=reading.failure or None,
            in_force=not reading.failure and reading.text == reloader.in_force.text,
            read_only=await asyncio.to_thread(source.why_read_only) or None,
            not_allowed=self.why_not_allowed() or None,
        )


async def _check(text: str) -> Checked:
    return await asyncio.to_thread(Reading(text.encode()).check)


async def _sound(text: str) -> Catalog:
    checked = await _check(text)
    if checked.catalog is None:
        raise web.HTTPError(400, "%s", "\n".join(map(str, checked.errors)))
    return checked.catalog


def _with_titles(catalog: Catalog) -> Catalog:
    """A renamed template is tried under its present name, and must show its new one."""
    templates = {
        name: template.model_copy(update={"display_name": catalog.title_of(name)})
        for name, template in catalog.templates.items()
    }
    return catalog.model_copy(update={"templates": templates})


async def _diff(old: str, new: str) -> list[list[answers.DiffLine]]:
    found = await asyncio.to_thread(hunks, old, with_plain_line_ends(new))
    return [
        [answers.DiffLine(cast(answers.Sign, sign), number, text) for sign, number, text in hunk]
        for hunk in found
    ]


class CatalogHandler(EditorHandler):
    @operation("/catalog", "getCatalog", "The catalog's text", ADMINS)
    async def get(self) -> answers.CatalogFile:
        return await self.state(await self.reloader())

    @operation(
        "/catalog",
        "saveCatalog",
        "Save the catalog",
        FULL_ADMINS,
        body=Edit,
        errors={
            400: "Also if the text has errors, or looks cut short without `on_purpose`.",
            405: "The catalog is read-only.",
            409: "`digest` is no longer the file's, and another text is in force.",
            507: "Writing failed.",
        },
    )
    async def put(self) -> answers.CatalogFile:
        reloader = await self.reloader()
        if why := self.why_not_allowed():
            raise web.HTTPError(403, why)
        edit = parse(Edit, self.body())
        with refusals_as_http():
            try:
                await reloader.save(
                    edit.text, edit.digest, self.current_user.name, edit.note, edit.on_purpose
                )
            except Refused as refusal:
                # Sent twice, its digest is out of date by its own doing.
                state = await self.state(reloader)
                is_saved = state.in_force and state.text == with_plain_line_ends(edit.text)
                if not (refusal.status == HTTPStatus.CONFLICT and is_saved):
                    raise
        return await self.state(reloader)


class CheckHandler(EditorHandler):
    @operation("/catalog/check", "checkCatalog", "A text's errors and warnings", ADMINS, body=Draft)
    async def post(self) -> answers.Findings:
        require_admin(self)
        checked = await _check(parse(Draft, self.body()).text)
        return answers.Findings(list(checked.errors), list(checked.warnings))


class PreviewHandler(EditorHandler):
    @operation(
        "/catalog/preview", "previewCatalog", "What saving a text would change", ADMINS, body=Draft
    )
    async def post(self) -> answers.Preview:
        reloader, parts = await self.reloader(), await parts_of(self)
        text = parse(Draft, self.body()).text
        catalog = await _sound(text)
        effects = await parts.review.preview(catalog)
        return answers.Preview(
            diff=await _diff(reloader.in_force.text, text),
            effects=[
                answers.Effect(
                    cast(answers.EffectKind, effect.kind), effect.message(), list(effect.details)
                )
                for effect in effects
            ],
            doubt=await asyncio.to_thread(doubt_about, parts.catalog, catalog) or None,
        )


class PickerHandler(EditorHandler):
    @operation(
        "/catalog/picker",
        "previewPicker",
        "A user's picker under a text",
        ADMINS,
        body=DraftForUser,
        errors={404: "There is no such user."},
    )
    async def post(self) -> answers.TrialPicker:
        require_admin(self)
        draft, parts = parse(DraftForUser, self.body()), await parts_of(self)
        if (user := self.find_user(parts.people.normalize(draft.user))) is None:
            raise web.HTTPError(404, "There is no such user.")
        trial = await parts.trying(_with_titles(await _sound(draft.text)))
        spawner = (await spawner_of(user, "")).scratch_copy()
        spawner.hubslice = hubslice_of(self).trying(trial.catalog, trial)
        return answers.TrialPicker(await spawner.get_options_form())


class MergeHandler(EditorHandler):
    @operation(
        "/catalog/merge",
        "mergeCatalog",
        "Merge an edit of `base` with the file",
        ADMINS,
        body=DraftAndBase,
    )
    async def post(self) -> answers.Merged:
        state = await self.state(await self.reloader())
        draft = parse(DraftAndBase, self.body())
        base, mine = map(with_plain_line_ends, (draft.base, draft.text))
        text, clashes = await asyncio.to_thread(merge, base, mine, state.text)
        diff = await _diff(base, state.text)
        return answers.Merged(text, clashes, diff, catalog=state)


class VersionsHandler(EditorHandler):
    @operation("/catalog/versions", "listVersions", "Past catalogs, newest first", ADMINS)
    async def get(self) -> answers.Versions:
        reloader, parts = await self.reloader(), await parts_of(self)
        rows = await reloader.history.versions()
        return answers.Versions(
            [
                answers.Version(
                    row["id"], iso(row["at"], parts.catalog), row["actor"], row["summary"]
                )
                for row in rows
            ]
        )


class VersionHandler(EditorHandler):
    @operation("/catalog/versions/{id}", "getVersion", "A past catalog's text", ADMINS)
    async def get(self, number: str) -> answers.VersionText:
        text = await (await self.reloader()).history.text_of(int(number))
        if text is None:
            raise web.HTTPError(404, "There is no such version.")
        return answers.VersionText(int(number), text)

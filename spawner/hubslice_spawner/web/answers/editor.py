"""The catalog's text, its checks and its versions."""

from typing import Literal

from msgspec import Struct

from hubslice_config.findings import Finding

from .common import Html, Time

Sign = Literal["+", "-", " "]
EffectKind = Literal["warning", "info"]


class CatalogFile(Struct):
    """`failure`, `read_only` and `not_allowed` are reasons, or null."""

    source: str
    text: str
    digest: str
    failure: str | None
    in_force: bool
    read_only: str | None
    not_allowed: str | None


class Findings(Struct):
    errors: list[Finding]
    warnings: list[Finding]


class DiffLine(Struct):
    """`number` is in the new text, or for a removed line in the old."""

    sign: Sign
    number: int
    text: str


class Effect(Struct):
    kind: EffectKind
    message: str
    details: list[str]


class Preview(Struct):
    """`diff` is a list of hunks. With a `doubt`, saving needs `on_purpose`."""

    diff: list[list[DiffLine]]
    effects: list[Effect]
    doubt: str | None


class TrialPicker(Struct):
    html: Html


class Merged(Struct):
    """`diff` is the file's own change since the base."""

    text: str
    clashes: int
    diff: list[list[DiffLine]]
    catalog: CatalogFile


class Version(Struct):
    """`actor` is empty for an edit of the file."""

    id: int
    at: Time
    actor: str
    summary: str


class Versions(Struct):
    versions: list[Version]


class VersionText(Struct):
    id: int
    text: str

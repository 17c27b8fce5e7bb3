"""Reads and writes the files that a command is given."""

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, NoReturn, TypeVar

import typer

from . import fail

T = TypeVar("T")
STANDARD = Path("-")
"""Standard input, or standard output."""
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]


def read_input(path: Path, limit: int | None = None) -> bytes:
    """No more than it takes to tell that it is past the limit, by default a catalog's."""
    from hubslice_config.yaml_text import MAX_BYTES, read_file

    limit = limit or MAX_BYTES
    try:
        return sys.stdin.buffer.read(limit + 1) if path == STANDARD else read_file(path, limit)
    except OSError as error:
        refuse(path, [error.strerror])


def write_outputs(texts: Mapping[Path, str], force: bool, inputs: Iterable[Path | None]) -> None:
    """If one of the files is not to be written, none is."""
    from hubslice_config.yaml_text import expanded

    read = [expanded(path) for path in inputs if path and path != STANDARD]
    files = {expanded(path): text for path, text in texts.items() if path != STANDARD}
    try:
        for path in files:
            if not path.parent.is_dir():
                fail(f"Cannot write {path}: there is no folder {path.parent}")
            if path.exists() and any(map(path.samefile, read)):
                fail(f"{path} is what the command reads. Name another file to write.")
            if path.exists() and not force:
                fail(f"{path} exists already. Name another file, or add --force to replace it.")
        for path, text in files.items():
            with path.open("w" if force else "x", encoding="utf-8") as file:
                file.write(text)
            typer.echo(f"Wrote {path}", err=True)
    except OSError as error:
        fail(f"Cannot write {path}: {error.strerror}")
    typer.echo(texts.get(STANDARD, ""), nl=False)


def read_with(reader: Callable[[bytes], T], path: Path, limit: int | None = None) -> T:
    """For a reader that raises Unreadable."""
    from hubslice_config.findings import Unreadable

    try:
        return reader(read_input(path, limit))
    except Unreadable as error:
        refuse(path, [error])


def refuse(origin: object, problems: Iterable[object]) -> NoReturn:
    from hubslice_config import CatalogError

    fail(str(CatalogError(name_of(origin), list(map(str, problems)))))


def name_of(origin: object) -> str:
    return "standard input" if origin == STANDARD else str(origin)

"""Reads and writes the files that a command is given."""

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, NoReturn, TypeVar

import typer

from . import fail

T = TypeVar("T")
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]


def read_input(path: Path, limit: int) -> bytes:
    """No more than it takes to tell that it is past the limit. `-` is standard input."""
    try:
        if str(path) == "-":
            return sys.stdin.buffer.read(limit + 1)
        with path.expanduser().open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        fail(f"Cannot read {path}: {error.strerror}")


def write_outputs(texts: Mapping[Path, str], force: bool) -> None:
    """If one of the files exists and is not to be replaced, none is written."""
    for path in texts:
        if not force and path.expanduser().exists():
            fail(f"{path} exists already. Name another file, or add --force to replace it.")
    for path, text in texts.items():
        try:
            with path.expanduser().open("w" if force else "x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            fail(f"Cannot write {path}: {error.strerror}")
        typer.echo(f"Wrote {path}", err=True)


def read_with(reader: Callable[[bytes], T], path: Path, limit: int) -> T:
    """For a reader that raises Unreadable."""
    from hubslice_config.findings import Unreadable

    try:
        return reader(read_input(path, limit))
    except Unreadable as error:
        refuse(path, [error])


def refuse(origin: object, problems: Iterable[object]) -> NoReturn:
    from hubslice_config import CatalogError

    name = "standard input" if str(origin) == "-" else str(origin)
    fail(str(CatalogError(name, list(map(str, problems)))))

"""The subcommands. Each imports what it needs as it runs, so that the others stay quick."""

from importlib.util import find_spec
from typing import NoReturn

import typer


def fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)


def has_hub_extra() -> bool:
    return all(map(find_spec, ("kubespawner", "msgspec")))

"""The subcommands. Each imports what it needs as it runs, so that the others stay quick."""

from typing import NoReturn

import typer


def fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)

"""`hubslice init`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from .files import Force, write_outputs

app = typer.Typer()


class PresetName(StrEnum):
    MINIMUM = "minimum"
    MAINSTREAM = "mainstream"
    HIGH_PERFORMANCE = "high-performance"


@app.command()
def init(
    preset: Annotated[
        PresetName, typer.Option(case_sensitive=False, help="Start from a ready catalog.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the catalog, in place of printing.")
    ] = None,
    force: Force = False,
) -> None:
    """Draft a catalog from a preset."""
    from hubslice_config.planning.presets import PRESETS

    text = PRESETS[preset].draft().text()
    if output:
        write_outputs({output: text}, force)
    else:
        typer.echo(text, nl=False)

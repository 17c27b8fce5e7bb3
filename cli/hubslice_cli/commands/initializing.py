"""`hubslice init`."""

import typer

app = typer.Typer()

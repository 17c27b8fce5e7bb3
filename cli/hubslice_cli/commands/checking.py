"""`hubslice check`."""

from pathlib import Path
from typing import Annotated

import typer

from . import fail

app = typer.Typer()


@app.command()
def check(file: Annotated[Path, typer.Argument(help="A catalog, in YAML or JSON.")]) -> None:
    """Report every error in a catalog, and exit with 1 if there is one."""
    from hubslice_config import CatalogError, load_catalog

    try:
        catalog = load_catalog(file)
    except CatalogError as error:
        fail(str(error))
    typer.echo(f"The catalog is sound. Its templates: {', '.join(catalog.templates) or 'none'}")

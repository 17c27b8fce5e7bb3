"""The `hubslice` command. Each subcommand imports what it needs, so that the others stay quick."""

import gc
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from .commands import checking, fail, initializing, planning, reporting

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for commands in (initializing, planning, checking, reporting):
    app.add_typer(commands.app)

_DEMO_MODULES = ("anywidget", "cryptography", "httpx", "jupyterlab", "kubespawner", "rattler")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("hubslice"))
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Share a Kubernetes cluster's CPUs and GPUs among the users of a JupyterHub."""
    # A command makes many objects and little garbage. Collecting often costs a tenth of its time.
    gc.set_threshold(100_000)


@app.command()
def demo(
    directory: Annotated[
        Path, typer.Option("--dir", help="Keeps notebooks, grants and logs between runs.")
    ] = Path(".demo"),
    port: Annotated[int, typer.Option(min=1, max=65535, help="The hub's port.")] = 8000,
    catalog: Annotated[
        Path | None, typer.Option(help="A catalog to use instead of the demo's own.")
    ] = None,
) -> None:
    """Run a local cluster with simulated GPUs, and a hub on it, until Ctrl-C."""
    if missing := [module for module in _DEMO_MODULES if not find_spec(module)]:
        fail(
            f"The demo needs packages that are not installed: {', '.join(missing)}.\n"
            'Install HubSlice with its "demo" extra. In a checkout: pip install ".[demo]"'
        )
    from hubslice_cli.demo.run import run_demo
    from hubslice_cli.local.errors import LocalClusterError
    from hubslice_config import CatalogError

    try:
        run_demo(directory, port, catalog)
    except (CatalogError, LocalClusterError) as error:
        fail(str(error))

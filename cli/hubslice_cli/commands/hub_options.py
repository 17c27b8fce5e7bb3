"""The options of the commands that call a hub."""

from typing import Annotated

import typer

HubUrl = Annotated[
    str | None,
    typer.Option("--hub", metavar="URL", help="The hub's address, as in https://hub.example.org."),
]
HubToken = Annotated[
    str | None,
    typer.Option(
        "--token",
        metavar="TOKEN",
        envvar="JUPYTERHUB_API_TOKEN",
        help="An API token. Prefer the variable, which other users of the machine cannot see.",
    ),
]

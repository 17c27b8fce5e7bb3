"""`hubslice report`."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from . import fail
from .hub_options import HubToken, HubUrl

app = typer.Typer()


class Grouping(StrEnum):
    TEAM = "team"
    COST_CENTER = "cost_center"
    PERSON = "person"
    TEMPLATE = "template"
    POOL = "pool"
    KIND = "kind"


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def _day(help: str) -> object:
    return typer.Option(metavar="YYYY-MM-DD", help=help)


@app.command()
def report(
    since: Annotated[str | None, _day("The first day. By default, 30 days are shown.")] = None,
    until: Annotated[str | None, _day("The last day. By default, today.")] = None,
    before: Annotated[str | None, _day("The day after the last, in place of --until.")] = None,
    by: Annotated[Grouping, typer.Option(case_sensitive=False)] = Grouping.TEAM,
    team: Annotated[str | None, typer.Option(help="Only what this team paid for.")] = None,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TABLE,
    hub: HubUrl = None,
    token: HubToken = None,
) -> None:
    """Print hours, cost, utilisation, peaks and refusals from a running hub."""
    from hubslice_cli.hub_client import HubClient, HubError
    from hubslice_cli.report_table import as_table

    url = hub or os.environ.get("JUPYTERHUB_API_URL")
    if not url:
        fail("Give the hub's address with --hub, or in JUPYTERHUB_API_URL.")
    query = {"since": since, "until": until, "before": before, "by": by, "team": team}
    try:
        client = HubClient(url, token)
        if form is Format.TABLE:
            typer.echo(as_table(client.get("reports", **query)))
        else:
            typer.echo(client.read("reports", format=form, **query), nl=form is Format.JSON)
    except HubError as error:
        fail(str(error))

"""`hubslice plan`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from . import fail
from .files import STANDARD, Force, read_input, refuse, write_outputs
from .hub_options import HubToken, HubUrl
from .initializing import checked_text, nodes_from

if TYPE_CHECKING:
    from hubslice_cli.hub_client import HubClient
    from hubslice_cli.planning.drafts import Draft
    from hubslice_cli.planning.mig_config import NodeConfig
    from hubslice_config import Catalog

app = typer.Typer()

_HUB = "With --hub"
_USUAL_DAYS = 28


class _Answer(NamedTuple):
    text: str
    json: dict[str, Any]
    mig_configs: list["NodeConfig"]
    catalog: "Draft | None" = None


@app.command()
def plan(
    file: Annotated[Path | None, typer.Argument(help="A workload, in YAML or JSON.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    write_catalog: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the catalog, with team budgets.")
    ] = None,
    write_mig_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the MIG manager's ConfigMap.")
    ] = None,
    force: Force = False,
    hub: HubUrl = None,
    token: HubToken = None,
    days: Annotated[
        int, typer.Option(min=1, max=3650, help="How far to look back.", rich_help_panel=_HUB)
    ] = _USUAL_DAYS,
    catalog: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="By default, the hub's own.", rich_help_panel=_HUB),
    ] = None,
    nodes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The output of `kubectl get nodes -o json`, for advice in nodes.",
            rich_help_panel=_HUB,
        ),
    ] = None,
) -> None:
    """Size pools for a workload, or say which to grow or shrink on a running hub."""
    if write_catalog and write_mig_config and write_catalog.resolve() == write_mig_config.resolve():
        raise typer.BadParameter("the catalog and the MIG config each need a file of their own")
    if file and not hub:
        if catalog or nodes or days != _USUAL_DAYS:
            hint = "; to write a catalog, give --write-catalog" if catalog else ""
            raise typer.BadParameter(f"--catalog, --nodes and --days go with --hub{hint}")
        answer = _for_workload(file, bool(write_catalog))
    elif hub and not file:
        if write_catalog:
            raise typer.BadParameter("--write-catalog goes with a workload")
        answer = _for_hub(hub, token, catalog, nodes, days)
    else:
        raise typer.BadParameter("give a workload's file, or --hub")

    texts = {}
    if write_catalog and answer.catalog:
        texts[write_catalog] = checked_text(answer.catalog)
    if write_mig_config and answer.mig_configs:
        from hubslice_cli.planning.mig_config import mig_config_text

        texts[write_mig_config] = mig_config_text(answer.mig_configs)
    elif write_mig_config and file:
        fail(f"{file} asks for no slices, so there is no MIG config to write.")
    elif write_mig_config:
        typer.echo("No layout would have done better, so no MIG config is written.", err=True)
    write_outputs(texts, force, [file, catalog, nodes])
    typer.echo(json.dumps(answer.json, indent=2) if as_json else answer.text, err=STANDARD in texts)


def _for_workload(file: Path, with_catalog: bool) -> _Answer:
    from hubslice_cli.planning.plan_catalog import plan_catalog
    from hubslice_cli.planning.sizing import read_plan
    from hubslice_cli.planning.working import plan_json, plan_text

    sized, errors = read_plan(read_input(file))
    if sized is None:
        refuse(file, errors)
    configs = [config for pool in sized.slice_pools for config in sized.mig_configs(pool)]
    draft = plan_catalog(sized) if with_catalog else None
    return _Answer(plan_text(sized), plan_json(sized), configs, draft)


def _for_hub(
    url: str, token: str | None, catalog: Path | None, nodes: Path | None, days: int
) -> _Answer:
    from hubslice_cli.hub_advice import advice_from
    from hubslice_cli.hub_client import HubClient, HubError
    from hubslice_cli.planning.advice_report import advice_json, advice_text, better_configs

    listed = nodes_from(nodes) if nodes else None
    try:
        hub = HubClient(url, token)
        pools, notes = advice_from(hub, _catalog_of(hub, catalog), listed, days)
    except HubError as error:
        fail(str(error))
    configs = [config for pool in pools for config in better_configs(pool)]
    return _Answer(advice_text(pools, notes), advice_json(pools, notes), configs)


def _catalog_of(hub: "HubClient", file: Path | None) -> "Catalog":
    from hubslice_config.loading import check_file

    content = read_input(file) if file else hub.get("catalog")["text"].encode()
    checked = check_file(content, own_settings=None)
    if checked.catalog is None:
        refuse(file or f"the catalog of {hub.url}", checked.errors)
    if not checked.catalog.pools:
        fail("The catalog declares no pools, so there is none to grow or shrink.")
    return checked.catalog

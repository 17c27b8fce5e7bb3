"""`hubslice init`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import fail, has_hub_extra
from .files import STANDARD, Force, read_with, refuse, write_outputs

if TYPE_CHECKING:
    from hubslice_cli.planning.drafts import Draft
    from hubslice_cli.planning.node_dumps import Node

app = typer.Typer()

_CLUSTER = "With --from-cluster"


class PresetName(StrEnum):
    MINIMUM = "minimum"
    MAINSTREAM = "mainstream"
    HIGH_PERFORMANCE = "high-performance"


@app.command()
def init(
    preset: Annotated[
        PresetName | None, typer.Option(case_sensitive=False, help="Start from a ready catalog.")
    ] = None,
    from_cluster: Annotated[
        bool, typer.Option("--from-cluster", help="Fit pools and templates to a cluster's nodes.")
    ] = False,
    from_values: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Turn the profileList of Helm values into templates."),
    ] = None,
    nodes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The output of `kubectl get nodes -o json` or `-o yaml`, in place of a "
            "kubeconfig. `-` is standard input.",
            rich_help_panel=_CLUSTER,
        ),
    ] = None,
    kubeconfig: Annotated[
        Path | None, typer.Option(help="By default, kubectl's.", rich_help_panel=_CLUSTER)
    ] = None,
    context: Annotated[
        str | None, typer.Option(help="By default, the current one.", rich_help_panel=_CLUSTER)
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the catalog, in place of printing.")
    ] = None,
    force: Force = False,
) -> None:
    """Draft a catalog from a preset, from a cluster's nodes or from a hub's profiles."""
    if [bool(preset), from_cluster, bool(from_values)].count(True) != 1:
        raise typer.BadParameter("give one of --preset, --from-cluster and --from-values")
    if not from_cluster and (nodes or kubeconfig or context):
        raise typer.BadParameter("--nodes, --kubeconfig and --context go with --from-cluster")
    if nodes and (kubeconfig or context):
        raise typer.BadParameter("give --nodes or a kubeconfig, not both")
    if preset:
        from hubslice_cli.planning.presets import PRESETS

        draft = PRESETS[preset].draft()
    elif from_values:
        draft = _from_values(from_values)
    else:
        draft = _from_nodes(nodes_from(nodes) if nodes else _live_nodes(kubeconfig, context))
    write_outputs(
        {output or STANDARD: checked_text(draft)}, force, [from_values, nodes, kubeconfig]
    )


def checked_text(draft: "Draft") -> str:
    """Input can hold what no catalog can, such as a label that Kubernetes would refuse."""
    from hubslice_config.loading import check_catalog

    text = draft.text()
    if errors := check_catalog(text.encode()).errors:
        refuse("the catalog that this comes to", (f"{e.path}: {e.message}" for e in errors))
    return text


def nodes_from(path: Path) -> list["Node"]:
    from hubslice_cli.planning.node_dumps import MAX_BYTES, read_nodes

    return read_with(read_nodes, path, MAX_BYTES)


def _from_values(path: Path) -> "Draft":
    from hubslice_cli.planning.from_values import convert

    draft, left = read_with(convert, path)
    for name in draft.data.get("templates", ()):
        typer.echo(f"Now a template: {name}", err=True)
    for name, why in left:
        typer.echo(f"Left as it was: {name!r} ({why})", err=True)
    return draft


def _from_nodes(nodes: list["Node"]) -> "Draft":
    from hubslice_cli.planning.from_cluster import catalog_for

    draft = catalog_for(nodes)
    if not draft.data.get("templates"):
        fail("\n  ".join(["No node can host a notebook.", *draft.intro[1:]]))
    return draft


def _live_nodes(kubeconfig: Path | None, context: str | None) -> list["Node"]:
    if not has_hub_extra():
        fail(
            'Reading a kubeconfig takes HubSlice\'s "hub" extra. Without it:\n'
            "  kubectl get nodes,pods -A -o json | hubslice init --from-cluster --nodes -"
        )
    import asyncio

    from hubslice_cli.checking.access import Unreachable
    from hubslice_cli.cluster_nodes import cluster_nodes

    try:
        nodes, saw_pods = asyncio.run(cluster_nodes(kubeconfig, context))
    except Unreachable as error:
        fail(f"HubSlice {error}")
    if not saw_pods:
        typer.echo("You may not list pods, so the room for DaemonSets is an estimate.", err=True)
    return nodes

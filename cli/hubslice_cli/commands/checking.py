"""`hubslice check`, `explain` and `schema`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import fail, has_hub_extra
from .files import name_of, read_input, read_with, refuse

if TYPE_CHECKING:
    from hubslice_config import Catalog, Checked

app = typer.Typer()

_FILE_HELP = "A catalog in YAML or JSON, or Helm values that hold one."
_CLUSTER = "With --cluster"

Values = Annotated[
    list[Path],
    typer.Option(
        "--values",
        "-f",
        help="The hub's Helm values, for its own tolerations, selectors and sizes.",
    ),
]


@app.command()
def check(
    file: Annotated[Path, typer.Argument(help=_FILE_HELP)],
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 for warnings too.")] = False,
    own_setting: Annotated[
        list[str], typer.Option(help="A setting that the hub's subclass of KubeSpawner adds.")
    ] = [],  # noqa: B006
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Also hold it against the nodes and the hub's rights.")
    ] = False,
    values: Values = [],  # noqa: B006
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace",
            "-n",
            help="The hub's. By default, the one that has its service account.",
            rich_help_panel=_CLUSTER,
        ),
    ] = None,
    service_account: Annotated[
        str, typer.Option(help="The hub's.", rich_help_panel=_CLUSTER)
    ] = "hub",
    kubeconfig: Annotated[
        Path | None, typer.Option(help="By default, kubectl's.", rich_help_panel=_CLUSTER)
    ] = None,
    context: Annotated[
        str | None, typer.Option(help="By default, the current one.", rich_help_panel=_CLUSTER)
    ] = None,
) -> None:
    """Report every error in a catalog, and exit with 1 if there is one."""
    if not cluster and (values or namespace or kubeconfig or context or service_account != "hub"):
        raise typer.BadParameter("these options apply only with --cluster")
    checked = _checked(file, own_setting)
    if cluster and checked.catalog:
        _need_hub_extra("--cluster")
        import asyncio

        from hubslice_cli.checking.access import Target, Unreachable
        from hubslice_cli.checking.cluster import check_cluster

        target = Target(kubeconfig, context, namespace, service_account)
        settings = _hub_settings(checked, values)
        try:
            errors, warnings = asyncio.run(check_cluster(checked.catalog, settings, target))
        except Unreachable as error:
            fail(f"HubSlice {error}")
        warned = checked.warnings + checked.locate(warnings)
        checked = replace(checked, errors=checked.locate(errors), warnings=warned)
    elif cluster:
        typer.echo("The cluster is checked once the file itself is sound.", err=True)
    catalog = _report(file, checked)
    if strict and checked.warnings:
        raise typer.Exit(1)
    verdict = "The catalog is sound" + (", and fits the cluster" if cluster else "")
    typer.echo(f"{verdict}. Its templates: {', '.join(catalog.templates) or 'none'}")


@app.command()
def explain(
    user: Annotated[str, typer.Argument(help="A name on the hub.")],
    template: Annotated[str, typer.Argument(help="A template of the catalog.")],
    file: Annotated[Path, typer.Option("--catalog", help=_FILE_HELP)] = Path("hubslice.yaml"),
    group: Annotated[
        list[str], typer.Option("--group", "-g", help="A hub group that the user is in.")
    ] = [],  # noqa: B006
    cpu: Annotated[str, typer.Option(help="Their choice within the template's range.")] = "",
    memory: Annotated[str, typer.Option(help="Their choice within the template's range.")] = "",
    values: Values = [],  # noqa: B006
) -> None:
    """Show the pod that a user would get, and the rule behind each of their limits."""
    _need_hub_extra("explain")
    import asyncio

    from hubslice_cli.checking.explanation import Explanation
    from hubslice_cli.checking.pods import NoPod
    from hubslice_config.fields import did_you_mean
    from hubslice_spawner.policy.people import Person

    checked = _checked(file, None)
    catalog = _report(file, replace(checked, warnings=[]))
    if template not in catalog.templates:
        fail(
            f"The catalog has no template {template!r}; {did_you_mean(template, catalog.templates)}"
        )
    for key, choice in (("cpu", cpu), ("memory", memory)):
        size = getattr(catalog.templates[template], key)
        if choice and not (size and size.max):
            fail(f"--{key} is for a range, and {template} has none.")
    person = Person(user.lower(), "", tuple(group))
    explanation = Explanation(catalog, checked.locate, person, template)
    options = {key: choice for key, choice in (("cpu", cpu), ("memory", memory)) if choice}
    try:
        text = asyncio.run(explanation.text(_hub_settings(checked, values), options))
    except (NoPod, ValueError) as error:
        fail(f"{template}: {error}")
    typer.echo(text, nl=False)


@app.command()
def schema(
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the reference page instead.")
    ] = False,
) -> None:
    """Print the catalog's JSON Schema, which gives completion in editors."""
    from hubslice_config.json_schema import catalog_schema
    from hubslice_config.reference import reference_page

    typer.echo(reference_page().rstrip() if markdown else json.dumps(catalog_schema(), indent=2))


def _checked(file: Path, own_settings: list[str] | None) -> "Checked":
    from hubslice_config.loading import check_file

    return check_file(read_input(file), own_settings)


def _report(file: Path, checked: "Checked") -> "Catalog":
    if checked.warnings:
        lines = [f"Warnings for {name_of(file)}:", *map(str, checked.warnings)]
        typer.echo("\n  ".join(lines), err=True)
    if checked.errors or checked.catalog is None:
        refuse(file, checked.errors)
    return checked.catalog


def _hub_settings(checked: "Checked", files: list[Path]) -> dict[str, Any]:
    from hubslice_cli.checking.chart import spawner_settings
    from hubslice_config.values_files import chart_values
    from hubslice_config.yaml_text import YamlText

    layers = [checked.values]
    for file in files:
        chart = chart_values(read_with(YamlText, file).data)
        layers += [chart[1]] if chart else []
    try:
        return spawner_settings(layers)
    except (AttributeError, TypeError, ValueError) as error:
        fail(f"The chart would not take the singleuser section of these values: {error}")


def _need_hub_extra(what: str) -> None:
    if not has_hub_extra():
        fail(f'{what} runs the hub\'s own code. Install HubSlice with its "hub" extra.')

"""`krmfn explain`: a release's effective values, and which layer set each."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from krmfn.cli import inputs
from krmfn.core.overrides import for_item
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, printable
from krmfn.errors import KrmError, Position
from krmfn.flux import helmrelease
from krmfn.flux.values import release_values
from krmfn.giantswarm import app
from krmfn.giantswarm.installation import Installation, installation_of
from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm.values.layers import Effective, describe_gaps
from krmfn.helm.values.origins import Leaf, explained, nested
from krmfn.releases.comparison import compare
from krmfn.runner.command import given_option
from krmfn.workflows.explain import KINDS, find_in_files, find_in_repository
from krmfn.yaml import emit, format_path
from krmfn.yaml.path import overlap, parse_path

# These errors do not affect the values, so they become warnings and the values are shown.
_NOT_ABOUT_VALUES = ("version-missing", "release-name-unknown")


@click.command("explain")
@click.argument("name")
@inputs.paths_argument
@inputs.root_option
@given_option
@click.option(
    "--kind",
    type=click.Choice(list(KINDS), case_sensitive=False),
    help="Which of two namesakes. By default the HelmRelease, unless it is suspended.",
)
@click.option("--path", "prefix", default="", help="Only the values under this path.")
@click.option(
    "--diff", is_flag=True, help="Compare the App with its HelmRelease; exit 1 if they differ."
)
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
@click.option("--show-secrets", is_flag=True, help="Print the values that come from Secrets.")
@click.option("--cluster", help="The cluster ID of a remote App without the label.")
@inputs.config_option
def command(
    name: str,
    paths: tuple[Path, ...],
    roots: tuple[str, ...],
    given: tuple[Path, ...],
    kind: str | None,
    prefix: str,
    diff: bool,
    style: str,
    show_secrets: bool,
    cluster: str | None,
    config: Path | None,
) -> None:
    """Show the values of an App or HelmRelease, and the layer, file and line that set each.

    NAME may be NAMESPACE/NAME. A repository is built as Flux builds it, and NAME is the deployed
    name. Other files and folders are read as they are. Without a PATH, standard input is read.
    """
    results = Results()
    settings = inputs.settings_of(paths, config, given, cluster=cluster)
    wanted = app.KIND if diff else kind
    if repository := inputs.read_repository(paths, settings, roots):
        builds = repository.select(roots)
        inputs.build_clusters(repository, builds, unbuilt := Results())
        try:
            found = find_in_repository(name, wanted, repository, builds)
        except KrmError:
            inputs.print_results(unbuilt)  # the release may be in a root that does not build
            raise
        results.extend(
            replace(each, severity="warning") for each in unbuilt if each.severity == "error"
        )
    else:
        found = find_in_files(
            name, wanted, inputs.read_resources(paths, settings.given), settings.for_files
        )
    item, resources, options, where = found
    resources.results.extend(results)
    results = resources.results
    differs = False
    if diff:
        installation = _installation(item, resources, options)
        release = find_in_files(name, helmrelease.KIND, resources, options).item
        if installation.release_name is None:
            message = "the App's release name is not known, so the two cannot be compared"
            results.error(message, installation.app, code="release-name-unknown")
        compared = compare(
            installation, release, resources, options.vars, show_secrets=show_secrets
        )
        changes = [entry for entry in compared if not entry.path or _is_under(entry.path, prefix)]
        differs = bool(changes)
        report: dict[str, Any] = {"differences": [entry.to_json() for entry in changes]}
        lines = list(map(str, changes)) or [
            f"{installation.app} and its HelmRelease agree on values and identity"
        ]
    else:
        leaves = explained(_effective(item, resources, options), show_secrets=show_secrets)
        leaves = [leaf for leaf in leaves if _is_under(leaf.path, prefix)]
        if prefix and not leaves:
            results.warning(f"no layer in view sets {prefix}", item, code="values-path-unset")
        report = {"values": nested(leaves), "origins": _origins(leaves, is_built=bool(repository))}
        lines = [f"# {item}{where}", *_table(leaves)]
    if not results.failed:
        click.echo(
            json.dumps(report, indent=2) if style == "json" else "\n".join(map(printable, lines))
        )
    inputs.print_results(results)
    sys.exit(1 if differs or results.failed else 0)


def _installation(
    item: Resource, resources: ResourceList, options: PlatformOptions
) -> Installation:
    findings = Results()
    installation = installation_of(item, resources, for_item(options, item), findings)
    resources.results.extend(
        replace(found, severity="warning") if found.code in _NOT_ABOUT_VALUES else found
        for found in findings
    )
    return installation


def _effective(item: Resource, resources: ResourceList, options: PlatformOptions) -> Effective:
    if item.kind == app.KIND:
        effective = _installation(item, resources, options).effective
    else:
        effective = release_values(item, resources.find, resources.results, options.vars)
    if gaps := describe_gaps(effective.layers):
        resources.results.warning(
            f"these layers are left out: {gaps}", item, code="values-unproven"
        )
    return effective


def _is_under(path: tuple[str | int, ...], prefix: str) -> bool:
    """Whether `prefix` selects the path. A list is one leaf, so a prefix into it selects it all."""
    return overlap(path, parse_path(prefix))


def _origins(leaves: list[Leaf], *, is_built: bool) -> dict[str, Any]:
    return {
        format_path(leaf.path): {
            "layer": str(leaf.layer),
            "role": leaf.layer.role,
            "overrides": [str(layer) for layer in leaf.overridden],
            **(_position(leaf)._asdict() if is_built else {}),
        }
        for leaf in leaves
    }


def _table(leaves: list[Leaf]) -> list[str]:
    settings = [f"{format_path(leaf.path)}: {emit.flow(leaf.value)}" for leaf in leaves]
    width = min(60, max(map(len, settings), default=0))
    lines = []
    for setting, leaf in zip(settings, leaves, strict=True):
        over = f", over {', '.join(map(str, leaf.overridden[::-1]))}" if leaf.overridden else ""
        place = f"{position}: " if (position := _position(leaf)).file else ""
        lines.append(f"{setting:{width}}  # {place}{leaf.layer} ({leaf.layer.role}){over}")
    return lines


def _position(leaf: Leaf) -> Position:
    location = leaf.layer.location(leaf.path)
    return location.position if location else Position()

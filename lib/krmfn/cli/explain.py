"""`krmfn explain`: a release's effective values, and which layer set each."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from krmfn.cli.inputs import paths_argument, read_resources
from krmfn.core.model import nearest
from krmfn.core.overrides import for_item
from krmfn.core.registry import load_function
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.errors import KrmError
from krmfn.flux import helmrelease
from krmfn.flux.values import release_values
from krmfn.giantswarm import app
from krmfn.giantswarm.installation import Installation, installation_of
from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm.values.layers import Effective, describe_gaps
from krmfn.helm.values.origins import Leaf, explained, nested
from krmfn.releases.comparison import compare
from krmfn.runner.command import given_option
from krmfn.runner.invocation import read_config
from krmfn.runner.report import render
from krmfn.yaml import emit, format_path
from krmfn.yaml.path import parse_path

_GROUPS = {app.KIND: app.GROUP, helmrelease.KIND: helmrelease.GROUP}
# Without these the values are still worth showing.
_NOT_ABOUT_VALUES = ("version-missing", "release-name-unknown")


@click.command("explain")
@click.argument("name")
@paths_argument
@given_option
@click.option(
    "--kind",
    type=click.Choice(list(_GROUPS), case_sensitive=False),
    help="Which of two namesakes. By default the HelmRelease, unless it is suspended.",
)
@click.option("--path", "prefix", default="", help="Only the values under this path.")
@click.option(
    "--diff", is_flag=True, help="Compare the App with its HelmRelease; exit 1 if they differ."
)
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
@click.option("--show-secrets", is_flag=True, help="Print the values that come from Secrets.")
@click.option("--cluster", help="The cluster ID of a remote App without the label.")
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A config of app-to-helmrelease, for its cluster, vars and valuesKeys.",
)
def command(
    name: str,
    paths: tuple[Path, ...],
    given: tuple[Path, ...],
    kind: str | None,
    prefix: str,
    diff: bool,
    style: str,
    show_secrets: bool,
    cluster: str | None,
    config: Path | None,
) -> None:
    """Show the values of an App or HelmRelease, and the layer that set each.

    NAME may be NAMESPACE/NAME. Objects are read from each PATH, or from standard input.
    """
    resources = read_resources(paths, given)
    options, results = _options(config, cluster, resources.results), resources.results
    differs = False
    if diff:
        installation = _installation(_one(name, app.KIND, resources), resources, options)
        release = _one(name, helmrelease.KIND, resources)
        if installation.release_name is None:
            message = "the App's release name is not known, so the two cannot be compared"
            results.error(message, installation.app, code="release-name-unknown")
        found = compare(installation, release, resources, options.vars, show_secrets=show_secrets)
        found = [entry for entry in found if not entry.path or _is_under(entry.path, prefix)]
        differs = bool(found)
        report: dict[str, Any] = {"differences": [entry.to_json() for entry in found]}
        lines = list(map(str, found)) or [
            f"{installation.app} and its HelmRelease agree on values and identity"
        ]
    else:
        item = _one(name, kind, resources)
        leaves = explained(_effective(item, resources, options), show_secrets=show_secrets)
        leaves = [leaf for leaf in leaves if _is_under(leaf.path, prefix)]
        if prefix and not leaves:
            results.warning(f"no layer in view sets {prefix}", item, code="values-path-unset")
        report = {"values": nested(leaves), "origins": _origins(leaves)}
        lines = [f"# {item}", *_table(leaves)]
    if not results.failed:
        click.echo(json.dumps(report, indent=2) if style == "json" else "\n".join(lines))
    sys.stderr.write(render(results))
    sys.exit(1 if differs or results.failed else 0)


def _options(file: Path | None, cluster: str | None, results: Results) -> PlatformOptions:
    config_type = load_function("app-to-helmrelease").config_type
    source = read_config(file) if file else None
    raw = config_type.options_in(source) if source else {}
    options = config_type.parse(raw | ({"cluster": cluster} if cluster else {}), results, source)
    return options or PlatformOptions()


def _one(name: str, kind: str | None, resources: ResourceList) -> Resource:
    namespace, _, bare = name.rpartition("/")
    kinds = [kind] if kind else list(_GROUPS)
    candidates = [item for each in kinds for item in resources.in_view(each, group=_GROUPS[each])]
    found = [item for item in candidates if item.name == bare and namespace in ("", item.namespace)]
    found = [item for item in found if item in resources] or found
    if not found:
        close = nearest(bare, {item.name for item in candidates})
        hint = f"; did you mean {close}?" if close and close != bare else ""
        raise KrmError(f"no {' or '.join(kinds)} is named {name}{hint}", code="name-not-found")
    if len(namespaces := sorted({item.namespace for item in found})) > 1:
        message = f"{name} is in {listed(namespaces)}; write it as NAMESPACE/NAME"
        raise KrmError(message, code="name-not-found")
    active = (item for item in found if item.kind != app.KIND and not item.get("spec.suspend"))
    return next(active, found[0])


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
    """A list is one leaf, so a prefix that goes into it selects it."""
    return all(ours == theirs for ours, theirs in zip(path, parse_path(prefix), strict=False))


def _origins(leaves: list[Leaf]) -> dict[str, Any]:
    return {
        format_path(leaf.path): {
            "layer": str(leaf.layer),
            "role": leaf.layer.role,
            "overrides": [str(layer) for layer in leaf.overridden],
        }
        for leaf in leaves
    }


def _table(leaves: list[Leaf]) -> list[str]:
    settings = [f"{format_path(leaf.path)}: {emit.flow(leaf.value)}" for leaf in leaves]
    width = min(60, max(map(len, settings), default=0))
    lines = []
    for setting, leaf in zip(settings, leaves, strict=True):
        over = f", over {', '.join(map(str, leaf.overridden[::-1]))}" if leaf.overridden else ""
        lines.append(f"{setting:{width}}  # {leaf.layer} ({leaf.layer.role}){over}")
    return lines

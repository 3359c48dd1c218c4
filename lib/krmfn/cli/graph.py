"""`krmfn graph`: the plan of a rollout."""

import json
import os
import posixpath
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import click

from krmfn.cli import inputs
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, printable
from krmfn.repo.model import Repository
from krmfn.repo.settings import ORDERER
from krmfn.report import graph as graph_formats
from krmfn.rollout.options import Engine, RolloutOptions
from krmfn.rollout.outline import outline
from krmfn.rollout.plan import Plan, Records
from krmfn.rollout.side_by_side import side_by_side
from krmfn.runner.command import given_option


@click.command("graph")
@inputs.paths_argument
@given_option
@click.option(
    "--format", "style", type=click.Choice(["table", "mermaid", "dot", "json"]), default="table"
)
@click.option("--all", "every_object", is_flag=True, help="Show plain objects, not just releases.")
@click.option("--engine", type=click.Choice(get_args(Engine)), help="What applies the objects.")
@click.option(
    "--phase",
    type=click.Choice(["bootstrap", "final"]),
    help="The generation to show. By default the first.",
)
@click.option(
    "--root",
    "roots",
    multiple=True,
    metavar="PATH",
    help="For a repository: only the clusters with roots in this folder. Otherwise: the path of "
    "PATH in its repository.",
)
@click.option("--completed", multiple=True, help="A manual step that is done. Repeatable.")
@inputs.config_option
def command(
    paths: tuple[Path, ...],
    given: tuple[Path, ...],
    roots: tuple[str, ...],
    style: str,
    every_object: bool,
    config: Path | None,
    **flags: Any,
) -> None:
    """Show a rollout's waves, seeds, manual steps, unmet needs and cycles.

    A repository is built as Flux builds it, cluster by cluster. Other files and folders are read
    as they are. Without a PATH, standard input is read. Exits 1 if there is a cycle.
    """
    results, settings = Results(), inputs.settings_of(paths, config, given)
    chosen = {"phase": "bootstrap"} | settings.options(ORDERER)
    chosen |= {name: value for name, value in flags.items() if value}
    options: RolloutOptions = settings.config(ORDERER, **chosen)
    is_for_flux = options.engine in (None, "flux") and options.root == "."
    repository = inputs.read_repository(paths, settings) if is_for_flux else None
    if repository and _should_build(repository, roots):
        plans = _of_clusters(repository, roots, options, results)
    else:
        options = options.model_copy(update={"root": roots[-1]} if roots else {})
        plans = {"": _of_files(paths, settings.given, options, results)}
    inputs.print_results(results)
    if results.failed:
        sys.exit(1)
    outlines = {name: outline(plan, every_object=every_object) for name, plan in plans.items()}
    shown = side_by_side(outlines) if len(outlines) > 1 else next(iter(outlines.values()))
    if style == "table":
        for number, (name, each) in enumerate(outlines.items()):
            if name:
                click.secho("\n" * bool(number) + printable(f"Cluster {name}"), bold=True)
            graph_formats.print_table(each)
    elif style == "json":
        click.echo(json.dumps(asdict(shown), indent=2))
    else:
        click.echo(graph_formats.dot(shown) if style == "dot" else graph_formats.mermaid(shown))
    sys.exit(1 if shown.cycles else 0)


def _should_build(repository: Repository, roots: Sequence[str]) -> bool:
    """Whether to build the folder as a repository. With Flux Kustomizations, always.

    Otherwise not for Argo CD, nor if --root matches no root: then it is the folder's own path.
    """
    if any(build.root.flux for build in repository.builds):
        return True
    if any(build.recipe.mentions(b"argoproj.io/v1alpha1") for build in repository.builds):
        return False
    return all(repository.roots_in(posixpath.normpath(folder)) for folder in roots)


def _of_clusters(
    repository: Repository, roots: Sequence[str], options: RolloutOptions, results: Results
) -> dict[str, Plan]:
    clusters = repository.clusters_of(repository.select(roots))
    inputs.build_clusters(repository, [b for each in clusters for b in each.builds], results)
    options = options.model_copy(update={"vars": {}})
    plans = {}
    for cluster in clusters:
        items = [*cluster.objects, *cluster.local_config]
        resources = ResourceList(items, given=[*repository.records, *repository.settings.given])
        applied_by = cluster.applied_by or None
        plans[cluster.name] = Plan(
            resources, options, Records.of(resources), hold=False, applied_by=applied_by
        )
        results.extend(resources.results)
    return plans


def _of_files(
    paths: tuple[Path, ...], given: Sequence[Resource], options: RolloutOptions, results: Results
) -> Plan:
    resources = inputs.read_resources([*paths, *_kptfiles(paths)], given)
    if paths:  # name each file relative to the top folder, as in a kpt package
        top = os.path.commonpath([(p if p.is_dir() else p.parent).absolute() for p in paths])
        for item in resources:
            item.source = Path(os.path.relpath(item.source or "", top)).as_posix()
    plan = Plan(resources, options, Records.of(resources), hold=False)
    results.extend(resources.results)
    return plan


def _kptfiles(paths: tuple[Path, ...]) -> list[Path]:
    """Kptfiles mark where packages start. Reading a folder misses them: they have no suffix."""
    return [
        file
        for path in paths
        for file in sorted(path.rglob("Kptfile"))
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]

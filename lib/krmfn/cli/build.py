"""`krmfn build`: what Flux would apply."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from krmfn.cli import inputs
from krmfn.core.directory import read_objects
from krmfn.core.progress import terminal_progress
from krmfn.core.results import Results, printable
from krmfn.repo.builds import Build
from krmfn.repo.model import Repository
from krmfn.runner.command import given_option, verbose_option
from krmfn.runner.process import write_stdout
from krmfn.workflows.build import Applied, applied_objects
from krmfn.yaml import dump


@click.command("build")
@inputs.repository_argument
@inputs.root_option
@given_option
@inputs.platform_config_option
@click.option("--format", "style", type=click.Choice(["yaml", "json"]), default="yaml")
@click.option("--show-secrets", is_flag=True, help="Print the values of Secrets.")
@inputs.offline_option
@verbose_option
def command(
    repo: Path,
    roots: tuple[str, ...],
    given: tuple[Path, ...],
    config: Path | None,
    style: str,
    show_secrets: bool,
    offline: bool,
    verbose: bool,
) -> None:
    """Print what Flux would apply in each cluster, with its variables filled in.

    Exits with 1 if a root does not build.

    \b
    Example:
      krmfn build . --root clusters/prod | validate-app --format text
    """
    results = Results()
    options = inputs.platform_options(config, None, results)
    with terminal_progress() as progress:
        repository = Repository(
            repo, read_objects(given), variables=options.vars, offline=offline, progress=progress
        )
        chosen = set(repository.select(roots))
        builds = [b for cluster in repository.clusters for b in cluster.builds if b in chosen]
        results.extend(repository.findings)
        repository.finish(builds, results)
    variables = Results()
    repository.check_variables(builds, variables)
    results.extend(  # Flux goes on, with the text left empty
        replace(found, severity="warning") if found.code == "variable-undefined" else found
        for found in variables
    )
    objects = {build: list(applied_objects(build, show_secrets=show_secrets)) for build in builds}
    text = (_as_json if style == "json" else _as_yaml)(repository, objects)
    inputs.print_results(results, verbose=verbose)
    sys.exit(write_stdout(text) or int(results.failed))


def _as_yaml(repository: Repository, objects: dict[Build, list[Applied]]) -> str:
    parts = []
    for build, found in objects.items():
        title = printable(f"# Root {build.root}, in cluster {repository.cluster_of[build].name}")
        documents = "---\n".join(dump(applied.value) for applied in found)
        parts += [f"---\n{title}\n{documents}"] if found else []
    return "".join(parts)


def _as_json(repository: Repository, objects: dict[Build, list[Applied]]) -> str:
    clusters: dict[str, list[dict[str, Any]]] = {}
    for build, found in objects.items():
        root = {
            "path": build.root.path,
            "kustomization": build.root.flux_name or None,
            "error": build.error,
            "objects": list(map(_object_entry, found)),
        }
        clusters.setdefault(repository.cluster_of[build].name, []).append(root)
    listing = [{"name": name, "roots": roots} for name, roots in clusters.items()]
    return json.dumps({"clusters": listing}, indent=2) + "\n"


def _object_entry(applied: Applied) -> dict[str, Any]:
    definition = applied.definition()
    patches = [place._asdict() for place in definition.patches]
    return {"object": applied.value, **definition.place._asdict(), "patches": patches}

"""`krmfn build`: what Flux would apply."""

import sys
from dataclasses import replace
from typing import Any

import click

from krmfn.cli import inputs
from krmfn.core.results import Results
from krmfn.report import build as report
from krmfn.runner.command import given_option, verbose_option
from krmfn.runner.stdio import write_stdout
from krmfn.workflows.build import applied_objects, rendered_releases


@click.command("build")
@inputs.repository_argument
@inputs.root_option
@given_option
@inputs.config_option
@click.option("--format", "style", type=click.Choice(["yaml", "json"]), default="yaml")
@click.option("--render", is_flag=True, help="Add the manifests of each App and HelmRelease.")
@click.option("--images", is_flag=True, help="Print only the images, those of charts included.")
@click.option("--show-secrets", is_flag=True, help="Print the values of Secrets.")
@inputs.offline_option
@inputs.no_server_option
@inputs.flux_version_option
@inputs.kube_version_option
@verbose_option
def command(
    style: str, render: bool, images: bool, show_secrets: bool, verbose: bool, **shared: Any
) -> None:
    """Print what Flux would apply in each cluster, with its variables filled in.

    Exits with 1 if a root does not build, or a chart does not render. --render and --images
    download charts, unless you pass --offline.

    \b
    Example:
      krmfn build . --root clusters/prod | validate-app --format text
    """
    results = Results()
    with inputs.opened_repository(**shared) as (repository, roots, server):
        releases = {}
        if render or images:
            releases = rendered_releases(
                repository, roots, results, server, show_secrets=show_secrets
            )
        chosen = set(repository.select(roots))
        builds = [b for cluster in repository.clusters for b in cluster.builds if b in chosen]
        results.extend(repository.findings)
        repository.finish(builds, results)
    for build in builds:
        build.check_variables(found := Results())
        # The objects can still be printed, with an empty text in the variable's place.
        results.extend(
            replace(e, severity="warning") if e.code == "variable-undefined" else e for e in found
        )
    built = [
        report.Built(
            repository.cluster_of[build].name,
            build,
            []
            if build.root.is_of_chart
            else list(applied_objects(build, show_secrets=show_secrets)),
            releases.get(build),
        )
        for build in builds
        if not build.root.is_of_chart or releases.get(build)
    ]
    if images:
        text = (report.images_as_json if style == "json" else report.images_as_text)(built)
    else:
        text = (report.as_json if style == "json" else report.as_yaml)(built)
    inputs.print_results(results, verbose=verbose)
    inputs.print_guesses(repository.guesses)
    sys.exit(write_stdout(text) or int(results.failed))

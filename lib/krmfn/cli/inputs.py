"""The arguments and options that the commands for people share, and reading what they name."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from krmfn.core.directory import read_objects
from krmfn.core.progress import terminal_progress
from krmfn.core.registry import load_function
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.giantswarm.options import PlatformOptions
from krmfn.repo.builds import Build
from krmfn.repo.model import Repository
from krmfn.runner.formats import formatted
from krmfn.runner.invocation import read_input
from krmfn.runner.patch_files import without_patches
from krmfn.runner.process import read_stdin
from krmfn.workflows.configs import options_for, read_configs

paths_argument = click.argument(
    "paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path)
)
repository_argument = click.argument(
    "repo", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
root_option = click.option(
    "--root",
    "roots",
    multiple=True,
    metavar="PATH",
    help="Only the roots in this folder of the repository, and the clusters that start there. "
    "Repeatable.",
)
platform_config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The config file of migrate, for its cluster, vars, versions and valuesKeys.",
)
offline_option = click.option(
    "--offline", is_flag=True, help="Download nothing: use only the cache and what is in view."
)


def read_resources(paths: Sequence[Path], given: Sequence[Path]) -> ResourceList:
    """The objects in these files and folders, or on standard input if there are none."""
    if not paths and sys.stdin.isatty():
        raise click.UsageError("Name a file or folder, or pipe objects in.")
    items = without_patches(read_objects(paths)) if paths else read_input(read_stdin()).items
    return ResourceList(items, given=read_objects(given))


def read_repository(
    paths: Sequence[Path],
    given: Sequence[Resource],
    roots: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> Repository | None:
    """None unless the paths are one folder that Flux or kustomize builds.

    A kpt package is rendered in place, so without `roots` its files are taken as they are.
    """
    repository = None
    if len(paths) == 1 and paths[0].is_dir() and (roots or not (paths[0] / "Kptfile").exists()):
        with terminal_progress() as progress:
            repository = Repository(paths[0], given, variables=variables, progress=progress)
    if roots and repository is None:
        raise click.UsageError("--root selects from a repository, so name one folder.")
    return repository if repository and (roots or repository.is_built) else None


def build_clusters(repository: Repository, builds: Sequence[Build], results: Results) -> None:
    """The whole clusters of these roots, since names resolve across them."""
    results.extend(repository.findings)
    clusters = repository.clusters_of(builds)
    with terminal_progress() as progress:
        repository.builder.finish([b for each in clusters for b in each.builds], progress=progress)
    repository.finish(builds, results)


def print_results(results: Results, *, verbose: bool = False) -> None:
    """On standard error, each with its file and line."""
    sys.stderr.write(formatted(results, "text", "krmfn", verbose))


def platform_options(file: Path | None, cluster: str | None, results: Results) -> PlatformOptions:
    config_type = load_function("app-to-helmrelease").config_type
    configs = read_configs(file)
    raw, source = options_for("app-to-helmrelease", configs), next(iter(configs), None)
    options = config_type.parse(raw | ({"cluster": cluster} if cluster else {}), results, source)
    return options or PlatformOptions()

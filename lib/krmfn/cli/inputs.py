"""The arguments and options that the commands for people share, and reading what they name."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from krmfn.core import annotations
from krmfn.core.directory import read_objects
from krmfn.core.progress import silent, terminal_progress
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, printable
from krmfn.flux.installed import minor_of
from krmfn.helm.versions import full_kube_version
from krmfn.repo import checkout
from krmfn.repo.builds import Build
from krmfn.repo.git_fetch import GitFetcher
from krmfn.repo.model import Repository
from krmfn.repo.settings import FILE_NAME, REPOSITORY, Settings, read_settings
from krmfn.runner.formats import formatted
from krmfn.runner.invocation import read_input
from krmfn.runner.patch_files import without_patches
from krmfn.runner.stdio import read_stdin
from krmfn.yaml import dump

if TYPE_CHECKING:
    from krmfn.kube.server.api_server import ApiServer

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
config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help=f"A file with options, in the format of {FILE_NAME}. They beat those of that file.",
)
offline_option = click.option(
    "--offline", is_flag=True, help="Download nothing: use only the cache and what is in view."
)
no_server_option = click.option(
    "--no-server", is_flag=True, help="Start no local API server: use only krmfn's own rules."
)


def _checked_by(parse: Callable[[str], object]) -> Callable[..., str | None]:
    def check(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
        try:
            return text if text and parse(text) else None
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return check


flux_version_option = click.option(
    "--flux-version",
    metavar="VERSION",
    callback=_checked_by(minor_of),
    help="The clusters' Flux, such as 2.7. It decides which Helm renders a HelmRelease.",
)
kube_version_option = click.option(
    "--kube-version",
    metavar="VERSION",
    callback=_checked_by(full_kube_version),
    help="The clusters' Kubernetes, such as 1.33. Charts see this version.",
)


def settings_of(
    paths: Sequence[Path],
    config: Path | None,
    given: Sequence[Path],
    *,
    offline: bool = False,
    **flags: Any,
) -> Settings:
    """Reads the settings, with .krmfn.yaml if `paths` is one folder. Exits on a wrong option."""
    folder, results = paths[0] if len(paths) == 1 and paths[0].is_dir() else None, Results()
    settings = read_settings(
        folder, results, config=config, given=given, flags=flags, offline=offline
    )
    if results.failed:
        print_results(results)
        sys.exit(1)
    return settings


@contextmanager
def opened_repository(
    repo: Path,
    roots: Sequence[str],
    config: Path | None,
    given: Sequence[Path],
    offline: bool,
    no_server: bool,
    flux_version: str | None,
    kube_version: str | None,
) -> Iterator[tuple[Repository, tuple[str, ...], "ApiServer"]]:
    """The repository that `repo` is or is a part of, the folders to select in it, and a server."""
    # Imported here, so that the commands that use no server start sooner.
    from krmfn.kube.server.api_server import ApiServer

    fetcher = GitFetcher(offline=offline)
    flags = {"fluxVersion": flux_version, "kubeVersion": kube_version}

    def read(top: Path) -> Repository:
        settings = settings_of([top], config, given, offline=offline, **flags)
        return Repository(top, settings, progress, fetcher)

    with terminal_progress() as progress, ApiServer(is_on=not no_server) as server:
        repository, selected = checkout.whole_repository(repo, roots, read)
        if (top := repository.workspace.repository) != repo:
            options = " ".join(f"--root {each}" for each in selected[:3])
            options += " ..." * (len(selected) > 3)
            note = f"{repo} is part of the repository {top}, so krmfn reads that"
            print_note(f"{note} with {options}" if options else note)
        yield repository, selected, server


def print_note(note: str | None) -> None:
    if note:
        click.echo(printable(f"note: {note}"), err=True)


def print_guesses(guesses: Mapping[str, object]) -> None:
    """Prints the guesses on standard error, as a config that can be pasted."""
    if guesses:
        metadata = {"name": "repository", "annotations": {annotations.LOCAL_CONFIG: "true"}}
        config = {"apiVersion": annotations.API_VERSION, "kind": REPOSITORY, "metadata": metadata}
        note = f"note: krmfn guessed what follows. Correct it, and put it into {FILE_NAME}:"
        lines = (f"  {line}" for line in dump(config | {"spec": dict(guesses)}).splitlines())
        click.echo("\n".join(map(printable, (note, *lines))), err=True)


def read_resources(paths: Sequence[Path], given: Sequence[Resource]) -> ResourceList:
    """The objects in these files and folders, or on standard input if there are none."""
    if not paths and sys.stdin.isatty():
        raise click.UsageError("Name a file or folder, or pipe objects in.")
    items = without_patches(read_objects(paths)) if paths else read_input(read_stdin()).items
    return ResourceList(items, given=given)


def read_repository(
    paths: Sequence[Path], settings: Settings, roots: Sequence[str] = ()
) -> Repository | None:
    """None unless the paths are one folder that Flux or kustomize builds.

    A kpt package is rendered in place, so without `roots` its files are taken as they are.
    """
    repository = None
    if len(paths) == 1 and paths[0].is_dir() and (roots or not (paths[0] / "Kptfile").exists()):
        with terminal_progress() as progress:
            repository = Repository(paths[0], settings, progress)
        repository.progress = silent
    if roots and repository is None:
        raise click.UsageError("--root selects from a repository, so name one folder.")
    return repository if repository and (roots or repository.is_built) else None


def build_clusters(repository: Repository, builds: Sequence[Build], results: Results) -> None:
    """Builds all roots of these builds' clusters, since objects refer to others across roots."""
    results.extend(repository.findings)
    clusters = repository.clusters_of(builds)
    with terminal_progress() as progress:
        repository.builder.finish([b for each in clusters for b in each.builds], progress=progress)
    repository.finish(builds, results)


def print_results(results: Results, *, verbose: bool = False) -> None:
    """Prints the results on standard error, each with its file and line."""
    sys.stderr.write(formatted(results, "text", "krmfn", verbose))

"""`krmfn upgrades`: the newer versions of each release's chart."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from krmfn.cli import inputs
from krmfn.core import writer
from krmfn.core.model import did_you_mean
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.helm.versions import LEVELS, Level
from krmfn.releases.installers import report_passed_over
from krmfn.releases.upgrades import ReleaseVersions, release_versions
from krmfn.repo import checkout
from krmfn.report.upgrades import FORMATS, deployed_row, row_of
from krmfn.runner.command import given_option
from krmfn.runner.in_place import Sources
from krmfn.workflows.upgrades.choosing import UpgradeChooser
from krmfn.workflows.upgrades.fetching import VersionFetcher
from krmfn.workflows.upgrades.in_repository import RepositoryUpgrades, View


@click.command("upgrades")
@inputs.paths_argument
@inputs.root_option
@click.option(
    "--only", "charts", multiple=True, metavar="CHART", help="Only this chart. Repeatable."
)
@inputs.config_option
@given_option
@click.option("--format", "style", type=click.Choice(list(FORMATS)), default="table")
@click.option("--fetch", is_flag=True, help="Ask the chart repositories which versions they have.")
@click.option("--prereleases", is_flag=True, help="Count pre-releases as upgrades.")
@click.option(
    "--apply",
    "level",
    type=click.Choice(LEVELS),
    help="Edit the files: move each version to the newest, by at most a step of this size.",
)
@click.option("--provider", help="For --apply: the clusters' provider, which charts may restrict.")
@click.option("--verbose", is_flag=True, help="List every change and finding on standard error.")
def command(
    paths: tuple[Path, ...],
    roots: tuple[str, ...],
    charts: tuple[str, ...],
    config: Path | None,
    given: tuple[Path, ...],
    style: str,
    fetch: bool,
    prereleases: bool,
    level: Level | None,
    provider: str | None,
    verbose: bool,
) -> None:
    """List the newest patch, minor and major version for each App and HelmRelease.

    With --fetch it asks the chart repositories. Otherwise it reads what discover-catalog saved.
    A repository is built as Flux builds it. Other files and folders are read as they are. Without
    a PATH, standard input is read.
    """
    if level and not paths:
        raise click.UsageError("--apply edits files, so name a file or folder.")
    results = Results()
    settings = inputs.settings_of(paths, config, given)
    fetcher = VersionFetcher(settings, charts, results)
    view: View = fetcher.with_versions if fetch else lambda same: same
    with _writing(paths, results) if level else nullcontext():
        if repository := inputs.read_repository(paths, settings, roots):
            if level:
                checkout.check_complete(paths[0], results, writes=True)
            # An edit in a base may reach any cluster.
            builds = repository.select(roots)
            inputs.build_clusters(repository, repository.builds if level else builds, results)
            upgrades = RepositoryUpgrades(repository, view, prereleases=prereleases)
            _check_charts(
                charts, [each.versions for each in upgrades.releases(builds, ())] if charts else []
            )
            if level and not results.failed:
                upgrades.edit(upgrades.releases(builds, charts), level, provider, results)
                checkout.commit(repository)
                upgrades = RepositoryUpgrades(repository.again(), view, prereleases=prereleases)
            deployed = upgrades.releases(upgrades.repository.select(roots), charts)
            found = [each.versions for each in deployed]
            rows = sorted(map(deployed_row, deployed), key=lambda row: row["cluster"])
        else:
            if level:
                _edit_files(
                    paths, settings.given, view, charts, level, provider, prereleases, results
                )
            resources = view(inputs.read_resources(paths, settings.given))
            report_passed_over(list(resources), results)
            _check_charts(charts, found := release_versions(resources, prereleases=prereleases))
            rows = [row_of(each) for each in found if each.is_of(charts)]
    _report_unknown([each for each in found if each.is_of(charts)], results, fetch)
    click.echo("\n".join(FORMATS[style](rows)))
    inputs.print_results(results, verbose=verbose)
    sys.exit(1 if results.failed else 0)


@contextmanager
def _writing(paths: Sequence[Path], results: Results) -> Iterator[None]:
    try:
        with writer.access(writer.common_folder(paths), results):
            yield
    except KrmError as error:
        if error.code != "write-failed":
            raise
        raise KrmError(error.message, code="unwritable-file") from None  # its documented code


def _edit_files(
    paths: Sequence[Path],
    given: Sequence[Resource],
    view: View,
    charts: Sequence[str],
    level: Level,
    provider: str | None,
    prereleases: bool,
    results: Results,
) -> None:
    sources = Sources(paths)
    written = ResourceList(sources.items, given=given)
    resources = view(written)
    _check_charts(charts, found := release_versions(resources, prereleases=prereleases))
    wanted = [versions for versions in found if versions.is_of(charts)]
    for upgrade in UpgradeChooser(found, resources, provider).choose(level, wanted):
        upgrade.holder.set(upgrade.field, upgrade.after)
        upgrade.report(resources.results)
    if not results.failed:
        sources.write(written)
        results.extend((*resources.results, *written.results))


def _check_charts(charts: Sequence[str], found: Sequence[ReleaseVersions]) -> None:
    used = {versions.use.chart for versions in found if versions.use}
    for chart in sorted(set(charts) - used):
        hint = did_you_mean(chart, used)
        raise KrmError(
            f"--only {chart}: no release has this chart{hint}", code="selection-unmatched"
        )


def _report_unknown(found: list[ReleaseVersions], results: Results, fetched: bool) -> None:
    for release, use, available in found:
        if use is None:
            cause = "it is a patch or malformed, or no chart repository in view names its chart"
        elif use.version is None or has_placeholder(use.chart + use.version):
            cause = "its chart or version is a placeholder, or is set by something out of view"
        elif available is None and fetched:
            cause = "its repository could not be read, or has no version that fits"
        elif available is None:
            cause = "no versions of its chart are in view; pass --fetch to ask its repository"
        else:
            continue
        results.warning(f"its upgrades are not known: {cause}", release, code="upgrades-unknown")

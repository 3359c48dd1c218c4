"""`krmfn upgrades`: the newer versions of each release's chart."""

import codecs
import sys
from pathlib import Path

import click

from krmfn.cli.inputs import paths_argument, read_resources
from krmfn.core.directory import read_files, read_objects
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.stream import Stream
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.helm.versions import LEVELS, Level
from krmfn.releases.upgrades import Standing, standings
from krmfn.report.upgrades import FORMATS, row_of
from krmfn.runner.command import given_option
from krmfn.runner.report import render
from krmfn.workflows.upgrades import Upgrading


@click.command("upgrades")
@paths_argument
@given_option
@click.option("--format", "style", type=click.Choice(list(FORMATS)), default="table")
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
    given: tuple[Path, ...],
    style: str,
    prereleases: bool,
    level: Level | None,
    provider: str | None,
    verbose: bool,
) -> None:
    """List the newest patch, minor and major version for each App and HelmRelease.

    It reads what discover-catalog generated, and uses no network. Objects are read from each
    PATH, or from standard input.
    """
    if not level:
        resources = read_resources(paths, given)
    elif not paths:
        raise click.UsageError("--apply edits files, so name a file or folder.")
    else:
        files = dict(read_files(paths))
        items = [item for stream in files.values() for item in stream.items]
        resources = ResourceList(items, given=read_objects(given))
        Upgrading(standings(resources, prereleases=prereleases), resources, provider).apply(level)
        _write(files)
    found = standings(resources, prereleases=prereleases)
    _report_unknown(found, resources.results)
    click.echo("\n".join(FORMATS[style]([row_of(standing) for standing in found])))
    sys.stderr.write(render(resources.results, verbose=verbose))


def _write(files: dict[Path, Stream]) -> None:
    """Nothing is written unless every edit can be made."""
    texts = {file: stream.write_in_place() for file, stream in files.items()}
    for file, text in texts.items():
        if text != files[file].text:
            try:
                has_mark = file.read_bytes().startswith(codecs.BOM_UTF8)
                file.write_bytes(text.encode("utf-8-sig" if has_mark else "utf-8"))
            except OSError as error:
                raise KrmError(f"{file}: {error.strerror}", code="unwritable-file") from None


def _report_unknown(found: list[Standing], results: Results) -> None:
    for release, use, offer in found:
        if use is None:
            cause = "it is a patch or malformed, or no chart repository in view names its chart"
        elif use.version is None or has_placeholder(use.chart + use.version):
            cause = "its chart or version is a placeholder, or is set by something out of view"
        elif offer is None:
            cause = "no entry in view fits its chart and version; run discover-catalog"
        else:
            continue
        results.warning(f"its upgrades are not known: {cause}", release, code="upgrades-unknown")

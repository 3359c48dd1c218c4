"""`krmfn check`."""

import json
import sys
from typing import Any

import click

from krmfn.cli import inputs
from krmfn.core.results import printable
from krmfn.report import check as report
from krmfn.runner.command import given_option
from krmfn.workflows.check.run import check

_COLOURS = {"error": "red", "warning": "yellow"}


@click.command("check")
@inputs.repository_argument
@click.option("--strict", is_flag=True, help="Also fail on warnings, and on anything unchecked.")
@inputs.offline_option
@inputs.no_server_option
@click.option("--ignore", multiple=True, metavar="CODE", help="Leave out this code. Repeatable.")
@click.option(
    "--root",
    "roots",
    multiple=True,
    metavar="PATH",
    help="Only the clusters that have a root in this folder of REPO. Repeatable.",
)
@given_option
@inputs.config_option
@inputs.flux_version_option
@inputs.kube_version_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github", "sarif"]),
    default="text",
    help="Of the findings.",
)
@click.option("--verbose", is_flag=True, help="Print every finding in full, and the notes too.")
def command(strict: bool, ignore: tuple[str, ...], form: str, verbose: bool, **shared: Any) -> None:
    """Find what would fail in each cluster of a Flux repository, before it is merged.

    It builds every root as Flux does, renders the charts, tries each object on a local API server,
    and reports each fault at the file and line to edit. Exits with 1 if there is an error.

    \b
    Example:
      krmfn check .
      krmfn check . --strict --ignore version-floating --format github
    """
    with inputs.opened_repository(**shared) as (repository, roots, server):
        found = check(repository, roots, ignore, strict=strict, server=server)
    if form != "json":
        inputs.print_guesses(found.guesses)
        inputs.print_note(found.server.note)
    if form == "text":
        for level, line in report.as_text(found, verbose=verbose):
            click.secho(printable(line), fg=_COLOURS.get(level or ""))
    elif form == "json":
        click.echo(json.dumps(report.as_json(found), indent=2))
    else:
        click.echo(report.for_ci(found, form, verbose=verbose), nl=False)
        click.echo(report.summary(found), err=form == "sarif")
    sys.exit(1 if found.failed else 0)

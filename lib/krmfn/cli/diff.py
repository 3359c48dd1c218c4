"""`krmfn diff`: what the working tree changes in each cluster."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from krmfn.cli import inputs
from krmfn.cli.reports import report_option, write_report
from krmfn.core.results import Results
from krmfn.report import diff as formats
from krmfn.report import diff_summary as summary
from krmfn.runner.command import given_option
from krmfn.runner.stdio import write_stdout
from krmfn.workflows.diff.run import diff

_UNCHECKED = "unchecked"
_REASONS = click.Choice([*summary.EFFECT_NAMES, _UNCHECKED])


def _reasons(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    names = (name.strip() for text in texts for name in text.split(","))
    return [_REASONS.convert(name, option, context) for name in names]


@click.command("diff")
@inputs.repository_argument
@click.option(
    "--base",
    required=True,
    metavar="REF",
    help="The branch or commit to merge into. As in a pull request, the comparison is with the "
    "merge base.",
)
@click.option(
    "--exact-base", is_flag=True, help="Compare with REF itself, not with the merge base."
)
@inputs.root_option
@given_option
@inputs.config_option
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
@report_option
@click.option(
    "--fail-on",
    multiple=True,
    metavar="EFFECT",
    callback=_reasons,
    help=f"Exit with 1 on {', '.join(summary.EFFECT_NAMES)} or {_UNCHECKED}. Repeatable.",
)
@inputs.offline_option
@inputs.no_server_option
@inputs.flux_version_option
@inputs.kube_version_option
@click.option("--verbose", is_flag=True, help="Print every name, line and finding.")
def command(
    base: str,
    exact_base: bool,
    style: str,
    report: Path | None,
    fail_on: list[str],
    verbose: bool,
    **shared: Any,
) -> None:
    """Show what the working tree changes in each cluster, and what that uninstalls or restarts.

    Exits with 1 if --fail-on matches, or a root that has changed does not build.

    \b
    Example:
      krmfn diff . --base origin/main --fail-on uninstall --report ../comment.md
    """
    results = Results()
    with inputs.opened_repository(**shared) as (repository, roots, server):
        found = diff(repository, base, roots, results, is_exact=exact_base, server=server)
    if style != "json":
        inputs.print_guesses(found.guesses)
        inputs.print_note(found.server.note)
    if report:
        pages = partial(formats.as_html, found), partial(formats.as_markdown, found)
        write_report(report, *pages, results)
    text = formats.as_json(found) if style == "json" else formats.as_text(found, verbose=verbose)
    status = write_stdout(text if sys.stdout.isatty() else click.unstyle(text))
    met = {*summary.counts(found), *([] if found.is_complete else [_UNCHECKED])}
    for name in filter(met.__contains__, fail_on):
        results.error(f"--fail-on {name} matches this change", code="effect-found")
    inputs.print_results(results, verbose=verbose)
    sys.exit(status or int(results.failed))

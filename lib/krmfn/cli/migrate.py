"""`krmfn migrate`."""

import json
import posixpath
import sys
from collections.abc import Callable
from pathlib import Path

import click

from krmfn.core.directory import read_files, read_objects
from krmfn.core.progress import terminal_progress
from krmfn.core.results import printable
from krmfn.report import migration_review as review
from krmfn.report import migration_summary as summary
from krmfn.runner.command import given_option
from krmfn.workflows.migrate.plan import Plan
from krmfn.workflows.migrate.run import Request, migrate
from krmfn.workflows.migrate.stages import STEPS

_COLOURS = {"ready": "green", "assumed": "yellow", "blocked": "red"}
_REPORTS = {".html": review.as_html, ".htm": review.as_html, ".md": review.as_markdown}


def _check_report(
    _context: click.Context, _option: click.Parameter, file: Path | None
) -> Path | None:
    """Before anything is written."""
    if file and file.suffix.lower() not in _REPORTS:
        raise click.BadParameter("name a file that ends in .html or .md")
    if file and not file.parent.is_dir():
        raise click.BadParameter(f"there is no folder {file.parent}")
    return file


def _step_options(command: Callable[..., None]) -> Callable[..., None]:
    for step in reversed(STEPS):
        text = f"Stage {step.reaches:d}: {step.action}."
        command = click.option(step.flag, step.name, is_flag=True, help=text)(command)
    return command


@click.command("migrate")
@click.argument("repo", type=click.Path(exists=True, file_okay=False, path_type=Path))
@_step_options
@click.option(
    "--confirmed",
    is_flag=True,
    help="In place of a snapshot: you have seen each Chart cordoned and, for --finish, each "
    "HelmRelease Ready.",
)
@click.option(
    "--render/--no-render",
    default=None,
    help="Download each App's chart, and prove that Flux renders the same manifests. "
    "On by default with a snapshot.",
)
@click.option(
    "--accept",
    multiple=True,
    metavar="NAME",
    help="Go on with this App although its manifests differ as the plan says. Repeatable.",
)
@given_option
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file with the config of app-to-helmrelease, of validate-app, or of both.",
)
@click.option("--cluster", metavar="ID", help="The cluster of remote Apps without a label for it.")
@click.option("--only", multiple=True, metavar="NAME", help="Only this App. Repeatable.")
@click.option(
    "--root",
    multiple=True,
    metavar="PATH",
    help="Only the roots in this folder of REPO. Repeatable.",
)
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="Of the plan."
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_check_report,
    help="Also write a review page (.html) or a pull-request comment (.md).",
)
@click.option("--verbose", is_flag=True, help="Print every finding, and the files of a plan.")
def command(
    repo: Path,
    confirmed: bool,
    render: bool | None,
    accept: tuple[str, ...],
    given: tuple[Path, ...],
    config: Path | None,
    cluster: str | None,
    only: tuple[str, ...],
    root: tuple[str, ...],
    form: str,
    report: Path | None,
    verbose: bool,
    **chosen: bool,
) -> None:
    """Hand the Apps of a GitOps repository over to Flux, in three commits.

    Without a stage it writes nothing and prints the plan. Each stage is tried on a copy, and is
    written only if the builds change exactly as intended. Exits with 1 if an App is blocked.

    \b
    Example:
      krmfn snapshot --workload prod01 > ../live.yaml
      krmfn migrate . --given ../live.yaml --report ../review.html
      krmfn migrate . --given ../live.yaml --write
    """
    steps = [step for step in STEPS if chosen[step.name]]
    if len(steps) > 1:
        raise click.UsageError("Each stage is a commit of its own: pass one of them.")
    if confirmed and not any(step.needs_evidence for step in steps):
        flags = " or ".join(step.flag for step in STEPS if step.needs_evidence)
        raise click.UsageError(f"--confirmed goes with {flags}.")
    request = Request(
        repo,
        steps[0].reaches if steps else None,
        read_objects(given),
        [item for _, stream in read_files([config] if config else []) for item in stream.items],
        cluster,
        only,
        [posixpath.normpath(folder) for folder in root],
        confirmed,
        render,
        accept,
    )
    with terminal_progress() as progress:
        plan = migrate(request, progress)
    # The report first: the files are written by now, and standard output may be closed.
    if report:
        try:
            text = _REPORTS[report.suffix.lower()](plan)
            report.write_text(text, encoding="utf-8", errors="replace")
        except OSError as error:
            plan.findings.error(f"{report}: {error.strerror}", code="write-failed")
    if form == "json":
        click.echo(json.dumps(summary.as_json(plan), indent=2))
    else:
        _print(plan, verbose)
    sys.exit(1 if plan.failed else 0)


def _print(plan: Plan, verbose: bool) -> None:
    for tone, line in summary.as_text(plan, verbose=verbose):
        click.secho(printable(line), fg=_COLOURS.get(tone), bold=tone == "heading" or None)
    if plan.commands:
        click.echo(f"\n{plan.commands}", nl=False)

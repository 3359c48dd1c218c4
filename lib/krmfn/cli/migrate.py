"""`krmfn migrate`."""

import json
import posixpath
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import click

from krmfn.cli import inputs
from krmfn.cli.reports import report_option, write_report
from krmfn.core.progress import terminal_progress
from krmfn.core.results import Results, printable
from krmfn.kube.server.api_server import ApiServer
from krmfn.repo.settings import read_settings
from krmfn.report import migration_review as review
from krmfn.report import migration_summary as summary
from krmfn.runner.command import given_option, parse_settings
from krmfn.workflows.migrate.plan import Plan
from krmfn.workflows.migrate.request import MigrateRequest
from krmfn.workflows.migrate.run import migrate
from krmfn.workflows.migrate.stages import FOLD, STEPS, Step

_COLOURS = {"ready": "green", "assumed": "yellow", "blocked": "red"}


def _check_folder(
    _context: click.Context, _option: click.Parameter, file: Path | None
) -> Path | None:
    if file and not file.parent.is_dir():
        raise click.BadParameter(f"there is no folder {file.parent}")
    return file


def _step_options(command: Callable[..., None]) -> Callable[..., None]:
    for step in reversed(STEPS):
        command = click.option(step.flag, step.name, is_flag=True, help=step.action)(command)
    return command


@click.command("migrate")
@inputs.repository_argument
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
@_step_options
@click.option(
    "--confirmed",
    is_flag=True,
    help="In place of a snapshot: you have looked at the cluster yourself. For --adopt, each Chart "
    "is cordoned; for --finish, each HelmRelease is also Ready; for --tidy, the Apps are gone; "
    "for --back-out, the last commit is deployed.",
)
@click.option(
    "--script",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_check_folder,
    help="Write the script of --finish, --fold or --back-out to this file, and do not print it.",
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
@click.option(
    "--accept-in-place",
    is_flag=True,
    help="Go on with every App whose differences restart no pod and delete nothing.",
)
@given_option
@inputs.offline_option
@inputs.no_server_option
@inputs.config_option
@inputs.flux_version_option
@inputs.kube_version_option
@click.option("--cluster", metavar="ID", help="The cluster of remote Apps without a label for it.")
@click.option(
    "--only", multiple=True, metavar="NAME", help="Only this App; * is a wildcard. Repeatable."
)
@click.option(
    "--root",
    multiple=True,
    metavar="PATH",
    help="Only the roots in this folder of REPO. Repeatable.",
)
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="Of the plan."
)
@report_option
@click.option("--verbose", is_flag=True, help="Print every App, finding and file.")
def command(
    repo: Path,
    settings: tuple[str, ...],
    confirmed: bool,
    script: Path | None,
    render: bool | None,
    accept: tuple[str, ...],
    accept_in_place: bool,
    given: tuple[Path, ...],
    offline: bool,
    no_server: bool,
    config: Path | None,
    flux_version: str | None,
    kube_version: str | None,
    cluster: str | None,
    only: tuple[str, ...],
    root: tuple[str, ...],
    form: str,
    report: Path | None,
    verbose: bool,
    **chosen: bool,
) -> None:
    """Hand the Apps of a GitOps repository over to Flux, one commit for each stage.

    Without a stage it writes nothing, and shows how far the fleet is and what to run next. A stage
    is written only if the builds change exactly as intended. Exits with 1 if an App is blocked.
    KEY=VALUE sets an option of app-to-helmrelease, validate-app or expand-bundle.

    \b
    Example:
      krmfn snapshot --workload prod01 > ../live.yaml
      krmfn migrate . --given ../live.yaml --report ../review.html
      krmfn migrate . --given ../live.yaml --write
    """
    step = _step_of(chosen, confirmed, script)
    flags = {
        "cluster": cluster,
        "render": render,
        "fluxVersion": flux_version,
        "kubeVersion": kube_version,
    }
    results, typed = Results(), parse_settings(settings)
    read = read_settings(
        repo, results, config=config, given=given, arguments=typed, flags=flags, offline=offline
    )
    roots = [posixpath.normpath(folder) for folder in root]
    server = ApiServer(is_on=not no_server)
    request = MigrateRequest(
        repo, step, read, only, roots, confirmed, accept, accept_in_place, server
    )
    repeated: dict[str, Sequence[object]] = {
        "--config": [config],
        "--cluster": [cluster],
        "--root": roots,
        "--only": only,
        "--given": given,
        "--flux-version": [flux_version],
        "--kube-version": [kube_version],
    }
    switches = {"--render": render, "--no-render": render is False}
    switches |= {"--offline": offline, "--no-server": no_server}
    arguments = [str(repo), *settings, *_as_arguments(repeated, switches)]
    accepting = list(_as_arguments({"--accept": accept}, {"--accept-in-place": accept_in_place}))
    with terminal_progress() as progress, server:
        plan = migrate(request, results, progress)
    # Write the files before printing: the stage is already on disk, and stdout may be closed.
    has_script = bool(script and _write_script(script, plan))
    if report:
        html, markdown = partial(review.as_html, plan), partial(review.as_markdown, plan)
        write_report(report, html, markdown, plan.findings)
    lines: list[tuple[str, str]] = []
    if form == "json":
        lines.append(("plain", json.dumps(summary.as_json(plan), indent=2)))
    else:
        if plan.commands and not has_script and step != FOLD:
            lines.append(("plain", plan.commands))
        has_given, written = (
            bool(given) or request.has_snapshot,
            str(script) if has_script else None,
        )
        invocation = summary.Invocation(arguments, has_given, written, accepting)
        text = summary.as_text(plan, invocation, verbose=verbose)
        lines += ((tone, printable(line)) for tone, line in text)
    for tone, line in lines:
        if tone == "plain":
            click.echo(line)
        else:
            click.secho(line, fg=_COLOURS.get(tone), bold=tone == "heading" or None)
    sys.exit(1 if plan.failed else 0)


def _step_of(chosen: dict[str, bool], confirmed: bool, script: Path | None) -> Step | None:
    steps = [step for step in STEPS if chosen[step.name]]
    if len(steps) > 1:
        raise click.UsageError("Each stage is a commit of its own: pass one of them.")
    for flag, is_passed, fitting in (
        ("--confirmed", confirmed, [step for step in STEPS if step.is_confirmable]),
        ("--script", script, [step for step in STEPS if step.has_script]),
    ):
        if is_passed and not (steps and steps[0] in fitting):
            flags = " or ".join(step.flag for step in fitting)
            raise click.UsageError(f"{flag} goes with {flags}.")
    return next(iter(steps), None)


def _as_arguments(
    options: Mapping[str, Sequence[object]], switches: Mapping[str, object]
) -> Iterator[str]:
    """The options that the next command has to repeat."""
    for flag, values in options.items():
        for value in filter(None, values):
            yield from (flag, str(value))
    yield from (flag for flag, is_on in switches.items() if is_on)


def _write_script(file: Path, plan: Plan) -> bool:
    if not plan.commands:
        message = f"{file} is not written: nothing has to be done in the cluster at this stage"
        plan.findings.info(message, code="script-not-needed")
        return False
    try:
        file.write_bytes(plan.commands.encode())
    except OSError as error:
        plan.findings.error(f"{file}: {error.strerror}", code="write-failed")
        return False
    return True

"""The last step, --tidy. A root takes it once its Apps are gone from git and from the cluster."""

import posixpath

from krmfn.core import programs
from krmfn.core.results import listed, number
from krmfn.giantswarm.app import is_app
from krmfn.repo.kustomize.tracer import Trace
from krmfn.workflows.migrate.evidence import Evidence
from krmfn.workflows.migrate.plan import Plan
from krmfn.workflows.migrate.selection import Selection
from krmfn.workflows.overlay_files import tracer_without_handover
from krmfn.workflows.tidy.file_names import Rename
from krmfn.workflows.tidy.run import Tidy
from krmfn.workflows.tidy.shared_sources import SharedSource


def tidy(selection: Selection, plan: Plan) -> None:
    request = selection.request
    Evidence(request.settings.given, confirmed=request.confirmed).check_gone(plan.finished)
    plan.moves += (move for move in plan.finished if move.findings.failed)
    plan.finished = [move for move in plan.finished if not move.findings.failed]
    if request.confirmed and any(move.findings for move in plan.finished):
        plan.findings.warning("you confirmed that the Apps are gone", code="evidence-confirmed")

    waiting = set(selection.all_builds).difference(selection.chosen)
    waiting |= {build for build in selection.chosen if build.error}
    waiting |= {m.build for m in selection.finished if m.findings.failed or not m.is_selected}
    tracer = tracer_without_handover(selection.builder)
    for build in dict.fromkeys(move.build for move in plan.finished):
        if reason := _why_not_last(build.traced_by(tracer)):
            plan.findings.info(f"{build.root} is not tidied: {reason}", code="tidy-waiting")
            waiting.add(build)
    waiting |= {m.build for m in selection.apps if m.stage}
    done = Tidy(selection.repository, selection.all_builds, plan.findings).tidy(waiting)

    shared = [part for part in done if isinstance(part, SharedSource)]
    renamed = [part for part in done if isinstance(part, Rename)]
    old = {use.source.source for each in shared for use in each.uses}
    plan.outcome = "There is nothing to tidy."
    if done:
        plan.outcome = (
            f"Took the bookkeeping off {number(len(done) - len(shared) - len(renamed), 'object')}, "
            f"merged {number(len(old), 'source')} and renamed {number(len(renamed), 'file')}."
        )
    _report_old_names(selection, renamed, plan)


def _why_not_last(traces: list[Trace]) -> str | None:
    apps = [
        t for t in traces if is_app(t.written) and not (t.is_deleted or t.written.is_local_config)
    ]
    if any(trace.removal for trace in apps):
        return "run --fold first"
    left = [trace.name for trace in apps if not trace.item.is_skipped]
    return (
        f"it still has the App {listed(left)}; migrate it, or annotate it krmfn.dev/skip"
        if left
        else None
    )


def _report_old_names(selection: Selection, renamed: list[Rename], plan: Plan) -> None:
    """Docs, CODEOWNERS and update bots name files too."""
    names = sorted({posixpath.basename(each.old) for each in renamed})
    search = ("grep", "--files-with-matches", "--fixed-strings", *(f"-e{name}" for name in names))
    found = programs.git(selection.request.repository, *search).splitlines() if names else []
    workspace = selection.builder.workspace
    if files := [f for f in found if any(n.encode() in (workspace.read(f) or b"") for n in names)]:
        message = f"{listed(files)} may still mean a file that was renamed ({listed(names)})"
        plan.findings.warning(message, code="file-renamed")

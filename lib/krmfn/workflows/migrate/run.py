"""One run of migrate: find the roots, let a step edit and prove them in memory, and then write."""

from collections.abc import Callable

from krmfn.core import programs, writer
from krmfn.core.progress import Progress, silent
from krmfn.core.results import listed
from krmfn.workflows.migrate import back_out, folding, forward, stages
from krmfn.workflows.migrate.dead_patches import report_unreached_edits
from krmfn.workflows.migrate.fleet import Fleet
from krmfn.workflows.migrate.plan import Plan
from krmfn.workflows.migrate.request import Request
from krmfn.workflows.migrate.settings import Settings
from krmfn.workflows.migrate.stages import Step

# Each edits the fleet's workspace, proves its edits, and says in the plan what it found.
_WORK: dict[Step, Callable[[Fleet, Plan], None]] = {
    stages.WRITE: forward.hand_over,
    stages.ADOPT: forward.hand_over,
    stages.FINISH: forward.finish,
    stages.FOLD: folding.fold,
    stages.BACK_OUT: back_out.back_out,
    stages.FRESH: forward.take_out,
}


def migrate(request: Request, progress: Progress = silent) -> Plan:
    plan = Plan(request.step)
    plan.has_snapshot = request.has_snapshot
    settings = Settings(request.configs, request.arguments, request.cluster, plan.findings)
    if plan.findings.failed:
        return plan
    with writer.access(request.repository, plan.findings, writes=request.step is not None):
        progress("Reading the repository")
        fleet = Fleet(request, settings, plan.findings, progress)
        plan.roots = len(fleet.chosen)
        plan.moves = fleet.selected
        plan.finished = [move for move in fleet.finished if move.is_selected]
        report_unreached_edits(fleet.builder, fleet.chosen, plan.findings)
        _WORK[request.step or stages.WRITE](fleet, plan)
        plan.files = fleet.builder.workspace.changes()
        _warn_of_squashing(request, plan)
        _warn_of_ignored_files(request, plan)
        if request.step:
            writer.commit(request.repository, plan.files)
            plan.is_written = True
    return plan


def _warn_of_squashing(request: Request, plan: Plan) -> None:
    """Flux prunes by the live annotations, so a stage that is never applied is no guard."""
    if request.step not in (stages.ADOPT, stages.FINISH, stages.BACK_OUT) or not plan.files:
        return
    paths = (change.path for change in plan.files)
    status = ("--literal-pathspecs", "status", "--porcelain", "--", *paths)
    if programs.git(request.repository, *status):
        plan.findings.warning(
            "the files of the previous stage have uncommitted changes. Commit and deploy each "
            "stage by itself, or the release can be uninstalled",
            code="stage-uncommitted",
        )


def _warn_of_ignored_files(request: Request, plan: Plan) -> None:
    """A pattern such as `*secret*` is common, and the proof saw the files that it hides."""
    new = [change.path for change in plan.files if change.old is None]
    if ignored := new and programs.git(request.repository, "check-ignore", "--", *new):
        plan.findings.warning(
            f"git ignores {listed(ignored.splitlines())}, and the commit would be incomplete; "
            "use 'git add --force'",
            code="file-ignored",
        )

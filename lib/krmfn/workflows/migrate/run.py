"""One run of migrate: find the roots, let a step edit and prove them in memory, and then write."""

from collections.abc import Callable

from krmfn.core import programs, writer
from krmfn.core.progress import Progress, silent
from krmfn.core.results import Results, listed
from krmfn.errors import ConfigError
from krmfn.giantswarm import app as apps
from krmfn.repo import checkout
from krmfn.repo.model import Repository
from krmfn.repo.roots import undeployed_files
from krmfn.repo.settings import CONVERTER, EXPANDER, Settings
from krmfn.repo.workspace import YAML_SUFFIXES
from krmfn.workflows.migrate import back_out, folding, forward, stages, tidying
from krmfn.workflows.migrate.dead_patches import report_unreached_edits
from krmfn.workflows.migrate.plan import Plan
from krmfn.workflows.migrate.request import MigrateRequest
from krmfn.workflows.migrate.selection import Selection
from krmfn.workflows.migrate.stages import Step

# Each edits the workspace, proves its edits, and says in the plan what it found.
_WORK: dict[Step, Callable[[Selection, Plan], None]] = {
    stages.WRITE: forward.hand_over,
    stages.ADOPT: forward.hand_over,
    stages.FINISH: forward.finish,
    stages.FOLD: folding.fold,
    stages.TIDY: tidying.tidy,
    stages.BACK_OUT: back_out.back_out,
    stages.FRESH: forward.take_out,
}


def migrate(request: MigrateRequest, results: Results, progress: Progress = silent) -> Plan:
    """`results` has the faults of the settings, if there are any."""
    plan = Plan(request.step, findings=results, has_snapshot=request.has_snapshot)
    if results.failed:
        return plan
    _refuse_stage_options(request.settings)
    with writer.access(request.repository, results, writes=request.step is not None):
        progress("Reading the repository")
        checkout.check_complete(request.repository, results, writes=request.step is not None)
        repository = Repository(request.repository, request.settings, progress)
        selection = Selection(request, repository, results)
        plan.roots = len(selection.chosen)
        plan.moves = selection.selected
        plan.finished = [move for move in selection.finished if move.is_selected]
        unreached = _files_with_unreached_apps(repository)
        report_unreached_edits(selection.builder, selection.chosen, results)
        _WORK[request.step or stages.WRITE](selection, plan)
        plan.files = repository.workspace.changes()
        if unreached and not plan.converts_undeployed:
            results.warning(
                f"nothing here deploys the Apps in {listed(unreached)}, so they are left alone; if "
                "a Flux Kustomization from elsewhere does, give it with --given",
                code="app-unreached",
            )
        _warn_of_squashing(request, plan)
        _warn_of_ignored_files(request, plan)
        if request.step:
            checkout.commit(repository)
            plan.is_written = True
    return plan


def _refuse_stage_options(settings: Settings) -> None:
    conversion, expansion = settings.options(CONVERTER), settings.options(EXPANDER)
    adopts = conversion.get("adopt") or expansion.get("adopt") or expansion.get("adoptNested")
    if adopts or conversion.get("apps") not in (None, "handover"):
        raise ConfigError("migrate sets the options apps and adopt itself; remove them")


def _files_with_unreached_apps(repository: Repository) -> list[str]:
    workspace = repository.workspace
    reached = undeployed_files(workspace, repository.settings.given).union(
        *(build.recipe.inputs for build in repository.builds if not build.root.is_bootstrap)
    )
    return [
        file
        for file in workspace.files
        if file.endswith(YAML_SUFFIXES) and file not in reached
        if any(
            apps.is_app(item) and item.get("spec.catalog")
            for item in workspace.documents(file, apps.GROUP)
        )
    ]


def _warn_of_squashing(request: MigrateRequest, plan: Plan) -> None:
    """Flux prunes by the live annotations, so a stage protects nothing until it is deployed."""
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


def _warn_of_ignored_files(request: MigrateRequest, plan: Plan) -> None:
    """The proof includes new files that git ignores, as with the common pattern `*secret*`."""
    new = [change.path for change in plan.files if change.old is None]
    if ignored := new and programs.git(request.repository, "check-ignore", "--", *new):
        plan.findings.warning(
            f"git ignores {listed(ignored.splitlines())}, and the commit would be incomplete; "
            "use 'git add --force'",
            code="file-ignored",
        )

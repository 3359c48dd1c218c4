"""Stage 4, --fold. It works on App definitions in files, and not on the Apps of a build."""

from krmfn.workflows.fold.run import Fold
from krmfn.workflows.migrate.forward import cleanup_for
from krmfn.workflows.migrate.plan import Plan
from krmfn.workflows.migrate.selection import Selection


def fold(selection: Selection, plan: Plan) -> None:
    request = selection.request
    folded = Fold(
        selection.builder, selection.all_builds, request.settings, plan.findings, selection.progress
    )
    folded.fold(selection.is_wanted if request.only or request.roots else None)
    plan.outcome = "There is nothing to fold."
    if total := len(folded.done) + len(folded.kept):
        plan.outcome = f"App definitions folded: {len(folded.done)} of {total}."
    plan.commands = cleanup_for(selection, plan)
    plan.converts_undeployed = any(not definition.is_deployed for definition in folded.done)

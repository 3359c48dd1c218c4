"""Stage 4, --fold. It works on App definitions in files, and not on the Apps of a build."""

from krmfn.repo.settings import CONVERTER
from krmfn.workflows.fold.run import Fold
from krmfn.workflows.fold.undeployed import Converter
from krmfn.workflows.migrate.forward import cleanup_for
from krmfn.workflows.migrate.plan import Plan
from krmfn.workflows.migrate.selection import Selection


def fold(selection: Selection, plan: Plan) -> None:
    request, settings = selection.request, selection.settings
    converter = Converter(
        lambda resources: settings.run(CONVERTER, resources, cluster=None, unconvertible="keep"),
        settings.cluster,
        request.settings.given,
    )
    is_wanted = selection.is_wanted if request.only or request.roots else None
    folding = Fold(selection.builder, selection.all_builds, plan.findings, selection.progress)
    folded = folding.run(is_wanted, converter)
    plan.outcome = "There is nothing to fold."
    if total := len(folded.done) + len(folded.kept):
        plan.outcome = f"App definitions folded: {len(folded.done)} of {total}."
    plan.commands = cleanup_for(selection, plan)
    plan.converts_undeployed = any(not definition.is_deployed for definition in folded.done)

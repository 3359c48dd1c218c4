"""Stage 4, which works on definitions and not on the Apps of a build."""

from krmfn.workflows.fold.run import Fold
from krmfn.workflows.fold.undeployed import Converter
from krmfn.workflows.migrate.fleet import Fleet
from krmfn.workflows.migrate.forward import cleanup_for
from krmfn.workflows.migrate.plan import Plan
from krmfn.workflows.migrate.stages import CONVERTER


def fold(fleet: Fleet, plan: Plan) -> None:
    request, settings = fleet.request, fleet.settings
    converter = Converter(
        lambda resources: settings.run(CONVERTER, resources, settings.variables),
        settings.cluster,
        request.given,
    )
    is_wanted = fleet.is_wanted if request.only or request.roots else None
    folding = Fold(fleet.builder, fleet.all_builds, plan.findings, fleet.progress)
    folded = folding.run(is_wanted, converter)
    plan.outcome = f"Folded {len(folded.done)} App definitions; {len(folded.kept)} stay."
    plan.commands = cleanup_for(fleet, plan)

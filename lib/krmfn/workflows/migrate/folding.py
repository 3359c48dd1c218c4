"""Stage 4, which works on definitions and not on the Apps of a build."""

from krmfn.core.results import Results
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
    plan.outcome = "There is nothing to fold."
    if total := len(folded.done) + len(folded.kept):
        plan.outcome = f"App definitions folded: {len(folded.done)} of {total}."
    plan.commands = cleanup_for(fleet, plan)
    # The search for roots has said that it leaves these Apps alone.
    if any(not definition.is_deployed for definition in folded.done):
        findings, plan.findings = plan.findings, Results()
        plan.findings.extend(each for each in findings if each.code != "app-unreached")

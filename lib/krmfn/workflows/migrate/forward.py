"""The steps towards Flux: --write, --adopt and --finish, and --fresh, which does all three."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from krmfn.core.globs import best_match
from krmfn.core.progress import counted
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.errors import KrmError
from krmfn.giantswarm import idle
from krmfn.giantswarm.values import CATALOG_ROLE
from krmfn.helm.values.layers import describe_gaps
from krmfn.repo.builds import Build
from krmfn.repo.root import Root
from krmfn.workflows.migrate import (
    conversion,
    pinning,
    readiness,
    render_findings,
    scripts,
    stage_writer,
)
from krmfn.workflows.migrate.bundling import Bundles
from krmfn.workflows.migrate.dead_patches import report_dead_patches
from krmfn.workflows.migrate.evidence import Evidence
from krmfn.workflows.migrate.health_checks import repoint_health_checks
from krmfn.workflows.migrate.plan import Change, Move, Plan
from krmfn.workflows.migrate.relations import Relations
from krmfn.workflows.migrate.render_proof import RenderProof
from krmfn.workflows.migrate.selection import Selection
from krmfn.workflows.migrate.shared_files import write_and_prove
from krmfn.workflows.migrate.stages import FRESH, WRITE, Stage

# Warnings that no longer matter once the HelmRelease is Ready.
_SETTLED_BY_ADOPTION = frozenset(
    {"catalog-assumed", "cluster-assumed", "kubeconfig-assumed", "values-key-assumed"}
    | {"version-assumed", "variable-unknown", "values-namesake", "values-unproven"}
    | {"dependency-not-converted", "service-account-assumed", "values-empty"}
)
# Warnings that apply only to a release that is already running.
_NOT_FOR_FRESH = ("record-missing", "dependant-remains")


def hand_over(selection: Selection, plan: Plan) -> None:
    """Run one stage. Children that a bundle adds to git take stage 1 in the same run."""
    opened = _StageRun(selection, plan).run()
    _report_unmatched_layers(selection, plan)
    while opened:
        selection = selection.edited(opened)
        later = Plan(FRESH if plan.step == FRESH else WRITE, moves=selection.selected)
        later.findings = plan.findings
        opened = _StageRun(selection, later).run()
        plan.moves += later.moves
    names = {name for move in plan.moves for name in (move.name, str(move))}
    for name in sorted(set(selection.request.accept) - names):
        raise KrmError(
            f"--accept {name}: no selected App has this name", code="selection-unmatched"
        )


def take_out(selection: Selection, plan: Plan) -> None:
    """Run a stage that removes the Apps from the builds, and repoint their health checks."""
    hand_over(selection, plan)
    done = [move for move in _finished(plan) if not move.is_bundle]
    releases = [(move.build, move.app) for move in done]  # a HelmRelease has its App's name
    repoint_health_checks(selection.builder, selection.all_builds, releases, plan.findings)


def finish(selection: Selection, plan: Plan) -> None:
    take_out(selection, plan)
    done = _finished(plan)
    builds = list(dict.fromkeys(move.build for move in done))
    report_dead_patches(selection.builder, selection.all_builds, builds, plan.findings)
    plan.commands = cleanup_for(selection, plan)


def cleanup_for(selection: Selection, plan: Plan) -> str:
    evidence = Evidence(selection.settings.given, confirmed=False)
    left = [move for move in _finished(plan) if not evidence.is_gone(move)]
    return scripts.cleanup(left, plan.findings)


def _report_unmatched_layers(selection: Selection, plan: Plan) -> None:
    """Warn of option keys that match no values layer, but only if all Apps' layers are known."""
    known = [(move, move.installation) for move in plan.moves if move.installation]
    if selection.request.roots or selection.finished or len(known) < len(selection.apps):
        return
    names = {
        form
        for move, installation in known
        for layer in installation.effective.layers
        for name in (layer.name, f"{layer.namespace}/{layer.name}")
        for written in (name, f"{layer.kind}/{name}")
        for form in (written, move.real(written))
    }
    for option in ("valuesKeys", "dropLayers"):
        for key in (
            key for key in selection.request.keys_of(option) if not best_match([key], names)
        ):
            message = f"the option {option} names {key}, but no App takes values from that"
            plan.findings.warning(message, code="option-unmatched")


def _finished(plan: Plan) -> list[Move]:
    return [*(move for move in plan.moves if move.reached == Stage.FINISHED), *plan.finished]


class _StageRun:
    """One stage for the Moves of a plan."""

    def __init__(self, selection: Selection, plan: Plan) -> None:
        request = selection.request
        self._selection = selection
        self._plan = plan
        self._goal = plan.goal
        self._is_fresh = plan.step == FRESH
        self._evidence = Evidence(request.settings.given, confirmed=request.confirmed)
        self._render_proof = RenderProof(request, plan)
        self._bundles = Bundles(selection, self._goal, is_fresh=self._is_fresh)

    def run(self) -> set[tuple[Root, ResourceId]]:
        """Returns the root and identity of each child that a bundle has put into a build."""
        selection, plan, goal = self._selection, self._plan, self._goal
        builds = list(dict.fromkeys(move.build for move in plan.moves))
        for build in counted(builds, "Converting", selection.progress):
            self._convert(build, selection.visible_objects.of(build, selection.moves[build]))
        if self._is_fresh:
            self._evidence.check_never_ran(plan.moves)
        else:
            self._evidence.check(plan.moves, goal)
        self._render_proof.run(selection.progress)
        for move in plan.moves:
            # An App that is past this step is converted too, but is neither rendered nor proved.
            if (move.is_bundle or move.installation) and move.stage < goal:
                move.account.examine(move.subject)
            self._check_dropped_layers(move)
            if self._is_fresh and move.advances_to(goal) and not move.is_bundle:
                _finish_in_one_step(move)
        self._bundles.try_opening()

        relations = Relations(selection.builds, selection.apps, selection.settings.given, goal)
        moved = write_and_prove(
            selection,
            lambda move: move.stage == goal - 1,
            stage_writer.write,
            relations.spread_blocks,
        )
        relations.warn_of_dependants()
        for move in moved:
            move.reached = Stage.FINISHED if self._is_fresh else goal
        for move in plan.moves:
            self._demote_settled_warnings(move)
        return {
            (move.build.root, change.item.id)
            for move in moved
            if move.is_bundle
            for change in move.changes
            if change.before is None
        }

    def _convert(self, build: Build, given: Sequence[Resource]) -> None:
        selection, goal = self._selection, self._goal
        moves = selection.moves[build]
        in_view = ResourceList(build.items, given=given)
        for move in (move for move in moves if move.is_selected):
            readiness.check_variables(move)
            readiness.check_reconciled(move)
            self._bundles.prepare(move, in_view)
        # Deselect the bundles, so that the converter skips them.
        moves = [replace(move, is_selected=False) if move.is_bundle else move for move in moves]
        if selected := [move for move in moves if move.is_selected]:
            converting = conversion.Conversion(build, moves, given, selection.settings)
            if converting.convert(goal, self._plan.findings):
                self._render_proof.add(converting.validate(self._plan.findings))
        outside = ResourceList(given=given)
        for move in selected:
            readiness.check_stage(move, goal)
            readiness.check_new_objects(move, outside)

    def _check_dropped_layers(self, move: Move) -> None:
        """Dropping a layer needs --accept, unless a rendering that could read it was compared."""
        is_dropped = any(finding.code == "layer-dropped" for finding in move.findings)
        if not (is_dropped and move.installation and move.advances_to(Stage.SUSPENDED)):
            return
        names = self._selection.request.keys_of("dropLayers")
        layers = [each for each in move.installation.effective.layers if each.role == CATALOG_ROLE]
        named = [
            each
            for each in layers
            if best_match(names, [f"{each.namespace}/{each.name}", each.name])
        ]
        gaps = describe_gaps(named or layers)
        if move.verdict and move.verdict.is_compared and not gaps:
            _demote_to_info(move, {"layer-dropped"})
        elif {move.name, str(move)}.isdisjoint(self._selection.request.accept):
            remedy = "Give a snapshot taken with --secrets" if gaps else "Pass --render"
            move.findings.error(
                f"nothing shows that its chart renders the same without the Catalog's "
                f"{listed(named or layers)}. {remedy}, or pass --accept {move.name}",
                code="layer-drop-unproven",
            )

    def _demote_settled_warnings(self, move: Move) -> None:
        if pinning.config_map_id(move) in move.build.by_id:  # the numbers that matter are pinned
            _demote_to_info(move, {"values-large-number"})
        is_past = self._selection.request.downloads_charts and move.stage >= self._goal
        if is_past or move.stage >= Stage.ADOPTED:  # rendering, or Flux itself, has settled these
            render_findings.withdraw(move, *render_findings.GUESSES)
        if self._is_fresh:
            _demote_to_info(move, _NOT_FOR_FRESH)
        elif move.stage >= Stage.ADOPTED:
            _demote_to_info(move, _SETTLED_BY_ADOPTION)


def _demote_to_info(move: Move, codes: Collection[str]) -> None:
    """These warnings become notes, which only --verbose shows."""
    said, move.findings = move.findings, Results()
    move.findings.extend(
        replace(each, severity="info") if each.code in codes and each.severity != "error" else each
        for each in said
    )


def _finish_in_one_step(move: Move) -> None:
    release = move.replacement[0]
    if not idle.is_cordoned(move.app):
        release.delete("spec.suspend")
    conversion.finish(move.app, release, move.replacement)
    others = (change for change in move.changes if change.before is not move.app)
    move.changes = [Change(move.app, None), *others]

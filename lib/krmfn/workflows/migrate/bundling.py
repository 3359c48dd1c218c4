"""The stages of a bundle: cordon it, add its children to git, and remove it when they finish.

The children are applied only once the bundle's live Chart is cordoned. Until then Helm owns them.
"""

import json
from copy import copy
from dataclasses import replace

from krmfn.core import annotations
from krmfn.core.generated import origin_of
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.flux.post_build import is_exempt
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import bundles, handover
from krmfn.releases.rules import ALL_RULES, CommandInput, Rule
from krmfn.repo.settings import EXPANDER
from krmfn.repo.substitution import filled
from krmfn.workflows.migrate import readiness, stage_writer
from krmfn.workflows.migrate.plan import Change, Move
from krmfn.workflows.migrate.selection import Selection
from krmfn.workflows.migrate.shared_files import write_and_prove
from krmfn.workflows.migrate.stages import Stage

_MANAGED_BY = "giantswarm.io/managed-by"
# Errors with these codes mean that the chart was rendered, and is a bundle.
_CODES_AFTER_RENDERING = ("secret-exposed", "placeholder-lost", "name-clash", "bundle-loop")


class Bundles:
    def __init__(self, selection: Selection, goal: Stage, *, is_fresh: bool) -> None:
        self._selection = selection
        self._goal = goal
        self._is_fresh = is_fresh
        self._live = ResourceList(given=selection.settings.given)
        self._charts = {key.partition("@")[0] for key in selection.request.keys_of("charts")}
        self._child_changes: dict[Move, list[Change]] = {}

    def prepare(self, move: Move, in_view: ResourceList) -> None:
        """Set `move.is_bundle` and, for a bundle, `move.changes`."""
        if move.stage == Stage.UNTOUCHED:
            move.is_bundle = self._has_chart(move) or bundles.is_bundle(move.app, in_view)
        if not move.is_bundle or move.stage >= self._goal:
            return
        if move.stage < self._goal - 1:
            readiness.check_stage(move, self._goal)
        elif self._goal == Stage.FINISHED:
            move.changes = [Change(move.app, None)]
        elif (children := self._children(move, in_view)) is not None:
            self._plan_changes(move, children)

    def try_opening(self) -> None:
        """A bundle is cordoned only if its overlay can take its children at the next stage."""
        if not self._child_changes:
            return
        cordons = {move: move.changes for move in self._child_changes}
        for move, changes in self._child_changes.items():
            move.changes = changes
        workspace = self._selection.builder.workspace
        before = workspace.snapshot()
        write_and_prove(self._selection, cordons.__contains__, stage_writer.write)
        workspace.restore(before)
        for move, changes in cordons.items():
            move.changes = changes

    def _plan_changes(self, move: Move, children: list[Resource]) -> None:
        names = [move.real(child.name) for child in children if child.kind == apps.KIND]
        if not names and move.stage == Stage.UNTOUCHED:
            move.is_bundle = False
            return
        self._compare_with_live(move, children)
        child_changes = [Change(None, child) for child in children]
        if self._is_fresh:
            move.changes = [*child_changes, Change(move.app, None)]
        elif move.stage == Stage.SUSPENDED:
            move.changes = child_changes
        else:
            cordoned = copy(move.app)
            handover.cordon(cordoned)
            cordoned.annotations[handover.STAGE] = bundles.HANDED_OVER
            move.changes = [Change(move.app, cordoned)]
            self._child_changes[move] = child_changes
            move.findings.info(
                f"it is a bundle. --write cordons it, and --adopt puts its children into git at "
                f"stage 1: {listed(names)}",
                code="bundle-stage",
            )

    def _has_chart(self, move: Move) -> bool:
        return str(move.app.get("spec.name")) in self._charts

    def _children(self, move: Move, in_view: ResourceList) -> list[Resource] | None:
        """The objects that the bundle's chart renders, or None after reporting an error."""
        if not (self._selection.request.downloads_charts or self._has_chart(move)):
            _report_unexpanded(move, "migrate downloads charts only with a snapshot or --render")
            return None
        bundle = copy(move.app)
        bundle.annotations.pop(annotations.PREFIX + "adopt", None)
        if move.build.root.substitutes:
            bundle.annotations[annotations.PREFIX + "escape-variables"] = "true"
        others = [item for item in in_view if item is not move.app]
        items = [bundle, *(copy(item) for item in others if item.kind != apps.KIND)]
        given = [*(item for item in others if item.kind == apps.KIND), *in_view.given]
        resources = CommandInput(items, given, ALL_RULES & ~Rule.STAGES)
        resources.offline = self._selection.settings.offline
        outcome = self._selection.settings.run(EXPANDER, resources, vars=move.build.root.variables)
        children = [
            _without_bundle_marks(item, move.app)
            for item in resources
            if item.annotations.get(annotations.ORIGIN) == origin_of(move.app)
            and item.labels.get(bundles.BUNDLE_LABEL) == move.app.name
        ]
        found = Results()
        found.extend(
            replace(finding, item=None) if finding.item is bundle else finding
            for finding in outcome
        )
        if clashes := [child for child in children if child.id in move.build.by_id]:
            message = f"its chart renders {listed(clashes)}, which git also has; remove that"
            found.error(message, code="name-clash")
        if found.failed:
            move.findings.extend(found)
            if any(
                each.code not in _CODES_AFTER_RENDERING
                for each in found
                if each.severity == "error"
            ):
                _report_unexpanded(move, "its children could not be worked out")
            return None
        if any(child.kind == apps.KIND for child in children):
            move.findings.extend(found)
        return children

    def _compare_with_live(self, move: Move, children: list[Resource]) -> None:
        """Children must match the live ones: Flux overwrites those before their cordons work."""
        differing = []
        for child in (filled(child, move.build.root.variables) for child in children):
            live = self._live.find(child.kind, child.name, child.namespace, group=child.group)
            path = {apps.KIND: "spec.version", "ConfigMap": "data"}.get(child.kind)
            if live and path and live.get(path) != _unescaped(child.get(path), child, move):
                differing.append(f"{path} of {child}")
        if differing:
            move.findings.error(
                f"its chart and values give another {listed(differing)} than the cluster has, so "
                "applying its children would change what runs. Deploy the bundle as git has it, "
                "and take a new snapshot",
                code="bundle-not-live",
            )


def _unescaped(value: object, child: Resource, move: Move) -> object:
    if not move.build.root.substitutes or is_exempt(child):
        return value
    return json.loads(json.dumps(value).replace("$$", "$"))


def _report_unexpanded(move: Move, cause: str) -> None:
    move.findings.error(
        f"it is a bundle, whose chart renders more Apps, and {cause}. Give a snapshot, pass "
        "--render, or name the chart in the option charts. "
        f"If it renders no Apps, annotate it {bundles.APP_TYPE}: app",
        code="bundle-unexpanded",
    )


def _without_bundle_marks(rendered: Resource, bundle: Resource) -> Resource:
    """The child without expand-bundle's marks. A nested bundle then takes its own stages later."""
    child = copy(rendered)
    marks = [bundles.HELD, annotations.LOCAL_CONFIG, annotations.SKIP, bundles.EXPANDED]
    if bundles.is_expanded(child) and handover.is_cordoned_by_us(child):
        marks += handover.CORDON
    for key in marks:
        child.annotations.pop(key, None)
    # Overlays commonly set this label on all their objects, and it means nothing to the operators.
    if manager := bundle.labels.get(_MANAGED_BY):
        child.labels[_MANAGED_BY] = manager
    return child

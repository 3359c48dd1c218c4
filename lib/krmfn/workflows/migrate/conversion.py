"""Converting and validating one root's Apps, and sorting the outcome by App."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace

from krmfn.core import annotations
from krmfn.core.generated import generator_of, origin_of
from krmfn.core.overrides import for_item
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result, Results
from krmfn.errors import KrmError
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import bundles, handover
from krmfn.giantswarm.cluster_release import is_cluster_chart
from krmfn.giantswarm.handover import KEEP_PROTECTION
from krmfn.giantswarm.options import PlatformOptions
from krmfn.releases.rules import ALL_RULES, CommandInput, Rule
from krmfn.repo.builds import Build
from krmfn.repo.settings import CONVERTER, VALIDATOR, Settings
from krmfn.workflows.migrate import markers
from krmfn.workflows.migrate.applied_root import AppliedRoot
from krmfn.workflows.migrate.cluster_labels import ClusterLabels
from krmfn.workflows.migrate.plan import Change, Move
from krmfn.workflows.migrate.stages import Stage
from krmfn.yaml import same

_CLUSTER, _ADOPT = annotations.PREFIX + "cluster", annotations.PREFIX + "adopt"
_SOURCE = annotations.PREFIX + "source"
_OPTION_ANNOTATIONS = (
    *(_CLUSTER, _ADOPT, annotations.SKIP),
    *(annotations.PREFIX + option for option in ("apps", "unconvertible")),
)


# A function sees one root. migrate judges dependencies across all of them, and guides the stages.
_RULES = ALL_RULES & ~(Rule.DEPENDENCIES | Rule.STAGES | Rule.VARIABLES)


class Conversion:
    """Runs the KRM functions on copies of the objects, with each App's options as annotations."""

    def __init__(
        self, build: Build, moves: list[Move], given: Sequence[Resource], settings: Settings
    ) -> None:
        self._build = build
        self._moves = moves
        self._given = given
        self._settings = settings
        self._variables = build.root.variables
        self._config = settings.config(CONVERTER)
        self._copies = {item: copy(item) for item in build.items}
        self._resources = CommandInput(self._copies.values(), given, _RULES)
        self._owners: dict[Resource | None, list[Move]] = {}

    def convert(self, goal: Stage, results: Results) -> bool:
        """Fill in each selected Move. Findings that belong to no Move go to `results`."""
        selected = [move for move in self._moves if move.is_selected]
        marked = {move: markers.of(move) for move in selected if move.stage == Stage.UNTOUCHED}
        clusters = ClusterLabels(self._build, self._settings.cluster)
        for move in self._moves:
            with move.findings._guarding():
                self._prepare(move, goal, clusters, marked.get(move, []))
        # Each App has its cluster as an annotation, since a variable may stand for it.
        options = {"vars": self._variables, "cluster": None, "unconvertible": "keep"}
        outcome = self._settings.run(CONVERTER, self._resources, **options)
        for move in selected:
            move.installation = self._resources.installations.get(self._copies[move.app])
            self._owners[self._copies[move.app]] = [move]
        if errors := [fault for fault in outcome if fault.severity == "error"]:
            for move in selected:
                move.findings.extend(errors)
            return False
        converted = {item.id: item for item in self._resources}
        self._assign(outcome, results)
        for move in (move for move in selected if not move.findings.failed):
            self._collect(move, goal, converted)
            markers.report_lost(move, marked.get(move, []))
            if move.stage == Stage.UNTOUCHED and move.replacement[0].has("spec.chartRef"):
                move.findings.warning(sources.DIGEST_WARNING, code="chart-version-digest")
        return True

    def validate(self, results: Results) -> AppliedRoot:
        """Check the converted root as the cluster would get it, and give that view of it."""
        selected = {move: self._copies[move.app] for move in self._moves if move.is_selected}
        options = self._settings.options(VALIDATOR)
        # The converter has said what it assumes about each object that is not in view.
        is_stricter = any(map(options.get, ("complete", "fromGit", "strict")))
        rules = _RULES if is_stricter else _RULES & ~Rule.REFERENCES
        applied = AppliedRoot(self._build.root, selected, self._resources, self._settings, rules)
        self._assign(applied.validate(), results)
        return applied

    def _prepare(
        self, move: Move, goal: Stage, clusters: ClusterLabels, marked: list[markers.Marker]
    ) -> None:
        app = self._copies[move.app]
        cluster = app.annotations.get(_CLUSTER)
        for key in _OPTION_ANNOTATIONS:
            app.annotations.pop(key, None)
        if not move.is_selected:
            app.annotations[annotations.SKIP] = "true"
            return
        live = apps.live_app(move.name, move.namespace, self._resources)
        if cluster := cluster or clusters.of(move, live):
            app.annotations[_CLUSTER] = cluster
        if goal >= Stage.ADOPTED and move.stage >= Stage.SUSPENDED:
            app.annotations[_ADOPT] = "true"
        if marker := markers.effective(marked, app):
            app.set_comment(markers.VERSION, marker.comment)
        with suppress(KrmError):  # the function reports it
            app.annotations.update(self._default_source(move, for_item(self._config, app)))

    def _default_source(self, move: Move, options: PlatformOptions) -> dict[str, str]:
        """Default to a HelmRepository if possible: it adds no digest to the chart's version."""
        chosen = options.model_dump(exclude_unset=True, exclude_none=True)
        if "source" in chosen:
            return {}
        earlier = self._build.by_id.get(move.release_id)
        targets = {patch.get("target", {}).get("kind") for patch in chosen.get("patches", ())}
        if earlier and move.stage > Stage.UNTOUCHED and earlier.has("spec.chartRef"):
            return {}
        if "proxy_secret_ref" in chosen or sources.OCI_REPOSITORY in targets:
            return {}
        is_for_registry = not chosen.keys().isdisjoint(("verify", "secret_ref", "cert_secret_ref"))
        return {_SOURCE: "helm-oci" if is_for_registry else "helm"}

    def _assign(self, findings: Iterable[Result], results: Results) -> None:
        for finding in findings:
            if finding.cause:  # the reason why the converter kept an App unconverted
                for move in self._owners.get(finding.related[0], ()):
                    self._add(move, finding.cause)
            elif finding.item in self._owners:
                for move in self._owners[finding.item]:
                    self._add(move, finding)
            elif finding.item is None:
                results.extend([finding])
            elif finding.severity == "error" and _is_supporting_object(finding.item):
                results.extend([replace(finding, severity="warning")])

    def _add(self, move: Move, finding: Result) -> None:
        """Skip duplicates, since the converter and the validator report many of the same things."""
        said = {(known.code, move.real(known.message)) for known in move.findings}
        is_minor = move.findings.failed and finding.severity != "error"
        if is_minor or (finding.code, move.real(finding.message)) in said:
            return
        is_app = finding.item is self._copies[move.app]
        move.findings.extend([replace(finding, item=None) if is_app else finding])

    def _collect(self, move: Move, goal: Stage, converted: dict[ResourceId, Resource]) -> None:
        release = converted[move.release_id]
        others = list(filter(None, map(converted.get, sources.objects_named_by(release))))
        move.replacement = [item for item in others if generator_of(item) == CONVERTER]
        for item in others:
            if item.kind != "Namespace":
                self._owners.setdefault(item, []).append(move)

        makes_cluster = bool(move.installation and is_cluster_chart(move.installation.spec))
        if makes_cluster and move.stage == goal - 1:
            move.findings.warning(
                "it creates a cluster, and uninstalling its release deletes that cluster, so the "
                f"HelmRelease stays protected from pruning ({KEEP_PROTECTION}). Its version no "
                "longer follows the Release: change it yourself when you upgrade the cluster",
                code="cluster-app",
            )
        is_kept = makes_cluster or (move.stage == Stage.UNTOUCHED and _is_protected(move.app))
        if is_kept and KEEP_PROTECTION not in release.annotations:
            release.annotations[KEEP_PROTECTION] = "true"

        if move.stage == Stage.UNTOUCHED:
            cordoned = copy(move.app)
            handover.cordon(cordoned)
            move.changes = [Change(move.app, cordoned), *map(self._change, others)]
        elif goal == Stage.ADOPTED:
            move.changes = [self._change(release)]
        elif goal == Stage.FINISHED:
            finish(move.app, release, move.replacement)
            move.changes = [Change(move.app, None), *map(self._change, move.replacement)]
        move.changes = [
            Change(before, after)
            for before, after in move.changes
            if not (before and after and same(before.value, after.value))
        ]

    def _change(self, item: Resource) -> Change:
        return Change(self._build.by_id.get(item.id), item)


def _is_supporting_object(item: Resource | None) -> bool:
    """True for a Catalog or a schema, say. An error in one may have kept a check from running."""
    return item is not None and item.kind not in (apps.KIND, helmrelease.KIND)


def _is_protected(app: Resource) -> bool:
    """Whether the user, and not expand-bundle, had already protected the App from pruning."""
    own = copy(app)
    if bundles.BUNDLE_LABEL in app.labels:
        handover.unprotect(own.annotations)
    return handover.is_protected(own)


def finish(app: Resource, release: Resource, replacement: list[Resource]) -> None:
    """Copies and Namespaces stay protected, since other releases and roots may rely on them."""
    release.annotations[handover.STAGE] = handover.FINISHED
    if release.annotations.get(KEEP_PROTECTION) != "true":
        for item in replacement:
            if item.annotations.get(annotations.ORIGIN) == origin_of(app):
                handover.unprotect(item.annotations)

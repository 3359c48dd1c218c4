"""Converting and validating one root's Apps, and sorting the outcome by App."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace

from krmfn.core import annotations
from krmfn.core.generated import generator_of, origin_of
from krmfn.core.overrides import for_item
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Result, Results
from krmfn.errors import KrmError
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import bundles, handover
from krmfn.giantswarm.cluster_release import is_cluster_chart
from krmfn.giantswarm.installation import installation_of
from krmfn.giantswarm.options import PlatformOptions
from krmfn.repo.builds import Build, Builder
from krmfn.workflows.migrate import markers
from krmfn.workflows.migrate.applied import Applied
from krmfn.workflows.migrate.clusters import Clusters
from krmfn.workflows.migrate.plan import Change, Move
from krmfn.workflows.migrate.settings import VALIDATOR, Settings
from krmfn.workflows.migrate.stages import CONVERTER, Stage
from krmfn.yaml import same

KEEP_PROTECTION = annotations.PREFIX + "keep-protection"

_CLUSTER, _ADOPT = annotations.PREFIX + "cluster", annotations.PREFIX + "adopt"
_SOURCE = annotations.PREFIX + "source"
_STEERING = (
    *(_CLUSTER, _ADOPT, annotations.SKIP),
    *(annotations.PREFIX + option for option in ("apps", "unconvertible")),
)
_DIGEST = "chart-version-digest"
# A function sees one root; migrate judges these across all of them.
_SUPERSEDED = frozenset(
    {"dependency-not-converted", "dependant-remains", "dependency-cycle", "dependency-missing"}
    | {"cordon-assumed", "handover-stage", _DIGEST}
)
# The converter has said what it assumed about each object that is not in view.
_SAID_BY_CONVERTER = ("reference-missing",)


class Conversion:
    """The functions work on copies, whose annotations say what is to be done with each App."""

    def __init__(
        self, build: Build, moves: list[Move], given: Sequence[Resource], settings: Settings
    ) -> None:
        self._build = build
        self._moves = moves
        self._given = given
        self._settings = settings
        self._variables = build.root.variables
        self._copies = {item: copy(item) for item in build.items}
        self._resources = ResourceList(self._copies.values(), given=given)
        self._owners: dict[Resource | None, list[Move]] = {}

    def run(self, builder: Builder, goal: Stage, results: Results) -> None:
        """Fill in each selected Move. Findings that are about none go to `results`."""
        comments = markers.Markers(builder, self._build)
        marked = {move: comments.of(move) for move in self._moves if move.stage == Stage.UNTOUCHED}
        clusters = Clusters(self._build, self._settings.cluster)
        for move in self._moves:
            try:
                self._prepare(move, goal, clusters, marked.get(move, []))
            except KrmError as error:
                move.findings.caught(error)
        selected = [move for move in self._moves if move.is_selected]

        outcome = self._settings.run(CONVERTER, self._resources, self._variables)
        if outcome.failed:
            for move in selected:
                move.findings.extend(fault for fault in outcome if fault.severity == "error")
            return
        converted = {item.id: item for item in self._resources}
        for move in selected:
            self._owners[self._copies[move.app]] = [move]
        self._sort(outcome, results)
        for move in selected:
            if not move.findings.failed:
                self._collect(move, goal, converted)
                markers.report_lost(move, marked.get(move, []))
                if move.stage == Stage.UNTOUCHED and move.replacement[0].has("spec.chartRef"):
                    move.findings.extend(said for said in outcome if said.code == _DIGEST)

        checked = ResourceList(self._resources, given=self._given)
        self._sort(self._settings.run(VALIDATOR, checked, self._variables), results)

    def applied(self) -> Applied:
        """Call it after `run`."""
        selected = {move: self._copies[move.app] for move in self._moves if move.is_selected}
        options = self._settings.platform({})
        return Applied(self._build.root, selected, list(self._resources), self._given, options)

    def _prepare(
        self, move: Move, goal: Stage, clusters: Clusters, marked: list[markers.Marker]
    ) -> None:
        app = self._copies[move.app]
        cluster = app.annotations.get(_CLUSTER)
        for key in _STEERING:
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
            options = for_item(self._settings.platform(self._variables), app)
            app.annotations.update(self._default_source(move, options))
            move.installation = installation_of(app, self._resources, options, Results())

    def _default_source(self, move: Move, options: PlatformOptions) -> dict[str, str]:
        """A HelmRepository, which leaves the chart's version alone, wherever one will do."""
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

    def _sort(self, findings: Iterable[Result], results: Results) -> None:
        for finding in findings:
            if finding.code in _SUPERSEDED:
                continue
            if finding.cause:  # why an App, which is kept, is not converted
                for move in self._owners.get(finding.related[0], ()):
                    self._add(move, finding.cause)
            elif finding.item in self._owners:
                for move in self._owners[finding.item]:
                    self._add(move, finding)
            elif finding.item is None and finding.code != "values-equal":
                results.extend([finding])
            elif finding.severity == "error" and _is_bystander(finding.item):
                results.extend([replace(finding, severity="warning")])

    def _add(self, move: Move, finding: Result) -> None:
        """Both functions work out what an App deploys, and say the same about it."""
        said = {(known.code, move.real(known.message)) for known in move.findings}
        is_minor = move.findings.failed or finding.code in _SAID_BY_CONVERTER
        if (finding.code, move.real(finding.message)) in said or (
            is_minor and finding.severity != "error"
        ):
            return
        is_app = finding.item is self._copies[move.app]
        move.findings.extend([replace(finding, item=None) if is_app else finding])

    def _collect(self, move: Move, goal: Stage, converted: dict[ResourceId, Resource]) -> None:
        release = converted[move.release_id]
        others = list(filter(None, map(converted.get, related(release, self._resources))))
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


def _is_bystander(item: Resource | None) -> bool:
    """Such as a Catalog or a schema, whose fault may have kept a check from running."""
    return item is not None and item.kind not in (apps.KIND, helmrelease.KIND)


def _is_protected(app: Resource) -> bool:
    """Whether its owners, and not expand-bundle, had already kept it from being pruned."""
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


def related(release: Resource, resources: ResourceList) -> dict[ResourceId, None]:
    namespace = release.namespace
    return dict.fromkeys(
        (
            release.id,
            sources.chart_source(release, resources).reference,
            ResourceId("", "Namespace", "", helmrelease.text_at(release, "spec.targetNamespace")),
            ResourceId("", "Secret", namespace, helmrelease.kubeconfig_name(release) or ""),
            *(
                ResourceId("", reference.kind, namespace, reference.name)
                for reference in helmrelease.values_references(release)
            ),
        )
    )

"""Which roots a change can affect. No others are built.

First come the roots whose files or variables differ. Then come those with a release that reads a
changed object, or with an object that is deleted along with another. Last come those that hold
what is needed to render these releases.
"""

from collections.abc import Iterable, Iterator, Sequence

from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import cluster_release
from krmfn.giantswarm.admission import PSP_PATCH
from krmfn.giantswarm.cluster_release import is_cluster_chart
from krmfn.kube.crds import CRD
from krmfn.releases.view import is_release
from krmfn.repo.deployed import Deployed
from krmfn.repo.model import Repository, report_failure
from krmfn.workflows.diff.before_and_after import ClusterPair, RootPair, declared_in
from krmfn.workflows.diff.deletions import namespace_id
from krmfn.workflows.diff.local_charts import LocalCharts
from krmfn.workflows.diff.release_inputs import inputs_of, source_of
from krmfn.yaml.data import mapping

_VALUES = ("ConfigMap", "Secret")
_INDIRECT_KINDS = ("Catalog", sources.HELM_CHART)
_READERS = (helmrelease.KIND, sources.HELM_CHART, apps.GROUP)
# The platform finds these by the name of an App or of its cluster.
# CRDs decide which APIs a chart sees, and the FluxInstance which Helm version renders it.
_CAPABILITY_KINDS = (CRD, "FluxInstance")


class ChangedRoots:
    def __init__(self, head: Repository, charts: LocalCharts, results: Results) -> None:
        self._head = head
        self._charts = charts
        self._results = results

    def build_affected(self, clusters: Sequence[ClusterPair]) -> None:
        """Builds and includes the changed roots, then those that they need, until none is left."""
        pairs = [pair for cluster in clusters for pair in cluster.pairs]
        pending = [pair for pair in pairs if pair.is_changed or self._may_have_changed_chart(pair)]
        while pending:
            builds = [build for pair in pending for build in pair.builds]
            self._head.builder.finish(builds, progress=self._head.progress)
            for pair in pending:
                pair.cluster.include(pair)
                pair.is_unknown = not self._is_built(pair)
            for pair in pending:
                pair.is_unknown = pair.is_unknown or self._is_unfollowed(pair, pairs)
            extended = dict.fromkeys(pair.cluster for pair in pending)
            needed = {pair for cluster in extended for pair in self._needed(cluster)}
            pending = [
                pair
                for pair in pairs
                if pair not in pair.cluster.included and (pair in needed or _may_be_deleted(pair))
            ]

    def _may_have_changed_chart(self, pair: RootPair) -> bool:
        names = pair.possible_names
        return bool(self._charts.changed) and all(
            map(names.may_have, (sources.GIT_REPOSITORY, helmrelease.KIND))
        )

    def _is_built(self, pair: RootPair) -> bool:
        for build, side in ((pair.new, "the working tree"), (pair.old, "the base")):
            if not (build and build.fault):
                continue
            if build is pair.new and pair.is_changed and build.fault.code != "offline":
                report_failure(build, self._results)
            else:
                message = f"{build.root} is not compared. It does not build in {side}"
                self._results.warning(f"{message}: {build.error}", code="not-compared")
            return False
        return True

    def _is_unfollowed(
        self, pair: RootPair, pairs: Sequence[RootPair], *descendants: RootPair
    ) -> bool:
        """Whether a root is missing on one side only because krmfn could not find it there."""
        if pair.is_unknown or (pair.old and pair.new) or pair in descendants:
            return pair.is_unknown
        parent, declaration = pair.parent, pair.root.declaration
        if parent and self._is_unfollowed(parent, pairs, *descendants, pair):
            return True
        if pair.old is None:
            return False
        broken = (each.position.file for each in self._head.findings if each.written_at)
        if any(self._head.workspace.path_of(f) in pair.old.recipe.inputs for f in broken if f):
            return True
        if not (parent and declaration):
            return False
        holders = (each.new for each in parent.cluster.pairs if each.new)
        declared = (item for build in holders for item in declared_in(build))
        now = next((item for item in declared if item.id == declaration.id), None)
        if now is None or any(each.new and each.new.root.declaration is now for each in pairs):
            return False
        self._report_unfollowed(pair, declaration, now)
        return True

    def _report_unfollowed(self, pair: RootPair, before: Resource, now: Resource) -> None:
        about = (each for each in self._head.findings if now.id in [r.id for r in each.related])
        is_missing = any(each.severity == "warning" for each in about)
        if is_missing and before.get("spec.sourceRef") == now.get("spec.sourceRef"):
            self._results.error(
                f"its path, {now.get('spec.path')}, is not in the working tree, so Flux fails and "
                "prunes nothing. Correct the path, or remove the Kustomization",
                now,
                field="spec.path",
                code="path-missing",
            )
        else:
            message = f"{pair.root} is not compared. What it deploys now is not in this repository"
            self._results.warning(message, code="not-compared")

    def _needed(self, cluster: ClusterPair) -> Iterator[RootPair]:
        if not (others := [pair for pair in cluster.pairs if pair not in cluster.included]):
            return
        read, taken = _changed_names(cluster), set(_affected_by_removals(cluster))
        touched = [
            each
            for side in (cluster.old, cluster.new)
            for each in side.releases.values()
            if not cluster.changed.keys().isdisjoint(inputs_of(each))
            or self._charts.is_changed(each)
        ]
        wanted = taken | {each for release in touched for each in _missing_inputs(release)}
        wanted |= {(kind, "") for kind in _CAPABILITY_KINDS if touched}
        wanted |= {(kind, name) for kind in _READERS for name in read}
        known = (pair.root.flux.source_ref.name for pair in cluster.included if pair.root.flux)
        checkouts = {name for kind, name in wanted if kind == sources.GIT_REPOSITORY}.difference(
            known
        )
        for pair in others:
            names, spec = pair.possible_names, pair.root.flux
            is_checkout = False
            if spec and spec.source_ref.name in checkouts:
                is_checkout = True  # one such root shows that the source is this repository
                checkouts.remove(spec.source_ref.name)
            if is_checkout or any(names.may_have(*each) for each in wanted):
                yield pair


def _may_be_deleted(pair: RootPair, *descendants: RootPair) -> bool:
    """Whether the root's Flux Kustomization may be deleted, even if the root is unchanged."""
    parent, declaration = pair.parent, pair.root.declaration
    if not (parent and declaration) or pair in descendants:
        return False
    for name in (declaration.id, namespace_id(declaration.namespace)):
        old, new = parent.cluster.changed.get(name, (None, None))
        if old and (new is None or new.pair is not old.pair):
            return True
    return _may_be_deleted(parent, *descendants, pair)


def _changed_names(cluster: ClusterPair) -> set[str]:
    """The names by which a release may refer to an object that has changed."""
    names = set()
    for name in cluster.changed:
        if name.kind in (*_VALUES, "Catalog") or name.group == sources.GROUP or is_release(name):
            names |= {name.name, *(map(name.name.removesuffix, apps.VALUES_SUFFIXES))}
        if name.group == cluster_release.GROUP or name.name.startswith(PSP_PATCH):
            names.add(apps.KIND)
    between = (
        applied.item
        for name, applied in cluster.new.objects.items()
        if name.kind in _INDIRECT_KINDS
    )
    return names | {item.name for item in between if _refers(item.value.get("spec"), names)}


def _refers(node: object, names: set[str]) -> bool:
    if not isinstance(node, dict):
        return False
    return str(node.get("name")) in names or any(_refers(each, names) for each in node.values())


def _affected_by_removals(cluster: ClusterPair) -> Iterable[tuple[str, str]]:
    """For each object that leaves its root, the kinds and names to look for in other roots.

    Those roots may still apply the object, or hold objects that are deleted along with it.
    """
    for name, (old, new) in cluster.changed.items():
        if old and (new is None or new.pair is not old.pair):
            yield "" if name.kind == "Namespace" else name.kind, name.name
            if name.kind == CRD:
                yield str(old.item.get("spec.names.kind")), ""


def _missing_inputs(deployed: Deployed) -> Iterator[tuple[str, str]]:
    """The kinds and names of what a release reads, and is not in view yet."""
    release = deployed.release
    yield from ((each.kind, each.name) for each in release.effective.layers if each.item is None)
    if installation := release.installation:
        if not (installation.catalog and installation.catalog.item):
            yield "Catalog", installation.spec.catalog
        if not installation.target.is_remote:
            for kind, suffix in apps.USER_VALUES_SUFFIXES.items():
                yield kind, release.id.name + suffix
        if installation.target.in_organization is False:
            yield apps.GROUP, "chart-operator"
        if is_cluster_chart(installation.spec):
            yield cluster_release.GROUP, ""
        return
    source = source_of(deployed)
    if source.item is None or source.reference.kind == sources.GIT_REPOSITORY:
        yield source.reference.kind, source.reference.name
    spec = source.item.get("spec") if source.item else None
    for field, reference in mapping(spec).items():
        if field.endswith("Ref") and isinstance(reference, dict):
            yield str(reference.get("kind", "Secret")), str(reference.get("name"))

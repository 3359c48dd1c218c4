"""Pairing each cluster and root of the base revision with its counterpart in the working tree."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result, Results
from krmfn.kube.crds import CRD, defined_kind
from krmfn.kube.kinds import is_built_in_group, is_cluster_scoped
from krmfn.kube.manifests import Manifest, numbered
from krmfn.repo.builds import Build
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.deployed import Deployed, releases_of
from krmfn.repo.manifests import manifest_of
from krmfn.repo.model import Cluster, Repository
from krmfn.repo.possible_names import PossibleNames
from krmfn.repo.root import Root
from krmfn.workflows.account import Account, Subject

_Named = dict[tuple[str, int], Cluster]


@dataclass(eq=False)
class RootPair:
    """One root, before and after."""

    cluster: "ClusterPair"
    old: Build | None
    new: Build | None
    parent: "RootPair | None" = None  # the root with the object that declares this one
    is_unknown: bool = False  # on one side it cannot be built, so it is left out on both

    def __str__(self) -> str:
        return str(self.root)

    @property
    def builds(self) -> list[Build]:
        return [build for build in (self.old, self.new) if build]

    @property
    def root(self) -> Root:
        return self.builds[-1].root

    @cached_property
    def is_changed(self) -> bool:
        """Whether the root's inputs differ between the two sides. This needs no build."""
        old, new = self.old, self.new
        return not (old and new and old.is_like(new))

    @cached_property
    def possible_names(self) -> PossibleNames:
        return PossibleNames(self.builds[-1])

    @property
    def why_missing(self) -> Result | None:
        """Why one side has no build, though it has the object that deploys this root."""
        declaration, home = self.root.declaration, (self.parent or self).cluster
        lacking = None if self.old and self.new else home.before if self.new else home.after
        if not (declaration and lacking):
            return None
        reason = lacking.repository.reasons.get((lacking.id, declaration.id))
        return reason.result if reason else None

    @property
    def declarations(self) -> list[Resource]:
        return [each for build in self.builds if (each := build.root.declaration)]

    def settings(self, field: str) -> list[object]:
        """A field of its Flux Kustomization's spec, on each side that has one."""
        return [each.get(f"spec.{field}") for each in self.declarations]


class AppliedObject(NamedTuple):
    """An object, and the root that applies it."""

    item: Resource
    pair: RootPair
    build: Build

    @property
    def id(self) -> ResourceId:
        """As in Flux's inventory. The API server drops the namespace of a cluster-scoped object."""
        name = self.item.id
        is_global = is_built_in_group(name.group) and is_cluster_scoped(name.group, name.kind)
        if is_global or name[:2] in self.pair.cluster.cluster_scoped_kinds:
            return name._replace(namespace="")
        return name

    @property
    def manifest(self) -> Manifest:
        return manifest_of(self.item, self.build.root.secret_fingerprints)


class ClusterState:
    """The objects and releases of a cluster's compared roots, on one side of the diff."""

    def __init__(self, cluster: Cluster | None, builds: dict[Build, RootPair]) -> None:
        self._cluster = cluster and Cluster(cluster.id, list(builds), cluster.repository)
        self.holders: dict[ResourceId, list[AppliedObject]] = {}
        for build, pair in builds.items():
            for item in (item for item in build.applied if not item.is_local_config):
                applied = AppliedObject(item, pair, build)
                self.holders.setdefault(applied.id, []).append(applied)
        self.objects = {name: holders[0] for name, holders in self.holders.items()}

    @cached_property
    def releases(self) -> dict[ResourceId, Deployed]:
        if self._cluster is None:
            return {}
        found = releases_of(self._cluster)
        return {each.item.id: each for each in reversed(found)}


@dataclass(eq=False)
class ClusterPair:
    """One cluster, before and after. Only the roots in `included` are built."""

    before: Cluster | None
    after: Cluster | None
    pairs: list[RootPair] = field(default_factory=list)
    included: set[RootPair] = field(default_factory=set)

    @property
    def id(self) -> ClusterId:
        return next(cluster.id for cluster in (self.after, self.before) if cluster)

    @property
    def name(self) -> str:
        return str(self.id)

    @property
    def compared(self) -> list[RootPair]:
        return [pair for pair in self.pairs if pair in self.included and not pair.is_unknown]

    def include(self, pair: RootPair) -> None:
        self.included.add(pair)
        for derived in ("old", "new", "changed", "cluster_scoped_kinds"):
            vars(self).pop(derived, None)

    @cached_property
    def cluster_scoped_kinds(self) -> set[tuple[str, str]]:
        """The custom kinds without a namespace, by the CRDs of the compared roots on both sides."""
        builds = (build for pair in self.compared for build in pair.builds)
        crds = (item for build in builds for item in build.applied if item.kind == CRD)
        return {defined_kind(crd.value) for crd in crds if crd.get("spec.scope") == "Cluster"}

    @cached_property
    def old(self) -> ClusterState:
        return ClusterState(self.before, {pair.old: pair for pair in self.compared if pair.old})

    @cached_property
    def new(self) -> ClusterState:
        return ClusterState(self.after, {pair.new: pair for pair in self.compared if pair.new})

    @cached_property
    def changed(self) -> dict[ResourceId, tuple[AppliedObject | None, AppliedObject | None]]:
        """The objects that are added, removed, different, or in another root."""
        found: dict[ResourceId, tuple[AppliedObject | None, AppliedObject | None]] = {}
        for name in self.new.objects | self.old.objects:
            before, after = (side.holders.get(name, []) for side in (self.old, self.new))
            staying = {applied.pair: applied for applied in after}
            versions = [(old, staying.get(old.pair) or next(iter(after), None)) for old in before]
            differing = (each for each in versions if _differ(*each))
            if both := next(differing, None) if before else (None, after[0]):
                found[name] = both
        return found


def paired(
    base: Repository, head: Repository, account: Account, notes: Results
) -> list[ClusterPair]:
    clusters = [ClusterPair(old, new) for old, new in _clusters(base, head, account, notes)]
    for cluster in clusters:
        old, new = (
            cluster.builds if cluster else [] for cluster in (cluster.before, cluster.after)
        )
        cluster.pairs = [RootPair(cluster, *builds) for builds in _roots(old, new)]
    pair_of = {
        build: pair for cluster in clusters for pair in cluster.pairs for build in pair.builds
    }
    for repository in (head, base):  # the base's parent wins, since the base is what runs now
        for build in repository.builds:
            if build in pair_of and (parent := repository.parent_of(build)):
                pair_of[build].parent = pair_of.get(parent)
    return sorted(clusters, key=lambda cluster: cluster.name)


def _differ(old: AppliedObject, new: AppliedObject | None) -> bool:
    if new is None or old.pair is not new.pair:
        return True
    if not old.pair.is_changed:
        return False
    is_same = (
        old.item.value == new.item.value
        and old.build.root.secret_fingerprints == new.build.root.secret_fingerprints
    )
    return not is_same and old.manifest.value != new.manifest.value


def _clusters(
    base: Repository, head: Repository, account: Account, notes: Results
) -> Iterator[tuple[Cluster | None, Cluster | None]]:
    before, after = (numbered(side.clusters, lambda each: each.name) for side in (base, head))
    both = [(before[name], after[name]) for name in before if name in after]
    yield from both
    read = {path for pair in both for each in pair for b in each.builds for path in b.recipe.inputs}

    def only_in(ours: _Named, theirs: _Named) -> list[Cluster]:
        """The clusters that only `ours` has, except folders that a cluster on both sides reads.

        Such a folder looks like a cluster of its own on the side where nothing includes it.
        """
        return [
            cluster
            for name, cluster in ours.items()
            if name not in theirs
            if all(b.root.declaration or read.isdisjoint(b.entries) for b in cluster.builds)
        ]

    gone = only_in(before, after)
    added = {cluster: _file_contents(cluster) for cluster in only_in(after, before)}
    for old in gone:
        texts = _file_contents(old)
        new = max(added, key=lambda each: len(texts & added[each]), default=None)
        if new and 2 * len(texts & added[new]) >= max(len(texts | added[new]), 1):
            del added[new]
            message = f"assumed that {new.name} is the cluster that was {old.name}"
            message += ", since most of their files are equal"
            reason = Result("warning", "cluster-renamed", message)
            account.pass_over(Subject("cluster", new.name), reason)
            yield old, new
        else:
            yield old, None
    for new in added:
        if any(build.root.is_bootstrap for build in new.builds):
            message = f"nothing in git applies the Flux Kustomizations in {new.name}"
            notes.info(f"{message}, so assumed that it is a new cluster", code="cluster-new")
        yield None, new


def _file_contents(cluster: Cluster) -> set[bytes]:
    return {content for build in cluster.builds for content in build.recipe.files.values()}


def _roots(old: list[Build], new: list[Build]) -> Iterator[tuple[Build | None, Build | None]]:
    """Pairs roots by Flux Kustomization, not by path, since Flux keeps its inventory there."""
    before, after = (numbered(side, _declared_by) for side in (old, new))
    yield from ((before[name], after[name]) for name in before if name in after)
    added = [build for name, build in after.items() if name not in before]
    for gone in (build for name, build in before.items() if name not in after):
        same_path = (
            each
            for each in added
            if not gone.root.declaration
            and each.root.made is None
            and each.root.path == gone.root.path
        )
        successor = next(same_path, None)
        added = [each for each in added if each is not successor]
        yield gone, successor
    yield from ((None, build) for build in added)


def _declared_by(build: Build) -> ResourceId | None:
    return build.root.declaration.id if build.root.declaration else None

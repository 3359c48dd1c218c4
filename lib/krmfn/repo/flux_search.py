"""Following the objects that deploy others, from a cluster's first ones to all of its roots."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from krmfn.core.progress import Progress
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result
from krmfn.flux import instance, kustomization
from krmfn.flux.groups import FLUX_INSTANCE, RESOURCE_SET
from krmfn.flux.kustomization import is_flux_kustomization
from krmfn.repo.builds import Build, Builder
from krmfn.repo.built_so_far import BuiltSoFar
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.declared_roots import DeclaredRoots, Reason, made_root
from krmfn.repo.paths import folders_above
from krmfn.repo.root import Root
from krmfn.repo.settings import Settings
from krmfn.repo.sources import Sources

# A path may need a variable from a root whose own path needs one, and so on.
_MOST_ROUNDS = 8
# How often a folder may deploy itself again, each time under another name.
_MOST_RECURSION = 3
_KINDS = (kustomization.KIND, RESOURCE_SET[1], FLUX_INSTANCE[1])

Place = tuple[ClusterId, ResourceId]
"""An object, by the cluster that has it."""


class ChartOutput(NamedTuple):
    """The part of a release's manifests that bears on other roots and releases."""

    objects: Sequence[Resource]
    cluster: ClusterId  # the one that the release installs into

    @property
    def identity(self) -> object:
        return [item.value for item in self.objects], self.cluster


class Declared(NamedTuple):
    item: Resource
    cluster: ClusterId
    ancestors: tuple[str, ...] = ()  # the paths of the roots that lead to it


@dataclass
class Found:
    builds: list[Build] = field(default_factory=list)
    reasons: dict[Place, Reason] = field(default_factory=dict)
    applied: dict[Place, Resource] = field(default_factory=dict)  # each that declares a root

    @property
    def inputs(self) -> set[str]:
        return {path for build in self.builds for path in build.recipe.inputs}


def declares_root(item: Resource) -> bool:
    is_set = (item.group, item.kind) == RESOURCE_SET
    return is_set or is_flux_kustomization(item) or instance.has_sync(item)


class FluxSearch:
    def __init__(
        self, builder: Builder, sources: Sources, settings: Settings, progress: Progress
    ) -> None:
        self.charts: dict[Place, ChartOutput] = {}
        """Set by the caller, since the search itself renders nothing."""
        self._builder = builder
        self._sources = sources
        self._settings = settings
        self._progress = progress
        self._built: dict[tuple[object, ...], Build] = {}

    def follow(self, first: Sequence[Declared], holders: Sequence[Build]) -> Found:
        """`holders` have the `first` objects. It goes on until no root changes, since one that is
        found later may deploy variables or a source, or patch one of the first objects."""
        found, applied = Found(), dict[Place, Resource]()
        for _ in range(_MOST_ROUNDS):
            applied |= found.applied
            now = [e._replace(item=applied.get((e.cluster, e.item.id), e.item)) for e in first]
            earlier, found = found, self._follow(now, [*found.builds, *holders])
            if found.builds == earlier.builds:
                break
        return found

    def declared_in(self, build: Build) -> Iterator[Resource]:
        """The objects of a build that declare a root, and the releases whose charts do."""
        cluster = build.root.cluster
        if build.holds_roots:
            yield from filter(declares_root, build.applied_of(_KINDS))
        kinds = {name.kind for home, name in self.charts if home == cluster}
        if any(build.recipe.mentions(kind.encode()) for kind in kinds):
            yield from (i for i in build.applied_of(kinds) if (cluster, i.id) in self.charts)

    def roots_in(self, cluster: ClusterId, builds: Iterable[Build]) -> DeclaredRoots:
        own = (build for build in builds if build.root.cluster == cluster)
        built = BuiltSoFar(own, self._builder, self._settings.given, self._progress)
        version = self._settings.repository.flux_version
        return DeclaredRoots(cluster, built, self._sources, self._builder.workspace, version)

    def build(self, root: Root) -> Build:
        """The same Build for the same root, so a round that finds nothing new costs little."""
        known = self._built.get(key := root.identity)
        if known and known.builder is self._builder:
            if root.made is None and known.root.declaration is not root.declaration:
                known.root = root
        elif not (known and _declared_alike(known.root, root)):
            self._built[key] = self._builder.build(root)
        return self._built[key]

    def share(self, other: "FluxSearch", differing: Collection[str]) -> None:
        """Takes over the builds of another revision that no path in `differing` has a part in."""
        reach = {each for path in differing for each in (path, *folders_above(path))}
        for key, build in other._built.items():
            root, recipe = build.root, build.recipe
            is_whole = not recipe.fault and not (root.flux and root.flux.ignore_missing_components)
            if is_whole and root.made is None and reach.isdisjoint({root.path, *recipe.inputs}):
                self._built[key] = build

    def _follow(self, first: Sequence[Declared], in_view: Sequence[Build]) -> Found:
        found, roots_in = Found(), cache(lambda cluster: self.roots_in(cluster, in_view))
        followed: set[tuple[Place, str]] = set()
        seen: set[tuple[Place, str]] = set()
        pending = list(first)
        while pending:
            wave: dict[Build, tuple[str, ...]] = {}
            for item, cluster, ancestors in pending:
                place, path = (cluster, item.id), ancestors[-1] if ancestors else cluster.folder
                # The flux-system Kustomization deploys its own file, so it is found again.
                if (declared := (place, str(item.get("spec")))) in followed:
                    continue
                followed.add(declared)
                root, reason = (
                    (made_root(item, cluster, path, *self.charts[place]), None)
                    if place in self.charts
                    else roots_in(cluster).root_of(item, path)
                )
                if root and ancestors.count(root.path) >= _most_repeats(root):
                    reason, root = _endless(item, root), None
                if reason:
                    found.reasons[place] = reason
                if root and (place, root.path if root.flux else "") not in seen:
                    seen.add((place, root.path if root.flux else ""))
                    wave[self.build(root)] = (*ancestors, root.path)
            found.builds += wave
            self._builder.finish(
                (b.for_search for b in wave if b.holds_roots), progress=self._progress
            )
            pending = [
                Declared(item, build.root.cluster, ancestors)
                for build, ancestors in wave.items()
                for item in self.declared_in(build)
            ]
            for item, cluster, _ in pending:
                found.applied.setdefault((cluster, item.id), item)
        return found


def _declared_alike(one: Root, other: Root) -> bool:
    return (one.declaration and one.declaration.value) == (
        other.declaration and other.declaration.value
    )


def _most_repeats(root: Root) -> int:
    """A root without a build has its parent's path, so each turn of a loop counts that twice."""
    return _MOST_RECURSION if root.flux else 3 * _MOST_RECURSION


def _endless(item: Resource, root: Root) -> Reason:
    message = (
        f"{root.path} deploys this {item.kind} again under a new name each time, so Flux would "
        "never stop making more; move its file out of that folder"
    )
    return Reason(Result("error", "limit-exceeded", message, item, "spec.path"))

"""The one model of a repository: its clusters, their roots, and the objects that each gets."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from krmfn.core import annotations
from krmfn.core.positions import Location
from krmfn.core.progress import Progress, silent
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Result, Results, listed
from krmfn.core.variables import substitute
from krmfn.errors import KrmError, Position
from krmfn.flux.groups import FLUX_INSTANCE
from krmfn.flux.installed import flux_of
from krmfn.flux.versions import ASSUMED_VERSION, Flux
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import entries
from krmfn.releases.installers import deploys_objects, not_followed, type_of
from krmfn.releases.view import is_release
from krmfn.repo.builds import Build, Builder
from krmfn.repo.cluster_clues import ClusterClues, lacks_cluster
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.flux_search import ChartOutput, Place
from krmfn.repo.git_fetch import GitFetcher
from krmfn.repo.paths import is_within
from krmfn.repo.revision import Revision
from krmfn.repo.roots import RootSearch
from krmfn.repo.settings import FILE_NAME, Settings
from krmfn.repo.workspace import YAML_SUFFIXES, Workspace


@dataclass(eq=False)
class Cluster:
    """The roots that go to one API server. A reference never resolves to another cluster."""

    id: ClusterId
    builds: list[Build]
    repository: "Repository"
    _clues: dict[Build, ClusterClues] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.id)

    @cached_property
    def build_of(self) -> dict[Resource, Build]:
        """Each object as the cluster gets it, and the build that it comes from."""
        self.repository.builder.finish(self.builds)
        return {item: build for build in self.builds for item in build.applied}

    @property
    def objects(self) -> list[Resource]:
        return list(self.build_of)

    @cached_property
    def applied_by(self) -> dict[Resource, Resource]:
        """The Flux Kustomization that applies each object; the one in `objects`, if it is there."""
        by_id = {item.id: item for item in self.build_of}
        return {
            item: by_id.get(declaration.id, declaration)
            for item, build in self.build_of.items()
            if build.root.flux and (declaration := build.root.declaration)
        }

    @cached_property
    def local_config(self) -> list[Resource]:
        beside = (item for build in self.builds for item in build.local_config)
        return list({(item.source, item.id): item for item in beside}.values())

    @property
    def given(self) -> list[Resource]:
        """Objects that git does not deploy, but that the cluster's objects may refer to."""
        repository = self.repository
        return [*self.local_config, *repository.records, *repository.settings.given]

    @cached_property
    def flux(self) -> Flux:
        return flux_of(self.resources(), self.repository.settings.repository.flux_version)

    def resources(self) -> ResourceList:
        return ResourceList(self.objects, given=self.given)

    def target_of(self, app: Resource) -> str | None:
        """The cluster ID of an unlabelled remote App: the option, or a guess from its root."""
        build, stated = self.build_of[app], self.repository.settings.cluster
        if stated and lacks_cluster(app):
            return substitute(stated, build.root.variables)
        if build not in self._clues:
            self._clues[build] = ClusterClues(build)
        return self._clues[build].cluster_of(app)


class Repository:
    """A repository's clusters and builds, built lazily. `findings` has what was not followed.

    Other GitRepositories are read only with a `fetcher`.
    """

    def __init__(
        self,
        folder: Path | Workspace,
        settings: Settings | None = None,
        progress: Progress = silent,
        fetcher: GitFetcher | None = None,
        working_tree: "Repository | None" = None,
    ) -> None:
        self.workspace = folder if isinstance(folder, Workspace) else Workspace(folder)
        self.settings = settings = settings or Settings()
        self.progress = progress
        self._fetcher = fetcher
        beside = working_tree.builder if working_tree else None
        self.builder: Builder = Builder(self.workspace, offline=settings.offline, beside=beside)
        self.charts: dict[Place, ChartOutput] = {}
        """The releases whose charts' objects are roots too."""
        self.assumes_flux = False
        """Set by a step whose result depends on a version of Flux that nothing states."""
        self.assumed_kube_version: str | None = None
        """Set by a run whose API server stands for clusters of a version that nothing states."""
        self._search: RootSearch = RootSearch(self.builder, settings, fetcher, progress)
        if working_tree and isinstance(self.workspace, Revision):
            self._search.share(working_tree._search, self.workspace)
        self.sources = self._search.sources
        self._assuming = cache(lambda build: build.assuming(settings.variables))
        self._find_roots()

    def follow(self, charts: Mapping[Place, ChartOutput]) -> bool:
        """Finds the roots again, with what these charts make. False if that is nothing new."""
        before, after = ({k: v.identity for k, v in each.items()} for each in (self.charts, charts))
        if before != after:
            self.charts = dict(charts)
            self._find_roots()
        return before != after

    def _find_roots(self) -> None:
        for derived in ("is_built", "records", "read_files", "_holders"):
            vars(self).pop(derived, None)
        found = self._search.run(self.charts)
        self.starts, self.reasons, self.unplaced = found.starts, found.reasons, found.unplaced
        self.builds: list[Build] = list(map(self._assuming, found.builds))
        clusters: dict[ClusterId, Cluster] = {}
        for build in self.builds:
            name = build.root.cluster
            clusters.setdefault(name, Cluster(name, [], self)).builds.append(build)
        self.clusters = sorted(clusters.values(), key=lambda cluster: cluster.name)
        self.cluster_of = {build: each for each in self.clusters for build in each.builds}
        roots = (build.root for build in self.builds)
        self._followed = {(root.home, root.declaration.id) for root in roots if root.declaration}
        self.file_findings = [*found.findings, *self._about_own_config()]
        self.findings = Results()
        self.findings.extend([*self.file_findings, *(e.result for e in self.reasons.values())])

    @property
    def guesses(self) -> dict[str, object]:
        """What was guessed, as the options of a RepositoryConfig that would state it."""
        guessed = {
            "clusters": sorted(each.folder for each in self.starts if each.basis == "guessed"),
            "sources": dict(sorted(self.sources.guesses.items())),
            "fluxVersion": self.assumes_flux and ASSUMED_VERSION,
            "kubeVersion": self.assumed_kube_version,
        }
        return {key: value for key, value in guessed.items() if value}

    @cached_property
    def is_built(self) -> bool:
        """Whether any root uses Flux or kustomize. If none does, files are deployed as written."""
        return any(build.plain_files is None or build.root.made for build in self.builds)

    def parent_of(self, build: Build) -> Build | None:
        """The build with the object that declares this one's root."""
        root = build.root
        return self._holders.get((root.home, root.declaration.id)) if root.declaration else None

    @cached_property
    def _holders(self) -> dict[tuple[ClusterId | None, ResourceId], Build]:
        builds = sorted(self.builds, key=lambda build: not build.root.is_bootstrap)
        return {(b.root.cluster, i.id): b for b in builds for i in self._search.declared_in(b)}

    @cached_property
    def records(self) -> list[Resource]:
        """Catalog entries and local-config in files that no build reads. All clusters see them."""
        read = {
            p for build in self.builds if build.plain_files is None for p in build.recipe.inputs
        }
        return [
            item
            for file in self.workspace.files
            if file.endswith(YAML_SUFFIXES) and file not in read
            for item in self.workspace.documents(file, annotations.LOCAL_CONFIG)
            or self.workspace.documents(file, entries.KIND)
            if item.kind == entries.KIND or (item.is_local_config and item.kind != apps.KIND)
        ]

    def why_unfollowed(self, cluster: ClusterId, item: Resource) -> Result | None:
        """Why what an object deploys is not all among the roots. None for a release."""
        if found := self.reasons.get((cluster, item.id)):
            return found.result
        # Without `sync`, a FluxInstance deploys only Flux itself.
        if (cluster, item.id) in self._followed or type_of(item) == FLUX_INSTANCE:
            return None
        return not_followed(item) if deploys_objects(item) and not is_release(item) else None

    def unfollowed(self, builds: Iterable[Build]) -> Iterator[tuple[Resource, Result]]:
        """The objects of these builds that `why_unfollowed` has a reason for."""
        for build in builds:
            for item in (item for item in build.applied if not item.is_local_config):
                if reason := self.why_unfollowed(build.root.cluster, item):
                    yield item, reason

    def at(self, revision: Revision) -> "Repository":
        """The repository at another revision, with these settings."""
        return Repository(revision, self.settings, self.progress, self._fetcher, self)

    def again(self) -> "Repository":
        """Read the repository again, with the edits that its workspace now has."""
        return Repository(self.workspace, self.settings)

    @cached_property
    def read_files(self) -> set[str]:
        """Every file and folder that some build reads."""
        return {path for build in self.builds for path in build.recipe.inputs}

    def select(self, folders: Sequence[str], *, only_roots: bool = False) -> list[Build]:
        """The roots in these folders and of the clusters that start there; all if none is given.

        With `only_roots`, a folder stands for its clusters only if it holds no root.
        """
        found: set[Build] = set()
        for folder in map(posixpath.normpath, folders):
            if not (matching := self.roots_in(folder)):
                paths = listed(sorted({build.root.path for build in self.builds}), most=8)
                message = f"--root {folder}: nothing is deployed from there; the roots are {paths}"
                raise KrmError(message, code="selection-unmatched")
            inside = (each for each in matching if is_within(each.root.path, folder))
            own = [each for each in inside if only_roots and not each.root.is_bootstrap]
            found.update(own or matching)
        return [build for build in self.builds if not folders or build in found]

    def roots_in(self, folder: str) -> list[Build]:
        return [
            build
            for build in self.builds
            if is_within(build.root.path, folder) or build.root.starts_in(folder)
        ]

    def clusters_of(self, builds: Iterable[Build]) -> list[Cluster]:
        wanted = {self.cluster_of[build] for build in builds}
        return [cluster for cluster in self.clusters if cluster in wanted]

    def finish(self, builds: Sequence[Build], results: Results) -> None:
        """Build these on every core, and report the roots and objects that stay unknown."""
        self.builder.finish(builds, progress=self.progress)
        results.extend(filter(None, map(failure_of, builds)))
        results.extend(reason for _, reason in self.unfollowed(builds))

    def _about_own_config(self) -> Iterator[Result]:
        """Flux takes every YAML file of a folder without a kustomization, hidden ones too."""
        readers = (each.root for each in self.builds if FILE_NAME in each.recipe.inputs)
        if root := next(readers, None):
            for item in self.workspace.documents(FILE_NAME):
                if not (item.is_local_config and item.name):
                    yield Result(
                        "error",
                        "config-deployed",
                        f"{root} would apply {FILE_NAME} to its cluster. Give each document a name "
                        f"and the annotation {annotations.LOCAL_CONFIG}: 'true'",
                        written_at=Position(self.workspace.shown(FILE_NAME), item.line()),
                    )


def failure_of(build: Build) -> Result | None:
    if not (fault := build.fault):
        return None
    declaration = build.root.declaration
    return Result(
        "error",
        "build-failed",
        f"{build.root.path} does not build: {fault.message}",
        written_at=Position(fault.file, fault.line),
        location=Location(declaration, "spec.path") if declaration else None,
    )


def why_version_matters(build: Build) -> Result | None:
    if build.recipe.alternative is None:
        return None
    message = (
        "its spec.images names an image that the kustomization names too, and Flux's versions "
        f"combine the two differently. Assumed Flux {ASSUMED_VERSION}; state yours with fluxVersion"
    )
    return Result("warning", "flux-version-assumed", message, build.root.declaration, "spec.images")

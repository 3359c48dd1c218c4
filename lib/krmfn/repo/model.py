"""The one model of a repository: its clusters, their roots, and the objects that each gets."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from krmfn.core import annotations
from krmfn.core.positions import Location
from krmfn.core.progress import Progress, silent
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Result, Results, listed
from krmfn.core.variables import substitute
from krmfn.errors import KrmError, Position
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import entries
from krmfn.releases.installers import deploys_objects, not_followed
from krmfn.releases.view import is_release
from krmfn.repo.builds import Build, Builder
from krmfn.repo.cluster_clues import ClusterClues, lacks_cluster
from krmfn.repo.cluster_id import ClusterId, Start
from krmfn.repo.paths import is_within
from krmfn.repo.roots import find_roots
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
            if (declaration := build.root.declaration)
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
    """A repository's clusters and builds, built lazily. `findings` has what was not followed."""

    def __init__(
        self,
        folder: Path | Workspace,
        settings: Settings | None = None,
        progress: Progress = silent,
    ) -> None:
        self.workspace = folder if isinstance(folder, Workspace) else Workspace(folder)
        self.settings = settings = settings or Settings()
        self.progress = progress
        self.builder = Builder(self.workspace, offline=settings.offline)
        self.findings = Results()
        self.reasons: dict[tuple[ClusterId, object], Result] = {}
        found = find_roots(self.builder, settings.given, self.findings, progress, self.reasons)
        self.builds = [build.assuming(settings.variables) for build in found]
        clusters: dict[ClusterId, Cluster] = {}
        for build in self.builds:
            name = build.root.cluster
            clusters.setdefault(name, Cluster(name, [], self)).builds.append(build)
        self.clusters = sorted(clusters.values(), key=lambda cluster: cluster.name)
        self.cluster_of = {build: each for each in self.clusters for build in each.builds}
        self.starts = [
            Start(
                each.id.folder,
                "guessed" if any(b.root.is_bootstrap for b in each.builds) else "synced",
            )
            for each in self.clusters
            if each.id.is_all_in_git
        ]
        self.followed = {
            (root.home, root.declaration.id)
            for root in (build.root for build in self.builds)
            if root.declaration
        }
        self._check_own_config()

    @cached_property
    def is_built(self) -> bool:
        """Whether any root uses Flux or kustomize. If none does, files are deployed as written."""
        return any(build.plain_files is None for build in self.builds)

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
            return found
        is_followed = (cluster, item.id) in self.followed or is_release(item)
        return None if is_followed or not deploys_objects(item) else not_followed(item)

    def unfollowed(self, builds: Iterable[Build]) -> Iterator[tuple[Resource, Result]]:
        """The objects of these builds that `why_unfollowed` has a reason for."""
        for build in builds:
            for item in (item for item in build.applied if not item.is_local_config):
                if reason := self.why_unfollowed(build.root.cluster, item):
                    yield item, reason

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

    def _check_own_config(self) -> None:
        """Flux takes every YAML file of a folder without a kustomization, hidden ones too."""
        readers = (each.root for each in self.builds if FILE_NAME in each.recipe.inputs)
        if root := next(readers, None):
            for item in self.workspace.documents(FILE_NAME):
                if not (item.is_local_config and item.name):
                    self.findings.error(
                        f"{root} would apply {FILE_NAME} to its cluster. Give each document a name "
                        f"and the annotation {annotations.LOCAL_CONFIG}: 'true'",
                        written_at=Position(self.workspace.shown(FILE_NAME), item.line()),
                        code="config-deployed",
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

"""The one model of a repository: its clusters, their roots, and the objects that each gets."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from krmfn.core import annotations
from krmfn.core.positions import Location
from krmfn.core.progress import Progress, silent
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.errors import Position
from krmfn.giantswarm import app as apps
from krmfn.releases.installers import report_passed_over
from krmfn.repo import substitution
from krmfn.repo.builds import Build, Builder
from krmfn.repo.cluster_clues import ClusterClues
from krmfn.repo.root import unmatched
from krmfn.repo.roots import find_roots
from krmfn.repo.workspace import YAML_SUFFIXES, Workspace, is_within

_ENTRY = "AppCatalogEntry"
# Their controllers make objects, and maybe Kustomizations, that git does not hold.
_TEMPLATES = {("fluxcd.controlplane.io", "ResourceSet"), ("templates.weave.works", "GitOpsSet")}


@dataclass(eq=False)
class Cluster:
    """The roots that go to one API server. Names resolve within it, and never beyond."""

    name: str  # the folder of its first Flux Kustomizations, or its only root
    builds: list[Build]
    repository: "Repository"
    _clues: dict[Build, ClusterClues] = field(default_factory=dict)

    @cached_property
    def build_of(self) -> dict[Resource, Build]:
        """By each object as the cluster gets it."""
        self.repository.builder.finish(self.builds)
        return {item: build for build in self.builds for item in build.applied}

    @property
    def objects(self) -> list[Resource]:
        return list(self.build_of)

    @cached_property
    def applied_by(self) -> dict[Resource, Resource]:
        """The Flux Kustomization of each object that has one, as it stands in `objects`."""
        by_id = {item.id: item for item in self.build_of}
        return {
            item: by_id.get(declaration.id, declaration)
            for item, build in self.build_of.items()
            if (declaration := build.root.declaration)
        }

    @cached_property
    def local_config(self) -> list[Resource]:
        """The objects for krmfn's eyes only, which kustomize leaves out of its output."""
        beside = (item for build in self.builds for item in local_config(build))
        return list({(item.source, item.id): item for item in beside}.values())

    def resources(self, given: Iterable[Resource] = ()) -> ResourceList:
        """Its objects for a function to read, with the local-config ones and the records."""
        beside = [*self.local_config, *self.repository.records]
        return ResourceList(self.objects, given=[*beside, *given])

    def assumed_cluster(self, app: Resource) -> str | None:
        """The ID that its root suggests for one of `objects`, a remote App without the label."""
        build = self.build_of[app]
        if build not in self._clues:
            self._clues[build] = ClusterClues(build)
        return self._clues[build].cluster_of(app)


class Repository:
    """`findings` has what could not be followed. Nothing is built until it is read."""

    def __init__(
        self,
        folder: Path | Workspace,
        given: Sequence[Resource] = (),
        *,
        variables: Mapping[str, str] | None = None,
        offline: bool = False,
        progress: Progress = silent,
    ) -> None:
        """`variables` stand in for those that are not in view."""
        self.workspace = folder if isinstance(folder, Workspace) else Workspace(folder)
        self.builder = Builder(self.workspace, offline=offline)
        self.findings = Results()
        self._progress = progress
        self._arguments = given, variables, offline
        self.builds = [
            with_assumed(build, variables or {})
            for build in find_roots(self.builder, given, self.findings, progress)
        ]
        clusters: dict[object, Cluster] = {}
        for build in self.builds:
            site = build.root.site
            name = build.root.path if site is None else site or "(given)"
            clusters.setdefault(
                build if site is None else site, Cluster(name, [], self)
            ).builds += [build]
        self.clusters = sorted(clusters.values(), key=lambda cluster: cluster.name)
        self.cluster_of = {build: each for each in self.clusters for build in each.builds}

    @cached_property
    def is_built(self) -> bool:
        """Whether Flux or kustomize has a part in it. Otherwise its files are what it deploys."""
        return any(build.plain_files is None for build in self.builds)

    @cached_property
    def records(self) -> list[Resource]:
        """What no build reads, and any cluster may: such as what discover-catalog has saved."""
        read = {
            p for build in self.builds if build.plain_files is None for p in build.recipe.inputs
        }
        return [
            item
            for file in self.workspace.files
            if file.endswith(YAML_SUFFIXES) and file not in read
            for item in self.workspace.documents(file, annotations.LOCAL_CONFIG)
            or self.workspace.documents(file, _ENTRY)
            if item.kind == _ENTRY or (item.is_local_config and item.kind != apps.KIND)
        ]

    def again(self) -> "Repository":
        """As the workspace is now, with its edits."""
        given, variables, offline = self._arguments
        return Repository(self.workspace, given, variables=variables, offline=offline)

    def select(self, folders: Sequence[str]) -> list[Build]:
        """The roots in these folders, and those of the clusters that start there. Else all."""
        found: set[Build] = set()
        for folder in map(posixpath.normpath, folders):
            if not (matching := self.roots_in(folder)):
                raise unmatched(folder, (build.root for build in self.builds))
            found.update(matching)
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
        self.builder.finish(builds, progress=self._progress)
        for build in builds:
            report_failure(build, results)
            for item in build.items:
                if (item.group, item.kind) in _TEMPLATES:
                    message = "what it makes in the cluster is not followed"
                    results.warning(message, item, code="not-followed")
        report_passed_over([item for build in builds for item in build.items], results)

    def check_variables(self, builds: Sequence[Build], results: Results) -> None:
        """Report each variable that Flux cannot parse, or leaves empty."""
        for build in builds:
            substitution.check_names(build.root, results)
            build.substituted(results)


def report_failure(build: Build, results: Results) -> None:
    if not (fault := build.fault):
        return
    declaration = build.root.declaration
    results.error(
        f"{build.root.path} does not build: {fault.message}",
        written_at=Position(fault.file, fault.line),
        location=Location(declaration, "spec.path") if declaration else None,
        code="build-failed",
    )


def local_config(build: Build) -> list[Resource]:
    """kustomize leaves these out of its output."""
    workspace = build.builder.workspace
    return [
        item
        for path, content in (build.recipe.files.items() if build.plain_files is None else ())
        if annotations.LOCAL_CONFIG.encode() in content and path in build.recipe.origins
        for item in workspace.documents(build.recipe.origins[path])
        if item.is_local_config
    ]


def with_assumed(build: Build, variables: Mapping[str, str]) -> Build:
    """With the user's word for the variables that git does not settle."""
    if not variables:
        return build
    root = build.root
    return replace(build, root=replace(root, variables={**variables, **root.variables}))

"""Finding what a repository deploys."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.results import Result
from krmfn.flux.kustomization import is_flux_kustomization
from krmfn.repo.builds import Build, Builder
from krmfn.repo.cluster_id import ClusterId, Start
from krmfn.repo.declared_roots import Reason
from krmfn.repo.flux_files import FluxFiles
from krmfn.repo.flux_search import ChartOutput, Declared, FluxSearch, Found, Place
from krmfn.repo.git_fetch import GitFetcher
from krmfn.repo.paths import folder_of, is_within, joined
from krmfn.repo.revision import Revision
from krmfn.repo.root import Root
from krmfn.repo.settings import FILE_NAME, Settings
from krmfn.repo.sources import Sources
from krmfn.repo.starts import Entry, Starts
from krmfn.repo.workspace import Workspace, is_fetched


class Roots(NamedTuple):
    builds: list[Build]  # most have not run yet: only those that were needed to find others
    starts: list[Start]
    reasons: dict[Place, Reason]
    unplaced: dict[str, tuple[str, ...]]  # as in Starts, each with the paths that it names
    findings: list[Result]  # about files, and not about an object of a cluster


class RootSearch:
    """Finds the roots of Flux's clusters, or else overlays, kpt packages and plain folders."""

    def __init__(
        self, builder: Builder, settings: Settings, fetcher: GitFetcher | None, progress: Progress
    ) -> None:
        self._builder = builder
        self._settings = settings
        self._undeployed = undeployed_files(builder.workspace, settings.given)
        self._files = FluxFiles(builder.kustomizations, self._undeployed)
        written = [
            *(item for each in self._files.objects.values() for item in each),
            *settings.given,
        ]
        self.sources = Sources(builder.workspace, written, settings.repository.sources, fetcher)
        self._search = FluxSearch(builder, self.sources, settings, progress)

    def share(self, other: "RootSearch", revision: Revision) -> None:
        """Reuses the builds of the working tree's search, where they must be the same."""
        touched, sides = revision.touched, (revision, other._builder.workspace)
        has_link = any(side.kind(path) == "link" for side in sides for path in touched)
        # Files such as .sourceignore decide what the builds of other folders see.
        if not has_link and not any(posixpath.basename(path).startswith(".") for path in touched):
            self._search.share(other._search, touched)

    def declared_in(self, build: Build) -> Iterator[Resource]:
        return self._search.declared_in(build)

    def run(self, charts: Mapping[Place, ChartOutput]) -> Roots:
        self._search.charts = dict(charts)
        starts = Starts(self._builder, self._files, self._search, self.sources, self._undeployed)
        # A cluster that the settings name may be newer than an earlier revision.
        is_current = not isinstance(self._builder.workspace, Revision)
        starts.find(self._settings.repository.clusters, must_exist=is_current)
        clusters = dict.fromkeys(entry.cluster for entry in starts.entries)
        found = [starts.followed([e for e in starts.entries if e.cluster == c]) for c in clusters]
        found.append(self._of_given(found))
        builds = [build for each in found for build in each.builds]
        places = list(dict.fromkeys(entry.start for entry in starts.entries))
        is_here = any(build.root.flux and not is_fetched(build.root.path) for build in builds)
        if is_here or any(start.basis != "guessed" for start in places):
            builds += self._holders(
                starts.entries, {path for each in found for path in each.inputs}
            )
        else:
            plain, places = list(self._without_flux()), []
            first = (
                Declared(i, b.root.cluster) for b in plain for i in self._search.declared_in(b)
            )
            found = [self._search.follow(list(first), plain), found[-1]]
            builds = [*plain, *(build for each in found for build in each.builds)]
        read = {path for build in builds if build.root.flux for path in build.recipe.inputs}
        return Roots(
            sorted(builds, key=lambda build: (build.root.path, build.root.flux_name)),
            places,
            {place: reason for each in found for place, reason in each.reasons.items()},
            {holder: self._files.paths_in(holder) for holder in starts.unplaced},
            list(self._files.unreadable(read)),
        )

    def _of_given(self, in_git: Sequence[Found]) -> Found:
        """The roots of the given Kustomizations that git does not have."""
        known = {(b.root.flux_name, b.root.path) for each in in_git for b in each.builds}
        names = {name for name, _ in known}
        given = filter(is_flux_kustomization, self._settings.given)
        first = [
            Declared(i, ClusterId("")) for i in given if f"{i.namespace}/{i.name}" not in names
        ]
        found = self._search.follow(first, [])
        found.builds = [b for b in found.builds if (b.root.flux_name, b.root.path) not in known]
        return found

    def _holders(self, entries: Sequence[Entry], reached: set[str]) -> Iterator[Build]:
        """The builds with the clusters' first objects, as far as no root deploys those too."""
        synced = {
            (b.root.cluster, b.root.path) for e in entries for b in e.found.builds if b.root.flux
        }
        for build in dict.fromkeys(entry.build for entry in entries):
            root = build.root
            if not root.is_bootstrap:
                yield from [] if (root.cluster, root.path) in synced else [build]
            elif root.excluded is None:
                yield from [] if root.path in reached else [build]
            elif any(file not in reached and file in self._files.objects for file in build.entries):
                excluded = self._undeployed | (reached & {*build.entries})
                yield self._search.build(replace(root, excluded=excluded))

    def _without_flux(self) -> Iterator[Build]:
        builder, kustomizations = self._builder, self._builder.kustomizations
        packages = _packages(builder, self._undeployed)
        builds = list(map(self._search.build, (*map(Root, kustomizations.outermost), *packages)))
        taken = [*kustomizations.folders, *(package.path for package in packages)]
        taken += (path for build in builds for path in build.recipe.inputs)
        yield from builds
        yield from _plain_folders(builder, ".", {*taken, *self._undeployed})


def undeployed_files(workspace: Workspace, given: Sequence[Resource]) -> set[str]:
    """The given files that lie in the repository, such as a snapshot, and krmfn's own config."""
    top = workspace.repository.resolve()
    files = {Path(source).resolve() for source in {item.source for item in given} if source}
    inside = (file.relative_to(top).as_posix() for file in files if file.is_relative_to(top))
    return {*inside, FILE_NAME}


def _packages(builder: Builder, undeployed: set[str]) -> list[Root]:
    """kpt renders in place, so a package's files are what it deploys, subpackages included."""
    kptfiles = (file for file in builder.workspace.files if posixpath.basename(file) == "Kptfile")
    folders = [folder_of(file) for file in kptfiles]
    overlays = builder.kustomizations.folders
    return [
        Root(folder, excluded={*overlays, *undeployed})
        for folder in folders
        if not any(is_within(folder, other) for other in folders if other != folder)
        and not any(is_within(folder, overlay) for overlay in overlays)
    ]


def _plain_folders(builder: Builder, folder: str, taken: set[str]) -> Iterator[Build]:
    """One root for the folder. If an object occurs twice, each subfolder is its own cluster."""
    if folder in taken:
        return
    build = builder.build(Root(folder, excluded=taken))
    folders = {
        joined(folder, posixpath.relpath(file, folder).split("/")[0])
        for file in build.entries
        if folder_of(file) != folder
    }
    if folders and max(Counter(item.id for item in build.items).values(), default=0) > 1:
        for subfolder in sorted(folders):
            yield from _plain_folders(builder, subfolder, taken)
        build = builder.build(Root(folder, excluded=taken | folders))
    if build.items or build.error:
        yield build

"""Finding what a repository deploys."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.results import Result, Results
from krmfn.repo.builds import Build, Builder
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.flux_search import FluxSearch
from krmfn.repo.paths import folder_of, is_within, joined
from krmfn.repo.root import Root
from krmfn.repo.settings import FILE_NAME
from krmfn.repo.workspace import Workspace


def find_roots(
    builder: Builder,
    given: Sequence[Resource],
    results: Results,
    progress: Progress,
    reasons: dict[tuple[ClusterId, object], Result],
) -> list[Build]:
    """The paths of Flux Kustomizations, else kustomize roots, kpt packages and plain folders.

    Most builds have not run yet: only those that were needed to find other roots.
    """
    undeployed = undeployed_files(builder.workspace, given)
    search = FluxSearch(builder, given, undeployed, progress)
    builds = search.builds(results)
    reasons |= search.reasons
    if not builds:
        packages = _packages(builder, undeployed)
        builds = list(map(builder.build, (*map(Root, builder.kustomizations.outermost), *packages)))
        taken = [*builder.kustomizations.folders, *(package.path for package in packages)]
        taken += (path for build in builds for path in build.recipe.inputs)
        builds += _plain_folders(builder, ".", {*taken, *undeployed})
    return sorted(builds, key=lambda build: (build.root.path, build.root.flux_name))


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

"""Guessing from the folder layout which cluster, if any, a top-level Flux Kustomization is for."""

import posixpath
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.flux.kustomization import is_flux_kustomization
from krmfn.repo.paths import folder_of, is_within


class Start(NamedTuple):
    """A file or an overlay with Flux Kustomizations that nothing in git applies."""

    folder: str  # where its cluster would start
    names: Collection[str]  # of its Kustomizations
    files: Collection[str]  # where they are written
    reached: Collection[str]  # all that they deploy
    is_loose: bool  # a file in a folder without a kustomization
    is_bootstrapped: bool  # it is a flux-system folder


def is_switched_off(
    start: Start, starts: Collection[Start], written: Mapping[str, Sequence[Resource]]
) -> bool:
    """Whether it is an unused per-app file, such as web/ks.yaml, where other apps' are deployed."""
    if start.is_bootstrapped or not start.files:
        return False
    if not all(_is_beside_its_app(file, written[file]) for file in start.files):
        return False
    names = set(map(posixpath.basename, start.files))
    return any(
        posixpath.basename(file) in names and _is_beside_its_app(file, written[file])
        for other in starts
        if folder_of(other.folder) != folder_of(start.folder)  # a sibling is another cluster
        for file in written
        if file in other.reached and file not in other.files and folder_of(file) != other.folder
    )


def cluster_folder(start: Start, starts: Collection[Start]) -> str:
    """The cluster's folder. One of loose files includes its subfolders, unless a name repeats."""
    for folder in sorted({each.folder for each in starts if each.is_loose} - {"."}):
        if is_within(start.folder, folder):
            inside = [each for each in starts if is_within(each.folder, folder)]
            counts = Counter(name for each in inside for name in each.names)
            has_clusters = any(each.is_bootstrapped and each.folder != folder for each in inside)
            if not has_clusters and max(counts.values(), default=0) < 2:
                return folder
    return start.folder


def _is_beside_its_app(file: str, items: Sequence[Resource]) -> bool:
    """Whether each spec.path is below the file's folder. It may count from any parent folder."""
    folder = f"/{folder_of(file)}"
    paths = (str(item.get("spec.path") or "") for item in items if is_flux_kustomization(item))
    return all(
        any(
            folder.endswith(f"/{parent}") for parent in PurePosixPath(path.lstrip("/")).parents[:-1]
        )
        for path in paths
    )

"""A git checkout: finding its top, and writing to it only if krmfn has seen all of it."""

import os
import posixpath
from collections.abc import Callable, Sequence
from pathlib import Path

from krmfn.core import programs, writer
from krmfn.core.directory import KUSTOMIZATION_FILES
from krmfn.core.results import Results, listed
from krmfn.errors import KrmError
from krmfn.repo.flux_files import CHART_FILE, is_of_chart
from krmfn.repo.kustomizations import Kustomizations
from krmfn.repo.model import Repository
from krmfn.repo.paths import folder_of, is_within, joined
from krmfn.repo.settings import FILE_NAME
from krmfn.repo.workspace import Workspace

_CODE = "checkout-incomplete"


def whole_repository(
    folder: Path, roots: Sequence[str], read: Callable[[Path], Repository]
) -> tuple[Repository, tuple[str, ...]]:
    """Flux counts paths from the top, so a folder that it deploys is read as a part of the whole.

    A folder stays a repository by itself if it has its own settings, or its own Flux
    Kustomizations' paths count from it, or no Flux Kustomization at the top reads it.
    """
    own = read(folder)
    top, prefix = _top_of(folder) or (folder, ".")
    counts_from_here = any(build.root.flux and build.root.path != "." for build in own.builds)
    if prefix == "." or counts_from_here or own.workspace.exists(FILE_NAME):
        return own, tuple(roots)
    if own.workspace.exists("Kptfile") or programs.git(top, "check-ignore", f"./{prefix}"):
        return own, tuple(roots)
    whole = read(Path(os.path.relpath(top)))
    if whole.starts and is_of_chart(joined(prefix, CHART_FILE), whole.workspace) and not roots:
        return whole, ()  # a release of any root may use the chart
    readers = [
        build.root
        for build in whole.builds
        if build.root.flux_cluster and any(is_within(p, prefix) for p in build.recipe.inputs)
    ]
    if not any(root.flux or root.starts_in(prefix) for root in readers):
        return own, tuple(roots)
    outside = (root.path for root in readers if not is_within(root.path, prefix))
    selected = [prefix] * bool(whole.roots_in(prefix)) + sorted(set(outside))
    return whole, tuple([joined(prefix, each) for each in roots] or selected)


def _top_of(folder: Path) -> tuple[Path, str] | None:
    """The top of the checkout, and the folder's path from there."""
    if not (top := programs.git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")):
        return None
    return Path(top), Path(os.path.relpath(os.path.realpath(folder), top)).as_posix()


def check_complete(folder: Path, results: Results, *, writes: bool) -> None:
    """A sparse checkout may lack a cluster that uses the same files. Raises if the run `writes`."""
    entries = programs.git(folder, "ls-files", "-z", "-t", "--", ":/").split("\0")
    skipped = (entry[2:] for entry in entries if entry.startswith("S "))
    if not (absent := [path for path in skipped if not os.path.lexists(folder / path)]):
        return
    message = (
        f"this is a sparse checkout, which lacks {listed(absent, 3)}. Clusters that are not "
        "checked out may use the same files, so krmfn writes nothing here; run "
        "'git sparse-checkout disable'"
    )
    if writes:
        raise KrmError(message, code=_CODE)
    results.warning(message, code=_CODE)


def commit(repository: Repository) -> None:
    """Write the workspace's edits, unless an overlay that no build has seen includes one."""
    folder, changes = repository.workspace.repository, repository.workspace.changes()
    if changes and (found := _top_of(folder)):
        top, prefix = found
        seen = {
            joined(prefix, file) for file in (*repository.workspace.files, *repository.read_files)
        }
        edited = {joined(prefix, change.path) for change in changes}
        kustomizations = Kustomizations(Workspace(top))
        for file in programs.git(top, "ls-files", "-z").split("\0"):
            is_unseen = posixpath.basename(file) in KUSTOMIZATION_FILES and file not in seen
            if is_unseen and (
                shared := sorted(edited & kustomizations.inputs(folder_of(file)).keys())
            ):
                raise KrmError(
                    f"{file} includes {listed(shared, 3)}, but is in a hidden folder or outside "
                    f"{folder}, so nothing proves that its build stays right. Nothing is written; "
                    "run krmfn on the top of the checkout, or move or delete that file",
                    code=_CODE,
                )
    writer.commit(folder, changes)

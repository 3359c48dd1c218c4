"""Writing to a checkout only if krmfn has seen everything that the edits could affect."""

import os
import posixpath
from pathlib import Path

from krmfn.core import programs, writer
from krmfn.core.directory import KUSTOMIZATION_FILES
from krmfn.core.results import Results, listed
from krmfn.errors import KrmError
from krmfn.repo.kustomizations import Kustomizations
from krmfn.repo.model import Repository
from krmfn.repo.paths import folder_of, joined
from krmfn.repo.workspace import Workspace

_CODE = "checkout-incomplete"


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
    if changes and (top := programs.git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")):
        prefix = Path(os.path.relpath(os.path.realpath(folder), top)).as_posix()
        seen = {
            joined(prefix, file) for file in (*repository.workspace.files, *repository.read_files)
        }
        edited = {joined(prefix, change.path) for change in changes}
        kustomizations = Kustomizations(Workspace(Path(top)))
        for file in programs.git(Path(top), "ls-files", "-z").split("\0"):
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

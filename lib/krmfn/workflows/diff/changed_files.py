"""Accounting for each changed file: it is compared, or reaches no cluster, or is a gap."""

import posixpath
from collections.abc import Collection, Iterator
from functools import cached_property

from krmfn.core import directory
from krmfn.core.results import Result, Results, listed
from krmfn.releases.installers import reads_repository
from krmfn.repo.flux_files import is_of_chart
from krmfn.repo.model import Repository
from krmfn.repo.paths import is_outside
from krmfn.repo.revision import Revision
from krmfn.repo.settings import FILE_NAME
from krmfn.repo.unread_files import UnreadFiles
from krmfn.repo.workspace import YAML_SUFFIXES, Workspace
from krmfn.workflows.account import Account, Subject

_DOCUMENTATION = (".md", ".png", ".jpg", ".svg")


class ChangedFiles:
    def __init__(self, revision: Revision, base: Repository, head: Repository) -> None:
        self._revision = revision
        self._sides = {side: UnreadFiles(side) for side in (head, base)}
        self._head = head

    @cached_property
    def paths(self) -> list[str]:
        revision, head = self._revision, self._head.workspace
        return [path for path in revision.touched if _state(revision, path) != _state(head, path)]

    def is_of_chart(self, path: str) -> bool:
        return any(is_of_chart(path, side.workspace) for side in self._sides)

    def may_be_values(self, path: str) -> bool:
        if not path.endswith(directory.SUFFIXES):
            return False
        has_objects = (files.has_objects(path) for files in self._sides.values())
        return not (self._is_read(path) and all(has_objects))

    def unread(self, in_charts: Collection[str]) -> list[str]:
        """The changed files that could be deployed, but that no root and no chart reads."""
        return list(filter(self._is_deployable, self._not_read(in_charts)))

    def record(
        self, in_charts: Collection[str], doubts: list[str], account: Account, notes: Results
    ) -> None:
        """`doubts` has the things in the clusters that may read any file."""
        account.expect(Subject("file", path) for path in self.paths)
        not_read = self._not_read(in_charts)
        for path in set(self.paths).difference(not_read):
            account.examine(Subject("file", path))
        unsure: dict[str, list[str]] = {}
        for path in not_read:
            if doubt := next(self._doubts(path, doubts), None):
                unsure.setdefault(doubt, []).append(path)
            else:
                account.dismiss(Subject("file", path))
        for doubt, paths in unsure.items():
            message = f"no root reads {listed(paths)}, which may be deployed all the same: {doubt}"
            for path in paths:
                account.pass_over(Subject("file", path), Result("warning", "not-examined", message))
        unused = [p for p in not_read if _is_shown(p) and not account.reasons(Subject("file", p))]
        if unused:
            effect = ", so they change nothing" if account.is_complete else ""
            message = f"no root reads these changed files{effect}: {listed(unused)}"
            notes.info(message, code="file-unread")
        if FILE_NAME in self.paths and len(self.paths) > 1:
            message = f"{FILE_NAME} changes too, and both sides are read with the new one"
            notes.info(message, code="file-unread")
        if unseen := [path for path in self._revision.unseen if not is_outside(path)]:
            message = "changes in submodules, or outside a sparse checkout, are not compared"
            reason = Result("warning", "not-compared", f"{message}: {listed(unseen)}")
            for path in unseen:
                account.pass_over(Subject("file", path), reason)

    def _not_read(self, in_charts: Collection[str]) -> list[str]:
        return [path for path in self.paths if path not in in_charts and not self._is_read(path)]

    def _is_read(self, path: str) -> bool:
        return any(path in side.read_files for side in self._sides)

    def _is_deployable(self, path: str) -> bool:
        return any(files.is_deployable(path) for files in self._sides.values())

    def _doubts(self, path: str, in_clusters: list[str]) -> Iterator[str]:
        for files in self._sides.values():
            if files.is_deployable(path) and (doubt := files.doubt_about(path)):
                yield f"{doubt}. List the clusters in {FILE_NAME} to settle that"
        if in_clusters and self._is_deployable(path):
            yield f"krmfn could not follow {listed(in_clusters, 3)}"
        if not (_is_hidden(path) or path.endswith(_DOCUMENTATION)) and self._other_readers:
            yield f"krmfn does not know which files {listed(self._other_readers, 3)} may read"

    @cached_property
    def _other_readers(self) -> list[str]:
        """Another tool's objects may read any kind of file, as Terraform reads a module."""
        workspace = self._head.workspace
        files = sorted(file for file in self._head.read_files if file.endswith(YAML_SUFFIXES))
        items = (
            item
            for file in files
            for item in workspace.documents(file, "sourceRef")
            or workspace.documents(file, "repoURL")
        )
        return list(dict.fromkeys(map(str, filter(reads_repository, items))))


def _state(workspace: Workspace, path: str) -> object:
    """A link differs from a file with the same content, since Flux leaves links out."""
    return workspace.exists(path) and (workspace.kind(path), workspace.read(path))


def _is_hidden(path: str) -> bool:
    return posixpath.normpath(path).startswith(".") or "/." in path


def _is_shown(path: str) -> bool:
    return path.endswith(YAML_SUFFIXES) and not _is_hidden(path)

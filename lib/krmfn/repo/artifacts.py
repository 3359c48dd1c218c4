"""The files that a build can see: the checkout itself, or what a Flux source packs of it."""

import posixpath
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from krmfn.repo import sourceignore
from krmfn.repo.paths import folder_of, is_outside, is_within, joined
from krmfn.repo.workspace import Workspace

_SUBMODULE_PATH = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]*[^"\s])', re.M)


class Artifact:
    """The checkout, as plain kustomize sees it. Paths count from the artifact's top."""

    included: Sequence[str] = ()  # the folders that other sources are copied into

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @property
    def identity(self) -> Hashable:
        """A cache key. Artifacts with equal keys hold the same files."""
        return self

    def real(self, path: str) -> str:
        return self.workspace.real(path)

    def is_file(self, path: str) -> bool:
        return self.workspace.kind(path) == "file"

    def is_folder(self, path: str) -> bool:
        return self.workspace.kind(path) == "folder"

    def names(self, folder: str) -> list[str]:
        """A folder's entries, sorted. Some may be neither `is_file` nor `is_folder`."""
        return list(self.workspace.listing(folder))

    def origin(self, path: str) -> str:
        """The path in the repository that this path of the artifact comes from."""
        return path

    def exclusion(self, path: str) -> str | None:
        """Why the artifact leaves out a file at this path, or None if it does not."""
        return None

    def is_included(self, path: str) -> bool:
        return any(is_within(path, folder) for folder in self.included)

    def files(self, folder: str) -> Iterator[str]:
        for path in (joined(folder, name) for name in self.names(folder)):
            if self.is_file(path):
                yield path
            elif self.is_folder(path):
                yield from self.files(path)


class GitArtifact(Artifact):
    """What source-controller packs for a GitRepository."""

    def __init__(
        self,
        workspace: Workspace,
        ignore: str = "",
        sparse_checkout: Sequence[str] = (),
        included: Sequence[str] = (),
        *,
        has_submodules: bool = False,
    ) -> None:
        super().__init__(workspace)
        self.included = [joined(".", folder.strip("/")) for folder in included]
        self._submodules = [] if has_submodules else _submodules(workspace)
        self._ignore = ignore
        self._folders = [joined(".", folder.strip("/")) for folder in sparse_checkout] or ["."]
        self._exclusions: dict[str, str | None] = {}

    def real(self, path: str) -> str:
        return path

    def is_file(self, path: str) -> bool:
        return self.exclusion(path) is None and super().is_file(path)

    def is_folder(self, path: str) -> bool:
        """An archive holds only files, so a folder without any is not there."""
        if is_outside(path) or not super().is_folder(path):
            return False
        return path == "." or any(self.files(path))

    def exclusion(self, path: str) -> str | None:
        if path not in self._exclusions:
            self._exclusions[path] = self._exclusion(path)
        return self._exclusions[path]

    def _exclusion(self, path: str) -> str | None:
        if is_outside(path):
            return "it is outside the repository"
        if self.workspace.real(path) != path or self.workspace.kind(path) == "link":
            return "Flux leaves symbolic links out"
        if not any(is_within(path, folder) for folder in self._folders):
            return "the source's spec.sparseCheckout leaves it out"
        if any(is_within(path, folder) for folder in self._submodules):
            return "it is in a git submodule, and the source does not set spec.recurseSubmodules"
        rule = self._matcher.excluding(path)
        return rule and f"{rule.place} leaves it out"

    @cached_property
    def _matcher(self) -> sourceignore.Matcher:
        files = (f for f in self.workspace.files if posixpath.basename(f) == sourceignore.FILE_NAME)
        rules = [
            rule
            for file in files
            for rule in sourceignore.rules_in(
                (self.workspace.read(file) or b"").decode(errors="replace"), file, folder_of(file)
            )
        ]
        return sourceignore.Matcher(
            rules + sourceignore.rules_in(self._ignore, "the source's spec.ignore")
        )


def _submodules(workspace: Workspace) -> list[str]:
    text = (workspace.read(".gitmodules") or b"").decode(errors="replace")
    return list(map(joined, _SUBMODULE_PATH.findall(text)))

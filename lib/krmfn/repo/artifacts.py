"""The files that a build can see: the checkout itself, or what a Flux source packs of it."""

import posixpath
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from pydantic import Field

from krmfn.core.model import Model
from krmfn.flux.kustomization import Reference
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
        """Artifacts of one workspace hold the same files if this is equal."""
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

    def read(self, path: str) -> bytes | None:
        return self.workspace.read(self.origin(path)) if self.is_file(path) else None

    def why_absent(self, path: str) -> str | None:
        """Why the artifact lacks a file or folder, unless the repository lacks it too."""
        return None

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


class _Include(Model):
    repository: Reference = Field(default_factory=Reference)
    to_path: str = ""


class GitOptions(Model):
    """The fields of a source that decide which files it packs."""

    ignore: str = ""
    sparse_checkout: tuple[str, ...] = ()
    include: tuple[_Include, ...] = ()
    recurse_submodules: bool = False


class GitArtifact(Artifact):
    """What source-controller packs of a folder. For a GitRepository, that is the top."""

    def __init__(
        self, workspace: Workspace, top: str = ".", options: GitOptions | None = None
    ) -> None:
        super().__init__(workspace)
        options = options or GitOptions()
        included = (each.to_path or each.repository.name for each in options.include)
        self.included = [joined(".", folder.strip("/")) for folder in included]
        self._top = top
        self._submodules = [] if options.recurse_submodules else self._submodule_paths()
        self._ignore = options.ignore
        self._folders = [joined(".", each.strip("/")) for each in options.sparse_checkout] or ["."]
        self._exclusions: dict[str, str | None] = {}

    @property
    def identity(self) -> Hashable:
        return (
            self._top,
            self._ignore,
            *map(tuple, (self._folders, self.included, self._submodules)),
        )

    def real(self, path: str) -> str:
        return path

    def origin(self, path: str) -> str:
        return path if self._top == "." else joined(self._top, path)

    def is_file(self, path: str) -> bool:
        return self.exclusion(path) is None and super().is_file(self.origin(path))

    def is_folder(self, path: str) -> bool:
        """An archive holds only files, so a folder without any is not there."""
        if is_outside(path) or not super().is_folder(self.origin(path)):
            return False
        return path == "." or any(self.files(path))

    def names(self, folder: str) -> list[str]:
        return super().names(self.origin(folder))

    def why_absent(self, path: str) -> str | None:
        if not self.workspace.kind(self.origin(path)) and not is_outside(path):
            return None
        inside = (path, *(joined(path, name) for name in self.names(path)))
        return next(filter(None, map(self.exclusion, inside)), None)

    def exclusion(self, path: str) -> str | None:
        if path not in self._exclusions:
            self._exclusions[path] = self._exclusion(path)
        if not self._exclusions[path] and self.workspace.is_ignored(self.origin(path)):
            return "git ignores it, so it is not committed"
        return self._exclusions[path]

    def _exclusion(self, path: str) -> str | None:
        if is_outside(path):
            return "it is outside the source"
        origin = self.origin(path)
        if self.workspace.real(origin) != origin or self.workspace.kind(origin) == "link":
            return "Flux leaves symbolic links out"
        if not any(is_within(path, folder) for folder in self._folders):
            return "the source's spec.sparseCheckout leaves it out"
        if any(is_within(path, folder) for folder in self._submodules):
            return "it is in a git submodule, and the source does not set spec.recurseSubmodules"
        rule = self._matcher.excluding(path)
        return rule and f"{rule.place} leaves it out"

    @cached_property
    def _matcher(self) -> sourceignore.Matcher:
        rules = [
            rule
            for file in self.workspace.files_in(self._top)
            if posixpath.basename(file) == sourceignore.FILE_NAME
            for rule in sourceignore.rules_in(
                (self.workspace.read(file) or b"").decode(errors="replace"),
                file,
                posixpath.relpath(folder_of(file), self._top),
            )
        ]
        return sourceignore.Matcher(
            rules + sourceignore.rules_in(self._ignore, "the source's spec.ignore")
        )

    def _submodule_paths(self) -> list[str]:
        text = self.workspace.text(self.origin(".gitmodules"))
        return list(map(joined, _SUBMODULE_PATH.findall(text)))

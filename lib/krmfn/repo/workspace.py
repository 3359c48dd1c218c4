"""The files of a repository, with edits kept in memory. Nothing here writes to the disk."""

import os
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Literal, Self

from krmfn.core import programs
from krmfn.core.directory import read_bytes
from krmfn.core.resource import Resource
from krmfn.core.stream import Stream, decode, read_stream
from krmfn.core.writer import FileChange
from krmfn.errors import KrmError
from krmfn.repo.paths import folder_of, folders_above, is_outside, is_within, joined

YAML_SUFFIXES = (".yaml", ".yml")
_FETCHED = "git:"

Kind = Literal["file", "folder", "link"]


class Workspace:
    """Files are named by their POSIX path from the top of the repository, which is ".".

    Each is read from the disk once, so a run sees one state of it.
    """

    def __init__(self, repository: Path) -> None:
        self.repository = repository
        self.version = 0
        """Changes whenever a file appears or goes."""
        self._top = os.path.realpath(repository)
        self._originals: dict[str, bytes | None] = {}
        self._edits: dict[str, bytes | None] = {}
        self._on_disk: dict[str, dict[str, Kind]] = {}
        self._listings: dict[str, dict[str, Kind]] = {}  # of the folders that edits have changed
        self._real = {".": "."}
        self._snapshot: Self | None = None

    @cached_property
    def files(self) -> list[str]:
        """The repository's files before any edit, except hidden folders and what git ignores."""
        return self._walked(".")

    def files_in(self, top: str) -> list[str]:
        return self.files if top == "." else self._walked(top)

    def _walked(self, top: str) -> list[str]:
        found: list[str] = []
        pending = [top]
        while pending:
            folder = pending.pop()
            kinds = self._disk_listing(folder)
            if self._ignored:
                kinds = {
                    n: kind for n, kind in kinds.items() if not self.is_ignored(joined(folder, n))
                }
            found += (joined(folder, name) for name, kind in kinds.items() if kind != "folder")
            below = [name for name, kind in kinds.items() if kind == "folder" and name[0] != "."]
            pending += (joined(folder, name) for name in reversed(below))
        return found

    def listing(self, folder: str) -> dict[str, Kind]:
        """A folder's entries, sorted by name. Sockets, devices and .git are left out."""
        return self._listings[folder] if folder in self._listings else self._disk_listing(folder)

    def kind(self, path: str) -> Kind | None:
        folder, name = posixpath.split(path)
        return "folder" if name in (".", "..") else self.listing(folder or ".").get(name)

    def real(self, path: str) -> str:
        """The path with symlinks resolved. It starts with ".." if it is outside the repository."""
        if path not in self._real:
            if path.startswith("/"):
                real = os.path.relpath(os.path.realpath(path), self._top)
            else:
                real = joined(self.real(folder_of(path)), posixpath.basename(path))
                if self.kind(real) == "link":
                    real = self.real(posixpath.join(self._top, real))
            self._real[path] = real
        return self._real[path]

    def resolve(self, folder: str, reference: str) -> str | None:
        """The real path that a reference in `folder` names. None if it is absent or outside."""
        path = self.real(joined(folder, reference.replace("\0", "")))
        return path if not is_outside(path) and self.kind(path) in ("file", "folder") else None

    def is_folder(self, path: str) -> bool:
        return self.kind(self.real(path)) == "folder"

    def is_file(self, path: str) -> bool:
        return self.kind(self.real(path)) == "file"

    def exists(self, path: str) -> bool:
        """Whether a commit of the working tree would have it."""
        return self.kind(path) is not None and not self.is_ignored(path)

    def is_ignored(self, path: str) -> bool:
        """Whether git ignores it and does not track it, so that it never reaches Flux."""
        if not self._ignored or path in self._edits:
            return False
        return path in self._ignored or not self._ignored.isdisjoint(folders_above(path))

    def add_fetched(self, name: str, files: Mapping[str, bytes]) -> str:
        """Makes another repository's files readable, in a folder that is not among `files`."""
        top = joined(_FETCHED + name)
        if not self.kind(top):
            listings: dict[str, dict[str, Kind]] = {}
            for path, content in sorted(files.items()):
                self._originals[path := joined(top, path)] = content
                kind: Kind = "file"
                for folder in takewhile(lambda folder: is_within(folder, top), folders_above(path)):
                    listings.setdefault(folder, {})[posixpath.basename(path)] = kind
                    path, kind = folder, "folder"
            self._on_disk |= {
                folder: dict(sorted(each.items())) for folder, each in listings.items()
            }
            self._on_disk.setdefault(folder_of(top), {})[posixpath.basename(top)] = "folder"
        return top

    def read(self, path: str) -> bytes | None:
        path = self.real(path)
        return self._edits[path] if path in self._edits else self._original(path)

    def text(self, path: str) -> str:
        """The file decoded leniently, for a search or a line number. "" if it is absent."""
        return (self.read(path) or b"").decode("utf-8-sig", errors="replace")

    def stream(self, path: str) -> Stream:
        content = self.read(path) or b""
        try:
            return read_stream(decode(content), path)
        except KrmError as error:
            raise self.located(error, path) from None

    def documents(self, path: str, mentioning: str = "") -> list[Resource]:
        """The mappings in a file. A broken one has none: the build that needs it will say why."""
        try:
            if mentioning.encode() not in (self.read(path) or b""):
                return []
            return [item for item in self.stream(path).items if isinstance(item.value, dict)]
        except KrmError:
            return []

    def write(self, path: str, content: bytes | None) -> None:
        real = self.real(path)
        if is_outside(real):
            message = f"{path} links to a file outside the repository; replace the link"
            raise KrmError(message, code="unsupported-layout")
        if content is not None or self.kind(real) == "file":
            self._original(real)
            self._update_listing(real, None if content is None else "file")
            self._edits[real], self._snapshot = content, None

    def changes(self) -> list[FileChange]:
        now = (FileChange(path, self._originals[path], new) for path, new in self._edits.items())
        return sorted(change for change in now if change.old != change.new)

    def snapshot(self) -> Self:
        """The files as they are now. Later edits do not reach it, and it must not be edited."""
        if self._snapshot is None:
            self._snapshot = copy(self)
            self._snapshot._edits, self._snapshot._listings = (
                dict(self._edits),
                dict(self._listings),
            )
        return self._snapshot

    def restore(self, snapshot: Self) -> None:
        self._edits, self._listings = dict(snapshot._edits), dict(snapshot._listings)
        self._snapshot = snapshot
        self.version += 1

    def shown(self, path: str) -> str:
        """The path for messages, as the user would open it from the working directory."""
        return path if is_fetched(path) else os.path.normpath(self.repository / path)

    def path_of(self, shown: str) -> str:
        return (
            shown if is_fetched(shown) else Path(os.path.relpath(shown, self.repository)).as_posix()
        )

    def located(self, error: KrmError, path: str) -> KrmError:
        """The error as a fault in this file."""
        fault = error._in_file(path)
        fault.file = self.shown(path)
        return fault

    @cached_property
    def _ignored(self) -> set[str]:
        """The files and whole folders. Empty if git ignores the top: it is then just a folder."""
        flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        listed = programs.git(self.repository, "ls-files", *flags).split("\0")[:-1]
        return set() if "./" in listed else {path.rstrip("/") for path in listed}

    def _original(self, path: str) -> bytes | None:
        if path not in self._originals:
            folder, name = posixpath.split(path)
            is_file = self._disk_listing(folder or ".").get(name) == "file"
            file = Path(self._top, path) if is_outside(path) else self.repository / path
            self._originals[path] = read_bytes(file) if is_file else None
        return self._originals[path]

    def _update_listing(self, path: str, kind: Kind | None) -> None:
        """Add or remove a listing entry. As in git, a folder exists only while it has files."""
        if path == "." or (present := self.kind(path)) == kind:
            return
        if present and kind:
            message = f"{path} is a {present}, and a {kind} of that name is needed; rename it"
            raise KrmError(message, code="unsupported-layout")
        folder, name = folder_of(path), posixpath.basename(path)
        kinds = {other: was for other, was in self.listing(folder).items() if other != name}
        kinds |= {name: kind} if kind else {}
        self._update_listing(folder, "folder" if kinds else None)
        self._listings[folder] = dict(sorted(kinds.items()))
        self.version += 1

    def _disk_listing(self, folder: str) -> dict[str, Kind]:
        if folder not in self._on_disk:
            kinds: dict[str, Kind] = {}
            try:
                with (
                    suppress(FileNotFoundError, NotADirectoryError),
                    os.scandir(posixpath.join(self._top, folder)) as entries,
                ):
                    kinds = {e.name: kind for e in entries if (kind := _kind_of(e))}
            except PermissionError as error:
                raise KrmError(f"{folder}: {error.strerror}", code="unreadable-file") from None
            except OSError:  # a name that is too long, or a link in a loop
                pass
            self._on_disk[folder] = dict(sorted(kinds.items()))
        return self._on_disk[folder]


def is_fetched(path: str) -> bool:
    """Whether the path is in another repository."""
    return path.startswith(_FETCHED)


def _kind_of(entry: os.DirEntry[str]) -> Kind | None:
    if entry.name == ".git":
        return None
    if entry.is_symlink():
        return "link"
    return "file" if entry.is_file() else "folder" if entry.is_dir() else None

"""A scratch copy of the repository, in which every build and every edit is tried first."""

import os
import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from krmfn.core.resource import Resource
from krmfn.core.stream import Stream, decode, read_stream
from krmfn.core.writer import FileChange
from krmfn.errors import KrmError

YAML_SUFFIXES = (".yaml", ".yml")


class Workspace:
    """Files are named by their POSIX path from the top of the repository, which is "."."""

    def __init__(self, repository: Path, scratch: Path) -> None:
        self.repository = repository
        self.scratch = scratch
        self.top = scratch / "repository"
        self._originals: dict[str, bytes | None] = {}

    @cached_property
    def files(self) -> list[str]:
        """Those of the repository as it was, outside hidden folders."""
        found = []
        for parent, folders, names in os.walk(self.repository):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            folder = Path(parent).relative_to(self.repository)
            found += [(folder / name).as_posix() for name in sorted(names)]
        return found

    def resolve(self, folder: str, reference: str) -> str | None:
        """The one name of what a file in `folder` refers to, if that is in the repository."""
        path = os.path.realpath(self.top / folder / reference.replace("\0", ""))
        is_inside = Path(path).is_relative_to(self.top) and os.path.exists(path)
        return Path(path).relative_to(self.top).as_posix() if is_inside else None

    def is_folder(self, path: str) -> bool:
        return (self.top / path).is_dir()

    def read(self, path: str) -> bytes | None:
        return (self.top / path).read_bytes() if (self.top / path).is_file() else None

    def stream(self, path: str) -> Stream:
        try:
            return read_stream(decode(self.read(path) or b""), path)
        except KrmError as error:
            raise error._in_file(path) from None

    def documents(self, path: str, mentioning: str = "") -> list[Resource]:
        """The mappings in a file. A broken one has none: the build that needs it will say why."""
        if mentioning.encode() not in (self.read(path) or b""):
            return []
        try:
            return [item for item in self.stream(path).items if isinstance(item.value, dict)]
        except KrmError:
            return []

    def write(self, path: str, content: bytes | None) -> None:
        target = Path(os.path.realpath(self.top / path))
        if not target.is_relative_to(self.top):
            message = f"{path} links to a file outside the repository; replace the link"
            raise KrmError(message, code="unsupported-layout")
        path = target.relative_to(self.top).as_posix()
        self._originals.setdefault(path, self.read(path))
        if content is None:
            target.unlink(missing_ok=True)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)  # it may be read-only
            target.write_bytes(content)

    @contextmanager
    def restoring(self, *paths: str) -> Iterator[None]:
        """Whatever is written to these files in the block is undone after it."""
        before = {path: self.read(path) for path in paths}
        try:
            yield
        finally:
            for path, content in before.items():
                self.write(path, content)

    def changes(self) -> list[FileChange]:
        now = (FileChange(path, old, self.read(path)) for path, old in self._originals.items())
        return sorted(change for change in now if change.old != change.new)

    def reset(self) -> None:
        for path, old, _ in self.changes():
            self.write(path, old)

    def public(self, message: str) -> str:
        """A message with the paths that the user knows."""
        return message.replace(f"{self.top}/", "").replace(str(self.top), ".")


@contextmanager
def open_workspace(repository: Path) -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="krmfn-") as folder:
        workspace = Workspace(repository, Path(folder).resolve())
        _copy(repository, workspace.top, workspace.scratch)
        yield workspace


def _copy(source: Path, target: Path, scratch: Path) -> None:
    """Without permissions, so that a read-only checkout can be planned."""
    target.mkdir()
    try:
        for entry in source.iterdir():
            if entry.is_symlink():
                (target / entry.name).symlink_to(entry.readlink())
            elif entry.is_file():
                shutil.copyfile(entry, target / entry.name)
            elif entry.is_dir() and entry.name != ".git" and entry.resolve() != scratch:
                _copy(entry, target / entry.name, scratch)
    except OSError as error:
        raise KrmError(f"{error.filename}: {error.strerror}", code="unreadable-file") from None


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def joined(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")

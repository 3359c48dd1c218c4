"""The artifacts that an ArtifactGenerator puts together from copies."""

import posixpath
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from pydantic import Field

from krmfn.core.globs import glob_matches
from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.flux.kustomization import Reference
from krmfn.flux.sources import EXTERNAL_ARTIFACT
from krmfn.repo.artifacts import Artifact
from krmfn.repo.paths import folder_of, is_within, joined
from krmfn.repo.sources import Elsewhere, Files
from krmfn.repo.workspace import Workspace

_WILDCARD = re.compile(r"[*?\[\]]")
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_MOST_ALTERNATIVES = 8


class _Alias(Reference):
    alias: str


class _Copy(Model):
    source: str = Field(alias="from")
    to: str
    exclude: tuple[str, ...] = ()
    strategy: str = ""


class _Artifact(Model):
    name: str
    copies: tuple[_Copy, ...] = Field(default=(), alias="copy")


class _Generator(Model):
    sources: tuple[_Alias, ...] = ()
    artifacts: tuple[_Artifact, ...] = ()


class Copy(NamedTuple):
    source: Artifact
    pattern: str
    destination: str
    excluded: tuple[str, ...] = ()
    merges: bool = False


def generated_artifact(
    name: str,
    generators: Sequence[Resource],
    files_of: Callable[[Reference, str], Files],
    workspace: Workspace,
) -> Artifact:
    """The ExternalArtifact of this name. `files_of` takes a source and a folder that is copied."""
    for item in generators:
        generator = item.read(_Generator)
        for artifact in (each for each in generator.artifacts if each.name == name):
            copies = [_copy(each, generator, item, files_of) for each in artifact.copies]
            return GeneratedArtifact(workspace, copies)
    raise Elsewhere(f"{EXTERNAL_ARTIFACT} {name}, which no ArtifactGenerator in view names")


def _copy(
    copy: _Copy, generator: _Generator, item: Resource, files_of: Callable[[Reference, str], Files]
) -> Copy:
    alias, _, pattern = copy.source.removeprefix("@").partition("/")
    source = next((each for each in generator.sources if each.alias == alias), None)
    if source is None or source.kind == EXTERNAL_ARTIFACT or copy.strategy == "Extract":
        raise Elsewhere(f"{item}, whose copy from {copy.source} cannot be followed")
    try:
        artifact = files_of(source, _fixed_part(pattern)).artifact
    except Elsewhere as error:
        raise Elsewhere(f"{item}, which copies from {error.message}") from None
    destination = copy.to.removeprefix("@artifact/")
    return Copy(artifact, pattern, destination, copy.exclude, copy.strategy == "Merge")


def _fixed_part(pattern: str) -> str:
    steps = joined(".", pattern).split("/")
    return joined(".", *takewhile(lambda step: not _WILDCARD.search(step), steps))


class GeneratedArtifact(Artifact):
    def __init__(self, workspace: Workspace, copies: Sequence[Copy]) -> None:
        super().__init__(workspace)
        self._copies = copies
        self._version: int | None = None
        self._origins: dict[str, str] = {}
        self._names: dict[str, set[str]] = {}

    @property
    def identity(self) -> Hashable:
        return tuple(self._copies)

    def real(self, path: str) -> str:
        return path

    def is_file(self, path: str) -> bool:
        self._refresh()
        return path in self._origins

    def is_folder(self, path: str) -> bool:
        self._refresh()
        return path in self._names

    def names(self, folder: str) -> list[str]:
        self._refresh()
        return sorted(self._names.get(folder, ()))

    def origin(self, path: str) -> str:
        """The path in the repository. For a folder, the deepest one that holds all of its files."""
        if self.is_file(path):
            return self._origins[path]
        if not self.is_folder(path):
            return path
        tops = {
            origin.removesuffix("/" + posixpath.relpath(file, path))
            for file, origin in self._origins.items()
            if is_within(file, path)
        }
        folders = (top if self.workspace.is_folder(top) else folder_of(top) for top in tops)
        return posixpath.commonpath(list(folders)) or "."

    def why_absent(self, path: str) -> str | None:
        return "the ArtifactGenerator copies nothing there"

    def _refresh(self) -> None:
        if self._version == self.workspace.version:
            return
        self._origins, self._names = {}, {}
        for copy in self._copies:
            for file, path in self._copied(copy):
                if copy.merges and path in self._origins:
                    raise Elsewhere(f"an ArtifactGenerator that merges files into {path}")
                self._origins[path] = copy.source.origin(file)
                while path != folder_of(path):
                    self._names.setdefault(folder_of(path), set()).add(posixpath.basename(path))
                    path = folder_of(path)
        self._version = self.workspace.version

    def _copied(self, copy: Copy) -> Iterator[tuple[str, str]]:
        """Like cp: `dir/` brings the folder, and `dir/**` what is in it."""
        pattern, target = joined(".", copy.pattern), joined(".", copy.destination)
        base = _fixed_part(pattern)
        if copy.source.is_file(pattern):
            is_into = copy.destination[-1:] in ("", "/") or target in self._names
            if not _is_excluded(pattern, ".", copy.excluded):
                yield pattern, joined(target, posixpath.basename(pattern)) if is_into else target
            return
        # Any other wildcard keeps the whole path.
        dropped = folder_of(base) if pattern == base else base if pattern == f"{base}/**" else "."
        for file in copy.source.files(base):
            if _matches(f"{pattern}/**", file) and not _is_excluded(file, base, copy.excluded):
                yield file, joined(target, posixpath.relpath(file, dropped))


def _is_excluded(file: str, base: str, patterns: Sequence[str]) -> bool:
    forms = file, posixpath.relpath(file, base), posixpath.basename(file)
    return any(_matches(pattern, form) for pattern in patterns for form in forms)


def _matches(pattern: str, path: str) -> bool:
    if pattern.count("{") <= _MOST_ALTERNATIVES and (found := _ALTERNATIVES.search(pattern)):
        choices = (pattern.replace(found[0], choice, 1) for choice in found[1].split(","))
        return any(_matches(choice, path) for choice in choices)
    names = path.split("/")
    reached = {0}  # how many path segments the pattern so far can have matched
    for step in joined(pattern).split("/"):
        if step == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(names) and glob_matches(step, names[n])}
    return len(names) in reached

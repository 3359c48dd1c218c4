"""Building a deployed path as its cluster gets it, and remembering where each object came from."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from krmfn.core import programs
from krmfn.core.directory import read_objects
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.stream import decode, read_stream
from krmfn.errors import KrmError
from krmfn.flux.kustomization import FluxSpec
from krmfn.repo.flux_kustomization import generated_kustomization, scan, substituted
from krmfn.repo.kustomizations import FILE_NAMES, Kustomizations
from krmfn.repo.workspace import Workspace, joined
from krmfn.yaml import load

_ORIGIN = "config.kubernetes.io/origin"
_ENTRY = "krmfn.dev/entry"
_HASH = re.compile(r"-[2456789bcdfghkmt]{10}$")
# Where kustomize's messages start to quote their input.
_QUOTATION = re.compile(r"\[(?!no[A-Z])|(?<!\$)\{|`")


@dataclass(frozen=True, eq=False)
class Root:
    """A folder that is deployed. Flux may deploy one several times, with other variables."""

    path: str
    flux: FluxSpec | None = None
    flux_name: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    unread_variables: tuple[str, ...] = ()  # the entries of substituteFrom that are not in view
    site: str | None = None  # equal for roots that are known to go to one cluster
    excluded: Collection[str] | None = None  # for plain files: the folders that are not part of it
    declaration: Resource | None = None  # the Flux Kustomization


class Place(NamedTuple):
    entry: str | None  # the overlay, or the loose file, through which the root includes an object
    file: str | None  # where it is written
    is_generated: bool = False


@dataclass(eq=False)
class Build:
    root: Root
    entries: list[str]
    places: dict[Resource, Place] = field(default_factory=dict)
    error: str | None = None

    @property
    def items(self) -> list[Resource]:
        return list(self.places)

    @cached_property
    def by_id(self) -> dict[ResourceId, Resource]:
        return {item.id: item for item in self.places}

    @cached_property
    def applied(self) -> list[Resource]:
        """With the variables filled in."""
        return [substituted(item, self.root.variables) for item in self.places]

    def unhashed_name(self, item: Resource) -> str:
        """The name before kustomize adds the hash of a generated object's content."""
        return _HASH.sub("", item.name) if self.places[item].is_generated else item.name


class Builder:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.kustomizations = Kustomizations(workspace)

    def build(self, root: Root) -> Build:
        """Of the workspace as it is now. If the files are at fault, the build has an `error`."""
        build = Build(root, [])
        try:
            if root.excluded is not None:
                self._read_files(build, root.excluded)
            elif file := self.kustomizations.file_in(root.path):
                build.entries = [root.path]
                self._kustomize(build, file)
            elif entries := scan(self.workspace, root.path):
                build.entries = entries
                self._kustomize(build, joined(root.path, FILE_NAMES[0]))
        except KrmError as error:
            if error.code == "program-missing":
                raise
            build.places, build.error = {}, self.workspace.public(error.message)
        return build

    def inputs(self, build: Build) -> dict[str, None]:
        """Every file and folder that the build reads."""
        components = build.root.flux.components if build.root.flux else ()
        extra = filter(None, (self.workspace.resolve(build.root.path, c) for c in components))
        entries = (*build.entries, *extra)
        return {path: None for entry in entries for path in self.kustomizations.inputs(entry)}

    def _read_files(self, build: Build, excluded: Collection[str]) -> None:
        top = self.workspace.top

        def is_excluded(file: Path) -> bool:
            path = file.relative_to(top)
            return any(part.as_posix() in excluded for part in (path, *path.parents))

        for item in read_objects([top / build.root.path], is_excluded):
            file = item.source = self.workspace.public(item.source or "")
            build.places[item] = Place(file, file)
        build.entries = list(dict.fromkeys(item.source or "" for item in build.places))

    def _kustomize(self, build: Build, file: str) -> None:
        root, workspace = build.root, self.workspace
        with workspace.restoring(file):
            if build.entries != [root.path]:
                resources = [self._marked(entry, root) for entry in build.entries]
                workspace.write(file, generated_kustomization(resources).encode())
            kustomization = next(iter(workspace.stream(file).items), None)
            if kustomization is None:
                raise KrmError(f"{file} is empty")
            kustomization.append("buildMetadata", "originAnnotations")
            if root.flux:
                root.flux.amend(kustomization)
            workspace.write(file, kustomization.text.encode())
            done = programs.kustomize(workspace.top / root.path)
        if done.returncode:
            raise KrmError(self._explanation(build, done.stderr.decode(errors="replace")))
        entries = set(build.entries)
        for built in read_stream(decode(done.stdout)).items:
            item, place = self._placed(built.value, root, entries)
            build.places[item] = place

    def _marked(self, entry: str, root: Root) -> str:
        """One base can be reached through several overlays, so a label says which it was."""
        path = self.workspace.top / entry
        if path.is_dir():
            wrapper = self.workspace.scratch / "entries" / entry
            wrapper.mkdir(parents=True, exist_ok=True)
            kustomization = Resource(generated_kustomization([os.path.relpath(path, wrapper)]))
            kustomization.set("labels", [{"pairs": {_ENTRY: f"./{entry}"}}])
            (wrapper / FILE_NAMES[0]).write_bytes(kustomization.text.encode())
            path = wrapper
        return f"./{os.path.relpath(path, self.workspace.top / root.path)}"

    def _placed(
        self, value: dict[str, Any], root: Root, entries: Collection[str]
    ) -> tuple[Resource, Place]:
        metadata = dict(value["metadata"])
        marks = {}
        for section, mark in (("labels", _ENTRY), ("annotations", _ORIGIN)):
            pairs = dict(metadata.pop(section, None) or {})
            marks[mark] = pairs.pop(mark, "")
            pairs |= (root.flux.common_metadata.get(section) if root.flux else None) or {}
            if pairs:
                metadata[section] = pairs
        origin = load(marks[_ORIGIN]) or {}
        written = None if "repo" in origin else origin.get("path") or origin.get("configuredIn")
        file = self._path(root, written) if written else None
        candidates = (root.path, marks[_ENTRY] and posixpath.normpath(marks[_ENTRY]), file)
        entry = next((candidate for candidate in candidates if candidate in entries), None)
        item = Resource.from_value(value | {"metadata": metadata})
        return item, Place(entry, file, "configuredBy" in origin)

    def _path(self, root: Root, written: str) -> str:
        top = str(self.workspace.top)
        return joined(top, root.path, written).removeprefix(f"{top}/")

    def _explanation(self, build: Build, stderr: str) -> str:
        lines = (line for line in stderr.splitlines() if not line.startswith("# Warning"))
        message = " ".join(" ".join(lines).split()).removeprefix("Error: ")
        # Each level of overlay puts its own path in front of the cause.
        message = re.split(r"(?:recursed accumulation of path|must resolve to a file':) ", message)[
            -1
        ]
        contents = (self.workspace.read(path) or b"" for path in self.inputs(build))
        has_secrets = any(b"Secret" in text or b"secretGenerator" in text for text in contents)
        if has_secrets and (quotation := _QUOTATION.search(message)):
            rest = "... (the rest may quote a Secret; run kustomize build to see it)"
            message = message[: quotation.start()] + rest
        return f"kustomize: {message}"

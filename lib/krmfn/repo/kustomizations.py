"""The kustomization files of a repository: what each includes, and the patches that it applies."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.stream import decode, documents_in, read_stream
from krmfn.errors import KrmError
from krmfn.repo.workspace import Workspace, folder_of, joined
from krmfn.yaml import Document, Steps
from krmfn.yaml.load import load_loosely

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

PATCH_LISTS = ("patchesStrategicMerge", "patches", "patchesJson6902")
_INCLUDES = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
_GENERATORS = ("configMapGenerator", "secretGenerator")

_SINGLE = ("path", "targetFilePath", "env")

Role = Literal["resource", "plugin", "yaml", "data"]


class Reference(NamedTuple):
    """A file, folder or URL that a kustomization names."""

    text: str
    role: Role
    field: Steps


class Patch(NamedTuple):
    """One entry in a kustomization's list of patches."""

    kustomization: str
    field: str
    position: int
    line: int
    file: str | None  # None if it is inline
    target: dict[str, Any]
    documents: list[Resource]

    def is_for(self, kind: str) -> bool:
        if self.target:
            return self.target.get("kind") == kind
        return bool(self.documents) and all(item.kind == kind for item in self.documents)

    def __str__(self) -> str:
        return f"{self.kustomization}:{self.line}" + (f" ({self.file})" if self.file else "")


class Kustomizations:
    """Each is named by its folder. What is remembered is the repository before any edit."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._direct: dict[str, list[str]] = {}
        self._inputs: dict[str, dict[str, None]] = {}
        self._values: dict[bytes, Any] = {}

    @cached_property
    def folders(self) -> list[str]:
        """Those that can be built, which components cannot."""
        files = (file for file in self.workspace.files if posixpath.basename(file) in FILE_NAMES)
        found = dict.fromkeys(map(folder_of, files))
        return [folder for folder in found if self._value_in(folder).get("kind") != "Component"]

    @cached_property
    def outermost(self) -> list[str]:
        """Those that no other includes."""
        included = {
            path for folder in self.folders for path in self.inputs(folder) if path != folder
        }
        return [folder for folder in self.folders if folder not in included]

    def file_in(self, folder: str) -> str | None:
        files = (joined(folder, name) for name in FILE_NAMES)
        return next(filter(self.workspace.is_file, files), None)

    def read(self, folder: str) -> Document:
        file = self.file_in(folder)
        return next(iter(self.workspace.documents(file) if file else ()), Document("{}"))

    def inputs(self, path: str) -> dict[str, None]:
        """A file or folder itself, and all that its build reads, outermost first."""
        if path not in self._inputs:
            found = {path: None}
            pending = [path]
            for including in pending:
                new = [read for read in self._reads(including) if read not in found]
                found.update(dict.fromkeys(new))
                pending += new
            self._inputs[path] = found
        return self._inputs[path]

    def patches(self, folder: str) -> Iterator[Patch]:
        """In the order in which kustomize applies them."""
        document = self.read(folder)
        for field in PATCH_LISTS:
            for steps, entry in document.find(f"{field}[*]"):
                if isinstance(entry, str):
                    entry = {"patch" if "\n" in entry else "path": entry}
                if not isinstance(entry, dict):
                    continue
                path = entry.get("path")
                file = self.workspace.resolve(folder, str(path)) if path else None
                text = (self.workspace.read(file) or b"").decode(errors="replace") if file else ""
                yield Patch(
                    self.file_in(folder) or folder,
                    field,
                    int(steps[-1]),
                    document.line(steps),
                    file,
                    entry.get("target") or {},
                    documents_in(text or str(entry.get("patch") or "")),
                )

    def loaded(self, file: str) -> Any:
        """A kustomization file's value as it is now, shared between callers."""
        content = self.workspace.read(file) or b""
        if content not in self._values:
            try:
                documents = read_stream(decode(content)).items[:1]
                self._values[content] = next((load_loosely(d.text) for d in documents), None)
            except KrmError as error:
                raise self.workspace.blamed(error, file) from None
        return self._values[content]

    def _value_in(self, folder: str) -> dict[str, Any]:
        with suppress(KrmError):  # the build reports it
            if (file := self.file_in(folder)) and isinstance(value := self.loaded(file), dict):
                return value
        return {}

    def _reads(self, folder: str) -> list[str]:
        if folder not in self._direct:
            found = []
            if self.workspace.is_folder(folder):
                # Inline documents and remote bases resolve to nothing.
                named = (each.text for each in references(self._value_in(folder)))
                found = [self.file_in(folder), *(self.workspace.resolve(folder, n) for n in named)]
            self._direct[folder] = list(dict.fromkeys(filter(None, found)))
        return self._direct[folder]


def references(kustomization: dict[str, Any]) -> Iterator[Reference]:
    """All that kustomize may open for it, and the documents that it has inline."""
    keys = {key.lower() for key in kustomization}

    def present(*fields: str) -> list[str]:
        return [field for field in fields if field.lower() in keys]

    for field in present(*_INCLUDES, *_PLUGINS, "patchesStrategicMerge", "configurations", "crds"):
        role: Role = "resource" if field in _INCLUDES else "plugin" if field in _PLUGINS else "yaml"
        yield from _named(kustomization, field, role)
    for field in present("patches", "patchesJson6902", "replacements", "openapi"):
        for at, entry in _entries(kustomization, field):
            yield from _named(entry, "path", "yaml", at)
    for field in present(*_GENERATORS):
        for at, entry in _entries(kustomization, field):
            yield from _data_files(entry, at)


def plugin_references(config: dict[str, Any]) -> Iterator[Reference]:
    """What the config of a built-in generator or transformer names."""
    yield from _data_files(config, ())
    for field in ("path", "paths", "targetFilePath"):
        yield from _named(config, field, "yaml")
    for at, entry in _entries(config, "replacements"):
        yield from _named(entry, "path", "yaml", at)


def _data_files(generator: Any, at: Steps) -> Iterator[Reference]:
    for reference in _named(generator, "files", "data", at):
        yield reference._replace(text=reference.text.split("=", 1)[-1])
    yield from _named(generator, "envs", "data", at)
    yield from _named(generator, "env", "data", at)


def _named(holder: Any, field: str, role: Role, at: Steps = ()) -> Iterator[Reference]:
    for steps, text in _entries(holder, field):
        is_listed = len(steps) > 1
        if text and isinstance(text, str) and is_listed != (field in _SINGLE):
            yield Reference(text, role, (*at, *steps))


def _entries(holder: Any, field: str) -> Iterator[tuple[Steps, Any]]:
    """A list's elements, or a single value. Go takes a key in any case."""
    for key, value in holder.items() if isinstance(holder, dict) else ():
        if key.lower() == field.lower() and isinstance(value, list):
            yield from (((key, index), element) for index, element in enumerate(value))
        elif key.lower() == field.lower():
            yield (key,), value


def exactly(text: str) -> str:
    """The pattern with which a patch's target selects just this name."""
    return "".join(f"\\{char}" if char in r"\.+*?()|[]{}^$" else char for char in text)

"""The kustomization files of a repository, and what each of them reads."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from krmfn.core.directory import KUSTOMIZATION_FILES
from krmfn.core.resource import Resource
from krmfn.core.stream import decode, documents_in, read_stream
from krmfn.errors import KrmError
from krmfn.repo.paths import folder_of, joined
from krmfn.repo.workspace import Workspace
from krmfn.yaml import Document, Steps
from krmfn.yaml.load import load_loosely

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


class Kustomizations:
    """Kustomizations by their folder. Folder lists and inputs are cached, and miss later edits."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        # By folder and reference: what an ArtifactGenerator copies there from another place.
        self.relocated: dict[tuple[str, str], str] = {}
        self._direct: dict[str, list[str]] = {}
        self._inputs: dict[str, dict[str, None]] = {}

    @cached_property
    def folders(self) -> list[str]:
        """The folders with a kustomization, except Components, which cannot be built alone."""
        files = (
            file for file in self.workspace.files if posixpath.basename(file) in KUSTOMIZATION_FILES
        )
        found = dict.fromkeys(map(folder_of, files))
        return [folder for folder in found if self._value_in(folder).get("kind") != "Component"]

    @cached_property
    def outermost(self) -> list[str]:
        """The `folders` that no other kustomization includes."""
        included = {
            path for folder in self.folders for path in self.inputs(folder) if path != folder
        }
        return [folder for folder in self.folders if folder not in included]

    def file_in(self, folder: str) -> str | None:
        files = (joined(folder, name) for name in KUSTOMIZATION_FILES)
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

    def documents(self, file: str) -> list[Resource]:
        return documents_in(self.workspace.text(file), self.workspace.shown(file))

    def resolve(self, folder: str, reference: str) -> str | None:
        return self.relocated.get((folder, reference)) or self.workspace.resolve(folder, reference)

    def of(self, snapshot: Workspace) -> "Kustomizations":
        """A new instance that reads its files from `snapshot`, and shares `relocated`."""
        other = Kustomizations(snapshot)
        other.relocated = self.relocated
        return other

    def loaded(self, file: str) -> Any:
        """A kustomization file's current content, parsed. It is cached, so do not modify it."""
        content = self.workspace.read(file) or b""
        try:
            return _first_document(content)
        except KrmError as error:
            raise self.workspace.located(error, file) from None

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


@lru_cache(maxsize=8192)
def _first_document(content: bytes) -> Any:
    return next((load_loosely(each.text) for each in read_stream(decode(content)).items), None)


def references(kustomization: dict[str, Any]) -> Iterator[Reference]:
    """Each file, folder, URL and inline document that a kustomization refers to."""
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
    """The files that the config of a built-in generator or transformer refers to."""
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
    """A field's list elements, or its single value. Like kustomize, ignore the key's case."""
    for key, value in holder.items() if isinstance(holder, dict) else ():
        if key.lower() == field.lower() and isinstance(value, list):
            yield from (((key, index), element) for index, element in enumerate(value))
        elif key.lower() == field.lower():
            yield (key,), value

"""What a kustomization does to its objects, as a list of steps in kustomize's order."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from krmfn.core.positions import Inner, Location, line_in
from krmfn.core.resource import Resource
from krmfn.core.stream import documents_in
from krmfn.errors import Position
from krmfn.helm.values.layers import leaves
from krmfn.yaml import Steps
from krmfn.yaml.data import mapping, mappings
from krmfn.yaml.path import pointer_steps

# The fields of a Flux Kustomization that replace those of the kustomization at its path.
FLUX_SETTINGS = {
    "targetNamespace": "namespace",
    "namePrefix": "namePrefix",
    "nameSuffix": "nameSuffix",
}


class Files(Protocol):
    """A repository's files, or a function's input."""

    def file_in(self, folder: str) -> str | None:
        """The folder's kustomization."""

    def documents(self, file: str) -> list[Resource]: ...

    def resolve(self, folder: str, reference: str) -> str | None:
        """The file or folder that a kustomization means, if that is among these files."""


class Listed(NamedTuple):
    """An entry in one of a kustomization's lists."""

    file: str
    field: str
    position: int


@dataclass(eq=False)
class Step:
    """One document of a patch, one replacement, or the settings that act on every object."""

    action: Literal["patch", "replacement", "settings"]
    folder: str
    document: Resource
    # Where it is written: a patch's entry, a replacement's rule, or the settings' namespace.
    location: Location | None = None
    listed: Listed | None = None  # None if no kustomization file has it in a list
    entry: dict[str, Any] = field(default_factory=dict)  # as it is in that list
    file: str | None = None  # None if it is inline
    index: int = 0  # among the documents, or the replacements, of its text

    @property
    def target(self) -> dict[str, Any]:
        return mapping(self.entry.get("target"))

    @property
    def body(self) -> Any:
        return self.document.value

    @property
    def is_json_patch(self) -> bool:
        return isinstance(self.body, list)

    @property
    def is_object_in_file(self) -> bool:
        """Whether it is a merge patch in a file: only there does image automation read comments."""
        return self.action == "patch" and self.file is not None and not self.is_json_patch

    @property
    def names_its_object(self) -> bool:
        """Otherwise its target also selects objects that are added later."""
        return not self.target or "name" in self.target

    @property
    def deletes(self) -> bool:
        return mapping(self.body).get("$patch") == "delete"

    @property
    def kind(self) -> str:
        """The kind that a patch is for: a pattern, or empty for any."""
        return str((self.target or mapping(self.body)).get("kind", ""))

    def fields(self) -> Iterator[tuple[Steps, Steps]]:
        """Each field that a patch sets, and where in the patch it does."""
        if not self.is_json_patch:
            yield from ((path, path) for path, value in leaves(mapping(self.body)) if value != {})
            return
        for number, operation in enumerate(self.body):
            if isinstance(operation, dict) and operation.get("op") != "test":
                yield pointer_steps(str(operation.get("path"))), (number,)

    def position(self, steps: Steps, inner: Inner = None) -> Position:
        """The line of a part of a patch."""
        if self.file or self.location is None:
            return Location(self.document, steps, inner).position
        holder, at, _ = self.location
        text_at = (*at, "patch") if isinstance(holder.get(at), dict) else at
        return Location(holder, text_at, line_in(self.document, steps, inner)).position


class Layer:
    """The kustomization of a folder, or the fields that a Flux Kustomization adds to that."""

    def __init__(self, files: Files, folder: str, flux: Resource | None = None) -> None:
        self.folder = folder
        self.file = None if flux else files.file_in(folder)
        own = files.documents(self.file) if self.file else []
        self.document = flux or next(iter(own), Resource("{}"))
        self._at = ("spec",) if flux else ()
        self._files = files
        self.settings = self._settings()
        self.early_patches = [*self._patches("patchesStrategicMerge"), *self._patches("patches")]
        self.late_steps = [*self._patches("patchesJson6902"), *self._replacements()]

    @property
    def steps(self) -> list[Step]:
        return [*self.early_patches, self.settings, *self.late_steps]

    def entries(self, field: str) -> Iterator[tuple[Listed | None, Location, Any]]:
        values = self.document.get((*self._at, field)) if self._is_mapping else None
        for position, entry in enumerate(values if isinstance(values, list) else ()):
            listed = Listed(self.file, field, position) if self.file else None
            yield listed, Location(self.document, (*self._at, field, position)), entry

    def paths(self, *fields: str) -> list[str]:
        """The files and folders that these lists name."""
        entries = (entry for field in fields for _, _, entry in self.entries(field))
        return list(filter(None, (self._files.resolve(self.folder, str(each)) for each in entries)))

    @property
    def _is_mapping(self) -> bool:
        return isinstance(self.document.get(self._at), dict)

    def _settings(self) -> Step:
        values = mapping(self.document.get(self._at))
        if not self._at:
            body, at = Resource.from_value(values), Location(self.document, "namespace")
            return Step("settings", self.folder, body, at)
        common = mapping(values.get("commonMetadata"))
        renamed = {own: values[key] for key, own in FLUX_SETTINGS.items() if values.get(key)}
        notes = {
            "commonLabels": common.get("labels"),
            "commonAnnotations": common.get("annotations"),
        }
        at = Location(self.document, "spec.targetNamespace")
        return Step("settings", self.folder, Resource.from_value(renamed | notes), at)

    def _patches(self, field: str) -> Iterator[Step]:
        for listed, at, entry in self.entries(field):
            if not isinstance(entry, dict):
                entry = {"patch" if "\n" in str(entry) else "path": entry}
            file = self._file_of(entry)
            inline = documents_in(str(entry.get("patch") or ""))
            for index, document in enumerate(self._files.documents(file) if file else inline):
                yield Step("patch", self.folder, document, at, listed, entry, file, index)

    def _replacements(self) -> Iterator[Step]:
        for listed, at, entry in self.entries("replacements"):
            file, rules = self._file_of(entry), [(at, entry)]
            for document in self._files.documents(file)[:1] if file else ():
                many = enumerate(mappings(document.value))
                rules = [(Location(document, (number,)), rule) for number, rule in many]
                rules = rules or [(Location(document), document.value)]
            for index, (place, rule) in enumerate(rules):
                if isinstance(rule, dict):
                    body = Resource.from_value(rule)
                    yield Step("replacement", self.folder, body, place, listed, entry, file, index)

    def _file_of(self, entry: Any) -> str | None:
        path = mapping(entry).get("path")
        return self._files.resolve(self.folder, str(path)) if path else None

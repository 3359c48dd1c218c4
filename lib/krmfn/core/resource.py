"""One Kubernetes object."""

import re
from collections.abc import Callable, ItemsView, Iterator, MutableMapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from krmfn.core import annotations
from krmfn.core.model import Model, problems
from krmfn.errors import KrmError, Position
from krmfn.yaml import Document, Steps, format_path
from krmfn.yaml.data import mapping
from krmfn.yaml.load import load_loosely
from krmfn.yaml.scalars import RESERVED_WORDS, spell
from krmfn.yaml.split import Piece

M = TypeVar("M", bound=BaseModel)

# Most objects open like this, and then their kind is known without starting a parser.
_USUAL_OPENING = re.compile(
    r"( *)apiVersion: (?P<version>[a-z][\w./-]*)\n\1kind: (?P<kind>[A-Z]\w*)\n\1\w"
)


class ResourceId(NamedTuple):
    """What makes two objects the same one to the API server."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}".replace(" /", " ", 1).strip()


class _Metadata(NamedTuple):
    name: str
    namespace: str
    labels: dict[str, Any]
    annotations: dict[str, Any]


class Resource(Document):
    """A Document with a kind and metadata. A missing name, namespace or kind is ""."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text)
        self.source: str | None = None
        """The file that it was read from, if krmfn read it itself."""
        self._piece: Piece | None = None
        # These three are read often, so they are cached until the next edit.
        self._type: tuple[str, str, str] | None = None  # the apiVersion, kind and group
        self._metadata: _Metadata | None = None
        self._models: dict[tuple[type, str], Any] = {}
        self._on_rename: Callable[[], None] | None = None
        # Set on a built object: maps a field, or a place in its text, to the source file and line.
        self._trace: Callable[[Steps, Steps | int | None], Position] | None = None

    @classmethod
    def _from_piece(cls, piece: Piece, source: str | None) -> "Resource":
        item = cls(piece.text)
        item._piece, item._lines_before, item.source = piece, piece.lines_before, source
        return item

    def __str__(self) -> str:
        identity = self._label()[1]
        if not identity.name:
            with suppress(KrmError):
                stem = _text(self.get("metadata.generateName"))
                identity = identity._replace(name=stem and f"{stem}*")
        return str(identity)

    def __repr__(self) -> str:
        return f"<Resource {self}>"

    @property
    def api_version(self) -> str:
        return (self._type or self._read_type())[0]

    @property
    def kind(self) -> str:
        return (self._type or self._read_type())[1]

    @property
    def group(self) -> str:
        return (self._type or self._read_type())[2]

    @property
    def name(self) -> str:
        return (self._metadata or self._read_metadata()).name

    @property
    def namespace(self) -> str:
        return (self._metadata or self._read_metadata()).namespace

    @property
    def id(self) -> ResourceId:
        return ResourceId(self.group, self.kind, self.namespace, self.name)

    @property
    def labels(self) -> MutableMapping[str, str]:
        return _StringMap(self, "labels")

    @property
    def annotations(self) -> MutableMapping[str, str]:
        return _StringMap(self, "annotations")

    @property
    def file(self) -> str | None:
        """The file that holds it, as the host or the command line names it."""
        notes = self.annotations
        return self.source or notes.get(annotations.PATH) or notes.get(annotations.LEGACY_PATH)

    @property
    def is_local_config(self) -> bool:
        """Whether it is marked local-config, and not just held back by order-rollout."""
        notes = (self._metadata or self._read_metadata()).annotations
        is_marked = _text(notes.get(annotations.LOCAL_CONFIG, "false")) != "false"
        return is_marked and annotations.HELD_BY not in notes

    @property
    def is_placeholder(self) -> bool:
        """Whether it is a placeholder for another object: a binding, or a Porch injection point."""
        notes = (self._metadata or self._read_metadata()).annotations
        return (
            notes.get(annotations.LOCAL_CONFIG) == "binding"
            or annotations.CONFIG_INJECTION in notes
        )

    @property
    def is_skipped(self) -> bool:
        return self.annotations.get(annotations.SKIP) == "true"

    @property
    def is_encrypted(self) -> bool:
        """Whether SOPS has sealed it, so that any edit would break its checksum."""
        sops = mapping(self.value).get("sops")
        return isinstance(sops, dict) and "mac" in sops

    def mentions(self, text: str) -> bool:
        """False only if no key or scalar holds this word: a cheap way to skip parsing."""
        if self._text is None or self._value is not self._text_value:
            return True
        return text in self._text or "\\" in self._text

    def read(self, model: type[M], path: str = "spec") -> M:
        """A field as a typed model. The error names every fault."""
        known: M = self._models.get((model, path)) or self._validated(model, path)
        if isinstance(known, Model):  # it is read-only, so it can be shared
            self._models[model, path] = known
        return known

    def _validated(self, model: type[M], path: str) -> M:
        value = self.value.get(path) if path.isidentifier() else self.get(path)
        try:
            return model.model_validate({} if value is None else value, by_name=False)
        except ValidationError as error:
            faults = [
                (format_path((path, *steps)) if path.isidentifier() else path, problem)
                for steps, problem in problems(error, model)
            ]
        message = "; ".join(f"{field}: {problem}" for field, problem in faults)
        message = message.removeprefix(f"{faults[0][0]}: ")  # the result names that field itself
        raise KrmError(message, self, field=faults[0][0], code="invalid-object")

    def _read_metadata(self) -> _Metadata:
        field = mapping(mapping(self.value).get("metadata")).get
        self._metadata = _Metadata(
            _text(field("name")),
            _text(field("namespace")),
            mapping(field("labels")),
            mapping(field("annotations")),
        )
        return self._metadata

    def _read_type(self) -> tuple[str, str, str]:
        usual = self._value is self._text_value and _USUAL_OPENING.match(self._text or "")
        if usual and RESERVED_WORDS.isdisjoint(words := usual.group("version", "kind")):
            version, kind = words
        else:
            head = mapping(self._head(("apiVersion", "kind")))
            version, kind = _text(head.get("apiVersion")), _text(head.get("kind"))
        self._type = version, kind, version.rpartition("/")[0]
        return self._type

    def _label(self) -> tuple[str, ResourceId, dict[str, Any]]:
        """The apiVersion, identity and annotations, as far as even a broken object has them."""
        try:
            value = self.value
        except KrmError:
            try:
                value = load_loosely(self._text or "")
            except KrmError:
                value = None
        value = mapping(value)
        metadata = mapping(value.get("metadata"))
        api_version = _text(value.get("apiVersion"))
        identity = ResourceId(
            api_version.rpartition("/")[0],
            _text(value.get("kind")),
            _text(metadata.get("namespace")),
            _text(metadata.get("name")),
        )
        return api_version, identity, mapping(metadata.get("annotations"))

    def _blamed(self, error: KrmError) -> KrmError:
        error.item = self
        return error

    def _before_edit(self) -> None:
        if self.is_encrypted:
            message = "is encrypted with SOPS and cannot be edited; change it with sops itself"
            raise KrmError(message, self, code="encrypted-object")

    def _become(self, value: Any) -> None:
        before = self.id if self._on_rename else None
        super()._become(value)
        self._type, self._metadata, self._models = None, None, {}
        if self._on_rename and self.id != before:
            self._on_rename()


class _StringMap(MutableMapping[str, str]):
    """Labels or annotations. Writing goes through to the object."""

    __slots__ = ("_field", "_item")

    def __init__(self, item: Resource, field: str) -> None:
        self._item = item
        self._field = field

    def _entries(self) -> dict[str, Any]:
        metadata = self._item._metadata or self._item._read_metadata()
        return metadata.labels if self._field == "labels" else metadata.annotations

    def items(self) -> ItemsView[str, str]:
        return {key: _text(value) for key, value in self._entries().items()}.items()

    def __getitem__(self, key: str) -> str:
        return _text(self._entries()[key])

    def get(self, key: str, default: Any = None) -> Any:
        entries = self._entries()
        return _text(entries[key]) if key in entries else default

    def __contains__(self, key: object) -> bool:
        return key in self._entries()

    def __setitem__(self, key: str, value: str) -> None:
        self._item.set(("metadata", self._field, key), value)

    def update(self, entries: Any = (), /, **more: str) -> None:
        """Set all the entries in one edit."""
        added, path = dict(entries, **more), ("metadata", self._field)
        if self._entries():
            self._item.set(path, self._entries() | added)
            return
        for key, value in added.items():  # raises if the field is not a mapping
            self[key] = value

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._item.delete(("metadata", self._field, key)[: 2 if len(self) == 1 else 3])

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return spell(value) if isinstance(value, int | float) else ""

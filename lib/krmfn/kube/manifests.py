"""Kubernetes objects as plain data, and how two sets of them differ."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from krmfn.core.resource import ResourceId
from krmfn.errors import YamlError
from krmfn.kube.kinds import is_cluster_scoped
from krmfn.kube.secrets import MASK
from krmfn.yaml import Steps, format_path, load, same
from krmfn.yaml.data import mapping
from krmfn.yaml.path import Match, Step
from krmfn.yaml.split import split_stream

T = TypeVar("T")
K = TypeVar("K")
Object = dict[str, Any]
Field = tuple[Step, ...]
Flaw = tuple[Steps, Any]
"""A field that the API server may refuse, and a harmless value of the same wrong form."""

RANDOM = "<random>"
ABSENT: Any = None  # to the API server, a null is a field that is not there

# A change below these fields replaces pods. That of a CronJob only applies to its next run.
_POD_TEMPLATES: dict[str, Field] = {
    "Pod": ("spec",),
    **dict.fromkeys(
        ("Deployment", "StatefulSet", "DaemonSet", "Job", "Rollout", "DeploymentConfig"),
        ("spec", "template"),
    ),
}


class Manifest(NamedTuple):
    value: Object  # may hold values from Secrets, so never print it
    shown: Object  # the same, with a mask in place of each of those
    random: tuple[Field, ...] = ()  # the fields that are different each time it is rendered
    flaws: tuple[Flaw, ...] = ()  # what masking and `normal` have smoothed over
    template: str = ""  # the chart's file that makes it
    # As Helm gave it in two runs, and in one with stand-ins for Secrets, if `lookup` was served.
    draws: tuple[Object | None, ...] = ()

    def __repr__(self) -> str:
        return f"<Manifest {self.id}>"

    @property
    def id(self) -> ResourceId:
        """Safe to show."""
        return identity(self.shown)


class Change(NamedTuple):
    """Safe to show. An object that is added or removed has no `field`."""

    object: ResourceId
    field: Field
    old: Any  # ABSENT if it is added
    new: Any  # ABSENT if it is removed
    restarts: bool  # whether pods are replaced or stopped
    texts: "Texts | None" = None  # if the field is a text on both sides

    @property
    def path(self) -> str:
        """Such as spec.template.spec.containers[name=web].image."""
        return format_path(self.field)

    @property
    def is_same_data(self) -> bool:
        """Whether only the form of a YAML or JSON text changes, and no pod is replaced for it."""
        return not self.restarts and self.texts is not None and self.texts.have_same_data()


@dataclass(frozen=True, repr=False)
class Texts:
    """Either may be a Secret's value, so neither is printed with a Change."""

    old: str
    new: str

    def have_same_data(self) -> bool:
        try:
            old, new = ([load(d.text) for d in split_stream(t)[0]] for t in (self.old, self.new))
        except YamlError:
            return False
        is_data = bool(old) and all(isinstance(each, dict | list) for each in old)
        return is_data and digest(old) == digest(new)  # to `same`, 1e+06 is 1000000


class Digest(str):
    """Stands for a Secret's entry wherever that is printed or sent. `content` is for `Texts`."""

    content: str

    @classmethod
    def of(cls, content: Any) -> "Digest":
        made = cls(base64.b64encode(bytes.fromhex(digest(content))).decode())
        made.content = str(content)
        return made


def is_masked(value: object) -> bool:
    """Whether any part of a rendered value is hidden, because it is secret or random."""
    text = str(value)
    return MASK in text or RANDOM in text


def identity(value: Object) -> ResourceId:
    metadata = value.get("metadata")
    metadata = metadata if isinstance(metadata, dict) else {}
    texts = (value.get("kind"), metadata.get("namespace"), metadata.get("name"))
    group = str(value.get("apiVersion") or "").rpartition("/")[0]
    return ResourceId(group, *(str(text or "") for text in texts))


def annotation(value: Object, key: str) -> str:
    return str(mapping(mapping(value.get("metadata")).get("annotations")).get(key, ""))


def stored_id(name: ResourceId, namespace: str) -> ResourceId:
    """With this default namespace, or with none if the kind has none."""
    is_global = is_cluster_scoped(name.group, name.kind)
    return name._replace(namespace="" if is_global else name.namespace or namespace)


def changes(old: Sequence[Manifest], new: Sequence[Manifest], namespace: str = "") -> list[Change]:
    """Objects are matched by identity; one that names no namespace is in `namespace`."""

    def key(manifest: Manifest) -> ResourceId:
        found = identity(manifest.value)
        return found._replace(namespace=found.namespace or namespace)

    before, after = numbered(old, key), numbered(new, key)
    found: list[Change] = []
    for name in before | after:
        ours, theirs = before.get(name), after.get(name)
        if ours and theirs:
            found += _object_changes(ours, theirs)
        elif ours:
            found.append(Change(ours.id, (), ours.shown, ABSENT, ours.id.kind in _POD_TEMPLATES))
        elif theirs:
            found.append(Change(theirs.id, (), ABSENT, theirs.shown, False))
    return found


def restarts_pods(kind: str, field: Field) -> bool:
    template = _POD_TEMPLATES.get(kind)
    return template is not None and field[: len(template)] == template[: len(field)]


def numbered(items: Iterable[T], key: Callable[[T], K]) -> dict[tuple[K, int], T]:
    """Index items by (key, n), where n counts the earlier items with the same key."""
    seen: Counter[K] = Counter()
    found = {}
    for item in items:
        name = key(item)
        found[name, seen[name]] = item
        seen[name] += 1
    return found


def normal(value: Object) -> Object:
    """Drop nulls, empty labels and annotations, and `.0`: kustomize alters these no-op forms."""
    value = _without_nulls(value)
    if isinstance(metadata := value.get("metadata"), dict):
        for name in ("labels", "annotations"):
            if metadata.get(name) == {}:
                del metadata[name]
    return dict(value)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def is_secret(value: Object) -> bool:
    return identity(value)[:2] == ("", "Secret")


def with_decoded_data(value: Object) -> Object:
    """A Secret with all of its content as text in `data`. Anything else as it is."""
    if not is_secret(value):
        return value
    encoded, plain = (value.get(name) or {} for name in ("data", "stringData"))
    if not (isinstance(encoded, dict) and isinstance(plain, dict)):
        encoded, plain = {}, {"": json.dumps([encoded, plain])}
    data = {key: _decoded(str(text)) for key, text in encoded.items()} | plain
    rest = {key: child for key, child in value.items() if key not in ("data", "stringData")}
    return rest | {"data": data} if data else rest


def with_encoded_data(value: Object) -> Object:
    """A Secret as the API server stores it, with no `stringData`. Anything else as it is."""
    if not is_secret(value) or "stringData" not in value:
        return value
    plain = mapping(value["stringData"])
    encoded = {key: base64.b64encode(str(text).encode()).decode() for key, text in plain.items()}
    rest = {key: child for key, child in value.items() if key != "stringData"}
    return rest | {"data": mapping(value.get("data")) | encoded}


def with_secret_data(value: Object, change: Callable[[Any], str]) -> Object:
    """A decoded Secret with each entry replaced. Anything else as it is."""
    if not is_secret(value) or "data" not in value:
        return value
    data = value["data"]
    if not isinstance(data, dict):
        return value | {"data": change(data)}
    return value | {"data": {key: change(text) for key, text in data.items()}}


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text).decode(errors="backslashreplace")
    except ValueError:
        return text


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    if isinstance(value, list):
        return [_without_nulls(child) for child in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _Node(NamedTuple):
    value: Any = ABSENT
    shown: Any = ABSENT


def _object_changes(old: Manifest, new: Manifest) -> Iterator[Change]:
    for field, before, after in _differing(_Node(*old[:2]), _Node(*new[:2]), ()):
        texts = [getattr(node.value, "content", node.value) for node in (before, after)]
        both = Texts(*texts) if all(isinstance(text, str) for text in texts) else None
        restarts = restarts_pods(new.id.kind, field)
        yield Change(new.id, field, before.shown, after.shown, restarts, both)


def _differing(old: _Node, new: _Node, at: Field) -> Iterator[tuple[Field, _Node, _Node]]:
    if same(old.value, new.value):
        return
    before, after = _children(old, new, at)
    if not before and not after:
        yield at, old, new
    for step in before | after:
        yield from _differing(before.get(step, _Node()), after.get(step, _Node()), (*at, step))


def _children(old: _Node, new: _Node, at: Field) -> tuple[dict[Step, _Node], dict[Step, _Node]]:
    """Each node's children; empty to show both whole. Keys and names come from `shown` only."""
    if at[-1:] in (("labels",), ("annotations",)):
        old, new = (_Node({}, {}) if node.value is ABSENT else node for node in (old, new))
    ours: Sequence[Step] = ()
    theirs: Sequence[Step] = ()
    if isinstance(old.shown, dict) and isinstance(new.shown, dict):
        return _entries(old), _entries(new)
    if isinstance(old.shown, list) and isinstance(new.shown, list):
        ours, theirs = _names(old), _names(new)
        is_in_order = [n for n in ours if n in theirs] == [n for n in theirs if n in ours]
        if not (ours and theirs and is_in_order):
            ours = theirs = range(len(old.shown)) if len(old.shown) == len(new.shown) else ()
    if not ours:
        return {}, {}
    return (
        dict(zip(ours, map(_Node, old.value, old.shown), strict=True)),
        dict(zip(theirs, map(_Node, new.value, new.shown), strict=True)),
    )


def _entries(node: _Node) -> dict[Step, _Node]:
    return {key: _Node(node.value[key], shown) for key, shown in node.shown.items()}


def _names(node: _Node) -> list[Step]:
    """A `[name=x]` step for each list element. Empty unless all have a unique, unmasked name."""
    names: list[Step] = []
    for value, shown in zip(node.value, node.shown, strict=True):
        name = shown.get("name") if isinstance(shown, dict) else None
        if not isinstance(name, str) or name != value["name"] or Match("name", name) in names:
            return []
        names.append(Match("name", name))
    return names


def with_metadata(value: Object, section: str, entries: Mapping[str, str]) -> Object:
    """The object with these labels or annotations added."""
    if not entries:
        return value
    metadata = mapping(value.get("metadata"))
    return value | {"metadata": metadata | {section: {**mapping(metadata.get(section)), **entries}}}

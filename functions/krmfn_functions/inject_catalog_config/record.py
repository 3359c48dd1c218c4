"""What was done to a release, kept in an annotation so that it can be undone."""

from typing import Annotated, Any

from pydantic import Field, ValidationError

from krmfn import KrmError, Resource
from krmfn.core import annotations
from krmfn.core.model import Model
from krmfn.errors import YamlError
from krmfn.yaml import emit, format_path, load

ANNOTATION = annotations.PREFIX + "injected"


class Displaced(Model):
    """An inline value that was taken out, because it would have beaten an override."""

    path: Annotated[list[str], Field(min_length=1)]
    value: Any = None
    text: str | None = None  # the original YAML, if dumping the value would not reproduce it


class Record(Model):
    """What one config added to a release or took out. A `valuesFrom` entry is KIND/NAME/KEY."""

    catalog: tuple[str, ...] = ()
    layers: tuple[str, ...] = ()
    displaced: tuple[Displaced, ...] = ()


def read_record(release: Resource, scope: str) -> Record:
    return _record(_by_scope(release).get(scope, {}), release)


def write_record(release: Resource, scope: str, record: Record) -> None:
    """Each config has a record of its own, so that several can serve one release."""
    records = _by_scope(release) | {scope: record.model_dump(mode="json", exclude_defaults=True)}
    if records := {name: entry for name, entry in records.items() if entry}:
        release.annotations[ANNOTATION] = emit.flow(records)
    else:
        release.annotations.pop(ANNOTATION, None)


def scopes_with_layers(release: Resource) -> list[str]:
    return [scope for scope, entry in _by_scope(release).items() if _record(entry, release).layers]


def _record(entry: Any, release: Resource) -> Record:
    try:
        return Record.model_validate(entry)
    except ValidationError:
        raise _damaged(release) from None


def _by_scope(release: Resource) -> dict[str, Any]:
    if ANNOTATION not in release.annotations:
        return {}
    try:
        records = load(release.annotations[ANNOTATION])
    except YamlError:
        records = None
    if not isinstance(records, dict):
        raise _damaged(release)
    return records


def _damaged(release: Resource) -> KrmError:
    message = "this record of what was injected has been changed by hand; restore it from git"
    field = format_path(("metadata", "annotations", ANNOTATION))
    return KrmError(message, release, field=field, code="invalid-object")

"""A function's config, or another of krmfn's kinds, as JSON Schema."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import BaseModel

from krmfn.core import annotations
from krmfn.core.config import Config
from krmfn.core.function import Function
from krmfn.core.registry import load_function
from krmfn.repo.settings import FILE_NAME, FUNCTIONS, RepositoryConfig
from krmfn.rollout.declarations import (
    POOL,
    PROVISION,
    REQUIREMENT,
    PoolSpec,
    ProvisionSpec,
    RequirementSpec,
)
from krmfn.yaml.data import without_nulls

Schema = dict[str, Any]

_NULL = {"type": "null"}
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


class Kind(NamedTuple):
    name: str
    api_version: str
    spec: type[BaseModel]
    description: str
    spec_description: str


def _of_config(config: type[Config], doc: str | None, owner: str) -> Kind:
    summary = (doc or "").partition("\n")[0]
    return Kind(config.__name__, config.api_version, config, summary, f"The options of {owner}.")


def config_kind(function: Function[Any]) -> Kind:
    return _of_config(function.config_type, function.doc, function.name)


DECLARATIONS = {
    name: Kind(name, annotations.API_VERSION, spec, spec.__doc__ or "", spec.__doc__ or "")
    for name, spec in ((REQUIREMENT, RequirementSpec), (PROVISION, ProvisionSpec), (POOL, PoolSpec))
}


def json_schema(kind: Kind) -> Schema:
    """The whole object, as an editor sees it."""
    return _DIALECT | _document_schema(kind)


def file_schema() -> Schema:
    """Any one document of .krmfn.yaml. Its kind decides which options it takes."""
    kinds = [_of_config(RepositoryConfig, RepositoryConfig.__doc__, "the repository")]
    kinds += (config_kind(load_function(name)) for name in FUNCTIONS.values())
    documents = list(map(_document_schema, kinds))
    return _DIALECT | {
        "title": FILE_NAME,
        "type": "object",
        "required": ["apiVersion", "kind"],
        "properties": {"kind": {"enum": [*(each["title"] for each in documents), "ConfigMap"]}},
        "allOf": [
            {"if": {"properties": {"kind": {"const": each["title"]}}}, "then": each}
            for each in documents
        ],
    }


def _document_schema(kind: Kind) -> Schema:
    spec = spec_schema(kind)
    whole = {
        "type": "object",
        "properties": {
            "apiVersion": {"type": "string", "enum": [kind.api_version]},
            "kind": {"type": "string", "enum": [kind.name]},
            "metadata": {"type": "object"},
            "spec": spec,
        },
        "required": ["apiVersion", "kind", *(["spec"] if "required" in spec else [])],
        "additionalProperties": False,
    }
    return {"title": kind.name, "description": kind.description} | _with_nulls(whole)


def spec_schema(kind: Kind) -> Schema:
    """The schema of `spec`, with every $ref inlined and no null types, which only mean "unset"."""
    root = kind.spec.model_json_schema()
    definitions = root.pop("$defs", {})

    def plain(schema: Schema, inside: tuple[str, ...] = ()) -> Schema:
        schema = {key: value for key, value in schema.items() if key != "title"}
        if reference := schema.pop("$ref", None):
            name = reference.rpartition("/")[2]
            # A model that holds itself cannot be written out, so its inner levels are left open.
            target = {"type": "object"} if name in inside else definitions[name]
            return plain(target | schema, (*inside, name))
        if _NULL in schema.get("anyOf", ()):
            rest = [choice for choice in schema.pop("anyOf") if choice != _NULL]
            return plain((rest[0] if len(rest) == 1 else {"anyOf": rest}) | schema, inside)
        if "const" in schema:
            schema["enum"] = [schema.pop("const")]
        # The discriminator refers to $defs, which were removed.
        schema.pop("discriminator", None)
        if (default := schema.pop("default", None)) is not None:
            schema["default"] = without_nulls(default)
        return with_children(schema, lambda child: plain(child, inside))

    return plain(root) | {"description": kind.spec_description}


def with_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy with `change` applied to each schema directly inside it."""
    changed = dict(schema)
    for key, value in schema.items():
        if key in ("properties", "patternProperties"):
            changed[key] = {name: change(child) for name, child in value.items()}
        elif key in ("anyOf", "oneOf", "prefixItems"):
            changed[key] = [change(child) for child in value]
        elif key in ("items", "additionalProperties", "propertyNames") and isinstance(value, dict):
            changed[key] = change(value)
    return changed


def _with_nulls(schema: Schema) -> Schema:
    """Allows null for every optional key, as the functions do."""
    schema = with_children(schema, _with_nulls)
    for name, child in schema.get("properties", {}).items():
        if name in schema.get("required", ()):
            continue
        if "type" in child:
            child["type"] = [child["type"], "null"]
        for key, null in (("enum", None), ("anyOf", _NULL), ("oneOf", _NULL)):
            if key in child:
                child[key] = [*child[key], null]
    return schema

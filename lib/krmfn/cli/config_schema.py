"""A function's config as JSON Schema."""

from collections.abc import Callable
from typing import Any

from krmfn.core.config import Config
from krmfn.core.function import Function
from krmfn.core.registry import load_function
from krmfn.repo.settings import FILE_NAME, FUNCTIONS, RepositoryConfig
from krmfn.yaml.data import without_nulls

Schema = dict[str, Any]

_NULL = {"type": "null"}
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def json_schema(function: Function[Any]) -> Schema:
    """The whole config object, as an editor sees it."""
    return _DIALECT | _document_schema(function.config_type, summary(function), function.name)


def file_schema() -> Schema:
    """Any one document of .krmfn.yaml. Its kind decides which options it takes."""
    functions = map(load_function, FUNCTIONS.values())
    documents = [
        _document_schema(RepositoryConfig, RepositoryConfig.__doc__ or "", "the repository"),
        *(_document_schema(each.config_type, summary(each), each.name) for each in functions),
    ]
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


def _document_schema(config: type[Config], description: str, owner: str) -> Schema:
    spec = spec_schema(config, owner)
    whole = {
        "type": "object",
        "properties": {
            "apiVersion": {"type": "string", "enum": [config.api_version]},
            "kind": {"type": "string", "enum": [config.__name__]},
            "metadata": {"type": "object"},
            "spec": spec,
        },
        "required": ["apiVersion", "kind", *(["spec"] if "required" in spec else [])],
        "additionalProperties": False,
    }
    return {"title": config.__name__, "description": description} | _with_nulls(whole)


def spec_schema(config: type[Config], owner: str) -> Schema:
    """The schema of `spec`, with every $ref inlined and no null types, which only mean "unset"."""
    root = config.model_json_schema()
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

    return plain(root) | {"description": f"The options of {owner}."}


def summary(function: Function[Any]) -> str:
    return function.doc.partition("\n")[0]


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

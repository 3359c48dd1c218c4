"""One of krmfn's kinds as a CustomResourceDefinition."""

from typing import Any

from krmfn.cli.config_schema import Kind, Schema, spec_schema, with_children

_OPEN = {"x-kubernetes-preserve-unknown-fields": True}
# The keywords that mean the same to the API server. It refuses most others.
_SUPPORTED_KEYWORDS = {
    *("type", "description", "default", "enum", "pattern", "minLength", "maxLength"),
    *("minimum", "maximum", "multipleOf", "items", "minItems", "maxItems"),
    *("properties", "required", "additionalProperties", "minProperties", "maxProperties"),
}


def crd(kind: Kind) -> dict[str, Any]:
    group, _, version = kind.api_version.rpartition("/")
    singular = kind.name.lower()
    plural = singular.removesuffix("s") + "s"
    spec = _structural(spec_schema(kind))
    schema = {
        "type": "object",
        "description": kind.description,
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": spec,
        },
    } | ({"required": ["spec"]} if "required" in spec else {})
    served = {"name": version, "served": True, "storage": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "names": {"kind": kind.name, "plural": plural, "singular": singular},
            "scope": "Namespaced",
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


def _structural(schema: Schema) -> Schema:
    """What a structural schema cannot say is left open, so that nothing is pruned or refused."""
    kept = {key: value for key, value in schema.items() if key in _SUPPORTED_KEYWORDS}
    kept = with_children(kept, _structural)
    for bound in ("minimum", "maximum"):
        if (exclusive := f"exclusive{bound.title()}") in schema:
            kept |= {bound: schema[exclusive], exclusive: True}
    if not isinstance(kept.get("additionalProperties", {}), dict):
        del kept["additionalProperties"]
    if "type" not in kept:
        return kept | _OPEN | ({} if "anyOf" in schema else {"nullable": True})
    if kept["type"] == "array":
        return {"items": _structural({})} | kept
    if kept["type"] == "object" and "additionalProperties" not in kept:
        is_closed = schema.get("additionalProperties") is False and "properties" in schema
        return kept if is_closed else kept | _OPEN
    return kept

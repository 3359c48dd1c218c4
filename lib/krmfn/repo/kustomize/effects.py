"""What one step makes of one object. Values are shared, so none is changed in place."""

import re
from contextlib import suppress
from typing import Any

from krmfn.errors import KrmError
from krmfn.repo.kustomize.steps import Step
from krmfn.yaml import Document, Steps
from krmfn.yaml.data import mapping, mappings

Value = dict[str, Any]

_UNNAMESPACED = ("Namespace", "CustomResourceDefinition")
_FIELD = re.compile(r"\[([^\]]*)\]|((?:\\\.|[^.])+)")


def patched(value: Value, step: Step) -> Value:
    if step.is_json_patch:
        document = Document.from_value(value)
        for operation in mappings(step.body):
            with suppress(KrmError):  # kustomize lets `replace` add a field
                try:
                    document.patch([operation])
                except KrmError:
                    document.patch([operation | {"op": "add"}])
        return mapping(document.value)
    may_rename = mapping(step.entry.get("options")).get("allowNameChange")
    fixed = ("namespace",) if may_rename else ("name", "namespace")
    metadata = {k: v for k, v in mapping(step.body.get("metadata")).items() if k not in fixed}
    body = {key: child for key, child in step.body.items() if key not in ("apiVersion", "kind")}
    return dict(_merged(value, body | {"metadata": metadata}))


def with_settings(value: Value, settings: Value) -> Value:
    metadata = dict(mapping(value.get("metadata")))
    if value.get("kind") not in _UNNAMESPACED:
        prefix, suffix = (settings.get(field) or "" for field in ("namePrefix", "nameSuffix"))
        if prefix or suffix:
            metadata["name"] = f"{prefix}{metadata.get('name')}{suffix}"
        if settings.get("namespace"):
            metadata["namespace"] = settings["namespace"]
    labels = [entry.get("pairs") for entry in mappings(settings.get("labels"))]
    for section, pairs in (
        *(("labels", pairs) for pairs in (*labels, settings.get("commonLabels"))),
        ("annotations", settings.get("commonAnnotations")),
    ):
        if pairs:
            metadata[section] = mapping(metadata.get(section)) | mapping(pairs)
    return value if metadata == value.get("metadata") else value | {"metadata": metadata}


def read_field(value: Value, source: Value) -> Any:
    """The value that a replacement reads from its source object."""
    document, options = Document.from_value(value), mapping(source.get("options"))
    found = document.get(field_steps(source.get("fieldPath") or "metadata.name", value))
    if found is None or not options.get("delimiter"):
        return found
    return next(iter(str(found).split(options["delimiter"])[options.get("index", 0) :]), None)


def with_field(value: Value, target: Value, new: Any) -> Value:
    """A copy of the object, with `new` written to the fields of a replacement's target."""
    document, options = Document.from_value(value), mapping(target.get("options"))
    for path in target.get("fieldPaths") or ["metadata.name"]:
        steps, written = field_steps(path, value), new
        if delimiter := options.get("delimiter"):
            parts, index = str(document.get(steps, "")).split(delimiter), options.get("index", 0)
            parts[max(index, 0) : max(index + 1, 0)] = [str(new)]
            written = delimiter.join(parts)
        if document.has(steps) or options.get("create"):
            with suppress(KrmError):
                document.set(steps, written)
    return dict(document.value)


def field_steps(path: str, value: Any) -> Steps:
    """Parse a path like `spec.extraConfigs.[name=x].name`, looking up list indexes in `value`."""
    steps: list[str | int] = []
    for bracketed, plain in _FIELD.findall(path):
        step: str | int = bracketed or plain.replace("\\.", ".")
        if isinstance(value, list):
            key, _, wanted = str(step).partition("=")
            fitting = (
                n for n, e in enumerate(value) if isinstance(e, dict) and e.get(key) == wanted
            )
            step = int(key) if key.isdecimal() else next(fitting, len(value))
            value = value[step] if step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
        steps.append(step)
    return tuple(steps)


def field_path(steps: Steps) -> str:
    return ".".join(f"[{step}]" if "." in str(step) else str(step) for step in steps)


def _merged(value: Any, patch: Any) -> Any:
    """kustomize has no schema for these kinds, so it replaces a list whole."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(value) if isinstance(value, dict) and patch.get("$patch") != "replace" else {}
    for key, child in patch.items():
        if child is None or (isinstance(child, dict) and child.get("$patch") == "delete"):
            merged.pop(key, None)
        elif key != "$patch":
            merged[key] = _merged(merged.get(key), child)
    return merged

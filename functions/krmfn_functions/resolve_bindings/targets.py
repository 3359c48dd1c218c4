"""Writing a value: to a field, by JSON patch, or into a release's Helm values."""

import base64
import json
from dataclasses import dataclass
from typing import Any

from krmfn import Document, KrmError, Resource
from krmfn.dependencies.declarations import ObjectRef, Target
from krmfn.dependencies.edits import Edits
from krmfn.dependencies.inventory import Inventory
from krmfn.dependencies.needs import Requirement
from krmfn.dependencies.releases import APP, APPLICATION, HELM_RELEASE, type_of
from krmfn.values.objects import keys_of, text_of
from krmfn.yaml import Steps, format_path
from krmfn.yaml.path import Match, Step, parse_path

_SECRET_SECTIONS = ("data", "stringData")


@dataclass(frozen=True, slots=True)
class Destination:
    item: Resource
    steps: tuple[Step, ...] = ()
    inner: str | None = None
    """A path within the YAML text that the field holds."""
    patch: list[dict[str, Any]] | None = None

    def __str__(self) -> str:
        return " ".join(filter(None, (str(self.item), format_path(self.steps), self.inner)))

    @property
    def is_field(self) -> bool:
        return self.inner is None and self.patch is None

    @property
    def holds_secrets(self) -> bool:
        sections = [operation.get("path", "").split("/")[1:2] for operation in self.patch or ()]
        return type_of(self.item) == ("", "Secret") and all(
            section and section[0] in _SECRET_SECTIONS for section in sections or [self.steps[:1]]
        )

    def places(self) -> list[tuple[Resource, Steps]]:
        """The fields that exist now."""
        found = self.item.find(format_path(self.steps)) if self.is_field else ()
        return [(self.item, steps) for steps, _ in found]

    def write(self, value: Any, edits: Edits) -> None:
        item, steps = self.item, self.steps
        if self.patch is not None:
            operations = [_filled(item, operation, value) for operation in self.patch]
            if item.kind == "Secret":  # a record would put its values into an annotation
                item.patch(operations)
            else:
                edits.patch(item, operations)
            return
        if self.inner is not None:
            is_entry = steps[0] in _SECRET_SECTIONS
            text = text_of(item, str(steps[1])) if is_entry else item.get(format_path(steps), "")
            if not isinstance(text, str):
                raise KrmError(
                    "must be text", item, field=format_path(steps), code="invalid-object"
                )
            values = Document(text, duplicate_keys=True)
            values.set(self.inner, value)
            value = values.text
        item.set(format_path(steps), _fitted(item, steps, value))


def destination_of(need: Requirement, to: Target, field: str, inventory: Inventory) -> Destination:
    item = inventory.find(to.ref, need.item, field) if to.ref else need.owner
    assert isinstance(item, Resource)  # the model demands `for` where there is no ref
    if item not in inventory.resources or need.package not in inventory.package_of(item).scopes:
        message = f"{item} is not in {need.package}, so no value can be written to it"
        raise KrmError(message, need.item, field=field, code="object-missing")
    if to.helm_value:
        return _helm_destination(item, to.helm_value, inventory)
    steps = parse_path(to.path or "")
    if steps == ("metadata", "name"):
        message = "a value cannot rename its own target; use a binding placeholder"
        raise KrmError(message, need.item, field=field, code="invalid-path")
    return Destination(item, steps, patch=to.patch)


def _helm_destination(release: Resource, path: str, inventory: Inventory) -> Destination:
    inner = parse_path(path)
    if type_of(release) == HELM_RELEASE:
        return Destination(release, ("spec", "values", *inner))
    if type_of(release) == APPLICATION:
        charts = [steps[:-1] for steps, _ in release.find("spec.sources[*].chart")]
        if len(charts) == 1 or not release.has("spec.sources"):
            helm = (*(charts[0] if charts else ("spec", "source")), "helm")
            # Argo CD ignores `values` once there is a `valuesObject`.
            if release.get((*helm, "values")) and not release.has((*helm, "valuesObject")):
                return Destination(release, (*helm, "values"), inner=path)
            return Destination(release, (*helm, "valuesObject", *inner))
    if type_of(release) == APP and (name := release.get("spec.userConfig.configMap.name")):
        namespace = release.get("spec.userConfig.configMap.namespace", release.namespace)
        ref = ObjectRef(kind="ConfigMap", name=str(name), namespace=str(namespace))
        holder = inventory.find(ref, release, "spec.userConfig.configMap")
        if holder in inventory.deployed and len(keys := keys_of(holder)) == 1:
            return Destination(holder, ("data", keys[0]), inner=path)
    raise KrmError(
        f"{release} has no place for Helm values; that takes a HelmRelease, an Application with "
        "one chart, or an App whose userConfig ConfigMap is in the package and has one key",
        code="invalid-path",
    )


def _filled(item: Resource, operation: dict[str, Any], value: Any) -> dict[str, Any]:
    """An operation without a value gets it. So does each `$(value)` in one that has a value."""
    if operation.get("op") not in ("add", "replace"):
        return operation
    if "value" in operation:
        value = _substituted(operation["value"], value)
    steps = tuple(str(operation.get("path")).split("/")[1:])
    return operation | {"value": _fitted(item, steps, value)}


def _substituted(template: Any, value: Any) -> Any:
    if isinstance(template, dict):
        is_variable = template.keys() == {"name", "value"}  # as in `env`, which takes only text
        return {
            name: _substituted(child, _text(value) if is_variable else value)
            for name, child in template.items()
        }
    if isinstance(template, list):
        return [_substituted(child, value) for child in template]
    if template == "$(value)":
        return value
    return template.replace("$(value)", _text(value)) if isinstance(template, str) else template


def _fitted(item: Resource, steps: tuple[Step, ...], value: Any) -> Any:
    """The value keeps its type, except where the API takes only text."""
    keys = [
        step for step in steps if not isinstance(step, int | Match) and not str(step).isdecimal()
    ]
    is_entry = item.kind in ("ConfigMap", "Secret") and keys[:1] in (["data"], ["stringData"])
    if is_entry and len(steps) == 2:
        is_encoded = (item.kind, steps[0]) == ("Secret", "data")
        return base64.b64encode(_text(value).encode()).decode() if is_encoded else _text(value)
    is_note = keys[-3:-1] in (["metadata", "labels"], ["metadata", "annotations"])
    return _text(value) if is_note or keys[-2:] == ["env", "value"] else value


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)

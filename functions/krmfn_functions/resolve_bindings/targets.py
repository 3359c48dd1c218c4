"""Writing a value: to a field, by JSON patch, or into a release's Helm values."""

import base64
import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from krmfn import Document, KrmError, Resource
from krmfn.core.variables import has_placeholder
from krmfn.helm.values.objects import keys_of, text_of
from krmfn.releases.installers import APP, APPLICATION, HELM_RELEASE, type_of
from krmfn.rollout.declarations import ObjectRef, Target
from krmfn.rollout.edits import Edits
from krmfn.rollout.inventory import Inventory
from krmfn.rollout.needs import Requirement
from krmfn.yaml import Steps, format_path
from krmfn.yaml.path import Step, parse_path, pointer_steps
from krmfn_functions.resolve_bindings.sources import SECRET_SECTIONS, Encoded

_VALUE = "$(value)"


class Place(NamedTuple):
    """A field that a value will be written to, with its current value."""

    item: Resource
    steps: Steps
    value: Any
    is_whole: bool = True
    """False if the value is only a part of the field's YAML text."""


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
        if type_of(self.item) != ("", "Secret"):
            return False
        paths = [pointer_steps(str(operation.get("path"))) for operation in self.patch or ()]
        return all(map(_is_in_section, paths)) if paths else _is_in_section(self.steps)

    def places(self) -> list[Place]:
        """The fields to be written that exist already."""
        item = self.item
        if self.patch is not None:
            slots = [slot for operation in self.patch for slot in _slots(item, operation)]
            return [Place(item, *found) for slot in slots for found in item.find(slot)]
        found = list(item.find(format_path(self.steps)))
        if self.inner is None:
            return [Place(item, steps, value) for steps, value in found]
        values = [value for _, value in self._values().find(self.inner)] if found else []
        return [Place(item, found[0][0], value, is_whole=False) for value in values]

    def write(self, value: Any, edits: Edits) -> None:
        item, steps = self.item, self.steps
        if self.patch is not None:
            operations = [_filled(item, operation, value) for operation in self.patch]
            if item.kind == "Secret":
                operations = _patch_entries(item, operations)
            edits.patch(item, operations)
            return
        if self.inner is not None:
            values = self._values()
            values.set(self.inner, value)
            value = values.text
        item.set(format_path(steps), _fitted(item, steps, value))

    def _values(self) -> Document:
        item, field = self.item, format_path(self.steps)
        is_entry = _is_in_section(self.steps)
        text = text_of(item, str(self.steps[1])) if is_entry else item.get(field, "")
        if not isinstance(text, str):
            raise KrmError("must be text", item, field=field, code="invalid-object")
        return Document(text, duplicate_keys=True)


def destination_of(need: Requirement, to: Target, field: str, inventory: Inventory) -> Destination:
    item = inventory.find(to.ref, need.item, field) if to.ref else need.owner
    assert isinstance(item, Resource)  # RequirementSpec demands `for` if `to` names no object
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


def _patch_entries(secret: Resource, operations: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Patch a Secret's data directly, as an undo record would leak it. Return other operations."""
    entries, others = [], []
    for operation in operations:
        paths = [pointer_steps(str(operation[key])) for key in ("path", "from") if key in operation]
        if all(path and not _is_in_section(path) for path in paths):
            others.append(operation)
        elif operation.get("op") in ("add", "replace") and _is_in_section(paths[0]):
            entries.append(operation)
        else:
            message = "on a Secret, a patch cannot be undone, so it may only add or replace entries"
            raise KrmError(message, code="patch-failed")
    secret.patch(entries)
    return others


def _is_in_section(steps: tuple[Step, ...]) -> bool:
    return bool(steps) and steps[0] in SECRET_SECTIONS


def _slots(item: Resource, operation: dict[str, Any]) -> list[Steps]:
    """The field that the operation sets to exactly the passed value, in a list of at most one."""
    if operation.get("op") not in ("add", "replace") or operation.get("value", _VALUE) != _VALUE:
        return []
    steps: Steps = ()
    for part in pointer_steps(str(operation.get("path"))):
        is_index = isinstance(item.get(steps), list)
        if is_index and not part.isdecimal():
            return []
        steps = (*steps, int(part) if is_index else part)
    return [steps]


def _filled(item: Resource, operation: dict[str, Any], value: Any) -> dict[str, Any]:
    """Put the value into the operation: in place of each `$(value)`, or as its missing `value`."""
    if operation.get("op") not in ("add", "replace"):
        return operation
    template, steps = operation.get("value", _VALUE), pointer_steps(str(operation.get("path")))
    return operation | {"value": _substituted(item, steps, template, value)}


def _substituted(item: Resource, steps: Steps, template: Any, value: Any) -> Any:
    if isinstance(template, dict):
        if template.keys() == {"name", "value"} and not _is_in_section(steps):
            value = _text(value)  # as in `env`, which takes only text
        return {k: _substituted(item, (*steps, k), v, value) for k, v in template.items()}
    if isinstance(template, list):
        return [_substituted(item, (*steps, i), v, value) for i, v in enumerate(template)]
    if not isinstance(template, str) or _VALUE not in template:
        return template
    value = value if template == _VALUE else template.replace(_VALUE, _text(value))
    return _fitted(item, steps, value)


def _fitted(item: Resource, steps: tuple[Step, ...], value: Any) -> Any:
    """The value keeps its type, except where the API takes only text."""
    if _takes_text(item, steps):
        is_encoded = (item.kind, steps[0]) == ("Secret", "data")
        return _encoded(item, str(steps[1]), value) if is_encoded else _text(value)
    if isinstance(value, dict):
        return {key: _fitted(item, (*steps, key), child) for key, child in value.items()}
    if isinstance(value, list):
        return [_fitted(item, (*steps, index), child) for index, child in enumerate(value)]
    return _text(value) if isinstance(value, Encoded) else value


def _takes_text(item: Resource, steps: tuple[Step, ...]) -> bool:
    if item.kind in ("ConfigMap", "Secret") and _is_in_section(steps):
        return len(steps) == 2
    if len(steps) < 3:
        return False
    outer, middle, last = steps[-3:]
    is_element = not isinstance(middle, str) or middle.isdecimal() or middle == "-"
    is_note = outer == "metadata" and middle in ("labels", "annotations")
    return is_note or (outer == "env" and is_element and last == "value")


def _encoded(secret: Resource, key: str, value: Any) -> str:
    if secret.has(("stringData", key)):
        cause = "its stringData has that key too, and overrides it"
    elif isinstance(value, Encoded):
        return value.text
    elif has_placeholder(_text(value)):
        cause = "base64 would hide the value's ${var} from Flux"
    else:
        return base64.b64encode(_text(value).encode()).decode()
    message = f"cannot write to data.{key} of {secret}, as {cause}; write to stringData instead"
    raise KrmError(message, code="invalid-path")


def _text(value: Any) -> str:
    def refuse(_: object) -> None:
        message = "a Secret's entry that is binary, or a ${var} for base64, can only be copied "
        raise KrmError(f"{message}whole, to an entry under data", code="invalid-path")

    return value if isinstance(value, str) else json.dumps(value, default=refuse)

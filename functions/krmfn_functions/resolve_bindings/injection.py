"""Fills Porch's injection points from the objects in view, following Porch's rules."""

from krmfn import KrmError, Resource, ResourceList
from krmfn.core import annotations
from krmfn.core.packages import Packages
from krmfn.rollout.edits import Edits
from krmfn.rollout.inventory import Inventory
from krmfn_functions.resolve_bindings.candidates import Candidates
from krmfn_functions.resolve_bindings.conditions import (
    INJECTION_PREFIX,
    SIGNATURE,
    Condition,
    Conditions,
    entries_of,
)
from krmfn_functions.resolve_bindings.config import ResolveBindings

_INJECTED = "kpt.dev/injected-resource"
_INJECTED_FIELD = ("metadata", "annotations", _INJECTED)
_MODE = ("metadata", "annotations", annotations.CONFIG_INJECTION)
_REMEDY = "name the right one in the option injectors"


def yield_to_porch(resources: ResourceList, edits: Edits) -> None:
    """Drop the undo record of each point that Porch has since filled, to keep Porch's values."""
    points = [item for item in edits.recorded() if _INJECTED in item.annotations]
    if not points:
        return
    packages = Packages(resources)
    filled_by_porch = {
        (packages.of(kptfile), entry.get("type"))
        for kptfile in resources.select(kind="Kptfile")
        for entry in entries_of(kptfile)
        if entry.get("status") == "True" and not str(entry.get("message")).endswith(SIGNATURE)
    }
    for point in points:
        is_filled_by_porch = (packages.of(point), _condition_type(point)) in filled_by_porch
        if is_filled_by_porch or not edits.is_intact(point, _INJECTED_FIELD):
            edits.forget(point)


def fill_injection_points(
    inventory: Inventory, config: ResolveBindings, edits: Edits, conditions: Conditions
) -> None:
    candidates = Candidates(inventory, config.injectors)
    seen = set()
    for point in inventory.placeholders:
        if annotations.CONFIG_INJECTION not in point.annotations:
            continue
        key = inventory.package_of(point), _condition_type(point)
        with inventory.resources.results._guarding():
            if point.get(_MODE) not in ("required", "optional"):
                message = "must be required or optional"
                raise KrmError(message, point, field=".".join(_MODE), code="invalid-object")
            if key in seen:
                message = f"another injection point has the condition type {key[1]}; rename one"
                raise KrmError(message, point, code="injection-failed")
            seen.add(key)
            _fill(point, inventory, candidates, edits, conditions)


def _fill(
    point: Resource,
    inventory: Inventory,
    candidates: Candidates,
    edits: Edits,
    conditions: Conditions,
) -> None:
    package, kind = inventory.package_of(point), _condition_type(point)
    is_required, request = point.get(_MODE) == "required", (point.api_version, point.get(_MODE))
    if _INJECTED in point.annotations:  # Porch or a parent package's pipeline filled it
        conditions.is_met_by_parent(package, kind, request, point)
        return
    source = _source(point, candidates)
    if source is None:
        message = f"no {point.api_version} {point.kind} in view was selected to fill it; "
        message += f"add one, or {_REMEDY}" if is_required else "it keeps its defaults"
        condition = Condition(kind, False, "NoResourceSelected", message, is_required)
        conditions.unmet(package, condition, point, code="placeholder-unbound")
        return
    field = "data" if (point.group, point.kind) == ("", "ConfigMap") else "spec"
    if source.is_encrypted or source.get(field) is None:
        cause = "is encrypted" if source.is_encrypted else f"has no {field} to inject"
        raise KrmError(f"{source} {cause}; {_REMEDY}", point, code="injection-failed")
    scope = package.shared_with(inventory.package_of(source))
    edits.set(point, field, source.get(field))
    edits.set(point, _INJECTED_FIELD, source.name)
    edits.note_scope(point, scope.folder)
    message = f'injected resource "{source.name}"'
    conditions.set(
        package, Condition(kind, True, "ConfigInjected", message, is_required, scope, request)
    )


def _source(point: Resource, candidates: Candidates) -> Resource | None:
    def one(found: list[Resource]) -> Resource | None:
        same_version = [item for item in found if item.api_version == point.api_version]
        return candidates.one(point, same_version, _REMEDY)

    if candidates.has_injector(point):
        return one(candidates.by_injector(point))
    if source := one(candidates.unnamed(point)):
        candidates.warn_of_guess(point, source, _REMEDY)
    return source


def _condition_type(point: Resource) -> str:
    return f"{INJECTION_PREFIX}{point.kind}.{point.name}"

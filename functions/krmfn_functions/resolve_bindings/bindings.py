"""Finds the object that each `local-config: binding` placeholder stands for."""

from collections import Counter

from krmfn import Resource
from krmfn.core import annotations
from krmfn.rollout.edits import Edits
from krmfn.rollout.inventory import Inventory, Package
from krmfn_functions.resolve_bindings.candidates import Candidates
from krmfn_functions.resolve_bindings.conditions import Condition, Conditions
from krmfn_functions.resolve_bindings.config import ResolveBindings
from krmfn_functions.resolve_bindings.rewriting import Binding, rewrite_references

_BIND_TO = annotations.PREFIX + "bind-to"
_REMEDY = f"name the right one in its annotation {_BIND_TO}"


def bind_placeholders(
    inventory: Inventory, config: ResolveBindings, edits: Edits, conditions: Conditions
) -> None:
    placeholders = [
        item
        for item in inventory.placeholders
        if item.annotations.get(annotations.LOCAL_CONFIG) == "binding"
    ]
    binder = _Binder(inventory, Candidates(inventory, config.injectors), conditions, placeholders)
    # Bind Namespaces first: that changes the namespace of other placeholders and references.
    for is_namespace in (True, False):
        bound: dict[Package, list[Binding]] = {}
        for placeholder in placeholders:
            if (placeholder.kind == "Namespace") == is_namespace:
                with inventory.resources.results._guarding():
                    if binding := binder.bind(placeholder):
                        bound.setdefault(inventory.package_of(placeholder), []).append(binding)
        if bound:
            rewrite_references(inventory, bound, edits)


class _Binder:
    def __init__(
        self,
        inventory: Inventory,
        candidates: Candidates,
        conditions: Conditions,
        placeholders: list[Resource],
    ) -> None:
        self._inventory, self._candidates, self._conditions = inventory, candidates, conditions
        self._count = Counter(map(self._type_in_package, placeholders))

    def bind(self, placeholder: Resource) -> Binding | None:
        package = self._inventory.package_of(placeholder)
        kind = f"{annotations.PREFIX}binding.{placeholder.kind}.{placeholder.name}"
        target = self._target(placeholder)
        request = placeholder.annotations.get(_BIND_TO, "")
        if target is None:
            if not self._conditions.is_met_by_parent(package, kind, request, placeholder):
                wanted = f"{placeholder.kind} {request or placeholder.name}"
                message = f"{wanted} is not in view; add it, or {_REMEDY}"
                condition = Condition(kind, False, "Unbound", message)
                self._conditions.unmet(package, condition, placeholder, code="placeholder-unbound")
            return None
        scope = package.shared_with(self._inventory.package_of(target))
        condition = Condition(kind, True, "Bound", f"bound to {target}", True, scope, request)
        self._conditions.set(package, condition)
        return Binding(placeholder, target, scope)

    def _target(self, placeholder: Resource) -> Resource | None:
        candidates = self._candidates
        if choice := placeholder.annotations.get(_BIND_TO):
            namespace, _, name = self._inventory.resolved(choice).rpartition("/")
            named = candidates.named(placeholder, name)
            found = [item for item in named if namespace in ("", item.namespace)]
            return candidates.one(placeholder, found, f"write {_BIND_TO} as NAMESPACE/NAME")
        is_alone = self._count[self._type_in_package(placeholder)] == 1
        found = candidates.by_injector(placeholder) if is_alone else []
        found = found or candidates.named(placeholder, placeholder.name)
        if found or not is_alone or candidates.has_injector(placeholder):
            return candidates.one(placeholder, found, _REMEDY)
        if target := candidates.one(placeholder, candidates.unnamed(placeholder), _REMEDY):
            # Record the guess, so that the binding stays when more candidates appear.
            candidates.warn_of_guess(placeholder, target, _REMEDY)
            choice = "/".join(filter(None, (target.namespace, target.name)))
            placeholder.annotations[_BIND_TO] = choice
        return target

    def _type_in_package(self, item: Resource) -> tuple[Package, str, str]:
        return self._inventory.package_of(item), item.group, item.kind

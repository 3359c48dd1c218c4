"""Choosing the object that a placeholder stands for."""

from collections.abc import Sequence

from krmfn import KrmError, Resource
from krmfn.core.results import listed
from krmfn.rollout.inventory import Inventory
from krmfn_functions.resolve_bindings.config import Injector

_PACKAGE_CONTEXT = "kptfile.kpt.dev"


class Candidates:
    def __init__(self, inventory: Inventory, injectors: Sequence[Injector]) -> None:
        self._inventory = inventory
        self._injectors = injectors
        self._by_name: dict[tuple[str, str], dict[str, list[Resource]]] = {}

    def named(self, placeholder: Resource, name: str) -> list[Resource]:
        return self._of_type(placeholder).get(name, [])

    def has_injector(self, placeholder: Resource) -> bool:
        return any(injector.applies_to(placeholder) for injector in self._injectors)

    def by_injector(self, placeholder: Resource) -> list[Resource]:
        for injector in self._injectors:
            if injector.applies_to(placeholder) and (
                found := self.named(placeholder, injector.name)
            ):
                return found
        return []

    def unnamed(self, placeholder: Resource) -> list[Resource]:
        """The candidates if no name is given, without the package's own ConfigMaps and Secrets."""
        inventory = self._inventory
        found = [item for named in self._of_type(placeholder).values() for item in named]
        if placeholder.kind not in ("ConfigMap", "Secret"):
            return found
        package, config = inventory.package_of(placeholder), inventory.resources.function_config
        return [
            item
            for item in found
            if item.name != _PACKAGE_CONTEXT
            and not (config and config.id == item.id)
            and not (item in inventory.deployed and inventory.package_of(item) is package)
        ]

    def one(self, placeholder: Resource, found: list[Resource], remedy: str) -> Resource | None:
        """Pick the nearest candidate, or raise on a tie. An object and its export count as one."""
        if placeholder.namespace:
            found = [item for item in found if item.namespace == placeholder.namespace] or found
        package_of = self._inventory.package_of
        for scope in package_of(placeholder).scopes:
            near = [item for item in found if scope in package_of(item).scopes]
            if len(distinct := dict.fromkeys(item.id for item in near)) > 1:
                message = f"it could stand for {listed(list(distinct), 10)}; {remedy}"
                raise KrmError(message, placeholder, code="provider-ambiguous")
            if near:
                return near[0]
        return None

    def warn_of_guess(self, placeholder: Resource, chosen: Resource, remedy: str) -> None:
        self._inventory.resources.results.warning(
            f"assumed that it stands for {chosen}, the only candidate in view; if not, {remedy}",
            placeholder,
            code="binding-assumed",
        )

    def _of_type(self, placeholder: Resource) -> dict[str, list[Resource]]:
        key = placeholder.group, placeholder.kind
        if key not in self._by_name:
            index = self._by_name[key] = {}
            for item in self._inventory.of_kind(placeholder.kind):
                if item.group == placeholder.group:
                    for name in self._inventory.names_of(item):
                        index.setdefault(name, []).append(item)
        return self._by_name[key]

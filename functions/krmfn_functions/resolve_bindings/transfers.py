"""Copies the values of met Requirements from their sources to their destinations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from krmfn import KrmError, Resource
from krmfn.core.packages import has_setters, warn_of_setter
from krmfn.core.results import listed
from krmfn.kube.graph import strong_components
from krmfn.rollout.edits import Edits
from krmfn.rollout.inventory import Inventory, Package
from krmfn.rollout.needs import Requirement
from krmfn.yaml import same
from krmfn.yaml.path import parse_path
from krmfn_functions.resolve_bindings import live, pools
from krmfn_functions.resolve_bindings.sources import MISSING, Source, source_of
from krmfn_functions.resolve_bindings.targets import Destination, destination_of

_POOL_VALUE = "value"


class Shortfall(NamedTuple):
    reason: str
    message: str


class _Route(NamedTuple):
    field: str
    name: str
    source: Source | None
    to: Destination


class Transfers:
    def __init__(self, inventory: Inventory, edits: Edits) -> None:
        self._inventory, self._edits = inventory, edits
        self._routes: dict[Requirement, list[_Route]] = {}
        self._written: dict[tuple[object, ...], tuple[Any, Requirement]] = {}
        self._enclosing: dict[tuple[object, ...], Requirement] = {}
        self.shortfalls: dict[Requirement, Shortfall] = {}
        self.allocations: dict[Requirement, pools.Value] = {}
        self.has_moved_objects = False

    def run(self, requirements: Sequence[Requirement]) -> None:
        results = self._inventory.resources.results
        claims = {}
        for need in requirements:
            with results._guarding(need.item):
                self._plan(need)
                if need.spec.pool and need.providers:
                    claims[need] = [at for one in self._routes[need] for at in one.to.places()]
        self.allocations = pools.allocate(self._inventory, claims) if claims else {}
        for need in self._in_order():
            with results._guarding(need.item):
                self._transfer(need)

    def scope_of(self, need: Requirement) -> Package:
        """The innermost package that holds the Requirement, its providers and its sources."""
        sources = (route.source for route in self._routes.get(need, ()))
        items = [item for source in sources if source for item in source.holders]
        scope = need.package
        for item in (*items, *(provider.item for provider in need.providers)):
            scope = scope.shared_with(self._inventory.package_of(item))
        return scope

    def _plan(self, need: Requirement) -> None:
        """Find each value's source and destination. Check destinations even without a provider."""
        routes = []
        for index, transfer in enumerate(need.spec.values):
            field, name = f"spec.values[{index}]", transfer.source
            to = destination_of(need, transfer.to, f"{field}.to", self._inventory)
            if need.spec.pool and name != _POOL_VALUE:
                message = f"a pool has only the value '{_POOL_VALUE}'"
                raise KrmError(message, field=f"{field}.from", code="invalid-object")
            is_read = need.providers and not need.spec.pool
            source = source_of(need.providers[0], name, self._inventory) if is_read else None
            if source and source.is_secret and not to.holds_secrets:
                message = f"{source} is secret, and may go only into a Secret's data, not to {to}"
                raise KrmError(message, field=field, code="secret-leak")
            routes.append(_Route(field, name, source, to))
        if need.providers:
            self._routes[need] = routes

    def _in_order(self) -> list[Requirement]:
        """Sort the Requirements so that one that writes to an object precedes one that reads it."""
        graph: dict[Requirement | Resource, list[Any]] = {}
        for need, routes in self._routes.items():
            graph[need] = [item for one in routes if one.source for item in one.source.holders]
            for route in routes:
                graph.setdefault(route.to.item, []).append(need)
        return [
            node
            for component in strong_components(graph)
            for node in component
            if isinstance(node, Requirement)
        ]

    def _transfer(self, need: Requirement) -> None:
        """Write the Requirement's values, or none of them if any is missing."""
        if need.spec.pool and need not in self.allocations:
            return
        routes = self._routes[need]
        values = [self._value(need, route) for route in routes]
        if shortfall := next((one for one in values if isinstance(one, Shortfall)), None):
            self.shortfalls[need] = shortfall
            return
        for (field, _, _, to), value in zip(routes, values, strict=True):
            if to.patch is None:
                self._claim(need, field, to, value)
            identity = to.item.id
            if isinstance(value, Source):
                live.mutate(value, to, self._edits)
            else:
                self._write(to, value)
            if to.patch or isinstance(value, Source):
                self._edits.note_scope(to.item, self.scope_of(need).folder)
            self.has_moved_objects |= to.item.id != identity

    def _write(self, to: Destination, value: Any) -> None:
        before = to.places() if has_setters(to.item) else []
        to.write(value, self._edits)
        for item, steps, old, _ in before:
            if not same(old, item.get(steps)):
                warn_of_setter(item, steps, self._inventory.resources.results)

    def _claim(self, need: Requirement, field: str, to: Destination, value: Any) -> None:
        """Raise if the value would overwrite an earlier one, in this field or a field inside it."""
        key = (to.item, *to.steps, *parse_path(to.inner or ""))
        earlier, other = self._written.setdefault(key, (value, need))
        if key in self._enclosing or not same(earlier, value):
            other = self._enclosing.get(key, other)
            message = f"{other.item} writes another value to {to}; keep one of them"
            raise KrmError(message, field=field, code="value-conflict")
        self._enclosing.update((key[:length], need) for length in range(2, len(key)))

    def _value(self, need: Requirement, route: _Route) -> Any:
        """Return the value, a Shortfall if it is missing, or the Source if kpt is to read it."""
        if need.spec.pool:
            return self.allocations[need]
        provider, source = need.providers[0], route.source
        if source is None:
            spec = provider.spec
            offered = [*(spec.values or ()), *(spec.values_from or ())] if spec else []
            hint = f"it has {listed(offered)}" if offered else "it has none"
            return Shortfall("ValueMissing", f"{provider} has no value '{route.name}'; {hint}")
        is_live = source.ref is not None and need.spec.timing == "live"
        obstacle = live.obstacle(provider, source, route.to, self._inventory) if is_live else None
        if is_live and not obstacle:
            return source
        if (value := source.read()) is not MISSING:
            return value
        if is_live:
            return Shortfall(
                "AwaitingLiveValue",
                f"{source} exists only once {provider} runs, and apply-time-mutation cannot "
                f"work, as {obstacle}. Deploy the provider, then add an export of that object",
            )
        return Shortfall(
            "ValueMissing",
            f"{source} is not in view, or is encrypted; add it, or set timing: live",
        )

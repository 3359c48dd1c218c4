"""Allocates numbers and addresses from Pools, and records each allocation on its Requirement."""

import ipaddress
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from krmfn import KrmError, Resource
from krmfn.core import annotations
from krmfn.helm.values.copies import short_digest
from krmfn.rollout import declarations
from krmfn.rollout.declarations import PoolSpec
from krmfn.rollout.inventory import Inventory
from krmfn.rollout.needs import Requirement
from krmfn.yaml import Steps
from krmfn.yaml.path import scalars_in
from krmfn_functions.resolve_bindings.targets import Place

_ALLOCATED = annotations.PREFIX + "allocated"
_FIELD = f'metadata.annotations["{_ALLOCATED}"]'
# `replicas: 100` does not use VLAN 100, so a number counts as used only under certain keys.
_NUMBER_KEYS = re.compile("nodeport|vlan", re.I)
_NUMBER_IN_TEXT = re.compile(r"""(?:nodeport|vlan)[\w-]*["']?\s*[:=]\s*["']?([0-9]+)""", re.I)

Value = int | str


class _Pool(NamedTuple):
    size: int
    at: Callable[[int], Value]
    find: Callable[[str], Value | None]


def allocate(
    inventory: Inventory, claims: Mapping[Requirement, Sequence[Place]]
) -> dict[Requirement, Value]:
    """`claims` has the fields that each Requirement's value will be written to."""
    results = inventory.resources.results
    holders: dict[str, list[Resource]] = {}
    for item in inventory.declared(declarations.REQUIREMENT):
        if text := item.annotations.get(_ALLOCATED):
            holders.setdefault(text, []).append(item)
    are_all_recorded = all(_ALLOCATED in need.item.annotations for need in claims)
    taken = set(holders) if are_all_recorded else {*holders, *_used(inventory, claims)}
    pools: dict[Resource, _Pool] = {}
    owners: dict[tuple[Resource, Value], Requirement] = {}
    allocated = {}

    def assign(need: Requirement, *, may_search: bool) -> bool:
        item = need.providers[0].item
        try:
            pool = pools.get(item) or pools.setdefault(item, _read(item))
            is_recorded = _ALLOCATED in need.item.annotations
            value = _recorded(need, pool) if is_recorded else _present(pool, claims[need], taken)
            if value is None and not may_search:
                return False
            value = _fresh(need, pool, taken) if value is None else value
            if (other := owners.setdefault((item, value), need)) is not need:
                raise KrmError(
                    f"{other.item} in {other.package} holds {value} too, as after copying a "
                    "package; delete this annotation from the one that may move",
                    field=_FIELD,
                    code="allocation-conflict",
                )
        except KrmError as error:
            results.caught(error, need.item)
        else:
            taken.add(str(value))
            need.item.annotations[_ALLOCATED] = str(value)
            allocated[need] = value
        return True

    # Requirements that already have a value go first, so that no new allocation takes that value.
    by_name = sorted(claims, key=_full_name)
    newcomers = [need for need in by_name if not assign(need, may_search=False)]
    for need in newcomers:
        assign(need, may_search=True)
    return allocated


def _recorded(need: Requirement, pool: _Pool) -> Value:
    text = need.item.annotations[_ALLOCATED]
    if (value := pool.find(text)) is None:
        message = f"it holds {text}, which is not in {need}; delete this annotation to let it move"
        raise KrmError(message, field=_FIELD, code="allocation-conflict")
    return value


def _present(pool: _Pool, places: Sequence[Place], taken: set[str]) -> Value | None:
    """The value that a target field already holds, if it is in the pool and not taken."""
    values = (pool.find(str(place.value)) for place in places)
    return next((one for one in values if one is not None and str(one) not in taken), None)


def _fresh(need: Requirement, pool: _Pool, taken: set[str]) -> Value:
    """Search from a hash of the name, for a stable value where kustomize cannot save it."""
    start = int(short_digest(_full_name(need)), 16)
    for offset in range(pool.size):
        if str(value := pool.at((start + offset) % pool.size)) not in taken:
            return value
    message = f"{need} has no free value (its size is {pool.size}); make it larger"
    raise KrmError(message, field="spec.pool", code="pool-exhausted")


def _full_name(need: Requirement) -> str:
    return f"{need.package.name}/{need.item.namespace}/{need.item.name}"


def _read(item: Resource) -> _Pool:
    spec = item.read(PoolSpec)
    if spec.values:
        values = list(dict.fromkeys(spec.values))
        return _Pool(len(values), values.__getitem__, {str(one): one for one in values}.get)
    if spec.range:
        span = range(spec.range.first, spec.range.last + 1)
        return _Pool(
            span.stop - span.start,
            span.__getitem__,
            lambda text: (
                int(text) if re.fullmatch(r"-?[0-9]+", text) and int(text) in span else None
            ),
        )
    try:
        network = ipaddress.ip_network(spec.cidr or "")
    except ValueError:
        message = "must be a network such as 10.0.0.0/28, with no host bits set"
        raise KrmError(message, item, field="spec.cidr", code="invalid-object") from None
    # Leave out the network address and the IPv4 broadcast address, which no host can have.
    first = int(network.num_addresses > 2)
    size = network.num_addresses - first * (2 if network.version == 4 else 1)

    def find(text: str) -> str | None:
        address = _address(text)
        is_host = address and address in network
        offset = int(address) - int(network[first]) if address and is_host else -1
        return str(address) if 0 <= offset < size else None

    return _Pool(size, lambda index: str(network[first + index]), find)


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _used(inventory: Inventory, claims: Mapping[Requirement, Sequence[Place]]) -> Iterator[str]:
    """Yield the values that objects in view use, except in the fields about to be written."""
    places = [place for places in claims.values() for place in places]
    own = {(place.item, place.steps, str(place.value)) for place in places}
    # An export of a target object has the same value, perhaps in another field. Ignore it too.
    exported = {(place.item.id, str(place.value)) for place in places}
    keys = {_key(place.steps) for place in places if place.is_whole}
    for item in (*inventory.deployed, *inventory.external):
        identity = None if item in inventory.deployed else item.id
        for steps, value in scalars_in(item.value, ()):
            for text in _uses(steps, value, keys):
                if (item, steps, text) not in own and (identity, text) not in exported:
                    yield text


def _uses(steps: Steps, value: Any, keys: set[str]) -> Iterator[str]:
    if isinstance(value, str) and not value.isdecimal():
        yield value
        yield from _addresses_in(value)
        yield from _NUMBER_IN_TEXT.findall(value)
    # Charts often have `nodePorts: {http: 30080}`.
    elif _key(steps) in keys or _NUMBER_KEYS.search(f"{_key(steps[:-1])} {_key(steps)}"):
        yield str(value)


def _addresses_in(text: str) -> Iterator[str]:
    """Yield the IP addresses anywhere in the text, which may be a list, a URL or embedded YAML."""
    yield from re.findall(r"(?<![0-9.])[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?![0-9])", text)
    if text.count(":") > 1:
        yield from map(str, filter(None, map(_address, re.findall(r"[0-9a-fA-F:]{3,39}", text))))


def _key(steps: Steps) -> str:
    return next((step for step in reversed(steps) if isinstance(step, str)), "")

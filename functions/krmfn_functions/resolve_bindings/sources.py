"""Where a provider's value comes from."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from krmfn import KrmError, Resource
from krmfn.core.variables import has_placeholder
from krmfn.helm.values.objects import keys_of, text_of, why_unreadable
from krmfn.rollout.declarations import ObjectRef
from krmfn.rollout.inventory import Inventory
from krmfn.rollout.providers import Provider, Rank
from krmfn.yaml.path import parse_path

MISSING: Any = object()
SECRET_SECTIONS = ("data", "stringData")
_OPEN_FIELDS = (("metadata", "name"), ("metadata", "namespace"), ("type",))


@dataclass(frozen=True)
class Encoded:
    """A Secret's entry that does not decode to text: it is binary, or Flux fills it in later."""

    text: str = field(repr=False)


class Source(NamedTuple):
    """A value that a Provision states, or a field of an object."""

    literal: Any = MISSING
    ref: ObjectRef | None = None
    path: str = ""
    holders: tuple[Resource, ...] = ()
    """The copies of the object that are in view: its manifest first, then its exports."""

    def __str__(self) -> str:
        return f"{self.path} of {self.ref}"

    @property
    def is_secret(self) -> bool:
        is_in_secret = self.ref is not None and self.ref.kind == "Secret"
        return is_in_secret and parse_path(self.path) not in _OPEN_FIELDS

    def read(self) -> Any:
        """Return the value, or MISSING. A Secret's entry is returned decoded."""
        steps = parse_path(self.path)
        for item in self.holders:
            if why_unreadable(item) and steps not in _OPEN_FIELDS:
                continue
            if self.is_secret and steps[0] in SECRET_SECTIONS:
                if len(steps) == 1 and keys_of(item):
                    return {key: _entry(item, key) for key in keys_of(item)}
                if len(steps) == 2 and steps[1] in keys_of(item):
                    return _entry(item, str(steps[1]))
            elif (value := item.get(self.path)) is not None:
                return value
        return self.literal


def _entry(secret: Resource, key: str) -> str | Encoded:
    encoded = secret.get(("data", key))
    if secret.has(("stringData", key)) or not isinstance(encoded, str):
        return text_of(secret, key)
    try:
        return Encoded(encoded) if has_placeholder(encoded) else text_of(secret, key)
    except KrmError:
        return Encoded(encoded)


def source_of(provider: Provider, name: str, inventory: Inventory) -> Source | None:
    """`name` is one of the Provision's values, or else a path in the providing object."""
    spec, subject = provider.spec, provider.subject
    if spec and spec.values and name in spec.values:
        return Source(spec.values[name])
    ref: ObjectRef | None = spec.owner if spec else None
    if spec and (named := (spec.values_from or {}).get(name)):
        ref, name = named, named.path
    elif subject.sort == "resource":
        group = f"{subject.group}/" if subject.group else ""
        ref = ObjectRef(
            kind=subject.kind, name=subject.name, namespace=subject.namespace, api_version=group
        )
    elif provider.rank != Rank.DECLARED:  # the CRD of an API
        ref = ObjectRef(kind=provider.item.kind, name=provider.item.name)
    elif "." not in name:
        return None
    if ref is None:
        return None
    found = inventory.matching(ref, provider.item)
    if len({item.id for item in found}) > 1:
        found = [inventory.find(ref, provider.item, "spec")]
    exports = [
        item
        for first in found[:1]
        for item in inventory.resources.in_view(first.kind, group=first.group, name=first.name)
        if item.namespace == first.namespace and item not in inventory.deployed
    ]
    return Source(ref=ref, path=name, holders=tuple(dict.fromkeys(found + exports)))

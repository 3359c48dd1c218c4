"""Bookkeeping for the objects that a function makes, so that a rerun changes nothing."""

from collections.abc import Mapping
from typing import Any

from krmfn.core import annotations, ownership
from krmfn.core.packages import ROOT, Packages
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.errors import KrmError


def origin_of(item: Resource) -> str:
    """How an object is named as the origin of another."""
    return "/".join(filter(None, (item.kind, item.namespace, item.name)))


def has_origin_kind(item: Resource, kind: str) -> bool:
    """Whether an object was made from one of this kind."""
    return item.annotations.get(annotations.ORIGIN, "").startswith(f"{kind}/")


def generator_of(item: Resource) -> str | None:
    """The function that made an object."""
    return item.annotations.get(annotations.GENERATED_BY, "").partition("/")[0] or None


def is_permanent(item: Resource) -> bool:
    """Whether an object was generated once, and is now the user's."""
    notes = item.annotations
    return annotations.GENERATED_BY in notes and annotations.OWNED_FIELDS not in notes


class Generated:
    """Call `put` for each object that the function asks for, then `prune` once."""

    def __init__(self, resources: ResourceList) -> None:
        self._resources = resources
        self._packages = Packages(resources)
        self.maker = f"{resources._function}/{resources._config_name}"
        self._kept: set[Resource] = set()
        self._made_now: dict[Resource, dict[str, Any]] = {}

    def existing(self, identity: ResourceId) -> Resource | None:
        """The item of this identity, whoever made it."""
        return self._resources._item(identity)

    def is_own(self, item: Resource) -> bool:
        """Whether this function made it, with this config, in this package's pipeline."""
        is_same_maker = item.annotations.get(annotations.GENERATED_BY) == self.maker
        return is_same_maker and not self.is_from_another_pipeline(item)

    def is_from_another_pipeline(self, item: Resource) -> bool:
        """A parent's pipeline also sees what its subpackages made, and they see what it made."""
        return item.annotations.get(annotations.PIPELINE, ROOT) != self._pipeline_from(item)

    def scope(self, item: Resource) -> str:
        """Names this config and pipeline, for a function that records its edits on an item."""
        pipeline = self._pipeline_from(item)
        name = self._resources._config_name
        return name if pipeline == ROOT else f"{pipeline}/{name}"

    def check(self, wanted: Mapping[str, Any], origin: Resource | str) -> Resource | None:
        """The item that `put` would update. Raises if it is not this function's to update."""
        item = self.existing(_identity(wanted))
        if item is None:
            return None
        maker, named = generator_of(item), _origin_text(origin)
        recorded = item.annotations.get(annotations.ORIGIN)
        if maker is None:
            cause = "krmfn did not make it"
        elif maker != self._resources._function:
            cause = f"{maker} made it"
        elif item in self._made_now and self._made_now[item] != wanted:
            cause = f"it was just generated with other content for {recorded}"
        elif recorded != named and (is_permanent(item) or not self.is_own(item)):
            cause = f"it was generated for {recorded}"
        else:
            return item
        message = (
            f"{item} already exists and {cause}, so it is not overwritten; rename or remove it"
        )
        culprit = origin if isinstance(origin, Resource) else item
        raise KrmError(message, culprit, code="name-clash")

    def put(
        self,
        wanted: Mapping[str, Any],
        origin: Resource | str,
        *,
        beside: Resource | None = None,
        permanent: bool = False,
    ) -> Resource:
        """Create the object, or rewrite the fields that this function gave it before.

        It lands next to `beside`, by default its origin. A permanent object is not rewritten or
        pruned by later runs. One that another package's pipeline made is left to that pipeline.
        """
        wanted = dict(wanted)
        item = self.check(wanted, origin)
        if item is None:
            beside = beside or (origin if isinstance(origin, Resource) else None)
            stamped = self._stamped(wanted, origin, beside, permanent)
            metadata = stamped["metadata"]
            metadata["annotations"] |= self._packages.place(
                wanted["kind"], metadata["name"], beside
            )
            item = self._resources.add(stamped, after=beside)
        elif not (
            item in self._made_now
            or self.is_from_another_pipeline(item)
            or (permanent and is_permanent(item))
        ):
            recorded = item.annotations.get(annotations.OWNED_FIELDS, "{}")
            if beside is None and isinstance(origin, Resource):
                self._follow(item, origin)
            stamped = self._stamped(wanted, origin, item, permanent)
            item.set((), ownership.rewritten(item.value, stamped, recorded))
            if permanent:
                del item.annotations[annotations.OWNED_FIELDS]
        if item not in self._made_now:
            self._remove_copies(item)
        self._made_now[item] = wanted
        self.keep(item)
        return item

    def keep(self, item: Resource) -> None:
        """Spare an object from `prune`, as it is."""
        self._kept.add(item)

    def unwanted(self) -> list[Resource]:
        """What this config made before and has not asked for in this run."""
        return [
            item
            for item in self._resources
            if item not in self._kept
            and item.mentions(annotations.OWNED_FIELDS)
            and self.is_own(item)
            and not is_permanent(item)
        ]

    def prune(self) -> None:
        for item in self.unwanted():
            self._resources.remove(item)

    def _follow(self, item: Resource, origin: Resource) -> None:
        """Move an object into the subpackage that its origin has moved to."""
        is_movable = self._packages.is_kpt and origin in self._resources and not is_permanent(item)
        if is_movable and self._packages.of(item) != self._packages.of(origin):
            item.annotations.update(self._packages.place(item.kind, item.name, origin))
            item.annotations.pop(annotations.PIPELINE, None)

    def _remove_copies(self, item: Resource) -> None:
        """`kpt pkg update` keeps an edited subpackage, with an object that has moved out of it."""
        if not self._packages.is_kpt:  # plain folders may be other clusters, each with its copy
            return
        for other in self._resources._with_name(item.kind, item.name, item.namespace):
            is_copy = other is not item and other.group == item.group and other in self._resources
            if not (is_copy and self.is_own(other)):
                continue
            if is_permanent(other):
                message = "is in the package twice, and either copy may hold your edits; remove one"
                raise KrmError(message, other, code="name-clash")
            self._resources.remove(other)

    def _pipeline_from(self, item: Resource | None) -> str:
        """The relative path from the item's package to the package whose pipeline is running."""
        package = ROOT if item is None or item not in self._resources else self._packages.of(item)
        return ROOT if package == ROOT else "/".join(".." for _ in package.split("/"))

    def _stamped(
        self, wanted: dict[str, Any], origin: Resource | str, at: Resource | None, permanent: bool
    ) -> dict[str, Any]:
        notes = {annotations.GENERATED_BY: self.maker, annotations.ORIGIN: _origin_text(origin)}
        if (pipeline := self._pipeline_from(at)) != ROOT:
            notes[annotations.PIPELINE] = pipeline
        metadata = wanted["metadata"]
        if not permanent:
            owned = {key: value for key, value in wanted.items() if key not in _IDENTITY_KEYS}
            if rest := {key: value for key, value in metadata.items() if key not in _IDENTITY_KEYS}:
                owned = {"metadata": rest} | owned
            notes[annotations.OWNED_FIELDS] = ownership.record(owned)
        notes = metadata.get("annotations", {}) | notes
        return wanted | {"metadata": metadata | {"annotations": notes}}


_IDENTITY_KEYS = ("apiVersion", "kind", "metadata", "name", "namespace")


def _identity(wanted: Mapping[str, Any]) -> ResourceId:
    metadata = wanted["metadata"]
    group = wanted["apiVersion"].rpartition("/")[0]
    return ResourceId(group, wanted["kind"], metadata.get("namespace", ""), metadata["name"])


def _origin_text(origin: Resource | str) -> str:
    return origin if isinstance(origin, str) else origin_of(origin)

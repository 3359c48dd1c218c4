"""The objects that a release finds with `lookup`: its own earlier ones, and the given ones."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from krmfn.helm.lookups import Lookup
from krmfn.kube.manifests import (
    Manifest,
    Object,
    identity,
    is_secret,
    stored_id,
    with_encoded_data,
    with_metadata,
)
from krmfn.yaml.data import mapping, without

# Every cluster has these. Charts look one up to see whether there is a cluster at all.
_SYSTEM_NAMESPACES = ("default", "kube-system")
RELEASE_NAME, RELEASE_NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
# Controllers add a status or other fields to an object of any other kind.
_AS_RENDERED = ("ConfigMap", "Namespace", "Secret")
# A snapshot has only a part of such an object.
_GIVEN_IN_PART = ("Cluster", "Secret", "ServiceAccount")
_HELM_RECORD = "sh.helm.release."  # a snapshot leaves these Secrets out


class Answer(NamedTuple):
    lookup: Lookup
    is_certain: bool  # the real cluster would answer the same


@dataclass(frozen=True, eq=False)
class Existing:
    release: str
    namespace: str
    stored: Callable[[Manifest, str], Object | None]  # an object with the API server's defaults
    given: Sequence[Object] = ()
    listed_kinds: Collection[str] = ()  # those of which `given` has every object
    own: Sequence[Manifest] = ()  # each with its `draws`; the latest revision's come first
    finds_unseen: bool = False  # an object that is not in view is there, and is empty

    def after(self, installed: Sequence[Manifest]) -> "Existing":
        return replace(self, own=(*installed, *self.own))

    def find(self, lookup: Lookup, draw: int) -> tuple[list[Object], Answer]:
        """The release's own objects are taken from this one of their `draws`."""
        found: dict[object, Object] = {}
        for manifest in self.own:
            value = manifest.draws[draw]
            if not (value and _matches(lookup, value := self._placed(value))):
                continue
            if (name := identity(value)) not in found:
                found[name] = self._installed(manifest, value)
        own = set(found)
        # A chart renders an empty Secret or ConfigMap for something else to fill.
        is_whole = all(lookup.kind in _AS_RENDERED and _has_content(v) for v in found.values())
        for value in (_with_stand_ins(value) for value in self.given if _matches(lookup, value)):
            rendered = found.setdefault(name := identity(value), value)
            if name not in own:
                is_whole &= lookup.kind not in _GIVEN_IN_PART
            elif added := mapping(value.get("data")).keys() - mapping(rendered.get("data")).keys():
                data = {key: value["data"][key] for key in added} | mapping(rendered.get("data"))
                found[name], is_whole = rendered | {"data": data}, False
        is_listed = lookup.kind in self.listed_kinds and not lookup.name.startswith(_HELM_RECORD)
        is_certain = is_whole and (is_listed or bool(found and lookup.name))
        always_there = (self.namespace, *_SYSTEM_NAMESPACES) if lookup.kind == "Namespace" else ()
        if not found and (lookup.name in always_there or (self.finds_unseen and not is_certain)):
            metadata = {"name": lookup.name, "namespace": lookup.namespace, "uid": ""}
            head = {"apiVersion": lookup.api_version, "kind": lookup.kind}
            found[lookup] = head | {"metadata": metadata}
        return list(found.values()), Answer(lookup, is_certain)

    def _placed(self, value: Object) -> Object:
        namespace = stored_id(identity(value), self.namespace).namespace
        return value | {"metadata": mapping(value.get("metadata")) | {"namespace": namespace}}

    def _installed(self, manifest: Manifest, value: Object) -> Object:
        stored = self.stored(manifest, self.namespace) or {}
        value = _with_defaults(with_encoded_data(value), without(stored, ("data",)))
        notes = {RELEASE_NAME: self.release, RELEASE_NAMESPACE: self.namespace}
        value = with_metadata(value, "labels", {"app.kubernetes.io/managed-by": "Helm"})
        return with_metadata(value, "annotations", notes)


def _matches(lookup: Lookup, value: Object) -> bool:
    name = identity(value)
    return (
        name[:2] == (lookup.api_version.rpartition("/")[0], lookup.kind)
        and lookup.namespace in ("", name.namespace)
        and lookup.name in ("", name.name)
    )


def _has_content(value: Object) -> bool:
    return value["kind"] == "Namespace" or any(mapping(value.get("data")).values())


def _with_stand_ins(value: Object) -> Object:
    """Only a given Secret's keys take part. Its annotations may hold a copy of its values."""
    if not is_secret(value):
        return value
    keys = [*mapping(value.get("data")), *mapping(value.get("stringData"))]
    value = without(value, ("metadata", "annotations"))
    return with_encoded_data(value | {"stringData": dict.fromkeys(keys, "masked")})


def _with_defaults(value: Any, stored: Any) -> Any:
    """The server saw stand-ins for what is secret or random, so only its additions are taken."""
    if isinstance(value, dict) and isinstance(stored, dict):
        return stored | {key: _with_defaults(each, stored.get(key)) for key, each in value.items()}
    if isinstance(value, list) and isinstance(stored, list) and len(value) == len(stored):
        return list(map(_with_defaults, value, stored))
    return value

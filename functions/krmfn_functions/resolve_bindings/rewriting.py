"""Pointing every reference to a placeholder at the object that it is bound to."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from krmfn import KrmError, Resource
from krmfn.core import annotations
from krmfn.core.resource import ResourceId
from krmfn.releases.installers import APP, type_of
from krmfn.rollout import declarations, kpt_live
from krmfn.rollout.edits import Edits
from krmfn.rollout.inventory import Inventory, Package
from krmfn.rollout.providers import secrets_of
from krmfn.rollout.references import references
from krmfn.yaml import Steps, format_path

# Keys whose text names an object of a core kind.
_NAME_KEYS = {
    **dict.fromkeys(("namespace", "targetNamespace", "storageNamespace"), "Namespace"),
    **dict.fromkeys(("serviceAccount", "serviceAccountName"), "ServiceAccount"),
    "secretName": "Secret",
    "configMapName": "ConfigMap",
}
# Keys whose mapping has the `name` of a Secret or ConfigMap, such as nodePublishSecretRef.
_SECRET_KEY = re.compile(r".*[sS]ecret(Key)?Refs?|certificateRefs|imagePullSecrets|secrets")
_CONFIG_MAP_KEY = re.compile(r".*[cC]onfigMap(Key)?Refs?")
# These keys hold free-form data, in which a `namespace` or `name` need not be a reference.
_OPAQUE_KEYS = frozenset(
    (
        *("annotations", "labels", "matchLabels", "selector", "status", "versions"),
        *("data", "stringData", "binaryData", "values", "valuesObject", "patch"),
    )
)


class Binding(NamedTuple):
    placeholder: Resource
    target: Resource
    scope: Package


class _Mention(NamedTuple):
    identity: ResourceId  # the group is "*" where the reference does not say
    name_field: Steps
    has_namespace: bool


def rewrite_references(
    inventory: Inventory, bound: dict[Package, list[Binding]], edits: Edits
) -> None:
    """A binding applies to the placeholder's package and to all of its subpackages."""
    index: dict[tuple[Package, str, str], list[Binding]] = {}
    for package, bindings in bound.items():
        for binding in bindings:
            key = package, binding.placeholder.kind, binding.placeholder.name
            index.setdefault(key, []).append(binding)
    for item in inventory.resources:
        is_live = item in inventory.deployed or item.is_placeholder or type_of(item) == APP
        if (is_live or item.group == declarations.GROUP) and not item.is_skipped:
            with inventory.resources.results._guarding(item):
                _Rewriter(item, index, inventory.package_of(item), edits).run()


class _Rewriter(NamedTuple):
    item: Resource
    bindings: dict[tuple[Package, str, str], list[Binding]]
    package: Package
    edits: Edits

    def run(self) -> None:
        item, home = self.item, self.item.namespace
        mentions = {mention.name_field: mention for mention in _by_shape(item, item.value, ())}
        for subject, field, rule, _ in references(item, home):
            mentions[field] = _Mention(ResourceId(*subject[1:]), field, rule.has_namespace)
        for identity, field, has_namespace in mentions.values():
            if binding := self._binding(identity):
                self._point(binding, identity, field, has_namespace)
        written = kpt_live.dependencies(item)
        if (moved := [self._moved(identity) for identity in written]) != written:
            text = ",".join(map(kpt_live.reference, moved))
            self.edits.set(item, kpt_live.DEPENDS_ON_FIELD, text)
        origin = item.annotations.get(annotations.ORIGIN, "")
        if item.namespace != home and origin.startswith(f"{APP[1]}/{home}/"):
            # The item's App has moved too. Update the origin, so app-to-helmrelease still finds it.
            origin = origin.replace(f"/{home}/", f"/{item.namespace}/", 1)
            self.edits.set(item, ("metadata", "annotations", annotations.ORIGIN), origin)

    def _binding(self, identity: ResourceId) -> Binding | None:
        for scope in self.package.scopes:
            for binding in self.bindings.get((scope, identity.kind, identity.name), ()):
                placeholder = binding.placeholder
                namespaces = {identity.namespace, placeholder.namespace} - {""}
                if identity.group in ("*", placeholder.group) and len(namespaces) < 2:
                    self.edits.note_scope(self.item, binding.scope.folder)
                    return binding
        return None

    def _point(self, binding: Binding, old: ResourceId, field: Steps, has_namespace: bool) -> None:
        target = binding.target
        if target.kind != "Namespace" and target.namespace not in ("", old.namespace):
            if has_namespace:
                self.edits.set(self.item, (*field[:-1], "namespace"), target.namespace)
            elif old.namespace:
                raise KrmError(
                    f"{binding.placeholder} is bound to {target}, but this reference cannot leave "
                    f"the namespace {old.namespace}; bind it to an object there",
                    field=format_path(field),
                    code="binding-unreachable",
                )
        self.edits.set(self.item, field, target.name)

    def _moved(self, identity: ResourceId) -> ResourceId:
        if binding := self._binding(identity):
            return binding.target.id
        home = self._binding(ResourceId("", "Namespace", "", identity.namespace))
        return identity._replace(namespace=home.target.name) if home else identity


def _kind_under(key: str) -> str:
    if _SECRET_KEY.fullmatch(key):
        return "Secret"
    if _CONFIG_MAP_KEY.fullmatch(key):
        return "ConfigMap"
    return key[:1].upper() + key[1:].removesuffix("s").removesuffix("Ref") if "Ref" in key else ""


def _by_shape(item: Resource, value: Any, at: Steps) -> Iterator[_Mention]:
    """References that any kind may have: namespaces, {kind, name}, and kindRef: {name}."""
    if isinstance(value, list):
        for index, element in enumerate(value):
            yield from _by_shape(item, element, (*at, index))
    if not isinstance(value, dict):
        return
    for key, child in value.items():
        if (kind := _NAME_KEYS.get(key)) and isinstance(child, str):
            home = "" if kind == "Namespace" else item.namespace
            if kind != "Secret" or ("", child) not in secrets_of(item):  # skip Secrets it creates
                yield _Mention(ResourceId("", kind, home, child), (*at, key), False)
        elif key not in _OPAQUE_KEYS or (key == "values" and isinstance(child, list)):
            yield from _by_shape(item, child, (*at, key))
    if at and isinstance(name := value.get("name"), str):
        key = next(step for step in reversed(at) if isinstance(step, str))
        implied = item.kind if key == "dependsOn" else _kind_under(key)
        namespace = str(value.get("namespace") or item.namespace)
        identity = ResourceId("*", str(value.get("kind") or implied), namespace, name)
        can_move = "namespace" in value or key == "dependsOn" or item.group == declarations.GROUP
        yield _Mention(identity, (*at, "name"), can_move)

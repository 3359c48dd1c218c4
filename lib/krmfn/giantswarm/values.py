"""An App's values, as app-operator and chart-operator merge them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from krmfn.core.globs import best_match
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.variables import substitute
from krmfn.errors import KrmError
from krmfn.giantswarm.app import CLUSTER_VALUES_SUFFIX, AppSpec, ConfigPair, Reference
from krmfn.giantswarm.catalog import Catalog
from krmfn.giantswarm.options import ValuesOptions
from krmfn.helm.values.layers import Effective, Layer, Values, fold
from krmfn.helm.values.objects import keys_of, read_values

USUAL_KEY = "values"
CATALOG_ROLE = "catalog config"
ADMISSION_ROLE = "added by admission"
PLATFORM_HELM = 3  # the major version that chart-operator is built on

_CATALOG_PRIORITY, _CONFIG_PRIORITY, _USER_PRIORITY = 0, 50, 100


class ValuesSource(NamedTuple):
    kind: str
    namespace: str
    name: str
    role: str  # a field of the App, CATALOG_ROLE or ADMISSION_ROLE

    @property
    def field(self) -> str | None:
        return self.role if self.role.startswith("spec.") else None


def values_sources(app: Resource, spec: AppSpec, catalog: Catalog | None) -> list[ValuesSource]:
    """The App's layers in rising precedence: all ConfigMaps, then all Secrets."""
    written = len(app.value["spec"].get("extraConfigs") or ())
    ranked = list(_pair(catalog.config, _CATALOG_PRIORITY, None)) if catalog else []
    for index, extra in enumerate(spec.extra_configs):
        kind = "Secret" if extra.kind == "secret" else "ConfigMap"
        role = f"spec.extraConfigs[{index}]" if index < written else ADMISSION_ROLE
        ranked.append((extra.priority, ValuesSource(kind, extra.namespace, extra.name, role)))
    # The sort is stable, so an extra at exactly 50 or 100 comes before these.
    ranked += _pair(spec.config, _CONFIG_PRIORITY, "spec.config")
    ranked += _pair(spec.user_config, _USER_PRIORITY, "spec.userConfig")
    ranked.sort(key=lambda entry: (entry[1].kind == "Secret", entry[0]))
    return [source for _, source in ranked if source.name]


def catalog_sources(catalog: Catalog) -> list[ValuesSource]:
    return [source for _, source in _pair(catalog.config, 0, None) if source.name]


def locate(
    source: ValuesSource,
    user: Resource,
    resources: ResourceList,
    options: ValuesOptions,
    results: Results,
) -> Layer:
    """Find the object that a reference names, under its name in the cluster. Reads no values."""
    kind, namespace, name = source.kind, source.namespace or user.namespace, source.name
    if substitute(namespace, options.vars) == substitute(user.namespace, options.vars):
        namespace = user.namespace
    item = resources.find(kind, name, namespace, variables=options.vars)
    if item is None and namespace != user.namespace:
        item = resources.find(kind, name, user.namespace, variables=options.vars)
        if item:
            results.warning(
                f"{kind} {namespace}/{name} is not in view; assumed that its namesake in "
                f"{user.namespace or 'the same package'} is meant. Correct the reference, "
                "or add the other object with --given",
                user,
                field=source.field,
                code="values-namesake",
            )
            namespace = user.namespace
    if item and resources.is_deployed(item) and item.name != substitute(name, options.vars):
        name = item.name  # kustomize has added a prefix
    return Layer(kind, namespace, name, source.role, item=item)


def read_layer(located: Layer, user: Resource, options: ValuesOptions, results: Results) -> Layer:
    """Read a layer's values. The platform reads an object's only key, whatever its name."""
    kind, namespace, name, item = located.kind, located.namespace, located.name, located.item
    if item is None:
        return replace(located, key=_chosen_key(located, options), gap="absent")
    try:
        keys, chosen = keys_of(item), _chosen_key(located, options)
        if chosen and chosen not in keys:
            message = f"valuesKeys names the key {chosen!r}, but {located} has {_keys(keys)}"
            raise KrmError(message, code="values-key-missing")
        if len(keys) > 1 and not chosen:
            raise KrmError(
                f"{located} has {_keys(keys)}, so the platform fails on it or picks one at "
                "random; leave one key, or name it in the option valuesKeys",
                code="values-key-ambiguous",
            )
        if not keys:
            return replace(located, values={})
        key = chosen or keys[0]
        values, gap = read_values(item, key, options.vars)
    except KrmError as error:
        if error.item is None:
            error.field = located.field
        results.caught(error, user)
        return replace(located, gap="unreadable")
    return Layer(kind, namespace, name, located.role, key, item, values, gap)


def _chosen_key(layer: Layer, options: ValuesOptions) -> str | None:
    if not options.values_keys:
        return None
    kind, namespace, name = layer.kind, layer.namespace, layer.name
    names = (f"{kind}/{namespace}/{name}", f"{kind}/{name}", f"{namespace}/{name}", name)
    forms = (*names, *(substitute(each, options.vars) for each in names))
    if not (match := best_match(options.values_keys, forms)):
        return None
    # A wildcard also matches objects that were not meant, so it yields to the keys that they have.
    key = options.values_keys[match]
    return None if "*" in match and layer.item and key not in keys_of(layer.item) else key


def flux_reference(layer: Layer, name: str) -> dict[str, Any]:
    """The `valuesFrom` entry that reads a layer, under `name`, as the platform would."""
    entry: dict[str, Any] = {"kind": layer.kind, "name": name, "valuesKey": layer.key or USUAL_KEY}
    # The platform takes an object with no key for an empty layer, where Flux would fail.
    return entry | {"optional": True} if layer.item and not layer.key else entry


def warn_of_assumed_key(layer: Layer, user: Resource, results: Results) -> None:
    if layer.is_key_assumed:
        remedy = "add it with --given, or set the option valuesKeys"
        if layer.role == ADMISSION_ROLE and layer.name.endswith(CLUSTER_VALUES_SUFFIX):
            remedy += ". Admission adds this layer; clusterValues: false leaves it out"
        results.warning(
            f"{layer} is not in view; assumed that it exists and has the key {USUAL_KEY}. "
            f"To be sure, {remedy}",
            user,
            code="values-key-assumed",
        )
    elif layer.item and layer.key and layer.field and len(keys_of(layer.item)) > 1:
        results.warning(
            f"{layer} has several keys, and the platform may have read any of them; "
            f"assumed {layer.key}, as the option valuesKeys says",
            user,
            field=layer.field,
            code="values-key-assumed",
        )


def app_values(layers: Sequence[Layer]) -> Effective:
    config_maps = fold(layer for layer in layers if not layer.is_secret)
    secrets = fold(layer for layer in layers if layer.is_secret)
    return Effective(_secrets_over(config_maps, secrets), layers)


def _secrets_over(base: Values, over: Values) -> Values:
    """chart-operator's mergo 0.3.13 drops a map that would replace a non-empty other value."""
    merged = dict(base)
    for key, value in over.items():
        below = merged.get(key)
        if isinstance(value, dict) and isinstance(below, dict):
            merged[key] = _secrets_over(below, value)
        elif not (isinstance(value, dict) and below):
            merged[key] = value
    return merged


def _pair(pair: ConfigPair, priority: int, field: str | None) -> Iterator[tuple[int, ValuesSource]]:
    references: tuple[tuple[str, str, Reference], ...] = (
        ("ConfigMap", "configMap", pair.config_map),
        ("Secret", "secret", pair.secret),
    )
    for kind, key, reference in references:
        role = f"{field}.{key}" if field else CATALOG_ROLE
        yield priority, ValuesSource(kind, reference.namespace, reference.name, role)


def _keys(keys: list[str]) -> str:
    return f"the keys {', '.join(keys)}" if keys else "no keys"

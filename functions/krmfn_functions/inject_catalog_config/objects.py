"""Making each layer's object available in the namespaces that need it."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from krmfn import Generated, KrmError, Resource, ResourceList
from krmfn.core import annotations
from krmfn.core.generated import is_permanent
from krmfn.errors import ConfigError, YamlError
from krmfn.giantswarm.values import (
    USUAL_KEY,
    ValuesSource,
    flux_reference,
    locate,
    read_layer,
    warn_of_assumed_key,
)
from krmfn.helm.values.copies import Copy, warn_of_new_substitution, warn_of_plain_secret
from krmfn.helm.values.layers import Layer
from krmfn.helm.values.objects import WATCH_ENABLED, WATCH_LABEL, watch
from krmfn.yaml import dump, load_values
from krmfn_functions.inject_catalog_config.config import InjectCatalogConfig, LayerConfig


class LayerEntry(NamedTuple):
    entry: dict[str, Any]  # for `valuesFrom`
    layer: Layer


class LayerObjects:
    """Finds, copies or generates each object once per namespace, and reports its errors once."""

    def __init__(
        self, resources: ResourceList, generated: Generated, config: InjectCatalogConfig
    ) -> None:
        self._resources = resources
        self._generated = generated
        self._config = config
        self._known: dict[tuple[object, str], LayerEntry | None] = {}
        self.made: list[Resource] = []
        """The copies that this config made. Those that no release refers to are removed later."""

    def of_source(self, source: ValuesSource, release: Resource) -> LayerEntry | None:
        found = self._once(source, release, lambda: self._referenced(source, release))
        return found and self._with_existing_entry(found, release)

    def of_layer(self, layer: LayerConfig, release: Resource) -> LayerEntry | None:
        if reference := layer.config_map or layer.secret:
            kind = "ConfigMap" if layer.config_map else "Secret"
            source = ValuesSource(kind, reference.namespace, reference.name, f"layer {layer.name}")
            return self.of_source(source, release)
        return self._once(layer.name, release, lambda: self._inline(layer, release))

    def _once(
        self, key: object, release: Resource, make: Callable[[], LayerEntry]
    ) -> LayerEntry | None:
        if (key, release.namespace) not in self._known:
            self._known[key, release.namespace] = None
            with self._resources.results._guarding(release):
                self._known[key, release.namespace] = make()
        return self._known[key, release.namespace]

    def _with_existing_entry(self, found: LayerEntry, release: Resource) -> LayerEntry:
        """Prefer the release's own entry, if it names the unknown key or a copy of the object."""
        layer = found.layer
        origin = Copy(layer.kind, layer.namespace, layer.name, release.namespace).origin
        for entry in release.get("spec.valuesFrom", []):
            if entry["kind"] != layer.kind or entry.get("targetPath"):
                continue
            if entry["name"] == found.entry["name"]:
                is_same = layer.key is None
            else:
                item = self._resources.find(layer.kind, entry["name"], release.namespace)
                is_same = item is not None and item.annotations.get(annotations.ORIGIN) == origin
            if is_same:
                return found._replace(entry=entry)
        return found

    def _referenced(self, source: ValuesSource, release: Resource) -> LayerEntry:
        resources, config, results = self._resources, self._config, self._resources.results
        layer = locate(source, release, resources, config, results)
        name = layer.name
        if layer.namespace != release.namespace:
            copy = Copy(layer.kind, layer.namespace, layer.name, release.namespace)
            secrets, role = config.copy_secrets, "" if source.field else source.role
            content = copy.content(layer.item, self._generated, secrets=secrets, role=role)
            if not copy.existing(self._generated):
                warn_of_plain_secret(copy, results, release)
            warn_of_new_substitution(content, resources, results, release)
            wanted = copy.wanted(content, watched=config.watch_values)
            item = copy.put(self._generated, content, wanted, beside=release)
            if self._generated.is_own(item) and not is_permanent(item):
                self.made.append(item)
            layer, name = replace(layer, item=content), copy.name
        elif config.watch_values and layer.item and resources.is_deployed(layer.item):
            watch(layer.item)
        layer = read_layer(layer, release, config, results)
        warn_of_assumed_key(layer, release, results)
        return LayerEntry(flux_reference(layer, name), layer)

    def _inline(self, config: LayerConfig, release: Resource) -> LayerEntry:
        text = config.values if isinstance(config.values, str) else dump(config.values)
        try:
            values = load_values(text)
        except YamlError as error:
            raise ConfigError(f"the values of the layer {config.name}: {error.message}") from None
        # The name includes the config's, because two configs may each have a layer of this name.
        config_name = self._generated.scope(release).rpartition("/")[2]
        config_name = re.sub(r"[^a-z0-9]+", "-", config_name.lower())
        prefix = "values" if config_name == "default" else f"values-{config_name}"
        name = f"{prefix}-{config.name}"
        metadata: dict[str, Any] = {"name": name}
        if release.namespace:
            metadata["namespace"] = release.namespace
        if self._config.watch_values:
            metadata["labels"] = {WATCH_LABEL: WATCH_ENABLED}
        data = {USUAL_KEY: text}
        wanted = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        item = self._generated.put(wanted, f"layer/{config.name}", beside=release)
        if not self._generated.is_own(item) and item.get("data") != data:
            raise KrmError(
                f"another package's pipeline has a layer {config.name} with other values; "
                "rename the layer or the config",
                item,
                code="name-clash",
            )
        role = f"layer {config.name}"
        layer = Layer("ConfigMap", release.namespace, name, role, USUAL_KEY, item, values)
        return LayerEntry(flux_reference(layer, name), layer)

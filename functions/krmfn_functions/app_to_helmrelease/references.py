"""The HelmRelease's references to ConfigMaps and Secrets, which must be in its own namespace."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from krmfn import Generated, KrmError, Resource, ResourceList, Results
from krmfn.core import annotations
from krmfn.core.generated import is_permanent
from krmfn.core.globs import best_match
from krmfn.giantswarm.admission import PSP_PATCH
from krmfn.giantswarm.app import is_app
from krmfn.giantswarm.installation import Installation
from krmfn.giantswarm.values import (
    CATALOG_ROLE,
    ValuesSource,
    flux_reference,
    locate,
    read_layer,
    warn_of_assumed_key,
)
from krmfn.helm.values.copies import (
    Copy,
    is_current,
    warn_of_new_substitution,
    warn_of_plain_secret,
)
from krmfn.helm.values.layers import Layer
from krmfn.helm.values.objects import keys_of
from krmfn_functions.app_to_helmrelease.config import AppToHelmRelease

_PLATFORM_KUBECONFIG_KEY = "kubeConfig"
_FLUX_KUBECONFIG_KEY = "value"


@dataclass
class References:
    """Works out one App's references, and collects the copies that they need."""

    installation: Installation
    resources: ResourceList
    generated: Generated
    config: AppToHelmRelease
    results: Results
    copies: dict[Copy, Resource] = field(default_factory=dict)
    """Maps each copy to its source object, or to the earlier copy if the source is not in view."""

    layers: list[Layer] = field(default_factory=list)
    """The App's layers. An earlier copy replaces a source object that is not in view."""

    def find(self, kind: str, name: str, namespace: str) -> Resource | None:
        """The object that Flux will find, once the copies are made."""
        for copy, holder in self.copies.items():
            if (copy.kind, copy.name, copy.namespace) == (kind, name, namespace):
                return holder
        return self.resources.find(kind, name, namespace)

    def values_from(self) -> list[dict[str, Any]]:
        layers = self.installation.effective.layers
        entries = []
        for layer in layers:
            if self._is_dropped(layer):
                continue
            name, holder = self._local_name(layer)
            if name is None:
                continue
            if holder is not layer.item:
                stand_in = replace(layer, item=holder, gap=None)
                layer = read_layer(stand_in, self._app, self.config, self.results)
            self.layers.append(layer)
            self._warn_of_assumptions(layer)
            entries.append(flux_reference(layer, name))
        self._check_hashed_names(layers)
        return entries

    def kube_config(self) -> dict[str, Any]:
        installation, app = self.installation, self._app
        secret = installation.spec.kube_config.secret
        if not installation.target.is_remote or not installation.target.cluster:
            return {}
        source = ValuesSource("Secret", secret.namespace, secret.name, "spec.kubeConfig.secret")
        if not secret.name:
            message = "it is remote but names no kubeconfig, and admission adds none; name one"
            self.results.error(message, app, field=source.role, code="kubeconfig-missing")
            return {}
        name, holder = self._local_name(
            locate(source, app, self.resources, self.config, self.results)
        )
        reference = {"name": name or secret.name}
        if holder is None and name:
            self.results.warning(
                f"the kubeconfig Secret {name} is not in view; assumed that it exists and has the "
                f"key {_FLUX_KUBECONFIG_KEY}, as Cluster API's do. To be sure, add it with --given",
                app,
                code="kubeconfig-assumed",
            )
        elif holder and _PLATFORM_KUBECONFIG_KEY in keys_of(holder):
            reference["key"] = _PLATFORM_KUBECONFIG_KEY
        elif holder and _FLUX_KUBECONFIG_KEY not in keys_of(holder):
            self.results.error(
                f"{holder} has neither of the keys that the platform reads, "
                f"{_PLATFORM_KUBECONFIG_KEY} and {_FLUX_KUBECONFIG_KEY}; correct the Secret",
                app,
                field=source.role,
                code="kubeconfig-missing",
            )
        return {"kubeConfig": {"secretRef": reference}}

    @property
    def _app(self) -> Resource:
        return self.installation.app

    def _local_name(self, layer: Layer) -> tuple[str | None, Resource | None]:
        """The name to refer to, and the object in view that has the content."""
        if layer.namespace == self._app.namespace:
            return layer.name, layer.item
        # kustomize runs each generator separately and refuses duplicates, so each App gets its own.
        generator = self.resources.function_config
        owner = self._app.name if generator and is_app(generator) else ""
        copy = Copy(layer.kind, layer.namespace, layer.name, self._app.namespace, owner)
        try:
            secrets, role = self.config.copy_secrets, self._origin(layer)
            self.copies[copy] = copy.content(layer.item, self.generated, secrets=secrets, role=role)
            if layer.item:
                self._check_copy(copy, copy.existing(self.generated))
        except KrmError as error:
            error.field = layer.field
            if layer.role == CATALOG_ROLE:
                error.message += ". If the chart needs none of it, list it in the option dropLayers"
            self.results.caught(error, self._app)
            return None, None
        return copy.name, self.copies[copy]

    def _is_dropped(self, layer: Layer) -> bool:
        names = {layer.name, f"{layer.namespace}/{layer.name}"}
        if layer.role != CATALOG_ROLE or not best_match(self.config.drop_layers, names):
            return False
        self.results.warning(
            f"the Catalog's {layer} is left out, as dropLayers says; assumed that the chart needs "
            "none of its values",
            self._app,
            code="layer-dropped",
            related=(layer.item,) if layer.item else (),
        )
        return True

    def _origin(self, layer: Layer) -> str:
        """Describe where a layer comes from, for messages. Empty if the App names it itself."""
        if layer.role == CATALOG_ROLE:
            return f"the config of Catalog {self.installation.spec.catalog}"
        return "" if layer.field else layer.role

    def _check_copy(self, copy: Copy, earlier: Resource | None) -> None:
        source = self.copies[copy]
        warn_of_new_substitution(source, self.resources, self.results, self._app)
        if earlier is None:
            self.generated.check(copy.wanted(source, watched=False), copy.origin)
            warn_of_plain_secret(copy, self.results, self._app)
        elif (
            self.config.apps != "local"
            and is_permanent(earlier)
            and not is_current(earlier, source)
        ):
            raise KrmError(
                f"{source} has changed since it was copied to {earlier.name}, which other releases "
                "may use; delete the copy to have it made afresh",
                code="copy-outdated",
            )

    def _warn_of_assumptions(self, layer: Layer) -> None:
        app = self._app
        warn_of_assumed_key(layer, app, self.results)
        is_in_git = layer.item is not None and self.resources.is_deployed(layer.item)
        if layer.name.startswith(PSP_PATCH) and not is_in_git:
            self.results.warning(
                f"only App admission maintains {layer}; add it to git before the last App goes",
                app,
                code="psp-patch-unmanaged",
            )

    def _check_hashed_names(self, layers: Sequence[Layer]) -> None:
        local = [layer for layer in layers if layer.namespace == self._app.namespace]
        for layer in local:
            if layer.item is None or annotations.NEEDS_HASH not in layer.item.annotations:
                continue
            # kustomize updates a reference by name alone, and ignores the reference's kind.
            if any(other.name == layer.name and other.kind != layer.kind for other in local):
                self.results.error(
                    f"a ConfigMap and a Secret are both named {layer.name}, and kustomize would "
                    "give both references the same hash; rename one",
                    self._app,
                    code="hashed-name-ambiguous",
                )
            self.results.warning(
                "kustomize will add a hash to the name of a values object; assumed that the "
                "kustomization lists krmfn's name-references.yaml under configurations",
                self._app,
                code="hashed-name",
            )

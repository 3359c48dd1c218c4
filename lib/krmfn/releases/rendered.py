"""What a release comes to once Helm has rendered it, or why that is not known."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from krmfn.core import cache
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.output import documents, objects_in
from krmfn.helm.values.layers import Layer
from krmfn.kube.crds import CRD, defined_kind
from krmfn.kube.manifests import Manifest, Object, opened, with_secret_data

RANDOM = "<random>"
_CACHE = "crds-2"

Reason = Literal[
    "version-missing",  # the repository answered, and has no such chart or version
    "repository-down",  # or it refused, or sent something damaged
    "offline",  # and the chart is not in the cache
    "chart-unknown",  # its source or Catalog is not in view, or is of a kind that is not fetched
    "layer-unknown",  # Helm failed, perhaps only for lack of a layer that cannot be read
    "program-missing",  # no Helm at all, or no kustomize for a post-renderer
    "limit-exceeded",  # Helm took too long, or printed too much
    "schema-rejected",
    "template-failed",  # or a post-renderer did
]


@dataclass(frozen=True)
class Unrendered:
    reason: Reason
    message: str  # safe to show
    files: ChartFiles | None = field(default=None, repr=False, compare=False)  # once fetched
    failed_at_lookup: bool = False  # in a template that uses `lookup`, which finds nothing here

    @property
    def would_fail(self) -> bool:
        """Whether the controller would fail too. Otherwise it only could not be checked."""
        return self.reason in ("version-missing", "schema-rejected", "template-failed")


@dataclass(frozen=True)
class Rendered:
    """A random value is RANDOM, and each entry in a Secret's `data` is a digest of its content."""

    chart: str
    version: str  # as the templates see it
    helm: int  # the major version that rendered it
    missing_helm: int | None  # the one that should have, if that is not installed
    gaps: tuple[Layer, ...]  # the layers that it was rendered without
    uses_lookup: bool  # which finds nothing here
    uses_capabilities: bool
    schema_checked: bool  # not if that needs the network, or a layer is missing
    objects: tuple[Manifest, ...]
    hooks: tuple[Manifest, ...]
    tests: tuple[Manifest, ...]
    crd_text: str
    files: ChartFiles = field(repr=False, compare=False)

    @cached_property
    def crds(self) -> tuple[Manifest, ...]:
        """Those in the chart's crds folders, which are large, and so read only when asked for."""
        values = map(opened, objects_in(documents(self.crd_text)))
        sealed = (with_secret_data(value, lambda _: "") for value in values)
        return tuple(Manifest(value, value) for value in sealed)

    def definitions(self, kinds: Collection[tuple[str, str]] | None = None) -> list[Object]:
        """Its CRDs, from the crds folders and the templates: all, or those for these kinds."""
        values, text = [each.shown for each in (*self.objects, *self.hooks)], self.crd_text
        if text and (kinds is None or any(g and g in text and kind in text for g, kind in kinds)):
            values += self._in_crds_folders()
        crds = (value for value in values if value.get("kind") == CRD)
        return [crd for crd in crds if kinds is None or defined_kind(crd) in kinds]

    def _in_crds_folders(self) -> list[Object]:
        """These are cached by themselves: they run to megabytes, and no value changes them."""
        key = cache.key_of(self.crd_text)
        crds: list[Object] | None = cache.load_data(_CACHE, key)
        if crds is None:
            crds = [each.value for each in self.crds if each.id.kind == CRD]
            cache.store_data(_CACHE, key, crds)
        return crds


Outcome = Rendered | Unrendered

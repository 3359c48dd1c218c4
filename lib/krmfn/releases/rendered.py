"""The manifests that Helm renders for a release, or why it could not render them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal

from krmfn.core import cache
from krmfn.helm.capabilities import AskedApis
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.lookups import Lookup
from krmfn.helm.output import documents, is_hook_of, objects_in, split
from krmfn.helm.values.layers import Layer
from krmfn.kube.crds import CRD, defined_kind
from krmfn.kube.manifests import Manifest, Object, with_decoded_data, with_secret_data
from krmfn.releases.existing import Answer

_CACHE = "crds-3"
_GROUP = re.compile(r"""group["']?\s*:\s*["']?([\w-]+\.[\w.-]+)""")

Reason = Literal[
    "version-missing",  # the repository answered, and has no such chart or version
    "repository-down",  # unreachable, or it refused, or it sent something damaged
    "offline",  # --offline is set, and the chart is not in the cache
    "chart-unknown",  # its source or Catalog is not in view, or is of a kind that is not fetched
    "layer-unknown",  # Helm failed, perhaps only for lack of a layer that cannot be read
    "program-missing",  # no Helm at all, or no kustomize for a post-renderer
    "limit-exceeded",  # Helm took too long, or printed too much
    "schema-rejected",
    "template-failed",  # a template or a post-renderer failed
]


@dataclass(frozen=True)
class Unrendered:
    reason: Reason
    message: str  # safe to show
    files: ChartFiles | None = field(default=None, repr=False, compare=False)  # once fetched
    failed_at_lookup: bool = False  # the failing template uses `lookup`, which needs a cluster
    asked: AskedApis = field(default=AskedApis(), compare=False)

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
    missing_helm: int | None  # the major version that was needed, if it is not installed
    gaps: tuple[Layer, ...]  # the layers that it was rendered without
    uses_lookup: bool  # it finds nothing, unless the job said what exists
    uses_capabilities: bool
    schema_checked: bool  # False if the schema needs the network, or a layer is missing
    objects: tuple[Manifest, ...]
    hooks: tuple[Manifest, ...]
    tests: tuple[Manifest, ...]
    crd_text: str
    files: ChartFiles = field(repr=False, compare=False)
    asked: AskedApis = field(default=AskedApis(), compare=False)
    cache_key: str = field(default="", compare=False)  # empty if the cache may not keep it
    lookups: tuple[Answer, ...] | None = None  # None if `lookup` was not served
    is_install_instead: bool = False  # only where `lookup` was served: the upgrade failed

    @property
    def open_lookups(self) -> list[Lookup]:
        """The served lookups that the real cluster may answer otherwise."""
        return [each.lookup for each in self.lookups or () if not each.is_certain]

    @property
    def helm_warning(self) -> str:
        """What to say if `missing_helm` is set."""
        return (
            f"its controller renders with Helm {self.missing_helm}, but only Helm {self.helm} is "
            f"installed, which may give another result; add helm{self.missing_helm} to the PATH"
        )

    @cached_property
    def crds(self) -> tuple[Manifest, ...]:
        """The objects in the chart's crds folders. They are large, so they are parsed on demand."""
        values = map(with_decoded_data, objects_in(documents(self.crd_text)))
        sealed = (with_secret_data(value, lambda _: "") for value in values)
        return tuple(Manifest(value, value) for value in sealed)

    def hooks_of(self, action: Literal["install", "upgrade"]) -> list[Manifest]:
        return [hook for hook in self.hooks if is_hook_of(action, hook.value)]

    def definitions(
        self, is_wanted: Callable[[str], bool], *, templated: bool = True
    ) -> list[Object]:
        """Its CRDs of the wanted groups: those of the crds folders, and the `templated` ones."""
        values = [each.shown for each in (*self.objects, *self.hooks) if templated]
        for text, groups in _crd_documents(self.crd_text):
            values += _objects_in(text) if any(map(is_wanted, groups)) else ()
        return [v for v in values if v.get("kind") == CRD and is_wanted(defined_kind(v)[0])]


Outcome = Rendered | Unrendered


@lru_cache(maxsize=256)
def _crd_documents(text: str) -> list[tuple[str, set[str]]]:
    """Each document, and the words in it that may be its group."""
    return [(document, set(_GROUP.findall(document))) for document in split(text)]


@lru_cache(maxsize=4096)
def _objects_in(document: str) -> list[Object]:
    """A CRD has its own cache entry: it can be a megabyte, and values never matter to it."""
    crds: list[Object] | None = cache.load_data(_CACHE, key := cache.key_of(document))
    if crds is None:
        crds = [value for value in objects_in([document]) if value.get("kind") == CRD]
        cache.store_data(_CACHE, key, crds)
    return crds

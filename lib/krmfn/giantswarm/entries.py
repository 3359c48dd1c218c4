"""The AppCatalogEntries in view: what each chart version restricts, and what is newer.

    use = releases.uses.ChartUses(resources, variables).of(app_or_release)
    entry = use and Entries(resources).find(use)

Not every version has an entry. To know whether a version exists, use `catalog_status.Listings`.
"""

from collections.abc import Iterable
from typing import NamedTuple

from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.variables import has_placeholder
from krmfn.giantswarm.app import GROUP, TEAM_LABEL, Reference
from krmfn.giantswarm.chart_use import CatalogRef, ChartUse
from krmfn.helm.versions import LEVELS, Level, Version, bare, is_exact, parse_version, resolve

KIND = "AppCatalogEntry"
_NEWER_TEAM_KEY = "io.giantswarm.application.team"


class Restrictions(Model):
    cluster_singleton: bool = False
    namespace_singleton: bool = False
    fixed_namespace: str = ""
    gpu_instances: bool = False
    compatible_providers: tuple[str, ...] = ()

    def allows_provider(self, provider: str | None) -> bool:
        """An unknown provider is allowed."""
        allowed = self.compatible_providers
        return not provider or not allowed or provider in allowed

    def allows_namespace(self, namespace: str) -> bool:
        """For the namespace that the chart is installed into. A placeholder is not judged."""
        return self.fixed_namespace in ("", namespace) or has_placeholder(namespace)

    def allows_second(self, *, in_same_namespace: bool) -> bool:
        """Whether one cluster may hold another release of the chart."""
        return not self.cluster_singleton and not (self.namespace_singleton and in_same_namespace)


class _Spec(Model):
    app_name: str
    version: str
    catalog: Reference
    restrictions: Restrictions = Restrictions()


class Entry(NamedTuple):
    version: str
    restrictions: Restrictions
    item: Resource


def team_of(item: Resource) -> str | None:
    notes = item.annotations
    return item.labels.get(TEAM_LABEL) or notes.get(TEAM_LABEL) or notes.get(_NEWER_TEAM_KEY)


class Entries:
    """An index of the entries in view, built once. Raises if an entry is malformed."""

    def __init__(self, resources: ResourceList) -> None:
        self._index: dict[tuple[str, str], dict[str, dict[str, Entry]]] = {}
        for item in resources.in_view(KIND, group=GROUP):
            spec = item.read(_Spec)
            entry = Entry(spec.version, spec.restrictions, item)
            by_namespace = self._index.setdefault((spec.catalog.name, spec.app_name), {})
            # kustomize may have moved the entry, and its Catalog with it.
            for namespace in {item.namespace, spec.catalog.namespace or item.namespace}:
                by_namespace.setdefault(namespace, {}).setdefault(bare(spec.version), entry)

    def of_chart(self, catalog: CatalogRef, chart: str) -> dict[str, Entry]:
        """The chart's entries, by their version without a leading `v`."""
        return catalog.choose(self._index.get((catalog.name, chart), {})) or {}

    def find(self, use: ChartUse) -> Entry | None:
        """The entry of the version in use. For a range, that of the newest version in it."""
        return use.choose(self.of_chart(use.catalog, use.chart))


def newer_versions(
    current: str, offered: Iterable[str], *, prereleases: bool = False
) -> dict[Level, list[Version]]:
    """The versions above `current` (for a range, its newest match), by level and newest first."""
    texts = list(offered)
    base = parse_version(current if is_exact(current) else resolve(current, texts) or "")
    if base is None:
        return {}
    newer: dict[Level, list[Version]] = {level: [] for level in LEVELS}
    for version in sorted(filter(None, map(parse_version, texts)), reverse=True):
        if (level := version.level_above(base)) and (prereleases or not version.prerelease):
            newer[level].append(version)
    return {level: versions for level, versions in newer.items() if versions}

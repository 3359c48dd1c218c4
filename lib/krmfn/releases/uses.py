"""Which catalog, chart and version an App or a HelmRelease refers to."""

import os
from collections.abc import Mapping
from functools import cached_property

from krmfn.core import annotations
from krmfn.core.generated import generator_of, has_origin_kind
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.variables import substitute
from krmfn.errors import KrmError
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import app
from krmfn.giantswarm.app import AppSpec, read_spec
from krmfn.giantswarm.catalog import catalog_of
from krmfn.giantswarm.chart_use import CatalogRef, ChartUse
from krmfn.giantswarm.cluster_release import is_cluster_chart
from krmfn.giantswarm.installation import installation_of
from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm.versions import is_exact
from krmfn.releases.catalogs import CatalogIndex


class ChartUses:
    """Make one for a run. `variables` fill in placeholders; those that remain stay in the text."""

    def __init__(self, resources: ResourceList, variables: Mapping[str, str] | None = None) -> None:
        self._resources = resources
        self._variables = variables or {}

    def of(self, item: Resource) -> ChartUse | None:
        """For an App or HelmRelease. None if it is partial, or nothing in view names its chart."""
        try:
            if item.kind == helmrelease.KIND:
                return self._of_release(item)
            return self.of_app(item, read_spec(item))
        except KrmError:
            return None

    def as_admitted(self, app: Resource, options: PlatformOptions) -> ChartUse | None:
        """For an App, with the version that admission or `options` give it in place of its own.

        The version is None if it is not known.
        """
        try:
            spec = read_spec(app)
            if options.versions or is_cluster_chart(spec) or not is_exact(spec.version):
                installation = installation_of(app, self._resources, options, Results())
                use = self.of_app(app, installation.spec)
                return use if installation.version else use._replace(version=None)
            return self.of_app(app, spec)
        except KrmError:
            return None

    def of_app(self, app: Resource, spec: AppSpec) -> ChartUse:
        """For an App with the given spec, such as the one that admission makes of it."""
        name, namespace = self._filled(spec.catalog), self._filled(spec.catalog_namespace)
        named = spec.model_copy(update={"catalog": name, "catalog_namespace": namespace})
        catalog = catalog_of(app, named, self._resources, Results())
        item = catalog.item if catalog else None
        reference = CatalogRef(item.name, item.namespace) if item else CatalogRef(name, namespace)
        chart, version = self._filled(spec.name), self._filled(spec.version)
        return ChartUse(reference, chart, version, app, "spec.version", item)

    def _of_release(self, release: Resource) -> ChartUse | None:
        found = sources.chart_source(release, self._resources)
        source = found.item and self._nearest(found.item, release)
        if source is not found.item:
            found = sources.described(release, found.reference, source)
        if not found.chart or not found.version_holder:
            return None
        if found.reference.kind not in (sources.HELM_REPOSITORY, sources.OCI_REPOSITORY):
            return None
        named = self._catalogs.label_of(release, source)
        catalog = self._catalogs.find(named, found.repository_url)
        label, provider = named.name, catalog.item if catalog else None
        if provider:
            reference = CatalogRef(provider.name, provider.namespace)
        elif source and not (label and generator_of(source)):
            provider, reference = source, self._as_catalog(source)
        elif label:
            reference = named
        else:
            reference = CatalogRef(found.reference.name, found.reference.namespace)
        version = found.version and self._filled(found.version)
        holder, field = found.version_holder, found.version_field
        return ChartUse(
            reference, self._filled(found.chart), version, holder, field, provider, source
        )

    def _nearest(self, source: Resource, release: Resource) -> Resource:
        """The same-named source nearest to the release's file. Each cluster may have its own."""
        if not release.source:
            return source
        nearby = (self._sources.get((source.id, place)) for place in _places(release))
        return next(filter(None, nearby), source)

    @cached_property
    def _sources(self) -> dict[tuple[ResourceId, str], Resource]:
        """The first source of each name in each file and folder."""
        found: dict[tuple[ResourceId, str], Resource] = {}
        for kind in (sources.HELM_REPOSITORY, sources.OCI_REPOSITORY):
            for source in self._resources.in_view(kind, group=sources.GROUP):
                for place in _places(source):
                    found.setdefault((source.id, place), source)
        return found

    def _as_catalog(self, source: Resource) -> CatalogRef:
        """Names a source as a catalog: by its name, prefixed with its kind if the name is taken."""
        is_taken = any(
            (each.name, each.namespace) == (source.name, source.namespace)
            for each in self._catalogs.all
        )
        if source.kind == sources.OCI_REPOSITORY:
            namesake = ResourceId(
                sources.GROUP, sources.HELM_REPOSITORY, source.namespace, source.name
            )
            is_taken = is_taken or namesake in self._helm_repositories
        prefix = f"{source.kind.lower()}-" if is_taken else ""
        return CatalogRef(prefix + source.name, source.namespace)

    @cached_property
    def _helm_repositories(self) -> set[ResourceId]:
        found = self._resources.in_view(sources.HELM_REPOSITORY, group=sources.GROUP)
        return {source.id for source in found}

    @cached_property
    def _catalogs(self) -> CatalogIndex:
        return CatalogIndex(self._resources, self._variables)

    def _filled(self, text: str) -> str:
        return substitute(text, self._variables)


def _places(item: Resource) -> list[str]:
    """Its file, and each folder above that."""
    places = [item.source or ""]
    while (folder := os.path.dirname(places[-1])) != places[-1]:
        places.append(folder)
    return places


def follows_app(release: Resource, resources: ResourceList) -> bool:
    """Whether app-to-helmrelease rewrites this HelmRelease from its App in each run."""
    if release.kind != helmrelease.KIND or not has_origin_kind(release, app.KIND):
        return False
    if annotations.OWNED_FIELDS not in release.annotations:
        return False
    followed = resources.find(app.KIND, release.name, release.namespace, group=app.GROUP)
    return not (followed and followed.is_skipped)

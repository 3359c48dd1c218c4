"""Apps and HelmReleases as one kind of thing: a chart that is installed somewhere."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from krmfn.core.overrides import for_item
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.errors import KrmError
from krmfn.flux import helmrelease
from krmfn.flux.helmrelease import ReleaseIdentity
from krmfn.flux.values import release_values
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import idle
from krmfn.giantswarm.chart_use import ChartUse
from krmfn.giantswarm.installation import Installation, installation_of
from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm.values.layers import Effective
from krmfn.releases.clusters import Kubeconfig, kubeconfig_of
from krmfn.releases.identity import identity_of_app
from krmfn.releases.uses import ChartUses

_KINDS = ((apps.GROUP, apps.KIND), (helmrelease.GROUP, helmrelease.KIND))


@dataclass(frozen=True, slots=True, eq=False)
class Release:
    item: Resource
    id: ResourceId
    identity: ReleaseIdentity
    cluster: Kubeconfig | None  # None for the cluster that holds the object
    use: ChartUse | None
    effective: Effective
    installation: Installation | None = None  # only for an App

    @property
    def helm_release(self) -> tuple[object, ...] | None:
        """A key that is equal for two objects that would manage the same Helm release."""
        name, storage = self.identity.release_name, self.identity.storage_namespace
        return (self.cluster, storage, name) if name else None

    @property
    def namespace_field(self) -> str:
        return "spec.namespace" if self.installation else "spec.targetNamespace"

    @property
    def chart_field(self) -> str:
        if self.installation:
            return "spec.name"
        return "spec.chartRef" if self.item.has("spec.chartRef") else "spec.chart"


class ReleaseReader:
    """Reads releases. `read` reports in `results` whatever it cannot work out about one."""

    def __init__(self, resources: ResourceList, options: PlatformOptions) -> None:
        self._resources = resources
        self._options = options
        self._uses = ChartUses(resources)
        self._by_chart: dict[tuple[str, str, str], ChartUse] = {}

    def read(self, item: Resource, results: Results) -> Release:
        if item.kind == helmrelease.KIND:
            return self._helm_release(item, results)
        installation = installation_of(
            item, self._resources, for_item(self._options, item), results
        )
        spec = installation.spec
        chart = (spec.catalog, spec.catalog_namespace, spec.name)
        if chart not in self._by_chart:  # its catalog need not be found for each App
            self._by_chart[chart] = self._uses.of_app(item, spec)
        version = spec.version if installation.version else None
        return Release(
            item,
            item.id,
            identity_of_app(installation),
            kubeconfig_of(item, installation),
            self._by_chart[chart]._replace(version=version, version_holder=item),
            installation.effective,
            installation,
        )

    def read_quietly(self, items: Iterable[Resource]) -> list[Release]:
        """Reads releases without reporting their faults, and skips those that cannot be read."""
        found = []
        for item in items:
            try:
                found.append(self.read(item, Results()))
            except KrmError:
                continue
        return found

    def _helm_release(self, item: Resource, results: Results) -> Release:
        effective = release_values(item, self._resources.find, results)
        use = self._uses.of(item)
        identity = helmrelease.identity(item, use.chart if use else None)
        return Release(item, item.id, identity, kubeconfig_of(item), use, effective)


def is_release(item: Resource | ResourceId) -> bool:
    """Whether it is an App or a HelmRelease."""
    return (item.group, item.kind) in _KINDS


def successors(releases: Iterable[Release]) -> dict[Release, Release]:
    """Maps each idle or local-config App to the HelmRelease that takes over its release."""
    app_releases, by_name, by_release = [], {}, {}
    for release in reversed(list(releases)):
        if release.installation:
            app_releases.append(release)
        else:
            by_name[release.id.namespace, release.id.name] = release
            if release.helm_release:
                by_release[release.helm_release] = release
    found = {}
    for app in reversed(app_releases):
        successor = by_name.get((app.id.namespace, app.id.name))
        successor = by_release.get(app.helm_release or ()) or successor
        if successor and (why_idle(app.item) or app.item.is_local_config):
            found[app] = successor
    return found


def why_idle(item: Resource) -> str | None:
    """Why no controller deploys changes to an App or HelmRelease, in one word."""
    if item.kind == apps.KIND:
        return idle.why_idle(item)
    return "suspended" if item.get("spec.suspend") is True else None


def is_uninstalled_with(item: Resource, charts: Sequence[Resource] = ()) -> bool:
    """Whether deleting an App or HelmRelease uninstalls its release."""
    if item.kind == apps.KIND:
        return idle.why_deletion_uninstalls(item, charts) is not None
    return not why_idle(item)

"""For each pinned version, the newest that its restrictions allow."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from krmfn.core import annotations
from krmfn.core.generated import generator_of
from krmfn.core.packages import setter_on
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.flux import helmrelease, sources
from krmfn.flux.helmrelease import text_at
from krmfn.flux.image_automation import marker_on
from krmfn.giantswarm import app, handover
from krmfn.giantswarm.chart_use import ChartUse
from krmfn.giantswarm.entries import Restrictions
from krmfn.helm.versions import LEVELS, Level, bare, is_exact
from krmfn.releases.clusters import Kubeconfig, kubeconfig_of, served_cluster
from krmfn.releases.upgrades import AvailableVersions, ReleaseVersions

AUTOMATED = "Flux's image automation sets it"

_ChartInCluster = tuple[str, Kubeconfig | None]


class Upgrade(NamedTuple):
    holder: Resource  # the App, the HelmRelease or its OCIRepository
    field: str
    before: str
    after: str

    def skip(self, obstacle: str, results: Results) -> None:
        message = f"not upgraded to {self.after}: {obstacle}"
        results.warning(message, self.holder, field=self.field, code="upgrade-skipped")

    def report(self, results: Results) -> None:
        message = f"{self.before} is now {self.after}"
        results.info(message, self.holder, field=self.field, code="upgraded")


class UpgradeChooser:
    def __init__(
        self, releases: Sequence[ReleaseVersions], resources: ResourceList, provider: str | None
    ) -> None:
        self._releases = releases
        self._resources = resources
        self._results = resources.results
        self._provider = provider
        # An App and its HelmRelease share a name, and count as one.
        namespaces: dict[_ChartInCluster, dict[tuple[str, str], str]] = {}
        for release, use, _ in releases:
            if use:
                installed = namespaces.setdefault((use.chart, _cluster(release)), {})
                installed[release.namespace, release.name] = _target_namespace(release)
        self._installed = {place: Counter(each.values()) for place, each in namespaces.items()}

    def choose(self, level: Level, wanted: Collection[ReleaseVersions]) -> Iterator[Upgrade]:
        """Releases that share an OCIRepository move together, or not at all."""
        chosen = {versions.release for versions in wanted}
        sharing: dict[Resource, list[ReleaseVersions]] = {}
        for versions in self._releases:
            if versions.use:
                sharing.setdefault(versions.use.version_holder, []).append(versions)
        for group in sharing.values():
            _, use, available = group[0]
            if use and available and any(each.release in chosen for each in group):
                yield from self._upgrade([each.release for each in group], use, available, level)

    def _upgrade(
        self, releases: list[Resource], use: ChartUse, available: AvailableVersions, level: Level
    ) -> Iterator[Upgrade]:
        steps = LEVELS[LEVELS.index(level) :: -1]
        candidates = [version.text for step in steps for version in available.newer.get(step, ())]
        if not candidates:
            return
        holder, field = use.version_holder, use.version_field
        if obstacle := self._obstacle(releases, use):
            Upgrade(holder, field, "", candidates[0]).skip(obstacle, self._results)
            return
        if not (version := self._allowed(candidates, releases, use, available)):
            return
        if bare(version) not in available.entries:
            self._results.warning(
                f"{use.chart} {version} has no entry in view, so its restrictions were not "
                "checked; run discover-catalog and then validate-app",
                holder,
                code="upgrade-unchecked",
            )
        before = text_at(holder, field)
        if use.source is None or use.source is not use.provider:
            # A Catalog's index may have the `v` that its registry's tags lack, or the reverse.
            if before.startswith("v"):
                version = f"v{bare(version)}"
            elif holder.kind != app.KIND:
                version = bare(version)
        if holder.kind == sources.OCI_REPOSITORY and field.endswith(".tag"):
            version = sources.oci_tag(version)
        yield Upgrade(holder, field, before, version)

    def _obstacle(self, releases: list[Resource], use: ChartUse) -> str | None:
        holder = use.version_holder
        typed = text_at(holder, use.version_field).replace("_", "+")
        if not is_exact(use.version or ""):
            return "its version is a range, which Flux follows by itself"
        if typed != use.version:
            return "its version is set elsewhere"
        if holder not in self._resources:
            return "it is only given"
        if annotations.OWNED_FIELDS in holder.annotations:
            return f"{generator_of(holder)} rewrites it from its origin when it runs"
        if holder.get("spec.ref.digest"):
            return "it also pins a digest, which wins over the tag"
        if marker_on(holder, use.version_field):
            return AUTOMATED
        if setter_on(holder, use.version_field):
            return "a kpt setter sets it; change the setter's value"
        for item in (holder, *releases):
            if item.is_skipped or item.is_encrypted:
                return f"{item} is {'skipped' if item.is_skipped else 'encrypted'}"
        if any(map(self._awaits_adoption, releases)):
            return "its handover is at stage 1, and adoption must not change what runs"
        return None

    def _awaits_adoption(self, release: Resource) -> bool:
        successor = release
        if release.kind == app.KIND and handover.is_cordoned_by_us(release):
            kind, group = helmrelease.KIND, helmrelease.GROUP
            found = self._resources.find(kind, release.name, release.namespace, group=group)
            successor = found or release
        return successor.annotations.get(handover.STAGE) == handover.SUSPENDED

    def _allowed(
        self,
        candidates: list[str],
        releases: list[Resource],
        use: ChartUse,
        available: AvailableVersions,
    ) -> str | None:
        """The first allowed candidate. After one is excluded, any without an entry is skipped.

        Such a version's restrictions are unknown, and probably exclude it too.
        """
        now = available.current.restrictions if available.current else Restrictions()
        excluded: dict[str, str] = {}
        chosen = None
        for version in candidates:
            entry = available.entries.get(bare(version))
            causes = [
                self._exclusion(entry.restrictions, now, release, use.chart)
                for release in releases
                if entry
            ]
            if cause := next(filter(None, causes), None):
                excluded[version] = cause
            elif entry or not excluded:
                chosen = version
                break
        if excluded:
            first, cause = next(iter(excluded.items()))
            message = f"skipped {listed(list(excluded))}: {use.chart} {first} {cause}"
            self._results.warning(message, use.version_holder, code="upgrade-restricted")
        return chosen

    def _exclusion(
        self, restrictions: Restrictions, now: Restrictions, release: Resource, chart: str
    ) -> str | None:
        namespace = _target_namespace(release)
        if not restrictions.allows_namespace(namespace):
            return f"must be installed in the namespace {restrictions.fixed_namespace}"
        providers = restrictions.compatible_providers
        if not restrictions.allows_provider(self._provider):
            return f"runs only on {listed(providers)}"
        runs_on = set(now.compatible_providers)
        if providers and not self._provider and not (runs_on and runs_on <= set(providers)):
            return f"runs only on {listed(providers)}; say which you have with --provider"
        installed = self._installed[chart, _cluster(release)]
        is_beside = installed[namespace] > 1
        if installed.total() > 1 and not restrictions.allows_second(in_same_namespace=is_beside):
            scope = "cluster" if restrictions.cluster_singleton else "namespace"
            return f"may be installed only once in a {scope}"
        return None


def _target_namespace(release: Resource) -> str:
    if release.kind == app.KIND:
        return text_at(release, "spec.namespace")
    return helmrelease.identity(release, None).target_namespace or ""


def _cluster(release: Resource) -> Kubeconfig | None:
    return served_cluster(release, kubeconfig_of(release))

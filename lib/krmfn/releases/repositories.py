"""Getting the chart that a release would get, from a Catalog or from a Flux source."""

from collections.abc import Mapping, Sequence
from copy import copy
from threading import RLock
from typing import Self

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.urls import FOLDER, is_oci
from krmfn.core.variables import has_placeholder, substitute
from krmfn.flux import sources
from krmfn.flux.helmrelease import text_at
from krmfn.flux.sources import ChartSource
from krmfn.helm.fetch import choice, limits
from krmfn.helm.fetch.access import Access, Connection
from krmfn.helm.fetch.errors import FetchError, NoSuchChartError, NotCachedError
from krmfn.helm.fetch.http import Http
from krmfn.helm.fetch.index import IndexRepository
from krmfn.helm.fetch.oci import OciRepository
from krmfn.helm.fetch.parallel import Once
from krmfn.helm.fetch.repository import Fetched, Repository
from krmfn.helm.fetch.store import CachingStore, FolderStore, OfflineStore, Store
from krmfn.releases.access import AccessFinder

_UNCACHED, _FOR_FOLDERS = Store(), FolderStore()


class Repositories:
    """A context manager. Make one for a run: each index and chart is fetched once.

        with Repositories(resources, variables) as repositories:
            chart = repositories.of_catalog(catalog.urls, "trivy", "0.14.2")

    Any thread may call it. It raises NoSuchChartError where the user named something that does not
    exist, NotCachedError if `offline`, and another FetchError where nothing can be said.
    """

    def __init__(
        self,
        resources: ResourceList,
        variables: Mapping[str, str] | None = None,
        timeout: float = limits.TIMEOUT_SECONDS,
        *,
        offline: bool = False,
    ) -> None:
        self._timeout = timeout
        self._offline = offline
        self._store = OfflineStore() if offline else CachingStore()
        self._lock = RLock()  # also around reading resources, which parse themselves on first use
        self._connections: dict[Connection, Http] = {}
        self._opened: dict[tuple[Access, Store], Repository] = {}
        self._once = Once()
        self._use_resources(resources, variables)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for http in self._connections.values():
            http.close()

    def for_cluster(
        self, resources: ResourceList, variables: Mapping[str, str] | None = None
    ) -> Self:
        """A copy that uses one cluster's Secrets and variables, and shares what was fetched."""
        other = copy(self)
        other._use_resources(resources, variables)
        return other

    def of_catalog(self, urls: Sequence[str], chart: str, version: str) -> Fetched:
        """From the first of a Catalog's repositories that has it, as on the App platform."""
        return self._of_catalog(urls, chart, version, self._store)

    def archive(self, urls: Sequence[str], chart: str, version: str) -> bytes:
        """Like `of_catalog`, but only the archive, and without the cache. Functions use this."""
        return self._of_catalog(urls, chart, version, _UNCACHED).archive

    def of_source(self, found: ChartSource) -> Fetched:
        """Fetches the chart that source-controller would choose."""
        with self._lock:
            source, chart, version = self._resolved_source(found)
            repository = self._open(sources.repository_url(source), source, self._store)
            wanted = wanted_by(source, chart, version, self._variables)
        return self._pull(repository, wanted)

    def dependency(self, url: str, chart: str, version: str) -> bytes:
        """The archive of a dependency that a chart in git names."""
        wanted = choice.Wanted(chart, version, "HelmRepository")
        return self._pull(self._open(url, None, self._store), wanted).archive

    def open(self, url: str, owner: Resource | None = None) -> Repository:
        """Opens a Catalog's or source's repository without the cache, to see what it serves now."""
        return self._open(url, owner, _UNCACHED)

    def _use_resources(self, resources: ResourceList, variables: Mapping[str, str] | None) -> None:
        self._resources = resources
        self._variables = variables or {}
        self._access_finder = AccessFinder(resources, self._variables)

    def _open(self, url: str, owner: Resource | None, store: Store) -> Repository:
        with self._lock:
            access = self._access_finder.find(url, owner)
            if access.url.startswith(FOLDER) and store is not _UNCACHED:
                store = _FOR_FOLDERS
            if (access, store) not in self._opened:
                unused = Http(self._timeout, access.connection, offline=self._offline)
                http = self._connections.setdefault(access.connection, unused)
                kind = OciRepository if is_oci(access.url) else IndexRepository
                self._opened[access, store] = kind(access, http, store)
            return self._opened[access, store]

    def _of_catalog(self, urls: Sequence[str], chart: str, version: str, store: Store) -> Fetched:
        chart, version = (substitute(text, self._variables) for text in (chart, version))
        wanted = choice.Wanted(chart, version, "App")
        errors = []
        for url in urls:
            try:
                return self._pull(self._open(url, None, store), wanted)
            except FetchError as error:
                errors.append(error)
        # A repository that could not be asked may have what the others lack.
        other_errors = {type(error) for error in errors} - {NoSuchChartError}
        kind = NotCachedError if NotCachedError in other_errors else FetchError
        cause = "; ".join(error.message for error in errors) or "its catalog has no URL"
        message = f"{chart} {version} cannot be fetched: {cause}"
        raise NoSuchChartError(message) if errors and not other_errors else kind(message)

    def _resolved_source(self, found: ChartSource) -> tuple[Resource, str, str]:
        """The repository, chart and version, also where a HelmChart stands between."""
        reference, source, chart, version = found.reference, found.item, found.chart, found.version
        kind, name = reference.kind, reference.name
        if source and kind == sources.HELM_CHART:
            chart, version = text_at(source, "spec.chart"), sources.typed(source, "spec.version")
            kind, name = (text_at(source, f"spec.sourceRef.{key}") for key in ("kind", "name"))
            source = self._resources.find(kind, name, source.namespace, group=sources.GROUP)
        if kind not in (sources.HELM_REPOSITORY, sources.OCI_REPOSITORY):
            raise FetchError(f"its chart comes from the {kind} {name}, not from a chart repository")
        if source is None:
            raise FetchError(f"its source, {kind} {name}, is not in view; add it with --given")
        if not chart:
            raise NoSuchChartError("neither it nor its source names a chart")
        return source, chart, version or ""

    def _pull(self, repository: Repository, wanted: choice.Wanted) -> Fetched:
        if has_placeholder(str(wanted)):
            raise FetchError(f"{wanted} holds a placeholder; set it in the option vars")
        return self._once(choice.pull, repository, wanted)


def wanted_by(
    source: Resource | None, chart: str, version: str, variables: Mapping[str, str]
) -> choice.Wanted:
    """What a HelmRelease asks of its source. In a `ref`, a digest beats a range, and that a tag."""

    def field(path: str) -> str:
        return substitute(sources.typed(source, f"spec.{path}"), variables) if source else ""

    chart = substitute(chart, variables)
    if source is None or source.kind != sources.OCI_REPOSITORY:
        return choice.Wanted(chart, substitute(version, variables), "HelmRepository")
    layer = field("layerSelector.mediaType")
    if digest := field("ref.digest"):
        return choice.Wanted(chart, digest, "digest", layer=layer)
    if semver := field("ref.semver"):
        return choice.Wanted(chart, semver, "semver", field("ref.semverFilter"), layer)
    tag = field("ref.tag") or sources.DEFAULT_TAG
    return choice.Wanted(
        chart, tag if has_placeholder(tag) else tag.replace("_", "+"), "tag", layer=layer
    )

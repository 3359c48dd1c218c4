"""Querying one catalog's repositories. `Scan.run` runs in a thread, so it touches no resource."""

from functools import partial
from typing import Any, NamedTuple

from krmfn.core.urls import is_oci, is_under, shown
from krmfn.helm.chart_values import chart_values
from krmfn.helm.fetch.archive import read_chart
from krmfn.helm.fetch.choice import Wanted, chosen
from krmfn.helm.fetch.errors import BusyError, DeniedError, FetchError, NoSuchChartError
from krmfn.helm.fetch.oci import OciRepository
from krmfn.helm.fetch.parallel import Once, each
from krmfn.helm.fetch.repository import Listed, Repository, list_in, text_in
from krmfn.helm.versions import is_exact
from krmfn.releases.repositories import Repositories
from krmfn_functions.discover_catalog import retention
from krmfn_functions.discover_catalog.metadata import Metadata
from krmfn_functions.discover_catalog.request import CatalogRequest

Key = tuple[str, str]  # a chart and a version
Dates = dict[str, str]  # by version


class Described(NamedTuple):
    listed: Listed
    main: dict[str, Any] | FetchError  # main.yaml; empty if the chart has none


class _Served(NamedTuple):
    url: str
    version: str
    schema: dict[str, Any] | FetchError


class Scan:
    """Queries all of a catalog's repositories, and takes the entries from the first healthy one.

    A repository is healthy if it answers and serves each version in use that any of them lists. The
    later ones are queried too, because a Flux source may point to one of them.
    """

    def __init__(self, request: CatalogRequest, repositories: Repositories, once: Once) -> None:
        self.request = request
        self.faults: dict[str, FetchError] = {}  # by URL
        self.working: list[str] = []  # the healthy URLs, or else all that answer
        self.is_whole = True
        self.all_answered = True
        self.all_refused: FetchError | None = None
        self.refused: dict[str, FetchError] = {}  # by chart, if no repository would list it
        self.listings: dict[str, Dates] = {}
        self.latest: dict[str, str | None] = {}
        self.resolved: dict[Wanted, str] = {}  # the version that each range, tag or digest gives
        self.digests: dict[Key, dict[str, str]] = {}  # the digests in use, each with its URL
        self.schemas: dict[Key, dict[str, Any] | FetchError] = {}
        self.entries: dict[Key, Described | FetchError] = {}
        self._repositories: dict[str, Repository] = {}
        self._offers: dict[str, dict[str, Dates | FetchError]] = {}  # by URL and chart
        self._version_faults: dict[Wanted, dict[str, FetchError]] = {}  # the inner key is the URL
        self._once = once
        for url in request.urls:
            try:
                self._repositories[url] = repositories.open(url, request.provider)
            except FetchError as error:
                self.faults[url] = error

    def run(self, keep: int) -> None:
        self._ask()
        if not self._offers:
            return
        self._fetch_versions_in_use()
        healthy = [url for url in self._offers if url not in self.faults]
        self.working = healthy or list(self._offers)
        self._offers = {url: self._offers[url] for url in (*self.working, *self._offers)}
        charts = set(self.request.charts)
        if self.request.wants_all:
            charts |= self._ask_for_all(self.working[0])
        used = {(wanted.chart, version) for wanted, version in self.resolved.items()}
        kept = set(used)
        for chart in sorted({*charts, *self.request.chart_names}):
            by_age = retention.newest_first(self._listing(chart))
            self.latest[chart] = latest = retention.latest(by_age)
            if chart in charts:
                kept |= {(chart, version) for version in (*by_age[:keep], latest) if version}
        for chart, version in sorted(used):
            self.listings[chart].setdefault(version, "")
        self.entries = each(self._describe, sorted(kept))

    @property
    def failed(self) -> list[str]:
        """The URLs that sources should leave. A busy server is not a dead one."""
        return [
            url
            for url in self.request.urls
            if url not in self.working and not isinstance(self.faults.get(url), BusyError)
        ]

    @property
    def is_stale(self) -> bool:
        """Whether no repository gave a whole listing, so that the last run's objects must stay."""
        return not self.working or not self.is_whole

    def digest_error(self, wanted: Wanted) -> FetchError | None:
        """Return an error that leaves open whether a digest exists. No listing shows digests."""
        faults = self._version_faults[wanted].values() if wanted.rule == "digest" else ()
        return next((fault for fault in faults if not isinstance(fault, NoSuchChartError)), None)

    def fault_of(self, url: str, wanted: Wanted) -> FetchError | None:
        """Why Flux could not get a version in use from a repository that answered, if known."""
        if fault := self._version_faults.get(wanted, {}).get(url):
            return fault
        repository = self._repositories[url]
        version = chosen(repository, wanted, self._offered(url, wanted.chart))
        if version is None or isinstance(repository, OciRepository):
            return None
        # krmfn also looks for the archive beside the index, but Flux follows only the first link.
        links = list_in(repository.describe(wanted.chart, version).fields, "urls")
        link = shown(str(links[0])) if links else ""
        is_lost = not is_under(link, url) and any(is_under(link, each) for each in self.failed)
        if is_lost or is_oci(link):
            return FetchError(f"the index of {shown(url)} sends Flux to {link}, where it fails")
        return None

    def _ask(self) -> None:
        for url, offers in each(self._offers_of, self._repositories).items():
            if isinstance(offers, FetchError):
                self.faults[url] = offers
            else:
                self._offers[url] = offers
        truncated = [url for url in self._offers if not self._repositories[url].is_whole()]
        self.is_whole = not truncated or len(truncated) < len(self._offers)
        for url in truncated if self.is_whole else ():
            message = f"the index of {shown(url)} seems cut short (it lacks the field `generated`)"
            self.faults[url] = FetchError(message)
            del self._offers[url]
        self.all_answered = not self.faults

    def _offers_of(self, url: str) -> dict[str, Dates | FetchError]:
        repository = self._repositories[url]
        repository.connect()
        offers = each(partial(self._once, repository.versions), self.request.chart_names)
        errors = [offer for offer in offers.values() if isinstance(offer, FetchError)]
        for error in errors:
            # Registries also deny access to names that they lack, so only a denial of all is fatal.
            if not isinstance(error, DeniedError) or len(errors) == len(offers):
                raise error
        return offers

    def _ask_for_all(self, url: str) -> set[str]:
        repository, offers = self._repositories[url], self._offers[url]
        try:
            charts = set(repository.charts())
        except FetchError as error:
            self.all_refused = error
            return set()
        offers |= each(repository.versions, sorted(charts - offers.keys()))
        return charts

    def _offered(self, url: str, chart: str) -> Dates:
        offer = self._offers[url].get(chart)
        return offer if isinstance(offer, dict) else {}

    def _fetch_versions_in_use(self) -> None:
        faults = self._version_faults = {key: {} for key in sorted(self.request.versions)}
        fetched = each(lambda key: self._fetch(key, faults[key]), faults)
        for wanted, served in fetched.items():
            if isinstance(served, _Served):
                key = wanted.chart, served.version
                self.resolved[wanted], self.schemas[key] = served.version, served.schema
                self.faults = faults[wanted] | self.faults
                if wanted.rule == "digest":
                    self.digests.setdefault(key, {})[wanted.version] = served.url

    def _fetch(self, wanted: Wanted, faults: dict[str, FetchError]) -> _Served | None:
        """Fetch a schema from the first repository that serves the chart. None if none lists it."""
        holders = {}
        for url in self._offers:
            try:
                holders[url] = self._version_at(url, wanted)
            except FetchError as error:
                faults[url] = error
        for url, version in holders.items():
            name = wanted.version if wanted.rule == "digest" else version
            try:
                schema = self._once(_schema, self._repositories[url], wanted.chart, name)
                return _Served(url, version, schema)
            except FetchError as error:
                faults[url] = error
        return next((_Served(url, version, faults[url]) for url, version in holders.items()), None)

    def _version_at(self, url: str, wanted: Wanted) -> str:
        repository, offer = self._repositories[url], self._offers[url][wanted.chart]
        if isinstance(offer, FetchError):
            raise offer
        if wanted.rule == "digest" and isinstance(repository, OciRepository):
            listed = self._once(repository.describe, wanted.chart, wanted.version)
            version: str | None = text_in(listed.fields, "version")
        else:
            version = chosen(repository, wanted, offer)
        if not version:
            raise NoSuchChartError(f"{shown(url)} lacks {wanted}")
        return version

    def _listing(self, chart: str) -> Dates:
        offers = [offers[chart] for offers in self._offers.values() if chart in offers]
        answers = [_versions_among(offer) for offer in offers if isinstance(offer, dict)]
        if not answers:
            self.refused[chart] = next(offer for offer in offers if isinstance(offer, FetchError))
            return {}
        self.listings[chart] = next(filter(None, answers), {})
        return self.listings[chart]

    def _describe(self, key: Key) -> Described:
        for digest, url in self.digests.get(key, {}).items():
            listed, main = self._once(_described, self._repositories[url], (key[0], digest), True)
            return Described(listed._replace(version=key[1]), main)
        errors = []
        for url in self._offers:
            if key[1] in self._offered(url, key[0]):
                try:
                    return self._once(_described, self._repositories[url], key, key in self.schemas)
                except FetchError as error:
                    errors.append(error)
        raise errors[0]


def _schema(repository: Repository, chart: str, version: str) -> dict[str, Any]:
    archive = repository.archive(chart, version)
    what = f"{chart} {version} from {shown(repository.url)}"
    return chart_values(read_chart(archive, what), what)


def _described(repository: Repository, key: Key, is_used: bool) -> Described:
    """Describe a version. For one in use, try main.yaml even if no annotation links to it."""
    listed = repository.describe(*key)
    link = Metadata(listed.fields).get("metadata")
    try:
        return Described(listed, repository.metadata(listed, link) if link or is_used else {})
    except FetchError as error:
        return Described(listed, error if link else {})


def _versions_among(offer: Dates) -> Dates:
    """Drop a registry's tags that are not versions, such as signatures, branches and `latest`."""
    return {tag: date for tag, date in offer.items() if date or is_exact(tag)}

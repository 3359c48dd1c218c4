"""Asking one catalog's repositories. It runs in a thread, so it touches no resource."""

from functools import partial
from typing import Any, NamedTuple

from krmfn.helm.fetch.errors import DeniedError, FetchError
from krmfn.helm.fetch.parallel import Once, each
from krmfn.helm.fetch.repository import Listed, Repository
from krmfn.helm.fetch.urls import shown
from krmfn.helm.versions import is_exact, resolve
from krmfn.releases.repositories import Repositories
from krmfn_functions.discover_catalog import trimming
from krmfn_functions.discover_catalog.demand import Demand
from krmfn_functions.discover_catalog.metadata import Metadata
from krmfn_functions.discover_catalog.schema import chart_values

Key = tuple[str, str]  # a chart and a version
Dates = dict[str, str]  # by version


class Described(NamedTuple):
    listed: Listed
    main: dict[str, Any] | FetchError  # main.yaml; empty if the chart has none


class Survey:
    """Every repository is asked, since a source may prefer a later one. The first sound one counts.

    A sound repository answers, and serves each version in use that any of them lists.
    """

    def __init__(self, demand: Demand, repositories: Repositories, once: Once) -> None:
        self.demand = demand
        self.faults: dict[str, FetchError] = {}  # by URL
        self.working: list[str] = []  # the sound ones, or else all that answer
        self.is_whole = True
        self.is_everything_heard = True
        self.all_refused: FetchError | None = None
        self.refused: dict[str, FetchError] = {}  # by chart, where no repository answered for it
        self.listings: dict[str, Dates] = {}
        self.latest: dict[str, str | None] = {}
        self.resolved: dict[Key, str] = {}  # the version that each one in use stands for
        self.schemas: dict[Key, dict[str, Any] | FetchError] = {}
        self.entries: dict[Key, Described | FetchError] = {}
        self._repositories: dict[str, Repository] = {}
        self._offers: dict[str, dict[str, Dates | FetchError]] = {}  # by URL and chart
        self._version_faults: dict[Key, dict[str, FetchError]] = {}  # the inner key is the URL
        self._once = once
        for url in demand.urls:
            try:
                self._repositories[url] = repositories.open(url, demand.provider)
            except FetchError as error:
                self.faults[url] = error

    def run(self, keep: int) -> None:
        self._ask()
        if not self._offers:
            return
        self._fetch_versions_in_use()
        sound = [url for url in self._offers if url not in self.faults]
        self.working = sound or list(self._offers)
        self._offers = {url: self._offers[url] for url in (*self.working, *self._offers)}
        charts = set(self.demand.charts)
        if self.demand.wants_all:
            charts |= self._ask_for_all(self.working[0])
        chosen = {(chart, version) for (chart, _), version in self.resolved.items()}
        for chart in sorted({*charts, *self.demand.sought}):
            by_age = trimming.newest_first(self._listing(chart))
            self.latest[chart] = latest = trimming.latest(by_age)
            if chart in charts:
                chosen |= {(chart, version) for version in (*by_age[:keep], latest) if version}
        for (chart, _), version in self.resolved.items():
            self.listings[chart].setdefault(version, "")
        self.entries = each(self._describe, sorted(chosen))

    def fault_of(self, url: str, key: Key) -> FetchError | None:
        """Why a repository that answered cannot serve a version in use, if that is known."""
        return self._version_faults.get(key, {}).get(url)

    def _ask(self) -> None:
        for url, offers in each(self._offers_of, self._repositories).items():
            if isinstance(offers, FetchError):
                self.faults[url] = offers
            else:
                self._offers[url] = offers
        doubtful = [url for url in self._offers if not self._repositories[url].is_whole()]
        self.is_whole = not doubtful or len(doubtful) < len(self._offers)
        for url in doubtful if self.is_whole else ():
            message = f"the index of {shown(url)} seems cut short: it has no `generated`"
            self.faults[url] = FetchError(message)
            del self._offers[url]
        self.is_everything_heard = not self.faults

    def _offers_of(self, url: str) -> dict[str, Dates | FetchError]:
        repository = self._repositories[url]
        repository.connect()
        offers = each(partial(self._once, repository.versions), self.demand.sought)
        errors = [offer for offer in offers.values() if isinstance(offer, FetchError)]
        for error in errors:
            # A refusal of only some charts may just mean that their names are unknown there.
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
        faults = self._version_faults = {key: {} for key in sorted(self.demand.versions)}
        fetched = each(lambda key: self._fetch(key, faults[key]), faults)
        for key, outcome in fetched.items():
            if isinstance(outcome, tuple):
                self.resolved[key], self.schemas[key[0], outcome[0]] = outcome
                self.faults = faults[key] | self.faults

    def _fetch(
        self, key: Key, faults: dict[str, FetchError]
    ) -> tuple[str, dict[str, Any] | FetchError] | None:
        """The version that is meant and its schema, or None if no repository lists it."""
        chart, wanted = key
        holders = {}
        for url in self._offers:
            offer = self._offers[url][chart]
            if version := resolve(wanted, _versions_among(self._offered(url, chart), wanted)):
                holders[url] = version
            else:
                lack = FetchError(f"{shown(url)} lacks {chart} {wanted}".strip())
                faults[url] = offer if isinstance(offer, FetchError) else lack
        for url, version in holders.items():
            try:
                return version, self._once(_schema, self._repositories[url], chart, version)
            except FetchError as error:
                faults[url] = error
        return next(((version, faults[url]) for url, version in holders.items()), None)

    def _listing(self, chart: str) -> Dates:
        offers = [offers[chart] for offers in self._offers.values() if chart in offers]
        answers = [_versions_among(offer) for offer in offers if isinstance(offer, dict)]
        if not answers:
            self.refused[chart] = next(offer for offer in offers if isinstance(offer, FetchError))
            return {}
        self.listings[chart] = next(filter(None, answers), {})
        return self.listings[chart]

    def _describe(self, key: Key) -> Described:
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
    return chart_values(archive, f"{chart} {version} from {shown(repository.url)}")


def _described(repository: Repository, key: Key, is_used: bool) -> Described:
    """For a version in use, main.yaml is sought even if the chart does not say that it has one."""
    listed = repository.describe(*key)
    link = Metadata(listed.fields).get("metadata")
    try:
        return Described(listed, repository.metadata(listed, link) if link or is_used else {})
    except FetchError as error:
        return Described(listed, error if link else {})


def _versions_among(offer: Dates, wanted: str = "") -> Dates:
    """A registry's tags also name signatures, branches and `latest`."""
    return {tag: date for tag, date in offer.items() if date or is_exact(tag) or tag == wanted}

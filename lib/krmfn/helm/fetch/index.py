"""A Helm repository with an index.yaml, on a web server or in a folder."""

import json
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin

from krmfn.core.urls import FOLDER, is_oci, origin, shown
from krmfn.helm.fetch import limits
from krmfn.helm.fetch.access import Access
from krmfn.helm.fetch.errors import DeniedError, FetchError
from krmfn.helm.fetch.http import Http
from krmfn.helm.fetch.oci import OciRepository
from krmfn.helm.fetch.repository import (
    Fetched,
    Listed,
    Repository,
    list_in,
    mapping_in,
    text_in,
    verified,
)
from krmfn.helm.fetch.store import Store

_INDEX = "index.yaml"
_GZIP = b"\x1f\x8b"


class _Index(NamedTuple):
    charts: dict[str, dict[str, Any]]  # by name and version
    is_whole: bool


class IndexRepository(Repository):
    """Looks for a file at the index's link, then beside the index, so a plain copy is a mirror.

    For a folder the order is reversed, because a folder is meant to work without the network.
    """

    def __init__(self, access: Access, http: Http, store: Store) -> None:
        super().__init__(access, http, store)
        self._is_folder = self.url.startswith(FOLDER)
        self._authorization: dict[str, str] = {}

    def connect(self) -> None:
        self._once(self._summary)

    def charts(self) -> list[str]:
        return list(self._once(self._summary).charts)

    def versions(self, chart: str) -> dict[str, str]:
        entries = self._once(self._summary).charts.get(chart, {})
        return {version: created for version, (created, _) in entries.items()}

    def describe(self, chart: str, version: str) -> Listed:
        entry = self._once(self._index).charts[chart][version]
        return Listed(chart, version, text_in(entry, "created"), entry)

    def archive(self, chart: str, version: str) -> bytes:
        _, digest = self._once(self._summary).charts[chart][version]

        def download() -> bytes:
            listed = self.describe(chart, version)
            urls = self._candidate_urls(list_in(listed.fields, "urls"), self._relative_link(listed))
            return self._first_of(urls, lambda url: self._archive_at(url, digest))

        return self._store.content(f"{chart} {version} from {self.url}", digest, download)

    def pull(self, chart: str, version: str) -> Fetched:
        what = f"{chart} {version} from {self.url}"
        return Fetched.of(self.archive(chart, version), what, version)

    def is_whole(self) -> bool:
        return self._once(self._summary).is_whole

    def _archive_at(self, url: str, digest: str) -> bytes:
        if is_oci(url):
            # The registry has a digest of its own, and the index's may be of the manifest.
            base, _, name = shown(url).rpartition("/")
            chart, _, reference = name.partition("@" if "@" in name else ":")
            registry = self._once(self._registry, base)
            return registry.archive(chart.partition(":")[0], reference or "latest")
        data = self._read(url, limits.MAX_ARCHIVE_BYTES)
        if not digest and not data.startswith(_GZIP):
            raise FetchError(f"{shown(url)} is not a .tgz archive")
        return verified(data, digest, url) if digest else data

    def _registry(self, url: str) -> OciRepository:
        logins = self._access.logins if self._access.passes_credentials else ()
        return OciRepository(Access(url, logins=logins), self._http, Store())

    def _metadata_urls(self, listed: Listed, link: str) -> list[str]:
        return self._candidate_urls([link], f"{self._relative_link(listed)}-meta/main.yaml")

    def _candidate_urls(self, links: list[Any], guess: str) -> list[str]:
        ordered = [guess, *links] if self._is_folder else [*links, guess]
        return [self._resolved(str(link)) for link in ordered if link]

    def _relative_link(self, listed: Listed) -> str:
        link = str(next(iter(list_in(listed.fields, "urls")), ""))
        if link and "://" not in link and not link.startswith("/"):
            return link.partition("?")[0]
        name = "" if is_oci(link) else shown(link).rpartition("/")[2]
        return "./" + (name or quote(f"{listed.chart}-{listed.version}.tgz"))

    def _resolved(self, link: str) -> str:
        """As in Helm, a relative link gets the query of the repository's URL."""
        if "://" in link:
            return link
        if self._is_folder:
            return f"{self.url}/{link.removeprefix('./')}"
        try:
            url = urljoin(f"{self.url}/", link)
        except ValueError:
            return ""
        return f"{url.partition('?')[0]}?{self._access.query}" if self._access.query else url

    def _read(self, url: str, limit: int) -> bytes:
        if self._is_folder and url.startswith(FOLDER):
            return self._read_file(url, limit)
        try:
            is_trusted = self._access.passes_credentials or origin(url) == origin(self.url)
        except ValueError:
            is_trusted = False
        reply = self._http.request(url, limit, self._authorization if is_trusted else {})
        if reply.status in (401, 403) and self._authorization and not is_trusted:
            raise DeniedError(
                f"{shown(url)} answered {reply.status} (the repository's credentials go to "
                "another host only if its HelmRepository sets passCredentials)"
            )
        return reply.content()

    def _read_file(self, url: str, limit: int) -> bytes:
        folder, file = (Path(unquote(each.removeprefix(FOLDER))) for each in (self.url, url))
        if not file.is_relative_to(folder) or ".." in file.relative_to(folder).parts:
            raise FetchError(f"{url} is outside the repository's folder")
        if not file.is_file():
            raise FetchError(f"{url} does not exist")
        try:
            if file.stat().st_size > limit:
                raise limits.too_large(url, limit)
            return file.read_bytes()
        except OSError as error:
            raise FetchError(f"{url} cannot be read: {error.strerror}") from None

    def _summary(self) -> _Index:
        """Return each version's date and digest. Only these are cached: URLs may hold logins."""

        def summarize() -> bytes:
            charts, is_whole = self._once(self._index)
            summary = {
                chart: {
                    version: (text_in(entry, "created"), text_in(entry, "digest"))
                    for version, entry in entries.items()
                }
                for chart, entries in charts.items()
            }
            return json.dumps((summary, is_whole)).encode()

        def current() -> bytes:
            return self._store.derived(self._once(self._download), "dates, digests", summarize)

        return _Index(*json.loads(self._store.latest(f"the index of {self.url}", current)))

    def _index(self) -> _Index:
        return _parsed(self._once(self._download), f"{self.url}/{_INDEX}")

    def _download(self) -> bytes:
        """Download the index, and remember which login the repository accepted."""
        url = self._resolved(_INDEX)
        if self._is_folder:
            return self._read_file(url, limits.MAX_INDEX_BYTES)
        deadline = self._http.deadline()
        for authorization in [*(login.header for login in self._logins()), {}]:
            self._authorization = authorization
            headers = authorization | {"Accept-Encoding": "gzip"}
            reply = self._http.request(url, limits.MAX_INDEX_BYTES, headers, deadline=deadline)
            if reply.status not in (401, 403):
                break
        return reply.content()


def _parsed(data: bytes, url: str) -> _Index:
    """Parse an index. Truncated YAML often parses, but lacks `generated`, which is written last."""
    index = mapping_in(data, url)
    entries = index.get("entries")
    if not isinstance(entries, dict):
        raise FetchError(f"{url} is cut short or not an index: it has no entries")
    is_whole = "generated" in index or data.startswith(b"{")
    if entries and not is_whole:
        last = next(reversed(list_in(entries, next(reversed(entries)))), None)
        if not (data.endswith(b"\n") and text_in(last, "version") and list_in(last, "urls")):
            raise FetchError(f"{url} is cut short")
    charts: dict[str, dict[str, dict[str, Any]]] = {chart: {} for chart in entries}
    for chart, versions in charts.items():
        for entry in list_in(entries, chart):
            if version := text_in(entry, "version"):
                versions.setdefault(version, entry)
    return _Index(charts, is_whole)

"""A Helm repository with an index.yaml, on a web server or in a folder."""

from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin

from krmfn.helm.fetch import limits
from krmfn.helm.fetch.errors import FetchError
from krmfn.helm.fetch.http import Http
from krmfn.helm.fetch.logins import Login
from krmfn.helm.fetch.repository import Listed, Repository, list_in, mapping_in, text_in, verified
from krmfn.helm.fetch.urls import origin, shown

FOLDER = "file://"
_INDEX = "index.yaml"


class _Index(NamedTuple):
    charts: dict[str, dict[str, dict[str, Any]]]
    is_whole: bool


class IndexRepository(Repository):
    """Files are sought beside the index before its own URLs are followed, so a copy is enough."""

    def __init__(self, url: str, http: Http, logins: Callable[[], list[Login]]) -> None:
        super().__init__(url, http)
        self._logins = logins
        self._authorization: dict[str, str] = {}
        self._lock = Lock()
        self._loaded: _Index | FetchError | None = None

    def connect(self) -> None:
        self._index()

    def charts(self) -> list[str]:
        return list(self._index().charts)

    def versions(self, chart: str) -> dict[str, str]:
        entries = self._index().charts.get(chart, {})
        return {version: text_in(entry, "created") for version, entry in entries.items()}

    def describe(self, chart: str, version: str) -> Listed:
        entry = self._index().charts[chart][version]
        return Listed(chart, version, text_in(entry, "created"), entry)

    def archive(self, chart: str, version: str) -> bytes:
        listed = self.describe(chart, version)
        links = [self._resolved(str(link)) for link in list_in(listed.fields, "urls")]
        url, data = self._first_of(iter([self._beside(listed), *links]), limits.MAX_ARCHIVE_BYTES)
        digest = text_in(listed.fields, "digest")
        return verified(data, digest, url) if digest else data

    def is_whole(self) -> bool:
        return self._index().is_whole

    def _metadata_urls(self, listed: Listed, link: str) -> Iterator[str]:
        yield f"{self._beside(listed)}-meta/main.yaml"
        yield link and self._resolved(link)

    def _beside(self, listed: Listed) -> str:
        link = str(next(iter(list_in(listed.fields, "urls")), ""))
        if link and "://" not in link and not link.startswith("/"):
            return self._resolved(link)
        name = shown(link).rpartition("/")[2] or quote(f"{listed.chart}-{listed.version}.tgz")
        return f"{self.url}/{name}"

    def _resolved(self, link: str) -> str:
        if "://" in link:
            return link
        if self.url.startswith(FOLDER):
            return f"{self.url}/{link}"
        try:
            return urljoin(f"{self.url}/", link)
        except ValueError:
            return ""

    def _read(self, url: str, limit: int) -> bytes:
        if self.url.startswith(FOLDER) and url.startswith(FOLDER):
            return self._read_file(url, limit)
        try:
            is_own = origin(url) == origin(self.url)
        except ValueError:
            is_own = False
        return self._http.request(url, limit, self._authorization if is_own else {}).content()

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

    def _index(self) -> _Index:
        with self._lock:
            if self._loaded is None:
                url = f"{self.url}/{_INDEX}"
                try:
                    self._loaded = _parsed(self._download(url), url)
                except FetchError as error:
                    self._loaded = error
        if isinstance(self._loaded, FetchError):
            raise type(self._loaded)(self._loaded.message)
        return self._loaded

    def _download(self, url: str) -> bytes:
        """Also settles which login the repository takes."""
        if url.startswith(FOLDER):
            return self._read_file(url, limits.MAX_INDEX_BYTES)
        for authorization in [*(login.header for login in self._logins()), {}]:
            self._authorization = authorization
            headers = authorization | {"Accept-Encoding": "gzip"}
            reply = self._http.request(url, limits.MAX_INDEX_BYTES, headers)
            if reply.status not in (401, 403):
                break
        return reply.content()


def _parsed(data: bytes, url: str) -> _Index:
    """Cut YAML is often still YAML, but whatever writes an index puts `generated` last."""
    index = mapping_in(data, url)
    entries = index.get("entries")
    if not isinstance(entries, dict):
        raise FetchError(f"{shown(url)} is cut short or not an index: it has no entries")
    is_whole = "generated" in index or data.startswith(b"{")
    if entries and not is_whole:
        last = next(reversed(list_in(entries, next(reversed(entries)))), None)
        if not (data.endswith(b"\n") and text_in(last, "version") and list_in(last, "urls")):
            raise FetchError(f"{shown(url)} is cut short")
    charts: dict[str, dict[str, dict[str, Any]]] = {chart: {} for chart in entries}
    for chart, versions in charts.items():
        for entry in list_in(entries, chart):
            if version := text_in(entry, "version"):
                versions.setdefault(version, entry)
    return _Index(charts, is_whole)

"""What every kind of chart repository can be asked."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from krmfn.core.urls import shown
from krmfn.errors import YamlError
from krmfn.helm.fetch import limits
from krmfn.helm.fetch.access import Access
from krmfn.helm.fetch.archive import unpack
from krmfn.helm.fetch.errors import BusyError, DigestError, FetchError
from krmfn.helm.fetch.http import Http
from krmfn.helm.fetch.logins import Login, configured_logins
from krmfn.helm.fetch.parallel import Once
from krmfn.helm.fetch.store import OfflineStore, Store
from krmfn.yaml.load import load_loosely

T = TypeVar("T")


class Listed(NamedTuple):
    """One version of a chart, as its repository describes it."""

    chart: str
    version: str
    created: str  # as written; "" if the repository does not say
    fields: dict[str, Any]  # the fields of Chart.yaml, not validated


class Fetched(NamedTuple):
    """The chart that a release gets."""

    archive: bytes
    files: dict[str, bytes]
    version: str  # Chart.yaml's
    tag: str  # what the index or registry calls it; "" if it was asked for by digest
    digest: str = ""  # of a registry's manifest, as `sha256:...`

    @classmethod
    def of(cls, archive: bytes, what: str, tag: str, digest: str = "") -> "Fetched":
        files = unpack(archive, what)
        about = mapping_in(files["Chart.yaml"], f"the Chart.yaml of {what}")
        return cls(archive, files, text_in(about, "version"), tag, digest)


class Repository(ABC):
    """Each method raises FetchError, and may be called from any thread."""

    def __init__(self, access: Access, http: Http, store: Store) -> None:
        self.url = access.url
        self.is_offline = isinstance(store, OfflineStore)  # if so, listings may be outdated
        self._access = access
        self._http = http
        self._store = store
        self._once = Once()

    @abstractmethod
    def connect(self) -> None:
        """Check that the repository answers."""

    @abstractmethod
    def charts(self) -> list[str]:
        """The name of every chart."""

    @abstractmethod
    def versions(self, chart: str) -> dict[str, str]:
        """Map each version to its date, or "" if not listed. An unknown chart has no versions."""

    @abstractmethod
    def describe(self, chart: str, version: str) -> Listed:
        """Describe a version, which must be spelled as `versions` returns it."""

    @abstractmethod
    def archive(self, chart: str, version: str) -> bytes:
        """Fetch a version's .tgz, and check it against the repository's digest."""

    @abstractmethod
    def pull(self, chart: str, version: str) -> Fetched:
        """Like `archive`, but also return the chart's version, tag and digest."""

    def is_whole(self) -> bool:
        """False if the listing may have been cut short."""
        return True

    def metadata(self, listed: Listed, link: str) -> dict[str, Any]:
        """Fetch the main.yaml that Giant Swarm publishes for a chart. The chart gives `link`."""

        def read(url: str) -> dict[str, Any]:
            return mapping_in(self._read(url, limits.MAX_METADATA_BYTES), shown(url))

        return self._first_of(self._metadata_urls(listed, link), read)

    def _logins(self) -> list[Login]:
        """The user's own logins never go to a server whose identity is not verified."""
        users = () if self._access.connection.is_insecure else configured_logins(self.url)
        return list(dict.fromkeys([*self._access.logins, *users]))

    def _metadata_urls(self, listed: Listed, link: str) -> list[str]:
        return [link]

    def _read(self, url: str, limit: int) -> bytes:
        return self._http.request(url, limit).content()

    def _first_of(self, urls: Iterable[str], read: Callable[[str], T]) -> T:
        errors = []
        for url in dict.fromkeys(filter(None, urls)):
            try:
                return read(url)
            except FetchError as error:
                errors.append(error)
        # The first URL's error decides the type, since a later URL is only a fallback.
        keeps_type = errors and isinstance(errors[0], BusyError | DigestError)
        kind = type(errors[0]) if keeps_type else FetchError
        message = ", and ".join(error.message for error in errors)
        raise kind(message or f"{self.url} gives no URL for it")


def verified(data: bytes, digest: str, url: str) -> bytes:
    """`digest` is `algorithm:hex`, or bare hex for SHA-256."""
    algorithm, _, expected = digest.lower().rpartition(":")
    actual = hashlib.sha512(data) if algorithm == "sha512" else hashlib.sha256(data)
    if actual.hexdigest() != expected:
        raise DigestError(f"{shown(url)} does not have the digest that its listing gives")
    return data


def mapping_in(data: bytes, what: str) -> dict[str, Any]:
    """Parse a YAML or JSON mapping. YAML tags, such as Python's, are ignored."""
    text = data.decode("utf-8-sig", errors="replace")
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            return dict(json.loads(text))
    try:
        value = load_loosely(text)
    except YamlError as error:
        raise FetchError(f"{what} is cut short or not YAML ({error.message})") from None
    if not isinstance(value, dict):
        raise FetchError(f"{what} is empty, or not a mapping")
    return value


def text_in(mapping: Any, key: str) -> str:
    """A field of fetched data as text, or "" if it is absent or not a scalar."""
    value = mapping.get(key) if isinstance(mapping, dict) else None
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else ""


def list_in(mapping: Any, key: str) -> list[Any]:
    value = mapping.get(key) if isinstance(mapping, dict) else None
    return value if isinstance(value, list) else []

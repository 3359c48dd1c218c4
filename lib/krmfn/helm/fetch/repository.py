"""What every kind of chart repository can be asked."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from krmfn.errors import YamlError
from krmfn.helm.fetch import limits
from krmfn.helm.fetch.errors import DigestError, FetchError
from krmfn.helm.fetch.http import Http
from krmfn.helm.fetch.urls import shown
from krmfn.yaml.load import load_loosely


class Listed(NamedTuple):
    """One version of a chart, as its repository describes it."""

    chart: str
    version: str
    created: str  # as written; "" if the repository does not say
    fields: dict[str, Any]  # Chart.yaml's, unchecked


class Repository(ABC):
    """Each method raises FetchError, and may be called from any thread."""

    def __init__(self, url: str, http: Http) -> None:
        self.url = url
        self._http = http

    @abstractmethod
    def connect(self) -> None:
        """Only see that it answers."""

    @abstractmethod
    def charts(self) -> list[str]:
        """The name of every chart."""

    @abstractmethod
    def versions(self, chart: str) -> dict[str, str]:
        """Each version, with its date if that takes no further request. Empty if there is none."""

    @abstractmethod
    def describe(self, chart: str, version: str) -> Listed:
        """For a version as `versions` spells it."""

    @abstractmethod
    def archive(self, chart: str, version: str) -> bytes:
        """The .tgz of such a version, checked against the repository's digest."""

    def is_whole(self) -> bool:
        """False if the listing may have been cut short."""
        return True

    def metadata(self, listed: Listed, link: str) -> dict[str, Any]:
        """The main.yaml that Giant Swarm publishes with a chart. `link` is where it says it is."""
        url, data = self._first_of(self._metadata_urls(listed, link), limits.MAX_METADATA_BYTES)
        return mapping_in(data, url)

    def _metadata_urls(self, listed: Listed, link: str) -> Iterator[str]:
        yield link

    def _read(self, url: str, limit: int) -> bytes:
        return self._http.request(url, limit).content()

    def _first_of(self, urls: Iterator[str], limit: int) -> tuple[str, bytes]:
        errors = []
        for url in dict.fromkeys(filter(None, urls)):
            try:
                return url, self._read(url, limit)
            except FetchError as error:
                errors.append(error)
        message = ", and ".join(error.message for error in errors)
        raise FetchError(message or f"{shown(self.url)} gives no URL for it")


def verified(data: bytes, digest: str, url: str) -> bytes:
    """`digest` is `algorithm:hex`, or bare hex for SHA-256."""
    algorithm, _, expected = digest.lower().rpartition(":")
    actual = hashlib.sha512(data) if algorithm == "sha512" else hashlib.sha256(data)
    if actual.hexdigest() != expected:
        raise DigestError(f"{shown(url)} does not have the digest that its listing gives")
    return data


def mapping_in(data: bytes, url: str) -> dict[str, Any]:
    """A YAML or JSON mapping. Tags, such as Python's, mean nothing: what they mark is data."""
    text = data.decode("utf-8-sig", errors="replace")
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            return dict(json.loads(text))
    try:
        value = load_loosely(text)
    except YamlError as error:
        raise FetchError(f"{shown(url)} is cut short or not YAML ({error.message})") from None
    if not isinstance(value, dict):
        raise FetchError(f"{shown(url)} is empty, or not a mapping")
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

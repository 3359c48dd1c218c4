"""The cache of chart repositories and git repositories.

Online, only content that a digest names is read from the cache. Data that may change, such as a
list of versions, is fetched each time, and saved for later offline runs.
"""

import hashlib
from collections.abc import Callable

from krmfn.core import cache
from krmfn.helm.fetch.errors import NotCachedError, NotFoundError

Fetch = Callable[[], bytes]

_CONTENT, _LATEST, _DERIVED, _COMMITS = "charts", "listings", "indexes", "commits"


class Store:
    """Caches nothing. A `name` is a cache key that errors show, so it must hold no credentials."""

    def latest(self, name: str, fetch: Fetch) -> bytes:
        return fetch()

    def content(self, name: str, digest: str, fetch: Fetch) -> bytes:
        """`digest` is empty if the repository gives none."""
        return fetch()

    def pinned(self, name: str, commit: str, fetch: Fetch) -> bytes:
        """Return the files of a git commit, which never change."""
        return fetch()

    def derived(self, source: bytes, form: str, derive: Fetch) -> bytes:
        """Return data that is slow to derive from `source`. `form` names `derive` in the key."""
        return derive()


class FolderStore(Store):
    """Caches only the parsed index, because reading a folder is as fast as reading the cache."""

    def derived(self, source: bytes, form: str, derive: Fetch) -> bytes:
        key = cache.key_of(form, source)
        if (data := cache.load(_DERIVED, key)) is None:
            cache.store(_DERIVED, key, data := derive())
        return data


class CachingStore(FolderStore):
    def latest(self, name: str, fetch: Fetch) -> bytes:
        try:
            return _save_latest(name, fetch())
        except NotFoundError:
            _save_latest(name, b"")
            raise

    def content(self, name: str, digest: str, fetch: Fetch) -> bytes:
        if (data := cache.load(_CONTENT, _content_key(digest))) is not None:
            return data
        data = fetch()
        actual = hashlib.sha256(data).hexdigest()
        cache.store(_CONTENT, _content_key(actual), data)
        if _content_key(actual) != _content_key(digest):
            _save_latest(f"{name} {digest}", actual.encode())
        return data

    def pinned(self, name: str, commit: str, fetch: Fetch) -> bytes:
        if (data := cache.load(_COMMITS, commit)) is None:
            cache.store(_COMMITS, commit, data := fetch())
        return data


class OfflineStore(Store):
    def latest(self, name: str, fetch: Fetch) -> bytes:
        return _required(name, _load_latest(name))

    def content(self, name: str, digest: str, fetch: Fetch) -> bytes:
        actual = _load_latest(f"{name} {digest}").decode() or digest
        return _required(name, cache.load(_CONTENT, _content_key(actual)))

    def pinned(self, name: str, commit: str, fetch: Fetch) -> bytes:
        return _required(name, cache.load(_COMMITS, commit))


def _content_key(digest: str) -> str:
    return cache.key_of(digest.lower().removeprefix("sha256:"))


def _load_latest(name: str) -> bytes:
    return cache.load(_LATEST, cache.key_of(name)) or b""


def _save_latest(name: str, data: bytes) -> bytes:
    if _load_latest(name) != data:
        cache.store(_LATEST, cache.key_of(name), data)
    return data


def _required(name: str, data: bytes | None) -> bytes:
    if not data:
        raise NotCachedError(f"{name} is not in the cache")
    return data

"""Charts in an OCI registry."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from krmfn.core.urls import origin, shown
from krmfn.helm.fetch import limits
from krmfn.helm.fetch.access import Access
from krmfn.helm.fetch.errors import (
    DeniedError,
    FetchError,
    NoSuchChartError,
    NotFoundError,
)
from krmfn.helm.fetch.http import Http, Reply
from krmfn.helm.fetch.logins import Login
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
from krmfn.helm.versions import CHART_MEDIA_TYPE

_MANIFESTS = (
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
CHART_LAYERS = (CHART_MEDIA_TYPE, "application/tar+gzip")
_CREATED = "org.opencontainers.image.created"
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s,]*))')


class OciRepository(Repository):
    """Plain HTTP is tried first if the source allows it, and on loopback.

    Wherever a version is asked for, a tag or a manifest's digest will do.
    """

    def __init__(self, access: Access, http: Http, store: Store) -> None:
        super().__init__(access, http, store)
        host, _, path = self.url.removeprefix("oci://").partition("/")
        self._host = "registry-1.docker.io" if host == "docker.io" else host
        self._prefix = f"{path}/" if path else ""
        self._authorization: dict[str, dict[str, str]] = {}

    def connect(self) -> None:
        self._connected()

    def charts(self) -> list[str]:
        """Most public registries refuse this."""
        names = self._pages("", "_catalog", "repositories")
        below = (name.removeprefix(self._prefix) for name in names if name.startswith(self._prefix))
        return [name for name in below if "/" not in name]

    def versions(self, chart: str) -> dict[str, str]:
        # A tag cannot hold `+`, so Helm pushes it as `_`.
        return {tag.replace("_", "+"): "" for tag in self.tags(chart)}

    def tags(self, chart: str) -> list[str]:
        def listed() -> bytes:
            return json.dumps(self._pages(chart, "tags/list", "tags")).encode()

        try:
            return list(json.loads(self._store.latest(f"the tags of {self.url}/{chart}", listed)))
        except NotFoundError:
            return []

    def describe(self, chart: str, version: str) -> Listed:
        manifest, _ = self._once(self._manifest, chart, version)
        config = self._blob(chart, manifest.get("config"), limits.MAX_METADATA_BYTES)
        created = text_in(manifest.get("annotations"), _CREATED)
        return Listed(chart, version, created, mapping_in(config, self._named(chart, version)))

    def archive(self, chart: str, version: str, layers: tuple[str, ...] = CHART_LAYERS) -> bytes:
        """The first layer of one of these media types, or with none the first of all."""
        manifest, _ = self._once(self._manifest, chart, version)
        for layer in list_in(manifest, "layers"):
            if not layers or text_in(layer, "mediaType") in layers:
                return self._blob(chart, layer, limits.MAX_ARCHIVE_BYTES)
        lack = f"no layer of type {layers[0]}" if layers else "no layers"
        raise NoSuchChartError(f"{self._named(chart, version)} is not a Helm chart: it has {lack}")

    def pull(self, chart: str, version: str, layers: tuple[str, ...] = CHART_LAYERS) -> Fetched:
        _, digest = self._once(self._manifest, chart, version)
        tag = "" if ":" in version else version.replace("+", "_")
        archive = self.archive(chart, version, layers)
        return Fetched.of(archive, self._named(chart, version), tag, digest)

    def _named(self, chart: str, version: str) -> str:
        return f"{self.url}/{chart}{'@' if ':' in version else ':'}{version.replace('+', '_')}"

    def _manifest(self, chart: str, version: str) -> tuple[dict[str, Any], str]:
        """With its digest. Of an index of manifests, the first entry and the index's digest."""
        name = self._named(chart, version)
        data = self._manifest_text(chart, version)
        manifest = mapping_in(data, name)
        for entry in list_in(manifest, "manifests")[:1]:
            manifest = mapping_in(self._manifest_text(chart, text_in(entry, "digest")), name)
        return manifest, version if ":" in version else f"sha256:{hashlib.sha256(data).hexdigest()}"

    def _manifest_text(self, chart: str, version: str) -> bytes:
        name = self._named(chart, version)

        def download() -> bytes:
            url = self._url(chart, f"manifests/{quote(version.replace('+', '_'), safe=':')}")
            accepted = {"Accept": ", ".join(_MANIFESTS)}
            data = self._get(chart, url, limits.MAX_METADATA_BYTES, accepted).content()
            return verified(data, version, url) if ":" in version else data

        try:
            return self._store.latest(name, download)
        except NotFoundError:
            raise NoSuchChartError(f"{name} does not exist") from None

    def _blob(self, chart: str, descriptor: Any, limit: int) -> bytes:
        digest = text_in(descriptor, "digest")

        def download() -> bytes:
            url = self._url(chart, f"blobs/{quote(digest, safe=':')}")
            return verified(self._get(chart, url, limit, {}).content(), digest, url)

        return self._store.content(self._named(chart, digest), digest, download)

    def _pages(self, chart: str, path: str, key: str) -> list[str]:
        first = self._url(chart, path)
        url, room, deadline = first, limits.MAX_INDEX_BYTES, self._http.deadline()
        names: list[str] = []
        for _ in range(limits.MAX_PAGES):
            reply = self._get(chart, url, limits.MAX_INDEX_BYTES, {}, deadline)
            if reply.status == 404 and url != first:
                raise FetchError(f"{first} names a next page that it does not have")
            names += map(str, list_in(mapping_in(reply.content(), first), key))
            if (room := room - len(reply.body)) < 0:
                raise limits.too_large(first, limits.MAX_INDEX_BYTES)
            if not reply.next_page:
                return names
            url = reply.next_page
        raise FetchError(f"{first} has more than the limit of {limits.MAX_PAGES:,} pages")

    def _url(self, chart: str, path: str) -> str:
        name = quote(f"{self._prefix}{chart}/") if chart else ""
        return f"{self._connected()}{name}{path}"

    def _connected(self) -> str:
        """The root of the registry's API."""
        return self._once(self._ping)

    def _ping(self) -> str:
        reply = None
        if self._access.connection.plain_http:
            with suppress(FetchError):
                reply = self._root("http")
        elif _LOOPBACK.fullmatch(self._host):
            reply = self._root("http")
        if reply is None or reply.status == 400:  # what a TLS port says to plain HTTP
            reply = self._root("https")
        try:
            with suppress(DeniedError):
                reply.content()
        except NotFoundError as error:
            raise FetchError(f"{error.message}, so it is not a registry") from None
        return reply.url

    def _root(self, scheme: str) -> Reply:
        return self._http.request(f"{scheme}://{self._host}/v2/", limits.MAX_METADATA_BYTES)

    def _get(
        self,
        chart: str,
        url: str,
        limit: int,
        headers: dict[str, str],
        deadline: float | None = None,
    ) -> Reply:
        """Answer the registry's challenge with each login in turn, and then anonymously."""
        registry = origin(self._connected())
        request = partial(self._http.request, deadline=deadline or self._http.deadline())
        if origin(url) != registry:
            return request(url, limit, headers)
        reply = request(url, limit, headers | self._authorization.get(chart, {}))
        if reply.status != 401 or origin(reply.final_url) != registry:
            return reply
        challenge = reply.headers.get("WWW-Authenticate", "")
        for login in [*self._once(self._logins), None]:
            if authorization := self._answer(challenge, login, chart, request):
                reply = request(url, limit, headers | authorization)
                if reply.status not in (401, 403):
                    self._authorization[chart] = authorization
                    break
        return reply

    def _answer(
        self, challenge: str, login: Login | None, chart: str, request: Callable[..., Reply]
    ) -> dict[str, str] | None:
        if not challenge.lower().startswith("bearer"):
            return login.header if login else None
        given = {key.lower(): a or b for key, a, b in _PARAMETER.findall(challenge)}
        realm = given.get("realm", "")
        if not realm.startswith("https://") and self._connected().startswith("https://"):
            raise FetchError(f"{self.url} names a token service without HTTPS")
        scope = f"repository:{self._prefix}{chart}:pull" if chart else "registry:catalog:*"
        query = {"service": given.get("service", ""), "scope": given.get("scope") or scope}
        if login and login.is_refresh_token:
            grant = {"grant_type": "refresh_token", "refresh_token": login.password}
            form = query | grant | {"client_id": "krmfn"}
            reply = request(realm, limits.MAX_METADATA_BYTES, form=form)
        else:
            url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}"
            reply = request(url, limits.MAX_METADATA_BYTES, login.header if login else {})
        try:
            answer = mapping_in(reply.content(), shown(realm))
        except (DeniedError, NotFoundError):
            return None
        token = text_in(answer, "token") or text_in(answer, "access_token")
        return {"Authorization": f"Bearer {token}"}

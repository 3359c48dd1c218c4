"""Charts in an OCI registry."""

import re
from collections.abc import Callable
from threading import Lock
from typing import Any
from urllib.parse import quote, urlencode

from krmfn.helm.fetch import limits
from krmfn.helm.fetch.errors import DeniedError, FetchError, NotFoundError
from krmfn.helm.fetch.http import Http, Reply
from krmfn.helm.fetch.logins import Login
from krmfn.helm.fetch.repository import Listed, Repository, list_in, mapping_in, text_in, verified
from krmfn.helm.fetch.urls import origin, shown

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_CREATED = "org.opencontainers.image.created"
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s,]*))')


class OciRepository(Repository):
    """Plain HTTP is used if `insecure`, and on loopback unless the registry refuses it."""

    def __init__(
        self, url: str, http: Http, logins: Callable[[], list[Login]], *, insecure: bool = False
    ) -> None:
        super().__init__(url, http)
        host, _, path = shown(url).removeprefix("oci://").partition("/")
        self._host = "registry-1.docker.io" if host == "docker.io" else host
        self._prefix = f"{path}/" if path else ""
        self._logins = logins
        self._may_be_plain = insecure or bool(_LOOPBACK.fullmatch(host))
        self._lock = Lock()
        self._base: str | FetchError | None = None
        self._authorization: dict[str, dict[str, str]] = {}

    def connect(self) -> None:
        self._connected()

    def charts(self) -> list[str]:
        """Most public registries refuse this."""
        names = self._pages("", "_catalog", "repositories")
        below = (name.removeprefix(self._prefix) for name in names if name.startswith(self._prefix))
        return [name for name in below if "/" not in name]

    def versions(self, chart: str) -> dict[str, str]:
        try:
            tags = self._pages(chart, "tags/list", "tags")
        except NotFoundError:
            return {}
        # A tag cannot hold `+`, so Helm pushes it as `_`.
        return {tag.replace("_", "+"): "" for tag in tags}

    def describe(self, chart: str, version: str) -> Listed:
        manifest = self._manifest(chart, version)
        config = self._blob(chart, manifest.get("config"), limits.MAX_METADATA_BYTES)
        created = text_in(manifest.get("annotations"), _CREATED)
        return Listed(chart, version, created, mapping_in(config, f"{self.url}/{chart}:{version}"))

    def archive(self, chart: str, version: str) -> bytes:
        layers = list_in(self._manifest(chart, version), "layers")
        for layer in layers:
            if text_in(layer, "mediaType") in _CHART_LAYERS:
                return self._blob(chart, layer, limits.MAX_ARCHIVE_BYTES)
        raise FetchError(f"{shown(self.url)}/{chart}:{version} is not a Helm chart")

    def _manifest(self, chart: str, version: str) -> dict[str, Any]:
        url = self._url(chart, f"manifests/{quote(version.replace('+', '_'), safe='')}")
        reply = self._get(chart, url, limits.MAX_METADATA_BYTES, {"Accept": _MANIFEST})
        return mapping_in(reply.content(), url)

    def _blob(self, chart: str, descriptor: Any, limit: int) -> bytes:
        digest = text_in(descriptor, "digest")
        url = self._url(chart, f"blobs/{quote(digest, safe=':')}")
        return verified(self._get(chart, url, limit, {}).content(), digest, url)

    def _pages(self, chart: str, path: str, key: str) -> list[str]:
        first = self._url(chart, path)
        url, room = first, limits.MAX_INDEX_BYTES
        names: list[str] = []
        for _ in range(limits.MAX_PAGES):
            reply = self._get(chart, url, limits.MAX_INDEX_BYTES, {})
            if reply.status == 404 and url != first:
                raise FetchError(f"{first} names a next page that it does not have")
            names += map(str, list_in(mapping_in(reply.content(), url), key))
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
        with self._lock:
            if self._base is None:
                try:
                    self._base = self._ping()
                except FetchError as error:
                    self._base = error
        if isinstance(self._base, FetchError):
            raise FetchError(self._base.message)
        return self._base

    def _ping(self) -> str:
        for scheme in ("http", "https") if self._may_be_plain else ("https",):
            reply = self._http.request(f"{scheme}://{self._host}/v2/", limits.MAX_METADATA_BYTES)
            if reply.status != 400:  # what a TLS port says to plain HTTP
                break
        if reply.status not in (401, 403):
            reply.content()
        return reply.url

    def _get(self, chart: str, url: str, limit: int, headers: dict[str, str]) -> Reply:
        """Answer the registry's challenge with each login in turn, and then anonymously."""
        registry = origin(self._connected())
        if origin(url) != registry:
            return self._http.request(url, limit, headers)
        reply = self._http.request(url, limit, headers | self._authorization.get(chart, {}))
        if reply.status != 401 or origin(reply.final_url) != registry:
            return reply
        challenge = reply.headers.get("WWW-Authenticate", "")
        for login in [*self._logins(), None]:
            if authorization := self._answer(challenge, login, chart):
                reply = self._http.request(url, limit, headers | authorization)
                if reply.status not in (401, 403):
                    self._authorization[chart] = authorization
                    break
        return reply

    def _answer(self, challenge: str, login: Login | None, chart: str) -> dict[str, str] | None:
        if not challenge.lower().startswith("bearer"):
            return login.header if login else None
        given = {key.lower(): a or b for key, a, b in _PARAMETER.findall(challenge)}
        realm = given.get("realm", "")
        if not realm.startswith("https://") and self._connected().startswith("https://"):
            raise FetchError(f"{shown(self.url)} names a token service without HTTPS")
        scope = f"repository:{self._prefix}{chart}:pull" if chart else "registry:catalog:*"
        query = {"service": given.get("service", ""), "scope": given.get("scope") or scope}
        if login and login.is_refresh_token:
            grant = {"grant_type": "refresh_token", "refresh_token": login.password}
            form = query | grant | {"client_id": "krmfn"}
            reply = self._http.request(realm, limits.MAX_METADATA_BYTES, form=form)
        else:
            url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}"
            reply = self._http.request(
                url, limits.MAX_METADATA_BYTES, login.header if login else {}
            )
        try:
            answer = mapping_in(reply.content(), realm)
        except (DeniedError, NotFoundError):
            return None
        token = text_in(answer, "token") or text_in(answer, "access_token")
        return {"Authorization": f"Bearer {token}"}

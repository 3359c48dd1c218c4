"""HTTP with timeouts, retries and size limits. It honours the proxy and CA variables."""

import time
from collections.abc import Mapping
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from krmfn.helm.fetch import limits
from krmfn.helm.fetch.errors import DeniedError, FetchError, NotFoundError
from krmfn.helm.fetch.urls import origin, shown

if TYPE_CHECKING:
    import httpx

_PAUSES_SECONDS = (0.2, 0.8)
_MOST_GIVEN_UP = 8
_MAY_PASS = (408, 429, 500, 502, 503, 504)


class Reply(NamedTuple):
    url: str  # what was asked for
    final_url: str  # what answered, after redirects
    status: int
    headers: Mapping[str, str]
    next_page: str | None
    body: bytes

    def content(self) -> bytes:
        """The body of a success. Raises otherwise."""
        if self.status == 200:
            return self.body
        message = f"{shown(self.url)} answered {self.status}"
        if self.status in (401, 403):
            raise DeniedError(f"{message}, so credentials are missing or wrong")
        raise (NotFoundError if self.status in (404, 410) else FetchError)(message)


class Http:
    """Safe to share between threads. A host that keeps failing to answer is not tried again."""

    def __init__(self, timeout: float = limits.TIMEOUT_SECONDS) -> None:
        self._timeout = timeout
        self._lock = Lock()
        self._client: httpx.Client | None = None
        self._given_up: dict[tuple[str, str], list[str]] = {}

    def close(self) -> None:
        if self._client:
            self._client.close()

    def request(
        self,
        url: str,
        limit: int,
        headers: Mapping[str, str] | None = None,
        *,
        form: Mapping[str, str] | None = None,
    ) -> Reply:
        """GET, or POST a form. `Authorization` follows no redirect to another host, a form none."""
        client = self._connected()
        import httpx

        pauses = list(_PAUSES_SECONDS)
        while True:
            try:
                if len(causes := self._given_up.get(origin(url), [])) >= _MOST_GIVEN_UP:
                    raise FetchError(f"{shown(url)} {causes[-1]}")
                reply = self._send(client, url, limit, headers or {}, form)
                if reply.status not in _MAY_PASS or not pauses:
                    return reply
            except httpx.TransportError as error:
                if not pauses:
                    cause = self._cause(error)
                    self._given_up.setdefault(origin(url), []).append(cause)
                    raise FetchError(f"{shown(url)} {cause}") from None
                if isinstance(error, httpx.TimeoutException):
                    del pauses[1:]  # each further try would cost a whole timeout
            except (httpx.InvalidURL, ValueError):
                raise FetchError(f"{shown(url)} is not a valid URL") from None
            except httpx.HTTPError as error:
                raise FetchError(f"{shown(url)} {self._cause(error)}") from None
            time.sleep(pauses.pop(0))

    def _send(
        self,
        client: "httpx.Client",
        url: str,
        limit: int,
        headers: Mapping[str, str],
        form: Mapping[str, str] | None,
    ) -> Reply:
        allowed = self._timeout * limits.TIMEOUTS_PER_DOWNLOAD
        deadline = time.monotonic() + allowed
        with client.stream(
            "POST" if form else "GET", url, headers=headers, data=form, follow_redirects=not form
        ) as response:
            if int(response.headers.get("Content-Length", 0)) > limit:
                raise limits.too_large(shown(url), limit)
            # Some servers declare a .tgz as gzip-encoded, but its digest is of the bytes as sent.
            encodings = headers.get("Accept-Encoding"), response.headers.get("Content-Encoding")
            body = bytearray()
            for chunk in (
                response.iter_bytes() if encodings == ("gzip", "gzip") else response.iter_raw()
            ):
                body += chunk
                if len(body) > limit:
                    raise limits.too_large(shown(url), limit)
                if time.monotonic() > deadline:
                    raise FetchError(f"{shown(url)} was not complete after {allowed:g} s")
        link = response.links.get("next", {}).get("url")
        next_page = str(response.url.join(link)) if link else None
        status = response.status_code
        return Reply(url, str(response.url), status, response.headers, next_page, bytes(body))

    def _cause(self, error: Exception) -> str:
        """In words that are the same on each run, since results get committed."""
        import httpx

        if isinstance(error, httpx.TimeoutException):
            return f"did not answer within {self._timeout:g} s"
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return "has a certificate that is not trusted (SSL_CERT_FILE names other authorities)"
        causes: dict[type[Exception], str] = {
            httpx.ConnectError: "cannot be reached",
            httpx.ProxyError: "was refused by the proxy",
            httpx.TooManyRedirects: "redirects in a loop",
            httpx.UnsupportedProtocol: "is, or leads to, something other than HTTP",
        }
        return causes.get(type(error), "broke off or garbled its answer")

    def _connected(self) -> "httpx.Client":
        with self._lock:
            import httpx

            try:
                self._client = self._client or httpx.Client(
                    headers={"User-Agent": "krmfn", "Accept-Encoding": "identity"},
                    timeout=httpx.Timeout(self._timeout, pool=None),
                    verify=httpx.create_ssl_context(),
                )
            except OSError:
                raise FetchError("SSL_CERT_FILE does not name a file of certificates") from None
            except (ValueError, ImportError, httpx.InvalidURL):
                raise FetchError("a proxy variable is not an http:// or https:// URL") from None
            return self._client

"""HTTP with deadlines, retries and size limits. It honours the proxy and CA variables."""

import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from krmfn.core.urls import origin, shown
from krmfn.helm.fetch import limits
from krmfn.helm.fetch.access import Connection
from krmfn.helm.fetch.errors import (
    BusyError,
    DeniedError,
    FetchError,
    NotCachedError,
    NotFoundError,
)
from krmfn.helm.fetch.parallel import within

if TYPE_CHECKING:
    import ssl

    import httpx

_PAUSES_SECONDS = (0.2, 0.8)
_MOST_WAITS = 5  # for a server that says how long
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
        if self.status == 429 or self.retry_after is not None:
            raise BusyError(f"{message}, so it is busy")
        raise (NotFoundError if self.status in (404, 410) else FetchError)(message)

    @property
    def retry_after(self) -> float | None:
        """How many seconds a busy server asks us to wait."""
        from email.utils import parsedate_to_datetime

        text = self.headers.get("Retry-After", "") if self.status in _MAY_PASS else ""
        with suppress(ValueError, OverflowError):
            if text.isdecimal():
                return float(text)
            return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
        return None


class Http:
    """Safe to share between threads. A host that keeps failing to answer is not tried again."""

    def __init__(self, timeout: float, connection: Connection, *, offline: bool = False) -> None:
        self._timeout = timeout
        self._offline = offline
        self._allowed = timeout * limits.TIMEOUTS_PER_DOWNLOAD
        self._connection = connection
        self._proxy = connection.proxy
        self._lock = Lock()
        self._clients: dict[str, httpx.Client] = {}  # by proxy
        self._given_up: dict[tuple[str, str], list[str]] = {}

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def deadline(self) -> float:
        """For a download that starts now, with all its tries, waits, redirects and pages."""
        return time.monotonic() + self._allowed

    def request(
        self,
        url: str,
        limit: int,
        headers: Mapping[str, str] | None = None,
        *,
        form: Mapping[str, str] | None = None,
        deadline: float | None = None,
    ) -> Reply:
        """GET, or POST a form. `Authorization` follows no redirect to another host, a form none."""
        if self._offline:
            raise NotCachedError(f"{shown(url)} is not fetched while offline")
        import httpx

        deadline = deadline or self.deadline()
        pauses, waits = list(_PAUSES_SECONDS), 0
        while True:
            proxy = self._proxy
            send = partial(
                self._send, self._client(proxy), url, limit, headers or {}, form, deadline
            )
            try:
                if len(causes := self._given_up.get(origin(url), [])) >= _MOST_GIVEN_UP:
                    raise FetchError(f"{shown(url)} {causes[-1]}")
                reply = within(deadline - time.monotonic(), send)
                if (wait := reply.retry_after) is not None:
                    if (waits := waits + 1) > _MOST_WAITS or time.monotonic() + wait > deadline:
                        return reply
                    time.sleep(max(wait, _PAUSES_SECONDS[0]))
                    continue
                if reply.status not in _MAY_PASS or not pauses:
                    return reply
            except TimeoutError:
                raise self._give_up(url, f"was not complete after {self._allowed:g} s") from None
            except httpx.TransportError as error:
                is_unreached = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if proxy and is_unreached and not _is_distrust(error):
                    self._proxy = ""  # a source's proxy may exist only inside its cluster
                    continue
                if not pauses:
                    raise self._give_up(url, self._cause(error)) from None
                if isinstance(error, httpx.TimeoutException):
                    del pauses[1:]  # each further try would cost a whole timeout
            except (httpx.InvalidURL, ValueError):
                raise FetchError(f"{shown(url)} is not a valid URL") from None
            except httpx.HTTPError as error:
                raise FetchError(f"{shown(url)} {self._cause(error)}") from None
            time.sleep(pauses.pop(0))

    def _give_up(self, url: str, cause: str) -> FetchError:
        self._given_up.setdefault(origin(url), []).append(cause)
        return FetchError(f"{shown(url)} {cause}")

    def _send(
        self,
        client: "httpx.Client",
        url: str,
        limit: int,
        headers: Mapping[str, str],
        form: Mapping[str, str] | None,
        deadline: float,
    ) -> Reply:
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
                    raise TimeoutError  # nobody waits for the rest
        link = response.links.get("next", {}).get("url")
        next_page = str(response.url.join(link)) if link else None
        status = response.status_code
        return Reply(url, str(response.url), status, response.headers, next_page, bytes(body))

    def _cause(self, error: Exception) -> str:
        """In words that are the same on each run, since results get committed."""
        import httpx

        if isinstance(error, httpx.TimeoutException):
            return f"did not answer within {self._timeout:g} s"
        if _is_distrust(error):
            return (
                "has a certificate that is not trusted "
                "(name its authority in SSL_CERT_FILE, or in the source's certSecretRef)"
            )
        causes: dict[type[Exception], str] = {
            httpx.ConnectError: "cannot be reached",
            httpx.ProxyError: "was refused by the proxy",
            httpx.TooManyRedirects: "redirects in a loop",
            httpx.UnsupportedProtocol: "is, or leads to, something other than HTTP",
        }
        return causes.get(type(error), "broke off or garbled its answer")

    def _client(self, proxy: str) -> "httpx.Client":
        import httpx

        login = self._connection.proxy_login
        auth = (login.username, login.password) if login else None
        with self._lock:
            try:
                if proxy not in self._clients:
                    self._clients[proxy] = httpx.Client(
                        headers={"User-Agent": "krmfn", "Accept-Encoding": "identity"},
                        timeout=httpx.Timeout(self._timeout, pool=None),
                        verify=_tls(self._connection),
                        proxy=httpx.Proxy(proxy, auth=auth) if proxy else None,
                    )
            except (ValueError, ImportError, httpx.InvalidURL):
                what = "the address in proxySecretRef" if proxy else "a proxy variable"
                raise FetchError(f"{what} is not an http:// or https:// URL") from None
            return self._clients[proxy]


def _is_distrust(error: Exception) -> bool:
    return "CERTIFICATE_VERIFY_FAILED" in str(error)


def _tls(connection: Connection) -> "ssl.SSLContext":
    import ssl
    import tempfile

    import httpx

    try:
        context = httpx.create_ssl_context(not connection.skips_verification)
    except OSError:
        raise FetchError("SSL_CERT_FILE does not name a file of certificates") from None
    # Verify as Go does: an intermediate authority can be trusted by itself, an authority need not
    # have every extension, and only a certificate's alternative names count.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.hostname_checks_common_name = False
    try:
        if connection.authority:
            context.load_verify_locations(
                cadata=connection.authority.encode().decode("ascii", "ignore")
            )
        if connection.certificate:
            # OpenSSL takes a key only from a file. Only we can read this one, and it goes at once.
            with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
                print(connection.certificate, connection.key, sep="\n", file=file, flush=True)
                context.load_cert_chain(file.name, password="")
    except (OSError, ValueError):
        raise FetchError("the Secret in certSecretRef has no usable certificate or key") from None
    return context

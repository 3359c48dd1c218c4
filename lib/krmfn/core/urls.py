"""Comparing and showing URLs, and telling their credentials from the rest."""

import re
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from krmfn.core.variables import has_placeholder, replace_placeholders

FOLDER = "file://"
REDACTED = "REDACTED"

_DEFAULT_PORTS = {"http": ":80", "https": ":443", "oci": ":443"}
_SCHEME = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]*:/+|")
# A name without a dot may be a host too, or a user.
_HOST = r"(?:(?:[\w-]+\.)+[A-Za-z][\w-]*|\d+(?:\.\d+){3}|localhost|\[[\w:.]+\])"
_END = r"(?:[/?#]|$)"
_PORT = r"(?::\d+)?"
_IN_TEXT = re.compile(r"(?:https?|oci)://\S*[^\s\"'`.,:;)]", re.IGNORECASE)
_LOGIN_IN_TEXT = re.compile(r"(?<=://)[^\s/:@]*+:[^\s@/]++(?=@)")  # in any scheme, such as amqp
# An `@` before the first slash, after `user:` where no port follows, or before a host's name.
_HAS_LOGIN = re.compile(
    rf"\w+://(?:[^/?#]*@|[^/?#:]*:(?!\d+[/?#,]|\$\{{).*@|.*@{_HOST}{_PORT}{_END})"
)
_SIGNED = re.compile(r"(?:token|sig|signature|key|secret|password|credential|auth|code)=", re.I)
# A variable that Flux fills in, or one that the kubelet takes from a container's environment.
_NO_SECRET = re.compile(r"([\w.${}()-]*:)?\$(?:\{\w+\}|\(\w+\))")


class Parts(NamedTuple):
    scheme: str  # with its `://`
    login: str
    place: str  # the host and the path
    query: str
    is_ambiguous: bool = False  # more than one part could be the host


@lru_cache(maxsize=256)  # a catalog's URLs are read for each of its releases
def parts(url: str) -> Parts:
    """People paste passwords with `/`, `#` and `@` in them, so a URL parser would not do.

    In doubt, more counts as the login.
    """
    if url.startswith(FOLDER):
        return Parts(FOLDER, "", url.removeprefix(FOLDER), "")
    rest = _SCHEME.sub("", url, count=1)
    scheme = url.removesuffix(rest)
    starts = _host_starts(rest)
    login = re.sub(r"(@|%40)$", "", rest[: starts[-1]])
    place, _, query = rest[starts[-1] :].partition("?")
    if not has_placeholder(place):  # `${name#prefix}` is no fragment
        place = place.partition("#")[0]
    return Parts(scheme, login, place, query.partition("#")[0], len(starts) > 1)


def _host_starts(rest: str) -> list[int]:
    if re.match(_HOST + _END, rest):
        return [0]
    before_host = re.finditer(rf"(?:^|@)(?={_HOST}{_PORT}{_END})", rest)
    if starts := [found.end() for found in before_host]:
        return starts
    masked = replace_placeholders(rest, lambda found: "0" * len(found.text))
    head = re.split(r"\?[\w-]+=|@sha256:", masked)[0]
    if "@" in head:
        return [head.rindex("@") + 1]
    # What has no `@`, and a colon but no port, is a login that lost or encoded its `@`.
    mistyped = re.match(rf".*:.*%40|[^/?#\[]*:(?!\d*{_END})[^/?#]*", head)
    return [mistyped.end() if mistyped else 0]


def is_oci(url: str) -> bool:
    return url.startswith("oci://")


def shown(url: str) -> str:
    """Without the login or the signed query that it may hold."""
    found = parts(url)
    return found.scheme + found.place


def public(url: str) -> str:
    """A repository's URL as it may be written to a file: no credentials, and no final slash.

    Placeholders that stand for credentials stay.
    """
    scheme, login, place, query, _ = parts(url)
    login = f"{login}@" if _NO_SECRET.fullmatch(login) else ""
    query = f"?{query}" if has_placeholder(query) else ""
    return scheme + login + place.rstrip("/") + query


def has_credentials(url: str) -> bool:
    """Whether `public` leaves out something that the server may ask for."""
    whole, kept = parts(url), parts(public(url))
    return (whole.login, whole.query) != (kept.login, kept.query)


def redacted(value: Any) -> Any:
    """Data with a mark in place of each URL's credentials, so `has_credentials` still holds."""
    if isinstance(value, dict):
        return {key: redacted(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(redacted, value))
    if not isinstance(value, str):
        return value
    if _IN_TEXT.match(value):  # it is all URL, so its password may even hold a space
        return _marked(value)
    return _IN_TEXT.sub(lambda found: _marked(found[0]), value)


def without_credentials(text: str) -> str:
    """Any text, with a mark in place of its URLs' passwords, tokens and signed queries.

    This is stricter than `parts` about what a login is, since the text may be a list of URLs or a
    regular expression.
    """

    def hidden(found: re.Match[str]) -> str:
        return found[0] if _NO_SECRET.fullmatch(found[0]) else REDACTED

    def marked(found: re.Match[str]) -> str:
        url = parts(found[0])
        has_login = url.login and _HAS_LOGIN.match(found[0])
        return _marked(found[0]) if has_login or _SIGNED.search(url.query) else found[0]

    return _LOGIN_IN_TEXT.sub(hidden, _IN_TEXT.sub(marked, text))


def _marked(url: str) -> str:
    if not has_credentials(url):
        return url
    scheme, login, place, query, _ = parts(url)
    return scheme + (login and f"{REDACTED}@") + place + (query and f"?{REDACTED}")


def without_login(url: str) -> str:
    """For a link to a page or an image, which needs its query. Other text stays as it is."""
    found = parts(url)
    is_link = found.login and _IN_TEXT.match(url)
    return (
        found.scheme + url[len(found.scheme + found.login) :].removeprefix("@") if is_link else url
    )


def extended(url: str, tail: str) -> str:
    """A `public` URL with more path, which goes before any query."""
    query = parts(url).query
    return url.removesuffix(f"?{query}") + tail + (query and f"?{query}")


def origin(url: str) -> tuple[str, str]:
    """The scheme, and the host with its port, that a request for a valid URL goes to."""
    split = urlsplit(url)
    host = split.netloc.rpartition("@")[2].lower()
    return split.scheme, host.removesuffix(_DEFAULT_PORTS.get(split.scheme, ""))


def is_under(url: str, base: str) -> bool:
    return f"{shown(url)}/".startswith(f"{shown(base).rstrip('/')}/")

"""String formats, as the two validators that Helm has used read them."""

import ipaddress
import re
from collections.abc import Callable
from datetime import date

from krmfn.kube.schema.patterns import compiled

Format = Callable[[str], object]

_LABEL = r"[0-9A-Za-z](?:[0-9A-Za-z-]{0,61}[0-9A-Za-z])?"
_LABELS = rf"{_LABEL}(?:\.{_LABEL})*"
_ATOM = r"[0-9A-Za-z!#$%&'*+/=?^_`{|}~-]+"
_WIDE_ATOMS = r"""[^\x00-\x20\x7f()<>\[\]:;@\\,."]+(?:\.[^\x00-\x20\x7f()<>\[\]:;@\\,."]+)*"""
_ADDRESS = r"(?:[\d.]+|[\da-fA-F]*:[\d.:a-fA-F]+)"
_MAILBOX = rf'(?:{_WIDE_ATOMS}|"(?:\\.|[^"\\])+")@(?:{_WIDE_ATOMS}|\[{_ADDRESS}\])'
_HOUR_MINUTE = r"(?:[01]\d|2[0-3]):[0-5]\d"
_TIME = re.compile(rf"({_HOUR_MINUTE}):([0-5]\d|60)(?:\.\d+)?(?:[Zz]|([+-]{_HOUR_MINUTE}))", re.A)
_GO_CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d:[0-5]\d(?:[.,]\d+)?"
_GO_ZONE = r"(?:Z|[+-](?:[01]\d|2[0-4]):(?:[0-5]\d|60))"
_NUMBER = r"(?:0|[1-9]\d*)"
_PRERELEASE = rf"(?:{_NUMBER}|\d*[A-Za-z-][0-9A-Za-z-]*)"
_CLOCK_UNITS = r"T(?:\d+H(?:\d+M)?(?:\d+S)?|\d+M(?:\d+S)?|\d+S)"
_DATE_UNITS = r"(?:\d+Y(?:\d+M)?(?:\d+D)?|\d+M(?:\d+D)?|\d+D)"
_POINTER = r"(?:/(?:[^~]|~[01])*)?"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_URL = re.compile(
    r"(?:(?P<scheme>[A-Za-z][0-9A-Za-z+.-]*):)?(?://(?P<authority>[^/?#]*))?"
    r"(?P<path>[^?#]*)(?:\?[^#]*)?(?:#(?P<fragment>.*))?",
    re.S,
)
_AUTHORITY = (
    r"(?:[-\w.:~!$&'()*+,;=%@]*@)?"
    r"""(\[[^\]]*\]|(?:[-\w.~!$&'()*+,;=:\]<>"]|%25|%[89A-Fa-f].|[^\x00-\x7f])*?)"""
    r"(?::\d*)?"
)
_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")


def _matching(pattern: str, longest: int | None = None) -> Format:
    """Make a format from a pattern. It uses RE2, which takes linear time on any text."""
    return lambda text: len(text) <= (longest or len(text)) and compiled(pattern).fullmatch(text)


def _parsed_by(parse: Callable[[str], object], shape: str) -> Format:
    def fits(text: str) -> object:
        try:
            parse(text)
        except ValueError:
            return False
        return _matching(shape)(text)

    return fits


# Python has no year 0, and its calendar repeats every 400 years.
_date = _parsed_by(
    lambda text: date.fromisoformat(re.sub("^0000", "2000", text)), r"\d{4}-\d\d-\d\d"
)
_ipv4 = _parsed_by(ipaddress.IPv4Address, r"[\d.]+")
_ipv6 = _parsed_by(ipaddress.IPv6Address, r"[^%]+")
_hostname = _matching(_LABELS, 253)
_duration = _matching(rf"P(?:\d+W|{_DATE_UNITS}(?:{_CLOCK_UNITS})?|{_CLOCK_UNITS})")


def _time(text: str) -> bool:
    """A 60th second comes only at the end of a day in UTC."""

    def minutes(clock: str) -> int:
        return int(clock[-5:-3]) * 60 + int(clock[-2:])

    if not (found := _TIME.fullmatch(text)):
        return False
    zone = found[3] or "+00:00"
    in_utc = minutes(found[1]) + (minutes(zone) if zone[0] == "-" else -minutes(zone))
    return found[2] != "60" or in_utc in (-1, 24 * 60 - 1)


def _date_time(text: str) -> object:
    return _date(text[:10]) and text[10:11] in ("T", "t") and _time(text[11:])


def _period(text: str) -> object:
    start, _, end = text.partition("/")
    return (
        _date_time(end)
        if _duration(start)
        else _date_time(start) and (_duration(end) or _date_time(end))
    )


def _email(text: str) -> object:
    local, at, domain = text.rpartition("@")
    if not (
        at and len(text) <= 254 and _matching(rf'(?:{_ATOM}(?:\.{_ATOM})*)?|"[^"\\]*"', 64)(local)
    ):
        return False
    if domain[:1] + domain[-1:] == "[]":
        return _ipv6(domain[6:-1]) if domain.startswith("[IPv6:") else _ipv4(domain[1:-1])
    return _hostname(domain.removesuffix("."))


def _url(text: str, *, checks_host: bool = True) -> re.Match[str] | None:
    """Match what Go's url.Parse accepts. The old validator does not check hosts with colons."""
    url = _URL.fullmatch(text)
    if not url or re.search(r"[\x00-\x1f\x7f]", text.partition("#")[0]):
        return None
    authority, path = url["authority"], url["path"]
    is_opaque = url["scheme"] and authority is None and not path.startswith("/")
    escaped = (authority, None if is_opaque else path, url["fragment"])
    if any(_BAD_ESCAPE.search(part) for part in escaped if part):
        return None
    if authority is None:
        return url if url["scheme"] or ":" not in path.partition("/")[0] else None
    if not (found := compiled(_AUTHORITY).fullmatch(authority)):
        return None
    host = found[1]
    if host.startswith("["):
        return url if _ipv6(host[1:-1]) or not checks_host else None
    has_port = found.end(1) < len(authority)
    return url if ":" not in host or (has_port and not checks_host) else None


def _uri(text: str) -> object:
    return (url := _url(text)) and url["scheme"]


def _uri_reference(text: str) -> object:
    return "\\" not in text and _url(text)


def _uri_template(text: str) -> object:
    return (url := _url(text)) and _matching(r"(?:[^{}]|\{[^{}/]*\})*")(url["path"])


def _old_uri_reference(text: str) -> re.Match[str] | None:
    return None if "\\" in text else _url(text, checks_host=False)


def _old_uri(text: str) -> object:
    return (url := _old_uri_reference(text)) and url["scheme"]


def _old_uri_template(text: str) -> object:
    return (url := _old_uri_reference(text)) and url["path"].rfind("{") <= url["path"].rfind("}")


def _old_date_time(text: str) -> object:
    return _old_time(text) or (
        _date(text[:10]) and _matching(f"(?:T{_GO_CLOCK}{_GO_ZONE})?")(text[10:])
    )


_old_time = _matching(f"{_GO_CLOCK}{_GO_ZONE}?")
_old_email = _matching(rf"\s*(?:{_MAILBOX}|[^<>@,;:]*<{_MAILBOX}>)\s*(?:\([^()]*\)\s*)?")

_COMMON: dict[str, Format] = {
    "date": _date,
    "ipv6": _ipv6,
    "json-pointer": _matching(_POINTER),
    "regex": compiled,
    "relative-json-pointer": _matching(f"{_NUMBER}(?:#|{_POINTER})"),
}
FORMATS: dict[str, Format] = _COMMON | {
    "date-time": _date_time,
    "duration": _duration,
    "email": _email,
    "hostname": lambda text: _hostname(text.removesuffix(".")),
    "ipv4": _ipv4,
    "iri": _uri,
    "iri-reference": _uri_reference,
    "period": _period,
    "semver": _matching(
        rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PRERELEASE}(?:\.{_PRERELEASE})*)?"
        r"(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
    ),
    "time": _time,
    "uri": _uri,
    "uri-reference": _uri_reference,
    "uri-template": _uri_template,
    "uuid": _matching(f"(?i){_UUID}"),
}
OLD_FORMATS: dict[str, Format] = _COMMON | {
    "date-time": _old_date_time,
    "email": _old_email,
    "hostname": _matching(_LABELS, 255),
    "idn-email": _old_email,
    "ipv4": lambda text: _ipv4(text) or ("." in text and _ipv6(text)),
    "iri": _old_uri,
    "iri-reference": _old_uri_reference,
    "time": _old_time,
    "uri": _old_uri,
    "uri-reference": _old_uri_reference,
    "uri-template": _old_uri_template,
    "uuid": _matching(_UUID),
}

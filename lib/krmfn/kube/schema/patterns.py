"""Regular expressions and string formats, with the meaning that they have in Go."""

import ipaddress
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import Any

import re2

_QUIET = re2.Options()
_QUIET.log_errors = False
_QUIET.max_mem = 128 << 20  # Go's limit; RE2's own refuses such patterns as \pL{1,500}

_LABEL = r"[0-9A-Za-z](?:[0-9A-Za-z-]{0,61}[0-9A-Za-z])?"
_HOSTNAME = rf"{_LABEL}(?:\.{_LABEL})*\.?"
_ATOM = r"[0-9A-Za-z!#$%&'*+,/=?^_`{|}~-]+"
_TIME = r"(?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60)(?:\.\d+)?(?:[Zz]|[+-](?:[01]\d|2[0-3]):[0-5]\d)"
_NUMBER = r"(?:0|[1-9]\d*)"
_WORDS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_CLOCK_UNITS = r"T(?:\d+H(?:\d+M)?(?:\d+S)?|\d+M(?:\d+S)?|\d+S)"
_DATE_UNITS = r"(?:\d+Y(?:\d+M)?(?:\d+D)?|\d+M(?:\d+D)?|\d+D)"
# Go's url.Parse takes nearly anything, but not a control character or a space in the host.
_AFTER_SCHEME = r"(?://[^\x00-\x20/?#]*(?:[/?#][^\x00-\x1f]*)?|/?(?:[^\x00-\x1f/][^\x00-\x1f]*)?)"
_URI = rf"[A-Za-z][0-9A-Za-z+.-]*:{_AFTER_SCHEME}"
_URI_REFERENCE = r"[^\x00-\x1f\\]*"


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Any:
    """None if Go would refuse it, as it does lookarounds and backreferences."""
    try:
        return re2.compile(pattern, _QUIET)
    except (re2.error, UnicodeError):
        return None


def search(pattern: str, text: str) -> bool:
    return compiled(pattern).search(text) is not None


def _matching(pattern: str) -> Callable[[str], bool]:
    return lambda text: compiled(pattern).fullmatch(text) is not None


def _parsed_by(parse: Callable[[str], object], shape: str) -> Callable[[str], bool]:
    def fits(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return _matching(shape)(text)

    return fits


FORMATS: dict[str, Callable[[str], bool]] = {
    "date": _parsed_by(date.fromisoformat, r"\d{4}-\d\d-\d\d"),
    "date-time": _parsed_by(
        lambda text: date.fromisoformat(text[:10]), rf"\d{{4}}-\d\d-\d\d[Tt]{_TIME}"
    ),
    "duration": _matching(rf"P(?:\d+W|{_DATE_UNITS}(?:{_CLOCK_UNITS})?|{_CLOCK_UNITS})"),
    "email": _matching(rf'(?:{_ATOM}(?:\.{_ATOM})*|"[^"\\]*")@(?:{_HOSTNAME}|\[[^\]]+\])'),
    "hostname": _matching(_HOSTNAME),
    "ipv4": _parsed_by(ipaddress.IPv4Address, r"[\d.]+"),
    "ipv6": _parsed_by(ipaddress.IPv6Address, r"[^%]+"),
    "iri": _matching(_URI),
    "iri-reference": _matching(_URI_REFERENCE),
    "json-pointer": _matching(r"(?:/(?:[^~]|~[01])*)?"),
    "regex": lambda text: compiled(text) is not None,
    "semver": _matching(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_WORDS})?(?:\+{_WORDS})?"),
    "time": _matching(_TIME),
    "uri": _matching(_URI),
    "uri-reference": _matching(_URI_REFERENCE),
    "uuid": _matching(r"[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}"),
}

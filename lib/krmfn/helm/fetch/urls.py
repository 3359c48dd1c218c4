"""Comparing and showing URLs."""

import re
from urllib.parse import urlsplit

_LOGIN = re.compile(r"(?<=://)[^/]*@")
_DEFAULT_PORTS = {"http": ":80", "https": ":443", "oci": ":443"}


def is_oci(url: str) -> bool:
    return url.startswith("oci://")


def shown(url: str) -> str:
    """Without the password or the signed query that it may hold."""
    return _LOGIN.sub("", url, count=1).partition("?")[0]


def origin(url: str) -> tuple[str, str]:
    """The scheme, and the host with its port."""
    parts = urlsplit(shown(url))
    return parts.scheme, parts.netloc.lower().removesuffix(_DEFAULT_PORTS.get(parts.scheme, ""))


def is_under(url: str, base: str) -> bool:
    return f"{shown(url)}/".startswith(f"{shown(base).rstrip('/')}/")

"""Container image references, by the grammar of the distribution project."""

import re
from functools import lru_cache
from typing import NamedTuple

from krmfn.core.variables import replace_placeholders

DOCKER_HUB = "docker.io"

_HUB_ALIASES = ("index.docker.io", "registry-1.docker.io")
_OFFICIAL = f"{DOCKER_HUB}/library/"
_MAX_NAME = 255

_LABEL = r"[a-zA-Z0-9]+(?:-+[a-zA-Z0-9]+)*"
_HOST = rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?"
_COMPONENT = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_NAME = re.compile(rf"(?:{_HOST}/)?{_COMPONENT}(?:/{_COMPONENT})*")
_PREFIX = re.compile(rf"{_HOST}(?:/{_COMPONENT})*")
_HOST_MARK = re.compile(r"[.:$]")
_TAG = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
_DIGEST = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*:[0-9a-fA-F]{32,}")


class Reference(NamedTuple):
    """An image's parts as they are written. An absent part is ""."""

    name: str
    tag: str = ""
    digest: str = ""

    @classmethod
    def parse(cls, text: str) -> "Reference":
        """Split any text, since stand-ins such as IMAGE are common. `is_valid` checks the parts."""
        plain = _masked(text)
        at = plain.find("@") if "@" in plain else len(plain)
        colon = plain.find(":", plain.rfind("/", 0, at) + 1, at)
        if colon < 0:
            return cls(text[:at], "", text[at + 1 :])
        return cls(text[:colon], text[colon + 1 : at], text[at + 1 :])

    def __str__(self) -> str:
        return self.name + (self.tag and f":{self.tag}") + (self.digest and f"@{self.digest}")

    @property
    def is_valid(self) -> bool:
        """Whether a container runtime would accept it. Placeholders count as valid."""
        return (
            is_name(self.name)
            and (not self.tag or is_tag(self.tag))
            and (not self.digest or "${" in self.digest or is_digest(self.digest))
        )


@lru_cache(maxsize=256)
def is_name(text: str) -> bool:
    return len(text) <= _MAX_NAME and _NAME.fullmatch(_masked(text)) is not None


def is_tag(text: str) -> bool:
    return _TAG.fullmatch(_masked(text)) is not None


def is_digest(text: str) -> bool:
    return _DIGEST.fullmatch(text) is not None


def is_prefix(text: str) -> bool:
    """Whether it is a registry, alone or with the start of a path."""
    return bool(registry_of(f"{text}/") and _PREFIX.fullmatch(_masked(text)))


@lru_cache(maxsize=256)
def registry_of(name: str) -> str:
    """The registry that a name spells out, or "". A leading placeholder may be one."""
    plain = _masked(name)
    first = name[: max(plain.find("/"), 0)]
    is_host = first == "localhost" or first != first.lower() or _HOST_MARK.search(first)
    return first if is_host else ""


def canonical_prefix(prefix: str) -> str:
    """Replace an alias of Docker Hub, such as index.docker.io, with docker.io."""
    host, slash, path = prefix.partition("/")
    return DOCKER_HUB + slash + path if host in _HUB_ALIASES else prefix


@lru_cache(maxsize=256)
def canonical(name: str) -> str:
    """The name in full: `nginx` is `docker.io/library/nginx`."""
    if not registry_of(name):
        if name.startswith("${"):
            return name
        name = f"{DOCKER_HUB}/{name}"
    name = canonical_prefix(name)
    host, _, path = name.partition("/")
    is_official = host == DOCKER_HUB and "/" not in path and "${" not in path
    return _OFFICIAL + path if is_official else name


def familiar(name: str) -> str:
    """The name as short as it can be: `docker.io/library/nginx` is `nginx`."""
    full = canonical(name)
    shorter = (full.removeprefix(_OFFICIAL), full.removeprefix(f"{DOCKER_HUB}/"))
    return min((short for short in (*shorter, full) if canonical(short) == full), key=len)


def _masked(text: str) -> str:
    """Replace each placeholder with as many zeros, which are valid in a name and in a tag."""
    if "${" not in text:
        return text
    return replace_placeholders(text, lambda found: "0" * len(found.text))

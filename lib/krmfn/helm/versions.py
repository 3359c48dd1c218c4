"""Chart versions and ranges, as Helm and Flux read them (the syntax of Masterminds/semver)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple

Level = Literal["patch", "minor", "major"]
LEVELS: tuple[Level, ...] = ("patch", "minor", "major")
CHART_MEDIA_TYPE = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

_IDENTIFIERS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SUFFIXES = rf"(?:-({_IDENTIFIERS}))?(?:\+{_IDENTIFIERS})?"
_NUMBER = r"[0-9]{1,20}"
_VERSION = re.compile(rf"v?({_NUMBER})(?:\.({_NUMBER}))?(?:\.({_NUMBER}))?{_SUFFIXES}")
_EXACT = re.compile(rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}{_SUFFIXES}")

_PART = rf"(?:{_NUMBER}|[xX*])"
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=<>~^]|)v?({_PART}(?:\.{_PART}){{0,2}}){_SUFFIXES}")
_SPAN = re.compile(r"(?<![^ ,])([^ ,]+) - ([^ ,]+)")
_SYNONYMS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}


@dataclass(frozen=True, order=True, slots=True)
class Version:
    """Compares by semver precedence, so `v1.2`, `1.2.0` and `1.2.0+build` are equal."""

    _precedence: tuple[Any, ...] = field(hash=False, repr=False)
    numbers: tuple[int, int, int]
    prerelease: str = field(compare=False)
    text: str = field(compare=False)

    def __str__(self) -> str:
        return self.text

    def level_above(self, other: "Version") -> Level | None:
        """Whether this is a patch, minor or major upgrade from `other`, or None if not newer."""
        if self <= other:
            return None
        if self.numbers[0] != other.numbers[0]:
            return "major"
        return "minor" if self.numbers[1] != other.numbers[1] else "patch"


@lru_cache(maxsize=8192)
def parse_version(text: str) -> Version | None:
    """None if it is not a version. Like Helm, it takes a leading `v`, and `1.2` for 1.2.0."""
    import semantic_version

    if not (found := _VERSION.fullmatch(text)):
        return None
    major, minor, patch = (int(number or 0) for number in found.group(1, 2, 3))
    prerelease = found[4] or ""
    try:
        strict = semantic_version.Version(
            major=major, minor=minor, patch=patch, prerelease=prerelease and prerelease.split(".")
        )
    except ValueError:
        return None
    return Version(strict.precedence_key[:4], (major, minor, patch), prerelease, text)


def is_exact(text: str) -> bool:
    """Whether the text names one version. To Helm and Flux, `1.2` is the range 1.2.x."""
    return _EXACT.fullmatch(text) is not None


def bare(version: str) -> str:
    """Remove the leading `v`, which Helm, Flux and the App platform all ignore."""
    return version.removeprefix("v")


class _Term(NamedTuple):
    operator: str
    floor: Version  # with 0 for each number that is left open
    fixed: int  # how many numbers are given

    def allows(self, version: Version) -> bool:
        floor, fixed = self.floor, self.fixed
        if self.operator == ">=":
            return version >= floor
        if self.operator == "<":
            return version < floor
        if self.operator in ("=", "~", "^"):
            if (self.operator, fixed) == ("=", 3):
                return version == floor
            locked = self._locked_count()
            return version >= floor and version.numbers[:locked] == floor.numbers[:locked]
        ours: Any = version.numbers[:fixed] if 0 < fixed < 3 else version
        theirs: Any = floor.numbers[:fixed] if 0 < fixed < 3 else floor
        return bool({">": ours > theirs, "<=": ours <= theirs, "!=": ours != theirs}[self.operator])

    def _locked_count(self) -> int:
        """How many leading numbers may not change."""
        numbers = self.floor.numbers[: self.fixed]
        if self.operator == "^":
            return next((place for place, n in enumerate(numbers, start=1) if n), self.fixed)
        return 0 if numbers == (0, 0, 0) else min(self.fixed, 2)


@dataclass(frozen=True, slots=True)
class Range:
    """`version in range` says whether it matches."""

    _alternatives: tuple[tuple[_Term, ...], ...]

    def __contains__(self, version: Version) -> bool:
        """A pre-release matches only an alternative that itself names one, such as `>=1.0.0-0`."""
        return any(
            all(term.allows(version) for term in terms)
            for terms in self._alternatives
            if not version.prerelease or any(term.floor.prerelease for term in terms)
        )


@lru_cache(maxsize=1024)
def parse_range(text: str) -> Range | None:
    """`>=15 <17`, `1.x`, `~1.2`, `^1`, `1 - 2`, with commas or `||`; None if it is malformed.

    An exact version is a range too, and the empty text is `*`, as in a HelmRelease.
    """
    alternatives = []
    for alternative in (text.strip() or "*").split("||"):
        spaced = _SPAN.sub(r">=\1 <=\2", " ".join(alternative.split()))
        words = re.split(r" ?, ?| ", re.sub(r"(?<=[=<>~^]) ", "", spaced))
        terms = tuple(filter(None, map(_term, words)))
        if len(terms) != len(words):
            return None
        alternatives.append(terms)
    return Range(tuple(alternatives))


def satisfies(version: str, wanted: str) -> bool:
    """Whether a version is in a range. False if either is malformed."""
    parsed, allowed = parse_version(version), parse_range(wanted)
    return parsed is not None and allowed is not None and parsed in allowed


def resolve(wanted: str, offered: Iterable[str]) -> str | None:
    """Return the offered version that is spelled like `wanted`, or else the newest in range.

    To Helm and Flux, 1.2.0 is also a range, which holds 1.2.0+build and 1.2.
    """
    texts = list(offered)
    if wanted in texts and (is_exact(wanted) or parse_range(wanted) is None):
        return wanted
    if is_exact(wanted) and (same := [text for text in texts if bare(text) == bare(wanted)]):
        return same[0]
    allowed = parse_range(wanted)
    matching = [v for v in map(parse_version, texts) if v and allowed and v in allowed]
    return max(matching).text if matching else None


def newest(wanted: str, offered: Iterable[str]) -> str | None:
    """Choose in a range as Flux does: skip versions like `1.2`, and take the first of a tie."""
    matching = [text for text in offered if is_exact(text) and satisfies(text, wanted)]
    return max(filter(None, map(parse_version, matching))).text if matching else None


def candidates(tags: Iterable[str], semver_filter: str, media_type: str) -> list[str]:
    """The tags, with `+` for `_`, that an OCIRepository's `ref.semver` chooses among.

    source-controller reads `_` as `+` only if the layerSelector says that it is a chart. A
    malformed filter lets nothing through.
    """
    tags = [tag for tag in tags if "+" not in tag or media_type == CHART_MEDIA_TYPE]
    if not semver_filter:
        return tags
    from krmfn.kube.schema.patterns import compiled

    pattern = compiled(semver_filter)
    return [tag for tag in tags if pattern and pattern.search(tag.replace("+", "_"))]


def _term(word: str) -> _Term | None:
    if not (found := _TERM.fullmatch(word)):
        return None
    given = re.findall(r"\d+", re.split(r"[xX*]", found[2])[0])
    floor = parse_version(".".join(given or "0") + (f"-{found[3]}" if found[3] else ""))
    return _Term(_SYNONYMS.get(found[1], found[1]), floor, len(given)) if floor else None


def full_kube_version(version: str) -> str:
    """A Kubernetes version that the user states, with all three numbers."""
    if not (found := re.fullmatch(r"v?(1\.\d+)(\.\d+)?([-+][\w.+-]+)?", version)):
        raise ValueError("write it as 1.33 or 1.33.2")
    return found[1] + (found[2] or ".0") + (found[3] or "")

"""A finding as every command reports it: one fault at one line, with everything it affects."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from krmfn.core import annotations
from krmfn.core.positions import Location
from krmfn.core.resource import Resource
from krmfn.core.results import Result
from krmfn.errors import KrmError, Position

Level = Literal["info", "unchecked", "warning", "error"]
LEVELS: tuple[Level, ...] = ("info", "unchecked", "warning", "error")

# The codes that mean "not checked", each with the noun by which the summary counts it.
UNCHECKED = {
    "root-elsewhere": "root",
    "base-unfetched": "root",
    "chart-unchecked": "release",
    "values-unchecked": "release's values",
    "variables-unchecked": "root's variables",
    "not-followed": "unfollowed part",
    "argocd-passed-over": "cluster's Argo CD Applications",
}


@dataclass
class Finding:
    """One fault, however many clusters and objects it affects."""

    level: Level
    position: Position
    results: list[Result] = field(default_factory=list)
    clusters: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, result: Result, app: Resource | None = None) -> "Finding":
        """A result without a file, such as one on a generated object, gets `app`'s position."""
        position = result.position
        if app and not position.file:
            position = Location(app, () if result.item else result.field or ()).position
        return cls(result.severity, position, [result])

    def to_json(self) -> dict[str, Any]:
        objects = list(dict.fromkeys(str(each.item) for each in self.results if each.item))
        return {
            "severity": self.level,
            "code": self.first.code,
            "message": self.first.message,
            "file": self.position.file,
            "line": self.position.line,
            "object": next(iter(objects), None),
            "objects": objects,
            "field": self.first.field,
            "clusters": self.clusters,
        }

    @property
    def first(self) -> Result:
        return self.results[0]


def merged(found: Iterable[tuple[str | None, Result]], ignored: Collection[str]) -> list[Finding]:
    """Merges (cluster, result) pairs into findings, sorted so that the most severe come last."""
    places: dict[tuple[object, ...], list[Finding]] = {}
    for cluster, result in dict.fromkeys(found):
        if result.code in ignored or result.code in _ignored_on(result):
            continue
        level, position = _level(result), result.position
        here = places.setdefault((level, result.code, position, result.field), [])
        alike = [each for each in here if each.first.message == result.message]
        alike = alike or [each for each in here if position.line and _is_variant(result, each)]
        if not alike:
            here.append(Finding(level, position))
        finding = alike[0] if alike else here[-1]
        finding.results.append(result)
        finding.clusters += [cluster] if cluster and cluster not in finding.clusters else []
    return sorted((finding for here in places.values() for finding in here), key=_order)


def _is_variant(result: Result, finding: Finding) -> bool:
    """Whether the result is the same fault, with another cluster's names or chart version."""
    if not result.item or any(each.item is result.item for each in finding.results):
        return False
    return bool(result.location) or all(str(r.item) != str(result.item) for r in finding.results)


def _level(result: Result) -> Level:
    # A missing path may be in another repository, but is often a typo, so it stays a warning.
    is_doubtful = result.code == "root-elsewhere" and result.severity == "warning"
    return "unchecked" if result.code in UNCHECKED and not is_doubtful else result.severity


def _ignored_on(result: Result) -> Iterator[str]:
    for item in filter(None, (result.item, result.location and result.location.item)):
        try:
            yield from item.annotations.get(annotations.IGNORE, "").replace(",", " ").split()
        except KrmError:
            continue


def _order(finding: Finding) -> tuple[int, str, int]:
    return LEVELS.index(finding.level), finding.position.file or "", finding.position.line or 0

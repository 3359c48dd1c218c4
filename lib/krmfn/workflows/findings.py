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


@dataclass
class Finding:
    """One fault, however many clusters and objects it affects."""

    level: Level
    position: Position
    results: list[Result] = field(default_factory=list)
    clusters_by_message: dict[str, dict[str, None]] = field(default_factory=dict)
    made_by: Resource | None = None  # the ResourceSet or release that makes its object

    @classmethod
    def of(cls, result: Result, app: Resource | None = None) -> "Finding":
        """A result without a file, such as one on a generated object, gets `app`'s position."""
        position = result.position
        if app and not position.file:
            position = Location(app, () if result.item else result.field or ()).position
        return cls(result.severity, position, [result])

    def to_json(self) -> dict[str, Any]:
        objects = list(dict.fromkeys(str(each.item) for each in self.results if each.item))
        variants = [
            {"message": message, "clusters": list(names)}
            for message, names in self.clusters_by_message.items()
        ]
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
        } | ({"variants": variants} if len(variants) > 1 else {})

    @property
    def clusters(self) -> list[str]:
        return list({name: None for names in self.clusters_by_message.values() for name in names})

    @property
    def first(self) -> Result:
        return self.results[0]


def merged(
    found: Iterable[tuple[str | None, Result]],
    ignored: Collection[str],
    unchecked: Collection[Result] = (),
) -> list[Finding]:
    """Merges (cluster, result) pairs into findings, sorted so that the most severe come last."""
    places: dict[tuple[object, ...], list[Finding]] = {}
    for cluster, result in dict.fromkeys(found):
        if result.code in ignored or result.code in _ignored_on(result):
            continue
        level: Level = "unchecked" if result in unchecked else result.severity
        position = result.position
        here = places.setdefault((level, result.code, position, result.field), [])
        alike = [each for each in here if each.first.message == result.message]
        alike = alike or [each for each in here if position.line and _is_variant(result, each)]
        if not alike:
            here.append(Finding(level, position))
        finding = alike[0] if alike else here[-1]
        finding.results.append(result)
        if cluster:
            finding.clusters_by_message.setdefault(result.message, {})[cluster] = None
    return sorted((finding for here in places.values() for finding in here), key=_order)


def _is_variant(result: Result, finding: Finding) -> bool:
    """Whether the result is the same fault, with another cluster's names or chart version."""
    if not result.item or any(each.item is result.item for each in finding.results):
        return False
    return bool(result.location) or all(str(r.item) != str(result.item) for r in finding.results)


def _ignored_on(result: Result) -> Iterator[str]:
    for item in filter(None, (result.item, result.location and result.location.item)):
        try:
            yield from item.annotations.get(annotations.IGNORE, "").replace(",", " ").split()
        except KrmError:
            continue


def _order(finding: Finding) -> tuple[int, str, int]:
    return LEVELS.index(finding.level), finding.position.file or "", finding.position.line or 0

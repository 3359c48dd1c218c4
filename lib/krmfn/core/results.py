"""A function's results: errors, warnings and notes about its input."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

from krmfn.core import annotations
from krmfn.core.positions import Location, has_true_lines
from krmfn.core.resource import Resource
from krmfn.errors import KrmError, Position
from krmfn.yaml import Path, format_path

Severity = Literal["error", "warning", "info"]
SEVERITIES = ("error", "warning", "info")

WITH_GIVEN = "with --given"
"""The one way in which a message names that flag. A pipeline has none, so the runner rewords it."""


@dataclass(frozen=True, slots=True)
class Result:
    """The message is for people. Whatever a program needs has a field of its own."""

    severity: Severity
    code: str
    message: str
    item: Resource | None = None
    field: str | None = None
    current: str | None = None
    proposed: str | None = None
    location: Location | None = None  # where the fault is written, if not at `field`
    related: tuple[Resource, ...] = ()  # the other objects that it is about
    cause: "Result | None" = None  # the original finding, if this one wraps it
    written_at: Position | None = None  # for a fault outside any object's fields
    _package: str = ""  # the folder of its kpt subpackage, where the item's file path starts
    _is_consequence: bool = False  # another result already gives its cause and remedy

    @property
    def position(self) -> Position:
        """The file and line to edit, as far as they are known."""
        if self.written_at and self.written_at.file:
            return self.written_at
        location = self.location or (self.item and Location(self.item, self.field or ()))
        found = location.position if location else Position()
        return found if found.file else Position(self.file)

    @property
    def file(self) -> str | None:
        if self.item is None:
            return None
        notes = self.item._label()[2]
        path = self.item.source or notes.get(annotations.PATH) or notes.get(annotations.LEGACY_PATH)
        return posixpath.join(self._package, str(path)) if path else None

    def to_krm(self) -> dict[str, Any]:
        """The entry for a ResourceList's `results`."""
        entry: dict[str, Any] = {"message": self.message, "severity": self.severity}
        if self.item is not None:
            api_version, identity, notes = self.item._label()
            reference = {"apiVersion": api_version, "kind": identity.kind, "name": identity.name}
            if identity.namespace:
                reference["namespace"] = identity.namespace
            entry["resourceRef"] = reference
            if file := self.file:
                index = str(notes.get(annotations.INDEX, notes.get(annotations.LEGACY_INDEX)))
                entry["file"] = {"path": file} | (
                    {"index": int(index)} if index.isdecimal() else {}
                )
        if self.field:
            field = {
                "path": self.field,
                "currentValue": self.current,
                "proposedValue": self.proposed,
            }
            entry["field"] = {key: value for key, value in field.items() if value is not None}
        entry["tags"] = {"code": self.code}
        return entry


class Details(TypedDict, total=False):
    code: str
    field: Path | None
    current: str | None
    proposed: str | None
    location: Location | None
    related: tuple[Resource, ...]
    written_at: Position | None


class Results:
    """The findings of one run, in order and without repeats. Any error fails the run.

    `code` is a stable kebab-case name for the kind of finding; it defaults to the function's name.
    `field` is a path in the item, and `current` and `proposed` are that field's values as text.
    """

    def __init__(self, default_code: str = "finding") -> None:
        self._default_code = default_code
        self._results: dict[Result, None] = {}
        self._unchecked: dict[str, None] = {}

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    @property
    def failed(self) -> bool:
        return any(result.severity == "error" for result in self._results)

    def error(self, message: str, item: Resource | None = None, **details: Unpack[Details]) -> None:
        self._report("error", message, item, details)

    def warning(
        self, message: str, item: Resource | None = None, **details: Unpack[Details]
    ) -> None:
        self._report("warning", message, item, details)

    def info(self, message: str, item: Resource | None = None, **details: Unpack[Details]) -> None:
        self._report("info", message, item, details)

    def extend(self, results: Iterable[Result]) -> None:
        self._results.update(dict.fromkeys(results))

    def caught(self, error: KrmError, item: Resource | None = None) -> None:
        """Report an exception as an error, on `item` unless it names an object itself."""
        culprit = error.item if isinstance(error.item, Resource) else item
        details = Details(code=error.code, field=error.field)
        if culprit and error.field and error.inner_line:
            details["location"] = Location(culprit, error.field, error.inner_line)
        elif error.file or (error.line and not error.field):
            is_in_file = culprit and culprit.source and has_true_lines(culprit)
            file = error.file or (culprit.source if culprit and is_in_file else None)
            details["written_at"] = Position(file, error.line)
        self.error(error.message, culprit, **details)

    def _guarding(self, item: Resource | None = None) -> "_Guard":
        """Report a KrmError and continue, so that one faulty object hides no other findings."""
        return _Guard(self, item)

    def _report(
        self, severity: Severity, message: str, item: Resource | None, details: Details
    ) -> None:
        field = details.get("field")
        result = Result(
            severity,
            details.get("code", self._default_code),
            message,
            item,
            format_path(field) if field else None,
            details.get("current"),
            details.get("proposed"),
            details.get("location"),
            details.get("related", ()),
            written_at=details.get("written_at"),
        )
        self._results[result] = None


class _Guard(NamedTuple):
    """A context manager. It runs for each object, and a class is quicker than a generator."""

    results: Results
    item: Resource | None

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, KrmError):
            self.results.caught(error, self.item)
        return isinstance(error, KrmError)


def without_flags(message: str) -> str:
    return message.replace(WITH_GIVEN, "as local-config")


def note_unchecked(results: Results, what: str) -> None:
    """Add to the one line in which a function says what it had no means to check.

    The runner prints that line. The commands leave it out, because they go on to check more.
    """
    results._unchecked[what] = None


def sentence(result: Result) -> str:
    """Its message, after the object and the field that it is about."""
    subject = " ".join(filter(None, (str(result.item or ""), result.field)))
    return f"{subject}: {result.message}" if subject else result.message


def number(count: int, noun: str) -> str:
    """Such as "1 root", "2 roots" or "2 roots' variables"."""
    plural = noun.replace("'s", "s'") if "'" in noun else f"{noun}s"
    return f"{count} {noun if count == 1 else plural}"


def ranked(results: Iterable[Result]) -> list[Result]:
    """Errors first."""
    return sorted(results, key=lambda result: SEVERITIES.index(result.severity))


def listed(names: Sequence[object], most: int = 5) -> str:
    """Names for a message: "a, b, c and 7 more"."""
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def printable(text: str) -> str:
    """Blank out unprintable characters, so that input cannot move the cursor or start a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)

"""Where the rules report, and where `ignore`, `strict` and `complete` take effect."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from krmfn import KrmError, Resource, Result, Results
from krmfn.core import annotations
from krmfn.core.positions import Location
from krmfn.core.results import Details, Severity
from krmfn.core.variables import has_placeholder
from krmfn.releases.rules import Rule
from krmfn.releases.view import Release
from krmfn.yaml import Path, format_path
from krmfn_functions.validate_app.codes import split_codes, unknown_code
from krmfn_functions.validate_app.config import ValidateApp
from krmfn_functions.validate_app.view import View


class Findings(Results):
    def __init__(self, view: View, config: ValidateApp, rules: Rule) -> None:
        super().__init__()
        self.rules = rules
        self._view = view
        self._config = config
        self._refused: dict[Resource, list[str]] = {}
        self.is_from_git = config.from_git and not config.complete
        self.sees_everything = config.complete
        self.if_unseen: Severity = "error" if config.complete else "warning"
        """The severity for an object that is referred to and not in view: a cluster may have it."""

    def unseen(self, message: str, item: Resource, **details: Unpack[Details]) -> None:
        self._report(self.if_unseen, message, item, details)

    def missing(
        self, wanted: object, message: str, item: Resource, **details: Unpack[Details]
    ) -> None:
        """Report a missing object. If its name has a placeholder it may exist, so only warn."""
        severity = "warning" if has_placeholder(str(wanted)) else self.if_unseen
        self._report(severity, message, item, details)

    def has_error_at(self, item: Resource, field: Path) -> bool:
        """Whether a rule has already refused this field, or one within it."""
        path = format_path(field)
        within = (f"{path}.", f"{path}[")
        return any(at == path or at.startswith(within) for at in self._refused.get(item, ()))

    def _report(
        self, severity: Severity, message: str, item: Resource | None, details: Details
    ) -> None:
        if severity == "error" and item is not None and (field := details.get("field")):
            self._refused.setdefault(item, []).append(format_path(field))
        super()._report(severity, message, item, details)

    def on_version(self, severity: Severity, message: str, release: Release, *, code: str) -> None:
        """Report on a release's version. If its source sets the version, point at the source."""
        assert release.use
        holder, field, location = release.use.version_holder, release.use.version_field, None
        if holder is not release.item:
            location = Location(self._view.original(holder), field)
            field = release.chart_field
        self._report(
            severity, message, release.item, {"code": code, "field": field, "location": location}
        )

    def check_annotation(self, item: Resource) -> None:
        field = ("metadata", "annotations", annotations.IGNORE)
        for code in _ignored_by(item):
            if problem := unknown_code(code):
                self.warning(problem, item, field=field, current=code, code="ignore-unknown")

    def final(self) -> Iterable[Result]:
        for result in self:
            places = (result.item, result.location.item if result.location else None)
            if result.code in self._config.ignore:
                continue
            if any(result.code in _ignored_by(item) for item in places if item):
                continue
            if self._config.strict and result.severity == "warning":
                result = replace(result, severity="error")
            original = result.item and self._view.original(result.item)
            if (at := result.location) and (written := self._view.original(at.item)) is not at.item:
                result = replace(result, location=at._replace(item=written))
            yield result if original is result.item else replace(result, item=original)


def differ(left: str | None, right: str | None) -> bool:
    """Whether two names are known to differ: a placeholder may stand for anything."""
    if left is None or right is None or left == right:
        return False
    return not has_placeholder(left) and not has_placeholder(right)


def _ignored_by(item: Resource) -> list[str]:
    try:
        return split_codes(item.annotations.get(annotations.IGNORE, ""))
    except KrmError:
        return []

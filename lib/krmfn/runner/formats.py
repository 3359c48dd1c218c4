"""Results with their file and line: as text, as SARIF, and as GitHub's workflow commands."""

import json
import os
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from krmfn.errors import KrmError
from krmfn.resource import Resource
from krmfn.results import Result, has_true_lines
from krmfn.runner.report import render

# Text that is not YAML has no fields, so its error spells out the place.
_SYNTAX_ERROR = re.compile(r"(?:(?P<file>.+?): )?line (?P<line>\d+), column \d+: ")
_EMBEDDED_ERROR = re.compile(r"at their line (?P<line>\d+), column \d+: ")


class _Position(NamedTuple):
    file: str
    line: int | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def formatted(results: Iterable[Result], name: str, tool: str, verbose: bool) -> str:
    if name == "sarif":
        return _sarif(list(results), tool)
    if name == "github":
        return "".join(map(_workflow_command, results))
    return render(results, verbose=verbose, file_of=_file_and_line)


def _file_and_line(result: Result) -> str | None:
    position = _position(result) if result.item else None
    return str(position) if position else None


def _position(result: Result) -> _Position | None:
    syntax = _SYNTAX_ERROR.match(result.message)
    item = result.location.item if result.location else result.item
    if item is None:
        if syntax and os.path.isfile(syntax["file"] or ""):
            return _Position(_from_working_folder(syntax["file"]), int(syntax["line"]))
        return None
    if item.source is None:
        return _Position(result.file, None) if result.file else None
    if not has_true_lines(item):
        line = None
    elif result.location:
        line = result.location.line
    elif result.field and (embedded := _EMBEDDED_ERROR.search(result.message)):
        line = _line(item, result.field)
        if line and (item.spelling(result.field) or "").startswith("|"):
            line += int(embedded["line"])
    else:
        line = int(syntax["line"]) if syntax and not result.field else _line(item, result.field)
    return _Position(_from_working_folder(item.source), line)


def _line(item: Resource, field: str | None) -> int | None:
    try:
        return item.line(field or ())
    except KrmError:
        return None


def _from_working_folder(file: str) -> str:
    """CI matches annotations to paths in the repository, where it also runs."""
    path = Path(os.path.abspath(file))
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def _text(result: Result) -> str:
    subject = " ".join(filter(None, (str(result.item or ""), result.field)))
    return f"{subject}: {result.message}" if subject else result.message


def _workflow_command(result: Result) -> str:
    def escaped(text: object, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda found: f"%{ord(found[0]):02X}", str(text))

    position = _position(result)
    properties = (position._asdict() if position else {}) | {"title": result.code}
    written = ",".join(f"{key}={escaped(text, ':,')}" for key, text in properties.items() if text)
    level = "notice" if result.severity == "info" else result.severity
    return f"::{level} {written}::{escaped(_text(result), '')}\n"


def _sarif(results: list[Result], tool: str) -> str:
    rules = [{"id": code} for code in sorted({result.code for result in results})]
    run = {
        "tool": {"driver": {"name": tool, "version": version("krmfn"), "rules": rules}},
        "results": [_sarif_result(result) for result in results],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _sarif_result(result: Result) -> dict[str, Any]:
    location: dict[str, Any] = {}
    if position := _position(result):
        file = Path(position.file)
        uri = file.as_uri() if file.is_absolute() else quote(position.file)
        region = {"region": {"startLine": position.line}} if position.line else {}
        location["physicalLocation"] = {"artifactLocation": {"uri": uri}} | region
    if result.item:
        location["logicalLocations"] = [{"fullyQualifiedName": str(result.item)}]
    return {
        "ruleId": result.code,
        "level": "note" if result.severity == "info" else result.severity,
        "message": {"text": _text(result)},
        "locations": [location] if location else [],
    }

"""Results with their file and line: as text, as SARIF, and as GitHub's workflow commands."""

import json
import os
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from krmfn.core.results import Result, sentence
from krmfn.errors import Position
from krmfn.runner.report import render


def formatted(results: Iterable[Result], name: str, tool: str, verbose: bool) -> str:
    if name == "sarif":
        return _sarif(list(results), tool)
    if name == "github":
        return "".join(map(_workflow_command, results))
    return render(results, verbose=verbose, file_of=_file_and_line)


def _file_and_line(result: Result) -> str | None:
    position = _position(result) if result.item else None
    return str(position) if position else None


def _position(result: Result) -> Position | None:
    file, line = result.position
    if file is None:
        return None
    return Position(_from_working_folder(file) if os.path.exists(file) else file, line)


def _from_working_folder(file: str) -> str:
    """Make the path relative: CI runs in the repository, and matches annotations by such paths."""
    path = Path(os.path.abspath(file))
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def _workflow_command(result: Result) -> str:
    def escaped(text: object, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda found: f"%{ord(found[0]):02X}", str(text))

    position = _position(result)
    properties = (position._asdict() if position else {}) | {"title": result.code}
    written = ",".join(f"{key}={escaped(text, ':,')}" for key, text in properties.items() if text)
    level = "notice" if result.severity == "info" else result.severity
    return f"::{level} {written}::{escaped(sentence(result), '')}\n"


def _sarif(results: list[Result], tool: str) -> str:
    rules = [{"id": code} for code in sorted({result.code for result in results})]
    run = {
        "tool": {"driver": {"name": tool, "version": version("krmfn"), "rules": rules}},
        "results": [_sarif_result(result) for result in results],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _sarif_result(result: Result) -> dict[str, Any]:
    location: dict[str, Any] = {}
    if (position := _position(result)) and position.file:
        file = Path(position.file)
        uri = file.as_uri() if file.is_absolute() else quote(os.fsencode(position.file))
        region = {"region": {"startLine": position.line}} if position.line else {}
        location["physicalLocation"] = {"artifactLocation": {"uri": uri}} | region
    if result.item:
        location["logicalLocations"] = [{"fullyQualifiedName": str(result.item)}]
    return {
        "ruleId": result.code,
        "level": "note" if result.severity == "info" else result.severity,
        "message": {"text": sentence(result)},
        "locations": [location] if location else [],
    }

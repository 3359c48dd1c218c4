"""Testing a function in process, by hand or from golden folders."""

import difflib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from krmfn.core.function import Function
from krmfn.core.resource import Resource
from krmfn.core.results import Result
from krmfn.core.stream import read_stream
from krmfn.runner.invocation import NOT_CHECKED, Request, invoke
from krmfn.runner.stdio import stderr_of
from krmfn.yaml import dump

__all__ = ["Outcome", "check_golden", "golden_cases", "run"]


@dataclass(frozen=True)
class Outcome:
    stdout: str
    stderr: str
    exit_code: int
    results: list[Result]

    @property
    def items(self) -> list[Resource]:
        return read_stream(self.stdout).items

    def item(self, kind: str, name: str | None = None) -> Resource:
        """The one output object of this kind, and name if given."""
        found = [item for item in self.items if item.kind == kind and name in (None, item.name)]
        if len(found) != 1:
            raise AssertionError(f"expected one {kind} {name or ''}, found {found}\n{self.stderr}")
        return found[0]

    def codes(self, severity: str | None = None) -> list[str]:
        return [result.code for result in self.results if severity in (None, result.severity)]


def run(
    function: Function[Any],
    stdin: str | bytes,
    options: Mapping[str, Any] | None = None,
    *,
    config: Path | None = None,
    given: Sequence[Path] = (),
    only_generated: bool = False,
) -> Outcome:
    """Call a function as its command line would. `options` stand for `key=value` arguments."""
    arguments = {
        key: value if isinstance(value, str) else dump(value)
        for key, value in (options or {}).items()
    }
    data = stdin.encode() if isinstance(stdin, str) else stdin
    response = invoke(function, data, Request(config, arguments, given, only_generated))
    # This line describes the function and is no finding, so it is only in the printed output.
    results = [result for result in response.results if result.code != NOT_CHECKED]
    return Outcome(response.stdout, stderr_of(response), response.exit_code, results)


def golden_cases(folder: Path) -> list[Path]:
    """Every folder under `folder` that has an input.yaml."""
    return sorted(file.parent for file in folder.rglob("input.yaml"))


def check_golden(function: Function[Any], case: Path) -> None:
    """Run one case, and check that a second run changes nothing.

    A case holds input.yaml, and may hold config.yaml, and given.yaml or given/. The output must
    equal expected.yaml, and the results results.txt; a missing file means none. With
    KRMFN_UPDATE_GOLDEN=1 those two are written instead.
    """
    first = _run_case(function, case, (case / "input.yaml").read_bytes())
    results = "".join(map(_result_line, first.results)).replace(f"{case}{os.sep}", "")
    _compare(case / "expected.yaml", first.stdout)
    _compare(case / "results.txt", results)
    if first.exit_code == 0 and first.items:
        second = _run_case(function, case, first.stdout)
        if second.exit_code != 0:
            raise AssertionError(f"a second run failed:\n{second.stderr}")
        _assert_equal(_texts(first), _texts(second), "first run", "second run")


def _run_case(function: Function[Any], case: Path, stdin: str | bytes) -> Outcome:
    config = case / "config.yaml" if (case / "config.yaml").exists() else None
    given = [path for path in (case / "given.yaml", case / "given") if path.exists()]
    return run(function, stdin, config=config, given=given)


def _texts(outcome: Outcome) -> str:
    return "---\n".join(item.text for item in outcome.items)


def _result_line(result: Result) -> str:
    place = " ".join(filter(None, (str(result.item or ""), result.field)))
    return (
        ": ".join(filter(None, (f"{result.severity} {result.code}", place, result.message))) + "\n"
    )


def _compare(file: Path, actual: str) -> None:
    if not os.environ.get("KRMFN_UPDATE_GOLDEN"):
        expected = file.read_bytes().decode() if file.exists() else ""
        _assert_equal(expected, actual, str(file), "actual")
    elif actual:
        file.write_bytes(actual.encode())
    else:
        file.unlink(missing_ok=True)


def _assert_equal(expected: str, actual: str, expected_name: str, actual_name: str) -> None:
    if expected != actual:
        lines = expected.splitlines(keepends=True), actual.splitlines(keepends=True)
        raise AssertionError("".join(difflib.unified_diff(*lines, expected_name, actual_name)))

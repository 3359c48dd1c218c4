"""What a ChartSchema holds of a chart."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from krmfn.helm.fetch import limits
from krmfn.helm.fetch.archive import Chart
from krmfn.helm.fetch.repository import list_in, mapping_in, text_in
from krmfn.helm.versions import satisfies

_MAX_BYTES = 16 * 1024 * 1024
# Each alias repeats a subchart and its own subcharts, so even an empty chart counts to the limit.
_BYTES_PER_CHART = 1024

_IMAGE_LINE = re.compile(rb"\n[ -]*+(image|[a-z]\w{0,40}Image): +(\S.{0,500})$", re.MULTILINE)
# What stands between two lines that set one field, each in a branch of an `if`.
_BETWEEN_BRANCHES = re.compile(
    rb"(?:\n[ \r]*+(?:\{\{.*+|#.*+)?+)*+|(?:\n.*+){0,4}\n *\{\{-? *else\b.*+(?:\n.*+){0,4}"
)
_COMMENT = re.compile(rb"\{\{-? ?/\*.*?(?:\*/|\Z)", re.DOTALL)
_TEST_HOOK = re.compile(rb"""helm\.sh/hook["']?: *["']?test""")


def chart_values(chart: Chart, what: str) -> dict[str, Any]:
    """Return the fields of a ChartSchema that come from the chart. Errors call it `what`."""
    return _Reader(what).values(chart)


class _Reader:
    def __init__(self, what: str) -> None:
        self._what = what
        self._bytes_left = _MAX_BYTES
        self._image_lines = cache(_image_lines)  # each alias of a subchart asks again

    def values(self, chart: Chart) -> dict[str, Any]:
        images = self._image_lines(chart)
        self._bytes_left -= (
            _BYTES_PER_CHART + sum(map(len, chart.files.values())) + len(str(images))
        )
        if self._bytes_left < 0:
            raise limits.too_large(f"the ChartSchema of {self._what}", _MAX_BYTES)
        values: dict[str, Any] = {
            "schema": chart.text("values.schema.json"),
            "defaults": chart.text("values.yaml"),
        }
        optional = {"images": images, "subcharts": list(self._subcharts(chart))}
        return values | {key: value for key, value in optional.items() if value}

    def _subcharts(self, parent: Chart) -> Iterator[dict[str, Any]]:
        dependencies = list_in(self._read(parent, "Chart.yaml"), "dependencies")
        if not dependencies and b"dependencies" in parent.files.get("requirements.yaml", b""):
            dependencies = list_in(self._read(parent, "requirements.yaml"), "dependencies")
        # Keep Helm's order, which decides whose globals and imports win. Subcharts that match no
        # dependency come first.
        about = [(self._read(subchart, "Chart.yaml"), subchart) for subchart in parent.subcharts]
        for fields, subchart in about:
            name = text_in(fields, "name")
            if not any(_matches(dependency, fields) for dependency in dependencies):
                # Helm matches conditions by name alone, but aliases by name and version.
                named = (each for each in dependencies if text_in(each, "name") == name)
                by_name = next((each for each in named if not each.get("alias")), None)
                settings = _settings(by_name) if by_name else {"unlisted": True}
                yield {"name": name} | settings | self.values(subchart)
        for dependency in dependencies:
            matching = (chart for fields, chart in about if _matches(dependency, fields))
            if match := next(matching, None):
                name = text_in(dependency, "name")
                yield {"name": name} | _settings(dependency) | self.values(match)

    def _read(self, chart: Chart, name: str) -> dict[str, Any]:
        return mapping_in(chart.files[name], f"a {name} in {self._what}")


def _image_lines(chart: Chart) -> list[list[str]]:
    """Tests are left out, because Flux runs them only if a release asks for that."""
    files = (_COMMENT.sub(b"", text) for text in chart.templates if b"mage: " in text)
    groups: list[list[str]] = []
    for text in (b"\n" + part for file in files for part in file.split(b"\n---")):
        before = None
        for line in () if _TEST_HOOK.search(text) else _IMAGE_LINE.finditer(text):
            value = line[2].decode(errors="replace").partition(" #")[0].strip()
            if line[1] != b"image" and not re.search("[/:{]", value):
                continue  # such as `pullImage: true`
            if not (before and _BETWEEN_BRANCHES.fullmatch(text, before.end(), line.start())):
                groups.append([])
            groups[-1].append(value)
            before = line
    return sorted(map(list, set(map(tuple, groups))))


def _matches(dependency: Any, chart: dict[str, Any]) -> bool:
    is_in_range = satisfies(text_in(chart, "version"), text_in(dependency, "version") or "-")
    return is_in_range and text_in(dependency, "name") == text_in(chart, "name")


def _settings(dependency: dict[str, Any]) -> dict[str, Any]:
    imports = list_in(dependency, "import-values")
    settings = {
        "alias": text_in(dependency, "alias"),
        "condition": text_in(dependency, "condition"),
        "tags": [str(tag) for tag in list_in(dependency, "tags")],
        "importValues": [each for each in imports if isinstance(each, str | dict)],
    }
    return {key: value for key, value in settings.items() if value}

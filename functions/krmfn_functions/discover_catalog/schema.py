"""What a ChartSchema holds of a chart's archive."""

from collections.abc import Iterator
from typing import Any

from krmfn.helm.fetch import limits
from krmfn.helm.fetch.archive import Chart, read_chart
from krmfn.helm.fetch.repository import list_in, mapping_in, text_in
from krmfn.helm.versions import satisfies

_MAX_BYTES = 16 * 1024 * 1024
# Aliases repeat a subchart, with all of its own, so even an empty one has to count.
_BYTES_PER_CHART = 1024


def chart_values(archive: bytes, what: str) -> dict[str, Any]:
    """The `schema`, `defaults` and `subcharts` of the spec. `what` names the chart in errors."""
    return _Reader(what).values(read_chart(archive, what))


class _Reader:
    def __init__(self, what: str) -> None:
        self._what = what
        self._bytes_left = _MAX_BYTES

    def values(self, chart: Chart) -> dict[str, Any]:
        self._bytes_left -= _BYTES_PER_CHART + sum(map(len, chart.files.values()))
        if self._bytes_left < 0:
            raise limits.too_large(f"the ChartSchema of {self._what}", _MAX_BYTES)
        values: dict[str, Any] = {
            "schema": chart.text("values.schema.json"),
            "defaults": chart.text("values.yaml"),
        }
        subcharts = list(self._subcharts(chart))
        return values | ({"subcharts": subcharts} if subcharts else {})

    def _subcharts(self, parent: Chart) -> Iterator[dict[str, Any]]:
        dependencies = list_in(self._read(parent, "Chart.yaml"), "dependencies")
        if not dependencies and b"dependencies" in parent.files.get("requirements.yaml", b""):
            dependencies = list_in(self._read(parent, "requirements.yaml"), "dependencies")
        for subchart in parent.subcharts:
            about = self._read(subchart, "Chart.yaml")
            name, version = text_in(about, "name"), text_in(about, "version")
            named = [each for each in dependencies if text_in(each, "name") == name]
            # Helm gives an alias only to a subchart in the dependency's range.
            meant = [each for each in named if satisfies(version, text_in(each, "version") or "-")]
            for dependency in (
                meant or [each for each in named if not each.get("alias")][:1] or [{}]
            ):
                yield {"name": name} | _settings(dependency) | self.values(subchart)

    def _read(self, chart: Chart, name: str) -> dict[str, Any]:
        return mapping_in(chart.files[name], f"a {name} in {self._what}")


def _settings(dependency: dict[str, Any]) -> dict[str, Any]:
    imports = list_in(dependency, "import-values")
    settings = {
        "alias": text_in(dependency, "alias"),
        "condition": text_in(dependency, "condition"),
        "tags": [str(tag) for tag in list_in(dependency, "tags")],
        "importValues": [each for each in imports if isinstance(each, str | dict)],
    }
    return {key: value for key, value in settings.items() if value}

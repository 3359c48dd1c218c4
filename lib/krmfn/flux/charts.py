"""The chart that helm-controller is handed, which is not always the one that was published."""

import posixpath
from collections.abc import Callable
from pathlib import Path

from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.errors import KrmError
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.fetch import limits
from krmfn.helm.fetch.errors import FetchError, NoSuchChartError
from krmfn.helm.values.layers import Values, merge
from krmfn.yaml import dump, load_values

# Stand-ins for what only the cluster knows: the HelmChart's generation and its source commit.
_GENERATION, _COMMIT = "1", "0" * 12


class ChartSpec(Model):
    chart: str = ""
    values_files: tuple[str, ...] = ()
    ignore_missing_values_files: bool = False
    reconcile_strategy: str = ""


class _Template(Model):
    spec: ChartSpec = ChartSpec()


class _Spec(Model):
    chart: _Template = _Template()


def chart_spec(release: Resource) -> ChartSpec:
    return release.read(_Spec).chart.spec


def with_digest(chart: ChartFiles, digest: str) -> ChartFiles:
    """The chart as an OCIRepository gives it: with the short digest after `+` in its version."""
    return chart.with_build(digest.partition(":")[2][:12])


def from_repository(chart: ChartFiles, spec: ChartSpec) -> ChartFiles:
    """The chart as a HelmRepository gives it: with `valuesFiles` applied."""
    return _built(chart, spec, chart.files.get, [])


def from_checkout(checkout: Path, spec: ChartSpec) -> ChartFiles:
    """The chart as a GitRepository gives it. Paths start at the top of the repository."""

    def read(path: str) -> bytes | None:
        file = checkout / path.lstrip("/")
        return file.read_bytes() if _is_within(file, checkout) and file.is_file() else None

    chart = _loaded(checkout / spec.chart.lstrip("/"), checkout, spec.chart, 0)
    return _built(chart, spec, read, [_COMMIT] if spec.reconcile_strategy == "Revision" else [])


def _built(
    chart: ChartFiles, spec: ChartSpec, read: Callable[[str], bytes | None], build: list[str]
) -> ChartFiles:
    values: Values = {}
    for path in spec.values_files:
        if (content := read(posixpath.normpath(path))) is not None:
            values = merge(values, load_values(content.decode(errors="replace")))
        elif not spec.ignore_missing_values_files:
            message = f"valuesFiles names {path}, which does not exist; correct the path"
            raise KrmError(message, code="render-failed")
    if spec.values_files:
        chart, build = chart.having({"values.yaml": dump(values).encode()}), [*build, _GENERATION]
    return chart.with_build(".".join(build)) if build else chart


def _loaded(path: Path, checkout: Path, written: str, depth: int) -> ChartFiles:
    if _is_within(path, checkout) and path.is_file():
        return ChartFiles.of_archive(path.read_bytes(), written)
    is_chart = _is_within(path, checkout) and (path / "Chart.yaml").is_file()
    if not is_chart or depth > limits.MAX_SUBCHART_DEPTH:
        raise NoSuchChartError(f"the repository has no chart at {written}")
    chart = ChartFiles.of_folder(path, checkout)
    for needed in chart.described("dependencies") or ():
        entry = needed if isinstance(needed, dict) else {}
        name, place = str(entry.get("name")), str(entry.get("repository") or "")
        if any(file.startswith((f"charts/{name}/", f"charts/{name}-")) for file in chart.files):
            continue
        if not place.startswith("file://"):
            raise FetchError(f"{written} needs the chart {name}, which is not in its charts folder")
        below = _loaded(path / place.removeprefix("file://"), checkout, place, depth + 1)
        folder = f"charts/{posixpath.basename(below.name)}"
        chart = chart.having({f"{folder}/{file}": data for file, data in below.files.items()})
    return chart


def _is_within(path: Path, checkout: Path) -> bool:
    return path.resolve().is_relative_to(checkout.resolve())

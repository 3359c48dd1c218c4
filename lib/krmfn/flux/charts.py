"""The chart that helm-controller is handed, which is not always the one that was published."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Protocol

from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.errors import KrmError
from krmfn.flux.sources import HELM_CHART, path_inside
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.fetch import limits
from krmfn.helm.fetch.errors import FetchError, NoSuchChartError
from krmfn.helm.values.layers import Values, merge
from krmfn.helm.versions import parse_version, satisfies
from krmfn.yaml import dump, load_values
from krmfn.yaml.data import mappings

# Stand-ins for what only the cluster knows: the HelmChart's generation and its source commit.
_GENERATION, _COMMIT = "1", "0" * 12
LOCAL_DEPENDENCY = "file://"


class SourceFiles(Protocol):
    """The files of a GitRepository, by their path from its top."""

    def __hash__(self) -> int: ...

    def read(self, path: str) -> bytes | None: ...

    def files(self, folder: str) -> Iterator[str]: ...


FetchDependency = Callable[[str, str, str], bytes]
"""Returns the archive for a repository's URL, a chart's name, and a version or range."""


class ChartSpec(Model):
    chart: str = ""
    values_files: tuple[str, ...] = ()
    ignore_missing_values_files: bool = False
    reconcile_strategy: str = ""


class _Template(Model):
    spec: ChartSpec = ChartSpec()


class _Spec(Model):
    chart: _Template = _Template()


def spec_of(release: Resource, source: Resource | None) -> ChartSpec:
    """A HelmChart has the settings that a HelmRelease otherwise has itself."""
    if source and source.kind == HELM_CHART:
        return source.read(ChartSpec)
    return release.read(_Spec).chart.spec


def from_registry(chart: ChartFiles, tag: str, digest: str) -> ChartFiles:
    """The chart as an OCIRepository gives it: with the short digest after `+` in its version."""
    named, own = parse_version(tag.replace("_", "+")), parse_version(chart.version)
    if named and own and named != own:
        raise NoSuchChartError(
            f"the tag {tag} holds version {chart.version} of the chart, which helm-controller "
            "refuses; use a tag that is the chart's version"
        )
    return chart.with_build(digest.partition(":")[2][:12])


def from_repository(chart: ChartFiles, spec: ChartSpec) -> ChartFiles:
    """The chart as a HelmRepository gives it: with `valuesFiles` applied."""
    return _built(chart, spec, chart.files.get, [])


def from_git(source: SourceFiles, spec: ChartSpec, fetch: FetchDependency) -> ChartFiles:
    """The chart as a GitRepository gives it, with its dependencies."""
    loader = _Loader(source, fetch)
    chart = loader.chart(path_inside(spec.chart), spec.chart)
    return _built(chart, spec, loader.read, [_COMMIT] * (spec.reconcile_strategy == "Revision"))


def paths_in_git(source: SourceFiles, spec: ChartSpec) -> set[str]:
    """The files that `from_git` reads, up to the first fault. Nothing is fetched."""
    loader = _Loader(source, None)
    with suppress(KrmError):
        loader.chart(path_inside(spec.chart), spec.chart)
    return loader.paths | set(map(path_inside, spec.values_files))


def _built(
    chart: ChartFiles, spec: ChartSpec, read: Callable[[str], bytes | None], build: list[str]
) -> ChartFiles:
    values: Values = {}
    for path in spec.values_files:
        if (content := read(path_inside(path))) is not None:
            values = merge(values, load_values(content.decode(errors="replace")))
        elif not spec.ignore_missing_values_files:
            message = f"valuesFiles names {path}, which does not exist; correct the path"
            raise KrmError(message, code="render-failed")
    if spec.values_files:
        chart, build = chart.having({"values.yaml": dump(values).encode()}), [*build, _GENERATION]
    return chart.with_build(".".join(build)) if build else chart


class _Loader:
    def __init__(self, source: SourceFiles, fetch: FetchDependency | None) -> None:
        self._source = source
        self._fetch = fetch
        self.paths: set[str] = set()

    def read(self, path: str) -> bytes | None:
        self.paths.add(path)
        return self._source.read(path)

    def chart(self, path: str, written: str, depth: int = 0) -> ChartFiles:
        if (archive := self.read(path)) is not None:
            return ChartFiles.of_archive(archive, written)
        if (
            self.read(path_inside(f"{path}/Chart.yaml")) is None
            or depth > limits.MAX_SUBCHART_DEPTH
        ):
            raise NoSuchChartError(f"the repository has no chart at {written}")
        files = ((file, self.read(file) or b"") for file in self._source.files(path))
        chart = ChartFiles.of_files(
            ((posixpath.relpath(f, path), data) for f, data in files), written
        )
        # source-controller follows Chart.lock, if there is one.
        locked = load_values(chart.text("Chart.lock")).get("dependencies")
        for needed in mappings(locked or chart.described("dependencies")):
            chart = chart.having(self._dependency(chart, needed, path, depth))
        return chart

    def _dependency(
        self, chart: ChartFiles, needed: dict[str, Any], path: str, depth: int
    ) -> dict[str, bytes]:
        """The files that a dependency adds to the chart, unless the chart has it already."""
        name, version, place = (str(needed.get(k) or "") for k in ("name", "version", "repository"))
        if any(file.startswith((f"charts/{name}/", f"charts/{name}-")) for file in chart.files):
            return {}
        if place.startswith(LOCAL_DEPENDENCY):
            below = self.chart(
                path_inside(f"{path}/{place.removeprefix(LOCAL_DEPENDENCY)}"), place, depth + 1
            )
            if not satisfies(below.version, version or "*"):
                file = "Chart.lock" if chart.text("Chart.lock") else "Chart.yaml"
                raise NoSuchChartError(
                    f"{chart.name} depends on {name} {version}, but {place} has {below.version}; "
                    f"correct the version in {file}"
                )
            folder = f"charts/{posixpath.basename(below.name)}"
            return {f"{folder}/{file}": data for file, data in below.files.items()}
        if not self._fetch:
            return {}
        if not place.startswith(("oci://", "https://", "http://")):
            raise FetchError(
                f"{chart.name} needs the chart {name}, which is not in its charts folder"
            )
        return {f"charts/{posixpath.basename(name)}-0.tgz": self._fetch(place, name, version)}

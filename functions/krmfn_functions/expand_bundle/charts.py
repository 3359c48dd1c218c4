"""Getting a bundle's chart from its catalog, or from a local path."""

import re
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from krmfn import KrmError, ResourceList
from krmfn.core.variables import has_placeholder
from krmfn.errors import YamlError
from krmfn.giantswarm.catalog import Catalog
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.versions import newest, resolve
from krmfn.releases.rules import CommandInput

if TYPE_CHECKING:
    from krmfn.releases.repositories import Repositories

_KIND = re.compile(rb"^kind: *[\"']?(\w+)", re.M)


class Charts(ExitStack):
    """Loads bundle charts. Use it as a context manager, so that its connections are closed."""

    def __init__(self, resources: ResourceList, variables: Mapping[str, str]) -> None:
        super().__init__()
        self._resources = resources
        self._variables = variables
        self._fetched: dict[tuple[tuple[str, ...], str, str], ChartFiles] = {}
        self._local = cache(_local)

    def get(
        self, name: str, version: str, catalog: Catalog, local: Mapping[str, str]
    ) -> ChartFiles:
        if has_placeholder(name + version):
            message = f"a placeholder decides its chart, {name} {version}; set the option vars"
            raise KrmError(message, field="spec.version", code="chart-unavailable")
        if path := local.get(f"{name}@{version}") or local.get(name):
            return self._local(path, name, version)
        if catalog.item is None:
            raise KrmError(
                f"Catalog {catalog.name} is not in view, so {name} {version} is not fetched; "
                "add the Catalog with --given, or name the chart in the option charts",
                field="spec.catalog",
                code="chart-unavailable",
            )
        key = catalog.urls, name, version
        if key not in self._fetched:
            data = self._repositories.archive(*key)
            self._fetched[key] = ChartFiles.of_archive(data, f"{name} {version}")
        return self._fetched[key]

    def successor(self, name: str, version: str, catalog: Catalog) -> str | None:
        """The newest version, if it renders HelmReleases and no Apps. None for a local chart."""
        if (catalog.urls, name, version) not in self._fetched:
            return None
        for url in catalog.urls:
            with suppress(KrmError):  # the result is only advice, so a failure is ignored
                latest = newest(f">{version}", self._repositories.open(url).versions(name))
                return (
                    latest if latest and _is_for_flux(self.get(name, latest, catalog, {})) else None
                )
        return None

    @cached_property
    def _repositories(self) -> "Repositories":
        from krmfn.releases.repositories import Repositories

        offline = isinstance(self._resources, CommandInput) and self._resources.offline
        return self.enter_context(Repositories(self._resources, self._variables, offline=offline))


def is_listed(name: str, local: Mapping[str, str]) -> bool:
    return any(key.partition("@")[0] == name for key in local)


def _is_for_flux(chart: ChartFiles) -> bool:
    templates = (text for path, text in chart.files.items() if path.startswith("templates/"))
    kinds = {kind for text in templates for kind in _KIND.findall(text)}
    return b"HelmRelease" in kinds and b"App" not in kinds


def _local(given: str, name: str, version: str) -> ChartFiles:
    path = Path(given).absolute()
    try:
        if path.is_dir():
            (path / "Chart.yaml").stat()
            chart = ChartFiles.of_folder(path)
        else:
            chart = ChartFiles.of_archive(path.read_bytes(), given)
        actual = chart.name, chart.version
    except (OSError, YamlError) as error:
        cause = error.strerror if isinstance(error, OSError) else f"Chart.yaml, {error}"
        message = f"{given} cannot be read as a chart ({cause}); correct the option charts"
        raise KrmError(message, code="chart-unavailable") from None
    if actual[0] != name or not resolve(version, [actual[1]]):
        raise KrmError(
            f"it installs {name} {version}, but {given} is {' '.join(actual)}, whose children "
            "may differ; give that chart, or set the option versions",
            field="spec.version",
            code="chart-unavailable",
        )
    return chart

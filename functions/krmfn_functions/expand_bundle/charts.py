"""Getting a bundle's chart onto the disk, where Helm can read it."""

import io
import re
import tarfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from krmfn import Document, KrmError, ResourceList
from krmfn.core.variables import has_placeholder
from krmfn.errors import YamlError
from krmfn.giantswarm.catalog import Catalog
from krmfn.helm.fetch.archive import read_chart
from krmfn.helm.versions import resolve

if TYPE_CHECKING:
    from krmfn.releases.repositories import Repositories

_CLUSTER_READ = re.compile(rb"\.Capabilities\b|\blookup(?= +[\"($.])")


class Chart(NamedTuple):
    path: Path
    cluster_reads: frozenset[str]  # which of .Capabilities and lookup its templates use


class Charts(ExitStack):
    """A context manager, which removes what it has fetched."""

    def __init__(self, resources: ResourceList, variables: Mapping[str, str]) -> None:
        super().__init__()
        self._resources = resources
        self._variables = variables
        self._fetched: dict[tuple[tuple[str, ...], str, str], Chart] = {}

    @cached_property
    def folder(self) -> Path:
        try:
            return Path(self.enter_context(TemporaryDirectory(prefix="krmfn-")))
        except OSError:
            message = "Helm needs a folder to write to; mount /tmp, or set TMPDIR"
            raise KrmError(message, code="render-failed") from None

    def get(self, name: str, version: str, catalog: Catalog, local: Mapping[str, str]) -> Chart:
        if has_placeholder(name + version):
            message = f"a placeholder decides its chart, {name} {version}; set the option vars"
            raise KrmError(message, field="spec.version", code="chart-unavailable")
        if path := local.get(f"{name}@{version}") or local.get(name):
            return _local(path, name, version)
        if catalog.item is None:
            raise KrmError(
                f"Catalog {catalog.name} is not in view, so {name} {version} is not fetched; "
                "give the Catalog with --given, or the chart in the option charts",
                field="spec.catalog",
                code="chart-unavailable",
            )
        key = catalog.urls, name, version
        if key not in self._fetched:
            data = self._repositories.archive(*key)
            read_chart(data, f"{name} {version}")  # for its limits
            archive = self.folder / f"{len(self._fetched)}.tgz"
            archive.write_bytes(data)
            self._fetched[key] = Chart(archive, _archive_reads(data))
        return self._fetched[key]

    @cached_property
    def _repositories(self) -> "Repositories":
        from krmfn.releases.repositories import Repositories

        return self.enter_context(Repositories(self._resources, self._variables))


def is_listed(name: str, local: Mapping[str, str]) -> bool:
    return any(key.partition("@")[0] == name for key in local)


def _local(given: str, name: str, version: str) -> Chart:
    path = Path(given).absolute()
    try:
        if path.is_dir():
            text = (path / "Chart.yaml").read_text("utf-8-sig", errors="replace")
            files = (file for file in path.glob("**/templates/**/*") if file.is_file())
            reads = _reads(file.read_bytes() for file in files)
        else:
            data = path.read_bytes()
            text, reads = read_chart(data, given).text("Chart.yaml"), _archive_reads(data)
        described = Document(text, duplicate_keys=True)
        actual = str(described.get("name", "")), (described.spelling("version") or "").strip("'\"")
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
    return Chart(path, reads)


def _archive_reads(data: bytes) -> frozenset[str]:
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        templates = (
            m for m in archive if m.isfile() and not m.issparse() and "/templates/" in m.name
        )
        return _reads(file.read() for member in templates if (file := archive.extractfile(member)))


def _reads(templates: Iterable[bytes]) -> frozenset[str]:
    return frozenset(word.decode() for text in templates for word in _CLUSTER_READ.findall(text))

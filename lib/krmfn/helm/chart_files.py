"""All the files of a chart, in memory, so that it can be changed as Flux changes it."""

import io
import re
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from krmfn.core.cache import key_of
from krmfn.helm.fetch import limits
from krmfn.helm.fetch.archive import unpack
from krmfn.helm.fetch.errors import FetchError
from krmfn.yaml import Document

_ACTION = re.compile(rb"\{\{(?!-? ?/\*).*?\}\}", re.S)
_QUOTED = re.compile(rb'"(?:\\.|[^"\\])*"')
_WORD = re.compile(rb"(?<![\w.$])[a-z]\w*|\.Capabilities\b")
_NOT_IN_MANIFESTS = re.compile(r"(?:charts/[^/]+/)*(?:crds/.*|templates/NOTES\.txt)")
_REMOTE_REFERENCE = re.compile(rb'"\$ref"\s*:\s*"https?://')


@dataclass(frozen=True)
class ChartFiles:
    files: Mapping[str, bytes]  # by their path below the chart's folder
    is_folder: bool = False  # Helm applies .helmignore only to a folder

    @classmethod
    def of_archive(cls, data: bytes, what: str) -> "ChartFiles":
        return cls(unpack(data, what))

    @classmethod
    def of_folder(cls, folder: Path) -> "ChartFiles":
        paths = (file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file())
        own = (path for path in paths if ".git" not in path.parts)
        files = ((path.as_posix(), (folder / path).read_bytes()) for path in own)
        return cls.of_files(files, folder.name)

    @classmethod
    def of_files(cls, contents: Iterable[tuple[str, bytes]], folder: str) -> "ChartFiles":
        files, size = {}, 0
        for path, content in contents:
            if (size := size + len(content)) > limits.MAX_UNPACKED_BYTES:
                raise limits.too_large(f"the chart in {folder}", limits.MAX_UNPACKED_BYTES)
            files[path] = content
        if "Chart.yaml" not in files:
            raise FetchError(f"the folder {folder} has no Chart.yaml")
        return cls(files, is_folder=True)

    def text(self, path: str) -> str:
        return self.files.get(path, b"").decode("utf-8-sig", errors="replace")

    def described(self, field: str, default: Any = None) -> Any:
        """A field of Chart.yaml."""
        return self._description.get(field, default)

    @property
    def name(self) -> str:
        return str(self.described("name", ""))

    @property
    def version(self) -> str:
        version = self.described("version", "")
        return version if isinstance(version, str) else self._description.spelling("version") or ""

    def having(self, files: Mapping[str, bytes]) -> "ChartFiles":
        return replace(self, files={**self.files, **files})

    def with_build(self, build: str) -> "ChartFiles":
        """A copy with `build` as the build metadata of its version, after the `+`."""
        description = Document(self.text("Chart.yaml"), duplicate_keys=True)
        description.set("version", f"{self.version.removeprefix('v').partition('+')[0]}+{build}")
        return self.having({"Chart.yaml": description.text.encode()})

    def with_subcharts(self) -> Iterator[tuple[str, bytes]]:
        """Each file but the documentation, with those inside its subcharts' archives."""
        return iter(self._all_files)

    @cached_property
    def digest(self) -> str:
        parts = (part for path in sorted(self.files) for part in (path, self.files[path]))
        return key_of(str(self.is_folder), *parts)

    @cached_property
    def words(self) -> frozenset[str]:
        """The function names, and `.Capabilities`, used in its own and its subcharts' templates."""
        return frozenset(word for text in self.templates for word in words_in(text))

    @cached_property
    def templates(self) -> list[bytes]:
        """Each text that can go into its manifests. With `tpl`, any file may be a template."""
        files = self.with_subcharts()
        return [text for path, text in files if not _NOT_IN_MANIFESTS.fullmatch(path)]

    @cached_property
    def has_remote_schema(self) -> bool:
        """Whether Helm would use the network to check values."""
        return any(
            path.endswith("values.schema.json") and _REMOTE_REFERENCE.search(text)
            for path, text in self.with_subcharts()
        )

    def write(self, folder: Path) -> Path:
        """Write the chart into `folder`, and return the path to pass to Helm."""
        if self.is_folder:
            for path, content in self.files.items():
                file = folder / "chart" / path
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            return folder / "chart"
        with tarfile.open(folder / "chart.tgz", "w:gz", compresslevel=0) as archive:
            for path, content in self.files.items():
                member = tarfile.TarInfo(f"chart/{path}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return folder / "chart.tgz"

    @cached_property
    def _all_files(self) -> list[tuple[str, bytes]]:
        return list(_with_subcharts(self.files))

    @cached_property
    def _description(self) -> Document:
        return Document(self.text("Chart.yaml"), duplicate_keys=True)


def words_in(template: bytes) -> Iterator[str]:
    for action in _ACTION.findall(template):
        yield from (word.decode() for word in _WORD.findall(_QUOTED.sub(b"", action)))


def _with_subcharts(files: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    for path, content in files.items():
        if re.fullmatch(r"(?:charts/[^/_.][^/]*/)*charts/[^/_.][^/]*\.tgz", path):
            yield from _with_subcharts(unpack(content, path))
        elif not path.endswith(".md"):
            yield path, content

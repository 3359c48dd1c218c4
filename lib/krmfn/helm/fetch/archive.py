"""Reading a chart's own files and its subcharts' out of its archive, in memory."""

import gzip
import io
import posixpath
import re
import tarfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from krmfn.helm.fetch import limits
from krmfn.helm.fetch.errors import FetchError

_BLOCK_BYTES = 2**16
_OWN_FILES = ("Chart.yaml", "requirements.yaml", "values.yaml", "values.schema.json")
_TEMPLATE = re.compile(r"templates/(?!NOTES\.txt$).*|(?!charts/).*\.tpl")
# Helm ignores names in charts/ that start with `_` or `.`.
_SUBCHART = re.compile(r"charts/([^/_.][^/]*)(?:/(.+))?")


@dataclass(frozen=True, eq=False)
class Chart:
    files: dict[str, bytes]  # only those in _OWN_FILES
    templates: list[bytes]
    subcharts: list["Chart"]

    def text(self, name: str) -> str:
        return self.files.get(name, b"").decode("utf-8-sig", errors="replace")


def read_chart(data: bytes, what: str) -> Chart:
    """Read a .tgz, which errors call `what`. The limits also cover the archives inside it."""
    reader = _Reader(what)
    return reader.chart(reader.unpacked(data), 0)


def unpack(data: bytes, what: str) -> dict[str, bytes]:
    """All files of a .tgz, by their path below the top folder. It has the same limits."""
    reader = _Reader(what)
    reader.chart(files := reader.unpacked(data), 0)
    return files


def chart_in(files: Mapping[str, bytes], what: str) -> Chart:
    """Like `read_chart`, for a chart that is already unpacked."""
    return _Reader(what).chart(files, 0)


class _Reader:
    def __init__(self, what: str) -> None:
        self._what = what
        self._bytes_left = limits.MAX_UNPACKED_BYTES
        self._files_left = limits.MAX_ARCHIVE_FILES

    def chart(self, files: Mapping[str, bytes], depth: int) -> Chart:
        if "Chart.yaml" not in files:
            raise FetchError(f"{self._what} holds a chart without a Chart.yaml")
        if depth > limits.MAX_SUBCHART_DEPTH:
            limit = limits.MAX_SUBCHART_DEPTH
            raise FetchError(f"{self._what} nests subcharts past the limit of {limit}")
        below: dict[str, dict[str, bytes]] = {}
        for path, content in sorted(files.items()):
            if found := _SUBCHART.fullmatch(path):
                if found[2]:
                    below.setdefault(found[1], {})[found[2]] = content
                elif path.endswith(".tgz"):
                    below[found[1]] = self.unpacked(content)
        own = {name: files[name] for name in _OWN_FILES if name in files}
        templates = [content for path, content in files.items() if _TEMPLATE.fullmatch(path)]
        return Chart(own, templates, [self.chart(each, depth + 1) for each in below.values()])

    def unpacked(self, data: bytes) -> dict[str, bytes]:
        """Its plain files, by their path below the top folder."""
        files = {}
        try:
            inflated = self._inflated(data)
            with tarfile.open(fileobj=io.BytesIO(inflated), mode="r:") as archive:
                for member in archive:
                    self._files_left -= 1
                    if self._files_left < 0:
                        limit = limits.MAX_ARCHIVE_FILES
                        raise FetchError(f"{self._what} has more than the limit of {limit:,} files")
                    path = posixpath.normpath(member.name.replace("\\", "/")).partition("/")[2]
                    if member.isfile() and not member.issparse() and ".." not in path.split("/"):
                        files[path] = inflated[
                            member.offset_data : member.offset_data + member.size
                        ]
        except (tarfile.TarError, OSError, EOFError, zlib.error):
            raise FetchError(f"{self._what} is not a whole .tgz archive") from None
        return files

    def _inflated(self, data: bytes) -> bytes:
        # One read of the whole limit would reserve that much memory for every small chart.
        file, blocks = gzip.GzipFile(fileobj=io.BytesIO(data)), []
        while block := file.read(_BLOCK_BYTES):
            blocks.append(block)
            self._bytes_left -= len(block)
            if self._bytes_left < 0:
                raise limits.too_large(f"{self._what}, unpacked,", limits.MAX_UNPACKED_BYTES)
        return b"".join(blocks)

"""Reading objects from files and folders."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from krmfn.core.resource import Resource
from krmfn.core.stream import Stream, decode, read_stream
from krmfn.errors import KrmError
from krmfn.yaml import limits

SUFFIXES = (".yaml", ".yml", ".json")
KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_KIND = re.compile(rb"""kind["']?\s*:""")
# A Go template action in a position where it cannot be ordinary YAML.
_TEMPLATE = re.compile(rb"^\s*(?:- )?(?:[\w./-]+:[^\n\"'|>#]*)?\{\{", re.M)


def read_objects(paths: Iterable[str | Path]) -> list[Resource]:
    """Every Kubernetes object in these files and folders."""
    return [item for _, stream in read_files(paths) for item in objects_of(stream)]


def read_files(paths: Iterable[str | Path]) -> Iterator[tuple[Path, Stream]]:
    """Each file that may hold objects, once.

    In a folder, values files, Helm templates, hidden folders and links that lead nowhere are
    passed over. A file that is named directly must be YAML.
    """
    seen = set()
    for path in map(Path, paths):
        is_folder = path.is_dir()
        for file in _files_in(path) if is_folder else [path]:
            if (real := os.path.realpath(file)) in seen:
                continue
            seen.add(real)
            data = read_bytes(file)
            try:
                stream = stream_in(data, str(file), may_be_other=is_folder)
            except KrmError as error:
                raise error._in_file(str(file)) from None
            if stream:
                yield file, stream


def stream_in(data: bytes, source: str, *, may_be_other: bool) -> Stream | None:
    """Parse a file's content. With `may_be_other`, return None if it is not a manifest."""
    # Drop zero bytes, so that a UTF-16 manifest is reported rather than skipped.
    plain = data.replace(b"\0", b"")
    if may_be_other and not _KIND.search(plain):
        return None
    try:
        stream = read_stream(decode(data), source)
        if is_template(data):
            for item in stream.items:
                _ = item.value  # `name: {{ .Name }}` scans, but does not load
    except KrmError:
        if may_be_other and (b"apiVersion" not in plain or is_template(data)):
            return None
        raise
    return stream


def objects_of(stream: Stream) -> list[Resource]:
    return [item for item in stream.items if item.kind and item.api_version]


def is_template(data: bytes) -> bool:
    return b"{{" in data and _TEMPLATE.search(data) is not None


def read_bytes(file: Path) -> bytes:
    """Read a file, but at most one byte more than the input limit."""
    try:
        with file.open("rb") as handle:
            is_small = os.fstat(handle.fileno()).st_size in range(1, limits.MAX_INPUT_BYTES)
            return handle.read() if is_small else handle.read(limits.MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise KrmError(f"{file}: {error.strerror}", code="unreadable-file") from None


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (Path(parent, name) for name in sorted(names) if name.endswith(SUFFIXES))
        yield from filter(os.path.isfile, files)

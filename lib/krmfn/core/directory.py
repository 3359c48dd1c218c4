"""Reading objects from files and folders."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from krmfn.core.resource import Resource
from krmfn.core.stream import Stream, decode, read_stream
from krmfn.errors import KrmError
from krmfn.yaml import limits

_SUFFIXES = (".yaml", ".yml", ".json")
_KIND = re.compile(rb"""kind["']?\s*:""")
# A Go template action that stands where YAML itself could not.
_TEMPLATE = re.compile(rb"^\s*(?:- )?(?:[\w./-]+:[^\n\"'|>#]*)?\{\{", re.M)


def read_objects(
    paths: Iterable[str | Path], skip: Callable[[Path], bool] | None = None
) -> list[Resource]:
    """Every Kubernetes object in these files and folders."""
    return [
        item for _, stream in read_files(paths, skip) for item in stream.items if _is_object(item)
    ]


def read_files(
    paths: Iterable[str | Path], skip: Callable[[Path], bool] | None = None
) -> Iterator[tuple[Path, Stream]]:
    """Each file that may hold objects, once, unless `skip` says not to open it.

    In a folder, values files, Helm templates and hidden folders are passed over. A file that is
    named directly must be YAML.
    """
    seen = set()
    for path in map(Path, paths):
        is_folder = path.is_dir()
        for file in _files_in(path) if is_folder else [path]:
            if file.resolve() in seen or (skip and skip(file)):
                continue
            seen.add(file.resolve())
            data = _read(file)
            # Without its zero bytes, so that a UTF-16 file is reported rather than passed over.
            if is_folder and not _KIND.search(data.replace(b"\0", b"")):
                continue
            try:
                stream = read_stream(decode(data), str(file))
                if _TEMPLATE.search(data):
                    for item in stream.items:
                        _ = item.value  # `name: {{ .Name }}` scans, but does not load
            except KrmError as error:
                is_values = b"apiVersion" not in data.replace(b"\0", b"")
                if is_folder and (is_values or _TEMPLATE.search(data)):
                    continue
                raise error._in_file(str(file)) from None
            yield file, stream


def _is_object(item: Resource) -> bool:
    return bool(item.kind and item.api_version)


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(files) if name.endswith(_SUFFIXES))


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as handle:
            return handle.read(limits.MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise KrmError(f"{file}: {error.strerror}", code="unreadable-file") from None

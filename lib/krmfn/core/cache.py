"""A disk cache for slow results, keyed by the content that they depend on.

A fault here never changes a result: an entry that is damaged, or cannot be read or written, is a
miss. Callers store nothing that holds a Secret's value, or was made from one.
"""

import hashlib
import json
import os
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from krmfn.yaml.data import with_texts
from krmfn.yaml.scalars import QuotedPlaceholder

MAX_BYTES = 1024**3

_CHECKSUM_BYTES = 32
_QUOTED = "\0quoted:"


def key_of(*parts: str | bytes) -> str:
    """Pass every file, flag and program version that the result depends on."""
    digest = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part)
        digest.update(b"%d:%b" % (len(data), data))
    return digest.hexdigest()


def load(kind: str, key: str) -> bytes | None:
    file = _folder() / kind / key
    try:
        stored = file.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(file)  # trimming deletes the least recently used entries first
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if checksum == _checksum(key, content) else None


def store(kind: str, key: str, content: bytes) -> None:
    folder = _folder() / kind
    with suppress(OSError):
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        _trim_once(folder.parent)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as pending:
            pending.write(_checksum(key, content) + content)
        os.replace(pending.name, folder / key)


def load_data(kind: str, key: str) -> Any:
    """Return what `store_data` stored, with tuples as lists, or None on a miss."""
    if (stored := load(kind, key)) is None:
        return None
    text = zlib.decompress(stored).decode()
    data = json.loads(text)
    if (mark := json.dumps(_QUOTED)[1:-1]) not in text:
        return data
    if isinstance(data, list):  # the largest entries, such as CRDs, seldom have the mark
        return [with_texts(each, _requoted) if mark in json.dumps(each) else each for each in data]
    return with_texts(data, _requoted)


def store_data(kind: str, key: str, data: Any) -> None:
    """Store as JSON. Quoted placeholders are marked, so that they stay strings once substituted."""
    if "${" in (text := json.dumps(data)):
        text = json.dumps(with_texts(data, _marked))
    store(kind, key, zlib.compress(text.encode(), 1))


def _marked(text: str) -> str:
    return _QUOTED + text if isinstance(text, QuotedPlaceholder) else text


def _requoted(text: str) -> str:
    return QuotedPlaceholder(text.removeprefix(_QUOTED)) if text.startswith(_QUOTED) else text


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "krmfn")


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


@cache
def _trim_once(folder: Path) -> None:
    entries = []
    for file in folder.glob("*/*"):
        with suppress(OSError):  # another run may be trimming too
            status = file.stat()
            entries.append((status.st_mtime, status.st_size, file))
    kept = 0
    for _, size, file in sorted(entries, reverse=True):
        kept += size
        if kept > MAX_BYTES:
            file.unlink(missing_ok=True)

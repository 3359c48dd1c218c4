"""Results that are slow to get, kept between runs by the content that they depend on.

A fault here never changes a result: an entry that is damaged, or cannot be read or written, is a
miss. Callers store nothing that holds a Secret's value, or was made from one.
"""

import hashlib
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

MAX_BYTES = 1024**3

_CHECKSUM_BYTES = 32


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
        os.utime(file)  # the least recently used go first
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

"""Changing several files of the repository, all or none.

A journal of the old contents is on disk while the files are replaced. An error undoes the change
at once, signals wait until it is complete, and after a kill the next run undoes it.
"""

import json
import os
import shutil
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from krmfn.errors import KrmError

JOURNAL = ".krmfn-journal"
_PENDING = ".krmfn-pending"
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class FileChange(NamedTuple):
    path: str
    old: bytes | None  # None if there is no such file
    new: bytes | None


def commit(repository: Path, changes: Sequence[FileChange]) -> None:
    for path, old, _ in changes:
        if _content(repository / path) != old:
            message = f"{path} changed while migrate was running, so nothing is written; run again"
            raise KrmError(message, code="write-failed")
    entries = [(path, _hex(old), _hex(new)) for path, old, new in changes]
    with _signals_held():
        try:
            _replace(repository / JOURNAL, json.dumps(entries).encode(), mode=0o600)
            for path, _, new in changes:
                _replace(repository / path, new)
        except OSError as error:
            recover(repository)
            message = f"{error.filename or repository}: {error.strerror}; no file was changed"
            raise KrmError(message, code="write-failed") from None
        except BaseException:
            recover(repository)
            raise
        (repository / JOURNAL).unlink()


def was_interrupted(repository: Path) -> bool:
    return (repository / JOURNAL).exists()


def recover(repository: Path) -> None:
    """Undo an unfinished `commit`. A file that has been edited since is left as it is."""
    for path, old, new in _read_journal(repository):
        file = repository / path
        if _content(file) == new:
            _replace(file, old)
        with suppress(OSError):
            _pending(file).unlink()
        if old is None:
            with suppress(OSError):
                file.parent.rmdir()
    with suppress(FileNotFoundError):
        (repository / JOURNAL).unlink()


def _read_journal(repository: Path) -> list[FileChange]:
    top = repository.resolve()
    with suppress(ValueError, TypeError):
        changes = [
            FileChange(path, _bytes(old), _bytes(new))
            for path, old, new in json.loads(_content(repository / JOURNAL) or b"[]")
        ]
        if all((top / change.path).resolve().is_relative_to(top) for change in changes):
            return changes
    message = f"{JOURNAL} is damaged; restore the files from git, and delete it"
    raise KrmError(message, code="write-interrupted")


def _replace(file: Path, content: bytes | None, mode: int = 0o666) -> None:
    if content is None:
        file.unlink(missing_ok=True)
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    pending = _pending(file)
    pending.unlink(missing_ok=True)
    try:
        with open(pending, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as handle:
            if file.exists():
                shutil.copymode(file, pending)
            handle.write(content)
            handle.flush()
            os.fsync(handle.fileno())
        os.replace(pending, file)
    finally:
        pending.unlink(missing_ok=True)


def _pending(file: Path) -> Path:
    """Not a name that Flux or kustomize would read."""
    return file.with_name(file.name + _PENDING)


@contextmanager
def _signals_held() -> Iterator[None]:
    # Not a signal mask, which would leave the signal to another thread.
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in _SIGNALS
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _hex(content: bytes | None) -> str | None:
    return None if content is None else content.hex()


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else bytes.fromhex(text)

"""Write several files, all or none, under a lock that keeps other krmfn runs out.

Every new content is on the disk, with a journal of the old, before the first file is replaced. An
error undoes the change at once, signals wait until it is complete, and after a kill the next run
undoes it.
"""

import codecs
import fcntl
import json
import os
import signal
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from krmfn.core.results import Results
from krmfn.errors import KrmError

JOURNAL = ".krmfn-journal"
_PENDING = ".krmfn-pending"
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class FileChange(NamedTuple):
    path: str
    old: bytes | None  # None if there is no such file
    new: bytes | None


@contextmanager
def access(folder: Path, results: Results, *, writes: bool = True) -> Iterator[None]:
    """Hold this from before the files are read until they are written."""
    with ExitStack() as locks:
        if writes or (folder / JOURNAL).exists():
            real = folder.resolve()
            # Runs on the folders above and below this one may edit the same files.
            _lock(real, fcntl.LOCK_EX, locks)
            for parent in real.parents:
                _lock(parent, fcntl.LOCK_SH, locks)
        if (folder / JOURNAL).exists():
            message = "an earlier run was killed while it wrote"
            if not writes:
                message += "; repeat it, which first undoes that"
                raise KrmError(message, code="write-interrupted")
            _undo(folder, _read_journal(folder), message)
            results.info(f"{message}, and its changes were undone", code="write-interrupted")
        yield


def commit(folder: Path, changes: Sequence[FileChange]) -> None:
    for path, old, _ in changes:
        if _content(folder / path) != old:
            message = f"{path} changed while krmfn was running, so nothing is written; run again"
            raise KrmError(message, code="write-failed")
    if not changes:
        return
    entries = [(path, _hex(old), _hex(new)) for path, old, new in changes]
    with _signals_held():
        file = folder / JOURNAL
        try:
            _stage(file, json.dumps(entries).encode(), mode=0o600)
            _swap(file, is_removed=False)
            for path, _, new in changes:
                _stage(file := folder / path, new)
            for path, _, new in changes:
                _swap(file := folder / path, is_removed=new is None)
        except OSError as error:
            cause = f"{file}: {error.strerror}"
            _undo(folder, changes, cause)
            raise KrmError(f"{cause}; no file was changed", code="write-failed") from None
        except BaseException:
            _undo(folder, changes, "the run was stopped")
            raise
        (folder / JOURNAL).unlink()
        _drop_empty_folders(folder, (path for path, _, new in changes if new is None))


def common_folder(paths: Iterable[Path]) -> Path:
    """The folder to lock and to `commit` in, for files and folders from the command line."""
    real = (path.resolve() for path in paths)
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in real]))


def text_change(folder: Path, file: Path, old: str, new: str) -> FileChange:
    """The change from `old` to `new` for a text file. A byte order mark is kept."""
    real = file.resolve()
    if not real.is_relative_to(folder):
        message = f"{file} links to a file outside {folder}; replace the link"
        raise KrmError(message, code="unsupported-layout")
    mark = codecs.BOM_UTF8 if (_content(real) or b"").startswith(codecs.BOM_UTF8) else b""
    path = real.relative_to(folder).as_posix()
    return FileChange(path, mark + old.encode(), mark + new.encode())


def _lock(folder: Path, kind: int, locks: ExitStack) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        locks.callback(os.close, descriptor)
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        message = f"another run of krmfn is changing {folder}; wait for it, and run again"
        raise KrmError(message, code="write-locked") from None
    except OSError:
        return  # a folder that we may not list, or a file system without locks


def _undo(folder: Path, changes: Sequence[FileChange], cause: str) -> None:
    """Restore the old contents, except in files that have been edited since."""
    for path in (JOURNAL, *(change.path for change in changes)):
        with suppress(OSError):
            _pending(folder / path).unlink()
    for path, old, new in changes:
        try:
            if _content(file := folder / path) == new:
                _stage(file, old)
                _swap(file, is_removed=old is None)
        except OSError as error:
            raise KrmError(
                f"{cause}, and {path} could not be put back ({error.strerror}). Some files are "
                "changed; mend the cause and run the command again, which first undoes that",
                code="write-interrupted",
            ) from None
    _drop_empty_folders(folder, (path for path, old, _ in changes if old is None))
    with suppress(OSError):
        (folder / JOURNAL).unlink()


def _drop_empty_folders(folder: Path, removed: Iterable[str]) -> None:
    for path in removed:
        with suppress(OSError):
            for parent in Path(path).parents[:-1]:
                (folder / parent).rmdir()


def _read_journal(repository: Path) -> list[FileChange]:
    top = repository.resolve()
    with suppress(ValueError, TypeError):
        changes = [
            FileChange(path, _bytes(old), _bytes(new))
            for path, old, new in json.loads(_content(repository / JOURNAL) or b"[]")
        ]
        # A journal may come from an untrusted checkout, so refuse paths outside it or in .git.
        files = [(top / change.path).resolve() for change in changes]
        if all(
            file.is_relative_to(top) and ".git" not in file.relative_to(top).parts for file in files
        ):
            return changes
    message = f"{JOURNAL} is damaged; restore the files from git, and delete it"
    raise KrmError(message, code="write-interrupted")


def _stage(file: Path, content: bytes | None, mode: int = 0o666) -> None:
    if content is None:
        return
    for folder in reversed([parent for parent in file.parents if not parent.exists()]):
        folder.mkdir()
        _take_owner(folder, folder.parent)
    pending = _pending(file)
    pending.unlink(missing_ok=True)
    mode = 0o600 if file.exists() else mode
    with open(pending, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as handle:
        _take_owner(pending, file if file.exists() else file.parent)
        if file.exists():
            pending.chmod(stat.S_IMODE(file.stat().st_mode))
        handle.write(content)
        handle.flush()
        os.fsync(handle.fileno())


def _take_owner(path: Path, model: Path) -> None:
    """Copy `model`'s owner if permitted. In a container, root often edits a user's checkout."""
    status = model.stat()
    for user in (status.st_uid, -1):
        with suppress(OSError):
            os.chown(path, user, status.st_gid)
            break


def _swap(file: Path, *, is_removed: bool) -> None:
    if is_removed:
        file.unlink(missing_ok=True)
    else:
        os.replace(_pending(file), file)


def _pending(file: Path) -> Path:
    """The temporary file for new content, with a suffix that Flux and kustomize ignore."""
    return file.with_name(file.name + _PENDING)


@contextmanager
def _signals_held() -> Iterator[None]:
    # Use handlers, because with a signal mask another thread would receive the signal.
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
    return file.read_bytes() if os.path.isfile(file) else None


def _hex(content: bytes | None) -> str | None:
    return None if content is None else content.hex()


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else bytes.fromhex(text)

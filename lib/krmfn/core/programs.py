"""Run other programs with a controlled environment, and limits on memory, output and time."""

import mmap
import os
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from krmfn.core.cache import key_of, load, store
from krmfn.errors import KrmError

MAX_OUTPUT_BYTES = 512 * 2**20
MAX_MEMORY_BYTES = 4 * 2**30
POLL_SECONDS = 0.1
# git sets these for a hook. With them, the git that kustomize runs to fetch a remote base would
# work on the user's own repository and index.
_GIT_LOCATIONS = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG"),
    *("GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_NAMESPACE"),
)
_QUIET_GIT = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
# A short run of a Go program spends much of its time on collecting garbage and on idle threads.
QUICK_GO = {"GOGC": "off", "GOMEMLIMIT": "1GiB", "GOMAXPROCS": "1"}

interrupted = threading.Event()
"""Set when a signal stops krmfn. Only the main thread gets signals, so other threads poll this."""

Finished = subprocess.CompletedProcess[bytes]
_versions: dict[str, str] = {}


def run(
    program: str,
    *arguments: str | Path,
    stdin: bytes = b"",
    seconds: float = 600,
    variables: Mapping[str, str | None] | None = None,
    may_prompt: bool = True,
) -> Finished:
    """Raises if the program cannot start or passes a limit, but not if it fails.

    It gets the user's environment, which a version manager's shim needs, changed by `variables`:
    None unsets one. Unless it `may_prompt` on the terminal, it runs in a process group of its own,
    so that whatever it starts is stopped with it.
    """
    name, pipe = os.path.basename(program), subprocess.PIPE
    changed = {**os.environ, **dict.fromkeys(_GIT_LOCATIONS), **_QUIET_GIT, **(variables or {})}
    try:
        child = subprocess.Popen(
            [program, *arguments],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env={key: text for key, text in changed.items() if text is not None},
            process_group=None if may_prompt else 0,
        )
    except FileNotFoundError:
        raise KrmError(f"{name} is not on PATH; install it", code="program-missing") from None
    except OSError as error:
        raise KrmError(f"{name} cannot be run: {error.strerror}", code="program-missing") from None
    with child:
        try:
            stdout, stderr = _communicate(child, name, stdin, seconds)
        except BaseException:
            with suppress(ProcessLookupError, PermissionError):
                (os.kill if may_prompt else os.killpg)(child.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)


def own_folder() -> Path:
    """Where `krmfn install` puts the programs."""
    return Path(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"), "krmfn")


def prefer_own() -> None:
    """Puts the programs of `krmfn install` first on the PATH."""
    if os.path.isdir(folder := own_folder() / "bin"):
        os.environ["PATH"] = os.pathsep.join(filter(None, (str(folder), os.environ.get("PATH"))))


def kustomize(folder: str | Path) -> Finished:
    """Builds as Flux does: files outside the folder may be read, and no plugin runs."""
    program = _kustomize_program(os.environ.get("PATH"))
    verb = "kustomize" if program == "kubectl" else "build"
    return run(program, verb, "--load-restrictor=LoadRestrictionsNone", folder, variables=QUICK_GO)


def kustomize_version() -> bytes:
    """The output of `kustomize version`, or of kubectl's, for use in cache keys."""
    return _kustomize_version(os.environ.get("PATH"))


def cached_version(program: str, ask: Callable[[], str]) -> str:
    """The version that `ask` gets from the program, or "".

    It is cached on disk only for a real binary, since a shim's can change.
    """
    real = Path(program).resolve()
    status = real.stat()
    key = key_of(str(real), f"{status.st_size} {status.st_mtime_ns} {status.st_ino}")
    if key not in _versions:
        known = load("versions", key)
        _versions[key] = known.decode() if known else ask()
        is_itself = real.name.startswith(os.path.basename(program).rstrip("0123456789"))
        with real.open("rb") as file:
            if not known and _versions[key] and is_itself and file.read(2) != b"#!":
                store("versions", key, _versions[key].encode())
    return _versions[key]


def git(repository: Path, *arguments: str) -> str:
    """What git prints, or nothing if the folder is no checkout."""
    if not shutil.which("git"):
        return ""
    return run("git", "-C", repository, *arguments).stdout.decode(errors="replace")


def _communicate(
    child: subprocess.Popen[bytes], name: str, stdin: bytes, seconds: float
) -> tuple[bytes, bytes]:
    """Like Popen.communicate, which can neither limit the output nor be stopped in a thread."""
    assert child.stdin
    assert child.stdout
    assert child.stderr
    deadline, unsent = time.monotonic() + seconds, memoryview(stdin)
    received = {child.stdout.fileno(): bytearray(), child.stderr.fileno(): bytearray()}
    os.set_blocking(child.stdin.fileno(), False)
    with selectors.DefaultSelector() as pipes:
        pipes.register(child.stdin, selectors.EVENT_WRITE)
        for descriptor in received:
            pipes.register(descriptor, selectors.EVENT_READ)
        while pipes.get_map() or not _has_ended(child):
            if interrupted.is_set():
                raise KeyboardInterrupt
            if time.monotonic() > deadline:
                raise _past_limit(name, f"{seconds:g} seconds")
            if sum(map(len, received.values())) > MAX_OUTPUT_BYTES:
                raise _past_limit(name, f"{MAX_OUTPUT_BYTES // 2**20} MiB of output")
            if _resident_bytes(child.pid) > MAX_MEMORY_BYTES:
                raise _past_limit(name, f"{MAX_MEMORY_BYTES // 2**20} MiB of memory")
            for pipe, _ in pipes.select(POLL_SECONDS) if pipes.get_map() else ():
                if pipe.fd not in received:
                    if not (unsent := _send(pipe.fd, unsent)):
                        pipes.unregister(pipe.fd)
                        child.stdin.close()
                elif chunk := os.read(pipe.fd, 2**16):
                    received[pipe.fd] += chunk
                else:
                    pipes.unregister(pipe.fd)
    stdout, stderr = map(bytes, received.values())
    return stdout, stderr


def _send(descriptor: int, data: memoryview) -> memoryview:
    """Returns what is left to send."""
    try:
        return data[os.write(descriptor, data) :]
    except BrokenPipeError:
        return data[:0]


def _has_ended(child: subprocess.Popen[bytes]) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(POLL_SECONDS)
    return child.returncode is not None


def _resident_bytes(pid: int) -> int:
    """0 without /proc, as on macOS, or once the process has ended.

    An rlimit would not do. Go reserves far more address space than it uses, and Linux lets it map
    memory into that space without counting it against RLIMIT_DATA first.
    """
    try:
        return int(Path(f"/proc/{pid}/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


def _past_limit(name: str, limit: str) -> KrmError:
    return KrmError(f"{name} did not finish within the limit of {limit}", code="limit-exceeded")


@cache
def _kustomize_version(path: str | None) -> bytes:
    program = _kustomize_program(path)
    return run(program, "version", *(["--client"] if program == "kubectl" else [])).stdout


@cache
def _kustomize_program(path: str | None) -> str:
    has = partial(shutil.which, path=path)
    return "kubectl" if not has("kustomize") and has("kubectl") else "kustomize"

"""The other programs that the commands run."""

import os
import shutil
import subprocess
from functools import cache, partial
from pathlib import Path

from krmfn.errors import KrmError

_TIMEOUT_SECONDS = 600
_QUIET_GIT = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
# A short run of kustomize spends a fifth of its time collecting garbage.
_QUICK_GO = {"GOGC": "off", "GOMEMLIMIT": "1GiB"}


def run(program: str, *arguments: str | Path) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=_QUICK_GO | dict(os.environ) | _QUIET_GIT,
            timeout=_TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise KrmError(f"{program} is not on PATH; install it", code="program-missing") from None
    except subprocess.TimeoutExpired:
        message = f"{program} did not finish within {_TIMEOUT_SECONDS} seconds"
        raise KrmError(message, code="limit-exceeded") from None


def kustomize(folder: str | Path) -> subprocess.CompletedProcess[bytes]:
    """As in Flux, files outside the folder may be read, and no plugin runs."""
    program = _kustomize_program(os.environ.get("PATH"))
    verb = "kustomize" if program == "kubectl" else "build"
    return run(program, verb, "--load-restrictor=LoadRestrictionsNone", folder)


def kustomize_version() -> bytes:
    """For cache keys."""
    return _kustomize_version(os.environ.get("PATH"))


@cache
def _kustomize_version(path: str | None) -> bytes:
    program = _kustomize_program(path)
    return run(program, "version", *(["--client"] if program == "kubectl" else [])).stdout


@cache
def _kustomize_program(path: str | None) -> str:
    has = partial(shutil.which, path=path)
    return "kubectl" if not has("kustomize") and has("kubectl") else "kustomize"


def git(repository: Path, *arguments: str) -> str:
    """What git says, or nothing if this is no checkout."""
    if not shutil.which("git"):
        return ""
    return run("git", "-C", repository, *arguments).stdout.decode(errors="replace")

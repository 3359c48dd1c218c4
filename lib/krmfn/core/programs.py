"""The other programs that migrate and snapshot run."""

import os
import shutil
import subprocess
from pathlib import Path

from krmfn.errors import KrmError

_TIMEOUT_SECONDS = 600


def run(program: str, *arguments: str | Path) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"},
            timeout=_TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise KrmError(f"{program} is not on PATH; install it", code="program-missing") from None
    except subprocess.TimeoutExpired:
        message = f"{program} did not finish within {_TIMEOUT_SECONDS} seconds"
        raise KrmError(message, code="limit-exceeded") from None


def kustomize(folder: Path) -> subprocess.CompletedProcess[bytes]:
    """As in Flux, files outside the folder may be read, and no plugin runs."""
    is_built_in = not shutil.which("kustomize") and shutil.which("kubectl")
    program, verb = ("kubectl", "kustomize") if is_built_in else ("kustomize", "build")
    return run(program, verb, "--load-restrictor=LoadRestrictionsNone", folder)


def git(repository: Path, *arguments: str) -> str:
    """What git says, or nothing if this is no checkout."""
    if not shutil.which("git"):
        return ""
    return run("git", "-C", repository, *arguments).stdout.decode(errors="replace")

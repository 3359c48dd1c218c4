"""The real programs and data that tests use. A test skips if it needs one that is missing."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
DATA = Path(os.environ.get("KRMFN_DATA", ROOT.parent / "shared" / "data"))
PATH = os.pathsep.join(
    [str(Path(sys.executable).parent), str(ROOT / ".tools" / "bin"), os.environ["PATH"]]
)


def data(name):
    """A file or folder of the public test data, which is not part of this repository."""
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in {DATA}; set KRMFN_DATA to the test data's folder")
    return DATA / name


def program(name):
    found = shutil.which(name, path=PATH)
    if not found:
        pytest.skip(f"{name} is not installed; see 'make hosts'")
    return found


def call(name, *arguments, stdin="", cwd=None, env=None, check=True, timeout=300):
    """Run a host, or one of krmfn's own commands, with all of them on PATH."""
    done = subprocess.run(
        [program(name), *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env={**os.environ, "PATH": PATH, **(env or {})},
        timeout=timeout,
    )
    assert not check or done.returncode == 0, (
        f"{name} failed:\n{done.stderr}\n{done.stdout[-2000:]}"
    )
    return done


def kpt_render(package, check=True):
    return call(
        "kpt", "fn", "render", "--allow-exec", "--truncate-output=false", package, check=check
    )


def kustomize_build(folder, check=True):
    return call(
        "kustomize", "build", "--enable-alpha-plugins", "--enable-exec", folder, check=check
    )


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]

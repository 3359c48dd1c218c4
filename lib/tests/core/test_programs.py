"""The environment and the limits that every other program runs with."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from krmfn import KrmError
from krmfn.core import programs
from support.checkouts import Checkout
from support.diffs import helm_release
from support.files import documents, write
from support.hosts import PATH, call, program
from support.repositories import config_map, flux, krmfn, thing

RELEASE = thing(
    "helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "default",
    spec={"interval": "1m", "chart": {"spec": {"chart": "./web", "sourceRef": {"kind": "GitRepository", "name": "fleet"}}}},
)  # fmt: skip
WITH_CHART = {
    "flux/apps.yaml": flux("apps", "./apps"),
    "apps/web.yaml": RELEASE,
    "web/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
    "web/templates/a.yaml": config_map("rendered"),
}


def shims(folder, script):
    for name in ("helm", "helm3", "helm4"):
        write(folder, {name: f"#!/bin/sh\n{script}\n"})
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{PATH}"


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and " Z " not in status.read_text()


def test_input_larger_than_a_pipe_arrives_whole():
    data = os.urandom(3 * 2**20)
    assert programs.run("cat", stdin=data).stdout == data
    assert programs.run("true", stdin=data).returncode == 0


@pytest.mark.parametrize(
    ("script", "limit"), [("sleep 30", "0.5 seconds"), ("exec >&- 2>&-; sleep 30", "0.5 seconds"), ("yes", "1 MiB of output")]
)  # fmt: skip
def test_a_program_is_stopped_at_a_limit(monkeypatch, script, limit):
    monkeypatch.setattr(programs, "MAX_OUTPUT_BYTES", 2**20)
    with pytest.raises(KrmError, match=f"sh did not finish within the limit of {limit}"):
        programs.run("sh", "-c", script, seconds=0.5, may_prompt=False)


def test_a_chart_that_eats_memory_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "MAX_MEMORY_BYTES", 400 * 2**20)
    greedy = {"web/templates/a.yaml": '{{ repeat 2000000000 "x" | sha256sum }}'}
    done = krmfn("build", write(tmp_path, WITH_CHART | greedy), "--render")
    assert "did not finish within the limit of 400 MiB of memory" in done.stderr


def test_a_hooks_git_variables_do_not_reach_a_remote_base(tmp_path):
    base = Checkout(tmp_path / "base", {"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": config_map("a")})  # fmt: skip
    fleet = Checkout(tmp_path, {"kustomization.yaml": {"resources": [f"file://{base.folder}"]}})
    git = fleet.folder / ".git"
    before = [(git / name).read_bytes() for name in ("config", "index")]
    hook = {"GIT_DIR": str(git), "GIT_INDEX_FILE": str(git / "index")}
    assert "name: a" in call("krmfn", "build", fleet.folder, env=hook).stdout
    assert [(git / name).read_bytes() for name in ("config", "index")] == before


def test_helm_keeps_the_users_home_but_none_of_its_own_settings(tmp_path):
    write(tmp_path, {"home/which": program("helm")})
    path = shims(tmp_path / "bin", '[ -z "$HELM_NAMESPACE" ] && exec "$(cat "$HOME/which")" "$@"')
    env = {"PATH": path, "HOME": str(tmp_path / "home"), "HELM_NAMESPACE": "other"}
    done = krmfn("build", write(tmp_path / "repo", WITH_CHART), "--render", env=env)
    assert "name: rendered" in done.stdout


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])  # fmt: skip
def test_a_signal_ends_helm_and_all_that_it_started(tmp_path, number, status):
    pid, scratch = tmp_path / "pid", tmp_path / "scratch"
    scratch.mkdir()
    busy = f'[ "$1" = version ] && echo v4.0.0 && exit\nsleep 300 & echo $! > {pid}; wait'
    env = os.environ | {"PATH": shims(tmp_path / "bin", busy), "TMPDIR": str(scratch)}
    command = [
        Path(sys.executable).with_name("krmfn"),
        "check",
        write(tmp_path / "repo", WITH_CHART),
    ]
    with subprocess.Popen(command, env=env) as check:
        while check.poll() is None and not (pid.exists() and pid.read_text().strip()):
            time.sleep(0.05)
        check.send_signal(number)
        assert check.wait(60) == status
    assert not is_running(pid.read_text().strip())
    assert list(scratch.iterdir()) == []


def test_ctrl_c_does_not_wait_for_a_silent_chart_repository(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        source = thing("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", "default", spec={"url": url, "timeout": "10m"})  # fmt: skip
        release = helm_release("web", "web", source={"kind": "HelmRepository", "name": "charts", "namespace": "default"})  # fmt: skip
        files = {"flux/apps.yaml": flux("apps", "./apps"), "apps/all.yaml": documents(source, release)}  # fmt: skip
        command = [Path(sys.executable).with_name("krmfn"), "check", write(tmp_path, files)]
        server.settimeout(60)
        with (
            subprocess.Popen(command, env=os.environ | {"PATH": PATH}) as check,
            server.accept()[0],
        ):
            check.send_signal(signal.SIGINT)
            assert check.wait(60) == 130
            server.setblocking(False)
            with pytest.raises(BlockingIOError):  # it has not waited, and then tried again
                server.accept()

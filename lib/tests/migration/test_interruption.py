"""A run that is stopped while it writes."""

import os
import pty
import signal
import subprocess

import pytest

from support.files import contents, write
from support.hosts import PATH, call, program
from support.repositories import app, krmfn, migrate

# The real command, with something happening just before the last file is replaced.
STOPPED = """
import os, signal, sys
from krmfn.cli.main import main

replace = os.replace

def stop(source, target):
    if str(target).endswith("kustomization.yaml"):
        os.replace = replace
        {}
    replace(source, target)

os.replace = stop
main()
"""


@pytest.fixture
def repository(tmp_path):
    return write(
        tmp_path / "repository",
        {"kustomization.yaml": {"resources": ["app.yaml"]}, "app.yaml": app()},
    )


@pytest.fixture
def complete(repository, tmp_path):
    other = write(tmp_path / "other", contents(repository))
    migrate(other, "--write")
    return contents(other)


def stopped(repository, how):
    return call("python", "-c", STOPPED.format(how), "migrate", repository, "--write", check=False)


def test_a_full_disk_changes_nothing(repository):
    before = contents(repository)
    done = stopped(repository, "raise OSError(28, 'No space left on device')")
    assert "No space left on device; no file was changed [write-failed]" in done.stderr
    assert contents(repository) == before
    assert not (repository / "helmreleases").exists()


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", -signal.SIGTERM)])
def test_a_signal_waits_until_all_is_written(repository, complete, name, status):
    assert stopped(repository, f"os.kill(os.getpid(), signal.{name})").returncode == status
    assert contents(repository) == complete


def test_after_a_kill_the_next_run_undoes_it_and_starts_again(repository, complete):
    assert stopped(repository, "os.kill(os.getpid(), signal.SIGKILL)").returncode == -signal.SIGKILL
    assert "[write-interrupted]" in krmfn("migrate", repository).stderr
    assert migrate(repository, "--write").said("write-interrupted")
    assert contents(repository) == complete


def test_a_journal_never_leads_outside_the_repository(repository, tmp_path):
    write(repository, {".krmfn-journal": '[["../outside", "00", null]]'})
    assert "is damaged" in krmfn("migrate", repository, "--write").stderr
    assert not (tmp_path / "outside").exists()


def test_a_link_out_of_the_repository_is_not_written_through(tmp_path):
    outside = write(tmp_path / "outside", {"app.yaml": app()})
    before = contents(outside)
    (tmp_path / "repository").mkdir()
    (tmp_path / "repository/app.yaml").symlink_to(outside / "app.yaml")
    outcome = migrate(tmp_path / "repository", "--write")
    assert (outcome.errors, contents(outside)) == ({"c1-dns": ["unsupported-layout"]}, before)


def test_progress_shows_on_a_terminal_and_not_in_the_plan(repository):
    terminal, stderr = pty.openpty()
    command = [program("krmfn"), "migrate", repository]
    env = os.environ | {"PATH": PATH, "TERM": "xterm"}
    plan = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=stderr, env=env, timeout=120
    ).stdout
    os.set_blocking(terminal, False)
    shown = os.read(terminal, 65536)
    os.close(terminal)
    os.close(stderr)
    assert b"Proving 1 of 1" in shown
    assert b"Proving" not in plan

"""The one writer, and functions that edit files through it."""

import os
import signal
import subprocess

import pytest

from krmfn.core import writer
from krmfn.core.directory import read_objects
from krmfn.core.results import Results
from krmfn.core.writer import FileChange
from krmfn.errors import KrmError
from support.files import contents, documents, objects_in, write
from support.hosts import PATH, call, program
from support.repositories import app, catalog, krmfn

POD = "# Ours.\napiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - image: web:1 # why\n"


def test_write_changes_only_the_bytes_that_the_function_changes(tmp_path):
    saved = "\ufeff" + POD.replace("\n", "\r\n").removesuffix("\r\n")
    write(
        tmp_path, {"other.yaml": POD.replace("web", "db"), "kustomization.yaml": "resources: []\n"}
    )
    (tmp_path / "pod.yaml").write_bytes(saved.encode())
    untouched = (tmp_path / "other.yaml").stat().st_ino
    done = call("set-image", "name=web", "newTag=2", ".", "--write", cwd=tmp_path)
    assert (tmp_path / "pod.yaml").read_bytes() == saved.replace("web:1", "web:2").encode()
    assert (tmp_path / "other.yaml").stat().st_ino == untouched
    assert "changed pod.yaml [file-written]" in done.stdout
    assert done.stdout.count("'krmfn check' [read-unbuilt]") == 1


def test_a_new_object_goes_into_its_origins_file_and_a_second_run_changes_nothing(tmp_path):
    write(tmp_path, {"apps/a.yaml": documents(app(), POD), "catalog.yaml": catalog()})
    generated = call("app-to-helmrelease", tmp_path, "--only-generated").stdout
    call("app-to-helmrelease", tmp_path, "--write")
    after = contents(tmp_path)
    kinds = [item.kind for item in objects_in(after["apps/a.yaml"])]
    assert kinds == ["App", *(item.kind for item in objects_in(generated)), "Pod"]
    assert "HelmRelease" in kinds
    assert after["apps/a.yaml"].endswith(POD)
    assert "file-written" not in call("app-to-helmrelease", tmp_path, "--write").stdout


def test_a_function_that_fails_writes_nothing(tmp_path):
    before = contents(write(tmp_path, {"a.yaml": app(), "b.yaml": app("b", version="")}))
    assert call("app-to-helmrelease", tmp_path, "--write", check=False).returncode == 1
    assert contents(tmp_path) == before
    assert call("set-image", "--write", stdin=POD, check=False).returncode == 2


def test_a_file_that_cannot_be_written_whole_stays_as_it_was(tmp_path):
    before = contents(write(tmp_path, {"a.yaml": POD, "b.yaml": POD + "#" * 3000}))
    limited = f"ulimit -f 2; set-image name=web newTag=2 {tmp_path} --write"
    assert "no file was changed [write-failed]" in call("bash", "-c", limited, check=False).stdout
    assert contents(tmp_path) == before


def test_files_keep_their_mode_and_owner(tmp_path):
    file = write(tmp_path, {"a": "old"}) / "a"
    owner = (1234, 2345) if os.geteuid() == 0 else (os.getuid(), os.getgid())
    for path in (file, tmp_path):
        os.chown(path, *owner)
    file.chmod(0o640)
    writer.commit(tmp_path, [FileChange("a", b"old", b"new"), FileChange("new/b", None, b"")])
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o640)
    assert {(path.stat().st_uid, path.stat().st_gid) for path in tmp_path.rglob("*")} == {owner}


@pytest.mark.parametrize(("first", "second"), [("a", "a"), ("a", "a/b"), ("a/b", "a")])
def test_a_second_run_on_the_same_files_is_refused(tmp_path, first, second):
    write(tmp_path, {"a/b/pod.yaml": POD, "c/pod.yaml": POD})
    with writer.access(tmp_path / first, Results()):
        arguments = ("set-image", "name=web", "newTag=2", "--write")
        assert "[write-locked]" in call(*arguments, tmp_path / second, check=False).stdout
        call(*arguments, tmp_path / "c")


def test_a_file_that_changed_since_it_was_read_is_not_overwritten(tmp_path):
    write(tmp_path, {"a": "theirs"})
    with pytest.raises(KrmError, match="changed while krmfn was running"):
        writer.commit(tmp_path, [FileChange("a", b"old", b"ours")])
    assert contents(tmp_path) == {"a": "theirs"}


def test_a_change_that_cannot_be_undone_is_not_called_no_change(tmp_path, monkeypatch):
    write(tmp_path, {"a": "old", "b": "old"})
    replace, done = os.replace, []

    def failing(source, target):
        if "a" in done:
            raise OSError(5, "Input/output error")
        replace(source, target)
        done.append(target.name)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", failing)
        with pytest.raises(KrmError, match="Some files are changed"):
            writer.commit(tmp_path, [FileChange(name, b"old", b"new") for name in "ab"])
    with writer.access(tmp_path, Results()):
        assert contents(tmp_path) == {"a": "old", "b": "old"}


def test_the_report_is_written_though_standard_output_is_full(tmp_path):
    write(tmp_path, {"repository/app.yaml": app()})
    command = "krmfn migrate repository --write --report r.md > /dev/full"
    done = call("bash", "-c", command, cwd=tmp_path, check=False)
    assert "cannot write the output" in done.stderr
    assert done.returncode != 0
    assert "c1-dns" in (tmp_path / "r.md").read_text()


# The real command, whose threads take this many seconds to be reported as started.
SLOW_START = """
import threading, time
from krmfn.cli.main import main

start = threading.Thread.start
threading.Thread.start = lambda thread: (start(thread), time.sleep({}))
main()
"""


@pytest.mark.parametrize("delay", [0, 5])
def test_a_signal_leaves_no_temporary_folder(tmp_path, delay):
    slow = '#!/bin/sh\n[ "$1" = version ] || { kill -TERM $PPID; sleep 0.3; }\n'
    write(tmp_path, {"bin/kustomize": slow, "repository/kustomization.yaml": "{}", "tmp/.keep": ""})
    (tmp_path / "bin/kustomize").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}/bin:{PATH}", "TMPDIR": str(tmp_path / "tmp")}
    command = [program("python"), "-c", SLOW_START.format(delay), "build", tmp_path / "repository"]
    done = subprocess.run(command, env=env, timeout=60)
    assert (done.returncode, os.listdir(tmp_path / "tmp")) == (-signal.SIGTERM, [".keep"])


@pytest.mark.parametrize("overlay", [{}, {"kustomization.yaml": {"resources": ["app.yaml"]}}])
def test_odd_files_are_passed_over(tmp_path, overlay):
    write(tmp_path, {"app.yaml": app(), os.fsdecode(b"old-\xe9.yaml"): app("old")} | overlay)
    (tmp_path / "self.yaml").symlink_to("self.yaml")
    (tmp_path / ".#app.yaml").symlink_to("me@host.1")
    (tmp_path / "loop").symlink_to(".")
    (tmp_path / "folder.yaml").mkdir()
    os.mkfifo(tmp_path / "pipe.yaml")
    for command in ("build", "upgrades", "graph", "migrate"):
        assert krmfn(command, tmp_path).exit_code == 0, command
    assert "results" in call("validate-app", tmp_path, "--format=sarif").stdout


def test_a_journal_that_came_with_the_checkout_cannot_write_gits_own_files(tmp_path):
    (tmp_path / writer.JOURNAL).write_text('[[".git/config", "00", null]]')
    with pytest.raises(KrmError, match="is damaged"), writer.access(tmp_path, Results()):
        pass
    assert not (tmp_path / ".git").exists()


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(KrmError, match=r"gone\.yaml") as raised:
        read_objects([tmp_path / "gone.yaml"])
    assert raised.value.code == "unreadable-file"

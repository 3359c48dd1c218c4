"""The base is read from git as a checkout of it would be, and git's own files stay as they are."""

import os

import pytest

from krmfn.repo.revision import Revision
from krmfn.repo.workspace import Workspace
from support.diffs import Outcome, changed, cluster, commit, git, note
from support.files import write
from support.repositories import krmfn

ODD = ['a b"\n*.yaml', "-ü.yaml", ":(top).yaml", os.fsdecode(b"\xff.yaml")]


def seen(workspace, folder="."):
    found = {}
    for name, kind in workspace.listing(folder).items():
        path = os.path.normpath(f"{folder}/{name}")
        found[path] = kind, workspace.real(path), workspace.read(path)
        found |= seen(workspace, path) if kind == "folder" else {}
    return found


def stamps(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


@pytest.mark.parametrize("inside", [".", "sub"])
def test_it_is_what_a_checkout_has(tmp_path, inside):
    top = tmp_path / "top"
    sub = top / "sub"
    attributes = (
        "hidden.yaml export-ignore\n*.crlf eol=crlf\n*.up filter=up\nstamp.yaml export-subst\n"
    )
    names = ("same", "edited", "staged", "hidden.yaml", "a.crlf", "a.up", "untracked-now", *ODD)
    write(sub, dict.fromkeys((*names, "gone/deep/file", "was-file", "was-folder/file"), "old\n"))
    write(top, {".gitattributes": attributes, "beside": "old\n", "sub/stamp.yaml": "$Format:%H$"})
    for link, target in (
        ("link", "same"),
        ("kept-link", "edited"),
        ("was-link", "gone"),
        ("loop", "loop"),
    ):
        (sub / link).symlink_to(target)
    git(top, "init", "-q")
    filters = ("-c", "filter.up.smudge=tr a-z A-Z", "-c", "filter.up.clean=tr A-Z a-z")
    for setting in filters[1::2]:
        git(top, "config", *setting.split("="))
    commit(top)
    git(tmp_path, "clone", "-q", *filters, top, "clone")

    for name in ("gone/deep/file", "was-file", "was-folder/file", "link", "was-link"):
        (sub / name).unlink()
    for name in ("gone/deep", "gone", "was-folder"):
        (sub / name).rmdir()
    new = (
        "new/deep/file",
        "was-file/file",
        "was-folder",
        "was-link/file",
        "../beside",
        "stamp.yaml",
    )
    write(sub, dict.fromkeys((*names[1:], *new), "new\n"))
    (sub / "link").symlink_to("edited")
    git(sub, "add", "staged")
    git(sub, "rm", "-qf", "--cached", "untracked-now")
    os.utime(sub / "same", (0, 0))
    before = stamps(top / ".git")

    revision = Revision(top / inside, "HEAD")
    assert seen(revision) == seen(Workspace(tmp_path / "clone" / inside))
    assert revision.read(os.path.relpath("beside", inside)) == b"old\n"
    assert stamps(top / ".git") == before


def test_untracked_files_count_and_ignored_ones_do_not(tmp_path):
    before = {f"fleet/{path}": content for path, content in cluster(note("a")).items()}
    before[".gitignore"] = "local.yaml\n"
    added = {
        f"fleet/{path}.yaml": note(path[-3:]) for path in ("apps/new", "apps/local", "forgotten")
    }
    found = Outcome(changed(tmp_path, before, before | added) / "fleet")
    assert {name: c["change"] for name, c in found.changes.items()} == {"ConfigMap/new": "added"}
    assert found.codes == ["not-examined"]


def test_an_ignored_folder_has_no_base(tmp_path):
    commit(write(tmp_path, {".gitignore": "copy/\n", "copy/a.yaml": note("a")}))
    assert "[base-unknown]" in krmfn("diff", tmp_path / "copy", "--base=HEAD").stderr


def test_a_submodule_that_moves_is_not_passed_as_unchanged(tmp_path):
    inner = commit(write(tmp_path / "vendor", {"README": "one"}))
    commit(write(tmp_path, cluster(note("a"))))
    commit(write(inner, {"README": "two"}))
    assert Outcome(tmp_path).codes == ["not-compared"]


@pytest.mark.parametrize("base", ["absent", "--output=x", None])
def test_a_base_that_git_does_not_have(tmp_path, base):
    folder = commit(tmp_path) if base else tmp_path
    done = krmfn("diff", folder, f"--base={base or 'HEAD'}")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "[base-unknown]" in done.stderr

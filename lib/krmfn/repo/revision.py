"""A repository's files as a git revision has them. Nothing is copied, and git writes nothing.

It is the working tree with its changes undone. So what git does not track (ignored files,
submodules, what a sparse checkout leaves out) is the same in both, and is never a change.
"""

import hashlib
import os
import posixpath
from pathlib import Path
from typing import NamedTuple

from krmfn.core import programs
from krmfn.errors import KrmError
from krmfn.repo.paths import folder_of, joined
from krmfn.repo.workspace import Kind, Workspace

_ABSENT, _LINK, _SUBMODULE = "000000", "120000", "160000"


class _Entry(NamedTuple):
    kind: Kind | None  # None if the revision does not have it
    blob: str = ""


class Revision(Workspace):
    def __init__(self, repository: Path, name: str, *, from_fork: bool = False) -> None:
        """With `from_fork`, it is the merge base of that revision and the working tree's."""
        super().__init__(repository)
        top = self._git(repository, "rev-parse", "--show-toplevel").removesuffix("\n")
        self._checkout = Path(top)
        self._prefix = Path(os.path.relpath(self._top, top)).as_posix()
        self.named_commit = self._commit(name)
        self.fork = self._merge_base() if from_fork else self.named_commit
        """Empty if git finds no merge base, as in a shallow clone."""
        self.commit = self.fork or self.named_commit
        if self._prefix != "." and programs.git(
            self._checkout, "check-ignore", f"./{self._prefix}"
        ):
            message = (
                f"git ignores {repository}, so it has no history; name a folder that is in git"
            )
            raise KrmError(message, code="base-unknown")
        self.unseen: list[str] = []
        """What has changed, but cannot be read: submodules, and files that are not checked out."""
        self._entries = self._differences()  # by their path in the checkout
        self._children: dict[str, set[str]] = {}
        for path in self._entries:
            while path != ".":
                self._children.setdefault(folder_of(path), set()).add(posixpath.basename(path))
                path = folder_of(path)
        self._revision_listings: dict[str, dict[str, Kind]] = {}

    @property
    def touched(self) -> list[str]:
        """Every file that differs in the working tree, and maybe some that do not."""
        return [posixpath.relpath(path, self._prefix) for path in sorted(self._entries)]

    def is_ignored(self, path: str) -> bool:
        name = joined(self._prefix, path)
        return super().is_ignored(path) and not (name in self._entries or name in self._children)

    def real(self, path: str) -> str:
        if path not in self._real and not path.startswith("/"):
            link = joined(self.real(folder_of(path)), posixpath.basename(path))
            if self.kind(link) == "link":
                self._real[path] = link  # ends the recursion if the links form a loop
                self._real[path] = self.real(joined(folder_of(link), self._target(link)))
        return super().real(path)

    def _target(self, link: str) -> str:
        if entry := self._entries.get(joined(self._prefix, link)):
            return self._git(self._checkout, "cat-file", "blob", entry.blob)
        return os.readlink(posixpath.join(self._top, link))

    def _original(self, path: str) -> bytes | None:
        name = joined(self._prefix, path)
        if path not in self._originals and (entry := self._entries.get(name)):
            self._originals[path] = self._content(name, entry) if entry.kind == "file" else None
        return super()._original(path)

    def _content(self, name: str, entry: _Entry) -> bytes:
        """The blob as git would check it out, with line endings and filters applied."""
        file = self._checkout / name
        if file.is_file() and os.access(file, os.R_OK):
            content = file.read_bytes()
            algorithm = "sha1" if len(entry.blob) == 40 else "sha256"
            hashed = hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content))
            if hashed.hexdigest() == entry.blob:
                return content
        asked = ("cat-file", "--filters", f"--path={name}", entry.blob)
        return os.fsencode(self._git(self._checkout, *asked))

    def _disk_listing(self, folder: str) -> dict[str, Kind]:
        inside = joined(self._prefix, folder)
        if inside not in self._children:
            return super()._disk_listing(folder)
        if folder not in self._revision_listings:
            is_folder = not os.path.islink(posixpath.join(self._top, folder))
            kinds = dict(super()._disk_listing(folder)) if is_folder else {}
            for name in self._children[inside]:
                kinds.pop(name, None)
                path = joined(inside, name)
                if kind := self._entries.get(path, _Entry(None)).kind:
                    kinds[name] = kind
                elif path in self._children and self._disk_listing(joined(folder, name)):
                    kinds[name] = "folder"
            self._revision_listings[folder] = dict(sorted(kinds.items()))
        return self._revision_listings[folder]

    def _commit(self, name: str) -> str:
        asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        if commit := programs.git(self.repository, *asked).strip():
            return commit
        raise KrmError(
            f"--base {name}: git knows no such commit here. A clone in CI often has only one "
            "commit, so fetch the base first",
            code="base-unknown",
        )

    def _merge_base(self) -> str:
        # During a merge, the working tree has the commits of both sides.
        merging = programs.git(self.repository, "rev-parse", "--verify", "--quiet", "MERGE_HEAD")
        heads = ("HEAD", *merging.split())
        return programs.git(self.repository, "merge-base", self.named_commit, *heads).strip()

    def _differences(self) -> dict[str, _Entry]:
        """The revision's entry for each changed path. Unlike `git diff`, this writes no index."""
        untracked = self._git(self._checkout, "ls-files", "-z", "--others", "--exclude-standard")
        entries = {path.rstrip("/"): _Entry(None) for path in untracked.split("\0")[:-1]}
        asked = ("diff-index", "-z", "--no-renames", "--ignore-submodules=dirty", self.commit, "--")
        fields = self._git(self._checkout, *asked).split("\0")[:-1]
        for line, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, blob, *_ = line.removeprefix(":").split()
            is_left_out = new_mode != _ABSENT and not os.path.lexists(self._checkout / path)
            if is_left_out or _SUBMODULE in (old_mode, new_mode):
                self.unseen.append(posixpath.relpath(path, self._prefix))
            elif old_mode == _ABSENT:
                entries[path] = _Entry(None)
            else:
                entries[path] = _Entry("link" if old_mode == _LINK else "file", blob)
        return entries

    def _git(self, folder: Path, *arguments: str) -> str:
        done = programs.run("git", "-C", folder, *arguments)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            message = f"git cannot read the history of {self.repository}: {said}"
            raise KrmError(message, code="base-unknown")
        return os.fsdecode(done.stdout)

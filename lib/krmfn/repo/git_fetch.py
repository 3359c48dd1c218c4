"""Fetching the files of another GitRepository with git, and caching them by their commit."""

import io
import re
import tarfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from krmfn.core import programs
from krmfn.core.model import Model
from krmfn.core.urls import shown
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.helm.fetch import limits
from krmfn.helm.fetch.errors import FetchError
from krmfn.helm.fetch.parallel import Once
from krmfn.helm.fetch.store import CachingStore, OfflineStore
from krmfn.helm.versions import newest

# The URL comes from the repository, so it must not choose a transport that runs a program.
_URL = re.compile(r"(?:https?|ssh)://[^\s-]\S*")
_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_NO_PROMPT = {"SSH_ASKPASS_REQUIRE": "force", "SSH_ASKPASS": "false"}
_TAGS, _PEELED = "refs/tags/", "^{}"
_LISTING_SECONDS = 60


class Ref(Model):
    """A GitRepository's `spec.ref`. Each field beats those after it."""

    commit: str = ""
    name: str = ""
    semver: str = ""
    tag: str = ""
    branch: str = ""


class Fetched(NamedTuple):
    commit: str
    files: Mapping[str, bytes]


class GitFetcher:
    """Fetches each URL and ref once, from any thread. git uses the user's own credentials."""

    def __init__(self, *, offline: bool) -> None:
        self._store = OfflineStore() if offline else CachingStore()
        self._once = Once()

    def fetch(self, url: str, ref: Ref) -> Fetched:
        """Raises a FetchError if the repository cannot be read."""
        if has_placeholder(f"{url} {ref}") or not _URL.fullmatch(url):
            raise FetchError("its URL or ref is not known, or is no http, https or ssh URL")
        if ref.commit and not _COMMIT.fullmatch(ref.commit):
            raise FetchError("its ref.commit is not a whole commit")
        commit = ref.commit or _commit_of(ref, self._once(self._refs, url), url)
        return Fetched(commit, self._once(self._files, url, commit))

    def _refs(self, url: str) -> dict[str, str]:
        asked = partial(_git, url, "ls-remote", "--", url, seconds=_LISTING_SECONDS)
        listing = self._store.latest(f"the git repository {shown(url)}", asked)
        lines = (line.partition("\t") for line in listing.decode(errors="replace").splitlines())
        # An annotated tag is listed again after itself, with its commit.
        return {name.removesuffix(_PEELED): commit for commit, _, name in lines}

    def _files(self, url: str, commit: str) -> dict[str, bytes]:
        name = f"the commit {commit[:10]} of {shown(url)}"
        packed = self._store.pinned(name, commit, partial(_archive, url, commit))
        files, size = {}, 0
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            for member in archive:
                if (size := size + member.size) > limits.MAX_UNPACKED_BYTES:
                    raise limits.too_large(name, limits.MAX_UNPACKED_BYTES)
                if member.isfile() and (file := archive.extractfile(member)):
                    files[member.name] = file.read()
        return files


def _commit_of(ref: Ref, refs: Mapping[str, str], url: str) -> str:
    tags = [name.removeprefix(_TAGS) for name in refs if name.startswith(_TAGS)]
    tag = (newest(ref.semver, tags) or ref.semver) if ref.semver else ref.tag
    name = ref.name or (f"{_TAGS}{tag}" if tag else f"refs/heads/{ref.branch or 'master'}")
    if not _COMMIT.fullmatch(commit := refs.get(name, "")):
        raise FetchError(f"{shown(url)} has no {name}")
    return commit


def _archive(url: str, commit: str) -> bytes:
    with TemporaryDirectory(prefix="krmfn-") as folder:
        git = partial(_git, url, "-C", folder)
        git("init", "--quiet", "--bare", "--template=")
        # Flux takes the files as they are committed, and `git archive` would leave some out.
        Path(folder, "info").mkdir()
        Path(folder, "info/attributes").write_text("* -export-ignore -export-subst -text -filter\n")
        try:
            git("fetch", "--quiet", "--depth=1", "--", url, commit)
        except FetchError:  # not every server hands out a single commit
            git("fetch", "--quiet", "--", url, "+refs/*:refs/*")
        return git("archive", "--format=tar.gz", commit)


def _git(url: str, *arguments: str, seconds: float = 600) -> bytes:
    """git's own message is not passed on, since it may quote a login."""
    try:
        done = programs.run(
            "git", *arguments, seconds=seconds, variables=_NO_PROMPT, may_prompt=False
        )
    except KrmError as error:
        raise FetchError(error.message) from None
    if done.returncode:
        raise FetchError(f"git cannot fetch {shown(url)}; 'git ls-remote' with that URL says why")
    return done.stdout

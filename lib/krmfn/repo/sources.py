"""Which files a Flux source holds: a folder of this repository, or another repository's."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from krmfn.core import programs
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.urls import shown
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.flux import sources
from krmfn.flux.helmrelease import text_at
from krmfn.flux.kustomization import is_flux_kustomization
from krmfn.flux.sources import BOOTSTRAP_NAME, GIT_REPOSITORY
from krmfn.helm.fetch.errors import FetchError
from krmfn.repo.artifacts import Artifact, GitArtifact, GitOptions
from krmfn.repo.git_fetch import GitFetcher, Ref
from krmfn.repo.paths import folders_above, joined
from krmfn.repo.settings import FILE_NAME
from krmfn.repo.workspace import Workspace
from krmfn.yaml.data import mapping

_USUAL_REFS = ("refs/heads/main", "refs/heads/master")


class Elsewhere(FetchError):
    """The source's files cannot be read."""

    may_be_here = True  # it may hold this repository's files, or objects that deploy them


class _OtherRepository(Elsewhere):
    may_be_here = False


class Source(NamedTuple):
    """A source as a cluster has it."""

    id: ResourceId
    item: Resource | None  # None if it is not in view

    @property
    def url(self) -> str:
        """Empty if it is not known."""
        url = text_at(self.item, "spec.url") if self.item else ""
        return "" if has_placeholder(url) else shown(url).rstrip("/")

    @property
    def key(self) -> str:
        """Equal for the sources that hold the same repository."""
        is_git = self.id.kind == GIT_REPOSITORY
        return _repository_name(self.url) if is_git and self.url else self.url or self.name

    @property
    def name(self) -> str:
        return f"{self.id.kind}/{self.id.name}"


class Files(NamedTuple):
    artifact: Artifact
    is_certain: bool  # if so, a path that it lacks is an error


class _Place(NamedTuple):
    folder: str
    is_certain: bool


class Sources:
    """`written` has the Flux objects of the unbuilt files and of --given."""

    def __init__(
        self,
        workspace: Workspace,
        written: Sequence[Resource],
        stated: Mapping[str, str | None],
        fetcher: GitFetcher | None,
    ) -> None:
        self.guesses: dict[str, str] = {}
        """The folder that a source is taken to hold, by its key for `sources` in the settings."""
        self.here: dict[ResourceId, set[tuple[str, str]]] = {}
        """The sources for which the working tree stands, with each key and ref that they have."""
        self._guessed: dict[str, _Place] = {}
        self._workspace = workspace
        self._stated = {_stated_key(key): folder for key, folder in stated.items()}
        self._fetcher = fetcher
        self._artifact = cache(partial(GitArtifact, workspace))
        self._written: dict[str, list[Source]] = {}
        self._users: dict[str, list[Resource]] = {}
        for item in written:
            if item.group == sources.GROUP:
                source = Source(item.id, item)
                self._written.setdefault(source.name, []).append(source)
            elif is_flux_kustomization(item) and item.get("spec.sourceRef"):
                kind, name = (text_at(item, f"spec.sourceRef.{key}") for key in ("kind", "name"))
                self._users.setdefault(f"{kind}/{name}", []).append(item)
        lines = map(str.split, programs.git(workspace.repository, "remote", "-v").splitlines())
        self._remotes = {_repository_name(words[1]) for words in lines if len(words) > 1}
        keys = (source.key for each in self._written.values() for source in each)
        self._known = dict.fromkeys(self._remotes.intersection(keys), ".")
        self._own_refs = [
            _ref_of(each) for each in self._written.get(f"{GIT_REPOSITORY}/{BOOTSTRAP_NAME}", ())
        ]

    def find(self, name: ResourceId, deployed: Resource | None) -> Source:
        """A source that no build has may be in a file that is applied by hand."""
        source = Source(name, deployed)
        namesakes = [] if deployed else self._written.get(source.name, [])
        likeliest = max(namesakes, key=lambda each: each.key in self._known, default=source)
        return source._replace(item=likeliest.item)

    @property
    def tops(self) -> set[str]:
        """The folders that sources are known to hold."""
        return {*self._known.values(), *self.guesses.values()}

    def possible_folders(self, source: Source, file: str) -> list[str]:
        """The folders that a source may hold, if a cluster syncs `file` through it."""
        if (stated := self._stated_folder(source)) != "":
            return [stated] if stated else []
        return ["."] if source.id.kind == GIT_REPOSITORY else [*folders_above(file)][::-1]

    def is_known(self, source: Source) -> bool:
        return source.key in self._known or source.key in self._remotes

    def is_other_repository(self, source: Source) -> bool:
        """Whether it is a GitRepository whose URL differs from those known to be this one's."""
        if source.id.kind != GIT_REPOSITORY or not source.url or self.is_known(source):
            return False
        return self._has_own_url

    def confirm(self, source: Source, folder: str) -> None:
        """Records that a cluster syncs this folder through the source."""
        self._known[source.key] = self._known[source.name] = folder
        if source.id.kind == GIT_REPOSITORY:
            self._own_refs.append(_ref_of(source))

    def files(self, source: Source, path: str) -> Files:
        """The files for a Flux Kustomization with this path. Raises Elsewhere."""
        if place := self._place(source, path):
            artifact = self._artifact(place.folder, _options(source))
            is_there = path != "." and artifact.is_folder(path)
            if is_there or not self._is_other_revision(source):
                self.here.setdefault(source.id, set()).add((source.key, _ref_of(source)))
                return Files(artifact, place.is_certain and not artifact.included)
        return Files(self._fetching(source, "it deploys from")(), is_certain=True)

    def chart_files(self, item: Resource, path: str) -> Callable[[], Artifact]:
        """The files for a chart in a GitRepository. The result may fetch, from any thread."""
        if artifact := self.local_chart_files(item, path):
            return lambda: artifact
        return self._fetching(Source(item.id, item), "its chart comes from")

    def local_chart_files(self, item: Resource, path: str) -> Artifact | None:
        """`item` has no spec if it only stands in for a GitRepository that is not in view."""
        source = self.find(item.id, item if item.has("spec") else None)
        place, ref = self._place(source, joined(".", path.lstrip("/"))), _ref_of(source)
        is_other = (ref and not ref.startswith("refs/heads/")) or self._is_other_revision(source)
        if not place or (is_other and (source.key, ref) not in self.here.get(source.id, ())):
            return None
        self.here.setdefault(source.id, set()).add((source.key, ref))
        return self._artifact(place.folder, _options(source))

    def _place(self, source: Source, path: str) -> _Place | None:
        """The folder of this repository that the source holds."""
        if (stated := self._stated_folder(source)) != "":
            return _Place(stated, True) if stated else None
        if self.is_known(source):
            return _Place(self._known.get(source.key, "."), True)
        if self.is_other_repository(source):
            return None
        if (place := self._guessed.get(source.key)) and place.is_certain:
            return place
        users = self._users.get(source.name, [])
        written = (sources.path_inside(text_at(item, "spec.path")) for item in users)
        paths = {each for each in (path, *written) if each != "." and not has_placeholder(each)}
        if source.id.kind == GIT_REPOSITORY:
            place = self._guess_for_git(source, paths)
        else:
            place = self._guess_for_artifact(source, path, paths, users)
        if place:
            self.guesses[source.url or source.name] = place.folder
            self._guessed[source.key] = place
        return place

    def _guess_for_git(self, source: Source, paths: set[str]) -> _Place | None:
        if any(map(self._workspace.exists, paths)):
            return _Place(".", True)
        is_alone = self._users.keys() <= {source.name} and not self._remotes
        is_likely = is_alone or not source.url or source.id.name == BOOTSTRAP_NAME
        return _Place(".", False) if is_likely else None

    def _guess_for_artifact(
        self, source: Source, path: str, paths: set[str], users: Sequence[Resource]
    ) -> _Place | None:
        """An artifact is pushed from some folder, and Kustomizations' paths count from there."""
        if not paths:  # which is how nearly all third-party artifacts are deployed
            return _Place(".", False) if self._users.keys() == {source.name} else None
        files = {item.source or "" for item in users}.intersection(self._workspace.files)
        above = sorted({".", *(each for file in files for each in folders_above(file))}, key=len)
        tail = posixpath.basename(source.url)
        every = (each for file in self._workspace.files for each in folders_above(file))
        named = sorted({each for each in every if posixpath.basename(each) == tail}, key=len)
        found = {
            top: [each for each in paths if self._workspace.is_folder(joined(top, each))]
            for top in (*above, *named)
        }
        top = max(found, key=lambda each: len(found[each]))
        # Beside this repository's git source, one short path may be here by chance.
        is_telling = sum(each.count("/") + 1 for each in found[top]) > self._has_own_url
        # The other paths are read as they are written, and a patch may correct them.
        is_deep = path in found[top] and path.count("/") > 1
        if is_deep or (2 * len(found[top]) >= len(paths) and is_telling):
            return _Place(top, True)
        return _Place(".", False) if self._users.keys() == {source.name} else None

    @property
    def _has_own_url(self) -> bool:
        # The key of a git URL is OWNER/NAME, and any other key has a scheme or starts with a kind.
        return any(key.islower() and "://" not in key for key in self._known)

    def _stated_folder(self, source: Source) -> str | None:
        """None for another repository, and "" if the settings do not say."""
        keys = (source.key, source.name)
        return next((self._stated[key] for key in keys if key in self._stated), "")

    def _is_other_revision(self, source: Source) -> bool:
        """Whether it is a GitRepository whose `ref` differs from that of each cluster's own."""
        if source.id.kind != GIT_REPOSITORY or source.id.name == BOOTSTRAP_NAME:
            return False
        is_bootstrapped = self._own_refs or f"{GIT_REPOSITORY}/{BOOTSTRAP_NAME}" in self._users
        own = [ref for ref in self._own_refs if ref] or _USUAL_REFS
        ref = _ref_of(source)
        return bool(is_bootstrapped and ref) and ref not in own and not has_placeholder(ref)

    def _fetching(self, source: Source, use: str) -> Callable[[], Artifact]:
        """Reads the source's object now, since that is not safe in another thread."""
        item, options, name = (
            source.item,
            _options(source),
            f"{use} {source.id.kind} {source.id.name}",
        )
        is_stated = self._stated_folder(source) is None
        error = _OtherRepository if is_stated else Elsewhere
        if source.id.kind != GIT_REPOSITORY:
            hint = f". If it is made from a folder here, name that under sources in {FILE_NAME}"
            raise error(f"{name}, which is not this repository{'' if is_stated else hint}")
        if not (item and (fetcher := self._fetcher)):
            raise error(f"{name}, which is another repository or revision")
        url, ref = text_at(item, "spec.url"), item.read(Ref, "spec.ref")

        def fetch() -> Artifact:
            try:
                commit, files = fetcher.fetch(url, ref)
            except KrmError as fault:
                raise error(f"{name}, which is not fetched: {fault.message}") from None
            if options.recurse_submodules and ".gitmodules" in files:
                raise error(f"{name}, whose submodules are not fetched")
            place = source.url.partition("://")[2].removesuffix(".git").replace("..", "")
            return self._artifact(
                self._workspace.add_fetched(f"{place}@{commit[:10]}", files), options
            )

        return fetch


def _options(source: Source) -> GitOptions:
    options = source.item.read(GitOptions) if source.item else GitOptions()
    if source.item and source.id.kind == GIT_REPOSITORY:
        return options
    # Only a GitRepository that is in view is known to leave submodules out.
    return options.model_copy(update={"recurse_submodules": True})


def _ref_of(source: Source) -> str:
    """Such as refs/heads/main or tag=v1. Empty if the source names none."""
    ref = mapping(source.item.get("spec.ref")) if source.item else {}
    if pinned := next((key for key in ("commit", "semver", "tag") if ref.get(key)), None):
        return f"{pinned}={ref[pinned]}"
    return str(ref.get("name") or (f"refs/heads/{ref['branch']}" if ref.get("branch") else ""))


def _stated_key(key: str) -> str:
    is_git = key.startswith(("https://", "http://", "ssh://"))
    return _repository_name(key) if is_git else shown(key).rstrip("/") if "://" in key else key


def _repository_name(url: str) -> str:
    """Owner and name, which the HTTPS and SSH forms of a URL share."""
    return "/".join(re.split("[/:]", url.rstrip("/").removesuffix(".git").lower())[-2:])

"""Where each cluster starts: at what syncs it, where the settings say, or else by a guess."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from krmfn.core.resource import Resource, ResourceId
from krmfn.errors import ConfigError, KrmError
from krmfn.flux import instance, sources
from krmfn.flux.instance import Sync
from krmfn.flux.kustomization import FluxSpec, is_flux_kustomization
from krmfn.flux.sources import BOOTSTRAP_NAME
from krmfn.repo import root_file, substitution
from krmfn.repo.artifacts import Artifact, GitArtifact
from krmfn.repo.builds import Build, Builder
from krmfn.repo.cluster_id import ClusterId, Start
from krmfn.repo.flux_files import FluxFiles
from krmfn.repo.flux_search import Declared, FluxSearch, Found
from krmfn.repo.paths import folder_of, folders_above, is_within, joined
from krmfn.repo.root import Root
from krmfn.repo.settings import FILE_NAME
from krmfn.repo.sources import Source, Sources


@dataclass(eq=False)
class Entry:
    """A file or folder with a cluster's first objects, which no root deploys before them."""

    holder: str
    start: Start
    build: Build
    first: list[Resource]
    found: Found = field(default_factory=Found)

    @property
    def cluster(self) -> ClusterId:
        return self.build.root.cluster

    @property
    def declared(self) -> list[Declared]:
        return [Declared(item, self.cluster) for item in self.first]

    @cached_property
    def reached(self) -> set[str]:
        own = {} if self.build.root.is_bootstrap else self.build.recipe.inputs
        return {*self.found.inputs, *own}


class Starts:
    def __init__(
        self,
        builder: Builder,
        files: FluxFiles,
        search: FluxSearch,
        known: Sources,
        undeployed: Collection[str],
    ) -> None:
        self.entries: list[Entry] = []
        self.unplaced: list[str] = []
        """The holders that no cluster takes in, and that are not plainly switched off either."""
        self._workspace = builder.workspace
        self._kustomizations = builder.kustomizations
        self._files = files
        self._search = search
        self._sources = known
        self._undeployed = undeployed

    def find(self, stated: Sequence[str], *, must_exist: bool) -> None:
        holders = self._files.holders
        for holder in sorted(filter(self._may_sync, holders), key=self._lacks_usual_name):
            if not self._is_reached(holder) and (entry := self._synced(holder)):
                self._add(entry)
        named = [Start(folder, "stated") for folder in stated]
        for start in (*named, *self._synced_by_charts()):
            if self._workspace.is_folder(start.folder):
                self._add_folder(start)
            elif must_exist:
                raise ConfigError(
                    f"clusters in {FILE_NAME} names {start.folder}, which is no folder"
                )
        if not stated:
            self._guess([holder for holder in holders if not self._is_reached(holder)])

    def followed(self, entries: Sequence[Entry]) -> Found:
        """The roots of one cluster, from all of its entries."""
        homes = {build.root.home for build in entries[0].found.builds[:1]}
        if len(entries) == 1 and homes == {entries[0].cluster}:
            return entries[0].found
        first = [each for entry in entries for each in entry.declared]
        return self._search.follow(first, list(dict.fromkeys(entry.build for entry in entries)))

    def _add(self, entry: Entry) -> None:
        entry.found = self._search.follow(entry.declared, [entry.build])
        self.entries = [
            each
            for each in self.entries
            if each.holder not in entry.reached
            or not each.build.root.is_bootstrap
            or (each.start.basis, entry.start.basis) == ("synced", "guessed")
        ]
        self.entries.append(entry)

    def _is_reached(self, holder: str) -> bool:
        return any(holder in each.reached or holder == each.holder for each in self.entries)

    def _add_folder(self, start: Start) -> None:
        """Something outside git syncs the folder, so it is built as Flux would build it."""
        for entry in (each for each in self.entries if each.start.folder == start.folder):
            entry.start = start if start.basis == "stated" else entry.start
            return
        artifact, cluster = GitArtifact(self._workspace), ClusterId(start.folder)
        build = self._search.build(Root(start.folder, flux_cluster=cluster, artifact=artifact))
        self._add(Entry(start.folder, start, build, self._first_in(build)))

    def _may_sync(self, holder: str) -> bool:
        """A test that needs no build. A patch may bring the name or the path, but is read too."""
        declarations = self._files.declarations_in(holder)
        paths = (str(item.get("spec.path") or ".") for item in declarations)
        above = {holder, *folders_above(holder)}
        return any(map(instance.has_sync, declarations)) or any(
            "${" in path
            or any(f"/{each}".endswith(f"/{sources.path_inside(path)}") for each in above)
            for path in paths
        )

    def _lacks_usual_name(self, holder: str) -> bool:
        declarations = self._files.declarations_in(holder)
        return not any(i.name == BOOTSTRAP_NAME or instance.has_sync(i) for i in declarations)

    def _synced(self, holder: str) -> Entry | None:
        """The cluster of a FluxInstance, or of a bootstrap Kustomization, which deploys itself."""
        own = self._holder_build(holder, ClusterId(self._own_folder(holder)))
        for item in self._first_in(own, holder):
            if not (folder := self._synced_folder(item, holder, own)):
                continue
            is_taken = any(each.cluster.folder == folder for each in self.entries)
            build = own if is_taken else self._holder_build(holder, ClusterId(folder))
            first = self._first_in(build, holder)
            # The others are read from the build of the first, which may patch or substitute them.
            if self._takes_in(folder, holder) and not build.for_search.fault:
                first = [_with_own_variables(each) for each in first if each.id == item.id]
            return Entry(holder, Start(folder, "synced"), build, first)
        return None

    def _synced_folder(self, item: Resource, holder: str, build: Build) -> str | None:
        with suppress(KrmError):  # following it reports what is malformed
            if instance.has_sync(item):
                return self._folder_of_sync(item.read(Sync, "spec.sync"), holder, item.namespace)
            if not is_flux_kustomization(item) or item.get("spec.kubeConfig"):
                return None
            spec = _with_own_variables(item).read(FluxSpec)
            wanted = spec.source_ref
            name = ResourceId(
                sources.GROUP, wanted.kind, wanted.namespace or item.namespace, wanted.name
            )
            deployed = next((i for i in build.applied_of([name.kind]) if i.id == name), None)
            source = self._sources.find(name, deployed)
            is_own = deployed and not self._sources.is_other_repository(source)
            if item.name != BOOTSTRAP_NAME and not (
                self._sources.is_known(source) and is_own if spec.folder == "." else is_own
            ):
                return None
            for top in self._sources.possible_folders(source, holder):
                if self._takes_in(folder := joined(top, spec.folder), holder):
                    self._sources.confirm(source, top)
                    return folder
        return None

    def _folder_of_sync(self, sync: Sync, file: str, namespace: str = "") -> str | None:
        name = ResourceId(sources.GROUP, sync.kind, "", sync.name or namespace or BOOTSTRAP_NAME)
        spec = {"url": sync.url, "ref": {"name": sync.ref}}
        source = Source(name, Resource.from_value({"spec": spec}))
        tops = self._sources.possible_folders(source, file)
        folders = {joined(top, sources.path_inside(sync.path)): top for top in tops}
        for folder, top in folders.items():
            is_other = self._sources.is_other_repository(source) and not is_within(file, folder)
            if self._workspace.is_folder(folder) and not is_other:
                self._sources.confirm(source, top)
                return folder
        return None

    def _synced_by_charts(self) -> Iterator[Start]:
        """Helm may not be able to render the chart here, but its values say what it syncs."""
        for file, sync in self._files.chart_syncs():
            if folder := self._folder_of_sync(sync, file):
                yield Start(folder, "synced")

    def _takes_in(self, folder: str, holder: str) -> bool:
        if not self._workspace.is_folder(folder):
            return False
        is_overlay = self._kustomizations.file_in(folder)
        entries = [folder] if is_overlay else root_file.scan(Artifact(self._workspace), folder)
        return any(holder in self._kustomizations.inputs(entry) for entry in entries)

    def _guess(self, holders: Sequence[str]) -> None:
        """A holder that nothing takes in is what its neighbours are: an app, or a cluster."""
        synced = list(self.entries)
        for holder in holders:
            if self._is_reached(holder) or self._is_switched_off(holder):
                continue
            folder = self._own_folder(holder)
            if not synced or any(self._is_like_cluster(holder, each) for each in synced):
                build = self._holder_build(holder, ClusterId(folder))
                self._add(
                    Entry(holder, Start(folder, "guessed"), build, self._first_in(build, holder))
                )
            else:
                self.unplaced.append(holder)
        self.entries = [
            e for e in self.entries if e in synced or not self._is_switched_off(e.holder)
        ]
        self.unplaced = [holder for holder in self.unplaced if not self._is_reached(holder)]
        guessed = [each for each in self.entries if each not in synced]
        for entry, folder in [(each, self._shared_folder(each, guessed)) for each in guessed]:
            if folder != entry.start.folder:
                entry.start = Start(folder, "guessed")
                entry.build = self._holder_build(entry.holder, ClusterId(folder))
        # Together, a cluster's files may reach more: one can make the source that another uses.
        for cluster in dict.fromkeys(each.cluster for each in guessed):
            if len(own := [each for each in self.entries if each.cluster == cluster]) > 1:
                reached = self.followed(own).inputs
                self.entries = [
                    e for e in self.entries if e in (*own, *synced) or e.holder not in reached
                ]

    def _is_switched_off(self, holder: str) -> bool:
        """Whether a cluster takes in a folder around the holder, or others like it."""
        for other in self.entries:
            if other.holder == holder or self._is_like_cluster(holder, other):
                continue
            above = {*folders_above(holder)} - {"."}
            apart = above.difference(folders_above(other.holder))
            declaring = self._files.declaring & other.reached
            if above & other.reached or any(
                apart.intersection(folders_above(f)) for f in declaring
            ):
                return True
            alike = (path for path in other.reached if _are_alike(holder, path))
            if any(map(self._files.declarations_in, alike)):
                return True
        return False

    def _is_like_cluster(self, holder: str, other: Entry) -> bool:
        """Whether the holder stands to the repository as another cluster's first files do."""
        own, theirs = self._own_folder(holder), other.start.folder
        if own != self._folder_of(holder):  # it is a flux-system folder
            return True
        if is_within(holder, theirs):
            return False
        files = (path for path in (other.holder, *other.reached) if is_within(path, theirs))
        is_around = own != "." and is_within(theirs, own)
        return is_around or _are_alike(own, theirs) or any(_are_alike(holder, f) for f in files)

    def _shared_folder(self, entry: Entry, guessed: Sequence[Entry]) -> str:
        """A folder of loose files takes in its subfolders, as Flux would, unless a name repeats."""
        loose = {
            e.start.folder
            for e in guessed
            if not self._kustomizations.file_in(self._folder_of(e.holder))
        }
        for folder in sorted(loose - {"."}):
            inside = [each for each in guessed if is_within(each.start.folder, folder)]
            counts = Counter(item.id for each in inside for item in each.first)
            has_clusters = any(
                each.start.folder not in (folder, self._folder_of(each.holder)) for each in inside
            )
            if entry in inside and not has_clusters and max(counts.values(), default=0) < 2:
                return folder
        return entry.start.folder

    def _holder_build(self, holder: str, cluster: ClusterId) -> Build:
        excluded = self._undeployed if holder in self._files.declaring else None
        folder = self._folder_of(holder)
        return self._search.build(
            Root(folder, flux_cluster=cluster, excluded=excluded, is_bootstrap=True)
        )

    def _first_in(self, build: Build, holder: str = "") -> list[Resource]:
        items = list(self._search.declared_in(build))
        if build.for_search.fault:  # Flux may still build it, with a Kustomization's additions
            items = [
                i
                for path in ([holder] if holder else build.entries)
                for i in self._files.declarations_in(path)
            ]
        elif holder in self._files.declaring:  # the folder's other files are holders of their own
            items = [
                i for i in items if i.source == holder or i.source not in self._files.declaring
            ]
        return [
            item for item in items if not is_flux_kustomization(item) or item.get("spec.sourceRef")
        ]

    def _folder_of(self, holder: str) -> str:
        return folder_of(holder) if holder in self._files.declaring else holder

    def _own_folder(self, holder: str) -> str:
        """`flux bootstrap` keeps its own files in a subfolder of the cluster's."""
        folder = self._folder_of(holder)
        return folder_of(folder) if posixpath.basename(folder) == BOOTSTRAP_NAME else folder


def _with_own_variables(item: Resource) -> Resource:
    """Once a bootstrap Kustomization has deployed itself, its own variables are filled in."""
    with suppress(KrmError):
        if is_flux_kustomization(item):
            return substitution.filled(item, item.read(FluxSpec).post_build.substitute)
    return item


def _are_alike(one: str, other: str) -> bool:
    """Whether two paths differ in just one name, as apps/web/ks.yaml and apps/db/ks.yaml do."""
    ours, theirs = one.split("/"), other.split("/")
    if len(ours) != len(theirs) or len(ours) < 2:
        return False
    differing = [number for number, name in enumerate(ours) if name != theirs[number]]
    # Top-level folders have different jobs, unless they hold the same file directly.
    is_file = "." in ours[-1] and len(ours) == 2
    return len(differing) == 1 and (differing != [0] or is_file)

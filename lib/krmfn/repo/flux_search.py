"""Following Flux Kustomizations from the first ones, which somebody applies by hand."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from krmfn.core import directory
from krmfn.core.positions import Location
from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.results import Result, Results, listed
from krmfn.errors import KrmError, Position
from krmfn.flux import kustomization
from krmfn.flux.helmrelease import kubeconfig_name
from krmfn.flux.kustomization import FluxSpec, Reference, is_flux_kustomization
from krmfn.flux.sources import BOOTSTRAP_NAME, GIT_REPOSITORY
from krmfn.repo import layouts, root_file, substitution
from krmfn.repo.builds import Build, Builder
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.layouts import Start
from krmfn.repo.paths import folder_of, is_within
from krmfn.repo.possible_names import PossibleNames
from krmfn.repo.root import Root
from krmfn.repo.sources import Sources
from krmfn.repo.workspace import YAML_SUFFIXES

_DECLARES = f"{kustomization.GROUP}/v".encode()
# A path may need a variable from a root whose own path needs one, and so on.
_MOST_ROUNDS = 5
# How often a folder may deploy itself again, each time under another name.
_MOST_RECURSION = 3


class _Declared(NamedTuple):
    item: Resource
    cluster: ClusterId
    holder: Build | None = None  # the build that it was found in, if nothing in git applies it
    ancestors: tuple[str, ...] = ()  # the paths of the roots that lead to it


class _BuiltSoFar:
    """The builds found so far, by cluster. A lookup runs only those that may have the object."""

    def __init__(self, builder: Builder, given: Sequence[Resource], progress: Progress) -> None:
        self._builder = builder
        self._given = given
        self._progress = progress
        self._builds: dict[ClusterId, list[Build]] = {}
        self._objects: dict[tuple[ClusterId, str, str], tuple[int, list[Resource]]] = {}
        self._possible_names = cache(PossibleNames)

    def add(self, builds: Iterable[Build]) -> None:
        for build in builds:
            self._builds.setdefault(build.root.cluster, []).append(build)

    def objects(self, cluster: ClusterId, kind: str, name: str = "") -> list[Resource]:
        """With a `name`, the roots that cannot have an object of that name are not built."""
        builds = self._builds.get(cluster, [])
        count, found = self._objects.get((cluster, kind, name), (0, None))
        if found is None:
            found = [item for item in self._given if item.kind == kind]
        new = [
            build for build in builds[count:] if self._possible_names(build).may_have(kind, name)
        ]
        self._builder.finish(new, progress=self._progress)
        # What git deploys comes before what is given.
        found[:0] = (item for build in new for item in build.applied if item.kind == kind)
        self._objects[cluster, kind, name] = len(builds), found
        return found

    def find(self, cluster: ClusterId, kind: str, name: str, namespace: str) -> Resource | None:
        found = (item for item in self.objects(cluster, kind, name) if item.name == name)
        return next((item for item in found if item.namespace == namespace), None)


class FluxSearch:
    """Finds Flux's roots. Each Kustomization is read from its parent's build, or else its file."""

    def __init__(
        self, builder: Builder, given: Sequence[Resource], undeployed: set[str], progress: Progress
    ) -> None:
        self.reasons: dict[tuple[ClusterId, object], Result] = {}
        self._builder = builder
        self._workspace = workspace = builder.workspace
        self._given = given
        self._undeployed = undeployed
        self._progress = progress
        self._built: dict[tuple[object, ...], Build] = {}
        self._proven: set[tuple[ClusterId, Reference]] = set()  # sources with a path that is here
        self._written = {
            file: items
            for file in workspace.files
            if file.endswith(directory.SUFFIXES) and file not in undeployed
            if workspace.kind(file) == "file"
            if (items := self._flux_objects(file))
        }
        self._declaring = {
            file: items
            for file, items in self._written.items()
            if any(map(is_flux_kustomization, items))
        }
        written = [item for items in self._written.values() for item in items]
        self._sources = Sources(workspace, [*written, *given])

    def builds(self, results: Results) -> list[Build]:
        starts = self._starts(results)
        seeds = [
            seed
            for holder, start in starts.items()
            for seed in self._seeds_in(holder, layouts.cluster_folder(start, starts.values()))
        ]
        builds = self._follow_until_stable(seeds, results)

        names = {build.root.flux_name for build in builds}
        exported = [item for item in self._given if is_flux_kustomization(item)]
        extra = [_Declared(item, ClusterId("")) for item in exported if _name(item) not in names]
        builds += self._follow_until_stable(extra, results, known=builds)
        self._report_unreadable(builds, results)
        return builds + list(self._bootstrap(seeds, _inputs(builds))) if builds else []

    def _starts(self, results: Results) -> dict[str, Start]:
        """The `_holders` that no other deploys. The rest are read from their parent's build."""
        reached: set[str] = set()
        starts: dict[str, Start] = {}
        for holder in self._holders():
            if holder not in reached:
                seeds = self._seeds_in(holder, self._start_folder(holder))
                inputs = _inputs(self._follow_until_stable(seeds, Results()))
                starts = {other: each for other, each in starts.items() if other not in inputs}
                starts[holder] = self._start(holder, seeds, inputs)
                reached |= inputs
        idle = [
            holder
            for holder, start in starts.items()
            if layouts.is_switched_off(start, starts.values(), self._declaring)
        ]
        if idle:
            results.warning(
                f"no cluster takes in {listed(idle)}, so it counts as switched off; if somebody "
                "applies it by hand, pass it with --given",
                code="not-followed",
            )
        return {holder: start for holder, start in starts.items() if holder not in idle}

    def _start(self, holder: str, seeds: Sequence[_Declared], reached: set[str]) -> Start:
        kustomizations, folder = self._builder.kustomizations, self._folder_of(holder)
        return Start(
            self._start_folder(holder),
            {_name(seed.item) for seed in seeds},
            self._declaring.keys() & kustomizations.inputs(holder),
            reached,
            is_loose=not kustomizations.file_in(folder),
            is_bootstrapped=posixpath.basename(folder) == BOOTSTRAP_NAME,
        )

    def _folder_of(self, holder: str) -> str:
        return folder_of(holder) if holder in self._written else holder

    def _start_folder(self, holder: str) -> str:
        """`flux bootstrap` keeps its own files in a subfolder of the cluster's."""
        folder = self._folder_of(holder)
        return folder_of(folder) if posixpath.basename(folder) == BOOTSTRAP_NAME else folder

    def _flux_objects(self, file: str) -> list[Resource]:
        """The Flux objects in a file that mentions a Kustomization or a GitRepository."""
        try:
            content = self._workspace.read(file) or b""
        except KrmError:
            return []
        is_wanted = _DECLARES in content or b"GitRepository" in content
        return self._workspace.documents(file, ".toolkit.fluxcd.io") if is_wanted else []

    def _holders(self) -> list[str]:
        """The overlays, and the files outside them, that have Kustomizations. Outermost first."""
        kustomizations = self._builder.kustomizations
        holders = set(self._declaring)
        overlays = [
            folder
            for folder in (kustomizations.outermost if holders else ())
            if not holders.isdisjoint(kustomizations.inputs(folder))
        ]
        files = holders.difference(*map(kustomizations.inputs, overlays))
        return sorted([*overlays, *sorted(files)], key=_depth)

    def _seeds_in(self, holder: str, start: str) -> list[_Declared]:
        is_file, cluster = holder in self._written, ClusterId(start)
        folder = self._folder_of(holder)
        excluded = self._undeployed if is_file else None
        build = self._build(
            Root(folder, flux_cluster=cluster, excluded=excluded, is_bootstrap=True)
        )
        items = [item for item in build.items if not is_file or item.source == holder]
        if build.fault:  # Flux may still build it, with a Kustomization's additions
            inputs = self._builder.kustomizations.inputs(holder)
            items = [item for path in inputs for item in self._written.get(path, ())]
        found = (item for item in items if is_flux_kustomization(item))
        return [_Declared(item, cluster, build) for item in found if item.get("spec.sourceRef")]

    def _follow_until_stable(
        self, starts: Sequence[_Declared], results: Results, known: Sequence[Build] = ()
    ) -> list[Build]:
        """Search until stable: a Kustomization found later may deploy variables or a source."""
        holders = list(dict.fromkeys(start.holder for start in starts if start.holder))
        builds: list[Build] = []
        findings = Results()
        for _ in range(_MOST_ROUNDS):
            index = _BuiltSoFar(self._builder, self._given, self._progress)
            index.add([*builds, *holders])
            earlier, findings = builds, Results()
            builds = self._follow(starts, index, findings, known)
            if builds == earlier:
                break
        results.extend(findings)
        return builds

    def _follow(
        self,
        starts: Sequence[_Declared],
        index: _BuiltSoFar,
        results: Results,
        known: Sequence[Build],
    ) -> list[Build]:
        builds: list[Build] = []
        seen = {(build.root.flux_name, build.root.path, ClusterId("")) for build in known}
        followed: set[tuple[ClusterId, str, str]] = set()
        pending = list(starts)
        while pending:
            wave = {}
            for item, cluster, _, ancestors in pending:
                # The flux-system Kustomization deploys its own file, so it is found again.
                if (declared := (cluster, _name(item), str(item.get("spec")))) in followed:
                    continue
                followed.add(declared)
                root = self._root(item, cluster, index, said := Results())
                results.extend(said)
                self.reasons.pop((cluster, item.id), None)
                self.reasons.update(((cluster, item.id), each) for each in said)
                if root is None or (key := (root.flux_name, root.path, cluster)) in seen:
                    continue
                if ancestors.count(root.path) == _MOST_RECURSION:
                    _report_recursion(item, root, results)
                    continue
                seen.add(key)
                wave[self._build(root)] = (*ancestors, root.path)
            builds += wave
            parents = [build for build in wave if build.recipe.mentions(_DECLARES)]
            self._builder.finish(parents, progress=self._progress)
            pending = [
                _Declared(item, build.root.cluster, ancestors=wave[build])
                for build in parents
                for item in filter(is_flux_kustomization, build.applied)
            ]
        return builds

    def _root(
        self, item: Resource, cluster: ClusterId, index: _BuiltSoFar, results: Results
    ) -> Root | None:
        try:
            spec = item.read(FluxSpec)
        except KrmError as error:
            results.caught(error)
            return None
        source, in_view = spec.source_ref, partial(index.objects, cluster)
        at = Location(item, "spec.path")
        try:
            artifact = self._sources.artifact(source, item.namespace, in_view)
            if spec.folder == "." and not self._sources.may_take_top(source):
                raise KrmError(f"{source.kind} {source.name}, which is not this repository")
            is_there = artifact.is_folder(spec.folder)
            is_unproven = spec.folder == "." or not is_there
            if is_unproven and self._sources.is_other_revision(source, item.namespace, in_view):
                raise KrmError(f"{source.kind} {source.name}, whose ref is not that of flux-system")
        except KrmError as error:
            message = f"Flux Kustomization {_name(item)} deploys from {error.message}"
            # Warn for flux-system: its URL may be a mirror's, and a whole cluster would be missed.
            is_doubtful = (source.kind, source.name) == (GIT_REPOSITORY, BOOTSTRAP_NAME)
            is_doubtful &= spec.folder != "." and self._workspace.is_folder(spec.folder)
            message += "; if that is a copy of this one, add it as a git remote" * is_doubtful
            report = results.warning if is_doubtful else results.info
            report(message, location=at, related=(item,), code="root-elsewhere")
            return None
        if not is_there:
            is_certain = self._sources.is_certain(source, item.namespace, in_view)
            is_certain = is_certain or (cluster, source) in self._proven
            cause = artifact.exclusion(f"{spec.folder}/kustomization.yaml")
            cause = cause if self._workspace.kind(spec.folder) else None
            results.extend([_missing_path(item, spec, cause, is_certain or bool(cause))])
            return None
        if spec.folder != ".":
            self._proven.add((cluster, source))
        if not root_file.file_in(artifact, spec.folder):
            for folder in (each for each in artifact.included if is_within(each, spec.folder)):
                message = f"what its source's spec.include copies into {folder} is not followed"
                results.warning(message, item, field="spec.path", code="not-followed")
        root = Root(artifact.origin(spec.folder), spec, _name(item), declaration=item, home=cluster)
        root = substitution.with_variables(root, partial(index.find, cluster))
        if spec.kube_config:
            cluster = cluster.through(item.namespace, str(kubeconfig_name(item)))
        return replace(root, flux_cluster=cluster, artifact=artifact)

    def _build(self, root: Root) -> Build:
        """The same Build for the same root, so a round that finds nothing new costs little."""
        key = (
            *(
                root.path,
                root.flux_name,
                root.cluster,
                root.excluded is None,
                root.unread_variables,
            ),
            root.flux and root.flux.model_dump_json(),
            root.artifact and root.artifact.identity,
            *(tuple(sorted(each.items())) for each in (root.variables, root.secret_variables)),
        )
        if key not in self._built:
            self._built[key] = self._builder.build(root)
        elif self._built[key].root.declaration is not root.declaration:
            self._built[key].root = root
        return self._built[key]

    def _bootstrap(self, seeds: Sequence[_Declared], reached: set[str]) -> Iterator[Build]:
        for holder in dict.fromkeys(seed.holder for seed in seeds if seed.holder):
            if holder.root.excluded is None:
                yield from [] if holder.root.path in reached else [holder]
            elif any(file not in reached and file in self._written for file in holder.entries):
                yield self._builder.build(replace(holder.root, excluded=self._undeployed | reached))

    def _report_unreadable(self, builds: Sequence[Build], results: Results) -> None:
        """Report unreadable files with a Flux Kustomization, unless a failed build does so."""
        passed_over = self._undeployed | self._written.keys() | _inputs(builds)
        for file in self._workspace.files:
            if not file.endswith(YAML_SUFFIXES) or file in passed_over:
                continue
            try:
                content = self._workspace.read(file) or b""
                if _DECLARES in content.replace(b"\0", b""):
                    directory.stream_in(content, file, may_be_other=False)
                    _ = [item.value for item in self._workspace.stream(file).items]
            except KrmError as error:
                is_template = error.code != "unreadable-file" and directory.is_template(content)
                (results.warning if is_template else results.error)(
                    f"{file} cannot be read, so what a Flux Kustomization in it deploys is not "
                    f"known: {'it is a template' if is_template else error.message}",
                    written_at=Position(self._workspace.shown(file), error.line),
                    code="root-unreadable",
                )


def _missing_path(item: Resource, spec: FluxSpec, cause: str | None, is_certain: bool) -> Result:
    """If the source is known to be this repository, the result's `cause` is the error."""
    absence = f"Flux does not fetch: {cause}" if cause else "is not a folder here"
    message = f"its path is {spec.path}, which {absence}; correct the path, or add the folder"
    fault = Result("error", "path-missing", message, item, "spec.path")
    message = f"Flux Kustomization {_name(item)} deploys {spec.path}, which {absence}"
    if not is_certain:
        message += "; assumed that it is in another repository. REPO must be the top of this one"
    at = Location(item, "spec.path")
    result = Result("warning", "root-elsewhere", message, location=at, related=(item,))
    return replace(result, cause=fault) if is_certain and "${" not in spec.path else result


def _report_recursion(item: Resource, root: Root, results: Results) -> None:
    results.error(
        f"its path, {root.path}, deploys this Kustomization again under a new name each time, so "
        "Flux would never stop making more; move its file out of that folder",
        item,
        field="spec.path",
        code="limit-exceeded",
    )


def _inputs(builds: Iterable[Build]) -> set[str]:
    return {path for build in builds for path in build.recipe.inputs}


def _depth(path: str) -> int:
    return path.count("/")


def _name(item: Resource) -> str:
    return f"{item.namespace}/{item.name}"

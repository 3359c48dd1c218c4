"""Finding what a repository deploys."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from krmfn.core import programs
from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.errors import KrmError
from krmfn.flux import sources
from krmfn.flux.kustomization import FluxSpec, is_flux_kustomization
from krmfn.giantswarm import app as apps
from krmfn.helm.values.objects import keys_of, sealed, text_of
from krmfn.repo.builds import Build, Builder, Root
from krmfn.repo.workspace import YAML_SUFFIXES, Workspace, folder_of, is_within, joined


def deployed(
    builder: Builder, given: Sequence[Resource], results: Results, progress: Progress
) -> list[Build]:
    """The paths of Flux Kustomizations, else kustomize roots, kpt packages and plain folders."""
    builds = _FluxSearch(builder, given, results, progress).builds()
    aside = _given_files(builder.workspace, given)
    if not builds:
        packages = _packages(builder, aside)
        for root in (*map(Root, builder.kustomizations.outermost), *packages):
            progress(f"Building {root.path}")
            builds.append(builder.build(root))
        taken = [*builder.kustomizations.folders, *(package.path for package in packages)]
        taken += (path for build in builds for path in builder.inputs(build))
        builds += _plain_folders(builder, ".", {*taken, *aside})
    _report_unreached(builder, builds, aside, results)
    return sorted(builds, key=lambda build: (build.root.path, build.root.flux_name))


def _given_files(workspace: Workspace, given: Sequence[Resource]) -> set[str]:
    """A snapshot that lies in the repository is not something that it deploys."""
    top = workspace.repository.resolve()
    files = {Path(source).resolve() for source in {item.source for item in given} if source}
    return {file.relative_to(top).as_posix() for file in files if file.is_relative_to(top)}


def _packages(builder: Builder, aside: set[str]) -> list[Root]:
    """kpt renders in place, so a package's files are what it deploys, subpackages included."""
    kptfiles = (file for file in builder.workspace.files if posixpath.basename(file) == "Kptfile")
    folders = [folder_of(file) for file in kptfiles]
    overlays = builder.kustomizations.folders
    return [
        Root(folder, excluded={*overlays, *aside})
        for folder in folders
        if not any(is_within(folder, other) for other in folders if other != folder)
        and not any(is_within(folder, overlay) for overlay in overlays)
    ]


def _plain_folders(builder: Builder, folder: str, taken: set[str]) -> Iterator[Build]:
    """One root, unless an object is there twice: then the subfolders go to different clusters."""
    if folder in taken:
        return
    build = builder.build(Root(folder, excluded=taken))
    folders = {
        joined(folder, posixpath.relpath(file, folder).split("/")[0])
        for file in build.entries
        if folder_of(file) != folder
    }
    if folders and max(Counter(item.id for item in build.items).values()) > 1:
        for subfolder in sorted(folders):
            yield from _plain_folders(builder, subfolder, taken)
        build = builder.build(Root(folder, excluded=taken | folders))
    if build.items or build.error:
        yield build


def _report_unreached(
    builder: Builder, builds: Sequence[Build], aside: set[str], results: Results
) -> None:
    reached = aside | {path for build in builds for path in builder.inputs(build)}
    unreached = [
        file
        for file in builder.workspace.files
        if file.endswith(YAML_SUFFIXES)
        and file not in reached
        and any(
            item.kind == apps.KIND and item.get("spec.catalog")
            for item in builder.workspace.documents(file, apps.GROUP)
        )
    ]
    if unreached:
        results.warning(
            f"nothing here deploys the Apps in {listed(unreached)}, so they are left alone; if a "
            "Flux Kustomization from elsewhere does, give it with --given",
            code="app-unreached",
        )


class _Declared(NamedTuple):
    item: Resource
    site: str


class _FluxSearch:
    """A Kustomization counts as its parent builds it, or as it is written if nothing builds it."""

    def __init__(
        self, builder: Builder, given: Sequence[Resource], results: Results, progress: Progress
    ) -> None:
        self._builder = builder
        self._given = given
        self._results = results
        self._progress = progress
        self._built: dict[tuple[object, ...], Build] = {}
        self._written = {
            file: items
            for file in builder.workspace.files
            if file.endswith(YAML_SUFFIXES)
            and (items := builder.workspace.documents(file, ".toolkit.fluxcd.io"))
        }
        self._foreign = self._foreign_sources()

    def builds(self) -> list[Build]:
        seeds = self._seeds()
        # First see which of them another one deploys, and so may patch or fill in.
        reached: set[str] = set()
        starts: list[_Declared] = []
        for file, seed in seeds:
            if file not in reached:
                found = self._follow([seed], Results())
                inputs = {path for build in found for path in self._builder.inputs(build)}
                starts = [start for start in starts if start.item.source not in inputs]
                starts.append(seed)
                reached |= inputs
        builds = self._follow(starts, self._results)

        names = {build.root.flux_name for build in builds}
        exported = [item for item in self._given if is_flux_kustomization(item)]
        extra = [_Declared(item, "") for item in exported if _name(item) not in names]
        return builds + self._follow(extra, self._results, known=builds)

    def _seeds(self) -> list[tuple[str, _Declared]]:
        """Each with the file or the overlay that holds it."""
        kustomizations = self._builder.kustomizations
        holders = {
            file: found
            for file, items in self._written.items()
            if (found := [item for item in items if is_flux_kustomization(item)])
        }
        seeds = []
        included: set[str] = set()
        for folder in kustomizations.outermost:
            if not holders.keys().isdisjoint(inputs := kustomizations.inputs(folder)):
                build = self._build(Root(folder))
                included.update(() if build.error else inputs)
                for item in filter(is_flux_kustomization, build.items):
                    seed = Resource.from_value(item.value)
                    seed.source = folder
                    seeds.append((folder, _Declared(seed, folder)))
        seeds += (
            (file, _Declared(item, folder_of(file)))
            for file, items in holders.items()
            if file not in included
            for item in items
            if item.get("spec.sourceRef")
        )
        return sorted(seeds, key=lambda seed: seed[0].count("/"))

    def _follow(
        self, starts: Sequence[_Declared], results: Results, known: Sequence[Build] = ()
    ) -> list[Build]:
        builds: list[Build] = []
        seen = {(build.root.flux_name, build.root.path, "") for build in known}
        in_view: dict[str, list[Resource]] = {}
        pending = list(starts)
        for item, site in pending:
            root = self._root(item, site, in_view.get(site, []), results)
            if root is None or (key := (root.flux_name, root.path, site)) in seen:
                continue
            seen.add(key)
            builds.append(build := self._build(root))
            assert root.site is not None
            for built in build.applied:
                if built.kind == "ConfigMap":
                    in_view.setdefault(root.site, []).append(built)
                elif is_flux_kustomization(built):
                    pending.append(_Declared(built, root.site))
        # Its siblings may deploy the ConfigMaps that a Kustomization takes its variables from.
        return [self._with_late_variables(build, in_view) for build in builds]

    def _with_late_variables(self, build: Build, in_view: dict[str, list[Resource]]) -> Build:
        root = build.root
        if not (root.flux and root.unread_variables) or root.flux.kube_config:
            return build
        namespace = root.flux_name.partition("/")[0]
        variables, unread = self._variables(root.flux, namespace, in_view.get(root.site or "", []))
        return self._build(replace(root, variables=variables, unread_variables=unread))

    def _root(
        self, item: Resource, site: str, in_view: list[Resource], results: Results
    ) -> Root | None:
        try:
            spec = item.read(FluxSpec)
        except KrmError as error:
            results.caught(error)
            return None
        source = spec.source_ref
        if (source.kind, source.name) in self._foreign:
            message = f"Flux Kustomization {_name(item)} deploys from another repository"
            results.info(message, code="root-elsewhere")
            return None
        path = self._builder.workspace.resolve(".", spec.path.lstrip("/"))
        if path is None or not self._builder.workspace.is_folder(path):
            results.warning(
                f"Flux Kustomization {_name(item)} deploys {spec.path}, which is not a folder "
                "here; assumed that it is in another repository. REPO must be the top of this one",
                code="root-elsewhere",
            )
            return None
        variables, unread = self._variables(spec, item.namespace, in_view)
        if spec.kube_config and (remote := f" {item.namespace} {spec.kube_config}") not in site:
            site += remote
        return Root(path, spec, _name(item), variables, unread, site, declaration=item)

    def _variables(
        self, spec: FluxSpec, namespace: str, in_view: list[Resource]
    ) -> tuple[dict[str, str], tuple[str, ...]]:
        """Never those of a Secret, which would show wherever the variable is used."""
        variables: dict[str, str] = {}
        unread = []
        for reference in spec.post_build.substitute_from:
            holder = None
            if reference.kind == "ConfigMap":
                resources = ResourceList(in_view, given=self._given)
                holder = resources.find("ConfigMap", reference.name, namespace)
            if holder is None or sealed(holder):
                unread.append(f"{reference.kind} {namespace}/{reference.name}")
            else:
                variables |= {key: text_of(holder, key) for key in keys_of(holder)}
        variables |= spec.post_build.substitute
        return {name: text.replace("\n", "") for name, text in variables.items()}, tuple(unread)

    def _build(self, root: Root) -> Build:
        amendments = root.flux and root.flux.model_dump_json(
            exclude={"post_build", "source_ref", "kube_config", "path"}
        )
        key = (root.path, amendments)
        if key not in self._built:
            self._progress(f"Building {root.path}")
            self._built[key] = self._builder.build(root)
        return replace(self._built[key], root=root)

    def _foreign_sources(self) -> set[tuple[str, str]]:
        """GitRepositories with other URLs than this checkout's, if any has this checkout's."""
        remotes = programs.git(self._builder.workspace.repository, "remote", "-v").splitlines()
        ours = {_repository_name(line.split()[1]) for line in remotes if len(line.split()) > 1}
        by_verdict: dict[bool, set[tuple[str, str]]] = {True: set(), False: set()}
        for items in (*self._written.values(), self._given):
            for item in items:
                if (item.kind, item.group) == ("GitRepository", sources.GROUP):
                    url = str(item.get("spec.url", "${unknown}"))
                    by_verdict["${" in url or _repository_name(url) in ours].add(
                        (item.kind, item.name)
                    )
        return by_verdict[False] - by_verdict[True] if ours and by_verdict[True] else set()


def _repository_name(url: str) -> str:
    """Owner and name, which the HTTPS and SSH forms of a URL share."""
    return "/".join(re.split("[/:]", url.rstrip("/").removesuffix(".git").lower())[-2:])


def _name(item: Resource) -> str:
    return f"{item.namespace}/{item.name}"

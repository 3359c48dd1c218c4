"""The roots and Apps that one run looks at. Only the clusters that it touches are built."""

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

from krmfn.core import annotations
from krmfn.core.generated import origin_of
from krmfn.core.model import nearest
from krmfn.core.progress import Progress
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results
from krmfn.core.variables import placeholders, substitute
from krmfn.errors import KrmError
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import bundles, handover
from krmfn.repo.builds import Build, Builder
from krmfn.repo.model import local_config, report_failure, with_assumed
from krmfn.repo.root import Root, unmatched
from krmfn.repo.roots import deployed
from krmfn.repo.workspace import Workspace, is_within
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.request import Request
from krmfn.workflows.migrate.settings import Settings
from krmfn.workflows.migrate.stages import Stage
from krmfn.workflows.migrate.surroundings import Surroundings


class Fleet:
    def __init__(
        self, request: Request, settings: Settings, results: Results, progress: Progress
    ) -> None:
        self.request = request
        self.settings = settings
        self.progress = progress
        self.builder = Builder(Workspace(request.repository))
        found = deployed(self.builder, request.given, results, progress)
        self._see([with_assumed(build, settings.variables) for build in found])
        self._check_names(results)
        for build in self.chosen:
            report_failure(build, results)
        for move in self.apps:
            move.is_selected = self.is_wanted(move.app, move.build) and _is_ours(move, results)
        for move in self.finished:
            move.is_selected = self.is_wanted(move.app, move.build) or (
                not move.is_bundle and self.is_wanted(move.successor or move.app, move.build)
            )

    @property
    def apps(self) -> list[Move]:
        """Of all the Apps that are built, selected or not."""
        return [move for moves in self.moves.values() for move in moves]

    @property
    def selected(self) -> list[Move]:
        return [move for move in self.apps if move.is_selected]

    @cached_property
    def surroundings(self) -> Surroundings:
        return Surroundings(self.builds, self.request.given, self.settings.cluster)

    def is_wanted(self, item: Resource, build: Build) -> bool:
        """A bundle's name stands for its children too."""
        only = self.request.only
        if not self._is_chosen(build) or not only:
            return self._is_chosen(build)
        names = _names(item.name, item, build)
        if bundle := item.labels.get(bundles.BUNDLE_LABEL):
            names |= _names(bundle, item, build)
        return not names.isdisjoint(only)

    def edited(self, selected: Collection[tuple[Root, ResourceId]]) -> "Fleet":
        """As the workspace has it now, with these Apps selected."""
        fleet = copy(self)
        vars(fleet).pop("surroundings", None)
        fleet._see([self.builder.build(build.root) for build in self.all_builds])
        for move in (*fleet.apps, *fleet.finished):
            move.is_selected = (move.build.root, move.app.id) in selected
        return fleet

    def _see(self, builds: Sequence[Build]) -> None:
        self._named = {root for folder in self.request.roots for root in _roots_in(folder, builds)}
        chosen = list(filter(self._is_chosen, builds))
        sites = {build.root.site for build in chosen} - {None}
        entries = {entry for build in chosen for entry in build.entries}
        needed = [
            build
            for build in builds
            if self._is_chosen(build)
            or build.root.site in sites
            or not entries.isdisjoint(build.entries)
        ]
        self.builder.finish(needed, progress=self.progress)
        completed = {build: _with_defaults(build) for build in needed}
        self.all_builds = [completed.get(build, build) for build in builds]
        self.builds = list(completed.values())
        """The chosen roots, and those that go to their clusters or share their files."""
        self.chosen = [completed[build] for build in chosen]
        self.moves = {build: list(_apps_in(build)) for build in self.builds}
        self.finished = [move for build in self.builds for move in _finished_in(build)]

    def _is_chosen(self, build: Build) -> bool:
        return not self.request.roots or _place(build.root) in self._named

    def _check_names(self, results: Results) -> None:
        names = _all_names(self.chosen)
        for name in sorted(set(self.request.only) - names):
            message = f"--only {name}: no deployed App has this name{_hint(name, names)}"
            raise KrmError(message, code="selection-unmatched")
        # A key may be meant for a cluster that is not built, or for a child that is still to come.
        if len(self.builds) == len(self.all_builds) and (keys := self.settings.keys_of("versions")):
            names = _all_names(self.builds)
            for key in (key for key in keys if key not in names):
                message = f"the option versions names {key}, but no App has this name"
                results.warning(message + _hint(key, names), code="option-unmatched")


def _roots_in(folder: str, builds: Sequence[Build]) -> list[tuple[str, str, str | None]]:
    """A cluster's folder stands for all its roots only if it holds none: a stage edits files."""
    roots = [build.root for build in builds]
    found = [root for root in roots if is_within(root.path, folder)]
    if not (found := found or [root for root in roots if root.starts_in(folder)]):
        raise unmatched(folder, roots)
    return list(map(_place, found))


def _place(root: Root) -> tuple[str, str, str | None]:
    return root.path, root.flux_name, root.site


def _hint(name: str, names: set[str]) -> str:
    return f"; did you mean {close}?" if (close := nearest(name, names)) else ""


def _all_names(builds: Sequence[Build]) -> set[str]:
    return {
        form
        for build in builds
        for item in build.items
        if item.kind in (apps.KIND, helmrelease.KIND)
        for name in filter(None, (item.name, item.labels.get(bundles.BUNDLE_LABEL)))
        for form in _names(name, item, build)
    }


def _names(name: str, item: Resource, build: Build) -> set[str]:
    """As it is written and as the cluster has it, each with and without the item's namespace."""
    written = {name, f"{item.namespace}/{name}"}
    return written | {substitute(form, build.root.variables) for form in written}


def _apps_in(build: Build) -> Iterator[Move]:
    for item in build.items:
        if (item.kind, item.group) == (apps.KIND, apps.GROUP) and not item.is_local_config:
            is_bundle = bundles.is_handed_over(item) or bundles.is_expanded(item)
            yield Move(build, item, is_bundle=is_bundle)


def _finished_in(build: Build) -> Iterator[Move]:
    """A bundle leaves nothing but a label on its children's releases."""
    present = [item for item in build.items if item.kind == apps.KIND]
    places, bundle_names = {(a.namespace, a.name) for a in present}, {a.name for a in present}
    for item in build.items:
        if item.kind != helmrelease.KIND or Stage.of(item) != Stage.FINISHED:
            continue
        if (item.namespace, item.name) not in places:
            yield Move.finished(build, item.name, item)
        if (bundle := item.labels.get(bundles.BUNDLE_LABEL)) and bundle not in bundle_names:
            bundle_names.add(bundle)
            yield Move.finished(build, bundle, item)


def _is_ours(move: Move, results: Results) -> bool:
    app = move.app
    if bundles.is_expanded(app):
        if move.children and handover.is_cordoned(app):
            return True
        reason = "it is an expanded bundle, and this root deploys none of its children"
        beside = (*move.build.items, *local_config(move.build))
        if any(item.annotations.get(annotations.ORIGIN) == origin_of(app) for item in beside):
            reason = (
                "its children are in git, but expand-bundle has them held back. Once its live "
                "Chart carries the cordon, run 'expand-bundle adopt=true' on its file and deploy"
            )
    elif app.is_skipped:
        reason = f"it has the annotation {annotations.SKIP}"
    else:
        return True
    results.info(f"App {move} is left alone: {reason}", code="app-skipped")
    return False


def _with_defaults(build: Build) -> Build:
    """Where nothing else can set a variable, it takes its default."""
    root = build.root
    if not root.substitutes or root.has_unseen_variables:
        return build
    texts = (item.text for item in build.items if item.kind in (apps.KIND, helmrelease.KIND))
    found = (each for text in texts for top in placeholders(text) for each in top.with_nested())
    defaulted = {each.name for each in found if each.has_default} - root.secret_variables.keys()
    if defaulted <= root.variables.keys():
        return build
    variables = dict.fromkeys(defaulted, "") | dict(root.variables)
    return replace(build, root=replace(root, variables=variables))

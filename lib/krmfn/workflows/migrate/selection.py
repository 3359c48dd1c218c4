"""The Apps of a repository that one run of migrate is for. Only their clusters are built."""

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from functools import cached_property

from krmfn.core import annotations
from krmfn.core.generated import origin_of
from krmfn.core.globs import best_match
from krmfn.core.model import did_you_mean
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results
from krmfn.core.variables import placeholders, substitute
from krmfn.errors import KrmError
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import bundles, idle
from krmfn.repo.builds import Build
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.model import Repository
from krmfn.repo.root import Root
from krmfn.workflows.account import Account
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.request import MigrateRequest
from krmfn.workflows.migrate.stages import Stage
from krmfn.workflows.migrate.visible_objects import VisibleObjects


class Selection:
    def __init__(self, request: MigrateRequest, repository: Repository, results: Results) -> None:
        self.request = request
        self.settings = request.settings
        self.repository = repository
        self.progress = repository.progress
        self.builder = repository.builder
        self._account = Account()
        named = repository.select(request.roots, only_roots=True)
        self._named = {_place(build.root) for build in named}
        # Nothing in git applies a bootstrap's folder, so an edit there would never be deployed.
        deployed = [build for build in repository.builds if not build.root.is_bootstrap]
        self._made = [build for build in deployed if not build.root.is_editable]
        self._load_builds([build for build in deployed if build.root.is_editable])
        for build in filter(self._is_chosen, self._made):
            for move in _apps_in(build):
                message = f"App {move} is left alone: {build.root.declaration} makes it"
                results.warning(message, code="app-skipped")
        self._check_names(results)
        results.extend(repository.findings)
        repository.finish(self.chosen, results)
        bootstraps = (build for build in named if build.root.is_bootstrap)
        results.extend(reason for _, reason in repository.unfollowed(bootstraps))
        for move in self.apps:
            move.is_selected = self.is_wanted(move.app, move.build) and _is_migratable(
                move, results
            )
        for move in self.finished:
            move.is_selected = self.is_wanted(move.app, move.build) or (
                not move.is_bundle and self.is_wanted(move.successor or move.app, move.build)
            )

    @property
    def apps(self) -> list[Move]:
        """The Moves of all the Apps that are built, selected or not."""
        return [move for moves in self.moves.values() for move in moves]

    @property
    def selected(self) -> list[Move]:
        return [move for move in self.apps if move.is_selected]

    @cached_property
    def visible_objects(self) -> VisibleObjects:
        builds = [*self.builds, *self._made]
        return VisibleObjects(builds, self.request.settings.given, self.settings.cluster)

    def is_wanted(self, item: Resource, build: Build) -> bool:
        """Whether --root and --only select the item. A bundle's name also selects its children."""
        only = self.request.only
        if not self._is_chosen(build) or not only:
            return self._is_chosen(build)
        names = _names(item.name, item, build)
        if bundle := item.labels.get(bundles.BUNDLE_LABEL):
            names |= _names(bundle, item, build)
        return bool(best_match(only, names))

    def edited(self, selected: Collection[tuple[Root, ResourceId]]) -> "Selection":
        """A new Selection, built from the edited workspace, with these Apps selected."""
        selection = copy(self)
        vars(selection).pop("visible_objects", None)
        selection._load_builds([self.builder.build(build.root) for build in self.all_builds])
        for move in (*selection.apps, *selection.finished):
            move.is_selected = (move.build.root, move.app.id) in selected
        return selection

    def _load_builds(self, builds: Sequence[Build]) -> None:
        chosen = list(filter(self._is_chosen, builds))
        clusters = {build.root.cluster for build in chosen}
        entries = {entry for build in chosen for entry in build.entries}
        needed = [
            build
            for build in builds
            if build.root.cluster in clusters or not entries.isdisjoint(build.entries)
        ]
        self.builder.finish(needed, progress=self.progress)
        completed = {build: _with_defaults(build) for build in needed}
        self.all_builds = [completed.get(build, build) for build in builds]
        self.builds = list(completed.values())
        """The chosen roots, and those that go to their clusters or share their files."""
        self.chosen = [completed[build] for build in chosen]
        self.moves = {build: list(_apps_in(build)) for build in self.builds}
        self.finished = [move for build in self.builds for move in _finished_in(build)]
        for move in (*self.apps, *self.finished):
            move.account = self._account

    def _is_chosen(self, build: Build) -> bool:
        return _place(build.root) in self._named

    def _check_names(self, results: Results) -> None:
        names = _all_names(self.chosen)
        for name in (name for name in self.request.only if not best_match([name], names)):
            message = f"--only {name}: no deployed App has this name{did_you_mean(name, names)}"
            raise KrmError(message, code="selection-unmatched")
        # Only if all roots are built, since a key may be meant for any cluster. A key for a
        # bundle's future child matches nothing yet, so this is only a warning.
        if len(self.builds) == len(self.all_builds) and (keys := self.request.keys_of("versions")):
            names = _all_names(self.builds)
            for key in (key for key in keys if not best_match([key], names)):
                message = f"the option versions names {key}, but no App has this name"
                results.warning(message + did_you_mean(key, names), code="option-unmatched")


def _place(root: Root) -> tuple[str, str, ClusterId]:
    return root.path, root.flux_name, root.cluster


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
        if apps.is_app(item) and not item.is_local_config:
            is_bundle = bundles.is_handed_over(item) or bundles.is_expanded(item)
            yield Move(build, item, is_bundle=is_bundle)


def _finished_in(build: Build) -> Iterator[Move]:
    """Moves for the finished Apps. A finished bundle is found by its children's label."""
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


def _is_migratable(move: Move, results: Results) -> bool:
    app = move.app
    if bundles.is_expanded(app):
        if move.children and idle.is_cordoned(app):
            return True
        reason = "it is an expanded bundle, and this root deploys none of its children"
        beside = (*move.build.items, *move.build.local_config)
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
    """Let variables take their defaults, unless an unseen source could set them."""
    root = build.root
    if not root.substitutes or root.has_unseen_variables:
        return build
    texts = (item.text for item in build.items if item.kind in (apps.KIND, helmrelease.KIND))
    found = (each for text in texts for top in placeholders(text) for each in top.with_nested())
    defaulted = {each.name for each in found if each.has_default} - root.secret_variables.keys()
    return build.assuming(dict.fromkeys(defaulted, ""))

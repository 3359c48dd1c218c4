"""One run of migrate: find, build, convert, rehearse, prove, and only then write."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from krmfn.core import annotations, programs, writer
from krmfn.core.model import nearest
from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed
from krmfn.core.variables import placeholders
from krmfn.errors import KrmError
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import bundles
from krmfn.repo.builds import Build, Builder
from krmfn.repo.roots import deployed
from krmfn.repo.substitution import filled
from krmfn.repo.workspace import Workspace, is_within
from krmfn.workflows.migrate import editor, readiness
from krmfn.workflows.migrate.cleanup import cleanup_script
from krmfn.workflows.migrate.conversion import Conversion
from krmfn.workflows.migrate.dead_patches import report_dead_patches
from krmfn.workflows.migrate.evidence import Evidence
from krmfn.workflows.migrate.health_checks import report_health_checks
from krmfn.workflows.migrate.plan import Move, Plan
from krmfn.workflows.migrate.proof import prove
from krmfn.workflows.migrate.prover import Prover
from krmfn.workflows.migrate.relations import Relations
from krmfn.workflows.migrate.settings import Settings
from krmfn.workflows.migrate.stages import Stage
from krmfn.workflows.migrate.surroundings import Surroundings


@dataclass(frozen=True)
class Request:
    repository: Path
    stage: Stage | None = None  # None only plans the first
    given: Sequence[Resource] = ()
    configs: Sequence[Resource] = ()
    cluster: str | None = None
    only: Sequence[str] = ()
    roots: Sequence[str] = ()
    confirmed: bool = False
    render: bool | None = None  # None renders only with a snapshot
    accept: Sequence[str] = ()


def migrate(request: Request, progress: Progress = lambda _: None) -> Plan:
    plan = Plan(request.stage or Stage.SUSPENDED)
    settings = Settings(request.configs, request.cluster, plan.findings)
    if plan.findings.failed:
        return plan
    with writer.access(request.repository, plan.findings, writes=request.stage is not None):
        progress("Reading the repository")
        _Run(request, settings, Builder(Workspace(request.repository)), plan, progress).rehearse()
        if request.stage:
            writer.commit(request.repository, plan.files)
            plan.is_written = True
    return plan


class _Run:
    def __init__(
        self, request: Request, settings: Settings, builder: Builder, plan: Plan, progress: Progress
    ) -> None:
        self._request = request
        self._settings = settings
        self._builder = builder
        self._plan = plan
        self._progress = progress
        self._evidence = Evidence(request.given, confirmed=request.confirmed)
        self._prover = Prover(request.given, request.render, request.accept)
        found = deployed(builder, request.given, plan.findings, progress)
        self._builds = [_with_variables(build, settings) for build in found]
        self._moves = {build: _moves_in(build) for build in self._builds}

    def rehearse(self) -> None:
        plan, goal = self._plan, self._plan.goal
        self._select()
        surroundings = Surroundings(self._builder, self._builds, self._request.given)
        for build in self._builds:
            if any(move.is_selected for move in self._moves[build]):
                self._progress(f"Converting {build.root.path}")
                self._convert(build, surroundings.of(build, self._moves[build]))
        self._evidence.check(plan.moves, goal)
        self._prover.run(plan, self._progress)

        everything = [move for moves in self._moves.values() for move in moves]
        relations = Relations(self._builder, self._builds, everything, self._request.given, goal)
        relations.link()
        relations.check_files()
        while not self._try(relations):
            self._builder.workspace.reset()
        relations.warn_of_dependants()
        plan.files = self._builder.workspace.changes()
        self._warn_of_squashing()
        self._warn_of_ignored_files()
        if goal == Stage.FINISHED:
            self._finish()

    def _try(self, relations: Relations) -> bool:
        """Each failure blocks at least one more App, and the rest are tried again."""
        relations.spread_blocks()
        moves = [move for move in self._plan.moves if move.advances_to(self._plan.goal)]
        editor.write(self._builder, moves)
        if any(move.findings.failed for move in moves):
            return False
        return not moves or prove(self._builder, self._builds, moves, self._progress)

    def _select(self) -> None:
        plan, request = self._plan, self._request
        chosen = [build for build in self._builds if self._is_chosen(build)]
        for folder in request.roots:
            if not any(is_within(build.root.path, folder) for build in self._builds):
                paths = listed(sorted({build.root.path for build in self._builds}))
                message = f"--root {folder}: nothing is deployed from there; the roots are {paths}"
                raise KrmError(message, code="selection-unmatched")
        names = {
            name
            for build in chosen
            for item in build.items
            if item.kind in (apps.KIND, helmrelease.KIND)
            for name in _names(item, build)
        }
        for name in sorted(set(request.only) - names):
            hint = f"; did you mean {close}?" if (close := nearest(name, names)) else ""
            message = f"--only {name}: no deployed App has this name{hint}"
            raise KrmError(message, code="selection-unmatched")

        plan.roots = len(chosen)
        for build in chosen:
            if build.error:
                message = (
                    f"{build.root.path} does not build, so its Apps are unknown: {build.error}"
                )
                plan.findings.error(message, code="build-failed")
        for build, moves in self._moves.items():
            for move in moves:
                move.is_selected = self._is_wanted(move.app, build) and self._is_convertible(move)
        plan.moves = [move for moves in self._moves.values() for move in moves if move.is_selected]

    def _is_chosen(self, build: Build) -> bool:
        folders = self._request.roots
        return not folders or any(is_within(build.root.path, folder) for folder in folders)

    def _is_wanted(self, item: Resource, build: Build) -> bool:
        only = self._request.only
        return self._is_chosen(build) and (not only or not _names(item, build).isdisjoint(only))

    def _is_convertible(self, move: Move) -> bool:
        if bundles.is_expanded(move.app):
            reason = "it is an expanded bundle, which the page of expand-bundle says how to delete"
        elif move.app.is_skipped:
            reason = f"it has the annotation {annotations.SKIP}"
        else:
            return True
        self._plan.findings.info(f"App {move} is left alone: {reason}", code="app-skipped")
        return False

    def _convert(self, build: Build, given: Sequence[Resource]) -> None:
        in_view = ResourceList(build.items, given=given)
        moves = self._moves[build]
        selected = [move for move in moves if move.is_selected]
        for move in selected:
            readiness.check_bundle(move, in_view)
            readiness.check_variables(move)
            readiness.check_reconciled(move)
        conversion = Conversion(build, moves, given, self._settings)
        conversion.run(self._builder, self._plan.goal, self._plan.findings)
        self._prover.add(conversion.applied())
        outside = ResourceList(given=given)
        for move in selected:
            readiness.check_stage(move, self._plan.goal)
            readiness.check_new_objects(move, outside)

    def _warn_of_squashing(self) -> None:
        """Flux prunes by the live annotations, so a stage that is never applied is no guard."""
        plan = self._plan
        if plan.goal == Stage.SUSPENDED or not plan.files:
            return
        paths = (change.path for change in plan.files)
        status = ("--literal-pathspecs", "status", "--porcelain", "--", *paths)
        if programs.git(self._request.repository, *status):
            plan.findings.warning(
                "the files of the previous stage have uncommitted changes; each stage must be "
                "committed and deployed by itself, or the release can be uninstalled",
                code="stage-uncommitted",
            )

    def _warn_of_ignored_files(self) -> None:
        """A pattern such as `*secret*` is common, and the proof saw the files that it hides."""
        new = [change.path for change in self._plan.files if change.old is None]
        ignored = programs.git(self._request.repository, "check-ignore", "--", *new) if new else ""
        if ignored:
            self._plan.findings.warning(
                f"git ignores {listed(ignored.splitlines())}, and the commit would be incomplete; "
                "use 'git add --force'",
                code="file-ignored",
            )

    def _finish(self) -> None:
        plan = self._plan
        now = {(m.build, m.release_id) for m in plan.moves if m.advances_to(Stage.FINISHED)}
        finished = [
            (build, item)
            for build in self._builds
            for item in build.items
            if item.kind == helmrelease.KIND
            and self._is_wanted(item, build)
            and ((build, item.id) in now or Stage.of(item) == Stage.FINISHED)
        ]
        builds = list(dict.fromkeys(build for build, _ in finished))
        report_dead_patches(self._builder, self._builds, builds, plan.findings, self._progress)
        report_health_checks(self._builds, finished, plan.findings)
        live = (filled(item, build.root.variables) for build, item in finished)
        remaining = (release for release in live if not self._evidence.is_gone(release))
        plan.commands = cleanup_script(remaining, plan.findings)


def _moves_in(build: Build) -> list[Move]:
    found = (item for item in build.items if (item.kind, item.group) == (apps.KIND, apps.GROUP))
    return [Move(build, app) for app in found if not app.is_local_config]


def _names(item: Resource, build: Build) -> set[str]:
    """As it is written and as the cluster has it, each with and without the namespace."""
    forms = (item, filled(item, build.root.variables))
    return {name for form in forms for name in (form.name, f"{form.namespace}/{form.name}")}


def _with_variables(build: Build, settings: Settings) -> Build:
    root = build.root
    variables = settings.variables | dict(root.variables)
    if root.substitutes and not root.has_unseen_variables:
        # Nothing else can set these, so they take their defaults.
        texts = (item.text for item in build.items if item.kind == apps.KIND)
        found = (each for text in texts for top in placeholders(text) for each in top.with_nested())
        defaulted = {each.name for each in found if each.has_default} - root.secret_variables.keys()
        variables = dict.fromkeys(defaulted, "") | variables
    return replace(build, root=replace(root, variables=variables))

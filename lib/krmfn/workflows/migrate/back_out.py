"""--back-out: each selected App goes back by one stage, under the same proof as going forward."""

from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from copy import copy
from dataclasses import replace

from krmfn.core import annotations
from krmfn.core.generated import generator_of, origin_of
from krmfn.core.progress import counted
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results, listed
from krmfn.core.variables import substitute
from krmfn.flux import helmrelease
from krmfn.flux.sources import objects_named_by
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import bundles, handover
from krmfn.helm.values.objects import WATCH_ENABLED, WATCH_LABEL
from krmfn.releases.dependencies import successor_id, waits_for
from krmfn.repo.builds import Build, Builder
from krmfn.repo.editor import Editor
from krmfn.repo.settings import CONVERTER
from krmfn.workflows.migrate import back_out_writer, conversion, scripts
from krmfn.workflows.migrate.evidence import Evidence
from krmfn.workflows.migrate.health_checks import repoint_health_checks
from krmfn.workflows.migrate.history import History
from krmfn.workflows.migrate.plan import Change, Move, Plan
from krmfn.workflows.migrate.selection import Selection
from krmfn.workflows.migrate.shared_files import write_and_prove
from krmfn.workflows.migrate.stages import Stage
from krmfn.yaml import same

_SECTIONS = ("labels", "annotations")
_MARKS = {*handover.CORDON, handover.STAGE}


def back_out(selection: Selection, plan: Plan) -> None:
    _BackOut(selection, plan).run()


class _BackOut:
    def __init__(self, selection: Selection, plan: Plan) -> None:
        self._selection = selection
        self._plan = plan
        self._history = History(selection.builder.workspace)
        self._evidence = Evidence(selection.settings.given, confirmed=selection.request.confirmed)
        self._editor = Editor(selection.builder.workspace)  # only read
        self._due: set[Move] = set()

    def run(self) -> None:
        selection, plan = self._selection, self._plan
        plan.moves, plan.finished = [*plan.moves, *self._with_restored_apps(plan.finished)], []
        due = [move for move in plan.moves if move.stage > Stage.UNTOUCHED and _can_go_back(move)]
        self._due = set(due)
        self._evidence.check_backwards(due)
        builds = list(dict.fromkeys(move.build for move in due if not move.successor))
        for build in counted(builds, "Comparing", selection.progress):
            self._compare(build)

        moved = write_and_prove(selection, self._due.__contains__, self._edit)
        for move in moved:
            move.reached = Stage(move.stage - 1)
            move.account.examine(move.subject)
        self._warn_of_dependants(moved)
        self._warn_of_dependencies(moved)
        returned = [(m.build, m.release) for m in moved if m.successor and m.release]
        repoint_health_checks(
            selection.builder, selection.all_builds, returned, plan.findings, back=True
        )
        plan.commands = scripts.back_out(list(self._left_in_the_cluster()), plan.findings)

    def _with_restored_apps(self, finished: Sequence[Move]) -> Iterator[Move]:
        """Set each finished Move's `app` from a trial build in which the App is restored."""
        builder = self._selection.builder
        before = builder.workspace.snapshot()
        back_out_writer.bring_back(self._history, builder, finished)
        trials = {build: builder.build(build.root) for build in {m.build for m in finished}}
        builder.finish(trials.values(), progress=self._selection.progress)
        builder.workspace.restore(before)
        for move in finished:
            if app := trials[move.build].by_id.get(move.app.id):
                move.app = app
            elif move.is_bundle:
                continue  # the bundle was deleted by hand, and its children do not need it
            else:
                move.findings.error(
                    _why_not_restored(move, trials[move.build]), code="back-out-refused"
                )
            yield move

    def _compare(self, build: Build) -> None:
        """Warn if a HelmRelease differs from its App, which is what will be deployed again."""
        selection = self._selection
        trials = {
            move: replace(
                move, is_selected=move in self._due and not move.is_bundle, findings=Results()
            )
            for move in selection.moves[build]
        }
        given = selection.visible_objects.of(build, selection.moves[build])
        converting = conversion.Conversion(build, list(trials.values()), given, selection.settings)
        converting.convert(Stage.SUSPENDED, Results())
        for move, trial in trials.items():
            move.installation = trial.installation
            if any(finding.code == "release-differs" for finding in trial.findings):
                move.findings.warning(
                    "its HelmRelease has another version, kubeconfig or list of values than the "
                    "App, and chart-operator will deploy the App's. See 'krmfn explain --diff', "
                    "and edit the App before you run the script",
                    code="release-differs",
                )

    def _edit(self, builder: Builder, moves: Sequence[Move]) -> None:
        """A shared object is removed with its last user, so the changes depend on all `moves`."""
        leaving = {move.release for move in moves if move.stage == Stage.SUSPENDED}
        users = _Users(self._selection.builds, leaving)
        for move in moves:
            move.changes = [
                change
                for change in self._changes(move, users)
                if not (change.before and change.after)
                or not same(change.before.value, change.after.value)
            ]
        back_out_writer.write(
            self._history, builder, [move for move in moves if not move.findings.failed]
        )

    def _changes(self, move: Move, users: "_Users") -> Iterator[Change]:
        if move.stage == Stage.FINISHED:
            cordoned = copy(move.app)
            handover.cordon(cordoned)
            if move.is_bundle and not bundles.is_expanded(cordoned):
                cordoned.annotations[handover.STAGE] = bundles.HANDED_OVER
            yield Change(None, cordoned)
        elif move.stage == Stage.SUSPENDED:
            yield Change(move.app, self._uncordoned(move))
        elif move.is_bundle:
            yield from (Change(child, None) for child in move.children)
        for item in _objects_of(move):
            if move.stage > Stage.SUSPENDED:
                if item.annotations.get(annotations.ORIGIN) == origin_of(move.app):
                    yield Change(item, _one_stage_back(item, move))
            elif generator_of(item) == CONVERTER:
                yield from [] if users.need(item, move.build) else [Change(item, None)]
            elif item.kind in ("ConfigMap", "Secret") and not users.watch(item, move.build):
                yield Change(item, self._unwatched(move, item))

    def _uncordoned(self, move: Move) -> Resource:
        app = copy(move.app)
        if back_out_writer.is_in_overlay(move):
            app = self._unpatched(move, move.app)
        else:
            for key, text in (handover.CORDON | {handover.STAGE: bundles.HANDED_OVER}).items():
                if app.annotations.get(key) == text:
                    del app.annotations[key]
            self._restore_protection(move, app)
        if handover.is_cordoned_by_us(app):
            move.findings.error(
                "its cordon is not in a patch that migrate wrote, so migrate cannot take it out; "
                "revert the commit that added it",
                code="back-out-refused",
            )
        return app

    def _restore_protection(self, move: Move, app: Resource) -> None:
        """Restore the App's own prune annotations, which stage 1 overwrote in a plain file."""
        file = move.build.places[move.app].file or ""
        versions = (version.documents for version in self._history.versions(file))
        written = (back_out_writer.written_as(move.app, move, documents) for documents in versions)
        if earlier := next((each for each in written if each and not _is_handed_over(each)), None):
            for key in handover.PROTECTION:
                _copy_or_remove(key, earlier.annotations, app.annotations)
        elif move.release and move.release.annotations.get(handover.KEEP_PROTECTION) == "true":
            move.findings.warning(
                "git does not have it as it was before the handover, so it keeps all three "
                "annotations against pruning; remove those that it did not have",
                code="protection-kept",
            )
        elif bundles.BUNDLE_LABEL not in app.labels:
            handover.unprotect(app.annotations)

    def _unpatched(self, move: Move, item: Resource) -> Resource:
        overlay = back_out_writer.overlay_of(move, move.build.places[item].entry, self._editor)
        patch, after = overlay.patch_of(item), copy(item)
        for section in _SECTIONS if patch else ():
            for key in getattr(patch, section):
                getattr(after, section).pop(key, None)
                if key not in _MARKS:
                    move.uncovered.add(("metadata", section, key))
        return after

    def _unwatched(self, move: Move, item: Resource) -> Resource:
        """The item without the watch label, if migrate added it.

        In a plain file, migrate is taken to have added it if the same commit added a HelmRelease.
        """
        if back_out_writer.is_in_overlay(move, item):
            return self._unpatched(move, item)
        if item.is_encrypted or item.labels.get(WATCH_LABEL) != WATCH_ENABLED:
            return item
        since, labels, after = None, {}, copy(item)
        for version in self._history.versions(move.build.places[item].file or ""):
            written = back_out_writer.written_as(item, move, version.documents)
            labels = dict(written.labels) if written else {}
            if labels.get(WATCH_LABEL) != WATCH_ENABLED:
                break
            since, labels = version.commit, {}
        added = self._history.added_by(since) if since else None
        if added is None or any(path.endswith(".helmrelease.yaml") for path in added):
            _copy_or_remove(WATCH_LABEL, labels, after.labels)
        return after

    def _warn_of_dependants(self, moved: Sequence[Move]) -> None:
        stopped = {
            (move.build.root.cluster, move.namespace, move.name): move
            for move in moved
            if move.stage < Stage.FINISHED
        }
        waiting: dict[Move, list[str]] = {}
        for build in self._selection.builds if stopped else ():
            for item in build.applied:
                key = build.root.cluster, item.namespace, item.name
                is_running = item.kind == helmrelease.KIND and not item.get("spec.suspend")
                for needed in waits_for(item) if is_running and key not in stopped else ():
                    if move := stopped.get((key[0], needed.namespace, needed.name)):
                        waiting.setdefault(move, []).append(item.name)
        for move, names in waiting.items():
            move.findings.warning(
                f"Flux upgrades {listed(names)} only while this App's HelmRelease is Ready. Back "
                "that out too, or take this name out of its dependsOn",
                code="dependant-remains",
            )

    def _warn_of_dependencies(self, moved: Sequence[Move]) -> None:
        """To app-operator, an App that is cordoned or gone is not `deployed`."""
        stages = {
            (move.build.root.cluster, move.namespace, move.name): (
                move.stage if move.reached is None else move.reached
            )
            for move in (*self._selection.apps, *self._selection.finished)
        }
        for move in moved:
            place = move.build.root.cluster, move.namespace
            names = map(move.real, apps.dependencies(move.app))
            if ahead := [name for name in names if stages.get((*place, name), 0) >= move.stage]:
                move.findings.warning(
                    f"it depends on {listed(ahead)}, which is not going back with it, so "
                    "app-operator will pause this App and nothing will deploy its changes. Back "
                    f"that out too, or remove it from {apps.DEPENDS_ON}",
                    code="dependency-stays",
                )

    def _left_in_the_cluster(self) -> Iterator[scripts.Leftovers]:
        """Leftovers of the Apps that are now backed out, or still cordoned in the snapshot."""
        removed: dict[object, set[ResourceId]] = {}
        for move in self._plan.moves:
            gone = (c.item for c in move.changes if c.after is None and move.reached is not None)
            removed.setdefault(move.build, set()).update(item.id for item in gone)
        deployed = {
            (build.root.cluster, applied.id)
            for build in self._selection.builds
            for item, applied in zip(build.items, build.applied, strict=True)
            if item.id not in removed.get(build, ())
        }
        for move in self._plan.moves:
            if move.reached == Stage.UNTOUCHED:
                applied = dict(zip(move.build.items, move.build.applied, strict=True))
                objects = [applied[item] for item in _objects_of(move)]
            elif move.stage != Stage.UNTOUCHED or not self._evidence.is_left_cordoned(move):
                continue
            else:
                objects = self._evidence.objects_of(move)
            own = [
                item
                for item in objects
                if generator_of(item) == CONVERTER
                and (move.build.root.cluster, item.id) not in deployed
            ]
            yield scripts.Leftovers(move, own, self._evidence.chart_name(move))


class _Users:
    """What the HelmReleases that stay refer to."""

    def __init__(self, builds: Sequence[Build], leaving: set[Resource | None]) -> None:
        self._needed: set[tuple[object, ResourceId]] = set()
        self._watched: set[tuple[Build, ResourceId]] = set()
        for build in builds:
            for item in build.items:
                if item.kind != helmrelease.KIND or item in leaving:
                    continue
                is_ours = Stage.of(item) > Stage.UNTOUCHED
                for identity in objects_named_by(item):
                    if is_ours or identity.kind != "Namespace":
                        holder = build if identity in build.by_id else build.root.cluster
                        self._needed.add((holder, _substituted_id(identity, build)))
                    self._watched.update([(build, identity)] if is_ours else ())

    def need(self, item: Resource, build: Build) -> bool:
        identity = _substituted_id(item.id, build)
        return not self._needed.isdisjoint(((build, identity), (build.root.cluster, identity)))

    def watch(self, item: Resource, build: Build) -> bool:
        return (build, item.id) in self._watched


def _substituted_id(identity: ResourceId, build: Build) -> ResourceId:
    namespace, name = (substitute(text, build.root.variables) for text in identity[2:])
    return identity._replace(namespace=namespace, name=name)


def _objects_of(move: Move) -> list[Resource]:
    """The App's HelmRelease, and the objects of the same build that it refers to."""
    identities = objects_named_by(move.release) if move.release else ()
    return list(filter(None, map(move.build.by_id.get, identities)))


def _can_go_back(move: Move) -> bool:
    """A bundle's children are removed from git only after each of them is backed out."""
    if not move.is_bundle or move.stage != Stage.ADOPTED:
        return True
    if bundles.is_expanded(move.app):
        reason = "expand-bundle wrote its children; to go further back, revert those commits"
    elif started := [c.name for c in move.children if _is_started(c, move.build)]:
        reason = f"it goes back once its children are backed out: {move.real(listed(started))}"
    else:
        return True
    move.findings.info(reason, code="bundle-stage")
    return False


def _is_started(child: Resource, build: Build) -> bool:
    is_app = child.kind == apps.KIND
    return is_app and (bundles.is_handed_over(child) or successor_id(child.id) in build.by_id)


def _is_handed_over(app: Resource) -> bool:
    cordoned = copy(app)
    handover.cordon(cordoned)
    return same(cordoned.value, app.value)


def _one_stage_back(item: Resource, move: Move) -> Resource:
    earlier = copy(item)
    earlier.annotations.update(handover.protection(earlier.annotations))
    if item is move.release and move.stage == Stage.FINISHED:
        earlier.annotations[handover.STAGE] = handover.ADOPTED
    elif item is move.release:
        earlier.annotations[handover.STAGE] = handover.SUSPENDED
        earlier.set("spec.suspend", True)
    return earlier


def _copy_or_remove(key: str, source: Mapping[str, str], target: MutableMapping[str, str]) -> None:
    if key in source:
        target[key] = source[key]
    else:
        target.pop(key, None)


def _why_not_restored(move: Move, trial: Build) -> str:
    if trial.error:
        return f"with the App back in it, {move.build.root.path} does not build: {trial.error}"
    if back_out_writer.is_in_overlay(move):
        return (
            "its App is no longer in the repository. If you ran --fold or deleted the App, revert "
            "that commit first"
        )
    return (
        "--finish deleted its App from a plain file, and git's history does not have it. Fetch "
        "the full history ('git fetch --unshallow'), or revert the commit of --finish"
    )

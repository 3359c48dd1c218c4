"""What becomes of each Helm release. An App and the HelmRelease that takes over are one release."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from krmfn.core.resource import ResourceId
from krmfn.core.results import Result
from krmfn.flux import sources
from krmfn.flux.helmrelease import ReleaseIdentity, uninstalls_on_chart_rename
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import idle
from krmfn.giantswarm.handover import LiveCharts
from krmfn.releases.identity import identity_changes
from krmfn.releases.view import Release, is_uninstalled_with, successors, why_idle
from krmfn.repo.deployed import Deployed
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.diff.before_and_after import ClusterPair, ClusterState
from krmfn.workflows.diff.changes import Change
from krmfn.workflows.diff.deletions import Deletions, namespace_id, why_not_applied
from krmfn.workflows.diff.field_owners import fields_stay, has_fields_that_stay
from krmfn.workflows.diff.local_charts import LocalCharts
from krmfn.workflows.diff.objects import blank_change
from krmfn.workflows.diff.release_inputs import inputs_of, is_upgraded, source_of


@dataclass(eq=False)
class Transition:
    """One Helm release before and after the change. Both sides are rendered and compared."""

    releases: "Releases"
    old: Deployed | None
    new: Deployed | None
    is_reinstalled: bool = False
    why_held: str | None = None  # why no controller acts on `new`
    makes_deployers: bool = False  # set by rendering: its chart makes objects that deploy others

    def __str__(self) -> str:
        return str(self.subject.item)

    @property
    def subject(self) -> Deployed:
        return next(each for each in (self.new, self.old) if each)


class Releases:
    """The releases of one cluster. Adds their effects to the App's or HelmRelease's `changes`."""

    def __init__(
        self,
        cluster: ClusterPair,
        changes: dict[ResourceId, Change],
        deletions: Deletions,
        charts: LocalCharts,
        live: LiveCharts,
        account: Account,
    ) -> None:
        self._cluster = cluster
        self._changes = changes
        self._deletions = deletions
        self._charts = charts
        self._live = live
        self._account = account
        self._before = _by_release(cluster.old)
        self.cluster = cluster.name

    def transitions(self) -> Iterator[Transition]:
        """The transitions that can change a rendered manifest."""
        cluster = self._cluster
        self._add_object_effects()
        after = _by_release(cluster.new)
        key_of = {each.item.id: key for key, group in after.items() for each in group}
        continued = set()
        for key, group in self._before.items():
            old = _active_release(group)
            now = key_of.get(old.item.id, key)
            continued.add(now)
            new = _active_release(after[now], old.item.id) if now in after else None
            is_uninstalled = self._loses_namespace(old) or any(
                "uninstall" in self._changes[each.item.id].effects
                for each in group
                if each.item.id in self._changes
            )
            if new is None:
                yield from [Transition(self, old, None)] if is_uninstalled else []
            elif is_uninstalled or self._is_affected(old, new):
                own = cluster.new.releases.get(old.item.id)
                is_other_release = own is not None and self._note_identity_change(old, own)
                why_held = self._why_held(old, new)
                yield Transition(self, old, new, is_uninstalled or is_other_release, why_held)
        for new in (_active_release(group) for key, group in after.items() if key not in continued):
            was_idle_or_unread = why_idle(new.item) or new.item.id not in cluster.old.releases
            if not (new.item.id in cluster.old.objects and was_idle_or_unread):
                yield Transition(self, None, new, why_held=self._why_held(None, new))
        self._note_second_releases()

    def _add_object_effects(self) -> None:
        cluster = self._cluster
        for name, change in self._changes.items():
            old, new = cluster.old.objects.get(name), cluster.new.objects.get(name)
            if change.release is None:
                continue
            self._record(name)
            if (
                old
                and new
                and has_fields_that_stay(new.item)
                and not has_fields_that_stay(old.item)
            ):
                change.doubt = change.doubt or fields_stay(new.item)
            if old and self._deletions.is_deleted(cluster, name):
                if is_uninstalled_with(old.item, self._live.of(old.item, None, {})):
                    change.effects["uninstall"] = f"deleting an active {name.kind} uninstalls it"
                else:
                    cause = why_idle(old.item)
                    change.notes.append(f"Its release stays installed, because it is {cause}.")
                    change.notes += [f"{idle.PAUSED_DELETION}."] if cause == "paused" else []
            elif old and new and why_idle(old.item) and not why_idle(new.item):
                if name.kind == apps.KIND and idle.is_cordoned(old.item):
                    change.notes.append(
                        "Its live Chart keeps the cordon until you remove it there."
                    )
                elif len(self._before.get(_key(cluster.old.releases.get(name)), ())) < 2:
                    change.notes.append("It is resumed, so earlier changes may be deployed too.")

    def _record(self, name: ResourceId) -> None:
        """A changed release's object is examined if it can be read on each side that has it."""
        sides = [side for side in (self._cluster.old, self._cluster.new) if name in side.objects]
        subject = Subject("object", item := sides[-1].objects[name].item, self.cluster)
        if all(name in side.releases for side in sides):
            self._account.examine(subject)
        else:
            message = "it cannot be read, so its release is not compared; run krmfn check"
            self._account.pass_over(subject, Result("warning", "not-rendered", message, item))

    def change_of(self, deployed: Deployed) -> Change:
        name, cluster = deployed.item.id, self._cluster
        applied = cluster.new.objects.get(name) or cluster.old.objects[name]
        return self._changes.setdefault(name, blank_change(applied))

    def _loses_namespace(self, old: Deployed) -> bool:
        identity = old.release.identity
        for name in map(namespace_id, filter(None, identity[1:3])):
            if old.release.cluster is None and self._deletions.is_deleted(self._cluster, name):
                cause = f"{name} is deleted, and what the release has there goes with it"
                self.change_of(old).effects.setdefault("uninstall", cause)
                return True
        return False

    def _is_affected(self, old: Deployed, new: Deployed) -> bool:
        return self._has_other_chart_files(old, new) or is_upgraded(old, new)

    def _has_other_chart_files(self, *sides: Deployed | None) -> bool:
        # Each side is asked, since that records the files that it reads.
        answers = [self._charts.is_changed(each) for each in sides if each]
        return any(answers)

    def _why_held(self, old: Deployed | None, new: Deployed) -> str | None:
        cluster, name = self._cluster, new.item.id
        if cause := why_idle(new.item):
            return f"{name} is {cause}"
        read = {*inputs_of(new), *(inputs_of(old) if old else ())}
        causes = [
            after and why_not_applied(after, exists=before is not None)
            for before, after in (
                cluster.changed[each] for each in sorted(read & cluster.changed.keys())
            )
        ]
        is_held = causes and all(causes) and not self._has_other_chart_files(old, new)
        return causes[0] if is_held else None

    def _note_identity_change(self, old: Deployed, new: Deployed) -> bool:
        """Records the effects if the object now manages another Helm release. True if it does."""
        moves = identity_changes(_identity(old, old.private), _identity(new, new.private))
        if not uninstalls_on_chart_rename(new.item):
            moves = [move for move in moves if move.part != "chart"]
        is_elsewhere = old.private.cluster != new.private.cluster
        if not (moves or is_elsewhere):
            return False
        change = self.change_of(new)
        if is_elsewhere:
            change.notes.append(
                "It gets another kubeconfig. If that is of another cluster, the release is "
                "installed there, and nothing uninstalls it from the old one."
            )
        if not moves:
            return False
        part = moves[0].part
        before, after = (
            getattr(_identity(e, e.release), part.replace(" ", "_")) for e in (old, new)
        )
        description = f"its {part} changes" + (
            f" from {before} to {after}" if before != after else ""
        )
        if new.item.kind != apps.KIND:
            cause = f"{description}, so Flux uninstalls the release and installs another"
        elif old.private.identity.target_namespace != new.private.identity.target_namespace:
            change.effects["immutable-field"] = "admission refuses a change of spec.namespace"
            cause = f"{description}, and the App must be deleted for that"
        else:
            change.notes.append(f"A second release is installed beside the first: {description}.")
            return True
        if self._why_held(old, new):
            change.notes.append(
                f"Once it is no longer held back: uninstall, because {description}."
            )
        else:
            change.effects["uninstall"] = cause
        return True

    def _note_second_releases(self) -> None:
        releases = {each.release: each for each in self._cluster.new.releases.values()}
        for app, successor in successors(releases).items():
            is_other = app.helm_release and app.helm_release != successor.helm_release
            if is_other and successor.id in self._cluster.changed:
                self.change_of(releases[successor]).notes.append(
                    f"It does not adopt the release of {releases[app].item}, whose name, namespace "
                    "or cluster is another. Flux installs a second one."
                )


def _identity(deployed: Deployed, release: Release) -> ReleaseIdentity:
    """The release's identity. Its chart is None if only rendering can tell the name, as in git."""
    identity = release.identity
    if release.installation or identity.chart:
        return identity
    source = source_of(deployed)
    is_named = source.reference.kind == sources.HELM_REPOSITORY
    return identity._replace(chart=source.chart if is_named else None)


def _key(deployed: Deployed | None) -> object:
    return deployed and (deployed.private.helm_release or deployed.item.id)


def _by_release(side: ClusterState) -> dict[object, list[Deployed]]:
    groups: dict[object, list[Deployed]] = {}
    for each in side.releases.values():
        groups.setdefault(_key(each), []).append(each)
    return groups


def _active_release(group: Sequence[Deployed], earlier: ResourceId | None = None) -> Deployed:
    """The App or HelmRelease that manages the release. If all are idle, `earlier` is preferred."""

    def rank(each: Deployed) -> tuple[bool, bool, bool]:
        is_app = each.item.kind == apps.KIND
        if why_idle(each.item):
            return False, each.item.id == earlier, is_app
        return True, not is_app, each.item.id == earlier

    return max(group, key=rank)

"""The changes to the objects that Helm makes of a release."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from krmfn.core.progress import Progress
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result, Results, listed
from krmfn.flux import sources
from krmfn.flux.helmrelease import uninstalls_on_chart_rename
from krmfn.flux.post_render import without_origin_labels
from krmfn.giantswarm import app as apps
from krmfn.helm.output import is_hook_of
from krmfn.helm.values.layers import describe_gaps, leaves
from krmfn.kube.manifests import Field, Manifest, identity, numbered, restarts_pods, stored_id
from krmfn.kube.server.questions import Question
from krmfn.releases.rendered import Outcome, Rendered, Unrendered
from krmfn.releases.rendering import Renderer
from krmfn.releases.view import is_release, is_uninstalled_with
from krmfn.repo.chart_roots import deployers_in, why_unfollowed
from krmfn.repo.cluster_rendering import render
from krmfn.repo.deployed import Deployed
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.diff import fields
from krmfn.workflows.diff.changes import Change
from krmfn.workflows.diff.deletions import why_helm_keeps
from krmfn.workflows.diff.objects import CASCADE_NOTES
from krmfn.workflows.diff.release_inputs import chart_choice, configuration, unreadable_layers
from krmfn.workflows.diff.releases import Transition
from krmfn.workflows.diff.updates import Updates, restart
from krmfn.workflows.server_use import why_apis_assumed
from krmfn.yaml import format_path

_CHECKSUM = re.compile("checksum|hash", re.IGNORECASE)


def rendered_changes(
    transitions: Sequence[Transition],
    renderer: Renderer,
    updates: Updates,
    account: Account,
    notes: Results,
    progress: Progress,
) -> dict[Transition, list[Change]]:
    """The changes of each transition that renders. The others are gaps in the account."""
    jobs = {
        each: (
            each.old and _at_revision(each.old, 2),
            each.new and _at_revision(each.new, 3 if each.old and not each.is_reinstalled else 1),
        )
        for each in transitions
    }
    releases = [release for both in jobs.values() for release in both if release]
    outcomes = render(releases, renderer, progress)
    found = {}
    for transition, both in jobs.items():
        old, new = (outcomes[release] if release else None for release in both)
        subject = Subject("release", transition, transition.releases.cluster)
        if isinstance(old, Unrendered) or isinstance(new, Unrendered):
            limits = [_why_unrendered(transition, old, new)]
        else:
            account.examine(subject)
            transition.makes_deployers = any(deployers_in(each) for each in (old, new) if each)
            comparison = _Comparison(transition, old, new, updates)
            found[transition] = comparison.changes()
            limits = list(comparison.limits(found[transition]))
            said = {each.code for each in limits}
            notes.extend(each for each in comparison.notes() if each.code not in said)
        if transition.why_held:  # no controller acts on it, so what is not known has no effect
            account.dismiss(subject)
            notes.extend(replace(each, severity="info") for each in limits)
        for reason in () if transition.why_held else limits:
            account.pass_over(subject, reason)
    return found


def _at_revision(deployed: Deployed, revision: int) -> Deployed:
    """Sets Helm's revision. Some charts put it into their pods, so every upgrade restarts them."""
    return replace(deployed, job=deployed.job._replace(revision=revision))


def _why_unrendered(transition: Transition, old: Outcome | None, new: Outcome | None) -> Result:
    if isinstance(new, Unrendered):
        message = "its controller will fail too" if new.would_fail else "its effects are not known"
        message = f"it does not render, so {message}: {new.message}"
    else:
        assert isinstance(old, Unrendered)
        message = (
            f"it does not render in the base, so its manifests are not compared: {old.message}"
        )
    return Result("warning", "not-rendered", message, transition.subject.item)


class _Comparison:
    def __init__(
        self, transition: Transition, old: Rendered | None, new: Rendered | None, updates: Updates
    ) -> None:
        self._transition, self._updates = transition, updates
        self._old, self._new = old, new
        self._own = transition.subject
        self._is_upgrade = bool(old and new) and not transition.is_reinstalled
        self._helm_runs = False  # whether Helm upgrades, and so generates new random values
        if old and new and transition.old and transition.new:
            is_configured = configuration(transition.old) != configuration(transition.new)
            is_edited = old.files.digest != new.files.digest and not self._waits_for_version
            is_other_chart = is_edited or (old.chart, old.version) != (new.chart, new.version)
            self._helm_runs = is_configured or is_other_chart
            is_same_object = transition.old.item.id == transition.new.item.id
            if self._is_upgrade and is_same_object and old.chart != new.chart:
                self._add_chart_rename_effect(old.chart, new.chart)
            if self._is_upgrade and self._waits_for_version and old.version != new.version:
                transition.releases.change_of(self._own).notes.append(
                    "Its chart gets a new version, so Flux also deploys any edits to the chart "
                    "that were merged without one."
                )

    @property
    def _waits_for_version(self) -> bool:
        """Whether Flux deploys an edit of a chart in git only once the chart's version changes."""
        old, new, item = self._transition.old, self._transition.new, self._own.item
        is_in_git = item.get("spec.chart.spec.sourceRef.kind") == sources.GIT_REPOSITORY
        follows_commits = item.get("spec.chart.spec.reconcileStrategy") == "Revision"
        if follows_commits or not (is_in_git and old and new):
            return False
        return chart_choice(old) == chart_choice(new)

    def _add_chart_rename_effect(self, old: str, new: str) -> None:
        if uninstalls_on_chart_rename(self._own.item) and not self._transition.why_held:
            self._is_upgrade = False
            cause = f"its chart changes from {old} to {new}, so Flux uninstalls the release"
            change = self._transition.releases.change_of(self._own)
            change.effects["uninstall"] = f"{cause} and installs another"

    def changes(self) -> list[Change]:
        if self._is_untouched:
            return []
        found, why_held = list(self._changes()), self._transition.why_held
        for change in found if why_held else ():
            change.hold(str(why_held))
        return found

    @property
    def _is_untouched(self) -> bool:
        old, new = self._old, self._new
        return bool(old and new and not self._helm_runs and old.files.digest == new.files.digest)

    def limits(self, changes: Sequence[Change]) -> Iterator[Result]:
        """What the release may change in the cluster, beyond these changes."""
        old, new, item = self._transition.old, self._transition.new, self._own.item
        if self._is_untouched:
            return
        rendered = [each for each in (self._new, self._old) if each]
        if other_helm := next((each for each in rendered if each.missing_helm), None):
            yield Result("warning", "helm-unchecked", other_helm.helm_warning, item)
        if reason := why_apis_assumed(item, rendered[0], self._updates.server):
            yield reason
        sides = (
            (each, made) for each, made in ((new, self._new), (old, self._old)) if each and made
        )
        reason = next(filter(None, (why_unfollowed(*side) for side in sides)), None)
        if reason and any(change.is_shown for change in changes):
            yield reason
        if not (old and new):
            return
        before, after = unreadable_layers(old), unreadable_layers(new)
        unseen = [name for name in before | after if before.get(name, 0) != after.get(name, 0)]
        if unseen and old.item.id == new.item.id:  # a handover adds copies, or optional layers
            message = f"its values from {listed(unseen)} change and cannot be read"
            yield Result(
                "warning", "values-unseen", f"{message}, so its effects are not known", item
            )
        if self._is_upgrade and item.get("spec.upgrade.preserveValues") is True:
            paths = [{at for at, _ in leaves(each.private.effective.values)} for each in (old, new)]
            if paths[0] - paths[1] or rendered[0].files.digest != rendered[1].files.digest:
                message = (
                    "with upgrade.preserveValues, Helm keeps the values that you remove and the "
                    "old chart's defaults, so the changes that are shown may not happen"
                )
                yield Result("warning", "values-unseen", message, item)

    def notes(self) -> Iterator[Result]:
        old, new, item = self._transition.old, self._transition.new, self._own.item
        if self._is_untouched or self._transition.why_held:
            return
        if not (old and new and self._old and self._new):
            return
        if self._new.gaps:
            message = f"it is compared without its values from {describe_gaps(self._new.gaps)}"
            yield Result("info", "values-unseen", message, item)
        is_edited = self._is_upgrade and self._old.files.digest != self._new.files.digest
        if is_edited and self._waits_for_version and self._old.version == self._new.version:
            message = (
                "its chart changes but keeps its version, so Flux does not deploy that yet. Raise "
                "the version in Chart.yaml, or set reconcileStrategy: Revision"
            )
            yield Result("info", "chart-version-unchanged", message, item)

    def _changes(self) -> Iterator[Change]:
        old, new = self._old, self._new
        for change, before, after in self._matched("objects"):
            differing = fields.compare(change, before, after)
            if before and not after:
                self._delete(change, before)
            elif before and after and self._is_upgrade:
                self._try(change, before, after, differing)
                self._add_random_effects(change, before, after)
            elif after:
                self._try(change, None, after)
            yield change
        for change, before, after in self._matched("hooks") if new else ():
            fields.compare(change, before, after)
            change.notes += ["It is a Helm hook."] if change.is_shown else []
            event = "upgrade" if self._is_upgrade else "install"
            if after and change.is_shown and is_hook_of(event, after.shown):
                self._try(change, None, after)
            yield change
        if old and new and old.crd_text != new.crd_text:
            for change, before, after in self._matched("crds"):
                differing = fields.compare(change, before, after)
                note = self._crd_note(is_kept=after is not None) if before else None
                if note and change.is_shown:
                    change.notes.append(f"It is in the chart's crds folder, so {note}.")
                elif after and not note:
                    self._try(change, before, after, differing)
                yield change

    def _try(
        self, change: Change, old: Manifest | None, new: Manifest, differing: Sequence[Field] = ()
    ) -> None:
        own = self._own
        sender = own.sender(is_upgrade=self._is_upgrade)
        is_replaced = sender == "helm-client-side" and own.item.get("spec.upgrade.force") is True
        question = Question(new, sender, own.namespace, old=old, is_replaced=is_replaced)
        if old:
            self._updates.add_effects(change, question, own.target_cluster, differing)
        else:
            self._updates.try_creation(change, question, own.target_cluster)

    def _crd_note(self, *, is_kept: bool) -> str | None:
        """What becomes of a CRD that exists. None if it is updated."""
        item, flux = self._own.item, self._own.job.context.flux
        policy, method = (item.get(f"spec.upgrade.{key}") for key in ("crds", "serverSideApply"))
        if not is_kept or policy == "Skip" or item.kind == apps.KIND:
            return "it stays as it is"
        # A server-side apply also overwrites a CRD that the policy Create would leave alone.
        if policy == "CreateReplace" or (flux.helm > 3 and method == "enabled"):
            return None
        if flux.helm < 4 or method == "disabled":
            return "it stays as it is"
        default = ", as one that this Flux installs does" if flux.applies_server_side else ""
        return f"it is updated only if the release uses server-side apply{default}"

    def _matched(self, part: str) -> Iterator[tuple[Change, Manifest | None, Manifest | None]]:
        transition = self._transition
        before = _by_id(transition.old, getattr(self._old, part, ()))
        after = _by_id(transition.new, getattr(self._new, part, ()))
        for key in after | before:
            name = (after.get(key) or before[key]).id
            name = stored_id(name, key[0].namespace)
            own = self._own
            change = Change(transition.releases.cluster, own.build.root, name, own.item.id)
            yield change, before.get(key), after.get(key)

    def _add_random_effects(self, change: Change, old: Manifest, new: Manifest) -> None:
        is_frozen = old.shown.get("immutable") is True
        random_fields = [
            field
            for field in new.random
            if restarts_pods(change.id.kind, field) or (is_frozen and field[0] == "data")
        ]
        if not (random_fields and self._helm_runs and self._new) or change.effects:
            return
        name = format_path(random_fields[0])
        if self._new.uses_lookup and is_frozen:
            change.notes.append(f"{name} is random, so the upgrade fails unless lookup keeps it.")
        elif self._new.uses_lookup and all(
            _CHECKSUM.search(str(field[-1])) for field in random_fields
        ):
            # This is usually a password's checksum, and `lookup` keeps the password the same.
            change.notes.append(
                f"{name} is random without a cluster. The pods restart unless the chart's lookup "
                "keeps it, which krmfn cannot tell."
            )
        elif change.id.kind == "Job" or is_frozen:
            change.effects["immutable-field"] = f"{name} is random, and cannot be changed"
        else:
            restart(change, old, new, f"{name} is random, and every upgrade draws it again")

    def _delete(self, change: Change, old: Manifest) -> None:
        item = Resource.from_value(old.shown)
        if cause := why_helm_keeps(item):
            change.notes.append(f"It stays in the cluster, because {cause}.")
            return
        if self._is_upgrade:  # otherwise the release's own object has the effect
            change.effects["prune"] = "the chart no longer makes it, so Helm deletes it"
        if is_release(item.id) and is_uninstalled_with(item):
            change.effects["uninstall"] = f"deleting an active {item.kind} uninstalls it"
        change.notes += [CASCADE_NOTES[item.kind]] if item.kind in CASCADE_NOTES else []


def _by_id(
    release: Deployed | None, manifests: Sequence[Manifest]
) -> dict[tuple[ResourceId, int], Manifest]:
    """The manifests by ID, without Flux's two origin labels: they are noise, and Apps lack them."""
    namespace = (release and release.release.identity.target_namespace) or ""

    def key(manifest: Manifest) -> ResourceId:
        return stored_id(identity(manifest.value), namespace)

    bare = (
        each._replace(
            value=without_origin_labels(each.value), shown=without_origin_labels(each.shown)
        )
        for each in manifests
    )
    return numbered(bare, key)

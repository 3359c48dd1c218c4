"""The steps of a diff."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.giantswarm.handover import LiveCharts
from krmfn.kube.server.api_server import ApiServer
from krmfn.releases.rendering import Renderer
from krmfn.repo.model import Repository
from krmfn.repo.revision import Revision
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.diff.before_and_after import ClusterPair, RootPair, paired
from krmfn.workflows.diff.changed_files import ChangedFiles
from krmfn.workflows.diff.changed_roots import ChangedRoots
from krmfn.workflows.diff.changes import Change, Diff
from krmfn.workflows.diff.coverage import record_objects
from krmfn.workflows.diff.deletions import Deletions
from krmfn.workflows.diff.field_owners import fields_stay, has_fields_that_stay
from krmfn.workflows.diff.followed_charts import FollowedCharts
from krmfn.workflows.diff.local_charts import LocalCharts
from krmfn.workflows.diff.named_paths import NamedPaths
from krmfn.workflows.diff.objects import object_changes
from krmfn.workflows.diff.releases import Releases
from krmfn.workflows.diff.rendered import rendered_changes
from krmfn.workflows.diff.updates import Updates
from krmfn.workflows.server_use import ServerUse


def diff(
    head: Repository,
    ref: str,
    folders: Sequence[str],
    results: Results,
    *,
    is_exact: bool = False,
    server: ApiServer | None = None,
) -> Diff:
    """Compares the working tree with its merge base with `ref`, or if `is_exact` with `ref` itself.

    Both sides get the working tree's settings.
    """
    revision = Revision(head.workspace.repository, ref, from_fork=not is_exact)
    base = head.at(revision)
    files = ChangedFiles(revision, base, head)
    named = NamedPaths(head, files.paths)
    server = server or ApiServer(is_on=False)
    with Renderer(offline=head.settings.offline, server=server) as renderer:
        followed = FollowedCharts(base, head, named, renderer)
        followed.follow()
        while True:
            found = _Comparison(base, head, folders, LocalCharts(files, named), renderer, server)
            unread = files.unread(found.charts.read)
            if not followed.follow(followed.needed_for(found.rendered), every_release=bool(unread)):
                break

    account = found.account
    _record_new_findings(base, head, account)
    named.record_unfollowed(account)
    for item, reason in followed.unknown():
        named.record(item, reason, account)
    doubts = list(dict.fromkeys(followed.doubts())) if unread else []
    results.extend(found.notes)
    files.record(found.charts.read, doubts, account, results)
    if not revision.fork:
        message = (
            f"git finds no merge base with {ref}, as in a shallow clone, so this compares with "
            f"{ref} itself. What {ref} has gained since the branch began reads as removed"
        )
        results.warning(message, code="base-unknown")
    changes = sorted(found.changes(), key=_order)
    for change in changes:
        if change.doubt and change.doubt.severity == "info":
            results.extend([change.doubt])
        elif change.doubt:
            account.pass_over(Subject("update", change, change.cluster), change.doubt)
    results.extend(gap.reason for gap in account.gaps())
    use = ServerUse.of(server, head, None)
    return Diff(
        ref,
        revision.commit,
        [change for change in changes if change.is_shown],
        results,
        account,
        folded=sum(bool(change.folded) and not change.is_shown for change in changes),
        roots=len(found.chosen),
        roots_compared=sum(p in found.chosen for each in found.objects for p in each.compared),
        is_merge_base=revision.commit != revision.named_commit,
        guesses=head.guesses,
        server=use,
    )


class _Comparison:
    """The changes between the roots that the two sides have now. Following a chart adds roots."""

    def __init__(
        self,
        base: Repository,
        head: Repository,
        folders: Sequence[str],
        charts: LocalCharts,
        renderer: Renderer,
        server: ApiServer,
    ) -> None:
        self.account, self.notes, self.charts = Account(), Results(), charts
        clusters = paired(base, head, self.account, self.notes)
        self.chosen = _chosen(clusters, base, head, folders)
        clusters = [cluster for cluster in clusters if _is_needed(cluster, self.chosen)]
        self._roots = {build.root for pair in self.chosen for build in pair.builds}
        ChangedRoots(head, charts, self.account).build_affected(clusters)
        deletions, updates = Deletions(head.workspace), Updates(head, server, renderer)
        self.objects = {
            each: object_changes(each, deletions, updates) for each in clusters if each.included
        }
        live = LiveCharts(ResourceList(given=head.settings.given))
        transitions = [
            transition
            for cluster, changes in self.objects.items()
            for transition in Releases(
                cluster, changes, deletions, charts, live, self.account
            ).transitions()
            if transition.subject.build.root in self._roots
        ]
        self.rendered = rendered_changes(
            transitions, renderer, updates, self.account, self.notes, head.progress
        )
        for cluster, changes in self.objects.items():
            record_objects(cluster, changes, self.account)

    def changes(self) -> Iterator[Change]:
        """An object of a followed chart is compared twice: as a manifest, and in its root."""
        manifests: dict[object, Change] = {}
        for transition, changes in self.rendered.items():
            release = transition.subject.item
            for each in changes if has_fields_that_stay(release) else ():
                if any(difference.new is None for difference in each.differences):
                    each.doubt = each.doubt or fields_stay(release)
            yield from changes
            manifests |= {(transition.subject.place, each.id): each for each in changes}
        for change in (each for found in self.objects.values() for each in found.values()):
            root = change.root
            twin = root.declaration and manifests.get(((root.home, root.declaration.id), change.id))
            if twin and twin.is_shown:
                twin.effects |= {k: v for k, v in change.effects.items() if k == "uninstall"}
            elif root in self._roots and (not twin or change.effects):
                yield change


def _chosen(
    clusters: Sequence[ClusterPair], base: Repository, head: Repository, folders: Sequence[str]
) -> set[RootPair]:
    """The roots in `folders`, or all if there are none. A folder may exist only in the base."""
    builds = set() if folders else {*base.builds, *head.builds}
    for folder in folders:
        path = Path(folder).as_posix()
        before = base.roots_in(path)
        builds.update(before, head.roots_in(path) if before else head.select([folder]))
    return {
        pair for cluster in clusters for pair in cluster.pairs if not builds.isdisjoint(pair.builds)
    }


def _is_needed(cluster: ClusterPair, chosen: set[RootPair]) -> bool:
    """Whether the cluster has a chosen root, or manages a remote cluster that has one."""
    return any(cluster.id.leads_to(pair.cluster.id) for pair in chosen)


def _record_new_findings(base: Repository, head: Repository, account: Account) -> None:
    """Findings on files that the change brings. Old faults are for krmfn check."""
    known = {(each.code, each.message) for each in base.file_findings}
    for found in head.file_findings:
        if found.severity != "info" and (found.code, found.message) not in known:
            account.pass_over(Subject("file", found), found)


def _order(change: Change) -> tuple[object, ...]:
    """A sort key that puts a release's rendered objects right after the release."""
    root = change.root
    return change.cluster, root.path, change.release or change.id, change.is_rendered, change.id

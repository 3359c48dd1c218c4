"""The steps of a diff."""

from collections.abc import Sequence
from pathlib import Path

from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.giantswarm.handover import LiveCharts
from krmfn.releases.view import is_release
from krmfn.repo.model import Repository
from krmfn.repo.revision import Revision
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.diff.before_and_after import ClusterPair, RootPair, paired
from krmfn.workflows.diff.changed_roots import ChangedRoots
from krmfn.workflows.diff.changes import Change, Diff
from krmfn.workflows.diff.coverage import ChangedFiles, record_objects
from krmfn.workflows.diff.deletions import Deletions
from krmfn.workflows.diff.local_charts import LocalCharts
from krmfn.workflows.diff.objects import object_changes
from krmfn.workflows.diff.releases import Releases, Transition
from krmfn.workflows.diff.rendered import rendered_changes


def diff(head: Repository, ref: str, folders: Sequence[str], results: Results) -> Diff:
    """Compares the working tree with a git revision. Both get the working tree's settings."""
    settings, progress = head.settings, head.progress
    revision = Revision(head.workspace.repository, ref)
    base = Repository(revision, settings, progress)
    live = LiveCharts(ResourceList(given=settings.given))
    clusters = paired(base, head, account := Account(), results)
    chosen = _chosen(clusters, base, head, folders)
    clusters = [cluster for cluster in clusters if _is_needed(cluster, chosen)]
    roots = {build.root for pair in chosen for build in pair.builds}

    with LocalCharts(revision, head) as charts:
        ChangedRoots(head, charts, account).build_affected(clusters)
        deletions = Deletions(head.workspace)
        objects = {
            cluster: object_changes(cluster, deletions) for cluster in clusters if cluster.included
        }
        transitions: list[Transition] = [
            transition
            for cluster, changes in objects.items()
            for transition in Releases(
                cluster, changes, deletions, charts, live, account
            ).transitions()
            if transition.subject.build.root in roots
        ]
        rendered = rendered_changes(
            transitions, charts, account, results, offline=settings.offline, progress=progress
        )
        in_charts = charts.changed if charts.are_used else []

    for cluster, found in objects.items():
        record_objects(cluster, found, account)
    _record_new_findings(base, head, account)
    files = ChangedFiles(revision, base, head)
    doubts = _doubts([head, base]) if files.unread(in_charts) else []
    files.record(in_charts, doubts, account, results)
    results.extend(gap.reason for gap in account.gaps())

    changes: list[Change] = [each for found in objects.values() for each in found.values()]
    changes += (each for found in rendered.values() for each in found)
    changes = sorted((each for each in changes if each.root in roots), key=_order)
    return Diff(
        ref,
        revision.commit,
        [change for change in changes if change.is_shown],
        results,
        account,
        folded=sum(bool(change.folded) and not change.is_shown for change in changes),
        roots=len(chosen),
        roots_compared=sum(pair in chosen for cluster in clusters for pair in cluster.compared),
    )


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
    known = {(each.code, each.message) for each in (*base.findings, *head.reasons.values())}
    for found in head.findings:
        if found.severity != "info" and (found.code, found.message) not in known:
            account.pass_over(Subject("file", found), found)


def _doubts(repositories: Sequence[Repository]) -> list[str]:
    """What deploys objects and was not followed, and so may read any file."""
    found: dict[str, None] = {}
    for repository in repositories:
        repository.builder.finish(repository.builds, progress=repository.progress)
        found |= {str(build.root): None for build in repository.builds if build.fault}
        found |= {str(item): None for item, _ in repository.unfollowed(repository.builds)}
        found |= {str(i): None for b in repository.builds for i in b.applied if is_release(i)}
    return list(found)


def _order(change: Change) -> tuple[object, ...]:
    """A sort key that puts a release's rendered objects right after the release."""
    root = change.root
    return change.cluster, root.path, change.release or change.id, change.is_rendered, change.id

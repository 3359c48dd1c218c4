"""The steps of a diff."""

from collections.abc import Sequence
from pathlib import Path

from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.giantswarm.handover import LiveCharts
from krmfn.repo.model import Repository
from krmfn.repo.paths import is_outside
from krmfn.repo.revision import Revision
from krmfn.repo.workspace import YAML_SUFFIXES
from krmfn.workflows.diff.before_and_after import ClusterPair, RootPair, paired
from krmfn.workflows.diff.changed_roots import ChangedRoots
from krmfn.workflows.diff.changes import Change, Diff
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
    clusters = paired(base, head, results)
    chosen = _chosen(clusters, base, head, folders)
    clusters = [cluster for cluster in clusters if _is_needed(cluster, chosen)]
    roots = {build.root for pair in chosen for build in pair.builds}

    with LocalCharts(revision, head) as charts:
        ChangedRoots(head, charts, results).build_affected(clusters)
        deletions = Deletions(head.workspace)
        objects = {
            cluster: object_changes(cluster, deletions) for cluster in clusters if cluster.included
        }
        transitions: list[Transition] = [
            transition
            for cluster, changes in objects.items()
            for transition in Releases(
                cluster, changes, deletions, charts, live, results
            ).transitions()
            if transition.subject.build.root in roots
        ]
        rendered = rendered_changes(
            transitions, charts, results, offline=settings.offline, progress=progress
        )
        _report_unfollowed(revision, base, head, charts, results)

    changes: list[Change] = [each for found in objects.values() for each in found.values()]
    changes += (each for found in rendered.values() for each in found)
    changes = sorted((each for each in changes if each.root in roots), key=_order)
    return Diff(
        ref,
        revision.commit,
        [change for change in changes if change.is_shown],
        results,
        folded=sum(bool(change.folded) and not change.is_shown for change in changes),
        roots=len(chosen),
        roots_compared=sum(pair in chosen for cluster in clusters for pair in cluster.compared),
        releases_compared=len(rendered),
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


def _report_unfollowed(
    revision: Revision, base: Repository, head: Repository, charts: LocalCharts, results: Results
) -> None:
    """Reports new findings, and changes that were not compared. Old faults are for krmfn check."""
    in_base = {(each.code, each.message) for each in base.findings}
    reported = {each.item.id for each in results if each.item and each.code == "path-missing"}
    for found in head.findings:
        if (found.code, found.message) not in in_base and reported.isdisjoint(
            item.id for item in found.related
        ):
            results.extend([found.cause or found])
    if unseen := [path for path in revision.unseen if not is_outside(path)]:
        message = "changes in submodules, or outside a sparse checkout, are not compared"
        results.warning(f"{message}: {listed(unseen)}", code="not-compared")
    read = base.read_files | head.read_files
    unread = [
        path
        for path in revision.touched
        if path.endswith(YAML_SUFFIXES) and not is_outside(path) and "/." not in f"/{path}"
        if path not in read and not (charts.are_used and path in charts.changed)
        if head.workspace.read(path) not in (None, revision.read(path))
    ]
    if unread:
        message = f"no root reads these changed files, so they change nothing: {listed(unread)}"
        results.info(message, code="file-unread")


def _order(change: Change) -> tuple[object, ...]:
    """A sort key that puts a release's rendered objects right after the release."""
    root = change.root
    return change.cluster, root.path, change.release or change.id, change.is_rendered, change.id

"""The steps of a diff."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.results import Results, listed
from krmfn.giantswarm.options import PlatformOptions
from krmfn.repo.model import Repository
from krmfn.repo.revision import Revision
from krmfn.repo.workspace import YAML_SUFFIXES, Workspace, is_outside
from krmfn.workflows.diff.changes import Change, Diff
from krmfn.workflows.diff.deletions import Deletions
from krmfn.workflows.diff.local_charts import LocalCharts
from krmfn.workflows.diff.objects import object_changes
from krmfn.workflows.diff.reach import Reach
from krmfn.workflows.diff.releases import Releases, Transition
from krmfn.workflows.diff.rendered import rendered_changes
from krmfn.workflows.diff.sites import Pair, Site, paired


class Request(NamedTuple):
    repository: Path
    base: str
    roots: Sequence[str]
    given: Sequence[Resource]
    options: PlatformOptions
    offline: bool


def diff(request: Request, results: Results, progress: Progress) -> Diff:
    revision = Revision(request.repository, request.base)
    base, head = (
        Repository(
            workspace,
            request.given,
            variables=request.options.vars,
            offline=request.offline,
            progress=progress,
        )
        for workspace in (revision, Workspace(request.repository))
    )
    sites = paired(base, head, request.given, request.options, results)
    chosen = _chosen(sites, base, head, request.roots)
    sites = [site for site in sites if _is_needed(site, chosen)]
    roots = {build.root for pair in chosen for build in pair.builds}

    with LocalCharts(revision, head) as charts:
        Reach(head, charts, results, progress).settle(sites)
        deletions = Deletions(head.workspace)
        objects = {site: object_changes(site, deletions) for site in sites if site.view}
        transitions: list[Transition] = [
            transition
            for site, changes in objects.items()
            for transition in Releases(site, changes, deletions, charts, results).transitions()
            if transition.subject.build.root in roots
        ]
        rendered = rendered_changes(
            transitions, charts, results, offline=request.offline, progress=progress
        )
        _report_unfollowed(revision, base, head, charts, results)

    changes: list[Change] = [each for found in objects.values() for each in found.values()]
    changes += (each for found in rendered.values() for each in found)
    changes = sorted((each for each in changes if each.root in roots), key=_order)
    return Diff(
        request.base,
        revision.commit,
        [change for change in changes if change.is_shown],
        results,
        folded=sum(bool(change.folded) and not change.is_shown for change in changes),
        roots=len(chosen),
        roots_compared=sum(pair in chosen for site in sites for pair in site.compared),
        releases_compared=len(rendered),
    )


def _chosen(
    sites: Sequence[Site], base: Repository, head: Repository, folders: Sequence[str]
) -> set[Pair]:
    """A folder that is only in the base can be chosen too."""
    builds = set() if folders else {*base.builds, *head.builds}
    for folder in folders:
        before = base.roots_in(Path(folder).as_posix())
        builds.update(
            before, head.roots_in(Path(folder).as_posix()) if before else head.select([folder])
        )
    return {pair for site in sites for pair in site.pairs if not builds.isdisjoint(pair.builds)}


def _is_needed(site: Site, chosen: set[Pair]) -> bool:
    """The Flux Kustomizations of a remote cluster are in another."""
    return any(
        site is pair.site or pair.site.name.startswith(f"{site.name} via ") for pair in chosen
    )


def _report_unfollowed(
    revision: Revision, base: Repository, head: Repository, charts: LocalCharts, results: Results
) -> None:
    """What the change itself brings. The repository's standing faults are for krmfn check."""
    standing = {(each.code, each.message) for each in base.findings}
    said = {each.item.id for each in results if each.item and each.code == "path-missing"}
    for found in head.findings:
        if (found.code, found.message) not in standing and said.isdisjoint(
            item.id for item in found.related
        ):
            results.extend([found.cause or found])
    if unseen := [path for path in revision.unseen if not is_outside(path)]:
        message = "changes in submodules, or outside a sparse checkout, are not compared"
        results.warning(f"{message}: {listed(unseen)}", code="not-compared")
    read = {path for side in (base, head) for build in side.builds for path in build.recipe.inputs}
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
    """What a release makes comes right after it."""
    root = change.root
    return change.cluster, root.path, change.release or change.id, change.is_rendered, change.id

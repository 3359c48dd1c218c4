"""Accounting for each changed file, and for each changed object that deploys others."""

import posixpath
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result, Results, listed
from krmfn.flux.groups import FLUX_INSTANCE
from krmfn.releases.installers import deploys_objects, not_followed, type_of
from krmfn.releases.view import is_release
from krmfn.repo.model import Cluster, Repository
from krmfn.repo.paths import is_outside
from krmfn.repo.revision import Revision
from krmfn.repo.settings import FILE_NAME
from krmfn.repo.unread_files import UnreadFiles
from krmfn.repo.workspace import YAML_SUFFIXES
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.diff.before_and_after import ClusterPair
from krmfn.workflows.diff.changed_roots import changed_inputs, names_in
from krmfn.workflows.diff.changes import Change
from krmfn.yaml.data import mapping

# These decide when a controller acts, and not what it deploys.
_TIMING = ("interval", "retryInterval", "timeout", "dependsOn", "wait", "healthChecks")


def record_objects(
    cluster: ClusterPair, changes: Mapping[ResourceId, Change], account: Account
) -> None:
    """An object that was not followed is a gap if it changes, or names an object that does."""
    inputs = changed_inputs(cluster)
    # Say nothing new of an object whose root is a gap already.
    gaps = (gap.reason for gap in account.gaps() if gap.subject.cluster == cluster.name)
    said = {each.item.id: each for each in gaps if each.item}
    for name, applied in (cluster.old.objects | cluster.new.objects).items():
        if is_release(name) or not deploys_objects(applied.item):
            continue
        subject = Subject("object", applied.item, cluster.name)
        is_changed = name in changes and _deploys_otherwise(cluster, changes[name])
        read = sorted(inputs & names_in(applied.item.value.get("spec")))
        if not (is_changed or read):
            continue
        account.expect([subject])
        if reason := _why_unfollowed(cluster, name, is_changed):
            cause = "it changes" if is_changed else f"it refers to {listed(read)}, which changes"
            message = f"{cause}, and its effects are not known: {reason.message}"
            if reason.severity != "error":
                reason = Result("warning", "not-followed", message, applied.item)
            account.pass_over(subject, said.get(name, reason))
        else:
            account.examine(subject)


def _deploys_otherwise(cluster: ClusterPair, change: Change) -> bool:
    old, new = (side.objects.get(change.id) for side in (cluster.old, cluster.new))
    if not (old and new) or "prune" in change.effects:
        return True
    before, after = (_without(each.manifest.value.get("spec"), _TIMING) for each in (old, new))
    return before != after


def _without(spec: object, fields: Collection[str]) -> dict[str, object]:
    return {key: value for key, value in mapping(spec).items() if key not in fields}


def _why_unfollowed(cluster: ClusterPair, name: ResourceId, is_changed: bool) -> Result | None:
    old, new = (side.objects.get(name) for side in (cluster.old, cluster.new))
    if new and (reason := _reason(cluster.after, new.item)):
        return reason.cause or reason
    # A path that is missing in the base deploys nothing there, which is no gap.
    if old and (reason := _reason(cluster.before, old.item)) and not reason.cause:
        return reason
    applied = new or old
    if applied and is_changed and type_of(applied.item) == FLUX_INSTANCE:
        before, after = (each and _without(each.item.get("spec"), ["sync"]) for each in (old, new))
        if before != after:
            message = "krmfn does not work out Flux's own controllers"
            return replace(not_followed(applied.item), message=message)
    return None


def _reason(cluster: Cluster | None, item: Resource) -> Result | None:
    return cluster.repository.why_unfollowed(cluster.id, item) if cluster else None


class ChangedFiles:
    def __init__(self, revision: Revision, base: Repository, head: Repository) -> None:
        self._revision = revision
        self._sides = {side: UnreadFiles(side) for side in (head, base)}
        self._head = head

    @cached_property
    def paths(self) -> list[str]:
        revision, head = self._revision, self._head.workspace
        return [
            path
            for path in revision.touched
            if revision.exists(path) != head.exists(path) or revision.read(path) != head.read(path)
        ]

    def unread(self, in_charts: Collection[str]) -> list[str]:
        """The changed files that could be deployed, but that no root and no chart reads."""
        return [
            path
            for path in self._not_read(in_charts)
            if any(files.is_deployable(path) for files in self._sides.values())
        ]

    def record(
        self, in_charts: Collection[str], doubts: list[str], account: Account, notes: Results
    ) -> None:
        """`doubts` has the things in the clusters that may read any file."""
        account.expect(Subject("file", path) for path in self.paths)
        not_read, deployable = self._not_read(in_charts), self.unread(in_charts)
        for path in set(self.paths).difference(not_read):
            account.examine(Subject("file", path))
        unsure: dict[str, list[str]] = {}
        for path in not_read:
            if path in deployable and (doubt := next(self._doubts(path, doubts), None)):
                unsure.setdefault(doubt, []).append(path)
            else:
                account.dismiss(Subject("file", path))
        for doubt, paths in unsure.items():
            message = f"no root reads {listed(paths)}, which may be deployed all the same: {doubt}"
            for path in paths:
                account.pass_over(Subject("file", path), Result("warning", "not-examined", message))
        unused = [p for p in not_read if _is_shown(p) and not account.reasons(Subject("file", p))]
        if unused:
            message = f"no root reads these changed files, so they change nothing: {listed(unused)}"
            notes.info(message, code="file-unread")
        if FILE_NAME in self.paths and len(self.paths) > 1:
            message = f"{FILE_NAME} changes too, and both sides are read with the new one"
            notes.info(message, code="file-unread")
        if unseen := [path for path in self._revision.unseen if not is_outside(path)]:
            message = "changes in submodules, or outside a sparse checkout, are not compared"
            reason = Result("warning", "not-compared", f"{message}: {listed(unseen)}")
            for path in unseen:
                account.pass_over(Subject("file", path), reason)

    def _not_read(self, in_charts: Collection[str]) -> list[str]:
        read = set(in_charts).union(*(side.read_files for side in self._sides))
        return [path for path in self.paths if path not in read]

    def _doubts(self, path: str, in_clusters: list[str]) -> Iterator[str]:
        for files in self._sides.values():
            if files.is_deployable(path) and (doubt := files.doubt_about(path)):
                yield f"{doubt}. List the clusters in {FILE_NAME} to settle that"
        if in_clusters:
            yield f"krmfn could not follow {listed(in_clusters, 3)}"


def _is_shown(path: str) -> bool:
    is_hidden = posixpath.normpath(path).startswith(".") or "/." in path
    return path.endswith(YAML_SUFFIXES) and not is_hidden

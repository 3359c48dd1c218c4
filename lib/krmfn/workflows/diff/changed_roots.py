"""Which roots a change can affect. No others are built.

First come the roots whose files or variables differ. Then come those with an object that reads a
changed object, or that is deleted along with another. Last come those that hold what is needed to
render the affected releases.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from krmfn.core.results import Result, Results, listed
from krmfn.flux import helmrelease, sources
from krmfn.flux.groups import ARTIFACT_GENERATOR, FLUX_INSTANCE, INPUT_PROVIDER
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import cluster_release
from krmfn.giantswarm.admission import PSP_PATCH
from krmfn.giantswarm.cluster_release import is_cluster_chart
from krmfn.kube.crds import CRD
from krmfn.kube.kinds import is_custom_group
from krmfn.releases.view import is_release
from krmfn.repo.deployed import Deployed
from krmfn.repo.model import Repository, failure_of, why_version_matters
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.diff.before_and_after import ClusterPair, RootPair
from krmfn.workflows.diff.deletions import namespace_id
from krmfn.workflows.diff.local_charts import LocalCharts
from krmfn.workflows.diff.release_inputs import inputs_of, source_of
from krmfn.yaml.data import mapping, mappings

_INDIRECT_KINDS = ("Catalog", sources.HELM_CHART, ARTIFACT_GENERATOR[1])
_INPUT_KINDS = ("ConfigMap", "Secret", INPUT_PROVIDER[1], *_INDIRECT_KINDS)
# CRDs decide which APIs a chart sees, and the FluxInstance which Helm version renders it.
_CAPABILITY_KINDS = (CRD, FLUX_INSTANCE[1])
_NAME = re.compile(r"""\bname: *["']?([\w.-]+)""")

Wanted = tuple[str, str]
"""A kind and a name to look for in a root's files. "" is any."""


class ChangedRoots:
    def __init__(self, head: Repository, charts: LocalCharts, account: Account) -> None:
        self._head = head
        self._charts = charts
        self._account = account

    def build_affected(self, clusters: Sequence[ClusterPair]) -> None:
        """Builds and includes the changed roots, then those that they need, until none is left."""
        pairs = [pair for cluster in clusters for pair in cluster.pairs]
        pending = [pair for pair in pairs if pair.is_changed or self._charts.may_be_in(pair)]
        affected = set(pending)
        while pending:
            builds = [build for pair in pending for build in pair.builds]
            self._head.builder.finish(builds, progress=self._head.progress)
            for pair in pending:
                pair.cluster.include(pair)
                pair.is_unknown = any(build.fault for build in pair.builds)
            for pair in pending:
                pair.is_unknown = pair.is_unknown or self._is_unfollowed(pair)
            extended = dict.fromkeys(pair.cluster for pair in pending)
            needed = {pair for cluster in extended for pair in self._needed(cluster)}
            waiting = [pair for pair in pairs if pair not in pair.cluster.included]
            affected.update(filter(_may_be_deleted, waiting))
            pending = [pair for pair in waiting if pair in needed or pair in affected]
        for cluster in clusters:
            self._record(cluster, affected)

    def _record(self, cluster: ClusterPair, affected: set[RootPair]) -> None:
        """A root that does not build is a gap only if the change may reach it."""
        unbuilt = [pair for pair in cluster.pairs if pair.is_unknown and pair not in affected]
        readers = _readers(cluster) if unbuilt else set()
        inputs = self._inputs(cluster) if unbuilt else set()
        for pair in (pair for pair in cluster.pairs if pair in cluster.included):
            subject, names = Subject("root", pair, cluster.name), pair.possible_names
            if not pair.is_unknown:
                self._account.examine(subject)
                if pair.is_changed and (reason := next(_doubts_about(pair), None)):
                    self._account.pass_over(subject, reason)
            elif pair in affected:
                self._account.pass_over(subject, _why_not_compared(pair))
            elif found := [each for each in readers if names.may_have(*each)]:
                wanted = listed(sorted({name or kind for kind, name in found}), 3)
                doubt = f"it may use {wanted}, which changes"
                self._account.pass_over(subject, _why_not_compared(pair, doubt))
            elif any(names.may_have(*each, is_local=True) for each in inputs):
                doubt = "it may hold values or a source of a release that changes"
                self._account.pass_over(subject, _why_not_compared(pair, doubt))

    def _is_unfollowed(self, pair: RootPair, *descendants: RootPair) -> bool:
        """Whether a root is missing on one side only because krmfn could not find it there."""
        if pair.is_unknown or (pair.old and pair.new) or pair in descendants:
            return pair.is_unknown
        if pair.parent and self._is_unfollowed(pair.parent, *descendants, pair):
            return True
        if reason := pair.why_missing:
            return not (pair.new and reason.cause)  # Flux found no such path in the base either
        broken = (each.position.file for each in self._head.file_findings if each.written_at)
        inputs = pair.old.recipe.inputs if pair.old else {}
        return any(self._head.workspace.path_of(file) in inputs for file in broken if file)

    def _needed(self, cluster: ClusterPair) -> Iterator[RootPair]:
        if not (others := [pair for pair in cluster.pairs if pair not in cluster.included]):
            return
        wanted = _readers(cluster)
        for kind, name in self._inputs(cluster):
            # Many roots may refer to an input, so first look in those that are built already.
            built = (pair for pair in others if pair.builds[-1].for_search.output.objects)
            holders = [
                p for p in built if name in {i.name for i in p.builds[-1].applied_of([kind])}
            ]
            wanted |= set() if holders else {(kind, name)}
            yield from holders
        # An App and the HelmRelease that takes over from it have one name.
        releases = (name.name for name in cluster.changed if is_release(name))
        namesakes = {(kind, name) for name in releases for kind in (helmrelease.KIND, apps.GROUP)}
        if self._touched(cluster):
            wanted |= {(kind, "") for kind in _CAPABILITY_KINDS}
        # An object may seem to move to another namespace, though its CRD says that it has none.
        custom = [
            name._replace(namespace="") for name in cluster.changed if is_custom_group(name.group)
        ]
        wanted |= {(CRD, "")} if len(set(custom)) < len(custom) else set()
        for pair in others:
            if any(pair.possible_names.may_have(*each) for each in wanted | namesakes):
                yield pair

    def _touched(self, cluster: ClusterPair) -> list[Deployed]:
        return [
            each
            for side in (cluster.old, cluster.new)
            for each in side.releases.values()
            if not cluster.changed.keys().isdisjoint(inputs_of(each))
            or self._charts.is_changed(each)
        ]

    def _inputs(self, cluster: ClusterPair) -> set[Wanted]:
        return {each for release in self._touched(cluster) for each in _missing_inputs(release)}


def changed_inputs(cluster: ClusterPair) -> set[str]:
    """The names by which an object may refer to values, variables or a source that change."""
    names = set()
    for name in cluster.changed:
        if name.kind in _INPUT_KINDS or name.group == sources.GROUP:
            names |= {name.name, *(map(name.name.removesuffix, apps.VALUES_SUFFIXES))}
    for name, applied in (cluster.old.objects | cluster.new.objects).items():
        spec = applied.item.value.get("spec") if name.kind in _INDIRECT_KINDS else None
        read = names_in([value for key, value in mapping(spec).items() if key != "artifacts"])
        if spec and (name in cluster.changed or not names.isdisjoint(read)):
            artifacts = mappings(mapping(spec).get("artifacts"))
            names |= {name.name, *(str(each.get("name")) for each in artifacts)}
    return names


def names_in(node: object) -> set[str]:
    """The value of every `name` in it, and in the text of a template: what it may refer to."""
    if isinstance(node, str):
        return set(_NAME.findall(node))
    if isinstance(node, list):
        return {name for child in node for name in names_in(child)}
    own = {str(node["name"])} if isinstance(node, dict) and "name" in node else set()
    return own | names_in(list(node.values())) if isinstance(node, dict) else own


def _readers(cluster: ClusterPair) -> set[Wanted]:
    """What a root holds if the cluster's changed objects can affect it."""
    wanted = {("", name) for name in changed_inputs(cluster)}
    for name in cluster.changed:
        if name.group == cluster_release.GROUP or name.name.startswith(PSP_PATCH):
            wanted.add((apps.GROUP, ""))
    return wanted.union(_affected_by_removals(cluster))


def _doubts_about(pair: RootPair) -> Iterator[Result]:
    """Why the cluster may not get the objects that were compared."""
    for build in reversed(pair.builds):
        build.substituted(faults := Results())
        side = "the working tree" if build is pair.new else "the base"
        for fault in faults:
            message = (
                f"Flux fails on it in {side}, and applies nothing of its root: {fault.message}"
            )
            yield replace(fault, severity="warning", code="not-compared", message=message)
    yield from filter(None, map(why_version_matters, reversed(pair.builds)))


def _why_not_compared(pair: RootPair, doubt: str = "") -> Result:
    root, new = pair.root, pair.new
    if new and new.fault and new.fault.code != "offline" and pair.is_changed:
        failure = failure_of(new)
        assert failure
        return failure
    if (reason := pair.why_missing) and not new and reason.code == "build-failed":
        return reason
    if reason and not new and reason.code == "root-elsewhere":
        now = reason.related[0]
        if (
            reason.severity == "warning"
            and now.get("spec.sourceRef") == pair.settings("sourceRef")[0]
        ):
            message = (
                f"its path, {now.get('spec.path')}, is not in the working tree, so Flux fails and "
                "prunes nothing. Correct the path, or remove the Kustomization"
            )
            return Result("error", "path-missing", message, now, "spec.path")
    failed = next((build for build in reversed(pair.builds) if build.fault), None)
    side = "the working tree" if (failed is new if failed else not new) else "the base"
    if failed:
        cause = f"it does not build in {side}: {failed.error}"
    else:
        cause = f"what it deploys in {side} is not known" + (
            f": {reason.message}" if reason else ""
        )
    message = f"{doubt}, but {cause}" if doubt else f"it is not compared, because {cause}"
    if root.declaration:
        return Result("warning", "not-compared", message, root.declaration)
    return Result("warning", "not-compared", f"{root.path}: {message}")


def _may_be_deleted(pair: RootPair, *descendants: RootPair) -> bool:
    """Whether the root's Flux Kustomization may be deleted, even if the root is unchanged."""
    parent, declaration = pair.parent, pair.root.declaration
    if not (parent and declaration) or pair in descendants:
        return False
    for name in (declaration.id, namespace_id(declaration.namespace)):
        old, new = parent.cluster.changed.get(name, (None, None))
        if old and (new is None or new.pair is not old.pair):
            return True
    return _may_be_deleted(parent, *descendants, pair)


def _affected_by_removals(cluster: ClusterPair) -> Iterable[Wanted]:
    """For each object that leaves its root, the kinds and names to look for in other roots.

    Those roots may still apply the object, or hold objects that are deleted along with it.
    """
    for name, (old, new) in cluster.changed.items():
        if old and (new is None or new.pair is not old.pair):
            yield "" if name.kind == "Namespace" else name.kind, name.name
            if name.kind == CRD:
                yield str(old.item.get("spec.names.kind")), ""


def _missing_inputs(deployed: Deployed) -> Iterator[Wanted]:
    """The kinds and names of what a release reads, and is not in view yet."""
    release = deployed.release
    yield from ((each.kind, each.name) for each in release.effective.layers if each.item is None)
    if installation := release.installation:
        if not (installation.catalog and installation.catalog.item):
            yield "Catalog", installation.spec.catalog
        if not installation.target.is_remote:
            for kind, suffix in apps.USER_VALUES_SUFFIXES.items():
                yield kind, release.id.name + suffix
        if installation.target.in_organization is False:
            yield apps.GROUP, "chart-operator"
        if is_cluster_chart(installation.spec):
            yield cluster_release.GROUP, ""
        return
    source = source_of(deployed)
    if source.item is None:
        yield source.reference.kind, source.reference.name
    spec = source.item.get("spec") if source.item else None
    for field, reference in mapping(spec).items():
        if field.endswith("Ref") and isinstance(reference, dict):
            yield str(reference.get("kind", "Secret")), str(reference.get("name"))

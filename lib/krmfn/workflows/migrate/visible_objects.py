"""What the Apps of a root can see beyond its own build."""

from collections.abc import Iterator, Sequence
from copy import copy

from krmfn.core.resource import Resource
from krmfn.core.results import listed
from krmfn.core.variables import SUBSTITUTE_ANNOTATION, has_placeholder, substitute
from krmfn.flux.post_build import is_exempt
from krmfn.giantswarm import app as apps
from krmfn.helm.values.copies import UNREAD_VARIABLES, would_be_substituted
from krmfn.repo.builds import Build
from krmfn.repo.cluster_id import ClusterId
from krmfn.workflows.migrate.cluster_index import ClusterIndex, keys_used_by
from krmfn.workflows.migrate.plan import Move

_COPIED = ("ConfigMap", "Secret")


class VisibleObjects:
    """A root's local-config objects, other roots' objects in its cluster, and the --given ones.

    The functions index every visible object, and work out the values of every release. So objects
    that only other Apps use are left out, or each root would take as long as the whole fleet.
    """

    def __init__(
        self, builds: Sequence[Build], given: Sequence[Resource], cluster: str | None
    ) -> None:
        self._cluster = cluster
        self._given = ClusterIndex([(None, _literal(i) if _is_exported(i) else i) for i in given])
        by_cluster: dict[ClusterId, list[tuple[Build | None, Resource]]] = {}
        for build in builds:
            if build.root.cluster.is_flux:
                by_cluster.setdefault(build.root.cluster, []).extend(
                    (build, item) for item in _as_applied(build)
                )
        self._clusters = {cluster: ClusterIndex(items) for cluster, items in by_cluster.items()}

    def of(self, build: Build, moves: Sequence[Move]) -> list[Resource]:
        cluster, variables = build.root.cluster, build.root.variables
        indexes = [self._clusters[cluster], self._given] if cluster.is_flux else [self._given]
        own = [item for item in build.local_config if item.kind != apps.KIND]
        # Admission takes an App's operator version from the App chart-operator.
        names = {"chart-operator", *(move.name for move in moves)}
        names |= {move.real(name) for move in moves for name in apps.dependencies(move.app)}
        releases = [item for index in indexes for item in index.releases(names)]
        written = {self._cluster or "", *keys_used_by([*build.items, *own, *releases])}
        keys = {*names, *variables.values(), *written}
        keys |= {substitute(key, variables) for key in written}
        keys = keys.union(*(index.always_used for index in indexes))
        return [*own, *(item for index in indexes for item in index.seen_from(build, names, keys))]


def _as_applied(build: Build) -> Iterator[Resource]:
    root = build.root
    for item in build.applied:
        if root.declaration is None:  # nothing says what substitutes its variables
            yield item
        elif root.substitutes and root.unread_variables and not is_exempt(item):
            is_open = item.kind in _COPIED and has_placeholder(item.text)
            unread = listed(root.unread_variables)
            yield _marked(item, UNREAD_VARIABLES, unread) if is_open else _literal(item)
        else:
            yield _literal(item)


def _is_exported(item: Resource) -> bool:
    return item.mentions("$") and item.has("metadata.uid")


def _literal(item: Resource) -> Resource:
    """Disable substitution for copies of an object whose `${...}` or `$$` is literal text."""
    is_at_risk = item.kind in _COPIED and would_be_substituted(item)
    return _marked(item, SUBSTITUTE_ANNOTATION, "disabled") if is_at_risk else item


def _marked(item: Resource, key: str, text: str) -> Resource:
    if item.is_encrypted:
        return item
    marked = copy(item)
    marked.annotations[key] = text
    return marked

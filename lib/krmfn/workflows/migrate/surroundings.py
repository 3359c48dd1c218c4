"""What the Apps of a root can see beyond its own build."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy

from krmfn.core.generated import generator_of
from krmfn.core.resource import Resource
from krmfn.core.results import listed
from krmfn.core.variables import SUBSTITUTE_ANNOTATION, has_placeholder
from krmfn.flux import helmrelease
from krmfn.flux.post_build import is_exempt
from krmfn.giantswarm import app as apps
from krmfn.helm.values.copies import UNREAD_VARIABLES, would_be_substituted
from krmfn.repo.builds import Build, Builder
from krmfn.repo.model import local_config
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.stages import CONVERTER

_COPIED = ("ConfigMap", "Secret")


class Surroundings:
    """Its local-config objects, what other roots put into its cluster, and what is given.

    The functions work out the values of every release in view, so a root sees only the Apps that
    bear on its own. Otherwise each would pay for the whole fleet.
    """

    def __init__(
        self, builder: Builder, builds: Sequence[Build], given: Sequence[Resource]
    ) -> None:
        self._builder = builder
        self._given = _Shelf(
            (None, _literal(item) if _is_exported(item) else item) for item in given
        )
        by_site: dict[str, list[tuple[Build, Resource]]] = {}
        for build in builds:
            if build.root.site is not None:
                by_site.setdefault(build.root.site, []).extend(
                    (build, item) for item in _as_applied(build)
                )
        self._sites = {site: _Shelf(items) for site, items in by_site.items()}

    def of(self, build: Build, moves: Sequence[Move]) -> list[Resource]:
        # Admission takes an App's operator version from the App chart-operator.
        names = {"chart-operator", *(move.name for move in moves)}
        names |= {move.real(name) for move in moves for name in apps.dependencies(move.app)}
        site = build.root.site
        siblings = [] if site is None else self._sites[site].seen_from(build, names)
        own = (item for item in local_config(build) if item.kind != apps.KIND)
        return [*own, *siblings, *self._given.seen_from(build, names)]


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
    """The cluster has its `${...}` and `$$` as they stand, so Flux must leave a copy alone."""
    is_at_risk = item.kind in _COPIED and would_be_substituted(item)
    return _marked(item, SUBSTITUTE_ANNOTATION, "disabled") if is_at_risk else item


def _marked(item: Resource, key: str, text: str) -> Resource:
    if item.is_encrypted:
        return item
    marked = copy(item)
    marked.annotations[key] = text
    return marked


class _Shelf:
    def __init__(self, items: Iterable[tuple[Build | None, Resource]]) -> None:
        self._general: list[tuple[Build | None, Resource]] = []
        self._by_name: dict[str, list[tuple[Build | None, Resource]]] = {}
        for build, item in items:
            _ = item.text  # with its text, an object is passed over without being walked
            is_successor = item.kind == helmrelease.KIND and generator_of(item) == CONVERTER
            if item.kind == apps.KIND or is_successor:
                self._by_name.setdefault(item.name, []).append((build, item))
            else:
                self._general.append((build, item))

    def seen_from(self, build: Build, names: set[str]) -> list[Resource]:
        named = (entry for name in sorted(names) for entry in self._by_name.get(name, ()))
        return [item for holder, item in (*named, *self._general) if holder is not build]

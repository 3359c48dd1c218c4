"""What releases wait for: `dependsOn`, and the App's depends-on annotation."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from krmfn.core.model import Model
from krmfn.core.resource import Resource, ResourceId
from krmfn.errors import KrmError
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.kube.graph import cycles
from krmfn.yaml import Steps

APP_FIELD = ("metadata", "annotations", apps.DEPENDS_ON)

_ALSO_RELEASES = apps.DEPENDS_ON + "-helmrelease"
_LONGEST_SHOWN = 12


class _Dependency(Model):
    name: str
    namespace: str = ""


class _Spec(Model):
    depends_on: tuple[_Dependency, ...] = ()


def waits_for(item: Resource, existing: Collection[ResourceId] = ()) -> dict[ResourceId, Steps]:
    """Maps each dependency to the field that names it. Flux's objects wait only for their kind."""
    own = item.id
    if item.kind != apps.KIND:
        return {
            own._replace(namespace=entry.namespace or own.namespace, name=entry.name): (
                ("spec", "dependsOn", index)
            )
            for index, entry in enumerate(item.read(_Spec).depends_on)
        }
    found: dict[ResourceId, Steps] = {}
    for name in apps.dependencies(item):
        app = own._replace(name=name)
        takes_release = item.annotations.get(_ALSO_RELEASES) and successor_id(app) in existing
        found[successor_id(app) if takes_release and app not in existing else app] = APP_FIELD
    return found


def successor_id(app: ResourceId) -> ResourceId:
    """The HelmRelease that takes over from an App has its name."""
    return app._replace(group=helmrelease.GROUP, kind=helmrelease.KIND)


def dependants(items: Iterable[Resource]) -> dict[ResourceId, list[Resource]]:
    found: dict[ResourceId, list[Resource]] = {}
    for item in items:
        for wanted in waits_for(item):
            found.setdefault(wanted, []).append(item)
    return found


class Loop(NamedTuple):
    """Each of `items` waits for the next, and the last for the first."""

    items: tuple[Resource, ...]
    field: Steps  # where the first one asks for the second

    def text(self, name_of: Callable[[Resource], str] = lambda item: item.name) -> str:
        """Such as "a > b > a"."""
        shown = [name_of(item) for item in (*self.items, self.items[0])]
        if len(shown) > _LONGEST_SHOWN:
            shown[_LONGEST_SHOWN - 2 : -1] = ["..."]
        return " > ".join(shown)


def loops(
    items: Iterable[Resource],
    others: Iterable[Resource] = (),
    existing: Collection[ResourceId] = (),
) -> Iterator[Loop]:
    """The loops of dependencies that pass through `items`. Each starts at one of those."""
    by_id = {item.id: item for item in items}
    own = set(by_id)
    by_id |= {item.id: item for item in others if item.id not in own}
    graph = {}
    for name, item in by_id.items():
        with suppress(KrmError):  # the structure check reports a malformed object
            graph[name] = waits_for(item, existing)
    for names in cycles(graph):
        if (start := next((n for n, name in enumerate(names) if name in own), None)) is not None:
            names = [*names[start:], *names[:start]]
            yield Loop(tuple(by_id[name] for name in names), graph[names[0]][names[1 % len(names)]])

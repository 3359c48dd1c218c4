"""What releases wait for: `dependsOn`, and the App's depends-on annotation."""

from collections.abc import Collection, Iterable, Sequence

from krmfn.core.model import Model
from krmfn.core.resource import Resource, ResourceId
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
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
    """Each with the field that asks for it. Flux's objects wait only for their own kind."""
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


def loop_text(names: Sequence[str]) -> str:
    """Such as "a > b > a"."""
    shown = [*names, names[0]]
    if len(shown) > _LONGEST_SHOWN:
        shown[_LONGEST_SHOWN - 2 : -1] = ["..."]
    return " > ".join(shown)

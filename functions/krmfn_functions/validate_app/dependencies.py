"""What releases wait for: `dependsOn`, and the App's depends-on annotation."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from krmfn import KrmError, Resource
from krmfn.flux import helmrelease
from krmfn.giantswarm import app
from krmfn.graph import cycles
from krmfn.model import Model
from krmfn.resource import ResourceId
from krmfn.yaml import Path
from krmfn_functions.validate_app.findings import Findings
from krmfn_functions.validate_app.releases import Release

_ALSO_RELEASES = app.DEPENDS_ON + "-helmrelease"
_LONGEST_SHOWN = 12


class _Dependency(Model):
    name: str
    namespace: str = ""


class _Spec(Model):
    depends_on: tuple[_Dependency, ...] = ()


def check_dependencies(
    checked: Sequence[Release],
    others: Sequence[Release],
    existing: Collection[ResourceId],
    findings: Findings,
) -> None:
    graph: dict[ResourceId, dict[ResourceId, Path]] = {}
    for release in checked:
        with findings.guarding(release.item):
            edges = graph.setdefault(release.id, {})
            for wanted, field in _waits_for(release.item, existing):
                edges[wanted] = field
                if wanted not in existing:
                    message = _missing(wanted, existing)
                    findings.missing(
                        wanted, message, release.item, field=field, code="dependency-missing"
                    )
    for release in others:
        with suppress(KrmError):
            graph.setdefault(release.id, dict(_waits_for(release.item, existing)))

    items = {release.id: release.item for release in checked}
    for loop in cycles(graph):
        start = next((place for place, member in enumerate(loop) if member in items), None)
        if start is None:
            continue
        loop = [*loop[start:], *loop[: start + 1]]
        names = [member.name for member in loop]
        if len(names) > _LONGEST_SHOWN:
            names[_LONGEST_SHOWN - 2 : -1] = ["..."]
        findings.error(
            f"it waits for itself: {' > '.join(names)}; remove one of these dependencies",
            items[loop[0]],
            field=graph[loop[0]][loop[1]],
            code="dependency-cycle",
        )


def _waits_for(
    item: Resource, existing: Collection[ResourceId]
) -> Iterator[tuple[ResourceId, Path]]:
    if item.kind == helmrelease.KIND:
        for index, entry in enumerate(item.read(_Spec).depends_on):
            wanted = _release(entry.namespace or item.namespace, entry.name)
            yield wanted, ("spec", "dependsOn", index)
        return
    for name in app.dependencies(item):
        wanted, release = _app(item.namespace, name), _release(item.namespace, name)
        if wanted not in existing and release in existing and item.annotations.get(_ALSO_RELEASES):
            wanted = release
        yield wanted, ("metadata", "annotations", app.DEPENDS_ON)


def _missing(wanted: ResourceId, existing: Collection[ResourceId]) -> str:
    if wanted.kind == app.KIND:
        return (
            f"{wanted} is not in view, and without it the platform holds this App back, "
            "30 minutes at a time; add it, or give it with --given if the cluster has it"
        )
    remedy = "add it, or give it with --given if the cluster has it"
    if _app(wanted.namespace, wanted.name) in existing:
        remedy = "the App of that name does not count, so convert it first"
    return f"{wanted} is not in view, and without it Flux waits for ever; {remedy}"


def _app(namespace: str, name: str) -> ResourceId:
    return ResourceId(app.GROUP, app.KIND, namespace, name)


def _release(namespace: str, name: str) -> ResourceId:
    return ResourceId(helmrelease.GROUP, helmrelease.KIND, namespace, name)

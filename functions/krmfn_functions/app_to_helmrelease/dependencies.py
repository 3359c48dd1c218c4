"""Dependencies between Apps that end up on different sides of the migration."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter

from krmfn import Resource, ResourceList
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps

_FIELD = ("metadata", "annotations", apps.DEPENDS_ON)


def check_dependencies(
    resources: ResourceList, converted: Collection[Resource], variables: Mapping[str, str]
) -> None:
    by_name = {(app.namespace, app.name): app for app in converted}
    graph: dict[Resource, list[Resource]] = {}
    for app in converted:
        for name in apps.dependencies(app):
            if needed := by_name.get((app.namespace, name)):
                graph.setdefault(app, []).append(needed)
            elif not resources.find(
                helmrelease.KIND, name, app.namespace, group=helmrelease.GROUP, variables=variables
            ):
                resources.results.warning(
                    f"it depends on {name}, which is not becoming a HelmRelease here. Flux waits "
                    "for ever for one of that name; migrate that App first, or drop the dependency",
                    app,
                    field=_FIELD,
                    code="dependency-not-converted",
                )
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        loop = error.args[1][::-1]
        resources.results.warning(
            f"the dependencies form a loop ({' > '.join(app.name for app in loop)}). The platform "
            "went ahead after 30 minutes, but Flux waits for ever; break the loop",
            loop[0],
            field=_FIELD,
            code="dependency-cycle",
        )

    for app in resources.in_view(apps.KIND, group=apps.GROUP):
        if (app.namespace, app.name) in by_name:
            continue
        for name in apps.dependencies(app):
            if (app.namespace, name) in by_name:
                resources.results.warning(
                    f"it stays an App but depends on {name}, which the platform will no longer "
                    "see as deployed, so it is paused again and again; migrate it too, "
                    "or drop the dependency",
                    app,
                    field=_FIELD,
                    code="dependant-remains",
                )

"""Warn of dependency loops, and of dependencies between converted and unconverted Apps."""

from collections.abc import Collection, Mapping

from krmfn import Resource, ResourceList
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.releases.dependencies import APP_FIELD, dependants, loops, waits_for


def check_dependencies(
    resources: ResourceList, converted: Collection[Resource], variables: Mapping[str, str]
) -> None:
    by_id = {app.id: app for app in converted}
    for app in converted:
        for wanted in waits_for(app):
            name = wanted.name
            if wanted not in by_id and not resources.find(
                helmrelease.KIND, name, app.namespace, group=helmrelease.GROUP, variables=variables
            ):
                resources.results.warning(
                    f"it depends on {name}, which is not becoming a HelmRelease here. Flux waits "
                    "for ever for one of that name; migrate that App first, or drop the dependency",
                    app,
                    field=APP_FIELD,
                    code="dependency-not-converted",
                )
    for loop in loops(converted):
        resources.results.warning(
            f"the dependencies form a loop ({loop.text()}). The platform "
            "went ahead after 30 minutes, but Flux waits for ever; break the loop",
            loop.items[0],
            field=APP_FIELD,
            code="dependency-cycle",
            related=loop.items[1:],
        )

    staying = (app for app in resources.in_view(apps.KIND, group=apps.GROUP) if app.id not in by_id)
    for wanted, waiting in dependants(staying).items():
        for app in waiting if wanted in by_id else ():
            resources.results.warning(
                f"it stays an App but depends on {wanted.name}, which the platform will no longer "
                "see as deployed, so it is paused again and again; migrate it too, "
                "or drop the dependency",
                app,
                field=APP_FIELD,
                code="dependant-remains",
                related=(by_id[wanted],),
            )

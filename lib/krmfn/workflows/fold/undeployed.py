"""Converting an App that no cluster runs, so that there is no release to take as the example."""

from collections.abc import Sequence
from copy import copy

from krmfn.core import annotations
from krmfn.core.generated import generator_of, origin_of
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.errors import KrmError
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.bundles import is_bundle
from krmfn.repo.builds import Build
from krmfn.repo.settings import CONVERTER, Settings
from krmfn.workflows.fold.definitions import Use


def converted(
    use: Use, deployed: Sequence[Build], cluster: str, settings: Settings
) -> list[Resource]:
    """The HelmRelease, its source, and whatever else is made for this App alone."""
    assert use.build
    app = Resource.from_value(use.app.value)
    app.annotations[annotations.PREFIX + "apps"] = "remove"
    if apps.CLUSTER_LABEL not in app.labels and not app.get("spec.kubeConfig.inCluster"):
        app.annotations.setdefault(annotations.PREFIX + "cluster", cluster)
    present = [copy(item) for item in use.build.items if item.kind != apps.KIND]
    known = {item.id: item for build in deployed for item in build.items}
    catalogs = [item for item in known.values() if item.kind == "Catalog"]
    outside = {item.id: item for item in (*catalogs, *settings.given)}
    resources = ResourceList([app, *present], given=list(outside.values()))
    if apps.live_app(app.name, app.namespace, resources):
        raise KrmError("nothing here deploys it, but the snapshot shows it running")
    if is_bundle(app, resources):
        raise KrmError("it is a bundle, and no cluster has its children")
    results = settings.run(CONVERTER, resources, cluster=None, unconvertible="keep")
    made = [item for item in resources if generator_of(item) and item not in present]
    own = [item for item in made if item.annotations[annotations.ORIGIN] == origin_of(app)]
    if not own:
        faults = (result.cause or result for result in results)
        raise KrmError("; ".join(f.message for f in faults if f.severity == "error"))
    if lacking := [item for item in made if item not in own and item.id not in known]:
        raise KrmError(f"it needs {lacking[0]}, which belongs in an overlay")
    return sorted(
        own, key=lambda item: (item.kind != helmrelease.KIND, item.group != sources.GROUP)
    )

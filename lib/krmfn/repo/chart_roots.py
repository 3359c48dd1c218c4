"""The objects that a chart makes and that bear on others, such as a Flux Kustomization.

They become a root of the cluster that the release installs into, and are followed like any other.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count

from krmfn.core import annotations
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result, listed
from krmfn.flux.groups import OPERATOR_GROUP, is_flux_group
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import idle
from krmfn.kube.crds import CRD
from krmfn.kube.kinds import is_built_in_group, is_cluster_scoped
from krmfn.kube.manifests import Manifest, digest, is_masked, with_metadata
from krmfn.releases.installers import deploys_objects
from krmfn.releases.rendered import Outcome, Rendered
from krmfn.releases.rendering import Renderer
from krmfn.repo.builds import Build
from krmfn.repo.cluster_rendering import render
from krmfn.repo.declared_roots import traced
from krmfn.repo.deployed import Deployed, releases_of
from krmfn.repo.flux_search import ChartOutput
from krmfn.repo.model import Repository
from krmfn.yaml.data import mapping

MOST_NESTED_CHARTS = 5
DATA_KINDS = ("ConfigMap", "Secret")
HOLDER_KINDS = ("Namespace", CRD)  # deleting one deletes other objects


def render_releases(
    repository: Repository, chosen: Callable[[], Sequence[Build]], renderer: Renderer
) -> dict[Deployed, Outcome | None]:
    """Renders the releases of the chosen roots, and follows what their charts deploy.

    That gives the repository new clusters and roots, so `chosen` is asked again in each round.
    An App that is handed over is not rendered, and has no outcome.
    """
    for depth in count():
        clusters = repository.clusters_of(builds := set(chosen()))
        needed = [build for cluster in clusters for build in cluster.builds]
        repository.builder.finish(needed, progress=repository.progress)
        releases = [e for cluster in clusters for e in releases_of(cluster) if e.build in builds]
        active = [each for each in releases if not each.is_handed_over]
        outcomes = render(active, renderer, repository.progress)
        charts = {
            each.place: output_of(each, outcome)
            for each, outcome in outcomes.items()
            if isinstance(outcome, Rendered) and can_follow(each) and deployers_in(outcome)
        }
        if depth == MOST_NESTED_CHARTS or not repository.follow(charts):
            break
    return {each: outcomes.get(each) for each in releases}


def can_follow(deployed: Deployed) -> bool:
    """An idle App's objects are being handed over, so git or another release has them too."""
    return not (deployed.item.kind == apps.KIND and idle.why_idle(deployed.item))


def deployers_in(rendered: Rendered) -> list[ResourceId]:
    """The chart's objects that deploy others."""
    custom = (m for m in (*rendered.objects, *rendered.hooks) if not is_built_in_group(m.id.group))
    items = (Resource.from_value(manifest.shown) for manifest in custom)
    return [item.id for item in items if deploys_objects(item)]


def output_of(deployed: Deployed, rendered: Rendered) -> ChartOutput:
    return ChartOutput(list(_objects(deployed, rendered)), deployed.target_cluster)


def why_unfollowed(deployed: Deployed, rendered: Rendered) -> Result | None:
    """Set if the chart makes an object that deploys others, and that is in no root."""
    output = deployed.cluster.repository.charts.get(deployed.place)
    followed = {(item.kind, item.name) for item in output.objects} if output else set()
    if rest := [each for each in deployers_in(rendered) if (each.kind, each.name) not in followed]:
        cause = ": it is a hook, or has a secret or random value" if output else ""
        message = f"its chart makes {listed(rest, 3)}, which is not followed{cause}"
        return Result("warning", "not-followed", message, deployed.item)
    return None


def _objects(deployed: Deployed, rendered: Rendered) -> Iterator[Resource]:
    deployers, target = set(deployers_in(rendered)), deployed.release.identity.target_namespace
    for manifest in rendered.objects:
        name, value = manifest.id, manifest.shown
        is_data = not name.group and name.kind in DATA_KINDS
        is_read = is_flux_group(name.group) or name.group in (OPERATOR_GROUP, apps.GROUP)
        if not (is_data or is_read or name.kind in HOLDER_KINDS or name in deployers):
            continue
        if is_data and (name.kind == "Secret" or is_masked(value)):
            value = _with_digests(manifest)
        if name.name and not is_masked(value):
            if not (name.namespace or is_cluster_scoped(name.group, name.kind)):
                value = value | {"metadata": value["metadata"] | {"namespace": target or "default"}}
            yield traced(value, deployed.item, ("spec",))


def _with_digests(manifest: Manifest) -> dict[str, object]:
    """The content cannot be read, but a change to it still shows."""
    real: Mapping[str, object] = mapping(manifest.value.get("data"))
    data = {key: digest(real.get(key)) for key in mapping(manifest.shown.get("data"))}
    metadata = {"name": manifest.id.name, "namespace": manifest.id.namespace}
    value = {"apiVersion": "v1", "kind": manifest.id.kind, "metadata": metadata, "data": data}
    return with_metadata(value, "annotations", {annotations.REDACTED: "true"})

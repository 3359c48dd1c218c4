"""What a release is made from."""

from krmfn.core.resource import Resource, ResourceId
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import app as apps
from krmfn.helm.values.layers import Layer
from krmfn.kube.secrets import MASK
from krmfn.workflows.manifests import Deployed

_KINDS = ((apps.GROUP, apps.KIND), (helmrelease.GROUP, helmrelease.KIND))
_CHART_FIELDS = ("url", "ref", "layerSelector", "chart", "version", "sourceRef", "valuesFiles")
_POST_RENDERING = ("spec.postRenderers", "spec.commonMetadata")


def is_release(item: Resource | ResourceId) -> bool:
    return (item.group, item.kind) in _KINDS


def source_of(deployed: Deployed) -> sources.ChartSource:
    """Of a HelmRelease."""
    return sources.chart_source(deployed.release.item, deployed.job.context.resources)


def inputs_of(deployed: Deployed) -> list[ResourceId]:
    """The release's own object, and those that it reads."""
    release = deployed.release
    found = [deployed.item.id]
    found += (ResourceId("", it.kind, it.namespace, it.name) for it in release.effective.layers)
    if not release.installation:
        found.append(source_of(deployed).reference)
    elif (catalog := release.installation.catalog) and catalog.item:
        found.append(catalog.item.id)
    return found


def shown(text: str, *releases: Deployed) -> str:
    """A name in a release may hold a variable from a Secret."""
    secrets = (secret for each in releases for secret in each.job.context.secret_texts)
    return MASK if any(secret in text for secret in secrets) else text


def sealed_layers(deployed: Deployed) -> dict[str, object]:
    """What stands in git for each layer that is there and cannot be read. Never print it."""

    def content(layer: Layer) -> object:
        keys = (layer.key,) if layer.key else ()
        return layer.item and [layer.item.get((part, *keys)) for part in ("data", "stringData")]

    return {str(layer): content(layer) for layer in deployed.release.effective.gaps}


def configuration(deployed: Deployed) -> list[object]:
    """All but the chart that makes a controller upgrade when it changes. Never print it."""
    release = deployed.release
    own = [release.id, release.identity[:3], release.effective.values]
    return [*own, sealed_layers(deployed), *map(release.item.get, _POST_RENDERING)]


def chart_choice(deployed: Deployed) -> list[object]:
    """Equal for two releases that get the same chart."""
    if installation := deployed.release.installation:
        catalog = installation.catalog
        return [installation.spec.name, installation.version, catalog and catalog.urls]
    item, source = deployed.release.item, source_of(deployed).item
    return [
        item.get("spec.chartRef"),
        *(item.get(f"spec.chart.spec.{field}") for field in (*_CHART_FIELDS, "reconcileStrategy")),
        *(source.get(f"spec.{field}") for field in _CHART_FIELDS if source),
    ]

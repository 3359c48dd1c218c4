"""What a release is made from."""

from collections.abc import Collection

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.variables import placeholders
from krmfn.flux import sources
from krmfn.flux.post_render import POST_RENDERING
from krmfn.helm.values.layers import Layer
from krmfn.repo.deployed import Deployed
from krmfn.yaml.data import mapping

# These decide when and how a chart is fetched. Any other field may decide which chart it is.
_ACCESS_FIELDS = (
    *("interval", "timeout", "suspend", "verify", "metadata", "accessFrom"),
    *("secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName", "provider"),
    *("passCredentials", "insecure"),
)


def source_of(deployed: Deployed) -> sources.ChartSource:
    """The chart's source. Only for a HelmRelease."""
    return sources.chart_source(deployed.release.item, deployed.job.context.resources)


def git_source_of(deployed: Deployed) -> Resource | None:
    """The GitRepository with the chart, which may be behind a HelmChart. Only for a HelmRelease."""
    return sources.git_repository(source_of(deployed), deployed.job.context.resources)


def inputs_of(deployed: Deployed) -> list[ResourceId]:
    """The release's own object, and those that it reads."""
    release = deployed.release
    found = [deployed.item.id]
    found += (ResourceId("", it.kind, it.namespace, it.name) for it in release.effective.layers)
    if not release.installation:
        found.append(source_of(deployed).reference)
        found += [git.id] if (git := git_source_of(deployed)) else []
    elif (catalog := release.installation.catalog) and catalog.item:
        found.append(catalog.item.id)
    return found


def unreadable_layers(deployed: Deployed) -> dict[str, object]:
    """The raw data in git of each values layer or variable that cannot be read. Never print it."""

    def content(layer: Layer) -> object:
        keys = (layer.key,) if layer.key else ()
        return layer.item and [layer.item.get((part, *keys)) for part in ("data", "stringData")]

    release = deployed.private
    texts = str([release.effective.values, *map(release.item.get, POST_RENDERING)])
    used = {each.name for found in placeholders(texts) for each in found.with_nested()}
    encrypted: dict[str, set[str]] = {}
    for build in deployed.cluster.builds if used else ():
        for name, fingerprint in build.root.secret_fingerprints.items():
            if name in used:
                encrypted.setdefault(f"the variable {name}", set()).add(fingerprint)
    return {str(layer): content(layer) for layer in deployed.release.effective.gaps} | encrypted


def configuration(deployed: Deployed) -> list[object]:
    """Every input, other than the chart, whose change triggers an upgrade. Never print it."""
    release = deployed.private
    own = [release.id, release.identity[:3], release.effective.values]
    return [*own, unreadable_layers(deployed), *map(release.item.get, POST_RENDERING)]


def chart_choice(deployed: Deployed) -> list[object]:
    """Equal for two releases that get the same chart. Never print it."""
    if installation := deployed.private.installation:
        catalog = installation.catalog
        return [installation.spec.name, installation.version, catalog and catalog.urls]
    item = deployed.private.item
    source = sources.chart_source(item, deployed.private_resources)
    holders = source.item, sources.git_repository(source, deployed.private_resources)
    specs = [item.get("spec.chart.spec"), *(each.get("spec") for each in holders if each)]
    # A HelmRepository's name has no bearing on the charts that it gives.
    is_in_view = source.item is not None and source.item.kind == sources.HELM_REPOSITORY
    ignored = (*_ACCESS_FIELDS, "sourceRef") if is_in_view else _ACCESS_FIELDS
    return [item.get("spec.chartRef"), *(without(spec, ignored) for spec in specs)]


def is_upgraded(old: Deployed, new: Deployed) -> bool:
    """Whether the release gets another chart, configuration or cluster."""
    return (
        configuration(old) != configuration(new)
        or chart_choice(old) != chart_choice(new)
        or old.private.cluster != new.private.cluster
    )


def without(spec: object, fields: Collection[str]) -> dict[str, object]:
    return {key: value for key, value in mapping(spec).items() if key not in fields}

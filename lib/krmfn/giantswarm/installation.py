"""Everything that the platform would do with an App, worked out from what is in view."""

from dataclasses import dataclass

from krmfn.core.globs import best_match
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.variables import substitute
from krmfn.giantswarm import cluster_release
from krmfn.giantswarm.admission import admitted
from krmfn.giantswarm.app import CLUSTER_LABEL, KUBECONFIG_SUFFIX, AppSpec, read_spec
from krmfn.giantswarm.catalog import Catalog, catalog_of
from krmfn.giantswarm.options import PlatformOptions
from krmfn.giantswarm.release_name import release_name
from krmfn.giantswarm.target import Target, target_of
from krmfn.giantswarm.values import app_values, locate, read_layer, values_sources
from krmfn.helm.values.layers import Effective, Layer, describe_gaps, fold
from krmfn.helm.versions import bare

_NO_VERSION = ("", "N/A")


@dataclass(frozen=True, slots=True)
class Installation:
    """What the platform would install. A field is None if it is unknown; an error says why."""

    app: Resource
    spec: AppSpec  # after admission
    target: Target
    release_name: str | None
    version: str | None  # without the leading `v` that the platform ignores
    catalog: Catalog | None
    effective: Effective


def installation_of(
    app: Resource, resources: ResourceList, options: PlatformOptions, results: Results
) -> Installation:
    """Raises only if the App itself is partial or malformed. All else goes to `results`."""
    spec = read_spec(app)
    target = target_of(app, spec, resources, options)
    spec = admitted(app, spec, target, resources, options, results)
    if target.is_remote and not target.cluster:
        results.error(
            f"it goes to a remote cluster, but nothing says which, and its release name and "
            f"values depend on that; add the label {CLUSTER_LABEL}, or set the option cluster",
            app,
            field="metadata.labels",
            code="cluster-unknown",
        )
    _check_cluster_option(app, spec, target, options, results)
    spec, version = _versioned(app, spec, target, resources, options, results)
    catalog = catalog_of(app, spec, resources, results)
    effective = app_values(_layers(app, spec, catalog, resources, options, results))
    name = release_name(app, target, options, results)
    return Installation(app, spec, target, name, version, catalog, effective)


def _check_cluster_option(
    app: Resource, spec: AppSpec, target: Target, options: PlatformOptions, results: Results
) -> None:
    """Warn if the `cluster` option, which covers all unlabelled Apps, contradicts a kubeconfig."""
    secret = spec.kube_config.secret.name
    if not target.is_remote or CLUSTER_LABEL in app.labels or target.cluster != options.cluster:
        return
    usual = f"{target.cluster}{KUBECONFIG_SUFFIX}"
    is_other = substitute(secret, options.vars) != substitute(usual, options.vars)
    if target.cluster and secret.endswith(KUBECONFIG_SUFFIX) and is_other:
        results.warning(
            f"assumed the cluster {target.cluster}, as the option says, for its release name and "
            f"values, but its kubeconfig is {secret}; if that is another cluster's, add the label "
            f"{CLUSTER_LABEL}",
            app,
            field="spec.kubeConfig.secret.name",
            code="cluster-assumed",
        )


def _layers(
    app: Resource,
    spec: AppSpec,
    catalog: Catalog | None,
    resources: ResourceList,
    options: PlatformOptions,
    results: Results,
) -> list[Layer]:
    return [
        read_layer(locate(source, app, resources, options, results), app, options, results)
        for source in values_sources(app, spec, catalog)
    ]


def _versioned(
    app: Resource,
    spec: AppSpec,
    target: Target,
    resources: ResourceList,
    options: PlatformOptions,
    results: Results,
) -> tuple[AppSpec, str | None]:
    written = (f"{app.namespace}/{app.name}", app.name)
    # The substituted name comes first: it is one cluster's, and the template is shared.
    names = (*(substitute(name, options.vars) for name in written), *written)
    chosen = options.versions and options.versions.get(best_match(options.versions, names) or "")
    release, unread = None, []
    if cluster_release.is_cluster_chart(spec):
        repeated = Results()  # discarded: installation_of reads and reports these layers again
        catalog = catalog_of(app, spec, resources, repeated)
        layers = _layers(app, spec, catalog, resources, options, repeated)
        config_maps = [layer for layer in layers if not layer.is_secret]
        release = cluster_release.release_named_by(spec, fold(config_maps))
        unread = [layer for layer in config_maps if layer.gap]

    pinned = cluster_release.pinned_by(release, spec, resources) if release else None
    if not pinned and target.live and (release or unread or spec.version in _NO_VERSION):
        live = target.live.read(AppSpec)
        pinned = spec.model_copy(update={"version": live.version, "catalog": live.catalog})
    spec = pinned or spec
    if chosen:
        spec = spec.model_copy(update={"version": chosen})

    by_hand = "set it in the option versions"
    if release and not (pinned or chosen):
        cause = f"admission takes the version from Release {release}, which is not in view"
        remedy = f"add that Release or the live App with --given, or {by_hand}"
    elif spec.version in _NO_VERSION:
        cause = f"the version is {spec.version or 'empty'}, which Flux would not pin"
        remedy = f"add the live App with --given, or {by_hand}"
    else:
        if unread and not (pinned or chosen):
            results.warning(
                f"{describe_gaps(unread)}; assumed that global.release.version is not set there, "
                "which would make admission replace the App's version",
                app,
                field="spec.version",
                code="version-assumed",
            )
        return spec, bare(spec.version)
    results.error(f"{cause}; {remedy}", app, field="spec.version", code="version-missing")
    return spec, None

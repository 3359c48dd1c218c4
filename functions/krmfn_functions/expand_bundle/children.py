"""Turn a bundle's rendered manifests into objects for the package."""

from krmfn import KrmError, Resource, ResourceList, Results
from krmfn.core.results import listed
from krmfn.flux.groups import is_flux_group
from krmfn.giantswarm import handover
from krmfn.giantswarm.app import CLUSTER_LABEL, GROUP
from krmfn.giantswarm.bundles import BUNDLE_LABEL
from krmfn.giantswarm.installation import Installation
from krmfn.helm.output import HOOK
from krmfn.kube.crds import CRD, CRD_GROUP, defined_kind
from krmfn.kube.kinds import is_built_in_group, is_cluster_scoped
from krmfn_functions.expand_bundle.rendering import Wanted


def children_of(
    installation: Installation,
    rendered: list[Wanted],
    cluster: str | None,
    resources: ResourceList,
    results: Results,
) -> list[Resource]:
    """Add labels, namespaces and prune protection: pruning a child uninstalls its release."""
    app, children, hooks = installation.app, [], []
    for child in map(Resource.from_value, rendered):
        if HOOK in child.annotations:
            hooks.append(child)
        elif child.api_version and child.kind and child.name:
            children.append(child)
        else:
            message = "its chart renders a document without an apiVersion, a kind or a name"
            raise KrmError(message, code="render-failed")
    if hooks:
        message = f"its Helm hooks are left out, as nothing would run them: {listed(hooks)}"
        results.warning(message, app, code="hooks-dropped")

    _add_namespaces(installation, children, resources, results)
    for child in children:
        child.labels[BUNDLE_LABEL] = app.name
        if cluster:
            child.labels.setdefault(CLUSTER_LABEL, cluster)
        child.annotations.update(handover.protection(child.annotations))
    return children


def _add_namespaces(
    installation: Installation, children: list[Resource], resources: ResourceList, results: Results
) -> None:
    """Put namespaced objects that have no namespace into the release's, as Helm does."""
    unplaced = [child for child in children if not child.namespace]
    if not unplaced:
        return
    scopes = {
        defined_kind(crd.value): crd.get("spec.scope")
        for crd in (*resources.in_view(CRD, group=CRD_GROUP), *children)
        if crd.kind == CRD
    }
    namespace, assumed = installation.spec.namespace, set()
    for child in unplaced:
        scope = scopes.get((child.group, child.kind))
        is_global = scope == "Cluster" if scope else is_cluster_scoped(child.group, child.kind)
        if not is_global:
            child.set("metadata.namespace", namespace)
        is_known = child.group == GROUP or is_flux_group(child.group)
        if not (scope or is_known or is_built_in_group(child.group)):
            assumed.add(f"{child.kind} is {'cluster-scoped' if is_global else 'namespaced'}")
    if assumed:
        results.warning(
            f"assumed that {listed(sorted(assumed))}; "
            "if not, add its CustomResourceDefinition with --given",
            installation.app,
            code="render-assumed",
        )

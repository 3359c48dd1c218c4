"""From what Helm prints to the objects of a package."""

from krmfn import KrmError, Resource, ResourceList, Results
from krmfn.core.results import listed
from krmfn.giantswarm import handover
from krmfn.giantswarm.app import CLUSTER_LABEL, GROUP
from krmfn.giantswarm.bundles import BUNDLE_LABEL
from krmfn.giantswarm.installation import Installation
from krmfn.rollout.subjects import is_built_in_group, is_cluster_scoped
from krmfn_functions.expand_bundle.rendering import Wanted

_HOOK = "helm.sh/hook"
_CRD = "CustomResourceDefinition"
_NAMESPACED_GROUPS = (GROUP, ".toolkit.fluxcd.io")


def children_of(
    installation: Installation,
    rendered: list[Wanted],
    cluster: str | None,
    resources: ResourceList,
    results: Results,
) -> list[Resource]:
    """Labelled, in their namespaces, and protected, since pruning one uninstalls its release."""
    app, children, hooks = installation.app, [], []
    for child in map(Resource.from_value, rendered):
        if _HOOK in child.annotations:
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
    """Helm installs into the release's namespace what names none."""
    unplaced = [child for child in children if not child.namespace]
    if not unplaced:
        return
    scopes = {
        (crd.get("spec.group"), crd.get("spec.names.kind")): crd.get("spec.scope")
        for crd in (*resources.in_view(_CRD, group="apiextensions.k8s.io"), *children)
        if crd.kind == _CRD
    }
    namespace, assumed = installation.spec.namespace, set()
    for child in unplaced:
        scope = scopes.get((child.group, child.kind))
        is_global = scope == "Cluster" if scope else is_cluster_scoped(child.group, child.kind)
        if not is_global:
            child.set("metadata.namespace", namespace)
        if not (
            scope or is_built_in_group(child.group) or child.group.endswith(_NAMESPACED_GROUPS)
        ):
            assumed.add(f"{child.kind} is {'cluster-scoped' if is_global else 'namespaced'}")
    if assumed:
        results.warning(
            f"assumed that {listed(sorted(assumed))}; "
            "if not, give its CustomResourceDefinition with --given",
            installation.app,
            code="render-assumed",
        )

"""What applying the package would do to the releases that the given objects describe."""

from collections.abc import Collection, Mapping, Sequence

from krmfn import Resource
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import app, handover, idle
from krmfn.releases.identity import identity_changes
from krmfn.releases.view import Release
from krmfn_functions.validate_app.findings import Findings, differ
from krmfn_functions.validate_app.view import View

_FIELDS = {
    "release name": "spec.releaseName",
    "target namespace": "spec.targetNamespace",
    "storage namespace": "spec.storageNamespace",
}
_OWNER_LABELS = ("kustomize.toolkit.fluxcd.io/namespace", "kustomize.toolkit.fluxcd.io/name")
_OWNER_ANNOTATIONS = (
    "config.k8s.io/owning-inventory",
    "meta.helm.sh/release-name",
    "argocd.argoproj.io/tracking-id",
)


def check_change(release: Release, view: View, findings: Findings) -> None:
    item, name = release.item, release.id
    earlier = view.earlier.find(name.kind, name.name, name.namespace, group=name.group)
    if not release.installation:
        _check_helm_release(release, earlier or item, view, findings)
    elif earlier and not item.is_local_config:
        old, new = helmrelease.text_at(earlier, "spec.namespace"), release.identity.target_namespace
        if differ(old or None, new):
            findings.error(
                f"it cannot change from {old} to {new}, because a Helm release cannot move; "
                "undo the change, or delete the App and make a new one",
                item,
                field="spec.namespace",
                code="target-namespace-changed",
            )


def _check_helm_release(
    release: Release, earlier: Resource, view: View, findings: Findings
) -> None:
    item = release.item
    if earlier.annotations.get(handover.STAGE) == handover.SUSPENDED and earlier.get(
        "spec.suspend"
    ):
        return  # Flux has never reconciled it, so its identity can still change safely
    chart = None
    if helmrelease.uninstalls_on_chart_rename(item):
        source = sources.chart_source(earlier, view.earlier)
        is_name = source.reference.kind in (sources.HELM_REPOSITORY, sources.OCI_REPOSITORY)
        chart = (source.chart if is_name else None) or earlier.get("status.history[0].chartName")
    for change in identity_changes(helmrelease.identity(earlier, chart), release.identity):
        part, old, new = change
        if change.is_certain:
            findings.error(
                f"its {part} changes from {old} to {new}, so Flux would uninstall the release; "
                "undo the change, or ignore this code if that is what you want",
                item,
                field=_FIELDS.get(part, release.chart_field),
                code="identity-changed",
            )


def check_handovers(
    successors: Mapping[Release, Release], checked: Collection[Release], findings: Findings
) -> None:
    for predecessor, release in successors.items():
        if release not in checked or predecessor.item.is_local_config:
            continue
        for change in identity_changes(predecessor.identity, release.identity):
            part, old, new = change
            if part in _FIELDS and change.is_certain:
                findings.error(
                    f"it takes over from {predecessor.item}, whose {part} is {old}. With {new}, "
                    f"Flux would install a second release; set it to {old}",
                    release.item,
                    field=_FIELDS[part],
                    code="identity-changed",
                )


def check_removals(items: Sequence[Resource], view: View, findings: Findings) -> None:
    """Report given Apps that the input no longer has, if pruning would uninstall their release.

    An export may include other packages' Apps. Ownership labels and annotations tell them apart.
    """
    earlier_apps = view.earlier.in_view(app.KIND, group=app.GROUP)
    if not earlier_apps:
        return
    named = {(item.namespace, item.name) for item in items}
    kept = {item.id for item in items if not item.is_local_config}
    earlier = earlier_apps + view.earlier.in_view(helmrelease.KIND, group=helmrelease.GROUP)
    owners = {_owner(item) for item in earlier if (item.namespace, item.name) in named} - {""}
    charts = handover.LiveCharts(view.resources)
    for item in earlier_apps:
        has_release = item.get("status.release.status") != "not-installed"
        if item.id in kept or item.is_local_config or not has_release:
            continue
        cause = idle.why_deletion_uninstalls(item, charts.of(item, None, {}))
        owner = _owner(item)
        is_ours = (item.namespace, item.name) in named or owner in owners or not (owner or owners)
        if is_ours and not cause and idle.why_idle(item) == "paused":
            message = f"this App is no longer in the input. {idle.PAUSED_DELETION}"
            findings.warning(message, item, code="app-removed")
        elif cause and (is_ours or not owners):
            report = findings.error if is_ours else findings.unseen
            report(
                f"this App is no longer in the input, and {cause}, so pruning it would uninstall "
                "its release. Hand it over to a HelmRelease first. If you want it uninstalled, or "
                "another package deploys it, ignore this code",
                item,
                code="app-removed",
            )


def _owner(item: Resource) -> str:
    marks = [item.labels.get(key, "") for key in _OWNER_LABELS]
    # In Argo CD's tracking ID, only the part before the colon names the owner.
    marks += [item.annotations.get(key, "").partition(":")[0] for key in _OWNER_ANNOTATIONS]
    marks += [str(name) for _, name in item.find("metadata.ownerReferences[*].name")]
    return " ".join(filter(None, marks))

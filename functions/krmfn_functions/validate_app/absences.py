"""Report references to objects that are not in view. Such an object may still exist."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property

from krmfn import KrmError, Resource, ResourceList
from krmfn.core.positions import Location
from krmfn.core.resource import ResourceId
from krmfn.core.results import Details
from krmfn.core.slips import may_be_siblings, slip_for
from krmfn.core.variables import has_placeholder
from krmfn.flux import helmrelease, kustomization, sources
from krmfn.flux.groups import GENERATOR_GROUP
from krmfn.flux.sources import BOOTSTRAP_NAME
from krmfn.giantswarm import app
from krmfn.giantswarm.handover import was_app
from krmfn.kube.names import without_hash
from krmfn.releases.clusters import cluster_id
from krmfn.releases.rules import Completeness
from krmfn.yaml import Path, format_path
from krmfn_functions.validate_app.config import ValidateApp
from krmfn_functions.validate_app.findings import Findings
from krmfn_functions.validate_app.flux_fields import VERSIONS

_BOOTSTRAP_KINDS = (sources.GIT_REPOSITORY, sources.OCI_REPOSITORY, "Bucket")
_COPIERS = ("reflector.v1.k8s.emberstack.com/", "replicator.v1.mittwald.de/", "kubed.appscode.com/")
_MOST_COMPARED = 200


class Absences:
    def __init__(
        self,
        resources: ResourceList,
        config: ValidateApp,
        completeness: Completeness,
        findings: Findings,
    ) -> None:
        self._completeness = completeness
        self._resources = resources
        self._findings = findings
        self._sees_all_of_git = config.from_git or config.complete
        self._made = cache(self._made_of)
        self._names = cache(self._names_in)

    def check(
        self,
        wanted: ResourceId,
        item: Resource,
        field: Path | None,
        code: str,
        role: str = "",
        cluster: str | None = None,
    ) -> None:
        """Report `wanted` if missing. `cluster` is an App's target, which its fields may omit."""
        group, kind, namespace, name = wanted
        if self._resources.find(kind, name, namespace, group=group):
            return
        if self._findings.is_from_git and _comes_with_cluster(wanted, cluster or cluster_id(item)):
            return
        if (namespace, name) not in self._made(kind) and not (
            field and self._findings.has_error_at(item, field)
        ):
            self.report(wanted, item, field, code, role)

    def report(
        self,
        wanted: ResourceId,
        item: Resource,
        field: Path | None,
        code: str,
        role: str = "",
        remedy: str = "",
    ) -> None:
        """`role` says how `item` uses the object. Pass `remedy` if the cause is known."""
        subject = f"{wanted}, {role}," if role else str(wanted)
        hint, meant = (remedy, None) if remedy else self._likely_cause(wanted)
        is_certain = self._completeness == "whole" or meant
        if not self._findings.is_from_git and is_certain:
            hint = hint or "add it. If the cluster has it, add a copy with --given"
            message = f"{subject} is not in view; {hint}"
            self._findings.missing(wanted, message, item, field=field, code=code)
        elif wanted.name == wanted.namespace == BOOTSTRAP_NAME and wanted.kind != "ConfigMap":
            return
        elif has_placeholder(str(wanted)) or (
            not (meant or remedy) and self._may_come_from_elsewhere(wanted, item, field)
        ):
            hint = hint or "make sure that something else creates it"
            message = f"{subject} is not in git; {hint}"
            self._findings.warning(message, item, field=field, code="reference-external")
        else:
            message = f"{subject} is not deployed to this cluster; {hint or 'add it to git'}"
            at = self._line_to_edit(wanted, item, field) if field else None
            details = Details(field=field, location=at, proposed=meant, code=code)
            if is_certain:
                self._findings.error(message, item, **details)
            elif self._completeness == "partial":  # if "broken", the failed root is reported
                message += ", unless a root that is not in view has it"
                self._findings.warning(message, item, **details)

    def _line_to_edit(self, wanted: ResourceId, item: Resource, field: Path) -> Location | None:
        """Point at the reference's namespace if the name exists elsewhere, else at its name."""
        has_namesake = self._resources.in_view(wanted.kind, group=wanted.group, name=wanted.name)
        path = f"{format_path(field)}.{'namespace' if has_namesake else 'name'}"
        return Location(item, path) if item.has(path) else None

    def _likely_cause(self, wanted: ResourceId) -> tuple[str, str | None]:
        """A hint at a similar object, and its name or namespace if it is surely the one meant."""
        if not self._sees_all_of_git:
            return "", None
        group, kind, namespace, name = wanted
        names = self._names(group, kind).get(namespace, {})
        if name in names:
            return (
                f"kustomize renamed it to {names[name]} and left this reference alone; set "
                "disableNameSuffixHash, or add a nameReference for this field",
                names[name],
            )
        # Secrets and platform objects often have similar names, and only some are in git.
        # So for them, a similar name does not prove a typo.
        can_prove_typo = kind != "Secret" and not app.is_platform_namespace(namespace)
        for other in self._resources.in_view(kind, group=group, name=name):
            is_copied = any(key.startswith(_COPIERS) for key in other.annotations)
            hint = f"the one of that name is in the namespace {other.namespace or 'default'}"
            is_meant = can_prove_typo and not is_copied and namespace and other.namespace
            return hint, other.namespace if is_meant else None
        if len(names) <= _MOST_COMPARED and (meant := slip_for(name, names)):
            is_slip = can_prove_typo and not may_be_siblings(meant, name)
            return f"did you mean {meant}?", meant if is_slip else None
        return "", None

    def _may_come_from_elsewhere(
        self, wanted: ResourceId, item: Resource, field: Path | None
    ) -> bool:
        place = format_path(field) if field else ""
        if wanted.kind == "Secret" or place.startswith(("spec.kubeConfig", "spec.postBuild")):
            return True  # operators or cluster provisioning often create these
        if wanted.group == sources.GROUP:
            if wanted.kind == "ExternalArtifact":
                # Other controllers also create these, and a pathPattern names them after folders.
                makers = self._resources.in_view("ArtifactGenerator", group=GENERATOR_GROUP)
                return not makers or any(maker.get("spec.pathPattern") for maker in makers)
            is_chart = item.kind == helmrelease.KIND and wanted.kind == sources.OCI_REPOSITORY
            return wanted.kind in _BOOTSTRAP_KINDS and not is_chart and not self._has_bootstrap
        # The App platform makes values objects and Apps, and its charts make HelmReleases.
        is_platform_object = app.is_platform_namespace(wanted.namespace) or item.group == app.GROUP
        return (is_platform_object or was_app(item)) and not place.startswith("spec.userConfig")

    def _made_of(self, kind: str) -> set[tuple[str, str]]:
        """The namespace and name of each `kind` that controllers create from objects in view."""
        made: set[tuple[str, str]] = set()
        for item in (*self._resources, *self._resources.given):
            with suppress(KrmError):
                if "." in item.group and item.group != app.GROUP:
                    made.update(_made_by(item, kind))
        return made

    @cached_property
    def _has_bootstrap(self) -> bool:
        """Whether Flux's bootstrap source is known. If not, a missing source may be that one."""
        resources = self._resources
        return any(
            resources.in_view(k, group=sources.GROUP, name=BOOTSTRAP_NAME) for k in _BOOTSTRAP_KINDS
        ) or any(
            item.get("spec.sourceRef.name") == BOOTSTRAP_NAME
            for item in resources.in_view(kustomization.KIND, group=kustomization.GROUP)
        )

    def _names_in(self, group: str, kind: str) -> dict[str, dict[str, str]]:
        """The names of a kind, as {namespace: {name without kustomize's hash: full name}}."""
        names: dict[str, dict[str, str]] = {}
        for item in self._resources.in_view(kind, group=group):
            names.setdefault(item.namespace, {})[without_hash(item.name)] = item.name
        for namespace, name in sorted(self._made(kind)):
            names.setdefault(namespace, {})[name] = name
        return names


def _comes_with_cluster(wanted: ResourceId, cluster: str | None) -> bool:
    """Whether it is the cluster-values or kubeconfig that the platform creates for a cluster."""
    names = (f"{cluster}{app.CLUSTER_VALUES_SUFFIX}", f"{cluster}{app.KUBECONFIG_SUFFIX}")
    is_org_namespace = wanted.namespace.startswith(app.ORGANIZATION_PREFIX)
    return bool(cluster) and is_org_namespace and wanted.name in names


def _made_by(item: Resource, kind: str) -> Iterator[tuple[str, str]]:
    home = item.namespace
    if kind == "Secret" and item.group not in VERSIONS:
        from krmfn.rollout.providers import secrets_of  # slow to import

        yield from ((namespace or home, name) for namespace, name in secrets_of(item))
    elif kind == "ExternalArtifact" and item.group == GENERATOR_GROUP:
        yield from ((home, str(name)) for _, name in item.find("spec.artifacts[*].name"))
    elif kind == "HelmChart" and item.kind == helmrelease.KIND and item.get("spec.chart.spec"):
        yield str(item.get("spec.chart.spec.sourceRef.namespace") or home), f"{home}-{item.name}"
    elif item.kind == "FluxInstance" and item.get("spec.sync.kind") == kind:
        yield home, str(item.get("spec.sync.name") or home)

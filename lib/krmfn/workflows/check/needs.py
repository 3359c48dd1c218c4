"""What a cluster's objects name, and nothing in the cluster makes. No API server checks that."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Result, Severity
from krmfn.core.slips import may_be_siblings, slip_for
from krmfn.giantswarm.app import is_platform_namespace
from krmfn.kube.crds import CRD
from krmfn.kube.kinds import RBAC
from krmfn.kube.manifests import Manifest, is_masked
from krmfn.kube.names import without_hash
from krmfn.kube.server.questions import Fault
from krmfn.releases.installers import created_namespace, is_installer
from krmfn.releases.rendered import Outcome, Rendered
from krmfn.repo.builds import Build
from krmfn.repo.deployed import Deployed
from krmfn.repo.model import Repository
from krmfn.rollout.inventory import Inventory
from krmfn.rollout.needs import Implicit, Needs
from krmfn.rollout.options import GraphOptions
from krmfn.rollout.providers import secrets_of
from krmfn.rollout.subjects import Subject
from krmfn.workflows.check.chart_results import on_release
from krmfn.workflows.check.omissions import Omissions
from krmfn.yaml import format_path
from krmfn.yaml.data import mapping

_KINDS = ("Namespace", "ConfigMap", "Secret", "Service", "PersistentVolumeClaim", "ServiceAccount")
_CODE = "reference-missing"
_NAMING_NOTHING = ("data", "binaryData", "rules")


class MissingObjects:
    """`releases` are all that install into the cluster. `is_whole` if git has all of its roots."""

    def __init__(
        self,
        repository: Repository,
        objects: Mapping[Resource, Build],
        given: Sequence[Resource],
        releases: Mapping[Deployed, Outcome],
        *,
        is_whole: bool,
    ) -> None:
        self._is_whole = is_whole
        self._has_namespaces = any(item.kind == "Namespace" for item in objects)
        self._made_by = {
            _resource(manifest, each): (each, rendered, manifest)
            for each, rendered in releases.items()
            if isinstance(rendered, Rendered)
            for manifest in (*rendered.objects, *rendered.hooks)
            if manifest.id.kind != CRD and isinstance(manifest.shown.get("metadata"), dict)
        }
        of_charts = {item: made[0].build for item, made in self._made_by.items()}
        self._omissions = Omissions(repository, {**objects, **of_charts})
        self._unrendered = {
            each.namespace
            for each, outcome in releases.items()
            if not isinstance(outcome, Rendered) or outcome.gaps
        }
        created = filter(None, (created_namespace(each.item) for each in releases))
        namespaces = (
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
            for name in created
        )
        existing = [*given, *map(Resource.from_value, namespaces)]
        self._resources = ResourceList([*objects, *self._made_by], given=existing)

    def results(self) -> Iterator[Result]:
        """One for each missing object, at the first object that needs it."""
        inventory = Inventory(self._resources, GraphOptions(), applied_by={})
        needs = [need for need in Needs(inventory).implicit() if _is_checked(need)]
        used = {need.subject for need in needs if need.providers}
        first: dict[Subject, Implicit] = {}
        for need in (need for need in needs if not need.providers):
            first.setdefault(need.subject, need)
        for need in first.values():
            if found := self._finding(need, used):
                yield self._placed(need, *found)

    def _finding(self, need: Implicit, used: Collection[Subject]) -> tuple[Severity, str] | None:
        subject, names = need.subject, self._names(need.subject)
        message = f"nothing in this cluster makes {subject}"
        if renamed := names.get(subject.name):
            remedy = "set disableNameSuffixHash, or add a nameReference for this field"
            return "error", f"{message}: kustomize renamed it to {renamed}; {remedy}"
        is_usual = self._usually_comes_from_elsewhere(need)
        may_be_of_chart = subject.namespace in self._unrendered
        meant = slip_for(subject.name, names)
        if meant and not may_be_siblings(meant, subject.name):
            # If the similar name is in use too, the two may differ on purpose.
            is_doubtful = may_be_of_chart or (is_usual and subject._replace(name=meant) in used)
            return "warning" if is_doubtful else "error", f"{message}; did you mean {meant}?"
        if sign := self._omissions.sign_for(need):
            return "warning", f"{message}; {sign}"
        if is_usual or may_be_of_chart or not self._is_whole:
            return None
        for other in self._resources.in_view(subject.kind, group="", name=subject.name):
            return "warning", f"{message}; the one of that name is in {other.namespace}"
        return "warning", f"{message}; add it, or pass it with --given if something else does"

    def _usually_comes_from_elsewhere(self, need: Implicit) -> bool:
        kind, namespace, name = need.subject[2:]
        if kind == "Secret" or is_platform_namespace(namespace or name):
            return True
        if kind == "Namespace":  # if git makes none at all, something else has that job
            return not self._has_namespaces
        if kind == "PersistentVolumeClaim":  # a StatefulSet makes TEMPLATE-NAME-ORDINAL
            sets = self._resources.in_view("StatefulSet", group="apps")
            return any(re.fullmatch(rf".+-{re.escape(each.name)}-\d+", name) for each in sets)
        if kind == "Service":  # AWS's load balancer controller takes this for the name of an action
            return bool(need.item.get((*need.field[:-1], "port", "name")) == "use-annotation")
        if kind == "ServiceAccount" and is_installer(need.item):  # a tenant gets the two together
            return not self._resources.find("Namespace", namespace, "", group="")
        return need.item.group == RBAC  # a role may be bound before its account exists

    def _names(self, subject: Subject) -> dict[str, str]:
        """The objects of its kind beside it, by their names without kustomize's hash."""
        items = self._resources.in_view(subject.kind, group="")
        names = [
            i.name for i in items if subject.kind == "Namespace" or i.namespace == subject.namespace
        ]
        if subject.kind == "Secret":
            made = (
                (home or i.namespace, name) for i in self._resources for home, name in secrets_of(i)
            )
            names += (name for home, name in made if home == subject.namespace)
        return {without_hash(name): name for name in names}

    def _placed(self, need: Implicit, severity: Severity, message: str) -> Result:
        if need.item not in self._made_by:
            return Result(severity, _CODE, message, need.item, format_path(need.field))
        each, rendered, manifest = self._made_by[need.item]
        return on_release(each, rendered, [manifest], Fault(_CODE, need.field, message), severity)


def _is_checked(need: Implicit) -> bool:
    """validate-app checks the ConfigMaps and Secrets that Flux's objects and Apps name."""
    subject = need.subject
    if need.cluster or is_masked(subject) or subject.group or subject.kind not in _KINDS:
        return False
    is_placed = subject.namespace or subject.kind == "Namespace"
    return bool(is_placed) and not (
        is_installer(need.item) and subject.kind in ("ConfigMap", "Secret")
    )


def _resource(manifest: Manifest, each: Deployed) -> Resource:
    value = {key: child for key, child in manifest.shown.items() if key not in _NAMING_NOTHING}
    namespace = manifest.id.namespace or each.namespace
    return Resource.from_value(
        value | {"metadata": mapping(value["metadata"]) | {"namespace": namespace}}
    )

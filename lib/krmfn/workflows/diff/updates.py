"""What the API server makes of a changed object: whether it refuses it, or pods restart."""

from collections.abc import Iterable, Sequence
from functools import cache

from krmfn.core.results import Result, Severity, listed
from krmfn.flux.groups import is_flux_group
from krmfn.giantswarm import app as apps
from krmfn.kube.crds import CRD, defined_kind, served_versions
from krmfn.kube.immutable import refused_fields
from krmfn.kube.kinds import is_custom_group
from krmfn.kube.manifests import Field, Manifest, Object, restarts_pods
from krmfn.kube.server.api_server import ApiServer
from krmfn.kube.server.questions import Answer, Fault, Question
from krmfn.releases.rendering import Renderer
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.cluster_rendering import ClusterCrds
from krmfn.repo.manifests import manifest_of
from krmfn.repo.model import Repository
from krmfn.workflows.diff.changes import Change, Effect
from krmfn.workflows.server_use import failure_of, is_other_version
from krmfn.yaml import format_path
from krmfn.yaml.data import mapping
from krmfn.yaml.path import Match


class Updates:
    def __init__(self, head: Repository, server: ApiServer, renderer: Renderer) -> None:
        self.server, self._is_other_version = server, is_other_version(server, head)
        self._head = head
        self._crds_of = cache(lambda cluster: ClusterCrds(head, cluster, renderer, {}))

    def try_creation(self, change: Change, question: Question, cluster: ClusterId) -> None:
        answer = self._ask(change, question, cluster)
        if answer and (refusals := self._refusals(change, answer)):
            message = f"the API server refuses the new {change.id} ({_said(refusals)})"
            change.doubt = Result("warning", "invalid-object", f"{message}, so the apply fails")

    def add_effects(
        self,
        change: Change,
        question: Question,
        cluster: ClusterId,
        fields: Sequence[Field],
        *,
        is_forced: bool = False,
    ) -> None:
        """`fields` differ as written. With `force`, Flux recreates what it cannot update."""
        old, new, kind = question.old, question.new, change.id.kind
        assert old
        if not fields:
            return
        answer = self._ask(change, question, cluster)
        if answer and (refusals := self._refusals(change, answer)):
            cause = f"the API server refuses it ({_said(refusals)})"
            _refuse(
                change,
                cause,
                is_forced and answer.can_be_forced,
                can_be_made=not answer.is_invalid_alone,
            )
            return
        # Any kind lets labels and annotations change, once they are valid.
        is_tried = answer and (
            answer.is_update or all(each[:1] == ("metadata",) for each in fields)
        )
        if not is_tried:
            change.doubt = self._why_unjudged(change, answer, is_forced)
            if not (answer and answer.is_partial) and (
                refused := listed(refused_fields(old.value, new.value))
            ):
                _refuse(change, f"{refused} cannot be changed", is_forced, can_be_made=True)
                return
        elif kind == CRD and old.shown.get("spec") != new.shown.get("spec"):
            change.doubt = self._why_users_fail(old.shown, new.shown, cluster)
        if answer and answer.in_pods is not None:
            fields = answer.in_pods
        in_pods = [_in_template(field) for field in fields if restarts_pods(kind, field)]
        if in_pods and (kind != "Pod" or change.images):
            names = listed(list(dict.fromkeys(in_pods)), most=3)
            restart(change, old, new, f"its pod template changes: {names}")

    def _ask(self, change: Change, question: Question, cluster: ClusterId) -> Answer | None:
        if self.server.why_absent:
            return None
        if is_custom_group(change.id.group):
            version = str(question.new.shown.get("apiVersion")).rpartition("/")[2]
            crds = (c for c in self._crds(change, cluster) if defined_kind(c) == change.id[:2])
            crd = max(crds, key=lambda crd: version in served_versions(crd), default=None)
            question = question._replace(crd=crd)
        return self.server.ask([question])[0]

    def _crds(self, change: Change, cluster: ClusterId) -> Iterable[Object]:
        if not _has_no_immutable_field(change):
            return self._crds_of(cluster).of_groups(change.id.group.__eq__)
        # Most changes are to these kinds, so their CRDs are sought only in what is built already.
        builds = (b for b in self._head.builds if b.root.cluster == cluster and b.holds_roots)
        return (item.value for build in builds for item in build.applied_of([CRD]))

    def _why_users_fail(self, old: Object, new: Object, cluster: ClusterId) -> Result | None:
        """A CRD's new schema may refuse objects from git that do not change."""
        objects = (i for each in self._head.clusters if each.id == cluster for i in each.objects)
        users = [i for i in objects if i.id[:2] == defined_kind(new) and not i.is_local_config]
        before, after = (
            self.server.ask([Question(manifest_of(i, {}), "flux", "default", crd) for i in users])
            for crd in (old, new)
        )
        for item, was, now in zip(users, before, after, strict=True):
            if now and now.refusals and not (was and was.refusals):
                message = f"with the changed CRD, the API server refuses it ({_said(now.refusals)})"
                return Result("warning", "invalid-object", message, item)
        return None

    def _refusals(self, change: Change, answer: Answer) -> list[Fault]:
        """Without those that may come from the server's version alone."""
        is_doubtful = self._is_other_version and not is_custom_group(change.id.group)
        return [each for each in answer.refusals if not (is_doubtful and each.is_of_version)]

    def _why_unjudged(
        self, change: Change, answer: Answer | None, is_forced: bool
    ) -> Result | None:
        if _has_no_immutable_field(change):
            return None
        if why := self.server.why_absent:
            message = f"only the commonest refusals of an update are found, because {why}"
            return Result("warning", "server-unasked", message)
        if failure := failure_of(self.server):
            return failure
        message = f"krmfn cannot tell whether the API server takes the update of {change.id}"
        message += ", or Flux's force deletes it" if is_forced else ""
        if not answer and is_custom_group(change.id.group):
            severity: Severity = "warning" if is_forced else "info"
            return Result(severity, "update-untried", f"{message}: no usable CRD for it is in view")
        cause = "that depends on a value that is not known here, or its old version is refused too"
        return Result("warning", "update-untried", f"{message}: {cause}")


def _has_no_immutable_field(change: Change) -> bool:
    """True for Flux's kinds and the App platform's."""
    return is_flux_group(change.id.group) or change.id.group == apps.GROUP


def _refuse(change: Change, cause: str, is_forced: bool, *, can_be_made: bool) -> None:
    if not is_forced:
        change.effects["immutable-field"] = f"{cause}, so the apply fails"
    elif can_be_made:
        effect: Effect = "restart" if restarts_pods(change.id.kind, ()) else "prune"
        change.effects[effect] = f"{cause}, so Flux's force deletes it and makes it again"
    else:
        change.effects["prune"] = f"{cause}, so Flux's force deletes it, and cannot make it again"


def _said(faults: Sequence[Fault]) -> str:
    texts = [": ".join(filter(None, (format_path(each.steps), each.message))) for each in faults]
    return "; ".join(texts[:2]) + (f"; and {len(texts) - 2} more" if texts[2:] else "")


def restart(change: Change, old: Manifest, new: Manifest, cause: str) -> None:
    spec = mapping(new.value.get("spec"))
    replicas = [mapping(each.value.get("spec")).get("replicas", 1) for each in (old, new)]
    partition = mapping(mapping(spec.get("updateStrategy")).get("rollingUpdate")).get("partition")
    if mapping(spec.get("updateStrategy")).get("type") == "OnDelete":
        change.notes.append(
            "Its updateStrategy is OnDelete, so the pods that run stay as they are."
        )
    elif spec.get("paused") is True:
        change.notes.append("It is paused, so the pods that run stay as they are.")
    elif (
        isinstance(partition, int) and isinstance(replicas[1], int) and partition >= replicas[1] > 0
    ):
        change.notes.append(
            "Its partition covers every pod, so the pods that run stay as they are."
        )
    elif 0 not in replicas:
        change.effects["restart"] = cause


def _in_template(field: Field) -> str:
    """A short name for a field of a pod template, such as "label helm.sh/chart" or "image"."""
    for index, step in enumerate(field[:-1]):
        if step in ("labels", "annotations"):
            return f"{str(step)[:-1]} {field[index + 1]}"
        if step in ("containers", "initContainers") and len(field) > index + 2:
            named = (each.value for each in field[index + 3 : index + 4] if isinstance(each, Match))
            return " ".join(map(str, (field[index + 2], *named)))
    return format_path(field[3:4] or field)

"""What the API server makes of a changed object: whether it refuses it, or pods restart."""

from collections.abc import Sequence
from functools import cache

from krmfn.core.results import Result, listed
from krmfn.flux.groups import is_flux_group
from krmfn.giantswarm import app as apps
from krmfn.kube.crds import defined_kind, served_versions
from krmfn.kube.immutable import refused_fields
from krmfn.kube.kinds import is_custom_group
from krmfn.kube.manifests import Field, Manifest, Object, restarts_pods
from krmfn.kube.server.api_server import ApiServer
from krmfn.kube.server.questions import Answer, Fault, Question
from krmfn.releases.rendering import Renderer
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.cluster_rendering import ClusterCrds
from krmfn.repo.model import Repository
from krmfn.workflows.diff.changes import Change, Effect
from krmfn.workflows.server_use import failure_of, is_other_version
from krmfn.yaml import format_path
from krmfn.yaml.data import mapping
from krmfn.yaml.path import Match


class Updates:
    def __init__(self, head: Repository, server: ApiServer, renderer: Renderer) -> None:
        self.server, self._is_other_version = server, is_other_version(server, head)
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
        if not (answer and answer.is_update):
            change.doubt = self._why_unjudged(change, answer, is_forced)
            if refused := listed(refused_fields(old.value, new.value)):
                _refuse(change, f"{refused} cannot be changed", is_forced, can_be_made=True)
                return
        if answer and answer.in_pods is not None:
            fields = answer.in_pods
        in_pods = [_in_template(field) for field in fields if restarts_pods(kind, field)]
        if in_pods and (kind != "Pod" or change.images):
            names = listed(list(dict.fromkeys(in_pods)), most=3)
            restart(change, new, f"its pod template changes: {names}")

    def _ask(self, change: Change, question: Question, cluster: ClusterId) -> Answer | None:
        if self.server.why_absent or _may_change_freely(change):
            return None
        if is_custom_group(change.id.group):
            question = question._replace(crd=self._crd(question.new, cluster))
        return self.server.ask([question])[0]

    def _crd(self, new: Manifest, cluster: ClusterId) -> Object | None:
        name, version = new.id, str(new.shown.get("apiVersion")).rpartition("/")[2]
        crds = self._crds_of(cluster).of_groups(name.group.__eq__)
        fitting = (c for c in crds if defined_kind(c) == name[:2] and version in served_versions(c))
        return next(fitting, None)

    def _refusals(self, change: Change, answer: Answer) -> list[Fault]:
        """Without those that may come from the server's version alone."""
        is_doubtful = self._is_other_version and not is_custom_group(change.id.group)
        return [each for each in answer.refusals if not (is_doubtful and each.is_of_version)]

    def _why_unjudged(
        self, change: Change, answer: Answer | None, is_forced: bool
    ) -> Result | None:
        if _may_change_freely(change):
            return None
        if why := self.server.why_absent:
            message = f"only the commonest refusals of an update are found, because {why}"
            return Result("warning", "server-unasked", message)
        if failure := failure_of(self.server):
            return failure
        cause = "the server does not take its old version as it is written"
        if not answer and is_custom_group(change.id.group):
            cause = "no usable CRD for it is in view"
        message = f"krmfn cannot tell whether the API server takes the update of {change.id}"
        if is_forced:
            return Result(
                "warning", "update-untried", f"{message}, or Flux's force deletes it: {cause}"
            )
        return Result("info", "update-untried", f"{message}: {cause}")


def _may_change_freely(change: Change) -> bool:
    """No field of Flux's kinds or of the App platform's is immutable."""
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


def restart(change: Change, new: Manifest, cause: str) -> None:
    spec = mapping(new.value.get("spec"))
    if mapping(spec.get("updateStrategy")).get("type") == "OnDelete":
        change.notes.append(
            "Its updateStrategy is OnDelete, so the pods that run stay as they are."
        )
    elif spec.get("paused") is True:
        change.notes.append("It is paused, so the pods that run stay as they are.")
    elif spec.get("replicas") != 0:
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

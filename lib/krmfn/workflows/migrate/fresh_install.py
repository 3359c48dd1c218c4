"""Trying each HelmRelease as a new install, which is what a rebuilt cluster gets.

Adoption keeps Helm 3's client-side apply. A new install by Flux 2.8 or later uses server-side
apply, which refuses some objects that Helm 3 got through.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

from krmfn.core.progress import Progress
from krmfn.kube.crds import defined_kind
from krmfn.kube.server.api_server import ApiServer
from krmfn.kube.server.questions import Question
from krmfn.releases.rendered import Rendered, Unrendered
from krmfn.releases.rendering import NEWEST_HELM, Job, Renderer
from krmfn.yaml import format_path

K = TypeVar("K")


class InstallFault(NamedTuple):
    message: str
    is_of_server_side_apply: bool = True


def install_faults(
    upgrades: Mapping[K, Job], renderer: Renderer, server: ApiServer, progress: Progress
) -> dict[K, InstallFault]:
    """The first fault of each install that fails."""
    jobs = [job._replace(revision=1, existing=None, helm=NEWEST_HELM) for job in upgrades.values()]
    faults: dict[K, InstallFault] = {}
    asked: list[tuple[K, Question]] = []
    for key, job, outcome in zip(upgrades, jobs, renderer.render(jobs, progress), strict=True):
        if isinstance(outcome, Unrendered):
            if outcome.would_fail and not outcome.failed_at_lookup:
                faults[key] = InstallFault(outcome.message.rstrip("."), False)
        elif job.release.item.get(
            "spec.install.serverSideApply", job.context.flux.applies_server_side
        ):
            asked += ((key, question) for question in _questions(job, outcome))

    answers = server.ask([question for _, question in asked], progress)
    refused = [
        (*each, answer)
        for each, answer in zip(asked, answers, strict=True)
        if answer and answer.refusals
    ]
    # The release runs, so what client-side apply refuses too comes from values not in view.
    again = server.ask([question._replace(sender="helm-client-side") for _, question, _ in refused])
    for (key, question, answer), by_client in zip(refused, again, strict=True):
        anyway = [fault.steps for fault in by_client.refusals] if by_client else []
        for fault in (fault for fault in answer.refusals if fault.steps not in anyway):
            made = question.new
            said = f"{format_path(fault.steps)} of {made.id} in {made.template}: {fault.message}"
            faults.setdefault(key, InstallFault(f"server-side apply refuses {said.rstrip('.')}"))
    return faults


def _questions(job: Job, rendered: Rendered) -> Iterator[Question]:
    sent = [*rendered.objects, *rendered.hooks_of("install")]
    groups = {each.id.group for each in sent}
    crds = {defined_kind(crd): crd for crd in rendered.definitions(groups.__contains__)}
    namespace = job.release.identity.target_namespace or "default"
    for each in sent:
        yield Question(each, "helm-server-side", namespace, crds.get(each.id[:2]))

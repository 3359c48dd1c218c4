"""Asking the API server about a cluster's objects, and wording its refusals for those from git."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.results import Result, Severity
from krmfn.flux.kustomization import is_switched
from krmfn.flux.pruning import skipping_switch
from krmfn.kube.crds import CRD, defined_kind
from krmfn.kube.kinds import is_custom_group
from krmfn.kube.manifests import Field, Object
from krmfn.kube.server.api_server import ApiServer
from krmfn.kube.server.questions import Answer, Fault, Question
from krmfn.repo.manifests import manifest_of
from krmfn.repo.model import Cluster
from krmfn.yaml import format_path
from krmfn.yaml.path import overlap, parse_path

FIELD_CODES = ("unknown-field", "invalid-object")
_NOT_SUBSTITUTED = "Flux sends this placeholder as text, because no postBuild fills it in"


class ClusterServer:
    """The API server, with the CRDs of one cluster."""

    def __init__(
        self, server: ApiServer, crds: Iterable[Object], progress: Progress, is_other_version: bool
    ) -> None:
        self._server, self._progress, self._is_other_version = server, progress, is_other_version
        self._crds: dict[tuple[str, str], list[Object]] = {}
        for crd in crds:
            rivals = self._crds.setdefault(defined_kind(crd), [])
            rivals += [] if any(crd.get("spec") == each.get("spec") for each in rivals) else [crd]

    def knows(self, group: str, kind: str) -> bool:
        has_kind = not is_custom_group(group) or (group, kind) in self._crds
        return has_kind and self.is_working

    @property
    def is_working(self) -> bool:
        return not (self._server.why_absent or self._server.failure)

    def ask(self, questions: Sequence[Question]) -> list[Answer | None]:
        """Any of several CRDs for a kind may be the cluster's, so the most lenient one counts."""
        variants = [
            [each._replace(crd=crd) for crd in self._crds.get(each.new.id[:2], ())] or [each]
            for each in questions
        ]
        answers = iter(self._server.ask([q for each in variants for q in each], self._progress))
        return [
            min(filter(None, [next(answers) for _ in each]), key=_weight, default=None)
            for each in variants
        ]

    def severity(self, fault: Fault, group: str) -> Severity:
        may_differ = fault.is_of_version and not is_custom_group(group)
        return (
            "error"
            if fault.is_refused and not (may_differ and self._is_other_version)
            else "warning"
        )


def answers_about(cluster: Cluster, server: ClusterServer) -> dict[Resource, Answer | None]:
    """The answers about the objects from git whose kind the server knows."""
    questions = {}
    for item, build in cluster.build_of.items():
        root = build.root
        is_sent = not (
            item.is_local_config or root.is_of_chart or skipping_switch(item, exists=False)
        )
        if is_sent and server.knows(item.group, item.kind):
            questions[item] = Question(manifest_of(item, {}), "flux", root.default_namespace)
    answers = dict(zip(questions, server.ask(list(questions.values())), strict=True))
    found = {item: answer for item, answer in answers.items() if answer}

    roots = {item: cluster.build_of[item].root for item, each in found.items() if each.is_partial}
    literal = [item for item, root in roots.items() if root.flux and not root.substitutes]
    again = server.ask([questions[item]._replace(is_literal=True) for item in literal])
    for item, answer in zip(literal, again, strict=True):
        known = found[item].faults
        more = (
            fault._replace(message=f"{_NOT_SUBSTITUTED}: {fault.message}", is_refused=False)
            for fault in (answer.refusals if answer else ())
            if fault.steps not in [each.steps for each in known]
        )
        found[item] = answer._replace(faults=(*known, *more)) if answer else found[item]
    return answers | found if server.is_working else {**found}


def with_refusals(
    found: Iterable[Result], asked: Mapping[Resource, Answer | None], server: ClusterServer
) -> Iterator[Result]:
    """Adds the server's faults to validate-app's results, whose words are kept where both agree."""
    answers = {item: answer for item, answer in asked.items() if answer}
    accepted = {item.id for item, each in answers.items() if not (each.faults or each.is_partial)}
    judged = {item.id for item in answers}
    said: dict[object, list[Field]] = {}
    for result in found:
        is_by_crd = any(each.kind == CRD for each in result.related)
        name = result.item and result.item.id
        is_overruled = is_by_crd and name in accepted and result.code in FIELD_CODES
        if is_overruled or (result.code == "crd-rules-unchecked" and name in judged):
            continue
        if result.severity == "error" and result.field:
            said.setdefault(name, []).append(parse_path(result.field))
        yield result
    for item, answer in answers.items():
        for fault in answer.faults:
            if not any(overlap(fault.steps, each) for each in said.get(item.id, ())):
                yield _result(item, fault, server.severity(fault, item.group), answer)


def _result(item: Resource, fault: Fault, severity: Severity, answer: Answer) -> Result:
    message, steps = fault.message, fault.steps
    if steps[:1] == ("data",) and item.has(plain := ("stringData", *steps[1:])):
        steps = plain  # the server got all of a Secret's entries as data
    if fault.code == "unknown-field" and not fault.is_refused:
        message += ", so Flux drops it without a word"
    elif severity == "error" and fault.code == "invalid-object" and _may_be_patch(item, answer):
        severity, message = (
            "warning",
            f"{message}. That is fine if it patches an object that exists",
        )
    return Result(severity, fault.code, message, item, format_path(steps) or None)


def _may_be_patch(item: Resource, answer: Answer) -> bool:
    """Flux can apply a few fields to an object that something else has made, such as an add-on."""
    is_marked = is_switched(item, "ssa", "merge") or is_switched(item, "prune", "disabled")
    is_bare = item.value.keys() <= {"apiVersion", "kind", "metadata"}
    lacks_field = any(fault.message.startswith("is required") for fault in answer.faults)
    return lacks_field and (is_marked or is_bare)


def _weight(answer: Answer) -> tuple[int, int]:
    return len(answer.refusals), len(answer.faults)

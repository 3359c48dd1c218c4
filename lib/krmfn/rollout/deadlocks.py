"""What Flux would wait for in vain, judged only by the order that a cluster's objects state.

An object starts once its Kustomization has started and all its `dependsOn` are Ready. It is Ready
after that, once what it waits for (`wait`, `healthChecks`) is Ready too.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.kube.graph import cycles
from krmfn.releases.dependencies import loop_text, waits_for
from krmfn.releases.installers import HELM_RELEASE, KUSTOMIZATION, type_of
from krmfn.yaml import Steps


class _Moment(NamedTuple):
    item: Resource
    is_ready: bool


def check_order(
    objects: Iterable[Resource],
    applied_by: Mapping[Resource, Resource],
    results: Results,
    given: Iterable[Resource] = (),
) -> None:
    """Report the loops and the missing dependencies in one cluster. Nothing is edited."""
    ordered = {item.id: item for item in objects if type_of(item) in (HELM_RELEASE, KUSTOMIZATION)}
    known = {*ordered, *(item.id for item in given)}
    depends: dict[Resource, dict[Resource, Steps]] = {item: {} for item in ordered.values()}
    for item, before in depends.items():
        try:
            for wanted, field in waits_for(item).items():
                if wanted in ordered:
                    before[ordered[wanted]] = field
                elif wanted not in known and not has_placeholder(str(wanted)):
                    _report_missing(item, field, wanted, known, results)
        except KrmError as error:
            results.caught(error, item)

    loops = cycles(depends)
    for loop in loops:
        results.error(
            f"these wait for each other, so Flux applies none of them: "
            f"{loop_text(list(map(str, loop)))}. Remove one of these dependsOn entries",
            loop[0],
            field=depends[loop[0]][loop[1 % len(loop)]],
            related=tuple(loop[1:]),
            code="rollout-cycle",
        )
    if not loops:
        for moments in cycles(_moments(ordered, depends, applied_by)):
            _report_first_rollout(moments, depends, results)


def _moments(
    ordered: Mapping[ResourceId, Resource],
    depends: Mapping[Resource, Mapping[Resource, Steps]],
    applied_by: Mapping[Resource, Resource],
) -> dict[_Moment, list[_Moment]]:
    graph: dict[_Moment, list[_Moment]] = {}
    for item, before in depends.items():
        graph[_Moment(item, False)] = [_Moment(one, True) for one in before]
        checked = (ordered[one] for one in _checked(item) if one in ordered and one != item.id)
        graph[_Moment(item, True)] = [_Moment(item, False), *(_Moment(i, True) for i in checked)]
    # Something else first made the Kustomizations that apply themselves or each other.
    appliers = {i: [applied_by[i]] for i in depends if applied_by.get(i) in depends}
    bootstrapped = {item for loop in cycles(appliers) for item in loop}
    for item, (parent,) in appliers.items():
        if item not in bootstrapped:
            graph[_Moment(item, False)].append(_Moment(parent, False))
            if parent.get("spec.wait") is True:
                graph[_Moment(parent, True)].append(_Moment(item, True))
    return graph


def _checked(item: Resource) -> Iterator[ResourceId]:
    """`wait` overrides the health checks."""
    for _, check in () if item.get("spec.wait") is True else item.find("spec.healthChecks[*]"):
        if isinstance(check, dict):
            group = str(check.get("apiVersion")).rpartition("/")[0]
            yield ResourceId(group, *(str(check.get(key)) for key in ("kind", "namespace", "name")))


def _report_missing(
    item: Resource, field: Steps, wanted: ResourceId, known: set[ResourceId], results: Results
) -> None:
    message = f"waits for {wanted}, which is not in this cluster, so Flux never applies it"
    elsewhere = sorted(
        one.namespace for one in known if one._replace(namespace=wanted.namespace) == wanted
    )
    remedy = "Correct the name, or remove the entry"
    if elsewhere:
        remedy = f"If you mean the one in {elsewhere[0]}, set namespace: {elsewhere[0]}"
    results.error(f"{message}. {remedy}", item, field=field, code="dependency-missing")


def _report_first_rollout(
    loop: list[_Moment], depends: Mapping[Resource, Mapping[Resource, Steps]], results: Results
) -> None:
    """A cluster that already runs these objects may never notice."""
    reasons, places = [], []
    for (item, is_ready), (other, awaited) in zip(loop, [*loop[1:], loop[0]], strict=True):
        if item is other:
            continue
        if is_ready:
            reasons.append(f"{item} is Ready only once {other} is")
        elif awaited:
            reasons.append(f"{item} depends on {other}")
            places.append((item, depends[item][other]))
        else:
            reasons.append(f"{item} is created by {other}")
    culprit, field = places[0] if places else (loop[0].item, ("spec", "healthChecks"))
    results.warning(
        f"on a new cluster, these would wait for each other for ever: {'; '.join(reasons)}. "
        "Remove one of these waits",
        culprit,
        field=field,
        related=tuple(dict.fromkeys(one.item for one in loop if one.item is not culprit)),
        code="rollout-cycle",
    )

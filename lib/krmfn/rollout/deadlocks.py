"""What Flux would wait for in vain, judged only by the order that a cluster's objects state.

An object starts once its Kustomization has started, its generated source is there, and all its
`dependsOn` are Ready. It is Ready after that, once what it waits for (`wait`, `healthChecks`) is.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results
from krmfn.errors import KrmError
from krmfn.flux.groups import ARTIFACT_GENERATOR
from krmfn.flux.sources import EXTERNAL_ARTIFACT
from krmfn.kube.graph import cycles
from krmfn.releases.dependencies import loops, waits_for
from krmfn.releases.installers import HELM_RELEASE, KUSTOMIZATION, type_of
from krmfn.yaml import Steps
from krmfn.yaml.data import mapping


class _Moment(NamedTuple):
    item: Resource
    is_ready: bool


def check_order(
    objects: Sequence[Resource], applied_by: Mapping[Resource, Resource], results: Results
) -> None:
    """Report the loops among one cluster's HelmReleases and Flux Kustomizations."""
    ordered = {item.id: item for item in objects if type_of(item) in (HELM_RELEASE, KUSTOMIZATION)}
    found = list(loops(ordered.values()))
    for loop in found:
        results.error(
            f"these wait for each other, so Flux applies none of them: {loop.text(str)}. "
            "Remove one of these dependsOn entries",
            loop.items[0],
            field=loop.field,
            related=loop.items[1:],
            code="rollout-cycle",
        )
    depends: dict[Resource, dict[Resource, Steps]] = {item: {} for item in ordered.values()}
    for item, before in depends.items():
        with suppress(KrmError):  # the check of its structure reports that
            before |= {ordered[name]: at for name, at in waits_for(item).items() if name in ordered}
    graph, fed_by = _moments(ordered, depends, applied_by), dict(_fed_by(objects, applied_by))
    for item, other in fed_by.items():
        if item in depends and other in depends:
            graph[_Moment(item, False)].append(_Moment(other, False))
    for moments in () if found else cycles(graph):
        _report_first_rollout(moments, depends, fed_by, results)


def _fed_by(
    objects: Sequence[Resource], applied_by: Mapping[Resource, Resource]
) -> Iterator[tuple[Resource, Resource]]:
    """Each user of a generated artifact, and the Kustomization that applies its generator."""
    appliers = {
        (item.namespace, str(name)): applied_by[item]
        for item in objects
        if type_of(item) == ARTIFACT_GENERATOR and item in applied_by
        for _, name in item.find("spec.artifacts[*].name")
    }
    for item in objects if appliers else ():
        source = mapping(item.get("spec.sourceRef") or item.get("spec.chartRef"))
        place = str(source.get("namespace") or item.namespace), str(source.get("name"))
        if source.get("kind") == EXTERNAL_ARTIFACT and place in appliers:
            yield item, appliers[place]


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


def _report_first_rollout(
    loop: list[_Moment],
    depends: Mapping[Resource, Mapping[Resource, Steps]],
    fed_by: Mapping[Resource, Resource],
    results: Results,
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
        elif fed_by.get(item) is other:
            reasons.append(f"the source of {item} is generated once {other} has applied")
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

"""A cluster's objects against validate-app's rules and Flux's order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from krmfn.core.resource import Resource
from krmfn.core.results import Result, Results
from krmfn.giantswarm import app
from krmfn.repo.deployed import with_cluster
from krmfn.repo.model import Cluster
from krmfn.rollout.deadlocks import check_order
from krmfn.workflows.check.findings import OWN_CODES
from krmfn.workflows.check.roots import Sight
from krmfn.workflows.check.settings import Settings

_ABSENT = ("source-missing", "reference-missing", "dependency-missing")
_UNLABELLED = (
    f"admission refuses a remote App without the label {app.CLUSTER_LABEL}; add it, unless "
    "something in the cluster does. It is checked as an App of the cluster that its root suggests"
)
# The builds and Helm know better about all but the last, which takes --given for an earlier state.
_SUPERSEDED = (
    "catalog-assumed",
    "variable-invalid",
    "schema-missing",
    "schema-remote-ref",
    "values-placeholder",
    "values-unchecked",
    "app-removed",
)


def check_objects(
    cluster: Cluster,
    objects: Sequence[Resource],
    given: Sequence[Resource],
    sight: Sight,
    settings: Settings,
) -> Iterator[Result]:
    named = objects
    if not settings.platform.cluster:
        named = [with_cluster(item, cluster.assumed_cluster(item)) for item in objects]
    for item, copy in zip(objects, named, strict=True):
        if copy is not item:
            yield Result("warning", "cluster-assumed", _UNLABELLED, item, "metadata.labels")
    for result in settings.validate(named, given):
        if result.code in _ABSENT and sight != "whole" and not result.proposed:
            if sight == "partial":
                message = f"{result.message}, unless a root that is not in view has it"
                yield replace(result, severity="warning", message=message)
        elif not _is_superseded(result):
            yield result

    results = Results()
    check_order(objects, cluster.applied_by, results, given)
    yield from (result for result in results if result.code == "rollout-cycle")


def _is_superseded(result: Result) -> bool:
    if result.code == "dependency-cycle":  # check_order has the loops among Flux's objects
        return all(item and item.group != app.GROUP for item in (result.item, *result.related))
    if result.code == "ignore-unknown":
        return result.current in OWN_CODES
    return result.code in _SUPERSEDED

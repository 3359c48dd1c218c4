"""Checking a cluster's objects with validate-app's rules, and for deadlocks in Flux's order."""

from collections.abc import Iterator, Mapping, Sequence

from krmfn.core.resource import Resource
from krmfn.core.results import Result, Results
from krmfn.giantswarm import app
from krmfn.kube.server.questions import Answer
from krmfn.releases.rules import CommandInput, Completeness, Rule
from krmfn.repo.deployed import with_cluster
from krmfn.repo.model import Cluster
from krmfn.repo.settings import VALIDATOR, Settings
from krmfn.rollout.deadlocks import check_order
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.check.coverage import record_fields

# Left out: VARIABLES (the builds check them), COVERAGE (rendering reports what it cannot check),
# FLUX_LOOPS (check_order finds them) and REMOVALS (the given objects are not an earlier state).
_RULES = Rule.STRUCTURE | Rule.RELEASES | Rule.REFERENCES | Rule.DEPENDENCIES
_UNLABELLED = (
    f"admission refuses a remote App without the label {app.CLUSTER_LABEL}; add it, unless "
    "something in the cluster does. It is checked as an App of the cluster that its root suggests"
)


def check_objects(
    cluster: Cluster,
    objects: Sequence[Resource],
    given: Sequence[Resource],
    completeness: Completeness,
    account: Account,
    answers: Mapping[Resource, Answer | None],
) -> Iterator[Result]:
    settings = cluster.repository.settings
    named = [with_cluster(item, cluster.target_of(item)) for item in objects]
    for item, copy in zip(objects, named, strict=True):
        if copy is not item and not settings.cluster:
            yield Result("warning", "cluster-assumed", _UNLABELLED, item, "metadata.labels")
    yield from validate(settings, checked := CommandInput(named, given, _RULES, completeness))
    for item in cluster.objects:
        account.examine(Subject("object", item, cluster.name))
        if not (item.is_local_config or cluster.build_of[item].root.is_of_chart):
            record_fields(
                item.id,
                item,
                cluster.name,
                answers.get(item),
                account,
                is_validated=item.id in checked.validated,
                has_server=item in answers,
            )
    check_order(objects, cluster.applied_by, results := Results())
    yield from results


def validate(settings: Settings, resources: CommandInput) -> Results:
    """Runs validate-app without `vars` (the builds did that), `ignore` or `strict` (check does)."""
    options = {"fromGit": True, "vars": {}, "cluster": None, "ignore": [], "strict": False}
    return settings.run(VALIDATOR, resources, **options)

"""The steps of a check: build every cluster, render its releases, and validate all of it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from krmfn.core.progress import counted
from krmfn.core.results import Result, Results
from krmfn.errors import KrmError
from krmfn.releases.rendered import Outcome, Rendered
from krmfn.releases.rendering import Renderer
from krmfn.repo.chart_roots import render_releases
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.deployed import Deployed
from krmfn.repo.model import Cluster, Repository
from krmfn.repo.settings import VALIDATOR
from krmfn.workflows.account import Account
from krmfn.workflows.check import coverage
from krmfn.workflows.check.charts import schemas_of, with_helm_results
from krmfn.workflows.check.objects import check_objects
from krmfn.workflows.check.rendered import ChartObjects
from krmfn.workflows.check.roots import check_roots, without_duplicates
from krmfn.workflows.findings import Finding, merged

_FIELD_CODES = ("unknown-field", "invalid-object")


@dataclass(frozen=True)
class Report:
    findings: list[Finding]  # each gap in the account is one, unless the user ignores its code
    account: Account
    is_strict: bool
    guesses: dict[str, object] = field(default_factory=dict)

    @property
    def checked(self) -> dict[str, int]:
        examined = self.account.examined
        return {noun: examined[noun] for noun in ("cluster", "root", "object", "release")}

    @property
    def unchecked(self) -> Counter[str]:
        """The gaps by their code, including the ignored codes."""
        reasons = (gap.reason for gap in self.account.gaps())
        return Counter(reason.code for reason in reasons if reason.severity != "error")

    @property
    def failed(self) -> bool:
        failing = ("error", "warning", "unchecked") if self.is_strict else ("error",)
        return any(finding.level in failing for finding in self.findings)


def check(
    repository: Repository, roots: Sequence[str], ignore: Sequence[str], *, strict: bool
) -> Report:
    """`ignore` and `strict` add to validate-app's options of those names."""
    settings, progress = repository.settings, repository.progress
    config = settings.config(VALIDATOR)
    ignored = {*config.ignore, *settings.config(VALIDATOR, ignore=" ".join(ignore)).ignore}

    def chosen() -> list[Cluster]:
        return repository.clusters_of(repository.select(roots))

    with Renderer(offline=settings.offline) as renderer:
        rendered = render_releases(
            repository, lambda: [b for c in chosen() for b in c.builds], renderer
        )
    if not (clusters := chosen()) and not repository.findings:
        folder = repository.workspace.repository
        message = f"{folder} has no Kubernetes objects; name the top of the repository"
        raise KrmError(message, code="empty-input")
    account = Account()
    for cluster in clusters:
        account.expect(coverage.subjects_of(cluster))

    outcomes: dict[Cluster, dict[Deployed, Outcome]] = {cluster: {} for cluster in clusters}
    installed: dict[ClusterId, dict[Deployed, Rendered]] = {cluster.id: {} for cluster in clusters}
    for each, outcome in rendered.items():
        if outcome is None:
            account.dismiss(coverage.release(each))
            continue
        outcomes[each.cluster][each] = outcome
        if isinstance(outcome, Rendered):
            installed.setdefault(each.target_cluster, {})[each] = outcome

    found: list[tuple[str | None, Result]] = []
    for cluster in counted(clusters, "Checking", progress):
        chart_objects = ChartObjects(installed.pop(cluster.id), cluster.objects, account)
        results = _check_cluster(cluster, outcomes[cluster], chart_objects, account)
        found += ((cluster.name, result) for result in results)
    for name, remote in installed.items():  # clusters that get releases but have no root
        chart_objects = ChartObjects(remote, (), account)
        found += ((str(name), result) for result in chart_objects.check((), settings))
    found += ((None, result) for result in coverage.record_files(repository, roots, account))

    gaps = list(account.gaps())
    found += ((gap.subject.cluster, gap.reason) for gap in gaps)
    unchecked = {gap.reason for gap in gaps if coverage.is_no_fault(gap.reason)}
    return Report(
        merged(found, ignored, unchecked), account, strict or config.strict, repository.guesses
    )


def _check_cluster(
    cluster: Cluster,
    outcomes: Mapping[Deployed, Outcome],
    chart_objects: ChartObjects,
    account: Account,
) -> list[Result]:
    results, settings = Results(), cluster.repository.settings
    completeness = check_roots(cluster, results, account)
    objects = without_duplicates(cluster, results)
    given = [*cluster.given, *chart_objects.crds, *chart_objects.referable]
    given += schemas_of(outcomes)
    # `chart_objects` checks the fields of a chart's objects, as strictly as its Helm would.
    of_charts = {item for item, build in cluster.build_of.items() if build.root.is_of_chart}
    found = [
        result
        for result in check_objects(cluster, objects, given, completeness, account)
        if not (result.item in of_charts and result.code in _FIELD_CODES)
    ]
    coverage.record_unread(cluster, outcomes, found, account)
    return [
        *with_helm_results([*found, *results], outcomes, account),
        *chart_objects.check(settings.given, settings),
    ]

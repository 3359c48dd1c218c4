"""The steps of a check: build every cluster, render its releases, and validate all of it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from krmfn.core.progress import counted
from krmfn.core.resource import Resource
from krmfn.core.results import Result, Results
from krmfn.errors import KrmError
from krmfn.kube.crds import CRD, defined_kind
from krmfn.kube.server.api_server import ApiServer
from krmfn.releases.rendered import Outcome, Rendered
from krmfn.releases.rendering import Renderer
from krmfn.repo.builds import Build
from krmfn.repo.chart_roots import render_releases
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.deployed import Deployed
from krmfn.repo.model import Cluster, Repository
from krmfn.repo.settings import VALIDATOR
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.check import coverage
from krmfn.workflows.check.charts import schemas_of, with_helm_results
from krmfn.workflows.check.crd_order import check_crds
from krmfn.workflows.check.needs import MissingObjects
from krmfn.workflows.check.objects import check_objects
from krmfn.workflows.check.rendered import ChartObjects
from krmfn.workflows.check.roots import check_roots, without_duplicates
from krmfn.workflows.check.server import FIELD_CODES, ClusterServer, answers_about, with_refusals
from krmfn.workflows.check.shared_objects import check_shared_objects
from krmfn.workflows.findings import Finding, merged
from krmfn.workflows.server_use import ServerUse, failure_of, is_other_version

_WITHOUT_SERVER = (
    "Kubernetes' own kinds, CEL rules and the APIs that charts ask about are not checked"
)


@dataclass(frozen=True)
class Report:
    findings: list[Finding]  # each gap in the account is one, unless the user ignores its code
    account: Account
    is_strict: bool
    guesses: dict[str, object] = field(default_factory=dict)
    server: ServerUse = field(default_factory=ServerUse)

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
    repository: Repository,
    roots: Sequence[str],
    ignore: Sequence[str],
    *,
    strict: bool,
    server: ApiServer | None = None,
) -> Report:
    """`ignore` and `strict` add to validate-app's options of those names."""
    settings, progress = repository.settings, repository.progress
    server = server or ApiServer(is_on=False)
    config = settings.config(VALIDATOR)
    ignored = {*config.ignore, *settings.config(VALIDATOR, ignore=" ".join(ignore)).ignore}

    def chosen() -> list[Cluster]:
        return repository.clusters_of(repository.select(roots))

    with Renderer(offline=settings.offline, server=server) as renderer:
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
    installed: dict[ClusterId, dict[Deployed, Outcome]] = {cluster.id: {} for cluster in clusters}
    for each, outcome in rendered.items():
        if outcome is None:
            account.dismiss(coverage.release(each))
        else:
            outcomes[each.cluster][each] = outcome
            installed.setdefault(each.target_cluster, {})[each] = outcome

    found: list[tuple[str | None, Result]] = []
    for cluster in counted(clusters, "Checking", progress):
        target = _Target(repository, cluster, installed.pop(cluster.id), server, account)
        found += ((cluster.name, each) for each in target.check(cluster, outcomes[cluster]))
    for name, remote in installed.items():  # clusters that get releases but have no root
        target = _Target(repository, None, remote, server, account)
        found += ((str(name), each) for each in target.check_installed({}, is_whole=False))
    coverage.record_files(repository, roots, account)
    if failure := failure_of(server):
        account.pass_over(Subject("API server", server), failure)

    gaps = list(account.gaps())
    found += ((gap.subject.cluster, gap.reason) for gap in gaps)
    unchecked = {gap.reason for gap in gaps if coverage.is_no_fault(gap.reason)}
    use = ServerUse.of(server, repository, _WITHOUT_SERVER)
    findings = merged(found, ignored, unchecked)
    made = (build for cluster in clusters for build in cluster.builds if build.root.made)
    makers = {item: build.root.declaration for build in made for item in build.applied}
    for finding in findings:
        finding.made_by = makers.get(finding.first.item) if finding.first.item else None
    return Report(findings, account, strict or config.strict, repository.guesses, use)


class _Target:
    """One cluster, with the releases that install into it. Git may have no root for it."""

    def __init__(
        self,
        repository: Repository,
        cluster: Cluster | None,
        installed: Mapping[Deployed, Outcome],
        server: ApiServer,
        account: Account,
    ) -> None:
        self._settings, self._installed, self._account = repository.settings, installed, account
        self._repository = repository
        self._rendered = {e: made for e, made in installed.items() if isinstance(made, Rendered)}
        objects = cluster.objects if cluster else []
        self._given = cluster.given if cluster else repository.settings.given
        self._charts = ChartObjects(self._rendered, objects, account)
        crds = [item for item in (*objects, *self._charts.crds) if item.kind == CRD]
        own = {defined_kind(crd.value) for crd in crds}
        crds += (i for i in self._given if i.kind == CRD and defined_kind(i.value) not in own)
        self._server = ClusterServer(
            server,
            (crd.value for crd in crds),
            repository.progress,
            is_other_version(server, repository),
        )

    def check(self, cluster: Cluster, outcomes: Mapping[Deployed, Outcome]) -> list[Result]:
        """`outcomes` are those of the releases that are among its own objects."""
        results, account = Results(), self._account
        completeness = check_roots(cluster, results, account)
        objects = without_duplicates(cluster, results)
        given = [*self._given, *self._charts.crds, *self._charts.referable, *schemas_of(outcomes)]
        answers = answers_about(cluster, self._server)
        # `ChartObjects` checks the fields of a chart's objects, as strictly as its Helm would.
        of_charts = {item for item, build in cluster.build_of.items() if build.root.is_of_chart}
        validated = (
            result
            for result in check_objects(cluster, objects, given, completeness, account, answers)
            if not (result.item in of_charts and result.code in FIELD_CODES)
        )
        found = list(with_refusals(validated, answers, self._server))
        coverage.record_unread(cluster, outcomes, found, account)
        from_git = {
            i: cluster.build_of[i] for i in objects if i not in of_charts and not i.is_local_config
        }
        return [
            *with_helm_results([*found, *results], outcomes, account),
            *self.check_installed(from_git, is_whole=completeness == "whole"),
        ]

    def check_installed(
        self, from_git: Mapping[Resource, Build], *, is_whole: bool
    ) -> Iterator[Result]:
        yield from self._charts.check(self._server, self._settings)
        yield from check_shared_objects(self._rendered, list(from_git))
        yield from check_crds(from_git, self._given, self._rendered)
        yield from MissingObjects(
            self._repository, from_git, self._given, self._installed, is_whole=is_whole
        ).results()

"""The steps of a check: build every cluster, render its releases, and validate all of it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from krmfn.core.progress import counted
from krmfn.core.results import Result, Results
from krmfn.errors import KrmError
from krmfn.releases.rendered import Outcome, Rendered
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.deployed import Deployed, releases_of, render
from krmfn.repo.model import Cluster, Repository
from krmfn.repo.settings import VALIDATOR
from krmfn.workflows.check.charts import schemas_of, with_helm_results
from krmfn.workflows.check.objects import check_objects
from krmfn.workflows.check.rendered import ChartObjects
from krmfn.workflows.check.roots import check_roots, subject_of, without_duplicates
from krmfn.workflows.findings import UNCHECKED, Finding, merged


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    checked: Mapping[str, int]  # clusters, roots, objects and releases
    unchecked: Mapping[str, int]  # a count for each code, including the ignored codes
    is_strict: bool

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
    clusters = repository.clusters_of(repository.select(roots))
    builds = [build for cluster in clusters for build in cluster.builds]
    if not builds and not repository.findings:
        folder = repository.workspace.repository
        message = f"{folder} has no Kubernetes objects; name the top of the repository"
        raise KrmError(message, code="empty-input")
    repository.builder.finish(builds, progress=progress)

    releases = [each for cluster in clusters for each in releases_of(cluster)]
    outcomes: dict[Cluster, dict[Deployed, Outcome]] = {cluster: {} for cluster in clusters}
    installed: dict[ClusterId, dict[Deployed, Rendered]] = {cluster.id: {} for cluster in clusters}
    for each, outcome in render(releases, offline=settings.offline, progress=progress).items():
        outcomes[each.cluster][each] = outcome
        if isinstance(outcome, Rendered):
            installed.setdefault(_target_cluster(each), {})[each] = outcome

    found: list[tuple[str | None, Result]] = []
    for cluster in counted(clusters, "Checking", progress):
        chart_objects = ChartObjects(installed.pop(cluster.id), cluster.objects)
        results = _check_cluster(repository, cluster, outcomes[cluster], chart_objects)
        found += ((cluster.name, result) for result in results)
    for name, remote in installed.items():  # clusters that get releases but have no root
        found += ((str(name), result) for result in ChartObjects(remote, ()).check((), settings))
    found += ((None, result) for result in _results_outside_clusters(repository))

    checked = Counter(
        cluster=len(clusters),
        root=sum(not build.fault for build in builds),
        object=sum(len(cluster.build_of) for cluster in clusters),
        release=sum(
            isinstance(outcome, Rendered) or outcome.would_fail
            for each in outcomes.values()
            for outcome in each.values()
        ),
    )
    unchecked = Counter(result.code for _, result in found if result.code in UNCHECKED)
    return Report(merged(found, ignored), checked, unchecked, strict or config.strict)


def _check_cluster(
    repository: Repository,
    cluster: Cluster,
    outcomes: Mapping[Deployed, Outcome],
    chart_objects: ChartObjects,
) -> list[Result]:
    results = Results()
    completeness = check_roots(repository, cluster, results)
    objects = without_duplicates(cluster, results)
    given = [*cluster.given, *chart_objects.crds, *chart_objects.referable]
    given += schemas_of(outcomes)
    found = list(check_objects(cluster, objects, given, completeness))
    # If both report a malformed Kustomization, keep validate-app's result, which is more precise.
    malformed = {(result.code, result.item) for result in found if result.code == "invalid-object"}
    found += (result for result in results if (result.code, result.item) not in malformed)
    settings = repository.settings
    return [*with_helm_results(found, outcomes), *chart_objects.check(settings.given, settings)]


def _target_cluster(each: Deployed) -> ClusterId:
    """The cluster that a release installs into."""
    remote = each.release.cluster
    return each.cluster.id.through(remote.namespace, remote.name) if remote else each.cluster.id


def _results_outside_clusters(repository: Repository) -> Iterator[Result]:
    """Files that cannot be read, and Flux Kustomizations that no cluster has."""
    deployed_ids = {
        item.id for build in repository.builds if build.output.is_known for item in build.applied
    }
    for result in repository.findings:
        about = subject_of(result)
        if not about or about.id not in deployed_ids:
            yield result.cause or result

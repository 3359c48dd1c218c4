"""One run: build every cluster, render its releases, and put all of it to the rules."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from krmfn.core.progress import Progress, counted, silent
from krmfn.core.resource import Resource
from krmfn.core.results import Result, Results
from krmfn.errors import KrmError
from krmfn.releases.rendered import Outcome, Rendered
from krmfn.repo.deployed import Deployed, releases_of, render
from krmfn.repo.model import Cluster, Repository
from krmfn.workflows.check.charts import schemas_of, with_verdicts
from krmfn.workflows.check.findings import UNCHECKED, Finding, merged
from krmfn.workflows.check.objects import check_objects
from krmfn.workflows.check.rendered import Installed
from krmfn.workflows.check.roots import check_roots, once_each, subject_of
from krmfn.workflows.check.settings import Settings


@dataclass(frozen=True)
class Request:
    folder: Path
    settings: Settings
    given: Sequence[Resource] = ()
    roots: Sequence[str] = ()
    offline: bool = False
    kube_version: str = ""


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    checked: Mapping[str, int]  # clusters, roots, objects and releases
    unchecked: Mapping[str, int]  # by code, also one that is ignored
    is_strict: bool

    @property
    def failed(self) -> bool:
        failing = ("error", "warning", "unchecked") if self.is_strict else ("error",)
        return any(finding.level in failing for finding in self.findings)


def check(request: Request, progress: Progress = silent) -> Report:
    settings, given, offline = request.settings, request.given, request.offline
    repository = Repository(
        request.folder, given, variables=settings.variables, offline=offline, progress=progress
    )
    clusters = repository.clusters_of(repository.select(request.roots))
    builds = [build for cluster in clusters for build in cluster.builds]
    if not builds and not repository.findings:
        message = f"{request.folder} has no Kubernetes objects; name the top of the repository"
        raise KrmError(message, code="empty-input")
    repository.builder.finish(builds, progress=progress)

    releases = [
        replace(each, job=each.job._replace(kube_version=request.kube_version))
        for cluster in clusters
        for each in releases_of(cluster, given, settings.platform)
    ]
    outcomes: dict[Cluster, dict[Deployed, Outcome]] = {cluster: {} for cluster in clusters}
    installed: dict[str, dict[Deployed, Rendered]] = {cluster.name: {} for cluster in clusters}
    for each, outcome in render(releases, offline=offline, progress=progress).items():
        outcomes[each.cluster][each] = outcome
        if isinstance(outcome, Rendered):
            installed.setdefault(_target(each), {})[each] = outcome

    found: list[tuple[str | None, Result]] = []
    for cluster in counted(clusters, "Checking", progress):
        brought = Installed(installed.pop(cluster.name), cluster.objects)
        results = _check_cluster(repository, cluster, outcomes[cluster], brought, request)
        found += ((cluster.name, result) for result in results)
    for name, remote in installed.items():  # clusters that get releases, and no root
        found += ((name, result) for result in Installed(remote, ()).check((), settings))
    found += ((None, result) for result in _of_no_cluster(repository))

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
    return Report(merged(found, settings.ignored), checked, unchecked, settings.strict)


def _check_cluster(
    repository: Repository,
    cluster: Cluster,
    outcomes: Mapping[Deployed, Outcome],
    installed: Installed,
    request: Request,
) -> list[Result]:
    results = Results()
    sight = check_roots(repository, cluster, results)
    objects = once_each(cluster, results)
    given = [*cluster.resources(request.given).given, *installed.crds, *installed.others]
    given += schemas_of(outcomes)
    found = list(check_objects(cluster, objects, given, sight, request.settings))
    # A Kustomization that the model cannot read is one that validate-app describes better.
    malformed = {(result.code, result.item) for result in found if result.code == "invalid-object"}
    found += (result for result in results if (result.code, result.item) not in malformed)
    return [*with_verdicts(found, outcomes), *installed.check(request.given, request.settings)]


def _target(each: Deployed) -> str:
    """The cluster that a release goes to, as the model would name it."""
    remote = each.release.cluster
    return each.cluster.name + (f" via {remote.namespace}/{remote.name}" if remote else "")


def _of_no_cluster(repository: Repository) -> Iterator[Result]:
    """Files that cannot be read, and Flux Kustomizations that no cluster has."""
    held = {
        item.id for build in repository.builds if build.output.is_known for item in build.applied
    }
    for result in repository.findings:
        about = subject_of(result)
        if not about or about.id not in held:
            yield result.cause or result

"""Rendering releases as their clusters would: each chart sees the CRDs that the others bring."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from krmfn.core.progress import Progress, silent
from krmfn.core.results import listed
from krmfn.core.variables import placeholders
from krmfn.helm.versions import satisfies
from krmfn.kube.crds import CRD, CRD_GROUP, defined_kind, served_apis
from krmfn.kube.manifests import Object
from krmfn.releases.rendered import Outcome, Rendered, Unrendered
from krmfn.releases.rendering import Job, Renderer
from krmfn.releases.view import is_release
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.deployed import Deployed, releases_of
from krmfn.repo.flux_search import Place
from krmfn.repo.model import Repository


class ClusterCrds:
    """The CRDs of one cluster. This builds its roots, and renders the releases not yet `known`."""

    def __init__(
        self,
        repository: Repository,
        target: ClusterId,
        renderer: Renderer,
        known: Mapping[Deployed, Outcome],
    ) -> None:
        self._written: list[Object] = []
        self._charts: dict[Place, Rendered] = {}
        outcomes = {e: found for e, found in known.items() if e.cluster.repository is repository}
        places = {each.place for each in outcomes}
        for cluster in (each for each in repository.clusters if each.id.leads_to(target)):
            if cluster.id == target:
                crds = cluster.resources().in_view(CRD, group=CRD_GROUP)
                self._written += (crd.value for crd in crds)
            if any(is_release(i) and (cluster.id, i.id) not in places for i in cluster.objects):
                others = (e for e in releases_of(cluster) if e.target_cluster == target)
                jobs = {e: e.job for e in others if not (e.place in places or e.is_handed_over)}
                outcomes |= _rendered(jobs, renderer, repository.progress)
        for each, outcome in outcomes.items():
            if each.target_cluster == target and isinstance(outcome, Rendered):
                self._charts[each.place] = outcome

    def of_groups(
        self, is_wanted: Callable[[str], bool], asking: Deployed | None = None
    ) -> Iterator[Object]:
        """The release that is `asking` does not see those of its own templates, as at install."""
        yield from (crd for crd in self._written if is_wanted(defined_kind(crd)[0]))
        for place, rendered in self._charts.items():
            yield from rendered.definitions(
                is_wanted, templated=not asking or asking.place != place
            )


def render(
    releases: Sequence[Deployed],
    renderer: Renderer,
    progress: Progress = silent,
    *,
    verbatim: bool = False,
) -> dict[Deployed, Outcome]:
    """Render the releases in one batch, even if they are from several clusters or repositories."""

    def rendered(jobs: Mapping[Deployed, Job]) -> dict[Deployed, Outcome]:
        return _rendered(jobs, renderer, progress, verbatim)

    outcomes = rendered({each: each.job for each in releases})
    jobs = dict(_with_more_apis(outcomes, renderer))
    outcomes |= rendered(jobs)
    for each, probe in rendered(dict(_with_any_api(outcomes, jobs))).items():
        if isinstance(probe, Rendered):
            need = "an API that no CRD in view serves"
            outcomes[each] = _with_possible_cause(outcomes[each], need)
    for each, outcome in outcomes.items():
        if outcome.files and not each.release.installation and each.job.context.flux.is_assumed:
            each.cluster.repository.assumes_flux = True
    assumed = renderer.assumed_kube_version
    return {
        each: _with_possible_cause(outcome, _missing_cluster_data(each, outcome, assumed))
        for each, outcome in outcomes.items()
    }


def _rendered(
    jobs: Mapping[Deployed, Job], renderer: Renderer, progress: Progress, verbatim: bool = False
) -> dict[Deployed, Outcome]:
    found = renderer.render(list(jobs.values()), progress, verbatim=verbatim)
    return dict(zip(jobs, found, strict=True))


def _with_more_apis(
    outcomes: Mapping[Deployed, Outcome], renderer: Renderer
) -> Iterator[tuple[Deployed, Job]]:
    """Jobs that render a chart again, if it asks about an API that another chart brings."""

    @cache
    def crds_of(repository: Repository, target: ClusterId) -> ClusterCrds:
        return ClusterCrds(repository, target, renderer, outcomes)

    for each, outcome in outcomes.items():
        if outcome.asked.is_any_custom:
            crds = crds_of(each.cluster.repository, each.target_cluster)
            brought = served_apis(crds.of_groups(cache(outcome.asked.includes), each))
            if not set(brought).issubset(each.job.api_versions):
                yield each, _with_apis(each.job, brought)


def _with_any_api(
    outcomes: Mapping[Deployed, Outcome], jobs: Mapping[Deployed, Job]
) -> Iterator[tuple[Deployed, Job]]:
    """Jobs that retry failed charts with every API that their templates check for."""
    for each, outcome in outcomes.items():
        job, asked = jobs.get(each, each.job), outcome.asked.names
        has_failed = isinstance(outcome, Unrendered) and outcome.reason == "template-failed"
        if has_failed and not asked.issubset(job.api_versions):
            yield each, _with_apis(job, tuple(asked))


def _with_apis(job: Job, apis: Sequence[str]) -> Job:
    return job._replace(api_versions=tuple(sorted({*job.api_versions, *apis})))


def _missing_cluster_data(deployed: Deployed, outcome: Outcome, kube_version: str) -> str | None:
    """Describe the cluster data whose absence may explain why Helm failed, or return None."""
    if isinstance(outcome, Rendered) or not outcome.would_fail or not (chart := outcome.files):
        return None
    used = {each.name for each in placeholders(str(deployed.release.effective.values))}
    roots = [build.root for build in deployed.cluster.builds if build.root.substitutes]
    if names := [name for name in sorted(used) if any(root.is_unknown(name) for root in roots)]:
        return f"the value of {listed(names)}, which is not in view"
    if outcome.reason != "template-failed":
        return None
    wanted = str(chart.described("kubeVersion") or "")
    if wanted and not deployed.job.kube_version and not satisfies(kube_version, wanted):
        return f"your cluster's version in place of the assumed {kube_version}"
    if outcome.failed_at_lookup:
        return "an object that it looks up in the cluster"
    return None


def _with_possible_cause(outcome: Outcome, need: str | None) -> Outcome:
    if isinstance(outcome, Rendered) or not need:
        return outcome
    return replace(
        outcome, reason="layer-unknown", message=f"{outcome.message}. It may need {need}"
    )

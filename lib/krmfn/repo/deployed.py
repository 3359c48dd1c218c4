"""From a repository's clusters to the manifests that Helm makes of their releases."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from krmfn.core import annotations
from krmfn.core.progress import Progress, silent
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.core.variables import placeholders
from krmfn.flux import sources
from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm.versions import satisfies
from krmfn.kube.crds import CRD, CRD_GROUP, served_apis
from krmfn.releases.rendered import Outcome, Rendered, Unrendered
from krmfn.releases.rendering import ASSUMED_KUBE_VERSION, Context, Job, Renderer
from krmfn.releases.view import Release, ReleaseReader, is_release, successors
from krmfn.repo.builds import Build
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.flux_search import Place
from krmfn.repo.model import Cluster

_CLUSTER = annotations.PREFIX + "cluster"
_ASKED_API = re.compile(rb'APIVersions\.Has\s+"([\w./-]+)"')


@dataclass(frozen=True, eq=False)
class Deployed:
    """A release that runs. A variable from a Secret is its placeholder, except in `private`."""

    cluster: Cluster
    item: Resource  # one of the cluster's objects
    job: Job
    private_resources: ResourceList
    is_handed_over: bool = False  # an App whose release a HelmRelease has taken over

    @property
    def release(self) -> Release:
        return self.job.release

    @property
    def private(self) -> Release:
        """With the values of Secrets' variables. It is for comparing, so never print any of it."""
        return self.job.private or self.job.release

    @property
    def build(self) -> Build:
        return self.cluster.build_of[self.item]

    @property
    def place(self) -> Place:
        return self.cluster.id, self.item.id

    @property
    def target_cluster(self) -> ClusterId:
        """The cluster that it installs into."""
        remote = self.release.cluster
        return self.cluster.id.through(remote.namespace, remote.name) if remote else self.cluster.id


def releases_of(cluster: Cluster) -> list[Deployed]:
    """The cluster's releases that can be read."""
    settings = cluster.repository.settings
    options, kube_version = settings.platform, settings.repository.kube_version or ""
    public, private = {}, {}
    for item, filled in _with_secret_variables(cluster):
        cluster_id = cluster.target_of(item)
        private[item] = with_cluster(filled, cluster_id)
        public[item] = private[item] if filled is item else _public(item, filled, cluster_id)
    beside = cluster.given
    resources = ResourceList(public.values(), given=[*beside, *_unseen_sources(cluster)])
    items = [item for item in public if is_release(item) and not item.is_local_config]
    releases = _read(items, public, resources, options)
    private_resources, private_releases = resources, {}
    if private != public:
        private_resources = ResourceList(private.values(), given=resources.given)
        private_releases = _read(items, private, private_resources, options)
    handed_over = successors(releases.values())
    context = Context(
        resources, cluster.repository.sources.chart_files, settings.repository.flux_version
    )
    apis = served_apis(crd.value for crd in resources.in_view(CRD, group=CRD_GROUP))
    found = []
    for item, release in releases.items():
        job = Job(release, context, kube_version, () if release.cluster else apis)
        job = job._replace(private=private_releases.get(item))
        found.append(Deployed(cluster, item, job, private_resources, release in handed_over))
    return found


def render(
    releases: Sequence[Deployed],
    renderer: Renderer,
    progress: Progress = silent,
    *,
    verbatim: bool = False,
) -> dict[Deployed, Outcome]:
    """Render the releases in one batch, even if they are from several clusters or repositories."""

    def rendered(jobs: Mapping[Deployed, Job]) -> dict[Deployed, Outcome]:
        found = renderer.render(list(jobs.values()), progress, verbatim=verbatim)
        return dict(zip(jobs, found, strict=True))

    outcomes = rendered({each: each.job for each in releases})
    outcomes |= rendered(dict(_with_more_apis(outcomes)))
    for each, probe in rendered(dict(_with_any_api(outcomes))).items():
        if isinstance(probe, Rendered):
            need = "an API that no CRD in view serves"
            outcomes[each] = _with_possible_cause(outcomes[each], need)
    for each, outcome in outcomes.items():
        if outcome.files and not each.release.installation and each.job.context.flux.is_assumed:
            each.cluster.repository.assumes_flux = True
    return {
        each: _with_possible_cause(outcome, _missing_cluster_data(each, outcome))
        for each, outcome in outcomes.items()
    }


def with_cluster(app: Resource, cluster_id: str | None) -> Resource:
    """A copy that names this cluster, for a remote App that does not name its own."""
    if not cluster_id or _CLUSTER in app.annotations:
        return app
    metadata = app.value["metadata"] | {"annotations": {**app.annotations, _CLUSTER: cluster_id}}
    copy = Resource.from_value(app.value | {"metadata": metadata})
    copy._trace = app._trace
    return copy


def _with_secret_variables(cluster: Cluster) -> Iterator[tuple[Resource, Resource]]:
    """Each object of the cluster, and the same with the variables from Secrets filled in."""
    for build in dict.fromkeys(cluster.build_of.values()):
        filled = build.applied
        if any(build.root.secret_variables.values()):
            filled = build.substituted(Results(), show_secrets=True)
        yield from zip(build.applied, filled, strict=True)


def _public(item: Resource, filled: Resource, cluster_id: str | None) -> Resource:
    """Fill secret variables into a Secret's content only: repository logins need them there."""
    if item.kind != "Secret":
        return with_cluster(item, cluster_id)
    secret = Resource.from_value(filled.value | {"metadata": item.value["metadata"]})
    secret._trace = item._trace
    return secret


def _read(
    items: Sequence[Resource],
    versions: Mapping[Resource, Resource],
    resources: ResourceList,
    options: PlatformOptions,
) -> dict[Resource, Release]:
    originals = {versions[item]: item for item in items}
    releases = ReleaseReader(resources, options).read_quietly(originals)
    return {originals[release.item]: release for release in releases}


def _unseen_sources(cluster: Cluster) -> Iterator[Resource]:
    """A stand-in for each GitRepository of this repository that git does not hold."""
    seen = {item.id for item in (*cluster.objects, *cluster.given) if item.group == sources.GROUP}
    for name in sorted(cluster.repository.sources.here.keys() - seen):
        if name.kind == sources.GIT_REPOSITORY:
            metadata = {"name": name.name, "namespace": name.namespace}
            value = {"apiVersion": sources.API_VERSION, "kind": name.kind, "metadata": metadata}
            yield Resource.from_value(value)


def _may_lack_api(outcome: Outcome) -> bool:
    has_failed = isinstance(outcome, Unrendered) and outcome.reason == "template-failed"
    return has_failed and outcome.files is not None and ".Capabilities" in outcome.files.words


def _with_more_apis(outcomes: Mapping[Deployed, Outcome]) -> Iterator[tuple[Deployed, Job]]:
    """Jobs that retry failed charts with the APIs of the CRDs that other charts install."""
    brought: dict[object, tuple[str, ...]] = {}
    for each, outcome in outcomes.items():
        if _may_lack_api(outcome):
            if (target := (each.cluster, each.release.cluster)) not in brought:
                brought[target] = served_apis(
                    crd
                    for other, rendered in outcomes.items()
                    if isinstance(rendered, Rendered)
                    and (other.cluster, other.release.cluster) == target
                    for crd in rendered.definitions()
                )
            apis = tuple(sorted({*each.job.api_versions, *brought[target]}))
            if apis != each.job.api_versions:
                yield each, each.job._replace(api_versions=apis)


def _with_any_api(outcomes: Mapping[Deployed, Outcome]) -> Iterator[tuple[Deployed, Job]]:
    """Jobs that retry failed charts with every API that their templates check for."""
    for each, outcome in outcomes.items():
        if outcome.files and _may_lack_api(outcome):
            texts = (text for _, text in outcome.files.with_subcharts())
            asked = {api.decode() for text in texts for api in _ASKED_API.findall(text)}
            if not asked.issubset(each.job.api_versions):
                apis = tuple(sorted(asked.union(each.job.api_versions)))
                yield each, each.job._replace(api_versions=apis)


def _missing_cluster_data(deployed: Deployed, outcome: Outcome) -> str | None:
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
    if wanted and not deployed.job.kube_version and not satisfies(ASSUMED_KUBE_VERSION, wanted):
        return f"your cluster's version in place of the assumed {ASSUMED_KUBE_VERSION}"
    if outcome.failed_at_lookup:
        return "an object that it looks up in the cluster"
    return None


def _with_possible_cause(outcome: Outcome, need: str | None) -> Outcome:
    if isinstance(outcome, Rendered) or not need:
        return outcome
    return replace(
        outcome, reason="layer-unknown", message=f"{outcome.message}. It may need {need}"
    )

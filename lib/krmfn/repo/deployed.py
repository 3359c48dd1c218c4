"""The releases of a repository's cluster, each with what is needed to render it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.flux import sources
from krmfn.giantswarm.handover import was_app
from krmfn.giantswarm.options import PlatformOptions
from krmfn.kube.crds import CRD, CRD_GROUP, served_apis
from krmfn.kube.server.questions import Sender
from krmfn.releases.rendering import Context, Job
from krmfn.releases.view import Release, ReleaseReader, is_release, successors
from krmfn.repo.builds import Build
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.flux_search import Place
from krmfn.repo.model import Cluster

_CLUSTER = annotations.PREFIX + "cluster"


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

    @property
    def namespace(self) -> str:
        """The namespace of its objects that name none."""
        return self.release.identity.target_namespace or "default"

    def sender(self, *, is_upgrade: bool = False) -> Sender:
        """How its Helm sends objects. An upgrade keeps the method of the install by default."""
        item, flux = self.item, self.job.context.flux
        is_server_side = item.get("spec.install.serverSideApply", flux.applies_server_side)
        if is_upgrade:
            stated = item.get("spec.upgrade.serverSideApply")
            is_kept = is_server_side and not was_app(item) and stated != "disabled"
            is_server_side = stated == "enabled" or is_kept
        is_helm_4 = flux.helm > 3 and not self.release.installation
        return "helm-server-side" if is_helm_4 and is_server_side else "helm-client-side"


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

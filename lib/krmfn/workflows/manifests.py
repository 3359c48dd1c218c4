"""From a repository's clusters to the manifests that Helm makes of their releases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from krmfn.core.progress import Progress, silent
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.core.variables import placeholders
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.options import PlatformOptions
from krmfn.releases.rendered import Outcome, Rendered, Unrendered
from krmfn.releases.rendering import Context, Job, Renderer
from krmfn.releases.view import Release, ReleaseReader, successors
from krmfn.repo.builds import Build
from krmfn.repo.model import Cluster
from krmfn.repo.sources import GIT

CRD, CRD_GROUP = "CustomResourceDefinition", "apiextensions.k8s.io"

_RELEASES = ((apps.GROUP, apps.KIND), (helmrelease.GROUP, helmrelease.KIND))


@dataclass(frozen=True, eq=False)
class Deployed:
    """A release that runs. Name it by `item`: the objects of `job` hold Secrets' variables."""

    cluster: Cluster
    item: Resource  # one of the cluster's objects
    job: Job

    @property
    def release(self) -> Release:
        return self.job.release

    @property
    def build(self) -> Build:
        return self.cluster.build_of[self.item]


def releases_of(
    cluster: Cluster, given: Sequence[Resource] = (), options: PlatformOptions | None = None
) -> list[Deployed]:
    """Without those that cannot be read, and the Apps that have let go of their release."""
    applied = dict(_with_secrets(cluster))
    resources = ResourceList(applied, given=[*cluster.resources(given).given])
    checkouts = _checkouts(cluster, resources)
    resources = ResourceList(applied, given=[*resources.given, *checkouts])
    secrets = {text for build in cluster.builds for text in build.root.secret_variables.values()}
    context = Context(resources, checkouts.get, [text for text in secrets if text])

    items = (item for item in applied if (item.group, item.kind) in _RELEASES)
    reader = ReleaseReader(resources, options or PlatformOptions())
    releases = reader.read_quietly(item for item in items if not item.is_local_config)
    handed_over = successors(releases)
    apis = _served(crd.value for crd in resources.in_view(CRD, group=CRD_GROUP))
    return [
        Deployed(cluster, applied[each.item], Job(each, context, "", () if each.cluster else apis))
        for each in releases
        if each not in handed_over
    ]


def render(
    releases: Sequence[Deployed],
    *,
    offline: bool = False,
    progress: Progress = silent,
    verbatim: bool = False,
) -> dict[Deployed, Outcome]:
    """All at once, whichever clusters and repositories they are of."""
    with Renderer(offline=offline) as renderer:

        def rendered(jobs: Mapping[Deployed, Job]) -> dict[Deployed, Outcome]:
            found = renderer.render(list(jobs.values()), progress, verbatim=verbatim)
            return dict(zip(jobs, found, strict=True))

        outcomes = rendered({each: each.job for each in releases})
        outcomes |= rendered(dict(_with_more_apis(outcomes)))
    return {each: _allowing_for_variables(each, outcome) for each, outcome in outcomes.items()}


def crds_of(rendered: Rendered) -> list[dict[str, Any]]:
    """From the chart's crds folders, and from its templates."""
    every = (*rendered.crds, *rendered.objects, *rendered.hooks)
    return [each.value for each in every if each.value.get("kind") == CRD]


def _with_secrets(cluster: Cluster) -> Iterator[tuple[Resource, Resource]]:
    """Each object with the variables from Secrets filled in, and without."""
    for build in dict.fromkeys(cluster.build_of.values()):
        filled = build.applied
        if any(build.root.secret_variables.values()):
            filled = build.substituted(Results(), show_secrets=True)
        yield from zip(filled, build.applied, strict=True)


def _checkouts(cluster: Cluster, resources: ResourceList) -> dict[Resource, Path]:
    """The GitRepositories that roots come from, with a stand-in for one that git does not hold."""
    found: dict[tuple[str, str], Path] = {}
    for build in cluster.builds:
        root = build.root
        if root.flux and root.declaration and (source := root.flux.source_ref).kind == GIT:
            namespace = source.namespace or root.declaration.namespace
            found[source.name, namespace] = build.builder.workspace.repository
    checkouts = {}
    for (name, namespace), folder in found.items():
        metadata = {"name": name, "namespace": namespace}
        stand_in = {"apiVersion": sources.API_VERSION, "kind": GIT, "metadata": metadata}
        item = resources.find(GIT, name, namespace, group=sources.GROUP)
        checkouts[item or Resource.from_value(stand_in)] = folder
    return checkouts


def _served(crds: Iterable[Mapping[str, Any]]) -> tuple[str, ...]:
    """What a chart sees in .Capabilities.APIVersions."""
    found = set()
    for crd in crds:
        try:
            spec = crd["spec"]
            for version in filter(lambda each: each["served"], spec["versions"]):
                api = f"{spec['group']}/{version['name']}"
                found |= {api, f"{api}/{spec['names']['kind']}"}
        except (LookupError, TypeError):
            continue
    return tuple(sorted(found))


def _with_more_apis(outcomes: Mapping[Deployed, Outcome]) -> Iterator[tuple[Deployed, Job]]:
    """A chart may refuse to render without an API that another chart brings."""
    brought: dict[object, tuple[str, ...]] = {}
    for each, outcome in outcomes.items():
        if isinstance(outcome, Unrendered) and outcome.reason == "template-failed":
            if (target := (each.cluster, each.release.cluster)) not in brought:
                brought[target] = _served(
                    crd
                    for other, rendered in outcomes.items()
                    if isinstance(rendered, Rendered)
                    and (other.cluster, other.release.cluster) == target
                    for crd in crds_of(rendered)
                )
            apis = tuple(sorted({*each.job.api_versions, *brought[target]}))
            if apis != each.job.api_versions:
                yield each, each.job._replace(api_versions=apis)


def _allowing_for_variables(deployed: Deployed, outcome: Outcome) -> Outcome:
    """Helm may have failed only on a `${name}` that stands for a value which is not known."""
    if isinstance(outcome, Rendered) or outcome.reason not in (
        "schema-rejected",
        "template-failed",
    ):
        return outcome
    names = {each.name for each in placeholders(str(deployed.release.effective.values))}
    roots = [build.root for build in deployed.cluster.builds if build.root.substitutes]
    unknown = [
        name
        for name in sorted(names)
        if any(
            root.value_of(name) is None and not root.secret_variables.get(name) for root in roots
        )
    ]
    if not unknown:
        return outcome
    message = f"{outcome.message}. It may need the value of {listed(unknown)}, which is not in view"
    return Unrendered("layer-unknown", message)

"""From a repository's clusters to the manifests that Helm makes of their releases."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from krmfn.core import annotations, cache
from krmfn.core.progress import Progress, silent
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.core.variables import placeholders, substitute
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm.values.layers import lookup
from krmfn.helm.versions import satisfies
from krmfn.releases.rendered import Outcome, Rendered, Unrendered
from krmfn.releases.rendering import ASSUMED_KUBE_VERSION, Context, Job, Renderer
from krmfn.releases.view import Release, ReleaseReader, successors
from krmfn.repo.builds import Build
from krmfn.repo.cluster_clues import lacks_cluster
from krmfn.repo.model import Cluster
from krmfn.repo.root import Root
from krmfn.repo.sources import GIT

CRD, CRD_GROUP = "CustomResourceDefinition", "apiextensions.k8s.io"

_CACHE = "crds-1"
_CLUSTER = annotations.PREFIX + "cluster"
_ASKED_API = re.compile(rb'APIVersions\.Has\s+"([\w./-]+)"')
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
    cluster: Cluster,
    given: Sequence[Resource] = (),
    options: PlatformOptions | None = None,
    *,
    with_handed_over: bool = False,
) -> list[Deployed]:
    """Without those that cannot be read, nor as a rule the Apps that have let go of theirs."""
    options = options or PlatformOptions()
    applied = {
        with_cluster(item, _cluster_id(original, cluster, options)): original
        for item, original in _with_secrets(cluster)
    }
    resources = ResourceList(applied, given=[*cluster.resources(given).given])
    checkouts = _checkouts(cluster, resources)
    resources = ResourceList(applied, given=[*resources.given, *checkouts])
    secrets = {text for build in cluster.builds for text in build.root.secret_variables.values()}
    context = Context(resources, checkouts.get, [text for text in secrets if text])

    items = (item for item in applied if (item.group, item.kind) in _RELEASES)
    reader = ReleaseReader(resources, options)
    releases = reader.read_quietly(item for item in items if not item.is_local_config)
    handed_over = {} if with_handed_over else successors(releases)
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
        for each, probe in rendered(dict(_with_any_api(outcomes))).items():
            if isinstance(probe, Rendered):
                outcomes[each] = _excused(outcomes[each], "an API that no CRD in view serves")
    return {
        each: _excused(outcome, _unknown_to(each, outcome)) for each, outcome in outcomes.items()
    }


def _cluster_id(item: Resource, cluster: Cluster, options: PlatformOptions) -> str | None:
    """The option may be a placeholder, which each root fills in for itself."""
    if not (options.cluster and lacks_cluster(item)):
        return cluster.assumed_cluster(item)
    return substitute(options.cluster, cluster.build_of[item].root.variables)


def with_cluster(app: Resource, cluster_id: str | None) -> Resource:
    """A copy that names this cluster, for a remote App that does not name its own."""
    if not cluster_id or _CLUSTER in app.annotations:
        return app
    metadata = app.value["metadata"] | {"annotations": {**app.annotations, _CLUSTER: cluster_id}}
    copy = Resource.from_value(app.value | {"metadata": metadata})
    copy._trace = app._trace
    return copy


def is_unknown(variable: str, root: Root) -> bool:
    """Whether it may have a value that cannot be read here."""
    return root.value_of(variable) is None and root.secret_variables.get(variable) is None


def crds_of(
    rendered: Rendered, kinds: Collection[tuple[str, str]] | None = None
) -> list[dict[str, Any]]:
    """From the chart's crds folders and templates: all, or those for these groups and kinds."""
    values = [each.value for each in (*rendered.objects, *rendered.hooks)]
    text = rendered.crd_text
    if text and (
        kinds is None or any(group and group in text and kind in text for group, kind in kinds)
    ):
        values += _in_crds_folders(rendered)
    crds = (value for value in values if value.get("kind") == CRD)
    return [crd for crd in crds if kinds is None or _defined_by(crd) in kinds]


def _in_crds_folders(rendered: Rendered) -> list[dict[str, Any]]:
    """They run to megabytes of YAML, and no value has any effect on them."""
    key = cache.key_of(rendered.crd_text)
    if (stored := cache.load(_CACHE, key)) is None:
        stored = json.dumps([each.value for each in rendered.crds if each.id.kind == CRD]).encode()
        cache.store(_CACHE, key, stored)
    crds: list[dict[str, Any]] = json.loads(stored)
    return crds


def _defined_by(crd: dict[str, Any]) -> tuple[str, str]:
    return str(lookup(crd, ("spec", "group"))), str(lookup(crd, ("spec", "names", "kind")))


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


def _may_lack_api(outcome: Outcome) -> bool:
    has_failed = isinstance(outcome, Unrendered) and outcome.reason == "template-failed"
    return has_failed and outcome.files is not None and ".Capabilities" in outcome.files.words


def _with_more_apis(outcomes: Mapping[Deployed, Outcome]) -> Iterator[tuple[Deployed, Job]]:
    """A chart may refuse to render without an API that another chart brings."""
    brought: dict[object, tuple[str, ...]] = {}
    for each, outcome in outcomes.items():
        if _may_lack_api(outcome):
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


def _with_any_api(outcomes: Mapping[Deployed, Outcome]) -> Iterator[tuple[Deployed, Job]]:
    """Each chart that failed, with every API that it asks about."""
    for each, outcome in outcomes.items():
        if outcome.files and _may_lack_api(outcome):
            texts = (text for _, text in outcome.files.with_subcharts())
            asked = {api.decode() for text in texts for api in _ASKED_API.findall(text)}
            if not asked.issubset(each.job.api_versions):
                apis = tuple(sorted(asked.union(each.job.api_versions)))
                yield each, each.job._replace(api_versions=apis)


def _unknown_to(deployed: Deployed, outcome: Outcome) -> str | None:
    """What only the cluster knows, and for lack of which Helm may have failed."""
    if isinstance(outcome, Rendered) or not outcome.would_fail or not (chart := outcome.files):
        return None
    used = {each.name for each in placeholders(str(deployed.release.effective.values))}
    roots = [build.root for build in deployed.cluster.builds if build.root.substitutes]
    if names := [name for name in sorted(used) if any(is_unknown(name, root) for root in roots)]:
        return f"the value of {listed(names)}, which is not in view"
    if outcome.reason != "template-failed":
        return None
    wanted = str(chart.described("kubeVersion") or "")
    if wanted and not deployed.job.kube_version and not satisfies(ASSUMED_KUBE_VERSION, wanted):
        return f"your cluster's version in place of the assumed {ASSUMED_KUBE_VERSION}"
    if outcome.failed_at_lookup:
        return "an object that it looks up in the cluster"
    return None


def _excused(outcome: Outcome, need: str | None) -> Outcome:
    if isinstance(outcome, Rendered) or not need:
        return outcome
    return replace(
        outcome, reason="layer-unknown", message=f"{outcome.message}. It may need {need}"
    )

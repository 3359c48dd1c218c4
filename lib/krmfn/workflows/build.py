"""What Flux would apply for each root, and what Helm would install for its releases."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from krmfn.core import annotations
from krmfn.core.packages import KUSTOMIZE_GROUP
from krmfn.core.positions import Location
from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.errors import Position
from krmfn.flux.kustomization import OWNER_NAME, OWNER_NAMESPACE
from krmfn.helm.values.layers import describe_gaps
from krmfn.kube.manifests import with_metadata
from krmfn.kube.secrets import masked
from krmfn.kube.server.api_server import ApiServer
from krmfn.releases.rendered import Unrendered
from krmfn.releases.rendering import Renderer
from krmfn.repo.builds import ORIGIN, Build
from krmfn.repo.chart_roots import render_releases
from krmfn.repo.cluster_rendering import render
from krmfn.repo.model import Repository
from krmfn.workflows.server_use import why_apis_assumed


class Applied(NamedTuple):
    value: dict[str, Any]
    places: Callable[[], list[Position]]  # where it is written, and then each patch to it


def applied_objects(build: Build, *, show_secrets: bool) -> Iterator[Applied]:
    """The objects that Flux applies, with the labels and annotations that it and kustomize add."""
    declaration = build.root.declaration
    owner = (
        {OWNER_NAME: declaration.name, OWNER_NAMESPACE: declaration.namespace}
        if declaration and build.root.flux
        else {}
    )
    objects = build.substituted(Results(), show_secrets=True) if show_secrets else build.applied
    for item, applied, origin in zip(build.items, objects, build.origin_notes, strict=True):
        if applied.is_local_config or _is_kustomize_config(applied):
            continue
        value = with_metadata(applied.value, "labels", owner)
        value = with_metadata(value, "annotations", {ORIGIN: origin} if origin else {})
        yield Applied(value if show_secrets else _redacted(value), partial(_places, build, item))


def _places(build: Build, item: Resource) -> list[Position]:
    if build.root.made is not None:
        return [Location(item).position]
    return [build.definition(item).place, *build.definition(item).patches]


class Manifests(NamedTuple):
    release: Resource
    objects: list[dict[str, Any]]


def rendered_releases(
    repository: Repository,
    roots: Sequence[str],
    results: Results,
    server: ApiServer,
    *,
    show_secrets: bool,
) -> dict[Build, list[Manifests]]:
    """The CRDs, objects and hooks of each release. One that does not render goes to `results`.

    The repository gains the roots that the charts deploy.
    """
    with Renderer(offline=repository.settings.offline, server=server) as renderer:
        rendered = render_releases(repository, lambda: repository.select(roots), renderer)
        outcomes = {each: outcome for each, outcome in rendered.items() if outcome}
        if show_secrets:
            outcomes = render(list(outcomes), renderer, repository.progress, verbatim=True)
    found: dict[Build, list[Manifests]] = {build: [] for build in repository.select(roots)}
    for deployed, outcome in outcomes.items():
        if isinstance(outcome, Unrendered):
            report = results.error if outcome.would_fail else results.warning
            report(f"it is not rendered: {outcome.message}", deployed.item, code="not-rendered")
            continue
        if gaps := describe_gaps(outcome.gaps):
            message = f"it is rendered without the values of {gaps}"
            results.warning(message, deployed.item, code="values-unproven")
        results.extend(filter(None, [why_apis_assumed(deployed.item, outcome, server)]))
        manifests = [*outcome.crds, *outcome.objects, *outcome.hooks]
        manifests += outcome.tests if deployed.item.get("spec.test.enable") else ()
        values = [each.value if show_secrets else _redacted(each.shown) for each in manifests]
        found[deployed.build].append(Manifests(deployed.item, values))
    return found


def _is_kustomize_config(item: Resource) -> bool:
    """Flux's folder scan picks up a kustomization with another file name, but never applies it."""
    return (item.kind, item.group) == ("Kustomization", KUSTOMIZE_GROUP)


def _redacted(value: dict[str, Any]) -> dict[str, Any]:
    """Masks secret values, and annotates a Secret so that functions know its values are masked."""
    mark = {annotations.REDACTED: "true"} if value.get("kind") == "Secret" else {}
    return with_metadata(masked(value), "annotations", mark)

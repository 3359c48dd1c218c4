"""What Flux would apply for each root, and what Helm would install for its releases."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.flux.kustomization import OWNER_NAME, OWNER_NAMESPACE
from krmfn.helm.values.layers import describe_gaps
from krmfn.kube.secrets import masked
from krmfn.releases.rendered import Unrendered
from krmfn.repo.builds import ORIGIN, Build
from krmfn.repo.deployed import releases_of, render
from krmfn.repo.kustomize.positions import Definition
from krmfn.repo.model import Repository
from krmfn.yaml.data import mapping


class Applied(NamedTuple):
    value: dict[str, Any]
    definition: Callable[[], Definition]


def applied_objects(build: Build, *, show_secrets: bool) -> Iterator[Applied]:
    """The objects that Flux applies, with the labels and annotations that it and kustomize add."""
    declaration = build.root.declaration
    owner = (
        {OWNER_NAME: declaration.name, OWNER_NAMESPACE: declaration.namespace}
        if declaration
        else {}
    )
    objects = build.substituted(Results(), show_secrets=True) if show_secrets else build.applied
    for item, applied, origin in zip(build.items, objects, build.origin_notes, strict=True):
        if applied.is_local_config or _is_kustomize_config(applied):
            continue
        value = _with_metadata(applied.value, "labels", owner)
        value = _with_metadata(value, "annotations", {ORIGIN: origin} if origin else {})
        yield Applied(value if show_secrets else _redacted(value), partial(build.definition, item))


class Manifests(NamedTuple):
    release: Resource
    objects: list[dict[str, Any]]


def rendered_releases(
    repository: Repository, builds: Sequence[Build], results: Results, *, show_secrets: bool
) -> dict[Build, list[Manifests]]:
    """The CRDs, objects and hooks of each release. One that does not render goes to `results`."""
    found: dict[Build, list[Manifests]] = {build: [] for build in builds}
    releases = [
        each
        for cluster in repository.clusters_of(builds)
        for each in releases_of(cluster)
        if each.build in found and not each.is_handed_over
    ]
    offline, progress = repository.settings.offline, repository.progress
    outcomes = render(releases, offline=offline, progress=progress, verbatim=show_secrets)
    for deployed, outcome in outcomes.items():
        if isinstance(outcome, Unrendered):
            report = results.error if outcome.would_fail else results.warning
            report(f"it is not rendered: {outcome.message}", deployed.item, code="not-rendered")
            continue
        if gaps := describe_gaps(outcome.gaps):
            message = f"it is rendered without the values of {gaps}"
            results.warning(message, deployed.item, code="values-unproven")
        manifests = [*outcome.crds, *outcome.objects, *outcome.hooks]
        manifests += outcome.tests if deployed.item.get("spec.test.enable") else ()
        values = [each.value if show_secrets else _redacted(each.shown) for each in manifests]
        found[deployed.build].append(Manifests(deployed.item, values))
    return found


def _is_kustomize_config(item: Resource) -> bool:
    """Flux's folder scan picks up a kustomization with another file name, but never applies it."""
    return (item.kind, item.group) == ("Kustomization", "kustomize.config.k8s.io")


def _redacted(value: dict[str, Any]) -> dict[str, Any]:
    """Masks secret values, and annotates a Secret so that functions know its values are masked."""
    mark = {annotations.REDACTED: "true"} if value.get("kind") == "Secret" else {}
    return _with_metadata(masked(value), "annotations", mark)


def _with_metadata(value: dict[str, Any], section: str, entries: dict[str, str]) -> dict[str, Any]:
    metadata = mapping(value.get("metadata"))
    return (
        value | {"metadata": metadata | {section: mapping(metadata.get(section)) | entries}}
        if entries
        else value
    )

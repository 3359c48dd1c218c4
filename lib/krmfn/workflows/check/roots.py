"""Checking a cluster's roots (builds, variables, duplicates), and whether any are missing."""

from collections.abc import Iterator
from dataclasses import replace

from krmfn.core.positions import Location
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result, Results, listed
from krmfn.core.variables import has_placeholder, placeholders
from krmfn.flux.kustomization import is_flux_kustomization, is_switched
from krmfn.flux.post_build import is_exempt
from krmfn.releases.rules import Completeness
from krmfn.repo.builds import Build
from krmfn.repo.model import Cluster, Repository
from krmfn.repo.root import Root

_UNFETCHED = "offline"
# Several roots often deploy equal copies of these kinds. That works until one copy is removed.
_OFTEN_COPIED = ("Namespace", "Catalog", "HelmRepository", "OCIRepository", "GitRepository")


def check_roots(repository: Repository, cluster: Cluster, results: Results) -> Completeness:
    results.extend(_kustomization_results(repository, cluster))
    unfetched = [each for each in cluster.builds if each.fault and each.fault.code == _UNFETCHED]
    for build in unfetched:
        message = f"{build.root.path} is not built: {build.error}"
        results.info(message, build.root.declaration, field="spec.path", code="base-unfetched")
    repository.finish([build for build in cluster.builds if build not in unfetched], results)
    is_broken, is_partial = results.failed, bool(results)
    for build in cluster.builds:
        results.extend(_variable_results(build))
        _note_unread_variables(build, results)
        _check_decryption(build, results)
    if is_broken:
        return "broken"
    return "partial" if is_partial or not cluster.id.is_all_in_git else "whole"


def without_duplicates(cluster: Cluster, results: Results) -> list[Resource]:
    """The cluster's objects, with only the first of those that share an ID. Reports the others."""
    first: dict[ResourceId, Resource] = {}
    for item, build in sorted(cluster.build_of.items(), key=lambda pair: pair[1].root.is_bootstrap):
        other = first.setdefault(item.id, item)
        if other is not item and item.name and not build.root.is_bootstrap:
            _report_duplicate(item, other, cluster, results)
    return [item for item in cluster.objects if first[item.id] is item or not item.name]


def _kustomization_results(repository: Repository, cluster: Cluster) -> Iterator[Result]:
    """Those of `repository.findings` that are about this cluster's Flux Kustomizations."""
    followed = {
        build.root.declaration.id
        for each in repository.clusters
        if cluster.id.leads_to(each.id)
        for build in each.builds
        if build.root.declaration
    }
    for item in filter(is_flux_kustomization, cluster.objects):
        for result in repository.findings:
            about = subject_of(result)
            is_about_item = about and about.id == item.id and about.get("spec") == item.get("spec")
            # The finding may be about another cluster's equal Kustomization, with another source.
            if is_about_item and (item.id not in followed or result.code == "not-followed"):
                found = result.cause or result
                yield replace(found, item=item, location=None, field=found.field or "spec.path")


def subject_of(result: Result) -> Resource | None:
    return result.item or (result.location.item if result.location else None)


def _variable_results(build: Build) -> Iterator[Result]:
    """The build's faults in variables, attached to the objects as applied (after substitution)."""
    results, applied = Results(), dict(zip(build.items, build.applied, strict=True))
    build.check_variables(results)
    for result in results:
        yield replace(result, item=result.item and applied.get(result.item, result.item))


def _check_decryption(build: Build, results: Results) -> None:
    declaration = build.root.declaration
    encrypted = [item for item in build.applied if item.kind == "Secret" and item.is_encrypted]
    if encrypted and declaration and not declaration.get("spec.decryption"):
        results.error(
            f"it deploys {listed(encrypted, 3)}, encrypted with SOPS, and has no spec.decryption, "
            "so Flux applies none of its objects; add that",
            declaration,
            field="spec",
            related=tuple(encrypted),
            code="controller-refuses",
        )


def _note_unread_variables(build: Build, results: Results) -> None:
    root = build.root
    if not root.unread_variables:
        return
    texts = (str(item.value) for item in build.items if not is_exempt(item))
    used = {each.name for text in texts for each in placeholders(text)}
    if any(root.is_unknown(name) for name in used):
        results.info(
            f"the variables from {listed(root.unread_variables)} cannot be read here, so the "
            "fields that use them are not checked",
            root.declaration,
            field="spec.postBuild.substituteFrom",
            code="variables-unchecked",
        )


def _report_duplicate(item: Resource, other: Resource, cluster: Cluster, results: Results) -> None:
    if _roots_reading(item, cluster.repository) > _roots_reading(other, cluster.repository):
        item, other = other, item  # the copy that fewer roots read is the likelier mistake
    root, other_root = cluster.build_of[item].root, cluster.build_of[other].root
    is_shared = (is_switched(each, "ssa", "ifnotpresent", "ignore") for each in (item, other))
    if any(is_shared) or has_placeholder(str(item.id)):
        return
    location, first = Location(item, "metadata.name"), Location(other, "metadata.name").position
    message = f"it is also deployed by {_root_name(other_root)}, from {first}"
    if location.position == first and root.declaration:
        location = Location(root.declaration, "spec.path")
        message = f"it is deployed by both {_root_name(other_root)} and {_root_name(root)}"
    is_harmless = item.kind in _OFTEN_COPIED and item.value == other.value
    (results.warning if is_harmless else results.error)(
        f"{message}. Each takes it from the other, and either may prune it; keep one",
        item,
        field="metadata.name",
        location=location,
        related=(other,),
        code="object-duplicate",
    )


def _roots_reading(item: Resource, repository: Repository) -> int:
    path = repository.workspace.path_of(Location(item).position.file or "")
    return sum(path in build.recipe.inputs for build in repository.builds)


def _root_name(root: Root) -> str:
    return f"Kustomization {root.flux_name}" if root.flux else root.path

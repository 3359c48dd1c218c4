"""Checking a cluster's roots (builds, variables, duplicates), and whether any are missing."""

from collections.abc import Iterator
from dataclasses import replace

from krmfn.core.positions import Location
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result, Results, listed
from krmfn.core.variables import has_placeholder, placeholders
from krmfn.flux.kustomization import is_switched
from krmfn.flux.post_build import is_exempt
from krmfn.releases.rules import Completeness
from krmfn.repo.builds import Build
from krmfn.repo.model import Cluster, Repository, failure_of, why_version_matters
from krmfn.repo.root import Root
from krmfn.workflows.account import Account, Subject

_UNFETCHED = "offline"
# Several roots often deploy equal copies of these kinds. That works until one copy is removed.
_OFTEN_COPIED = ("Namespace", "Catalog", "HelmRepository", "OCIRepository", "GitRepository")


def check_roots(cluster: Cluster, results: Results, account: Account) -> Completeness:
    account.examine(Subject("cluster", cluster.name, cluster.name))
    missing = [
        reason.cause or reason for _, reason in cluster.repository.unfollowed(cluster.builds)
    ]
    for build in cluster.builds:
        subject = Subject("root", build.root, cluster.name)
        if fault := _why_unbuilt(build):
            account.pass_over(subject, fault)
            missing.append(fault)
        else:
            account.examine(subject)
        if unread := _unread_variables(build):
            account.pass_over(subject._replace(noun="root's variables"), unread)
        if doubt := why_version_matters(build):
            account.pass_over(subject._replace(noun="root's images"), doubt)
        results.extend(_variable_results(build, cluster.repository))
        _check_decryption(build, results)
    if any(reason.severity == "error" for reason in missing):
        return "broken"
    return "partial" if missing or not cluster.id.is_all_in_git else "whole"


def without_duplicates(cluster: Cluster, results: Results) -> list[Resource]:
    """The cluster's objects, with only the first of those that share an ID. Reports the others."""
    first: dict[ResourceId, Resource] = {}
    for item, build in sorted(cluster.build_of.items(), key=lambda pair: pair[1].root.is_bootstrap):
        other = first.setdefault(item.id, item)
        is_of_chart = build.root.is_of_chart or cluster.build_of[other].root.is_of_chart
        if other is not item and item.name and not (build.root.is_bootstrap or is_of_chart):
            _report_duplicate(item, other, cluster, results)
    return [item for item in cluster.objects if first[item.id] is item or not item.name]


def _why_unbuilt(build: Build) -> Result | None:
    if build.fault and build.fault.code == _UNFETCHED:
        message = f"{build.root.path} is not built: {build.error}"
        field = "spec.path" if build.root.declaration else None
        return Result("info", "base-unfetched", message, build.root.declaration, field)
    return failure_of(build)


def _variable_results(build: Build, repository: Repository) -> Iterator[Result]:
    """The build's faults in variables, attached to the objects as applied (after substitution)."""
    results, applied = Results(), dict(zip(build.items, build.applied, strict=True))
    build.check_variables(results)
    for home in (each for each in repository.clusters if results and each.id == build.root.home):
        repository.assumes_flux |= home.flux.is_assumed
        build.check_variables(results := Results(), is_strict=home.flux.is_strict)
    for result in results:
        yield replace(result, item=result.item and applied.get(result.item, result.item))


def _check_decryption(build: Build, results: Results) -> None:
    declaration = build.root.declaration
    encrypted = [item for item in build.applied if item.kind == "Secret" and item.is_encrypted]
    if encrypted and declaration and build.root.flux and not declaration.get("spec.decryption"):
        results.error(
            f"it deploys {listed(encrypted, 3)}, encrypted with SOPS, and has no spec.decryption, "
            "so Flux applies none of its objects; add that",
            declaration,
            field="spec",
            related=tuple(encrypted),
            code="controller-refuses",
        )


def _unread_variables(build: Build) -> Result | None:
    root = build.root
    if not root.unread_variables:
        return None
    texts = (str(item.value) for item in build.items if not is_exempt(item))
    if not any(root.is_unknown(each.name) for text in texts for each in placeholders(text)):
        return None
    message = (
        f"the variables from {listed(root.unread_variables)} cannot be read here, so the fields "
        "that use them are not checked"
    )
    field = "spec.postBuild.substituteFrom"
    return Result("info", "variables-unchecked", message, root.declaration, field)


def _report_duplicate(item: Resource, other: Resource, cluster: Cluster, results: Results) -> None:
    if _roots_reading(item, cluster.repository) > _roots_reading(other, cluster.repository):
        item, other = other, item  # the copy that fewer roots read is the likelier mistake
    root, other_root = cluster.build_of[item].root, cluster.build_of[other].root
    is_shared = (is_switched(each, "ssa", "ifnotpresent", "ignore") for each in (item, other))
    if any(is_shared) or has_placeholder(str(item.id)):
        return
    location, first = Location(item, "metadata.name"), Location(other, "metadata.name").position
    message = f"it is also deployed by {_root_name(other_root)}, from {first}"
    if location.position == first and root.flux and root.declaration:
        location = Location(root.declaration, "spec.path")
        message = f"it is deployed by both {_root_name(other_root)} and {_root_name(root)}"
    is_made = root.made is not None or other_root.made is not None
    is_harmless = item.kind in _OFTEN_COPIED and (is_made or item.value == other.value)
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
    return f"{root.declaration.kind} {root.flux_name}" if root.declaration else root.path

"""Moving the package's Flux sources from a repository that failed to one that works."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from krmfn import KrmError, Resource, ResourceList
from krmfn.core import annotations
from krmfn.core.generated import generator_of
from krmfn.core.resource import ResourceId
from krmfn.core.variables import has_placeholder, substitute
from krmfn.flux import helmrelease, sources
from krmfn.flux.helmrelease import text_at
from krmfn.flux.sources import repository_url
from krmfn.giantswarm.app import CATALOG_LABEL
from krmfn.giantswarm.chart_use import ChartUse
from krmfn.helm.fetch.urls import is_oci, origin, shown
from krmfn.helm.versions import parse_range
from krmfn_functions.discover_catalog.survey import Survey

Users = dict[Resource, ChartUse]

_PULLABLE = ("oci://", "https://", "http://")
# What an OCIRepository may have and still be written as a HelmRepository.
_COMMON_FIELDS = ("url", "interval", "timeout", "suspend", "certSecretRef", "accessFrom")
_LOGIN_FIELDS = ("secretRef", "certSecretRef", "serviceAccountName")
_DROPPED_FIELDS = ("ref", "layerSelector", "insecure", "provider")


def move_sources(survey: Survey, resources: ResourceList, variables: Mapping[str, str]) -> None:
    failed = {substitute(u, variables) for u in survey.demand.urls if u not in survey.working}
    if not failed or not survey.working:
        return
    users: dict[Resource, Users] = {}
    for release, use in (survey.demand.uses | survey.demand.followers).items():
        if use.source and substitute(repository_url(use.source), variables) in failed:
            users.setdefault(use.source, {})[release] = use
    user_counts = Counter(
        sources.chart_source(release, resources).reference
        for release in helmrelease.releases(resources)
    )
    pullable = [url for url in survey.working if url.startswith(_PULLABLE)]
    for source, releases in users.items():
        old = repository_url(source)
        new = next((url for url in pullable if is_oci(url) == is_oci(old)), None)
        new = new or next(iter(pullable), "")
        obstacle = _obstacle(source, releases, new, resources, user_counts)
        if obstacle := obstacle or _lack(survey, releases, new):
            message = f"{shown(old)} failed, but this source is not moved: {obstacle}"
            resources.results.warning(message, source, field="spec.url", code="source-stranded")
            continue
        try:
            _move(source, releases, new)
        except KrmError as error:
            resources.results.caught(error, source)
            continue
        for release in releases:
            # Several catalogs may share the new URL.
            release.labels.setdefault(CATALOG_LABEL, survey.demand.reference.name)
        resources.results.warning(
            f"moved from {shown(old)}, which failed, to {shown(new)}",
            source,
            field="spec.url",
            code="source-moved",
        )


def _lack(survey: Survey, releases: Users, new: str) -> str | None:
    """A source never moves back, so a mirror that lags would break its releases for good."""
    for use in releases.values():
        if use.version is not None and (fault := survey.fault_of(new, (use.chart, use.version))):
            return fault.message
    return None


def _obstacle(
    source: Resource,
    releases: Users,
    new: str,
    resources: ResourceList,
    user_counts: Counter[ResourceId],
) -> str | None:
    old = repository_url(source)
    changes_scheme = is_oci(old) != is_oci(new)
    if not new:
        return "Flux cannot pull from a folder, and nothing else works"
    if not resources.is_deployed(source):
        return "this package does not deploy it"
    for item in (source, *releases):
        if item.is_skipped or item.is_encrypted:
            return f"{item} is {'skipped' if item.is_skipped else 'encrypted'}"
    has_login = text_at(source, "spec.provider") not in ("", "generic") or any(
        source.get(f"spec.{field}") for field in _LOGIN_FIELDS
    )
    if has_login and origin(old) != origin(new):
        return f"its credentials are not meant for {shown(new)}"
    if len(releases) < user_counts[source.id]:
        return "a release of another catalog uses it too"
    if not changes_scheme:
        return None
    if annotations.OWNED_FIELDS in source.annotations:
        return f"only another kind of URL works; {generator_of(source)} rewrites it when it runs"
    if source.kind == sources.OCI_REPOSITORY:
        return _obstacle_to_conversion(source, resources)
    for release, use in releases.items():
        if release.get("spec.chart.spec.verify"):
            return f"{release} verifies its signature, which takes a registry"
        if is_oci(new) and (use.version or "").startswith("v"):
            return f"the version of {release} starts with v, and a registry's tag may not"
    return None


def _obstacle_to_conversion(source: Resource, resources: ResourceList) -> str | None:
    lost = [key for key in source.get("spec") if key not in _COMMON_FIELDS + _DROPPED_FIELDS]
    lost += [f"ref.{key}" for key in source.get("spec.ref", {}) if key not in ("tag", "semver")]
    if lost:
        return f"only a HelmRepository would work, and that has no {lost[0]}"
    version = text_at(source, "spec.ref.semver") or text_at(source, "spec.ref.tag")
    if not (version and (has_placeholder(version) or parse_range(version.replace("_", "+")))):
        return "only a HelmRepository would work, and that needs a version, not a named tag"
    if resources.find(sources.HELM_REPOSITORY, source.name, source.namespace, group=sources.GROUP):
        return "only a HelmRepository would work, and there is one of this name already"
    return None


def _move(source: Resource, releases: Users, new: str) -> None:
    old = repository_url(source)
    if origin(old) != origin(new):
        source.delete("spec.insecure")
    if source.kind == sources.OCI_REPOSITORY and is_oci(new):
        source.set("spec.url", new + text_at(source, "spec.url").removeprefix(old))
        return
    if source.kind == sources.OCI_REPOSITORY:
        _convert(source, releases)
    source.set("spec.url", new if is_oci(new) else f"{new}/")
    if is_oci(new):
        source.set("spec.type", "oci")
    elif is_oci(old):
        source.delete("spec.type")


def _convert(source: Resource, releases: Users) -> None:
    """The chart keeps its name, so Flux upgrades the release and does not uninstall it."""
    for release in releases:
        reference: dict[str, Any] = release.get("spec.chartRef")
        found = sources.described(release, source.id, source)
        reference = {key: value for key, value in reference.items() if key != "apiVersion"}
        source_ref = reference | {"kind": sources.HELM_REPOSITORY}
        chart = {"chart": found.chart, "version": found.version, "sourceRef": source_ref}
        release.set("spec.chart", {"spec": chart})
        release.delete("spec.chartRef")
        if comment := source.comment(found.version_field):
            release.set_comment("spec.chart.spec.version", comment)
    for field in _DROPPED_FIELDS:
        source.delete(("spec", field))
    source.set("apiVersion", sources.API_VERSION)
    source.set("kind", sources.HELM_REPOSITORY)

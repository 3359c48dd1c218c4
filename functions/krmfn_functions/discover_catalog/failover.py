"""Moving the package's Flux sources from a repository that failed to one that works."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from krmfn import KrmError, Resource, ResourceList
from krmfn.core import annotations
from krmfn.core.generated import generator_of
from krmfn.core.resource import ResourceId
from krmfn.core.urls import extended, has_credentials, is_oci, origin, public, shown
from krmfn.core.variables import has_placeholder, substitute
from krmfn.flux import helmrelease, sources
from krmfn.flux.helmrelease import text_at
from krmfn.flux.sources import repository_url
from krmfn.giantswarm.app import CATALOG_LABEL
from krmfn.giantswarm.chart_use import ChartUse
from krmfn.helm.versions import parse_range
from krmfn_functions.discover_catalog.request import wanted_of
from krmfn_functions.discover_catalog.scan import Scan

Users = dict[Resource, ChartUse]

_PULLABLE = ("oci://", "https://", "http://")
# What an OCIRepository may have and still be written as a HelmRepository.
_COMMON_FIELDS = ("url", "interval", "timeout", "suspend", "certSecretRef", "accessFrom")
_LOGIN_FIELDS = ("secretRef", "certSecretRef", "serviceAccountName")
_DROPPED_FIELDS = ("ref", "layerSelector", "insecure", "provider")
_AS_HELM_REPOSITORY = "no registry works, so it would have to become a HelmRepository"


def move_sources(scan: Scan, resources: ResourceList, variables: Mapping[str, str]) -> None:
    failed = {substitute(url, variables) for url in scan.failed}
    if not failed or not scan.working:
        return
    users: dict[Resource, Users] = {}
    for release, use in (scan.request.uses | scan.request.followers).items():
        if use.source and substitute(repository_url(use.source), variables) in failed:
            users.setdefault(use.source, {})[release] = use
    user_counts = Counter(
        sources.chart_source(release, resources).reference
        for release in helmrelease.releases(resources)
    )
    pullable = [url for url in scan.working if url.startswith(_PULLABLE)]
    guarded = scan.request.guarded_urls
    pullable = [url for url in pullable if url not in guarded] or pullable
    for source, releases in users.items():
        old = repository_url(source)
        new = next((url for url in pullable if is_oci(url) == is_oci(old)), None)
        new = new or next(iter(pullable), "")
        obstacle = _obstacle(source, releases, new, resources, user_counts)
        if new in guarded:
            obstacle = obstacle or (
                f"{shown(new)} needs the credentials in the Catalog's URL. "
                "Put them in a Secret, name it in secretRef, and change the URL by hand"
            )
        if obstacle := obstacle or _pull_error(scan, releases, new, variables):
            message = f"{shown(old)} failed, but this source stays on it: {obstacle}"
            resources.results.warning(message, source, field="spec.url", code="source-stranded")
            continue
        try:
            _move(source, releases, new)
        except KrmError as error:
            resources.results.caught(error, source)
            continue
        for release in releases:
            # Several catalogs may share the new URL.
            release.labels.setdefault(CATALOG_LABEL, scan.request.reference.name)
        resources.results.warning(
            f"moved from {shown(old)}, which failed, to {shown(new)}",
            source,
            field="spec.url",
            code="source-moved",
        )


def _pull_error(scan: Scan, releases: Users, new: str, variables: Mapping[str, str]) -> str | None:
    """Say why `new` cannot serve a version in use, if so. A moved source never moves back."""
    for use in releases.values():
        if fault := scan.fault_of(new, wanted_of(use, variables)):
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
        return "only a file:// repository works, and Flux cannot pull from a folder"
    if not resources.is_deployed(source):
        return "it is given or local-config, so this package does not deploy it"
    if has_credentials(text_at(source, "spec.url")):
        return "its URL holds credentials. Put them in a Secret, and name it in secretRef"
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
        return f"it would need another kind of URL. Run {generator_of(source)}, which rewrites it"
    if source.kind == sources.OCI_REPOSITORY:
        return _obstacle_to_conversion(source, resources)
    for release, use in releases.items():
        if release.get("spec.chart.spec.verify"):
            return f"{release} verifies the chart's signature, and that needs an oci:// URL"
        if is_oci(new) and (use.version or "").startswith("v"):
            return (
                f"the version of {release} starts with v, but the tag in a registry may lack the v"
            )
    return None


def _obstacle_to_conversion(source: Resource, resources: ResourceList) -> str | None:
    lost = [key for key in source.get("spec") if key not in _COMMON_FIELDS + _DROPPED_FIELDS]
    lost += [f"ref.{key}" for key in source.get("spec.ref", {}) if key not in ("tag", "semver")]
    if lost:
        return f"{_AS_HELM_REPOSITORY}, and a HelmRepository has no {lost[0]}"
    version = text_at(source, "spec.ref.semver") or text_at(source, "spec.ref.tag")
    if not (version and (has_placeholder(version) or parse_range(version.replace("_", "+")))):
        return f"{_AS_HELM_REPOSITORY}, which needs a version, not a named tag"
    if resources.find(sources.HELM_REPOSITORY, source.name, source.namespace, group=sources.GROUP):
        return f"{_AS_HELM_REPOSITORY}, and one of this name exists already"
    return None


def _move(source: Resource, releases: Users, new: str) -> None:
    old = repository_url(source)
    if origin(old) != origin(new):
        source.delete("spec.insecure")
    if source.kind == sources.OCI_REPOSITORY and is_oci(new):
        source.set("spec.url", new + public(text_at(source, "spec.url")).removeprefix(old))
        return
    if source.kind == sources.OCI_REPOSITORY:
        _convert(source, releases)
    source.set("spec.url", new if is_oci(new) else extended(new, "/"))
    if is_oci(new):
        source.set("spec.type", "oci")
    elif is_oci(old):
        source.delete("spec.type")


def _convert(source: Resource, releases: Users) -> None:
    """Make it a HelmRepository. The chart keeps its name, so Flux does not uninstall releases."""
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

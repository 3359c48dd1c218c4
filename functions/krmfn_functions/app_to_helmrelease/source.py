"""The OCIRepository or HelmRepository for an App."""

import re
from typing import Any, NamedTuple

from krmfn import KrmError, ResourceList, Results
from krmfn.core.urls import extended, shown
from krmfn.core.variables import has_placeholder, substitute
from krmfn.flux import sources
from krmfn.giantswarm import catalog_status
from krmfn.giantswarm.catalog import Catalog
from krmfn.giantswarm.catalog_status import working_urls
from krmfn.giantswarm.chart_schema import GROUP
from krmfn.giantswarm.installation import Installation
from krmfn.helm.versions import bare
from krmfn_functions.app_to_helmrelease.config import AppToHelmRelease
from krmfn_functions.app_to_helmrelease.metadata import inherited_metadata

_SEMVER = re.compile(r"(\d+)\.(\d+)\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?")
_OCI_TAG = re.compile(r"\w[\w.+-]{0,127}", re.ASCII)


class Source(NamedTuple):
    wanted: dict[str, Any]
    chart: dict[str, Any]  # the HelmRelease's `chartRef` or `chart`
    version_field: tuple[str, str] | None  # the kind and field that pin the exact version


def source_for(
    installation: Installation,
    catalog: Catalog,
    resources: ResourceList,
    version: str,
    config: AppToHelmRelease,
    results: Results,
) -> Source:
    working = working_urls(catalog, resources)
    url = _chosen_url(catalog, working, config)
    is_oci_url = url.startswith("oci://")
    is_oci_repository = is_oci_url and config.source == "oci"
    _check(installation, version, is_oci_url, is_oci_repository, config, results)

    name, chart_name = installation.app.name, installation.spec.name
    version_range = _version_range(version, config.version_range)
    if is_oci_url and not version_range and _is_listed_with_v(installation, catalog, resources):
        if url == working[0]:
            version = f"v{version}"
        else:
            results.warning(
                f"{working[0]} lists it as v{version}; assumed that the registry's tag has no v. "
                "If it has, set source: helm",
                installation.app,
                field="spec.version",
                code="version-assumed",
            )
    verify = {"verify": _verify(config)} if config.verify else {}
    secrets = {
        "secretRef": config.secret_ref,
        "certSecretRef": config.cert_secret_ref,
        "proxySecretRef": config.proxy_secret_ref,
    }
    access = {field: {"name": secret} for field, secret in secrets.items() if secret}

    spec: dict[str, Any] = {"interval": config.interval}
    chart: dict[str, Any]
    if is_oci_repository:
        kind, version_field = sources.OCI_REPOSITORY, (sources.OCI_REPOSITORY, "spec.ref.tag")
        tag = sources.oci_tag(version)
        spec["url"] = extended(url, f"/{chart_name}")
        spec["ref"] = {"semver": version_range} if version_range else {"tag": tag}
        # By default Flux would unpack the chart and leave out its images and archives.
        spec["layerSelector"] = {"mediaType": sources.CHART_MEDIA_TYPE, "operation": "copy"}
        spec |= verify
        chart = {"chartRef": {"kind": kind, "name": name}}
    else:
        kind, version_field = sources.HELM_REPOSITORY, ("HelmRelease", "spec.chart.spec.version")
        spec |= {"type": "oci", "url": url} if is_oci_url else {"url": extended(url, "/")}
        pinned = {"chart": chart_name, "version": version_range or version}
        chart = {"chart": {"spec": pinned | {"sourceRef": {"kind": kind, "name": name}} | verify}}

    metadata = inherited_metadata(installation)
    wanted = {"apiVersion": sources.API_VERSION, "kind": kind, "metadata": metadata}
    return Source(wanted | {"spec": spec | access}, chart, None if version_range else version_field)


def _is_listed_with_v(
    installation: Installation, catalog: Catalog, resources: ResourceList
) -> bool:
    """Whether the catalog lists the version only as `v1.2.3`. Flux needs the exact tag.

    The listing comes from the catalog's first working repository.
    """
    status = resources.find(catalog_status.KIND, catalog.name, catalog.namespace, group=GROUP)
    listing = status.get(("spec", "versions", installation.spec.name), ()) if status else ()
    return f"v{installation.version}" in listing and installation.version not in listing


def _chosen_url(catalog: Catalog, working: tuple[str, ...], config: AppToHelmRelease) -> str:
    usable = [url for url in catalog.urls if url.startswith(("oci://", "https://", "http://"))]
    if not usable:
        raise KrmError(
            f"Catalog {catalog.name} has no URL that starts with oci://, https:// or http://, "
            "which are all that Flux can pull from; add one to its repositories",
            field="spec.catalog",
            code="catalog-url-unusable",
        )
    if config.secret_ref:
        usable = [url for url in usable if url in catalog.guarded_urls] or usable
    elif not (usable := [url for url in usable if url not in catalog.guarded_urls]):
        raise KrmError(
            f"Catalog {catalog.name} has credentials in the URL {shown(catalog.guarded_urls[0])}, "
            "and they are not copied into git. Put them in a Secret, and name it in the option "
            "secretRef. If a token must stay in the URL, write a ${placeholder} for it",
            field="spec.catalog",
            code="catalog-url-credentials",
        )
    # Credentials and signatures are for one host, so such a source does not fail over.
    if not (
        config.secret_ref or config.cert_secret_ref or config.proxy_secret_ref or config.verify
    ):
        usable = [url for url in usable if url in working] or usable
    preferred = (url for url in usable if url.startswith("oci://") == (config.source != "helm"))
    return next(preferred, usable[0])


def _check(
    installation: Installation,
    version: str,
    is_oci_url: bool,
    is_oci_repository: bool,
    config: AppToHelmRelease,
    results: Results,
) -> None:
    app = installation.app
    real = substitute(version, config.vars)
    fault = None
    if has_placeholder(real):
        if is_oci_repository:
            results.warning(
                "assumed that the version has no leading v and no + once it is substituted, "
                "since an OCI tag has neither; set the option vars to check",
                app,
                field="spec.version",
                code="version-assumed",
            )
    elif is_oci_repository and real != version and (real.startswith("v") or "+" in real):
        fault = f"becomes {real}, but its OCI tag has no leading v, and _ for +; use source: helm"
    elif not (_OCI_TAG if is_oci_repository else _SEMVER).fullmatch(bare(real)):
        fault = "is not an exact version; pin one, and use the option versionRange for a range"
    if fault:
        results.error(f"{version} {fault}", app, field="spec.version", code="version-invalid")

    for is_unsupported, message in (
        (config.verify and not is_oci_url, "verify needs a Catalog with an oci:// URL"),
        (config.proxy_secret_ref and not is_oci_repository, "only an OCIRepository has a proxy"),
    ):
        if is_unsupported:
            results.error(f"{message}; unset it for this App", app, code="option-unsupported")


def _version_range(version: str, wanted: str | None) -> str | None:
    if wanted not in ("patch", "minor", "major"):
        return wanted
    if not (parts := _SEMVER.fullmatch(version)):
        raise KrmError(
            f"versionRange: {wanted} needs a semantic version to start from; write the range out",
            field="spec.version",
            code="version-invalid",
        )
    major, minor = int(parts[1]), int(parts[2])
    below = {"patch": f" <{major}.{minor + 1}.0", "minor": f" <{major + 1}.0.0", "major": ""}
    return f">={version}{below[wanted]}"


def _verify(config: AppToHelmRelease) -> dict[str, Any]:
    assert config.verify
    verify: dict[str, Any] = {"provider": config.verify.provider}
    if config.verify.secret_ref:
        verify["secretRef"] = {"name": config.verify.secret_ref}
    if identities := config.verify.match_oidc_identity:
        verify["matchOIDCIdentity"] = [identity.model_dump() for identity in identities]
    return verify

"""The options. Each can also be set for one App, as an annotation."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from krmfn import Resource
from krmfn.core.model import StrictModel
from krmfn.core.variables import substitute
from krmfn.giantswarm.app import is_app
from krmfn.giantswarm.options import PlatformOptions

Duration = Annotated[str, Field(pattern=r"^(([0-9]+(\.[0-9]+)?(ms|s|m|h))+|\$\{.+\})$")]


class Selector(StrictModel):
    kind: str | None = Field(default=None, description="Such as HelmRelease or OCIRepository.")
    name: str | None = Field(default=None, description="The generated object's name.")
    namespace: str | None = Field(default=None, description="Its namespace.")
    labels: dict[str, str] = Field(default_factory=dict, description="Labels that it must have.")

    def matches(self, wanted: dict[str, Any], variables: Mapping[str, str]) -> bool:
        """Names and namespaces match either as written or with their variables substituted."""
        metadata = wanted["metadata"]
        name, namespace = metadata["name"], metadata.get("namespace", "")
        return (
            self.kind in (None, wanted["kind"])
            and self.name in (None, name, substitute(name, variables))
            and self.namespace in (None, namespace, substitute(namespace, variables))
            and self.labels.items() <= metadata.get("labels", {}).items()
        )


class Patch(StrictModel):
    target: Selector = Field(default=Selector(), description="By default, every generated object.")
    patch: list[dict[str, Any]] | str = Field(description="JSON patch operations, or their YAML.")


class OidcIdentity(StrictModel):
    issuer: str = Field(description="A regular expression for the certificate's issuer.")
    subject: str = Field(description="A regular expression for its subject.")


class Verify(StrictModel):
    provider: Literal["cosign", "notation"] = Field(default="cosign", description="What signed it.")
    secret_ref: str | None = Field(default=None, description="The Secret with the public keys.")
    match_oidc_identity: tuple[OidcIdentity, ...] = Field(
        default=(),
        alias="matchOIDCIdentity",
        description="The signers that keyless cosign accepts.",
    )


class AppToHelmRelease(PlatformOptions):
    apps: Literal["handover", "local", "remove"] = Field(
        default="handover",
        description="What becomes of the App: handed over in stages, kept as local-config, or "
        "dropped.",
    )
    adopt: bool = Field(
        default=False,
        description="Stage 2: resume the HelmReleases.",
    )
    unconvertible: Literal["fail", "keep"] = Field(
        default="fail",
        description="With keep, an App that cannot be converted stays unchanged, and its errors "
        "become warnings.",
    )
    source: Literal["oci", "helm", "helm-oci"] = Field(
        default="oci",
        description="The kind of Flux source. oci makes an OCIRepository, or a HelmRepository if "
        "the Catalog has no OCI URL. helm makes a HelmRepository, and prefers the Catalog's HTTP "
        "URL. helm-oci makes one too, and prefers the OCI URL.",
    )
    interval: Duration = Field(default="5m", description="How often Flux reconciles.")
    service_account_name: str | None = Field(
        default=None,
        description="The ServiceAccount as which Flux installs releases in its own cluster. With "
        "an empty text, Flux uses its own. The default is automation. For an App that is itself "
        "in the namespace giantswarm, flux-giantswarm or monitoring, the default is Flux's own "
        "account.",
    )
    copy_secrets: bool = Field(
        default=False,
        description="Copy plain Secrets from other namespaces.",
    )
    drop_layers: list[str] = Field(
        default_factory=list,
        description="The ConfigMaps and Secrets of Catalogs to leave out of the values. Write "
        "each as NAME or NAMESPACE/NAME, with * as a wildcard.",
    )
    watch_values: bool = Field(
        default=True,
        description="Label values objects so that Flux 2.7+ reacts to changes at once.",
    )
    patches: list[Patch] = Field(
        default_factory=list,
        description="JSON patches for generated objects, selected by kind, name, namespace and "
        "labels.",
    )

    version_range: str | None = Field(
        default=None,
        description="Upgrade automatically: patch, minor, major or a semver range.",
    )
    verify: Verify | None = Field(
        default=None,
        description="Verify the signature in a registry. {} is keyless cosign.",
    )
    secret_ref: str | None = Field(
        default=None,
        description="The Secret with credentials: dockerconfigjson for a registry, else "
        "username and password.",
    )
    cert_secret_ref: str | None = Field(
        default=None, description="The Secret with a CA or client certificate."
    )
    proxy_secret_ref: str | None = Field(
        default=None, description="The Secret with a proxy's address. OCIRepository only."
    )
    upgrade_crds: bool = Field(
        default=False,
        alias="upgradeCRDs",
        description="Upgrade the chart's CRDs, unless the App skips them.",
    )
    drift_detection: Literal["disabled", "warn", "enabled"] = Field(
        default="disabled", description="Report or correct changes made in the cluster."
    )
    wait: bool = Field(default=False, description="Fail if the workloads do not get ready.")
    retries: Annotated[int, Field(ge=-1)] = Field(
        default=0,
        description="How often Flux retries a failed install or upgrade; -1 is for ever. Flux "
        "uninstalls before it retries an install. So a release that is handed over, or that "
        "creates a cluster, retries only upgrades.",
    )
    rollback: bool = Field(default=False, description="Roll back a failed upgrade.")

    @classmethod
    def options_in(cls, item: Resource) -> dict[str, Any]:
        """A kustomize generator's config is the App itself; its annotations are read later."""
        return {} if is_app(item) else super().options_in(item)

"""The options. Each can also be set for one bundle, as an annotation."""

from pydantic import Field

from krmfn.giantswarm.options import PlatformOptions


class ExpandBundle(PlatformOptions):
    adopt: bool = Field(
        default=False,
        description="Stage 2: let the children be applied. "
        "Set it once the bundles' live Charts carry the cordon.",
    )
    adopt_nested: bool = Field(
        default=False,
        description="Let the children of nested bundles be applied. Set it once stage 2 is "
        "deployed, and the nested bundles' Charts have the cordon.",
    )
    charts: dict[str, str] = Field(
        default_factory=dict,
        description="A chart folder or archive to use instead of the Catalog's, by the chart's "
        "NAME or NAME@VERSION. An App of such a chart counts as a bundle.",
    )
    copy_secrets: bool = Field(
        default=False,
        description="Allow a child Secret to hold values from a Secret that you pass with "
        "--given. They are then in the package as plain text.",
    )
    escape_variables: bool = Field(
        default=False,
        description="Set this if Flux will substitute variables in the children. It escapes each "
        "${...} and $$ that the chart itself writes.",
    )
    kube_version: str | None = Field(
        default=None, description="The cluster's version, for a chart that reads .Capabilities."
    )
    api_versions: list[str] = Field(
        default_factory=list,
        description="The cluster's further APIs, for a chart that reads .Capabilities.",
    )

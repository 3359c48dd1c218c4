"""The options."""

from pydantic import Field, field_validator

from krmfn.core.model import StrictModel
from krmfn.flux.installed import FluxVersion, minor_of
from krmfn.giantswarm.options import PlatformOptions
from krmfn_functions.validate_app.codes import split_codes, unknown_code


class Deny(StrictModel):
    apps: tuple[str, ...] = ()
    catalogs: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()


class ValidateApp(PlatformOptions):
    complete: bool = Field(
        default=False,
        description="Everything that exists is in view, so a missing object is an error.",
    )
    from_git: bool = Field(
        default=False,
        description="All that git deploys to one cluster is in view. A missing object is an error, "
        "unless something else is likely to make it.",
    )
    strict: bool = Field(default=False, description="Make every warning an error.")
    ignore: tuple[str, ...] = Field(
        default=(),
        description="Result codes to leave out. For one object, list them in its annotation "
        "krmfn.dev/ignore.",
    )
    provider: str | None = Field(
        default=None,
        description="The management cluster's cloud, such as aws. Some charts run only on certain "
        "providers.",
    )
    deny: Deny = Field(
        default=Deny(),
        description="The admission webhook's deny lists: the charts and catalogs that tenants may "
        "not install, and the namespaces that their Apps may not read.",
    )
    tenancy: bool = Field(
        default=False, description="Check HelmReleases against Giant Swarm's multi-tenancy policy."
    )
    flux_version: FluxVersion | None = Field(
        default=None,
        description="The Flux that will run the objects, such as '2.6'. "
        "Unset, it is the one in view, or else the newest.",
    )
    platform_release: str | None = Field(
        default=None,
        description="Your version of Giant Swarm's platform. If you set it, each chart version "
        "needs an Attestation, which records that you tested it there.",
    )

    @property
    def flux_minor(self) -> int | None:
        return minor_of(self.flux_version) if self.flux_version else None

    @field_validator("ignore", mode="before")
    @classmethod
    def _comma_separated(cls, codes: object) -> object:
        return split_codes(codes) if isinstance(codes, str) else codes

    @field_validator("ignore")
    @classmethod
    def _known_codes(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        if faults := list(filter(None, map(unknown_code, codes))):
            raise ValueError("; ".join(faults))
        return codes

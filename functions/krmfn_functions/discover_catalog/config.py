"""The options."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm.fetch.limits import TIMEOUT_SECONDS


class DiscoverCatalog(PlatformOptions):
    charts: Literal["used", "all"] | list[str] = Field(
        default="used",
        description="The charts to list: those that a release uses, all, or a list of names. "
        "The versions in use are listed in any case.",
    )
    keep: Annotated[int, Field(ge=0)] = Field(
        default=5,
        description="How many of each chart's newest versions get an entry, "
        "besides the highest and those in use.",
    )
    publish: bool = Field(
        default=False,
        description="Deploy the entries, for kubectl get appcatalogentries. "
        "Otherwise they are local-config.",
    )
    timeout: Annotated[float, Field(gt=0, le=3600)] = Field(
        default=TIMEOUT_SECONDS, description="How many seconds a server may stay silent."
    )

    @field_validator("charts", mode="before")
    @classmethod
    def _one_clear_error(cls, value: Any) -> Any:
        is_list = isinstance(value, list) and all(isinstance(name, str) for name in value)
        if not is_list and value not in ("used", "all"):
            raise ValueError("must be used, all, or a list of names such as [trivy, falco]")
        return value

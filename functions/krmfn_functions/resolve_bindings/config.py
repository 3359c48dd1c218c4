"""The options."""

from typing import Literal

from pydantic import Field

from krmfn import Resource
from krmfn.core.model import StrictModel
from krmfn.rollout.options import GraphOptions


class Injector(StrictModel):
    name: str
    group: str | None = None
    version: str | None = None
    kind: str | None = None

    def applies_to(self, placeholder: Resource) -> bool:
        return (
            self.group in (None, placeholder.group)
            and self.version in (None, placeholder.api_version.rpartition("/")[2])
            and self.kind in (None, placeholder.kind)
        )


class ResolveBindings(GraphOptions):
    strict: bool | None = Field(
        default=None,
        description="Make an unmet need an error. Unset, it is one only where there is no Kptfile "
        "to hold a condition.",
    )
    injectors: list[Injector] = Field(
        default_factory=list,
        description="The objects to fill placeholders from, as in a PackageVariant: "
        "the first entry that names a candidate wins.",
    )
    propose: Literal["message", "packageVariant", "inline"] = Field(
        default="message",
        description="What to do about a need that an available package would meet: print its "
        "kpt pkg get command, or generate a PackageVariant. inline also adds missing Namespaces.",
    )
    downstream_repo: str | None = Field(
        default=None,
        description="The Porch repository for a PackageVariant whose Requirement names no cluster.",
    )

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
        description="Make an unmet need an error. If you set nothing, it is a warning in a kpt "
        "package, and an error elsewhere.",
    )
    injectors: list[Injector] = Field(
        default_factory=list,
        description="The real objects for binding placeholders and Porch injection points, as in "
        "a PackageVariant. The first entry that names an existing object of the right kind wins.",
    )
    propose: Literal["message", "packageVariant", "inline"] = Field(
        default="message",
        description="What to do if a package on offer would meet a need. message prints its kpt "
        "pkg get command. packageVariant generates a PackageVariant. inline prints the command, "
        "and also adds missing Namespaces.",
    )
    downstream_repo: str | None = Field(
        default=None,
        description="The Porch repository for a PackageVariant whose Requirement names no cluster.",
    )

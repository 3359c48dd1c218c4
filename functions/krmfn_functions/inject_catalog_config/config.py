"""The options."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from krmfn.core.model import StrictModel
from krmfn.giantswarm.options import ValuesOptions


class ObjectReference(StrictModel):
    name: str = Field(min_length=1, description="The object's name.")
    namespace: str = Field(default="", description="By default, each release's own.")


class Selector(StrictModel):
    """A release must match every part that is given, and any one entry of a list."""

    namespaces: list[str] | None = Field(default=None, description="The release's namespace.")
    labels: dict[str, str] = Field(default_factory=dict, description="Labels that it must have.")
    charts: list[str] | None = Field(default=None, description="Its chart's name.")
    catalogs: list[str] | None = Field(default=None, description="Its Catalog's name.")
    clusters: list[str] | None = Field(default=None, description="The ID of its cluster.")


class LayerConfig(StrictModel):
    name: str = Field(
        pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$",
        max_length=63,
        description="Unique in this config.",
    )
    values: dict[str, Any] | str | None = Field(default=None, description="A mapping, or its YAML.")
    config_map: ObjectReference | None = Field(default=None, description="A ConfigMap of values.")
    secret: ObjectReference | None = Field(default=None, description="A Secret of values.")
    selector: Selector = Field(default=Selector(), description="By default, every release.")
    position: Literal["defaults", "overrides"] = Field(
        default="defaults", description="Below the release's own values, or above them all."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.values, self.config_map, self.secret].count(None) != 2:
            raise ValueError("must have exactly one of values, configMap and secret")
        return self


class InjectCatalogConfig(ValuesOptions):
    layers: list[LayerConfig] = Field(
        default_factory=list,
        description="Installation and cluster values for the releases that a selector matches. "
        "Of two layers in the same position, the later wins.",
    )
    copy_secrets: bool = Field(
        default=False,
        description="Copy a plain Secret from another namespace into a release's.",
    )
    watch_values: bool = Field(
        default=True,
        description="Label the injected objects so that Flux 2.7 and later "
        "reconciles as soon as they change.",
    )

    @model_validator(mode="after")
    def _has_unique_layers(self) -> Self:
        names = [layer.name for layer in self.layers]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two layers are named {repeated[0]}; rename one")
        return self

"""The options that resolve-bindings, order-rollout and `krmfn graph` share."""

from typing import Literal

from pydantic import Field

from krmfn.core.config import Config

Engine = Literal["flux", "kpt", "argocd"]


class GraphOptions(Config):
    implicit: Literal["warn", "require", "ignore"] = Field(
        default="warn",
        description="What to do if an object refers to something that nothing in view provides. "
        "warn gives a warning, require treats it like an unmet Requirement, and ignore does not "
        "look.",
    )
    root: str = Field(
        default=".",
        description="The package's folder, counted from the top of its repository. It is needed "
        "to tell which files an Argo CD Application or a Flux Kustomization applies.",
    )
    vars: dict[str, str] = Field(
        default_factory=dict,
        description="The values of Flux's ${var} placeholders. They are used only for matching.",
    )


class RolloutOptions(GraphOptions):
    engine: Engine | None = Field(
        default=None,
        description="The tool that applies the objects. If you set none, it is argocd if the "
        "input has Applications, flux if it has Flux's objects, and otherwise kpt. If the input "
        "has both, you must set it.",
    )
    phase: Literal["final", "bootstrap"] = Field(
        default="final",
        description="Use bootstrap for the first deployment: it applies each Requirement's "
        "bootstrap.patch. final undoes those patches.",
    )
    completed: list[str] | str = Field(
        default_factory=list,
        description="The Requirements whose manual step is done, each as NAME or PACKAGE/NAME.",
    )

"""The options that resolve-bindings, order-rollout and `krmfn graph` share."""

from typing import Literal

from pydantic import Field

from krmfn.core.config import Config

Engine = Literal["flux", "kpt", "argocd"]


class GraphOptions(Config):
    implicit: Literal["warn", "require", "ignore"] = Field(
        default="warn",
        description="What to make of a need that is found in the content and that nothing in view "
        "provides. With ignore, such needs are not looked for.",
    )
    root: str = Field(
        default=".",
        description="The package's path in its repository, which tells what lies under the "
        "source path of an Application or a Flux Kustomization.",
    )
    vars: dict[str, str] = Field(
        default_factory=dict,
        description="The values of Flux's ${var} placeholders. They are used only for matching.",
    )


class RolloutOptions(GraphOptions):
    engine: Engine | None = Field(
        default=None,
        description="What applies the objects. It may be left out if the input has only Argo CD "
        "Applications, only Flux objects, or neither, which means kpt.",
    )
    phase: Literal["final", "bootstrap"] = Field(
        default="final",
        description="With bootstrap, the first generation: each Requirement's bootstrap.patch "
        "is applied. With final, the patches are undone.",
    )
    completed: list[str] | str = Field(
        default_factory=list,
        description="The Requirements whose manual step is done, each as NAME or PACKAGE/NAME.",
    )

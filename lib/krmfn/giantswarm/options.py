"""The options that fill in what git does not say about an App."""

from collections.abc import Mapping

from pydantic import Field

from krmfn.core.config import Config
from krmfn.core.variables import substitute


class ValuesOptions(Config):
    """The base of each config whose function reads values objects as the platform does."""

    values_keys: dict[str, str] = Field(
        default_factory=dict,
        description="Which key of a ConfigMap or Secret holds the values, as in {web-values: "
        "values.yaml}. Write the object as NAME, NAMESPACE/NAME, KIND/NAME or "
        "KIND/NAMESPACE/NAME, with * as a wildcard. The most exact entry wins.",
    )
    vars: dict[str, str] = Field(
        default_factory=dict,
        description="The values of Flux's ${var} placeholders. They are used only for checking.",
    )


class PlatformOptions(ValuesOptions):
    """The base of each config whose function has to know what an App deploys."""

    cluster: str | None = Field(
        default=None,
        description="The cluster's ID, for Apps that install into another cluster and have no "
        "label giantswarm.io/cluster. It may be a variable such as ${cluster_name}.",
    )
    cluster_values: bool = Field(
        default=True,
        description="Also read the ConfigMap CLUSTER-cluster-values, which Giant Swarm's "
        "admission webhook adds to an App.",
    )
    versions: dict[str, str] = Field(
        default_factory=dict,
        description="The chart version, by an App's NAME or NAMESPACE/NAME, which may hold the "
        "wildcard *. It beats the App's.",
    )

    def _substituted(self, variables: Mapping[str, str]) -> "PlatformOptions":
        """The options for objects in which these variables are filled in already."""
        return PlatformOptions(
            values_keys={
                substitute(name, variables): key for name, key in self.values_keys.items()
            },
            versions={substitute(name, variables): text for name, text in self.versions.items()},
            cluster=self.cluster and substitute(self.cluster, variables),
            cluster_values=self.cluster_values,
        )

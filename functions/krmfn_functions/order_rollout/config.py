"""The options."""

from pydantic import Field

from krmfn.rollout.options import RolloutOptions


class OrderRollout(RolloutOptions):
    gate_image: str = Field(
        default="registry.k8s.io/kubectl:v1.34.1",
        description="The image of Jobs that wait for an object. Its entrypoint must be "
        "kubectl 1.31 or later.",
    )
    registry_gate_image: str = Field(
        default="regclient/regctl:v0.9.0",
        description="The image of Jobs that wait for an image. Its entrypoint must be regctl.",
    )
    gate_namespace: str = Field(
        default="default",
        description="Where a Job runs if what it waits for has no namespace.",
    )
    gate_deadline_seconds: int = Field(
        default=1800, gt=0, description="How long a Job waits before it fails."
    )

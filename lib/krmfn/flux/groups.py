"""Flux's API groups that have no module of their own."""

GENERATOR_GROUP = "source.extensions.fluxcd.io"
IMAGE_GROUP = "image.toolkit.fluxcd.io"
OPERATOR_GROUP = "fluxcd.controlplane.io"
ARTIFACT_GENERATOR = (GENERATOR_GROUP, "ArtifactGenerator")
FLUX_INSTANCE = (OPERATOR_GROUP, "FluxInstance")
INPUT_PROVIDER = (OPERATOR_GROUP, "ResourceSetInputProvider")
RESOURCE_SET = (OPERATOR_GROUP, "ResourceSet")


def is_flux_group(group: str) -> bool:
    return group.endswith((".toolkit.fluxcd.io", ".extensions.fluxcd.io"))

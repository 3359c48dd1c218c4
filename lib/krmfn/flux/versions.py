"""What differs between the versions of Flux from 2.6 on, as the controllers' source has it."""

from typing import Any, NamedTuple

Version = tuple[int, int]
"""The minor and the patch of Flux 2."""

LAST_PATCH = 9999
"""A version without a patch, such as 2.8 or 2.8.x, means the newest one of that minor."""


class Flux(NamedTuple):
    """What a version of Flux does by default."""

    helm: int  # the major version of the Helm in helm-controller
    post_renders_hooks: bool
    applies_server_side: bool  # at install; by default an upgrade keeps the release's method
    is_strict: bool  # an unset variable fails the Kustomization, and is not left empty
    merges_images: bool  # an entry of spec.images adds to the kustomization's, not replaces it
    is_assumed: bool = False  # nothing says which version the cluster runs
    has_post_render_strategy: bool = True  # a HelmRelease may set it
    has_retry_strategy: bool = True  # it can retry a failed install without uninstalling


# Each row holds until the next. The comments name the controller that brought the change.
_SINCE: dict[Version, Flux] = {
    (6, 0): Flux(
        3, False, False, False, False, has_post_render_strategy=False, has_retry_strategy=False
    ),
    (7, 0): Flux(3, False, False, False, False, has_post_render_strategy=False),
    (8, 0): Flux(
        4, True, True, False, False, has_post_render_strategy=False
    ),  # helm-controller 1.5.0
    (8, 6): Flux(
        4, False, True, False, False, has_post_render_strategy=False
    ),  # helm-controller 1.5.4
    (9, 0): Flux(4, True, True, True, False),  # helm-controller 1.6, kustomize-controller 1.9
    (9, 3): Flux(4, True, True, True, True),  # kustomize-controller 1.9.4
}
OLDEST, NEWEST = min(_SINCE), max(_SINCE)
ASSUMED_VERSION = "2.9.0"
ASSUMED = _SINCE[9, 0]._replace(is_assumed=True)

# What a controller's feature gate changes when it is switched to this setting.
GATES: dict[str, dict[str, Any]] = {
    "UseHelm3Defaults=true": {"post_renders_hooks": False, "applies_server_side": False},
    "StrictPostBuildSubstitutions=true": {"is_strict": True},
    "StrictPostBuildSubstitutions=false": {"is_strict": False},
}


def flux_at(version: Version) -> Flux:
    return _SINCE[max((since for since in _SINCE if since <= version), default=OLDEST)]

"""Flux's Kustomization: which path it deploys, and what it adds to the build."""

from typing import Any

from pydantic import Field

from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.flux.sources import path_inside

GROUP = "kustomize.toolkit.fluxcd.io"
KIND = "Kustomization"
# Flux puts these labels on all that it applies.
OWNER_NAME, OWNER_NAMESPACE = f"{GROUP}/name", f"{GROUP}/namespace"
_IMAGE_VERSION = ("newTag", "digest")


class Reference(Model):
    kind: str = ""
    name: str = ""
    namespace: str = ""
    optional: bool = False


class PostBuild(Model):
    substitute: dict[str, str] = Field(default_factory=dict)
    substitute_from: tuple[Reference, ...] = ()
    substitute_strategy: str = ""


class FluxSpec(Model):
    path: str = "."
    source_ref: Reference = Field(default_factory=Reference)
    kube_config: dict[str, Any] = Field(default_factory=dict)
    post_build: PostBuild = Field(default_factory=PostBuild)
    target_namespace: str = ""
    name_prefix: str = ""
    name_suffix: str = ""
    components: tuple[str, ...] = ()
    ignore_missing_components: bool = False
    build_metadata: tuple[str, ...] = ()
    patches: tuple[dict[str, Any], ...] = ()
    images: tuple[dict[str, Any], ...] = ()
    common_metadata: dict[str, dict[str, str] | None] = Field(default_factory=dict)

    @property
    def folder(self) -> str:
        """Flux keeps the path inside the artifact, whatever it starts with."""
        return path_inside(self.path)

    def amended(self, kustomization: dict[str, Any], *, merges_images: bool) -> dict[str, Any]:
        """Flux writes its own settings into the kustomization before it builds."""
        replaced = {
            "namespace": self.target_namespace,
            "namePrefix": self.name_prefix,
            "nameSuffix": self.name_suffix,
            "buildMetadata": list(self.build_metadata),
        }
        amended = kustomization | {key: value for key, value in replaced.items() if value}
        for field in ("components", "patches"):
            if added := getattr(self, field):
                amended[field] = [*_elements(amended.get(field)), *added]
        for image in self.images:
            images = _elements(amended.get("images"))
            names = [entry.get("name") if isinstance(entry, dict) else None for entry in images]
            place = names.index(image.get("name")) if image.get("name") in names else len(names)
            entry = _merged(images[place], image) if merges_images and images[place:] else image
            amended["images"] = [*images[:place], entry, *images[place + 1 :]]
        return amended


def _merged(own: dict[str, Any], image: dict[str, Any]) -> dict[str, Any]:
    """A tag and a digest count as one setting, so either of them replaces both."""
    added = {key: value for key, value in image.items() if value}
    replaced = _IMAGE_VERSION if added.keys() & _IMAGE_VERSION else ()
    return {key: value for key, value in own.items() if key not in replaced} | added


def _elements(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def is_switched(item: Resource, switch: str, *settings: str) -> bool:
    """Whether `prune`, `reconcile`, `ssa` or `force` has one of these lower-case settings.

    Flux takes each as a label or an annotation, in any case.
    """
    key = f"{GROUP}/{switch}"
    return any(notes.get(key, "").lower() in settings for notes in (item.annotations, item.labels))


def is_flux_kustomization(item: Resource) -> bool:
    return (item.kind, item.group) == (KIND, GROUP)

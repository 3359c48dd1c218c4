"""Flux's Kustomization: which path it deploys, and what it adds to the build."""

from typing import Any

from pydantic import Field

from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.yaml import Document

GROUP = "kustomize.toolkit.fluxcd.io"
KIND = "Kustomization"


class Reference(Model):
    kind: str = ""
    name: str = ""
    namespace: str = ""
    optional: bool = False


class PostBuild(Model):
    substitute: dict[str, str] = Field(default_factory=dict)
    substitute_from: tuple[Reference, ...] = ()


class FluxSpec(Model):
    path: str = "."
    source_ref: Reference = Reference()
    kube_config: dict[str, Any] = Field(default_factory=dict)
    post_build: PostBuild = PostBuild()
    target_namespace: str = ""
    name_prefix: str = ""
    name_suffix: str = ""
    components: tuple[str, ...] = ()
    patches: tuple[dict[str, Any], ...] = ()
    images: tuple[dict[str, Any], ...] = ()
    common_metadata: dict[str, dict[str, str] | None] = Field(default_factory=dict)

    def amend(self, kustomization: Document) -> None:
        """Flux writes its own settings into the kustomization file before it builds."""
        for field, text in (
            ("namespace", self.target_namespace),
            ("namePrefix", self.name_prefix),
            ("nameSuffix", self.name_suffix),
        ):
            if text:
                kustomization.set(field, text)
        for field in ("components", "patches"):
            for entry in getattr(self, field):
                kustomization.append(field, entry)
        for image in self.images:
            for steps, name in list(kustomization.find("images[*].name"))[::-1]:
                if name == image.get("name"):
                    kustomization.delete(steps[:-1])
            kustomization.append("images", image)


def is_flux_kustomization(item: Resource) -> bool:
    return (item.kind, item.group) == (KIND, GROUP)

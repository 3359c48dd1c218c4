"""What helm-controller does to Helm's output: postRenderers, commonMetadata and its own labels."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from krmfn.core import programs
from krmfn.core.annotations import LOCAL_CONFIG
from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.core.stream import decode
from krmfn.flux.helmrelease import GROUP
from krmfn.flux.versions import Flux
from krmfn.helm.output import (
    documents,
    has_key_twice,
    hook_events,
    may_end_in_block,
    objects_in,
    traced,
)
from krmfn.helm.template import Helm, HelmError
from krmfn.kube.manifests import Object, identity, normal, with_metadata
from krmfn.yaml import copied, dump

ORIGIN_LABELS = (f"{GROUP}/name", f"{GROUP}/namespace")

POST_RENDERING = ("spec.postRenderers", "spec.commonMetadata")
_MOST_SHOWN = 600
# kustomize reads these unquoted scalars otherwise than Helm does.
_AMBIGUOUS = re.compile(r"[:-] +(?:y|n|yes|no|on|off|\d{4}-\d\d?-\d\d?) *$", re.M | re.I)


class PostRenderError(HelmError):
    """Its text is kustomize's own, which may quote any of the manifests."""


class _Kustomize(Model):
    patches: tuple[dict[str, Any], ...] = ()
    images: tuple[dict[str, Any], ...] = ()


class _PostRenderer(Model):
    kustomize: _Kustomize | None = None


class _Metadata(Model):
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None


class _Spec(Model):
    post_renderers: tuple[_PostRenderer, ...] = ()
    common_metadata: _Metadata = _Metadata()
    post_render_strategy: str = ""


class PostRender(NamedTuple):
    kustomizations: tuple[dict[str, Any], ...]
    labels: dict[str, str]
    annotations: dict[str, str]
    strategy: str  # whether hooks are post-rendered with the rest, separately, or not at all
    drops_newline: bool

    @classmethod
    def of(cls, release: Resource, helm: Helm, flux: Flux) -> "PostRender":
        spec = release.read(_Spec)
        steps = (step.kustomize for step in spec.post_renderers if step.kustomize)
        origin = dict(zip(ORIGIN_LABELS, (release.name, release.namespace), strict=True))
        strategy = spec.post_render_strategy or (
            "combined" if flux.post_renders_hooks else "nohooks"
        )
        return cls(
            tuple({"patches": step.patches, "images": step.images} for step in steps),
            (spec.common_metadata.labels or {}) | origin,
            spec.common_metadata.annotations or {},
            strategy=strategy if helm.major > 3 else "nohooks",
            drops_newline=helm.keeps_line_ends,
        )

    def apply(self, texts: Sequence[str]) -> list[Object]:
        """Post-render. Flux always runs kustomize; here it runs only if it may have an effect."""
        if self.strategy == "combined":
            return self._applied(texts)
        hooks = [text for text in texts if any(map(hook_events, objects_in([text])))]
        others = self._applied([text for text in texts if text not in hooks])
        return others + (self._applied(hooks) if self.strategy == "separate" else objects_in(hooks))

    def _applied(self, texts: Sequence[str]) -> list[Object]:
        # Helm 4 prints a newline after each document, but not for a post-renderer. That changes a
        # block scalar at the end of a template.
        if self.drops_newline:
            texts = [text.removesuffix("\n") if may_end_in_block(text) else text for text in texts]
        for step in self.kustomizations or ([{}] if _may_trouble_kustomize(texts) else []):
            try:
                texts = kustomized(texts, step)
            except PostRenderError as error:
                raise PostRenderError(_why_unreadable(texts, str(error))) from None
        return list(map(self._labelled, objects_in(texts)))

    def _labelled(self, value: Object) -> Object:
        labelled = with_metadata(value, "labels", self.labels)
        return with_metadata(labelled, "annotations", self.annotations)


def without_origin_labels(value: Object) -> Object:
    metadata = value.get("metadata")
    if not isinstance(metadata, dict) or not isinstance(labels := metadata.get("labels"), dict):
        return value
    kept = {key: text for key, text in labels.items() if key not in ORIGIN_LABELS}
    return normal(value | {"metadata": metadata | {"labels": kept}})


def _may_trouble_kustomize(texts: Sequence[str]) -> bool:
    """Whether kustomize may refuse (duplicate key or object, no name) or retype what Helm took."""
    names = [identity(value) for value in objects_in(texts)]
    if len(set(names)) < len(names) or not all(name.kind and name.name for name in names):
        return True
    return any(has_key_twice(text) or _AMBIGUOUS.search(text) for text in texts)


def _why_unreadable(texts: Sequence[str], said: str) -> str:
    """kustomize names neither the template nor the object that it cannot read."""
    twice = re.search(r'mapping key (".*?") already defined', said)
    for text in texts:
        for value, _, template in traced(text):
            name, place = identity(value), template or "a template"
            if twice and has_key_twice(text):
                hook = "the hook " * bool(hook_events(value))
                return f"{place} writes the key {twice[1]} twice in {hook}{name}"
            if "missing metadata.name" in said and not name.name:
                return f"{place} makes a {name.kind} without a name"
    return said


def kustomized(texts: Sequence[str], step: dict[str, Any]) -> list[str]:
    """The documents after a kustomization's `patches` and `images`."""
    if not texts:
        return []
    # Keep Helm's order. With no post-renderer, rename local-config so that kustomize drops nothing.
    files = {f"manifest-{number}.yaml": text for number, text in enumerate(texts, start=1)}
    kustomization = step | {"resources": list(files), "sortOptions": {"order": "fifo"}}
    marker, other = LOCAL_CONFIG, f"{LOCAL_CONFIG}-kept"
    with TemporaryDirectory(prefix="krmfn-") as scratch:
        folder = Path(scratch)
        (folder / "kustomization.yaml").write_bytes(dump(copied(kustomization)).encode())
        for name, text in files.items():
            (folder / name).write_bytes((text if step else text.replace(marker, other)).encode())
        done = programs.kustomize(folder)
    if done.returncode:
        said = done.stderr.decode(errors="replace").replace(scratch + "/", "").split("Error: ")[-1]
        raise PostRenderError(" ".join(said.split())[:_MOST_SHOWN])
    return documents(decode(done.stdout).replace(other, marker))

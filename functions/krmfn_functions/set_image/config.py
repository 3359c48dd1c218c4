"""set-image's options. The configs of the kpt catalog's set-image are accepted too."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from krmfn import Config, Document, Resource
from krmfn.core.model import StrictModel
from krmfn.errors import ConfigError
from krmfn.kube import images
from krmfn.kube.images import Reference
from krmfn.yaml import Steps
from krmfn.yaml.path import scalars_in

D = TypeVar("D", bound=Document)

_CATALOG_TYPE = ("fn.kpt.dev/v1alpha1", "SetImage")
_CATALOG_KEYS = ("image", "additionalImageFields")
_TAG_KEYS = ("newTag", "tagSuffix")
_DIGEST_SHAPE = re.compile(r"[A-Za-z0-9+._-]+:[A-Za-z0-9=_-]+|.*\$\{.+\}")


def _checked_tag(text: str) -> str:
    if text and not images.is_tag(text):
        raise ValueError(
            f"{text} is not a tag, which holds up to 128 letters, digits, '_', '.' and '-'; "
            "if it is not what you wrote, put it in quotes"
        )
    return text


def _checked_suffix(text: str) -> str:
    if not images.is_tag(f"0{text}"):
        raise ValueError("a tag holds only letters, digits, '_', '.' and '-'")
    return text


def _checked_digest(text: str) -> str:
    if text and not _DIGEST_SHAPE.fullmatch(text):
        raise ValueError("a digest is written ALGORITHM:HEX, such as sha256:4c5e...")
    return text


def _checked_new_name(text: str) -> str:
    if "*" in text:
        raise ValueError("'*' works only in name; use mirrors to replace a prefix")
    return text


def _checked_prefix(text: str) -> str:
    prefix = text.removeprefix("oci://").rstrip("/")
    if not images.is_prefix(prefix):
        raise ValueError("must be a registry and perhaps a path, such as docker.io/bitnami")
    return prefix


def _checked_policy_name(text: str) -> str:
    if not re.fullmatch(r"(?:\$\{[^}]*\}|[^:])+:(?:\$\{[^}]*\}|[^:])+", text):
        raise ValueError("a policy is named NAMESPACE:NAME, without :tag, :name or :digest")
    return text


def _checked_policy_image(text: str) -> str:
    image = Reference.parse(text)
    if not (image.name and image.tag):
        raise ValueError("must be IMAGE:TAG or IMAGE:TAG@DIGEST")
    _checked_digest(image.digest)
    return text


NewName = Annotated[str, AfterValidator(_checked_new_name)]
Tag = Annotated[str, AfterValidator(_checked_tag)]
Digest = Annotated[str, AfterValidator(_checked_digest)]
Prefix = Annotated[str, AfterValidator(_checked_prefix)]
PolicyName = Annotated[str, AfterValidator(_checked_policy_name)]
PolicyImage = Annotated[str, AfterValidator(_checked_policy_image)]


class Image(StrictModel):
    name: Annotated[str, Field(min_length=1)]
    new_name: NewName = ""
    new_tag: Tag = ""
    digest: Digest = ""
    tag_suffix: Annotated[str, AfterValidator(_checked_suffix)] = ""


class Mirror(StrictModel):
    source: Annotated[Prefix, Field(alias="from")]
    to: Prefix


class ImageField(StrictModel):
    group: str = ""
    version: str = ""
    kind: str = ""
    path: Annotated[str, Field(min_length=1)]
    create: bool = False  # accepted for kustomize's sake; a missing field has no image to match


class SetImage(Config):
    images: list[Image] = Field(
        default_factory=list,
        description="Rules as in a kustomization, applied in order. In name, * matches anything.",
    )
    name: str | None = Field(
        default=None,
        description="The image of a single rule, given with the next three options. "
        "It applies after images.",
    )
    new_name: NewName | None = Field(default=None, description="That image's new name.")
    new_tag: Tag | None = Field(default=None, description="That image's new tag.")
    digest: Digest | None = Field(default=None, description="That image's new digest.")
    mirrors: list[Mirror] = Field(
        default_factory=list,
        description="Registry prefixes to replace in images and OCI chart sources, "
        "after the rules. The longest match wins.",
    )
    assume_docker_hub: bool = Field(
        default=False,
        description="Treat a name in Helm values that shows no registry as a Docker Hub name, "
        "even without the chart's defaults. This breaks a chart that adds its own registry.",
    )
    policies: dict[PolicyName, PolicyImage] = Field(
        default_factory=dict,
        description="The image for each of Flux's $imagepolicy markers, as in {flux-system:web: "
        "ghcr.io/acme/web:1.5}. An image may also have a digest.",
    )
    fields: list[ImageField] = Field(
        default_factory=list,
        description="More fields that hold images, such as spec/images[]/ref or "
        "spec.images[*].ref. An omitted group, version or kind matches all.",
    )
    post_render: bool = Field(
        default=False,
        description="Also write the rules into the postRenderers of each HelmRelease, "
        "to reach images that its values do not show.",
    )
    require_pinned: Literal["tag", "digest"] | None = Field(
        default=None,
        description="With tag, fail on an image that has no digest, and whose tag is missing or "
        "latest. With digest, fail on every image that has no digest.",
    )
    vars: dict[str, str] = Field(
        default_factory=dict,
        description="The values of Flux's ${var} placeholders. They are used only for "
        "requirePinned and for the names of policies.",
    )

    @model_validator(mode="after")
    def _check_single_rule(self) -> Self:
        has_change = bool(self.new_name or self.new_tag or self.digest)
        if has_change and not self.name:
            raise ValueError("newName, newTag and digest need the option name")
        if self.name and not has_change:
            raise ValueError("name needs at least one of the options newName, newTag and digest")
        return self

    @property
    def rules(self) -> list[Image]:
        if not self.name:
            return self.images
        single = self.model_dump(include={"name", "new_name", "new_tag", "digest"})
        return [*self.images, Image.model_validate(single)]

    @classmethod
    def options_in(cls, item: Resource) -> dict[str, Any]:
        item = _with_tags_as_typed(item)
        if (item.api_version, item.kind) != _CATALOG_TYPE:
            return super().options_in(item)
        if stray := sorted(item.value.keys() - {"apiVersion", "kind", "metadata", *_CATALOG_KEYS}):
            raise ConfigError(
                f"unknown key {stray[0]!r}; this apiVersion has only image and "
                f"additionalImageFields, and the other options need {cls.api_version}",
                item,
                field=stray[0],
            )
        return {"images": [item.get("image", {})], "fields": item.get("additionalImageFields")}

    @classmethod
    def options_from_text(
        cls, entries: Mapping[str, Any], item: Resource | None = None
    ) -> dict[str, Any]:
        options = super().options_from_text(entries, item)
        if isinstance(text := entries.get("images"), str):
            options["images"] = _with_tags_as_typed(Document(text)).value
        return options


def unquoted_tags(config: Any) -> Iterator[Steps]:
    """The tags in a config that YAML reads as numbers or booleans."""
    for steps, value in scalars_in(config):
        if steps and steps[-1] in _TAG_KEYS and isinstance(value, int | float):
            yield steps


def _with_tags_as_typed(config: D) -> D:
    spellings = {steps: config.spelling(steps) for steps in unquoted_tags(config.value)}
    if not spellings:
        return config
    mended = type(config).from_value(config.value)
    for steps, spelling in spellings.items():
        if spelling:
            mended.set(steps, spelling)
    return mended

"""Where an image is written: in one scalar, or split over several."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from krmfn import Document, Resource
from krmfn.kube.images import Reference, is_digest, registry_of
from krmfn.yaml import Steps, format_path
from krmfn.yaml.scalars import spell

NAME_KEYS = ("repository", "image", "name", "repo")
USE_DIGEST = "useDigest"


@dataclass(eq=False)
class Holder:
    """A document to edit: an object, or the Helm values that its field `at` holds as text."""

    item: Resource
    at: Steps = ()
    is_target_path: bool = False  # the field holds one value, not a document
    is_editable: bool = True
    is_default: bool = False  # the values are the chart's defaults for the release `item`

    @cached_property
    def document(self) -> Document:
        return Document(self.item.get(self.at), duplicate_keys=True) if self.at else self.item

    @property
    def takes_new_keys(self) -> bool:
        return self.is_editable and not self.is_target_path

    def field(self, steps: Steps) -> Steps:
        return () if self.is_default else self.at or steps

    def write(self, values: dict[Steps, str]) -> None:
        for steps, value in values.items():
            if self.is_target_path:
                self.item.set(self.at, value)
            else:
                self.document.set(steps, value == "true" if steps[-1] == USE_DIGEST else value)
        if self.at and not self.is_target_path:
            self.item.set(self.at, self.document.text)


class Slot(NamedTuple):
    """One scalar field in a Holder. The field need not exist yet."""

    holder: Holder
    steps: Steps
    text: str = ""
    # True if it is in a lower layer of values than the image's name. Other images may inherit it
    # too, so a new value is written beside the name instead.
    is_inherited: bool = False
    flag: str = ""  # what the field holds before `text`, such as `--image=`

    @classmethod
    def of(cls, holder: Holder, steps: Steps, value: Any) -> "Slot":
        if isinstance(value, int | float):
            is_typed = holder.item.kind != "Secret" and not (
                holder.is_target_path or holder.is_default
            )
            value = (is_typed and holder.document.spelling(steps)) or spell(value)
        return cls(holder, steps, value if isinstance(value, str) else "")

    @property
    def field(self) -> Steps:
        return self.holder.field(self.steps)

    @property
    def label(self) -> str:
        """The path to show in messages. Outside Helm values text, the last key is enough."""
        return format_path(
            self.steps if self.holder.at or self.holder.is_default else self.steps[-1:]
        )

    @property
    def values_steps(self) -> Steps:
        """The path of a key within Helm values, wherever those values stand."""
        steps = self.steps
        if self.holder.at or self.holder.is_default:
            return steps
        return steps[steps.index("valuesObject") + 1 if "valuesObject" in steps else 2 :]

    @property
    def values_path(self) -> str:
        return format_path(self.values_steps)

    def beside(self, key: str | int) -> "Slot":
        return Slot(self.holder, (*self.steps[:-1], key))


class Node(NamedTuple):
    """A mapping in the Helm values, as one layer has it."""

    holder: Holder
    steps: Steps
    value: dict[str, Any]

    def slot(self, key: str) -> Slot:
        return Slot.of(self.holder, (*self.steps, key), self.value.get(key))

    def child(self, key: str) -> "Node":
        return Node(self.holder, (*self.steps, key), self.value[key])


def last_with(nodes: Sequence[Node], key: str) -> Node | None:
    return next((node for node in reversed(nodes) if key in node.value), None)


def has_key(nodes: Sequence[Node], keys: Sequence[str]) -> bool:
    return any(key in node.value for node in nodes for key in keys)


class Place(NamedTuple):
    """The fields that make up one image. Without a `tag` slot, `name` holds the version too."""

    name: Slot
    registry: Slot | None = None
    tag: Slot | None = None
    digest: Slot | None = None
    use_digest: Slot | None = None  # the switch without which the chart ignores the digest
    path: Slot | None = None  # a part between the registry and the name, which is never edited
    anchor: Slot | None = None  # where to override inherited parts, if not beside `name`
    common_registry: str = ""  # a registry that the values give to several images
    overriding_registry: str = ""  # a global registry, which may replace the image's own
    may_get_registry: bool = False  # the chart may put a registry before a name that has none
    allows_other_names: bool | None = True  # None if the values lack the key that says so
    common_registry_is_default: bool = False
    lacks_tag_key: bool = False  # no layer has the key in `tag`, so the chart may not read it
    version_key: str = ""  # then, another key of the image that holds what looks like a version
    knows_defaults: bool = False
    in_values: bool = False
    is_certain: bool = True  # if not, it counts as an image only where a rule names it
    is_overridden: bool = False
    is_rule: bool = False  # an entry of kustomize's images, which may match nothing itself

    @property
    def slots(self) -> list[Slot]:
        slots = self.name, self.registry, self.tag, self.digest, self.use_digest
        return [slot for slot in slots if slot]

    @property
    def is_chart_default(self) -> bool:
        """Whether the image's name and version come only from the chart's defaults."""
        return self.name.holder.is_default and not self.anchor

    @property
    def has_digest_as_tag(self) -> bool:
        """True for `tag: sha256:HEX`, and for `tag: HEX` after a name that ends in `@sha256`."""
        tag = self.tag.text if self.tag else ""
        return bool(tag and (is_digest(tag.removeprefix("@")) or "@" in self.name.text))

    @property
    def prefix(self) -> str:
        return self.common_registry or (self.registry.text if self.registry else "")

    @property
    def is_guarded(self) -> bool:
        return self.allows_other_names is False

    @property
    def may_be_guarded(self) -> bool:
        return self.allows_other_names is None and not self.knows_defaults

    @property
    def has_registry_in_release(self) -> bool:
        if self.common_registry:
            return not self.common_registry_is_default
        return bool(self.registry and not self.registry.holder.is_default)

    @property
    def has_unknown_registry(self) -> bool:
        """An empty key for the registry counts, because the templates may fill it."""
        may_get_one = self.may_get_registry or self.registry
        return bool(may_get_one) and not (self.prefix or registry_of(self.name.text))

    @property
    def image(self) -> Reference:
        prefix = self.prefix.rstrip("/")
        text = f"{prefix}/{self.name.text}" if prefix else self.name.text
        joint = "@" if self.has_digest_as_tag and "@" not in text else ":"
        image = Reference.parse(
            text + joint + self.tag.text.removeprefix("@") if self.tag else text
        )
        is_used = not self.use_digest or self.use_digest.text == "true"
        if self.digest and self.digest.text and is_used:
            algorithm = "sha256:" if self.has_bare_digest else ""
            return image._replace(digest=algorithm + self.digest.text)
        return image

    @property
    def has_bare_digest(self) -> bool:
        """The Prometheus charts take the hex digits alone, as `sha`."""
        return bool(self.digest and self.digest.steps[-1] == "sha" and ":" not in self.digest.text)


class Registry(NamedTuple):
    """A field that names a registry or repository. Mirrors apply to it, but rules do not."""

    slot: Slot
    scheme: str = ""
    is_image: bool = False  # an image name, which may leave out docker.io
    is_guarded: bool = False  # the chart refuses to render with another registry
    may_be_guarded: bool = False  # only the chart's defaults could tell

    @property
    def slots(self) -> list[Slot]:
        return [self.slot]

"""Where an image is written: in one scalar, or split over several."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from krmfn import Document, Resource
from krmfn.kube.images import Reference
from krmfn.yaml import Steps, format_path
from krmfn.yaml.scalars import spell


@dataclass(eq=False)
class Holder:
    """An object, or the values under one of its keys."""

    item: Resource
    key: str | None = None
    is_target_path: bool = False  # the key holds one value, not a document
    is_editable: bool = True

    @cached_property
    def document(self) -> Document:
        if self.key is None:
            return self.item
        return Document(self.item.get(("data", self.key)), duplicate_keys=True)

    def field(self, steps: Steps) -> Steps:
        return steps if self.key is None else ("data", self.key)

    def write(self, values: dict[Steps, str]) -> None:
        for steps, value in values.items():
            if self.is_target_path:
                self.item.set(self.field(steps), value)
            else:
                self.document.set(steps, value)
        if self.key is not None and not self.is_target_path:
            self.item.set(self.field(()), self.document.text)


class Slot(NamedTuple):
    """A scalar, which need not exist yet."""

    holder: Holder
    steps: Steps
    text: str = ""
    # In a lower layer of values than the image's name. Other images may inherit it too, so it
    # is overridden beside the name rather than edited.
    is_inherited: bool = False

    @classmethod
    def of(cls, holder: Holder, steps: Steps, value: Any) -> "Slot":
        if isinstance(value, int | float):
            is_typed = holder.item.kind != "Secret" and not holder.is_target_path
            value = (is_typed and holder.document.spelling(steps)) or spell(value)
        return cls(holder, steps, value if isinstance(value, str) else "")

    @property
    def field(self) -> Steps:
        return self.holder.field(self.steps)

    @property
    def label(self) -> str:
        """Its name in a message, where `field` does not lead all the way to it."""
        return format_path(self.steps if self.holder.key else self.steps[-1:])

    def beside(self, key: str | int) -> "Slot":
        return Slot(self.holder, (*self.steps[:-1], key))


class Place(NamedTuple):
    """Without a `tag`, the version is written after the name."""

    name: Slot
    registry: Slot | None = None
    tag: Slot | None = None
    digest: Slot | None = None
    common_registry: str = ""  # one that the values give to all their images
    in_values: bool = False
    is_certain: bool = True  # if not, it counts as an image only where a rule names it
    is_overridden: bool = False
    is_rule: bool = False  # an entry of kustomize's images, which may match nothing itself

    @property
    def slots(self) -> list[Slot]:
        return [slot for slot in (self.name, self.registry, self.tag, self.digest) if slot]

    @property
    def prefix(self) -> str:
        return (self.registry.text if self.registry else "") or self.common_registry

    @property
    def image(self) -> Reference:
        prefix = self.prefix.rstrip("/")
        text = f"{prefix}/{self.name.text}" if prefix else self.name.text
        image = Reference.parse(f"{text}:{self.tag.text}" if self.tag else text)
        if self.digest and self.digest.text:
            algorithm = "sha256:" if self.has_bare_digest else ""
            return image._replace(digest=algorithm + self.digest.text)
        return image

    @property
    def has_bare_digest(self) -> bool:
        """The Prometheus charts take the hex digits alone, as `sha`."""
        return bool(self.digest and self.digest.steps[-1] == "sha" and ":" not in self.digest.text)


class Location(NamedTuple):
    """A registry or a repository, to which only mirrors apply."""

    slot: Slot
    scheme: str = ""
    is_image: bool = False  # and so perhaps short for one on Docker Hub

    @property
    def slots(self) -> list[Slot]:
        return [self.slot]

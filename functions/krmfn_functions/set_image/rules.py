"""What the rules and mirrors make of one image."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
from typing import NamedTuple

from krmfn.core.variables import has_placeholder
from krmfn.errors import ConfigError
from krmfn.kube.images import Reference, canonical, familiar, is_name
from krmfn_functions.set_image.config import Image
from krmfn_functions.set_image.mirrors import Mirrors

ANY_TAG = "TAG"
"""The tag of a rule's example image, if the rule selects no tag."""


class Rewrite(NamedTuple):
    image: Reference
    rules: tuple[int, ...]  # the indexes of the rules that matched
    obstacles: tuple[str, ...]  # why a rule could not set the version
    unmirrored: str


class Rule:
    def __init__(self, entry: Image) -> None:
        self.entry = entry
        self.selects = Reference.parse(entry.name)
        self.is_literal = "*" not in self.selects.name
        self._name, self._tag, self._digest = map(_wildcard, self.selects)
        renamed = Reference.parse(entry.new_name)
        self._new = Reference(
            renamed.name, entry.new_tag or renamed.tag, entry.digest or renamed.digest
        )

    @property
    def example(self) -> Reference:
        """An image that this rule matches."""
        name, tag, digest = (part.replace("*", "any") for part in self.selects)
        return Reference(name, tag or ANY_TAG, digest)

    def fits_name(self, name: str) -> bool:
        spellings = (name, canonical(name), familiar(name))
        return is_name(name) and any(map(self._name.match, spellings))

    def fits_end(self, part: str) -> bool:
        """Whether it matches the name if the rule's own registry and path are put before it."""
        steps = self.selects.name.split("/")
        return any(self.fits_name("/".join((*steps[:end], part))) for end in range(len(steps)))

    def fits_version(self, image: Reference) -> bool:
        return bool(self._tag.match(image.tag) and self._digest.match(image.digest))

    def apply(self, image: Reference) -> tuple[Reference, str | None]:
        """Return the new image, and the reason if its version could not be set."""
        new, suffix = self._new, self.entry.tag_suffix
        kept = image._replace(name=new.name or image.name)
        if new.tag or new.digest:
            wanted = Reference(kept.name, new.tag, new.digest)
        elif not suffix or image.tag.endswith(suffix):
            return kept, None
        elif not image.tag:
            return kept, f"it has no tag to add {suffix} to; give it one"
        else:
            wanted = Reference(kept.name, image.tag + suffix)
        if wanted != kept and _would_lose_placeholder(kept, wanted):
            return kept, "a ${var} placeholder decides its version; set that variable instead"
        return wanted, None


class Rules:
    def __init__(self, entries: Sequence[Image], mirrors: Mirrors) -> None:
        self.all = [Rule(entry) for entry in entries]
        self.mirrors = mirrors
        self._literal: dict[str, list[int]] = {}
        self._wild: list[int] = []
        for index, rule in enumerate(self.all):
            if rule.is_literal:
                self._literal.setdefault(canonical(rule.selects.name), []).append(index)
            else:
                self._wild.append(index)
        self._new_names = {Reference.parse(entry.new_name).name for entry in entries}
        self._seen: dict[Reference, Rewrite] = {}
        self._matched: set[int] = set()
        self._post_rendered: set[int] = set()
        tags = {rule.example.tag for rule in self.all}
        for rule in self.all:
            for tag in sorted(tags):
                self.preview(rule.example._replace(tag=tag))

    def words(self) -> set[str] | None:
        """Words of which an object must mention one to be affected, or None if any may be."""
        if self._wild or self.mirrors:
            return None
        names = (name for rule in self.all for name in (rule.entry.name, rule.entry.new_name))
        return {Reference.parse(name).name.rpartition("/")[2] for name in names if name}

    def has_rule_for(self, image: Reference) -> bool:
        """Whether a rule without a wildcard names this image, or its name before mirroring."""
        return any(
            canonical(name) in self._literal
            for name in (image.name, *self.mirrors.origins(image.name))
        )

    def is_new_name(self, image: Reference) -> bool:
        """Whether a rule has this image's name as its new name."""
        return image.name in self._new_names

    def rewrite(self, image: Reference) -> Rewrite:
        """Like `preview`, but also mark the matching rules and mirror as used."""
        if image not in self._seen:
            rewrite = self._seen[image] = self.preview(image)
            self._matched.update(rewrite.rules)
            self.mirrors.mark_used(canonical(rewrite.unmirrored))
        return self._seen[image]

    def note_possible(self, part: str) -> bool:
        """Whether a rule or mirror may match an image of which only the end is known."""
        possible = {index for index, rule in enumerate(self.all) if rule.fits_end(part)}
        self._matched.update(possible)
        self.mirrors.mark_all_used()
        return bool(possible or self.mirrors)

    def note_post_rendered(self, rewrite: Rewrite) -> None:
        self._post_rendered.update(rewrite.rules)
        self.mirrors.mark_used(canonical(rewrite.unmirrored))

    def preview(self, image: Reference) -> Rewrite:
        """Apply the rules and mirrors. Raise if a second run would change the image again."""
        first = self._once(image)
        may_repeat = self.all and first.image != image  # `Mirrors` refuses any that would
        if may_repeat and (again := self._once(first.image).image) != first.image:
            raise ConfigError(
                f"the config turns {image} into {first.image}, and a second run would turn that "
                f"into {again}; give each image one rule that leads to its final form"
            )
        return first

    def unused(self) -> Iterator[tuple[Rule, Reference | None]]:
        """Yield the rules that matched no image, unless an earlier run already applied them.

        Each comes with an image that has the rule's new name but not its version, or with None.
        """
        by_name: dict[str, list[Reference]] = {}
        for image in self._seen:
            by_name.setdefault(canonical(image.name), []).append(image)
        for index, rule in enumerate(self.all):
            renamed = by_name.get(canonical(self._once(rule.example).image.name), [])
            if index in self._matched or any(self._leads_to(rule, image) for image in renamed):
                continue
            if renamed and rule.entry.new_name:
                yield rule, renamed[0]
            elif index not in self._post_rendered:
                yield rule, None

    def with_other_registry(self, rule: Rule) -> str | None:
        """The name of an image that differs from the rule's only in its registry."""
        names = (image.name for image in self._seen)
        return next((name for name in names if name.partition("/")[2] == rule.selects.name), None)

    def _leads_to(self, rule: Rule, image: Reference) -> bool:
        before = rule.example if rule.selects.tag else rule.example._replace(tag=image.tag)
        after = self._once(before._replace(digest=before.digest or image.digest)).image
        return after.digest == image.digest and after.tag in ("", image.tag)

    def _once(self, image: Reference) -> Rewrite:
        matched: list[int] = []
        obstacles = []
        while self.all and (index := self._next(image, max(matched, default=-1))) is not None:
            matched.append(index)
            image, obstacle = self.all[index].apply(image)
            if obstacle:
                obstacles.append(obstacle)
        mirrored = image._replace(name=self.mirrors.image(image.name))
        return Rewrite(mirrored, tuple(matched), tuple(obstacles), image.name)

    def _next(self, image: Reference, after: int) -> int | None:
        """Find the next rule that matches. A mirrored image also matches by its old name."""
        origins = self.mirrors.origins(image.name)
        found = [
            index
            for name in (canonical(image.name), *origins)
            for index in self._literal.get(name, ())
        ]
        # Where registries share a mirror, a wildcard for one would catch the others' images.
        names = (image.name, *origins) if len(origins) == 1 else (image.name,)
        found += [index for index in self._wild if any(map(self.all[index].fits_name, names))]
        return min(
            (index for index in found if index > after and self.all[index].fits_version(image)),
            default=None,
        )


def _wildcard(pattern: str) -> re.Pattern[str]:
    return re.compile(translate(re.sub(r"[?\[]", r"[\g<0>]", pattern or "*")))


def _would_lose_placeholder(image: Reference, wanted: Reference) -> bool:
    if not (image.tag or image.digest):
        return image.name.endswith("}") and has_placeholder(image.name)  # it may end in a tag
    lost_tag = has_placeholder(image.tag) and not wanted.tag.startswith(image.tag)
    return lost_tag or has_placeholder(image.digest)

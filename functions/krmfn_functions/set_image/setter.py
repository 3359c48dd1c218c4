"""Carrying the rules out on one place."""

from collections.abc import Iterator

from krmfn import KrmError, Results
from krmfn.kube.images import DOCKER_HUB, Reference, canonical, registry_of
from krmfn_functions.set_image.changes import Changes
from krmfn_functions.set_image.config import SetImage
from krmfn_functions.set_image.pinning import check_pinned
from krmfn_functions.set_image.places import Location, Place, Slot
from krmfn_functions.set_image.rules import Rules

Texts = dict[Slot, str]


class Setter:
    def __init__(self, rules: Rules, changes: Changes, results: Results, config: SetImage) -> None:
        self._rules = rules
        self._changes = changes
        self._results = results
        self._config = config

    def set(self, found: Place | Location) -> None:
        if secret := next(
            (slot for slot in found.slots if slot.holder.item.kind == "Secret"), None
        ):
            message = "its values set an image, which is neither changed nor checked in a Secret"
            self._results.warning(message, secret.holder.item, code="values-unsearched")
        elif isinstance(found, Location):
            self._mirror(found)
        elif found.is_certain or self._rules.names(found.image):
            try:
                self._rewrite(found)
            except KrmError as error:
                self._results.caught(error, found.name.holder.item)

    def _mirror(self, location: Location) -> None:
        mirrors, slot = self._rules.mirrors, location.slot
        if not slot.text:
            return
        path = slot.text.removeprefix(location.scheme)
        mirrored = mirrors.image(path) if location.is_image else mirrors.location(path)
        mirrors.note(canonical(path) if location.is_image else path)
        if mirrored != path and self._may_write({slot: mirrored}, path):
            self._changes.plan(slot, location.scheme + mirrored)

    def _rewrite(self, place: Place) -> None:
        old = place.image
        is_ours = place.is_rule and self._config.post_render
        rewrite = self._rules.preview(old) if is_ours else self._rules.rewrite(old)
        new = rewrite.image
        for obstacle in rewrite.obstacles:
            self._not_set(place.name, f"the version of {old} is not changed: {obstacle}")
        texts = {slot: slot.text for slot in place.slots}
        if new != old:
            wanted = self._texts(place, old, new)
            if wanted and self._may_write(wanted, str(old)):
                texts |= wanted
                self._check(place, old, new)
            else:
                new = old
        for slot, text in texts.items():
            if slot.is_inherited:
                self._changes.override(slot, place.name.beside(slot.steps[-1]), text)
            elif slot.holder.is_editable:
                self._changes.plan(slot, text)
        is_deployed = place.in_values or not place.name.holder.item.is_local_config
        if (level := self._config.require_pinned) and is_deployed and not place.is_overridden:
            check_pinned(place, new, level, self._config.vars, self._results)

    def _texts(self, place: Place, old: Reference, new: Reference) -> Texts | None:
        """What each scalar has to hold, or None if the place cannot express the image."""
        texts: Texts = {}
        name = Reference.parse(place.name.text).name
        if new.name != old.name:
            registry, name = self._split(place, new.name)
            if place.common_registry:
                if registry != self._rules.mirrors.location(place.common_registry):
                    self._not_set(
                        place.name,
                        f"{old} cannot become {new}, since these values give all their images "
                        f"the registry {place.common_registry}; use mirrors or postRender",
                    )
                    return None
            elif place.registry and place.registry.text:
                texts[place.registry] = registry
        digest = new.digest
        if place.digest:
            texts[place.digest] = digest.removeprefix("sha256:" if place.has_bare_digest else "")
            digest = ""
        if not place.tag:
            return texts | {place.name: str(Reference(name, new.tag, digest))}
        # Without a tag the chart would fall back on its own, and the digest wins in any case.
        tag = new.tag or old.tag
        if digest and not tag:
            texts[place.name.beside("digest")] = digest
        else:
            texts[place.tag] = f"{tag}@{digest}" if digest else tag
        return texts | {place.name: name}

    def _split(self, place: Place, name: str) -> tuple[str, str]:
        """The registry and the rest, keeping as much of the old division as fits."""
        if not (prefix := place.prefix.rstrip("/")):
            return "", name
        for registry in (self._rules.mirrors.location(prefix), prefix, registry_of(name)):
            if registry and name.startswith(f"{registry}/"):
                return registry, name.removeprefix(f"{registry}/")
        return DOCKER_HUB, name

    def _may_write(self, texts: Texts, old: str) -> bool:
        for slot, text in texts.items():
            holder = slot.holder
            if text == slot.text or slot.is_inherited:
                continue
            if not holder.is_editable:
                cause = "the object is given, local-config or skipped, or sets several values"
            elif holder.is_target_path and not slot.text:
                cause = f"a targetPath supplies its name, and nothing its {slot.steps[-1]}"
            else:
                continue
            self._not_set(slot, f"{old} is not changed: {cause}; set it in the release's values")
            return False
        return True

    def _check(self, place: Place, old: Reference, new: Reference) -> None:
        item, field = place.name.holder.item, place.name.field
        for assumption in _assumptions(place, old, new):
            message = f"{old} becomes {new}; assumed that the chart {assumption}"
            self._results.warning(message, item, field=field, code="chart-assumed")
        if not new.is_valid and "{{" not in str(new):  # which the chart fills in
            message = f"{new} is not a valid image reference, so no node can pull it"
            self._results.warning(message, item, field=field, code="image-invalid")

    def _not_set(self, slot: Slot, message: str) -> None:
        self._results.warning(message, slot.holder.item, field=slot.field, code="image-not-set")


def _assumptions(place: Place, old: Reference, new: Reference) -> Iterator[str]:
    may_be_a_part = place.in_values and (place.tag or not (old.tag or old.digest))
    gains_registry = registry_of(new.name) and not (place.prefix or registry_of(old.name))
    if may_be_a_part and gains_registry:
        yield "takes this for a container image, and puts no registry of its own before it"
    if place.tag and new.digest and not (place.digest or new.tag or old.tag):
        yield "reads the key digest"

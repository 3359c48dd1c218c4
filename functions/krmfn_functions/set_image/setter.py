"""Applying the rules and mirrors to the fields of one image or registry."""

from collections.abc import Iterator

from krmfn import Resource, Results
from krmfn.core.results import note_unchecked
from krmfn.kube.images import DOCKER_HUB, Reference, canonical, registry_of
from krmfn.yaml import format_path
from krmfn_functions.set_image.changes import Changes, Key
from krmfn_functions.set_image.config import SetImage
from krmfn_functions.set_image.left_images import Cause, LeftImages
from krmfn_functions.set_image.pinning import check_pinned
from krmfn_functions.set_image.places import Place, Registry, Slot
from krmfn_functions.set_image.rules import Rewrite, Rules
from krmfn_functions.set_image.values import GUARD

Texts = dict[Slot, str]

_LEGACY = f"{DOCKER_HUB}/bitnamilegacy/"  # the one other name that Bitnami's charts accept


class Setter:
    def __init__(
        self, rules: Rules, changes: Changes, left: LeftImages, results: Results, config: SetImage
    ) -> None:
        self._rules = rules
        self._changes = changes
        self._left = left
        self._results = results
        self._config = config
        self.known: set[Key] = set()
        """The fields that were read as an image or a part of one."""

    def set(self, found: Place | Registry, owner: Resource) -> None:
        """`owner` is the object that the image runs in, or the release whose values name it."""
        slots = found.slots
        if isinstance(found, Place) and found.path:
            slots.append(found.path)
        if secrets := [slot for slot in slots if slot.holder.item.kind == "Secret"]:
            message = (
                "its values set an image. set-image does not change or check images in a Secret"
            )
            self._results.warning(message, secrets[0].holder.item, code="values-unsearched")
        elif isinstance(found, Registry):
            self._mirror(found, owner)
        elif found.is_certain or self._rules.has_rule_for(found.image) or self._short_name(found):
            with self._results._guarding(found.name.holder.item):
                self._rewrite(found, owner)
        else:
            return
        self.known.update((slot.holder, slot.steps) for slot in slots)

    def _mirror(self, registry: Registry, owner: Resource) -> None:
        mirrors, slot = self._rules.mirrors, registry.slot
        if not slot.text:
            return
        path = slot.text.removeprefix(registry.scheme)
        mirrored = mirrors.image(path) if registry.is_image else mirrors.location(path)
        mirrors.mark_used(canonical(path) if registry.is_image else path)
        if mirrored == path:
            return
        if slot.holder.is_default:
            self._left.add(owner, Cause.IN_DEFAULTS, slot, path)
        elif self._may_be_refused(path, registry.may_be_guarded):
            self._left.add(owner, Cause.NEEDS_DEFAULTS, slot, path)
        elif self._may_write({slot: mirrored}, path):
            self._changes.plan(slot, registry.scheme + mirrored)
            if registry.is_guarded:
                self._refuse_guarded(owner)

    def _rewrite(self, place: Place, owner: Resource) -> None:
        old = place.image
        is_ours = place.is_rule and self._config.post_render
        rewrite = self._rules.preview(old) if is_ours else self._rules.rewrite(old)
        new = rewrite.image
        if short := self._short_name(place):
            rewrite = self._rules.rewrite(short)
            name = rewrite.unmirrored
            name = name if registry_of(name) else f"{place.common_registry}/{name}"
            new = rewrite.image._replace(name=self._rules.mirrors.image(name))
        if cause := self._doubt(place, rewrite):
            self._left.add(owner, cause, place.name, old)
            # A new tag may exist only under the rule's new name, so then neither is set.
            new = new._replace(name=old.name) if rewrite.unmirrored == old.name else old
        if place.is_chart_default:
            if new != old and not (self._config.post_render and rewrite.rules):
                self._note_default(place, new, owner)
            return
        for obstacle in rewrite.obstacles:
            self._left.warn(place.name, f"the version of {old} is not changed: {obstacle}")
        texts = {slot: slot.text for slot in place.slots}
        if new != old:
            wanted = self._texts(place, old, new)
            if wanted and self._may_write(wanted, str(old)):
                texts |= wanted
                self._check(place, old, new)
                is_accepted = new.name == old.name or canonical(new.name).startswith(_LEGACY)
                if place.is_guarded and not (is_accepted or place.is_overridden):
                    self._refuse_guarded(owner)
            else:
                new = old
        for slot, text in texts.items():
            if slot.is_inherited:
                self._changes.override(
                    slot, (place.anchor or place.name).beside(slot.steps[-1]), text
                )
            elif slot.holder.is_editable:
                self._changes.plan(slot, text)
        is_deployed = place.in_values or not place.name.holder.item.is_local_config
        if (level := self._config.require_pinned) and is_deployed and not place.is_overridden:
            check_pinned(place, new, level, self._config.vars, self._results)

    def _doubt(self, place: Place, rewrite: Rewrite) -> Cause | None:
        """Why a rule or mirror that matches, or may match, cannot be trusted to change the name."""
        if self._config.assume_docker_hub or not place.in_values:
            return None
        old = place.image
        if place.has_unknown_registry:
            may_match = not rewrite.rules and self._rules.note_possible(old.name.lstrip("/"))
            if may_match or registry_of(rewrite.image.name) or self._rules.mirrors:
                return Cause.IN_TEMPLATES if place.knows_defaults else Cause.NEEDS_DEFAULTS
        is_split, is_renamed = place.tag or place.prefix, rewrite.image.name != old.name
        if (
            is_split
            and is_renamed
            and self._may_be_refused(canonical(old.name), place.may_be_guarded)
        ):
            return Cause.NEEDS_DEFAULTS
        return None

    def _may_be_refused(self, name: str, may_be_guarded: bool) -> bool:
        """Whether an image or registry could be Bitnami's, in a chart that has the GUARD."""
        is_bitnamis = name == DOCKER_HUB or name.startswith(f"{DOCKER_HUB}/bitnami")
        return is_bitnamis and may_be_guarded and not self._config.assume_docker_hub

    def _note_default(self, place: Place, new: Reference, release: Resource) -> None:
        """Name an image of the chart's defaults, unless mirroring its registry key is enough."""
        old = place.image
        is_only_mirrored = new == old._replace(name=self._rules.mirrors.image(old.name))
        prefix = place.prefix.rstrip("/")
        follows_registry = prefix and self._rules.mirrors.location(prefix) != prefix
        if not (is_only_mirrored and follows_registry and place.has_registry_in_release):
            self._left.add(release, Cause.IN_DEFAULTS, place.name, old)

    def _refuse_guarded(self, release: Resource) -> None:
        self._results.error(
            "its chart refuses to render an image under another name or registry. Set "
            f"{format_path(GUARD)}: true in the release's values, then run set-image again",
            release,
            code="chart-refuses-image",
        )

    def _short_name(self, place: Place) -> Reference | None:
        """Return the image without its shared registry, if a rule names it only in that form."""
        if not place.common_registry or self._rules.has_rule_for(place.image):
            return None
        short = place._replace(common_registry="").image
        return short if self._rules.has_rule_for(short) or self._rules.is_new_name(short) else None

    def _texts(self, place: Place, old: Reference, new: Reference) -> Texts | None:
        """What each scalar has to hold, or None if the place cannot express the image."""
        texts: Texts = {}
        if obstacle := self._obstacle(place, old, new):
            self._left.warn(place.name, f"{old} does not become {new}: {obstacle}")
            return None
        written = Reference.parse(place.name.text)
        name = written.name
        if new.name != old.name:
            registry, name = self._split(place, new.name)
            if place.registry and (registry or place.registry.text):
                texts[place.registry] = registry
        if new[1:] == old[1:]:
            return texts | {place.name: str(written._replace(name=name))}
        digest = new.digest
        if place.digest:
            texts[place.digest] = digest.removeprefix("sha256:" if place.has_bare_digest else "")
            if place.use_digest:
                texts[place.use_digest] = "true" if digest else "false"
            digest = ""
        if not place.tag:
            return texts | {place.name: str(Reference(name, new.tag, digest))}
        # Without a tag the chart would fall back on its own, and the digest wins in any case.
        tag = new.tag or old.tag
        if digest and not tag:
            texts[(place.anchor or place.name).beside("digest")] = digest
        else:
            texts[place.tag] = f"{tag}@{digest}" if digest else tag
        return texts | {place.name: name}

    def _obstacle(self, place: Place, old: Reference, new: Reference) -> str | None:
        """Why the chart would not render the new image from these values."""
        mirrors = self._rules.mirrors
        is_renamed = canonical(new.name) != canonical(mirrors.image(old.name))
        is_overridden = is_renamed and place.prefix
        shared = place.common_registry or (place.overriding_registry if is_overridden else "")
        stays_in = mirrors.location(place.prefix.rstrip("/"))
        if shared and new.name != old.name and not new.name.startswith(f"{stays_in}/"):
            return (
                f"these values give several images the registry {shared}. Use mirrors or postRender"
            )
        overriding = mirrors.location(place.overriding_registry)
        is_replaced = not place.prefix and mirrors.location(registry_of(old.name)) == overriding
        if is_replaced and "/" in overriding and new.name != old.name and not is_renamed:
            return (
                "the chart may put its global registry in place of this one, and then the "
                "mirror's path would stand twice. If it does not, set this image by hand"
            )
        if new[1:] == old[1:]:
            return None
        if place.version_key:
            return (
                f"it has no key tag, and its version seems to be in {place.version_key}. Set that"
            )
        if place.has_digest_as_tag:
            return (
                "its tag key holds a digest, which each chart joins to the name in its own way. "
                "Set it by hand, or use postRender"
            )
        if place.prefix and not (
            place.tag or old.tag or old.digest or (place.digest and not new.tag)
        ):
            return "the values hold no tag, so the chart adds its own. Use postRender"
        if place.knows_defaults and _needs_digest_key(place, old, new):
            return (
                "the chart has no key for a digest. Give the rule a newTag too, or use postRender"
            )
        return None

    def _split(self, place: Place, name: str) -> tuple[str, str]:
        """Split a name into registry and repository, at the same point as before if possible."""
        prefix = place.prefix.rstrip("/")
        if place.registry and place.has_unknown_registry and registry_of(name):
            prefix = DOCKER_HUB  # the chart may fill an empty key with its own default
        if not prefix:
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
            if holder.is_default:
                cause = f"the chart's default for {slot.label} decides it"
            elif not holder.is_editable:
                cause = (
                    "this object is given, local-config or skipped, or its key sets several values"
                )
            elif holder.is_target_path and not slot.text:
                cause = f"its name is set as a single value, and nothing sets its {slot.steps[-1]}"
            else:
                continue
            self._left.warn(slot, f"{old} is not changed: {cause}. Set it in the release's values")
            return False
        return True

    def _check(self, place: Place, old: Reference, new: Reference) -> None:
        item, field = place.name.holder.item, place.name.field
        for assumption in _assumptions(place, old, new):
            message = f"{old} becomes {new}; assumed that the chart {assumption}"
            self._results.warning(message, item, field=field, code="chart-assumed")
        may_hide_digest = place.in_values and place.tag and not (place.digest or new.digest)
        if may_hide_digest and new.tag != old.tag and not place.knows_defaults:
            note_unchecked(self._results, "a digest in a chart's defaults, which beats a new tag")
        if not new.is_valid and "{{" not in str(new):  # the chart fills in a template
            message = f"{new} is not a valid image reference, so no node can pull it"
            self._results.warning(message, item, field=field, code="image-invalid")


def _needs_digest_key(place: Place, old: Reference, new: Reference) -> bool:
    """Whether the new digest has neither a key of its own nor a tag to be appended to."""
    return bool(place.tag and new.digest and not (place.digest or new.tag or old.tag))


def _assumptions(place: Place, old: Reference, new: Reference) -> Iterator[str]:
    may_be_a_part = place.in_values and (place.tag or not (old.tag or old.digest))
    gains_registry = registry_of(new.name) and not (place.prefix or registry_of(old.name))
    if gains_registry and (may_be_a_part or place.has_unknown_registry):
        yield "uses this as the whole image name, and adds no registry of its own"
    if place.lacks_tag_key and new.tag != old.tag:
        yield "reads the key tag"
    if _needs_digest_key(place, old, new):
        yield "reads the key digest"
    if may_be_a_part and not place.tag and (new.tag or (new.digest and not place.digest)):
        yield "adds no tag of its own"
    if place.overriding_registry and not place.prefix and new.name != old.name:
        yield "does not put its global registry in place of this image's registry"

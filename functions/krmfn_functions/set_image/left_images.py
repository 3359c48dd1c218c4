"""The results that name what set-image left as it was, and what it could not see."""

import shlex
from collections.abc import Iterable
from enum import Enum

from krmfn import Resource, ResourceList
from krmfn.core.results import listed, note_unchecked
from krmfn.kube.images import Reference
from krmfn.releases.installers import APP, HELM_RELEASE
from krmfn.yaml import Steps
from krmfn_functions.set_image.leftovers import Leftover
from krmfn_functions.set_image.places import Place, Slot
from krmfn_functions.set_image.releases import Release
from krmfn_functions.set_image.rules import Rules
from krmfn_functions.set_image.values import tags_without_name


class Cause(Enum):
    """Why images of a release were left, and the remedy."""

    IN_DEFAULTS = (
        "only the chart's defaults set them. If the release uses one, copy its keys into the "
        "release's values, and run set-image again"
    )
    NEEDS_DEFAULTS = "only the chart's defaults can show whether that is safe"
    NO_DEFAULTS = (
        "the chart may add a registry to their names, or refuse a new one. If you know that it "
        "does neither, set the option assumeDockerHub"
    )
    IN_TEMPLATES = (
        "the chart's templates choose their registry or name. If the chart has a key registry "
        "for the image, fill that in. Otherwise write the whole name, usually under repository"
    )
    NOT_IN_VALUES = (
        "the chart's templates name them, and no value can change that. If the release uses one, "
        "list its name in the option images, and set postRender, which needs a HelmRelease"
    )
    OTHER_KEYS = (
        "the chart reads them from other keys than set-image expects. If the release uses one, "
        "set its keys by hand"
    )
    OWN_TAG = "each has a tag of its own, and may get its name from global. Set those tags by hand"


class LeftImages:
    def __init__(self, resources: ResourceList) -> None:
        self._resources = resources
        self._left: dict[tuple[Resource, Cause], dict[str, None]] = {}
        self._named: set[tuple[Resource, Steps]] = set()

    def add(self, release: Resource, cause: Cause, slot: Slot, image: object) -> None:
        if cause is Cause.NEEDS_DEFAULTS and not _can_fetch_defaults(release):
            cause = Cause.NO_DEFAULTS
        self._named.add((slot.holder.item, slot.values_steps))
        self.add_text(release, cause, f"{image} ({slot.values_path})")

    def add_text(self, release: Resource, cause: Cause, text: str) -> None:
        self._left.setdefault((release, cause), {})[text] = None

    def warn(self, slot: Slot, message: str) -> None:
        self._named.add((slot.holder.item, slot.values_steps))
        self._resources.results.warning(
            message, slot.holder.item, field=slot.field, code="image-not-set"
        )

    def has_named(self, release: Release, key: Steps) -> bool:
        """Whether a warning already names this key of the release's values, or its mapping."""
        holders = (node.holder.item for node in release.layers)
        return any((item, steps) in self._named for item in holders for steps in (key, key[:-1]))

    def add_unnamed(self, release: Release, places: list[Place], rules: Rules) -> None:
        """Add the images that get their name from `global.image`, or from a template."""
        item, layers, chart = release.item, release.layers, release.chart_name
        shared = [p.image for p in places if p.name.values_path.startswith("global.image.")]
        tags = tags_without_name(layers) if shared or chart else []
        has_no_key = not (tags or any(place.is_certain for place in places))
        is_templated = release.chart and "{{" in str(release.chart.recorded.images)
        if has_no_key and is_templated and rules.mirrors:
            self.add_text(item, Cause.OTHER_KEYS, f"the images of {chart}")
        for tag in tags:
            if shared:
                image = Reference(shared[-1].name, tag.text)
                if tag.text and rules.preview(image).image[1:] != image[1:]:
                    self.add(item, Cause.OWN_TAG, tag, f"the tag {tag.text}")
            # An empty tag further down mostly means "the main image", named like its chart.
            elif (tag.text or tag.values_path == "image.tag") and rules.note_possible(chart):
                self.add(item, Cause.IN_TEMPLATES, tag, f"an image of {chart}")

    def add_leftovers(self, leftovers: Iterable[Leftover]) -> None:
        for leftover in leftovers:
            slot, images = Slot(leftover.holder, leftover.steps), ", ".join(leftover.images)
            if slot.holder.is_default:
                self.add(slot.holder.item, Cause.IN_DEFAULTS, slot, images)
                continue
            field = slot.label if slot.holder.at else "this field"
            self.warn(
                slot,
                f"{images} is not changed, because set-image does not know {field} as an image. "
                f"If it is one, {leftover.remedy}",
            )

    def report(self, releases: list[Release], *, must_see_all: bool) -> None:
        results = self._resources.results
        for (release, cause), images in self._left.items():
            message = f"these images are not changed, because {cause.value}: {', '.join(images)}"
            results.warning(message, release, code="image-not-set")

        own = [release for release in releases if release.item in self._resources]
        needy = [release for release, cause in self._left if cause is Cause.NEEDS_DEFAULTS]
        unseen = [release.item for release in own if not release.knows_defaults]
        missing = list(dict.fromkeys(filter(_can_fetch_defaults, (*needy, *unseen))))
        is_needed = missing and (needy or must_see_all)
        if is_needed:
            results.warning(
                f"set-image cannot see the chart's defaults for {listed(missing, 3)}, so it misses "
                f"the images and registries that they set. {self._how_to_fetch()}",
                code="defaults-missing",
            )
        if own:
            parts = "templates" if is_needed or not unseen else "defaults or templates"
            note_unchecked(results, f"images that only a chart's {parts} name")

    def _how_to_fetch(self) -> str:
        paths, given, is_pipeline = self._resources._command_line
        if is_pipeline:
            return "To fetch them, put discover-catalog before set-image in the pipeline"
        flags = [word for path in given for word in ("--given", path)]
        command = shlex.join(map(str, ["discover-catalog", *paths, *flags, "--only-generated"]))
        return (
            "Fetch them, and run set-image again with --given charts.yaml. To fetch them, "
            f"{'run' if paths else 'pipe the same input into'}: {command} > charts.yaml"
        )


def _can_fetch_defaults(release: Resource) -> bool:
    """discover-catalog does not read Argo CD's Applications."""
    return (release.group, release.kind) in (APP, HELM_RELEASE)

"""Checking the edits of a release's values against the `image:` lines of its chart."""

from typing import NamedTuple

from krmfn import Results
from krmfn.flux import helmrelease
from krmfn.kube.images import Reference, canonical
from krmfn.yaml import Steps, format_path
from krmfn_functions.set_image import post_render
from krmfn_functions.set_image.left_images import Cause, LeftImages
from krmfn_functions.set_image.releases import Release
from krmfn_functions.set_image.rules import Rules
from krmfn_functions.set_image.templates import UNKNOWN, ImageLine, image_lines, shown


class _Fault(NamedTuple):
    old: Reference
    new: Reference | None
    wanted: Reference
    keys: tuple[Steps, ...]


class TemplateCheck:
    """Make it before the values are edited, and run it afterwards."""

    def __init__(
        self, release: Release, rules: Rules, left: LeftImages, *, post_renders: bool
    ) -> None:
        self._rules = rules
        self._left = left
        self._post_renders = post_renders and release.item.kind == helmrelease.KIND
        self._post_rendered = post_render.entries_of(release.item)
        self._before = image_lines(release)

    def run(self, release: Release, results: Results) -> None:
        for before, after in zip(self._before, image_lines(release), strict=False):
            branches = zip(before, after, strict=False)
            faults = [self._fault(old, new.image) for old, new in branches]
            # Only Helm knows which branch applies, so one that may be right is enough.
            if faults and all(faults) and faults[0]:
                self._report(faults[0], release, results)

    def _fault(self, line: ImageLine, new: Reference | None) -> _Fault | None:
        old = line.image
        if not (old and self._can_judge(old)):
            return None
        wanted = self._rules.rewrite(old).image
        return None if new and _is_right(old, new, wanted) else _Fault(old, new, wanted, line.keys)

    def _report(self, fault: _Fault, release: Release, results: Results) -> None:
        old, new, wanted, keys = fault
        listed = ", ".join(map(format_path, keys))
        if new != old:
            outcome = shown(new) if new and new.is_valid else "an invalid name"
            results.error(
                f"its chart builds the image {shown(old)} from {listed}. The new values would "
                f"give {outcome}, and not {shown(wanted)}. Set this image by hand, then run "
                "set-image again",
                release.item,
                code="chart-renders-other-image",
            )
        elif not keys:
            self._left.add_text(release.item, Cause.NOT_IN_VALUES, shown(old))
        elif not any(self._left.has_named(release, key) for key in keys):
            self._left.add_text(release.item, Cause.OTHER_KEYS, f"{shown(old)} ({listed})")

    def _can_judge(self, image: Reference) -> bool:
        if image.name in self._post_rendered:
            return False
        if self._rules.preview(image).rules:
            return not self._post_renders
        # A rule may name the image without its shared registry, or by a tag that only Helm knows.
        return not any(
            image.name.endswith(f"/{rule.selects.name}")
            or (UNKNOWN in str(image) and rule.fits_name(image.name))
            for rule in self._rules.all
        )


def _is_right(old: Reference, new: Reference, wanted: Reference) -> bool:
    """A chart may add to a tag, so any change of the version counts as the wanted one."""
    if canonical(new.name) != canonical(wanted.name) or (old.is_valid and not new.is_valid):
        return False
    return UNKNOWN in str(new) or (new[1:] == old[1:]) == (wanted[1:] == old[1:])

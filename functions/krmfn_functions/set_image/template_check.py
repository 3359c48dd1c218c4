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
            faults = list(filter(None, (self._fault(old, new.image) for old, new in branches)))
            # Only Helm knows which branch applies, so one that may be right is enough.
            if faults and len(faults) == len(before):
                self._report(faults[0], release, results)

    def _fault(self, line: ImageLine, new: Reference | None) -> _Fault | None:
        if not (old := line.image):
            return None
        rewrite = self._rules.preview(old)
        if not rewrite.rules and self._may_have_rule(old):
            return None
        wanted = rewrite.image
        return None if new and _is_right(old, new, wanted) else _Fault(old, new, wanted, line.keys)

    def _may_have_rule(self, image: Reference) -> bool:
        """A rule may name the image without its shared registry, or by its tag in the values."""
        return any(
            image.name.endswith(f"/{rule.selects.name}") or rule.fits_name(image.name)
            for rule in self._rules.all
        )

    def _report(self, fault: _Fault, release: Release, results: Results) -> None:
        old, new, wanted, keys = fault
        has_rule = self._rules.rewrite(old).rules
        listed = ", ".join(map(format_path, keys))
        outcome = shown(new) if new and _is_valid(new) else "an invalid name"
        if new == old:
            if old.name in self._post_rendered or (has_rule and self._post_renders):
                return
            if not keys:
                self._left.add_text(release.item, Cause.NOT_IN_VALUES, shown(old))
            elif not any(self._left.has_named(release, key) for key in keys):
                self._left.add_text(release.item, Cause.OTHER_KEYS, f"{shown(old)} ({listed})")
        elif wanted == old:
            results.warning(
                f"its chart also builds the image {shown(old)} from {listed}, so that becomes "
                f"{outcome}; assumed that this image exists, or that the release does not use it",
                release.item,
                code="chart-assumed",
            )
        else:
            results.error(
                f"its chart builds the image {shown(old)} from {listed}. The new values would "
                f"give {outcome}, and not {shown(wanted)}. Set this image by hand. Then remove its "
                'rule, or give the release the annotation krmfn.dev/skip: "true"',
                release.item,
                code="chart-renders-other-image",
            )


def _is_right(old: Reference, new: Reference, wanted: Reference) -> bool:
    """A chart may add to a tag, so any change of the version counts as the wanted one."""
    if canonical(new.name) != canonical(wanted.name) or (_is_valid(old) and not _is_valid(new)):
        return False
    has_new_version, needs_new_version = new[1:] != old[1:], wanted[1:] != old[1:]
    return UNKNOWN in str(new) or has_new_version == needs_new_version


def _is_valid(image: Reference) -> bool:
    return (image._replace(digest="") if UNKNOWN in image.digest else image).is_valid

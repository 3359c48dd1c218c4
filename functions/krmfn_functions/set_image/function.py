"""The entry point: policies first, then rules and mirrors, then post-renderers."""

from collections.abc import Iterator

from krmfn import KrmError, Resource, ResourceList, Results, function
from krmfn.core.packages import warn_of_setter
from krmfn.flux import helmrelease
from krmfn.yaml.scalars import spell
from krmfn_functions.set_image import post_render
from krmfn_functions.set_image.changes import Changes
from krmfn_functions.set_image.config import SetImage, unquoted_tags
from krmfn_functions.set_image.fields import Fields, registries_in
from krmfn_functions.set_image.left_images import LeftImages
from krmfn_functions.set_image.leftovers import leftovers
from krmfn_functions.set_image.mirrors import Mirrors
from krmfn_functions.set_image.places import Place, Registry, Slot
from krmfn_functions.set_image.policies import Policies
from krmfn_functions.set_image.releases import Releases
from krmfn_functions.set_image.rules import Rules
from krmfn_functions.set_image.setter import Setter
from krmfn_functions.set_image.template_check import TemplateCheck
from krmfn_functions.set_image.templates import has_image_lines
from krmfn_functions.set_image.values import places_in_values

_NEVER_SEARCHED = ("CustomResourceDefinition", "Secret")


@function
def set_image(resources: ResourceList, config: SetImage) -> None:
    """Set container images in workloads, custom resources and Helm values.

    It takes the configs of kpt's set-image and the rules of kustomize's images, and can also
    move everything to a mirror, fill in Flux's $imagepolicy markers and insist on pinned images.

    Example:
      kustomize build prod | set-image name=nginx newTag=1.27
    """
    results = resources.results
    if resources.function_config:
        _refuse_respelled_tags(resources.function_config, resources)
    rules = Rules(config.rules, Mirrors(config.mirrors))
    changes = Changes(resources)
    items = [item for item in resources if item.kind not in _NEVER_SEARCHED]

    policies = Policies(config.policies, config.vars)
    for item in items:
        policies.read_markers(item, changes)
    policies.set(changes, results)
    _warn_of_setters(changes.apply(), results)

    if rules.all or rules.mirrors or config.require_pinned:
        changed = _set_images(items, resources, config, rules, changes)
        _warn_if_owned(changed, policies, results)
    elif not config.policies:
        message = "nothing is asked for; set images, name, mirrors, policies or requirePinned"
        results.warning(message, code="rule-unmatched")

    releases = helmrelease.releases(resources) if config.post_render else []
    if releases := [release for release in releases if not release.is_skipped]:
        entries = post_render.wanted_entries(rules, results)
        for release in releases:
            post_render.maintain(release, entries, changes, results)
        _warn_if_owned(changes.apply(), policies, results)

    if not results.failed:
        changes.keep_copies_current()
        changes.report()
    _report_unused(rules, policies, resources)


def _set_images(
    items: list[Resource], resources: ResourceList, config: SetImage, rules: Rules, changes: Changes
) -> list[Slot]:
    """Make the edits, and name what matches and is left. Return what changed."""
    left = LeftImages(resources)
    setter = Setter(rules, changes, left, resources.results, config)
    words = None if config.require_pinned else rules.words()
    items = [item for item in items if words is None or any(map(item.mentions, words))]
    for item, found in _in_objects(items, resources, config, rules, changes):
        setter.set(found, item)
    in_view = Releases(resources, changes, must_see_all=bool(config.require_pinned))
    releases = list(in_view)
    for release in releases:
        places = list(places_in_values(release.layers))
        for found in places:
            # A given release matters only for what it reads from this package.
            if release.item in resources or any(slot.holder.is_editable for slot in found.slots):
                setter.set(found, release.item)
        with resources.results._guarding(release.item):
            left.add_unnamed(release, [each for each in places if isinstance(each, Place)], rules)

    if rules.all or rules.mirrors:
        left.add_leftovers(leftovers(items, releases, changes, setter.known, rules))
    checks = {
        release.item: TemplateCheck(release, rules, left, post_renders=config.post_render)
        for release in releases
        if release.chart and has_image_lines(release.chart.recorded) and release.item in resources
    }
    changed = changes.apply()
    for release in in_view if checks else ():  # this reads the edited values
        if check := checks.get(release.item):
            with resources.results._guarding(release.item):
                check.run(release, resources.results)
    left.report(releases, must_see_all=bool(rules.mirrors or config.require_pinned))
    return changed


def _warn_if_owned(changed: list[Slot], policies: Policies, results: Results) -> None:
    policies.warn_if_marked(changed, results)
    _warn_of_setters(changed, results)


def _warn_of_setters(changed: list[Slot], results: Results) -> None:
    for slot in changed:
        warn_of_setter(slot.holder.item, slot.field, results)


def _in_objects(
    items: list[Resource], resources: ResourceList, config: SetImage, rules: Rules, changes: Changes
) -> Iterator[tuple[Resource, Place | Registry]]:
    fields = Fields(config.fields)
    for item in filter(fields.may_have_any, items):
        holder = changes.holder(item)
        try:
            found: list[Place | Registry] = [*fields.places(holder)]
            if rules.mirrors:
                found += [place for place in registries_in(holder) if not item.is_local_config]
        except KrmError as error:
            resources.results.caught(error, item)
            continue
        if found and not item.is_skipped:
            yield from ((item, each) for each in found)


def _refuse_respelled_tags(config: Resource, resources: ResourceList) -> None:
    """Refuse an unquoted tag, as kustomize turns 1.10 into 1.1. kpt keeps it, so it is exempt."""
    for steps in unquoted_tags(config.value):
        spelling, value = config.spelling(steps), config.get(steps)
        if spelling in (spell(value), repr(value)) and not resources.select(kind="Kptfile"):
            resources.results.error(
                f"the tag arrived as the unquoted {spelling}, which may not be how you wrote it; "
                "put it in quotes",
                config,
                field=steps,
                code="invalid-config",
            )


def _report_unused(rules: Rules, policies: Policies, resources: ResourceList) -> None:
    messages = []
    for rule, renamed in rules.unused():
        remedy = "check the name (only * is a wildcard), or add its field to the option fields"
        if longer := rules.with_other_registry(rule):
            remedy = f"if you mean {longer}, write that name"
        if renamed:
            remedy = f"if an earlier run turned it into {renamed}, use the new name in the rule"
        messages.append(f"set-image found no image that matches {rule.entry.name}; {remedy}")
    messages += [
        f"set-image found nothing from {source} to mirror" for source in rules.mirrors.unused()
    ]
    messages += [
        f"no field is marked with policy {policy}; note that kustomize drops comments"
        for policy in policies.unused()
    ]
    for message in messages:
        resources.results.warning(message, code="rule-unmatched")

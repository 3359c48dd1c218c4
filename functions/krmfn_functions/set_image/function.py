"""The entry point: policies first, then rules and mirrors, then post-renderers."""

from collections.abc import Iterator

from krmfn import KrmError, Resource, ResourceList, function
from krmfn.core import annotations
from krmfn.flux import helmrelease
from krmfn.yaml.scalars import spell
from krmfn_functions.set_image import post_render
from krmfn_functions.set_image.changes import Changes
from krmfn_functions.set_image.config import SetImage, unquoted_tags
from krmfn_functions.set_image.fields import Fields, registries_in
from krmfn_functions.set_image.mirrors import Mirrors
from krmfn_functions.set_image.places import Place, Registry
from krmfn_functions.set_image.policies import Policies
from krmfn_functions.set_image.releases import Releases
from krmfn_functions.set_image.rules import Rules
from krmfn_functions.set_image.setter import Setter
from krmfn_functions.set_image.unmirrored import report_unmirrored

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
    changes.apply()

    if rules.all or rules.mirrors or config.require_pinned:
        setter = Setter(rules, changes, results, config)
        for found in _in_objects(items, resources, config, rules, changes):
            setter.set(found)
        in_releases = Releases(resources, changes, must_see_all=bool(config.require_pinned))
        for found in in_releases.images():
            setter.set(found)
        policies.warn_if_marked(changes.apply(), results)
        setter.report_charts()
        for item in items if rules.mirrors and not results.failed else ():
            if any(map(item.mentions, rules.mirrors.hosts)) and _is_applied(item):
                report_unmirrored(item, rules.mirrors, setter.named, results)
    elif not config.policies:
        message = "nothing is asked for; set images, name, mirrors, policies or requirePinned"
        results.warning(message, code="rule-unmatched")

    releases = helmrelease.releases(resources) if config.post_render else []
    if releases := [release for release in releases if not release.is_skipped]:
        entries = post_render.wanted_entries(rules, results)
        for release in releases:
            post_render.maintain(release, entries, changes, results)
        policies.warn_if_marked(changes.apply(), results)

    if not results.failed:
        changes.keep_copies_current()
        changes.report()
    _report_unused(rules, policies, resources)


def _is_applied(item: Resource) -> bool:
    return not (
        item.is_local_config or item.is_skipped or item.api_version == annotations.API_VERSION
    )


def _in_objects(
    items: list[Resource], resources: ResourceList, config: SetImage, rules: Rules, changes: Changes
) -> Iterator[Place | Registry]:
    fields = Fields(config.fields)
    words = None if config.require_pinned else rules.words()
    for item in items:
        if words is not None and not any(map(item.mentions, words)):
            continue
        holder = changes.holder(item)
        try:
            found: list[Place | Registry] = [*fields.places(holder)]
            if rules.mirrors:
                found += [place for place in registries_in(holder) if not item.is_local_config]
        except KrmError as error:
            resources.results.caught(error, item)
            continue
        if found and not item.is_skipped:
            yield from found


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
        if renamed:
            remedy = f"if an earlier run turned it into {renamed}, use the new name in the rule"
        messages.append(f"no image matches {rule.entry.name}; {remedy}")
    messages += [f"no image or chart comes from {source}" for source in rules.mirrors.unused()]
    messages += [
        f"no field is marked with policy {policy}; note that kustomize drops comments"
        for policy in policies.unused()
    ]
    for message in messages:
        resources.results.warning(message, code="rule-unmatched")

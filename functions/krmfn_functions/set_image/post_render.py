"""The rules as kustomize images, which Flux applies to whatever a chart renders."""

from typing import Any

from krmfn import Resource, Results
from krmfn.kube.images import Reference, canonical, familiar
from krmfn.yaml import Steps
from krmfn_functions.set_image.changes import Changes
from krmfn_functions.set_image.places import Slot
from krmfn_functions.set_image.rules import ANY_TAG, Rule, Rules

Entry = dict[str, str]

_RENDERERS = ("spec", "postRenderers")
_IMAGES = "spec.postRenderers[*].kustomize.images[*]"


def wanted_entries(rules: Rules, results: Results) -> list[Entry]:
    """Turn the rules into kustomize images entries. Those that select a version come first."""
    entries: dict[str, Entry] = {}
    for rule in sorted(rules.all, key=lambda rule: not (rule.selects.tag or rule.selects.digest)):
        rewrite = rules.preview(rule.example)
        has_suffix = any(rules.all[index].entry.tag_suffix for index in rewrite.rules)
        if "*" in rule.entry.name or (has_suffix and rewrite.image.tag.startswith(ANY_TAG)):
            results.warning(
                f"the rule for {rule.entry.name} is not post-rendered, since Flux has neither "
                "wildcards nor tagSuffix; list each image with its newTag",
                code="post-render-partial",
            )
            continue
        rules.note_post_rendered(rewrite)
        for name in _spellings(rule, rules):
            if entry := _entry(rule, name, rewrite.image):
                entries.setdefault(entry["name"], entry)
    if rules.mirrors:
        results.warning(
            "Flux's post-renderers cannot replace a registry prefix. To mirror an image that only "
            "the chart names, add its name to the option images",
            code="post-render-partial",
        )
    return list(entries.values())


def entries_of(release: Resource) -> dict[str, tuple[Steps, dict[str, Any]]]:
    """The images that the release's postRenderers replace, by name."""
    return {
        entry["name"]: (steps, entry)
        for steps, entry in release.find(_IMAGES)
        if isinstance(entry, dict) and isinstance(entry.get("name"), str)
    }


def maintain(release: Resource, entries: list[Entry], changes: Changes, results: Results) -> None:
    """Update the release's entries of the same names, and append the others to postRenderers."""
    holder = changes.holder(release)
    present = entries_of(release)
    for entry in entries:
        if entry["name"] in present:
            steps, old = present[entry["name"]]
            sets_version = "newTag" in entry or "digest" in entry
            cleared = {"newTag": "", "digest": ""} if sets_version else {}
            for key, text in (cleared | entry).items():
                changes.plan(Slot.of(holder, (*steps, key), old.get(key)), text)
            continue
        renderers = release.get(_RENDERERS, [])
        if not (isinstance(renderers, list) and renderers and _has_only_images(renderers[-1])):
            release.append(_RENDERERS, {"kustomize": {"images": [entry]}})
        else:
            release.append((*_RENDERERS, len(renderers) - 1, "kustomize", "images"), entry)
        name = entry.get("newName", Reference.parse(entry["name"]).name)
        image = str(Reference(name, entry.get("newTag", ""), entry.get("digest", "")))
        results.info(
            f"post-render {entry['name']} as {image}",
            release,
            field=_RENDERERS,
            current=entry["name"],
            proposed=image,
            code="image-set",
        )


def _spellings(rule: Rule, rules: Rules) -> list[str]:
    """List each name that a chart may use for the image, because kustomize compares text."""
    name = rule.selects.name
    return list(dict.fromkeys((name, familiar(name), canonical(name), rules.mirrors.image(name))))


def _entry(rule: Rule, name: str, final: Reference) -> Entry | None:
    changed = {}
    if canonical(final.name) != canonical(name):
        changed["newName"] = final.name
    if (final.tag, final.digest) != (rule.example.tag, rule.example.digest):
        changed |= {"newTag": final.tag, "digest": final.digest}
    changed = {key: text for key, text in changed.items() if text}
    return {"name": str(rule.selects._replace(name=name)), **changed} if changed else None


def _has_only_images(renderer: Any) -> bool:
    kustomize = renderer.get("kustomize") if isinstance(renderer, dict) else None
    return isinstance(kustomize, dict) and list(kustomize) == ["images"]

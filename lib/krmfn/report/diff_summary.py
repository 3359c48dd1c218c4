"""Summarising a diff for any format. The same change in many clusters is shown once."""

import difflib
import json
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from krmfn.core.results import listed, number
from krmfn.workflows.diff.changes import EFFECTS, Change, Diff, Difference, ImageChange
from krmfn.yaml import dump

EFFECT_NAMES = (*EFFECTS, "image")

_ORDER = ("changed", "removed", "added")
_MOST_COLUMNS = 400
# difflib can take quadratic time, so longer texts are compared as sets of lines.
_MOST_MATCHED_LINES = 5_000


class Group(NamedTuple):
    """Changes that are alike."""

    changes: list[Change]

    @property
    def first(self) -> Change:
        return self.changes[0]

    def subject(self, most: int) -> str:
        names = (f"{each.id.namespace}/{each.id.name}".lstrip("/") for each in self.changes)
        return f"{self.first.id.kind} {listed(list(dict.fromkeys(names)), most)}"

    def release(self, most: int) -> str:
        """Such as "HelmRelease web", if a chart makes the objects."""
        releases = [each.release for each in self.changes if each.release and each.is_rendered]
        names = list(dict.fromkeys(release.name for release in releases))
        return f"{releases[0].kind} {listed(names, most)}" if releases else ""

    def clusters(self, most: int) -> str:
        return listed(list(dict.fromkeys(change.cluster for change in self.changes)), most)

    def lines(self, most: int | None, *, of_new_manifests: bool = False) -> list[str]:
        """At most about `most` diff lines, cut in width too. Each starts with -, + or a space."""
        change = self.first
        lines = [line for difference in change.differences for line in _lines(difference)]
        if change.content and (of_new_manifests or not change.is_rendered):
            lines = [f"+ {line}" for line in dump(change.content).splitlines()]
        if most is None:
            return lines
        cut = [
            line if len(line) <= _MOST_COLUMNS else f"{line[:_MOST_COLUMNS]}..." for line in lines
        ]
        return cut if len(cut) <= most + 1 else [*cut[:most], f"  ... {len(cut) - most} more lines"]


class EffectGroup(NamedTuple):
    """One effect with one cause, and the objects of each kind that have it."""

    effect: str
    cause: str
    groups: list[Group]


def effects(diff: Diff) -> list[EffectGroup]:
    """The effects, grouped by cause: the most severe first, and image changes last."""
    alike: dict[tuple[str, str], dict[Hashable, list[Change]]] = {}
    for change in diff.changes:
        for effect in _effects(change):
            alike.setdefault(effect, {}).setdefault(_kinds(change), []).append(change)
    found = (EffectGroup(*said, list(map(Group, kinds.values()))) for said, kinds in alike.items())
    return sorted(found, key=lambda each: EFFECT_NAMES.index(each.effect))


def counts(diff: Diff) -> Counter[str]:
    """How many objects have each effect."""
    return Counter(name for change in diff.changes for name in dict(_effects(change)))


def differences(diff: Diff) -> list[Group]:
    """Groups of equal changes. A change that has only effects is left to `effects`."""
    groups: dict[Hashable, list[Change]] = {}
    for change in sorted(diff.changes, key=lambda each: _ORDER.index(each.change)):
        if change.effects and not (change.differences or change.notes):
            continue
        said = json.dumps([change.differences, change.content, change.notes])
        key = _kinds(change), change.change, said, None if change.differences else change.id
        groups.setdefault(key, []).append(change)
    return list(map(Group, groups.values()))


def clusters(diff: Diff) -> list[str]:
    """The names of the clusters that change."""
    return list(dict.fromkeys(change.cluster for change in diff.changes))


def verdict(diff: Diff) -> str:
    """Such as "3 objects change in 2 clusters. Effects: 1 uninstall, 2 restart."."""
    if not diff.changes:
        return "Nothing changes." if diff.is_complete else "No change was found."
    names = clusters(diff)
    place = f"{len(names)} clusters" if len(names) > 1 else f"1 cluster ({names[0]})"
    found = counts(diff)
    said = ", ".join(f"{found[name]} {name}" for name in EFFECT_NAMES if found[name])
    none = "No effects." if diff.is_complete else "No effects were found."
    objects = (
        "1 object changes" if len(diff.changes) == 1 else f"{len(diff.changes)} objects change"
    )
    return f"{objects} in {place}. " + (f"Effects: {said}." if said else none)


def scope(diff: Diff) -> str:
    """What was compared, and whether anything could not be."""
    base = commit = diff.commit[:10]
    if diff.is_merge_base:
        base = f"{commit}, the merge base with {diff.base}"
    elif not diff.commit.startswith(diff.base):
        base = f"{diff.base} ({commit})"
    text = (
        f"Compared with {base}: {diff.roots_compared} of {number(diff.roots, 'root')} and "
        f"{number(diff.account.examined['release'], 'release')}."
    )
    if diff.folded:
        text += f" In {number(diff.folded, 'more object')}, only the chart's version label changes."
    if not diff.is_complete:
        text += " NOT all could be compared: see the warnings and errors."
    return text


def _effects(change: Change) -> list[tuple[str, str]]:
    causes = ((effect, f"because {cause}") for effect, cause in change.effects.items())
    return [*causes, *(("image", _image(image)) for image in change.images)]


def _kinds(change: Change) -> Hashable:
    return change.id[:2], change.release and change.release.kind


def _image(image: ImageChange) -> str:
    if image.old and image.new:
        return f"{image.old} -> {image.new}"
    return f"adds {image.new}" if image.new else f"drops {image.old}"


def _lines(difference: Difference) -> Iterator[str]:
    field, old, new = difference
    if old == new and type(old) is type(new):
        yield f"  {field}: changes, and its value is not shown"
    elif not any((isinstance(v, dict | list) and v) or "\n" in str(v) for v in (old, new)):
        for sign, value in (("-", old), ("+", new)):
            yield from [] if value is None else [f"{sign} {field}: {_text(value)[0]}"]
    else:
        yield f"  {field}:"
        before, after = (_text(value) for value in (old, new))
        yield from (
            _changed_lines(before, after) if before != after else ["    (its last line break)"]
        )


def _text(value: Any) -> list[str]:
    if isinstance(value, str) and "\n" in value:
        return value.removesuffix("\n").split("\n")
    return [] if value is None else dump(value).splitlines()


def _changed_lines(before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    if min(len(before), len(after)) > _MOST_MATCHED_LINES:
        kept = set(before).intersection(after)
        yield from (f"-   {line}" for line in before if line not in kept)
        yield from (f"+   {line}" for line in after if line not in kept)
        yield "    (too long to show lines that only move)"
        return
    for line in list(difflib.unified_diff(before, after, lineterm="", n=2))[3:]:
        yield "    ..." if line.startswith("@@") else f"{line[0]}   {line[1:]}"

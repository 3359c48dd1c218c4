"""Making overrides win over `spec.values`, which Flux applies after every reference."""

from collections.abc import Iterator, Sequence
from typing import Any

from krmfn import Resource
from krmfn.flux.target_path import assigned
from krmfn.helm.values.layers import Values
from krmfn.yaml import Steps, dump, same
from krmfn_functions.inject_catalog_config.record import Displaced

_FIELD = ("spec", "values")


def displace(release: Resource, overrides: Values, before: Sequence[Displaced]) -> list[Displaced]:
    """Take out the inline values that would beat the overrides, and put back the rest."""
    displaced = []
    for old in before:
        field = (*_FIELD, *old.path)
        if release.has(field) or not _can_hold(release, field):
            continue  # the user has written something newer there
        if next(_conflicts(assigned({}, tuple(old.path), old.value), overrides), None):
            displaced.append(old)
        else:
            release.set(field, old.value)
            if old.text:
                release.rewrite(field, old.text)
    for path, value in list(_conflicts(release.get(_FIELD, {}), overrides)):
        text = release.excerpt((*_FIELD, *path))
        text = None if text == dump({path[-1]: value}) else text
        displaced.append(Displaced(path=list(map(str, path)), value=value, text=text))
        release.delete((*_FIELD, *path))
    return sorted(displaced, key=lambda entry: entry.path)


def _conflicts(inline: Values, overrides: Values, at: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    for key, value in inline.items():
        if key not in overrides:
            continue
        if isinstance(value, dict) and isinstance(overrides[key], dict):
            yield from _conflicts(value, overrides[key], (*at, key))
        elif not same(value, overrides[key]):
            yield (*at, key), value


def _can_hold(release: Resource, field: tuple[str, ...]) -> bool:
    return all(isinstance(release.get(field[:end], {}), dict) for end in range(len(field)))

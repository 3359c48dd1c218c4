"""Placing entries in a release's `valuesFrom`, around those that others wrote."""

from collections.abc import Sequence
from typing import Any

from krmfn import Resource
from krmfn.flux.helmrelease import DEFAULT_VALUES_KEY
from krmfn_functions.inject_catalog_config.record import Record

Entry = dict[str, Any]
_FIELD = ("spec", "valuesFrom")


def arrange(
    release: Resource,
    before: Record,
    catalog: Sequence[Entry] | None,
    defaults: Sequence[Entry],
    overrides: Sequence[Entry],
) -> Record:
    """Rewrite `valuesFrom`, and return a record of the entries that this config added.

    `catalog` is None if the release's Catalog is unknown. Its entries then stay as they are.
    """
    current: list[Entry] = release.get(_FIELD, [])
    ours = _positions(current, [*before.layers, *(before.catalog if catalog is not None else ())])
    wanted = [entry for index, entry in enumerate(current) if index not in ours]
    present = {entry_name(entry) for entry in wanted if not entry.get("targetPath")}

    def missing(entries: Sequence[Entry]) -> list[Entry]:
        # If two layers give the same entry, keep the later one's position.
        found = {
            entry_name(entry): entry for entry in entries[::-1] if entry_name(entry) not in present
        }
        present.update(found)
        return list(found.values())[::-1]

    from_catalog, last = missing(catalog or ()), missing(overrides)
    first = missing(defaults)
    for entry in from_catalog:
        kinds = [other["kind"] for other in wanted] + ["Secret"]
        wanted.insert(kinds.index("Secret") if entry["kind"] == "Secret" else 0, entry)
    if catalog is None:
        lowest = set(before.catalog) | {entry_name(entry) for entry in _below(current, ours, first)}
    else:
        lowest = {entry_name(entry) for entry in catalog}
    starts_with_config_map = wanted and wanted[0]["kind"] == "ConfigMap"
    above = 1 if starts_with_config_map and entry_name(wanted[0]) in lowest else 0
    wanted[above:above] = first
    wanted += last

    if wanted != current:
        # Delete our entries before inserting them again, so that the user's entries never move.
        for index in sorted(ours, reverse=True):
            release.delete((*_FIELD, index))
        if wanted:
            release.set(_FIELD, wanted)
        else:
            release.delete(_FIELD)
    return Record(
        catalog=before.catalog if catalog is None else tuple(map(entry_name, from_catalog)),
        layers=tuple(map(entry_name, first + last)),
    )


def entry_name(entry: Entry) -> str:
    return f"{entry['kind']}/{entry['name']}/{entry.get('valuesKey') or DEFAULT_VALUES_KEY}"


def _positions(entries: list[Entry], names: list[str]) -> set[int]:
    positions = {
        entry_name(entry): i for i, entry in enumerate(entries) if not entry.get("targetPath")
    }
    return {positions[name] for name in names if name in positions}


def _below(current: list[Entry], ours: set[int], defaults: list[Entry]) -> list[Entry]:
    """Return the first entry if an earlier run that saw the Catalog put the defaults after it."""
    return current[:1] if 1 in ours and 0 not in ours and current[1] in defaults else []

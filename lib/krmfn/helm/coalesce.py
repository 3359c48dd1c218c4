"""How Helm merges a release's values with the defaults of a chart and its subcharts.

No argument is modified. Defaults that a release does not override are returned as the same objects,
except for globals, which are copied.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from krmfn.helm.values.layers import Values, lookup, merge
from krmfn.yaml import Steps, copied, load_values

GLOBAL = "global"

_SEPARATOR = re.compile(r"^---(?=\s|$)", re.M)


class NotAMappingError(Exception):
    """The values under a subchart's key are not a mapping."""

    def __init__(self, path: Steps) -> None:
        self.path = path


@dataclass(frozen=True, eq=False)
class Defaults:
    values: Values
    subcharts: dict[str, "Defaults"] = field(default_factory=dict)
    is_helm_3: bool = False

    @cached_property
    def shown(self) -> Values:
        """The defaults that templates see. Helm 4 drops their nulls, and Helm 3 keeps them."""
        return self.values if self.is_helm_3 else _without_nulls(self.values)


def defaults_in(text: str, *, is_helm_3: bool) -> Values:
    """A chart's values.yaml. Helm 3 reads its first document, and Helm 4 merges them all."""
    values: Values = {}
    lines_before = 0
    for document in [text] if is_helm_3 else _SEPARATOR.split(text.removeprefix("\ufeff")):
        values = merge(values, load_values("\n" * lines_before + document))
        lines_before += document.count("\n")
    return values


def coalesced(
    chart: Defaults, values: Values, *, keep_nulls: bool = False, at: Steps = ()
) -> Values:
    """What the chart's templates and schema see. A null deletes a default."""
    defaults = chart.values if keep_nulls else chart.shown
    shares_globals = bool(at or chart.subcharts)
    if shares_globals:
        defaults = _with_own_globals(defaults)
        values = values if at else _with_own_globals(values)
    result = defaults | values
    for key, value in values.items():
        if key not in chart.values:
            continue
        default = chart.values[key]
        if value is None and not keep_nulls:
            del result[key]
        elif isinstance(value, dict) and isinstance(default, dict):
            if key in chart.subcharts:  # keep the nulls, which the subchart applies to its defaults
                result[key] = merge(default, value)
            else:
                is_shared = shares_globals and key == GLOBAL
                result[key] = _over(defaults[key], value, keep_nulls, in_place=is_shared)
    for key, subchart in chart.subcharts.items():
        own = result.get(key, {})
        if not isinstance(own, dict):
            raise NotAMappingError((*at, key))
        own = _with_globals(_with_own_globals(own), result)
        result[key] = coalesced(subchart, own, keep_nulls=keep_nulls, at=(*at, key))
    return result


def imported(values: Values, key: str, imports: tuple[str | dict[str, Any], ...]) -> Values:
    """What a dependency's `import-values` take from the subchart under `key`. The first wins."""
    found: Values = {}
    for entry in imports:
        if isinstance(entry, str):
            entry = {"child": f"exports.{entry}", "parent": "."}
        table = lookup(values, (key, *str(entry.get("child")).split(".")))
        if isinstance(table, dict):
            for step in filter(None, reversed(str(entry.get("parent")).split("."))):
                table = {step: table}
            found = merge(table, found)
    return found


def _over(defaults: Values, values: Values, keep_nulls: bool, *, in_place: bool) -> Values:
    result = values if in_place else dict(values)
    for key, default in defaults.items():
        if key not in result:
            result[key] = default
        elif (value := result[key]) is None and not keep_nulls:
            del result[key]
        elif isinstance(value, dict) and isinstance(default, dict):
            result[key] = _over(default, value, keep_nulls, in_place=in_place)
    return result


def _with_own_globals(values: Values) -> Values:
    """Copy the globals, because merging changes them in place."""
    return values | {GLOBAL: copied(values[GLOBAL])} if GLOBAL in values else values


def _with_globals(own: Values, parent: Values) -> Values:
    """Merge in the parent's globals. They win, except where only one side has a mapping.

    Helm copies only their first two levels. A deeper mapping is shared by the parent and all its
    subcharts, so a key that one chart's defaults add, or that a null deletes, changes for them all.
    """
    theirs, ours = parent.get(GLOBAL, {}), own.get(GLOBAL, {})
    if not isinstance(theirs, dict) or not isinstance(ours, dict):
        return own
    for key, value in theirs.items():
        below = ours.get(key, {} if isinstance(value, dict) else None)
        if isinstance(value, dict) and isinstance(below, dict):
            ours[key] = _over(below, dict(value), keep_nulls=True, in_place=True)
        elif not isinstance(value, dict) and not isinstance(below, dict):
            ours[key] = value
    return own | {GLOBAL: ours}


def _without_nulls(values: Values) -> Values:
    return {
        key: _without_nulls(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if value is not None
    }

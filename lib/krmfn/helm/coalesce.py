"""How Helm 4.2 lays a release's values over the defaults of a chart and its subcharts.

Nothing is changed in place, and what a release leaves alone stays the same object.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from krmfn.helm.values.layers import Values, lookup, merge
from krmfn.yaml import Steps

GLOBAL = "global"


class NotAMappingError(Exception):
    """Something else stands where a subchart's values go."""

    def __init__(self, path: Steps) -> None:
        self.path = path


@dataclass(frozen=True, eq=False)
class Defaults:
    values: Values
    subcharts: dict[str, "Defaults"] = field(default_factory=dict)

    @cached_property
    def without_nulls(self) -> Values:
        return _without_nulls(self.values)


def coalesced(
    chart: Defaults, values: Values, *, keep_nulls: bool = False, at: Steps = ()
) -> Values:
    """What the chart's templates and schema see. A null deletes a default."""
    defaults = chart.values if keep_nulls else chart.without_nulls
    result = defaults | values
    for key, value in values.items():
        if key not in chart.values:
            continue
        default = chart.values[key]
        if value is None and not keep_nulls:
            del result[key]
        elif isinstance(value, dict) and isinstance(default, dict):
            # A subchart deals with the nulls that are meant for it.
            is_deferred = keep_nulls or key in chart.subcharts
            result[key] = merge(default, value) if is_deferred else _over(defaults[key], value)
    for key, subchart in chart.subcharts.items():
        own = result.get(key, {})
        if not isinstance(own, dict):
            raise NotAMappingError((*at, key))
        own = _with_globals(own, result)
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


def _over(defaults: Values, values: Values) -> Values:
    result = defaults | values
    for key, value in values.items():
        if value is None and key in defaults:
            del result[key]
        elif isinstance(value, dict) and isinstance(defaults.get(key), dict):
            result[key] = _over(defaults[key], value)
    return result


def _with_globals(own: Values, parent: Values) -> Values:
    """The parent's globals win, except where only one side has a mapping."""
    theirs, ours = parent.get(GLOBAL, {}), own.get(GLOBAL, {})
    if not isinstance(theirs, dict) or not isinstance(ours, dict):
        return own
    fitting = {
        key: value
        for key, value in theirs.items()
        if key not in ours or isinstance(value, dict) == isinstance(ours[key], dict)
    }
    return own | {GLOBAL: merge(ours, fitting)}


def _without_nulls(values: Values) -> Values:
    return {
        key: _without_nulls(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if value is not None
    }

"""The defaults in a ChartSchema, and the values that the chart's templates see."""

from collections.abc import Iterator
from enum import Enum
from functools import cache, cached_property
from typing import Self

from krmfn.giantswarm.chart_schema import ChartValues
from krmfn.helm.coalesce import Defaults, coalesced, defaults_in, imported
from krmfn.helm.values.layers import Values, lookup, merge
from krmfn.yaml import Steps


class Helm(Enum):
    """Helm versions that validate values differently. Helm 3.18.5 changed the schema validator."""

    V3_17 = "Helm 3.17"
    V3_19 = "Helm 3.19"
    V4 = "Helm 4"

    @classmethod
    def of_flux(cls, minor: int | None) -> "Helm":
        return cls.V4 if minor is None or minor > 7 else cls.V3_19 if minor == 7 else cls.V3_17


class ChartDefaults:
    """A chart's defaults and its subcharts', parsed lazily."""

    def __init__(self, recorded: ChartValues, helm: Helm = Helm.V4) -> None:
        self.recorded = recorded
        self._helm = helm
        self._dependencies = {entry.key: entry for entry in recorded.subcharts}
        self._defaults_without = cache(self._prepare)

    def final_values(self, values: Values) -> tuple[Defaults, Values]:
        """The charts that `values` leave enabled, and what their templates see."""
        disabled = self._disabled(coalesced(self._whole, values)) if self._subcharts else ()
        defaults = self._defaults_without(frozenset(disabled))
        return defaults, coalesced(defaults, values)

    @cached_property
    def _subcharts(self) -> dict[str, Self]:
        return {key: type(self)(entry, self._helm) for key, entry in self._dependencies.items()}

    def _parse(self) -> Values:
        return defaults_in(self.recorded.defaults, is_helm_3=self._helm is not Helm.V4)

    @cached_property
    def _values(self) -> Values:
        return self._parse()

    @cached_property
    def _whole(self) -> Defaults:
        subcharts = {key: chart._whole for key, chart in self._subcharts.items()}
        return self._as_defaults(self._values, subcharts)

    def _disabled(
        self, root: Values, tags: Values | None = None, at: Steps = ()
    ) -> Iterator[Steps]:
        """Yield the disabled subcharts. The first boolean condition decides, or else the tags."""
        own_tags = self._values.get("tags") if at else root.get("tags")
        tags = (own_tags if isinstance(own_tags, dict) else {}) | (tags or {})
        for key, dependency in self._dependencies.items():
            paths = filter(None, dependency.condition.strip().split(","))
            conditions = (lookup(root, (*at, *path.split("."))) for path in paths)
            switches = [value for value in conditions if isinstance(value, bool)][:1]
            switches = switches or [tags[t] for t in dependency.tags if type(tags.get(t)) is bool]
            if switches and not any(switches):
                yield (*at, key)
            else:
                yield from self._subcharts[key]._disabled(root, tags, (*at, key))

    def _prepare(self, disabled: frozenset[Steps]) -> Defaults:
        """Merge in the enabled subcharts' defaults, as Helm does before a release's values."""
        subcharts = {
            key: chart._defaults_without(frozenset(path[1:] for path in disabled if path[0] == key))
            for key, chart in self._subcharts.items()
            if (key,) not in disabled
        }
        defaults = self._as_defaults(self._values, subcharts)
        if all(self._dependencies[key].unlisted for key in subcharts):
            return defaults
        values = coalesced(defaults, {}, keep_nulls=True)
        imports: Values = {}
        for key in subcharts:
            imports = merge(imported(values, key, self._dependencies[key].import_values), imports)
        return self._as_defaults(merge(imports, values), subcharts)

    def _as_defaults(self, values: Values, subcharts: dict[str, Defaults]) -> Defaults:
        return Defaults(values, subcharts, is_helm_3=self._helm is not Helm.V4)

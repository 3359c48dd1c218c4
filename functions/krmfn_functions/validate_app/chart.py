"""A chart version from its ChartSchema, and validation of a release's values as Helm does it."""

from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cache, cached_property, lru_cache

from krmfn.errors import YamlError
from krmfn.giantswarm.chart_schema import ChartValues
from krmfn.helm.coalesce import GLOBAL, Defaults, NotAMappingError, coalesced, defaults_in, imported
from krmfn.helm.values.layers import Values, lookup, merge
from krmfn.kube.schema.demands import Fault
from krmfn.kube.schema.faults import Verdict
from krmfn.kube.schema.keywords import SchemaError
from krmfn.kube.schema.validator import Schema
from krmfn.yaml import Steps


class Helm(Enum):
    """Helm versions that validate values differently. Helm 3.18.5 changed the schema validator."""

    V3_17 = "Helm 3.17"
    V3_19 = "Helm 3.19"
    V4 = "Helm 4"

    @classmethod
    def of_flux(cls, minor: int | None) -> "Helm":
        return cls.V4 if minor is None or minor > 7 else cls.V3_19 if minor == 7 else cls.V3_17


# Most versions of a chart have the same schema.
_compiled = lru_cache(maxsize=512)(Schema)


class Chart:
    """A chart, parsed lazily. Methods raise SchemaError where Helm could not load the chart."""

    def __init__(self, recorded: ChartValues, helm: Helm = Helm.V4) -> None:
        self._helm = helm
        self._defaults_text = recorded.defaults
        self._schema_text = recorded.schema_text.strip()
        self._dependencies = {entry.key: entry for entry in recorded.subcharts}
        self._subcharts = {key: Chart(entry, helm) for key, entry in self._dependencies.items()}
        self._defaults_without = cache(self._prepare)
        self.has_schema: bool = bool(self._schema_text) or any(
            chart.has_schema for chart in self._subcharts.values()
        )

    def final_values(self, values: Values) -> tuple[Defaults, Values]:
        """The charts that `values` leave enabled, and what their templates see."""
        disabled = self._disabled(coalesced(self._whole, values)) if self._subcharts else ()
        defaults = self._defaults_without(frozenset(disabled))
        return defaults, coalesced(defaults, values)

    def verdict(self, values: Values) -> Verdict:
        try:
            defaults, final = self.final_values(values)
        except NotAMappingError as error:
            return Verdict([Fault(error.path, "must be a mapping, as a subchart's values")], [])
        verdict = Verdict([], [])
        self._validate(defaults, final, (), verdict)
        return verdict

    def known_keys(self, path: Steps) -> list[str]:
        """The keys that the defaults or a schema name for the mapping at `path`."""
        keys: list[str] = []
        for chart, within in self._readers(path):
            if isinstance(defaults := lookup(chart._values, within), dict):
                keys += defaults
            with suppress(SchemaError):  # it may be a disabled subchart's, which Helm never reads
                keys += chart._schema.keys_at(within) if chart._schema else ()
            keys += () if within else (GLOBAL, *chart._subcharts)
        return keys

    def admits(self, path: Steps, key: str) -> bool:
        """Whether a schema describes the key: by name, pattern or additionalProperties."""
        with suppress(SchemaError):
            return any(
                chart._schema and chart._schema.knows(within, key)
                for chart, within in self._readers(path)
            )
        return True

    def is_added_by_helm(self, path: Steps) -> bool:
        """Whether it is a subchart's key, or the `global` in a subchart's values."""
        subchart = self._subcharts.get(str(path[0])) if path else None
        return subchart is not None and (
            path[1:] in ((), (GLOBAL,)) or subchart.is_added_by_helm(path[1:])
        )

    @cached_property
    def _values(self) -> Values:
        try:
            return defaults_in(self._defaults_text, is_helm_3=self._helm is not Helm.V4)
        except YamlError as error:
            raise SchemaError(f"comes with defaults that fail at their {error.message}") from None

    @cached_property
    def _whole(self) -> Defaults:
        subcharts = {key: chart._whole for key, chart in self._subcharts.items()}
        return self._as_defaults(self._values, subcharts)

    @property
    def _schema(self) -> Schema | None:
        """Compiled on first use, because Helm never reads a disabled subchart's schema."""
        return _compiled(text, self._helm is Helm.V3_17) if (text := self._schema_text) else None

    def _readers(self, path: Steps) -> Iterator[tuple["Chart", Steps]]:
        """Each chart that sees the value at `path`, and the path that it sees it at."""
        yield self, path
        for key, chart in self._subcharts.items():
            if path[:1] in ((key,), (GLOBAL,)):
                yield from chart._readers(path[1:] if path[0] == key else path)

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

    def _validate(self, defaults: Defaults, values: Values, at: Steps, verdict: Verdict) -> None:
        if self._schema:
            faults, remote = self._schema.check(values)
            verdict.faults.extend(fault._replace(path=(*at, *fault.path)) for fault in faults)
            verdict.remote_references.extend(remote)
        for key, subchart in defaults.subcharts.items():
            self._subcharts[key]._validate(subchart, values[key], (*at, key), verdict)

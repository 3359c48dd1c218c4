"""A chart version from its ChartSchema, and validation of a release's values as Helm does it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache

from krmfn.errors import YamlError
from krmfn.giantswarm.chart_defaults import ChartDefaults, Helm
from krmfn.helm.coalesce import GLOBAL, Defaults, NotAMappingError
from krmfn.helm.values.layers import Values, lookup
from krmfn.kube.schema.demands import Fault
from krmfn.kube.schema.faults import Verdict
from krmfn.kube.schema.keywords import SchemaError
from krmfn.kube.schema.validator import Schema
from krmfn.yaml import Steps

# Most versions of a chart have the same schema.
_compiled = lru_cache(maxsize=512)(Schema)


class Chart(ChartDefaults):
    """A chart, parsed lazily. Methods raise SchemaError where Helm could not load the chart."""

    @cached_property
    def has_schema(self) -> bool:
        subcharts = self._subcharts.values()
        return bool(self.recorded.schema_text.strip()) or any(c.has_schema for c in subcharts)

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

    def _parse(self) -> Values:
        try:
            return super()._parse()
        except YamlError as error:
            raise SchemaError(f"comes with defaults that fail at their {error.message}") from None

    @property
    def _schema(self) -> Schema | None:
        """Compiled on first use, because Helm never reads a disabled subchart's schema."""
        text = self.recorded.schema_text.strip()
        return _compiled(text, self._helm is Helm.V3_17) if text else None

    def _readers(self, path: Steps) -> Iterator[tuple["Chart", Steps]]:
        """Each chart that sees the value at `path`, and the path that it sees it at."""
        yield self, path
        for key, chart in self._subcharts.items():
            if path[:1] in ((key,), (GLOBAL,)):
                yield from chart._readers(path[1:] if path[0] == key else path)

    def _validate(self, defaults: Defaults, values: Values, at: Steps, verdict: Verdict) -> None:
        if self._schema:
            faults, remote = self._schema.check(values)
            verdict.faults.extend(fault._replace(path=(*at, *fault.path)) for fault in faults)
            verdict.remote_references.extend(remote)
        for key, subchart in defaults.subcharts.items():
            self._subcharts[key]._validate(subchart, values[key], (*at, key), verdict)

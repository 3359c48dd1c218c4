"""A chart version as its ChartSchema records it, and Helm's verdict on a release's values."""

from collections.abc import Iterator
from functools import cache, lru_cache

from krmfn.errors import YamlError
from krmfn.giantswarm.chart_schema import ChartValues
from krmfn.helm.coalesce import GLOBAL, Defaults, NotAMappingError, coalesced, imported
from krmfn.helm.values.layers import Values, lookup, merge
from krmfn.kube.schema.demands import Fault
from krmfn.kube.schema.faults import Verdict
from krmfn.kube.schema.keywords import SchemaError
from krmfn.kube.schema.validator import Schema
from krmfn.yaml import Steps, load_values

# Most versions of a chart have the same schema.
_compiled = lru_cache(maxsize=512)(Schema)


class Chart:
    """Raises SchemaError if Helm could not load it."""

    def __init__(self, recorded: ChartValues) -> None:
        try:
            self._values = load_values(recorded.defaults)
        except YamlError as error:
            raise SchemaError(f"comes with defaults that fail at their {error.message}") from None
        self._schema_text = recorded.schema_text.strip()
        self._dependencies = {entry.key: entry for entry in recorded.subcharts}
        self._subcharts = {key: Chart(entry) for key, entry in self._dependencies.items()}
        self._whole: Defaults = Defaults(
            self._values, {key: chart._whole for key, chart in self._subcharts.items()}
        )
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
        self._judge(defaults, final, (), verdict)
        return verdict

    def known_keys(self, path: Steps) -> list[str]:
        """The keys that the defaults or a schema name for the mapping at `path`."""
        keys: list[str] = []
        for chart, within in self._readers(path):
            if isinstance(defaults := lookup(chart._values, within), dict):
                keys += defaults
            keys += chart._schema.keys_at(within) if chart._schema else ()
            keys += () if within else (GLOBAL, *chart._subcharts)
        return keys

    def admits(self, path: Steps, key: str) -> bool:
        """Whether a schema describes the key, be it by a pattern or as one of the user's choice."""
        return any(
            chart._schema and chart._schema.knows(within, key)
            for chart, within in self._readers(path)
        )

    @property
    def _schema(self) -> Schema | None:
        """Compiled late, because Helm never reads that of a disabled subchart."""
        return _compiled(self._schema_text) if self._schema_text else None

    def _readers(self, path: Steps) -> Iterator[tuple["Chart", Steps]]:
        """Each chart that sees the value at `path`, and the path that it sees it at."""
        yield self, path
        for key, chart in self._subcharts.items():
            if path[:1] in ((key,), (GLOBAL,)):
                yield from chart._readers(path[1:] if path[0] == key else path)

    def _disabled(
        self, root: Values, tags: Values | None = None, at: Steps = ()
    ) -> Iterator[Steps]:
        """The first condition that is a boolean decides, and else the tags."""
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
        """Before it looks at a release, Helm folds the enabled subcharts' defaults into these."""
        subcharts = {
            key: chart._defaults_without(frozenset(path[1:] for path in disabled if path[0] == key))
            for key, chart in self._subcharts.items()
            if (key,) not in disabled
        }
        if not subcharts:
            return Defaults(self._values)
        values = coalesced(Defaults(self._values, subcharts), {}, keep_nulls=True)
        imports: Values = {}
        for key in subcharts:
            imports = merge(imported(values, key, self._dependencies[key].import_values), imports)
        return Defaults(merge(imports, values), subcharts)

    def _judge(self, defaults: Defaults, values: Values, at: Steps, verdict: Verdict) -> None:
        if self._schema:
            faults, remote = self._schema.check(values)
            verdict.faults.extend(fault._replace(path=(*at, *fault.path)) for fault in faults)
            verdict.remote_references.extend(remote)
        for key, subchart in defaults.subcharts.items():
            self._subcharts[key]._judge(subchart, values[key], (*at, key), verdict)

"""The ChartSchema: what one chart version accepts as values, kept for checking offline."""

from typing import Annotated, Any, NamedTuple

from pydantic import Field

from krmfn.core import annotations
from krmfn.core.model import Model
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.giantswarm.chart_use import ChartUse
from krmfn.helm.versions import bare

GROUP = annotations.API_VERSION.partition("/")[0]
KIND = "ChartSchema"
RELEASES = annotations.PREFIX + "releases"
"""The IDs of the releases, one per line, whose exact chart it records, `valuesFiles` applied."""
ACCEPTED = annotations.PREFIX + "accepted"
"""With "true", Helm itself has accepted those releases' values."""


class ChartValues(Model):
    """The text of a chart's values.schema.json and values.yaml; "" if it has no such file."""

    schema_text: Annotated[str, Field(alias="schema")] = ""
    defaults: str = ""
    images: tuple[tuple[Annotated[str, Field(max_length=1000)], ...], ...] = ()
    """What follows `image:` in its templates. The branches of one `if` stand together."""
    subcharts: tuple["Subchart", ...] = ()


class Subchart(ChartValues):
    """A chart in charts/, once for each of its parent's `dependencies` that means it.

    One that no dependency names is `unlisted`, and always enabled. The order is Helm's.
    """

    name: str
    unlisted: bool = False
    alias: str = ""
    condition: str = ""
    tags: tuple[str, ...] = ()
    import_values: tuple[str | dict[str, Any], ...] = ()  # Chart.yaml's `import-values`

    @property
    def key(self) -> str:
        """Where its values stand in its parent's."""
        return self.alias or self.name


class ChartSchemaSpec(ChartValues):
    catalog: str  # the name; the object stands in the catalog's namespace, or in none
    chart: str
    version: str


class ChartSchema(NamedTuple):
    spec: ChartSchemaSpec
    item: Resource


class ChartSchemas:
    """An index of the ChartSchemas in view, built once. Raises if one is malformed."""

    def __init__(self, resources: ResourceList) -> None:
        self._index: dict[tuple[str, str], dict[str, dict[str, ChartSchema]]] = {}
        self._by_release: dict[str, ChartSchema] = {}
        for item in resources.in_view(KIND, group=GROUP):
            spec = item.read(ChartSchemaSpec)
            if RELEASES in item.annotations:
                releases = item.annotations[RELEASES].splitlines()
                self._by_release |= dict.fromkeys(releases, ChartSchema(spec, item))
                continue
            by_namespace = self._index.setdefault((spec.catalog, spec.chart), {})
            by_version = by_namespace.setdefault(item.namespace, {})
            by_version.setdefault(bare(spec.version), ChartSchema(spec, item))

    def made_for(self, release: ResourceId) -> ChartSchema | None:
        return self._by_release.get(str(release))

    def has_chart(self, use: ChartUse) -> bool:
        """Whether any version of the chart has a ChartSchema."""
        return (use.catalog.name, use.chart) in self._index

    def find(self, use: ChartUse) -> ChartSchema | None:
        """The schema of the version in use. For a range, that of the newest version in it."""
        schemas = use.catalog.choose(self._index.get((use.catalog.name, use.chart), {})) or {}
        return use.choose(schemas)

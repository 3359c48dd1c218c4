"""Keys that a chart does not know, and that are close to one that it does."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from krmfn import ResourceList
from krmfn.core import annotations
from krmfn.core.model import nearest
from krmfn.core.variables import has_placeholder
from krmfn.giantswarm.app import CLUSTER_VALUES_SUFFIX
from krmfn.giantswarm.catalog import catalogs
from krmfn.giantswarm.values import ADMISSION_ROLE, CATALOG_ROLE, catalog_sources
from krmfn.helm.values.layers import Layer
from krmfn.kube.secrets import MASK
from krmfn.releases.view import Release
from krmfn.yaml import Steps
from krmfn_functions.validate_app.chart import Chart

_CLOSE = 0.8
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+")
# Whatever defaults these have, their keys are the user's to choose.
_FREE_FORM = ("labels", "annotations", "nodeselector")


class Typos:
    """Finds typos in one chart's values. Each key is looked up once for all releases."""

    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        self._known = cache(lambda path: dict.fromkeys(chart.known_keys(path)))
        self._meant = cache(self._nearest)

    def meant(self, path: Steps) -> str | None:
        """Return the known key that the path's last key may be a typo of."""
        return self._meant(_shape(path))

    def masked(self, path: Steps) -> Steps:
        """Mask the keys that the chart does not know, since in a Secret a key may be secret.

        Likely typos are masked too: YAML reads `{password:abc}` as one key.
        """
        shape = _shape(path)
        return tuple(
            step if isinstance(step, int) or step in self._known(shape[:at]) else MASK
            for at, step in enumerate(path)
        )

    def within(self, values: Any, at: Steps = (), shape: Steps = ()) -> Iterator[tuple[Steps, str]]:
        if isinstance(values, list):
            for index, element in enumerate(values):
                yield from self.within(element, (*at, index), (*shape, 0))
        elif isinstance(values, dict):
            known = self._known(shape)
            for key, value in values.items():
                meant = None if key in known else self._meant((*shape, key))
                if meant and not _has_more_words(key, meant):
                    yield (*at, key), meant
                elif isinstance(value, dict | list):
                    yield from self.within(value, (*at, key), (*shape, key))

    def _nearest(self, path: Steps) -> str | None:
        parent, key = path[:-1], str(path[-1])
        is_free = parent and str(parent[-1]).lower().endswith(_FREE_FORM)
        if is_free or has_placeholder(key) or self._chart.admits(parent, key):
            return None
        return nearest(key, (known for known in self._known(parent) if known != key), _CLOSE)


def _has_more_words(one: str, other: str) -> bool:
    """Whether one key only adds words, like check_for_plugin_updates to check_for_updates.

    Such a key is another setting, and not a typo.
    """
    ours, theirs = ({word.lower() for word in _WORD.findall(key)} for key in (one, other))
    is_glued = ":" in one or "=" in one  # `{password:abc}` is a key and its value
    return (ours < theirs or theirs < ours) and not is_glued


def _shape(path: Steps) -> Steps:
    return tuple(0 if isinstance(step, int) else step for step in path)


class SharedLayers:
    """Layers that several charts share. A key that one chart does not know is no typo there."""

    def __init__(self, releases: Sequence[Release], resources: ResourceList) -> None:
        self._of_catalogs = {
            f"{source.kind}/{source.namespace}/{source.name}"
            for catalog in catalogs(resources)
            for source in catalog_sources(catalog)
        }
        self._charts: dict[object, set[str | None]] = {}
        for release in releases:
            for layer in release.effective.layers:
                self._charts.setdefault((layer.item, layer.key), set()).add(release.identity.chart)

    def __contains__(self, layer: Layer) -> bool:
        origin = layer.item.annotations.get(annotations.ORIGIN, "") if layer.item else ""
        return (
            layer.role in (CATALOG_ROLE, ADMISSION_ROLE)
            or len(self._charts[layer.item, layer.key] - {None}) > 1
            or any(name.endswith(CLUSTER_VALUES_SUFFIX) for name in (layer.name, origin))
            or not self._of_catalogs.isdisjoint(
                (origin, f"{layer.kind}/{layer.namespace}/{layer.name}")
            )
        )

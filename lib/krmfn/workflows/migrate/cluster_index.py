"""An index of a cluster's objects, so that each root gets only those its Apps may look up.

An object is indexed under a key only if it is known to serve one App or one cluster. Every other
object is visible to all roots.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from krmfn.core import annotations
from krmfn.core.generated import generator_of
from krmfn.core.resource import Resource
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.admission import PSP_PATCH
from krmfn.repo.builds import Build
from krmfn.repo.settings import CONVERTER

_Entry = tuple[Build | None, Resource]

# Admission makes these names from a cluster's ID or an App's name, which is then the key.
_SUFFIXES = (apps.KUBECONFIG_SUFFIX, *apps.VALUES_SUFFIXES)
_CLUSTER_OPTION = annotations.PREFIX + "cluster"
_USERS = (apps.KIND, helmrelease.KIND, "Catalog", sources.HELM_REPOSITORY, sources.OCI_REPOSITORY)


class ClusterIndex:
    def __init__(self, entries: Sequence[_Entry]) -> None:
        self._releases: dict[str, list[_Entry]] = {}
        self._keyed: dict[str, list[_Entry]] = {}
        self._general: list[_Entry] = []
        claimed = keys_used_by(item for _, item in entries if _is_release(item))
        for entry in entries:
            if _is_release(item := entry[1]):
                self._releases.setdefault(item.name, []).append(entry)
            elif key := _key_for(item, claimed):
                self._keyed.setdefault(key, []).append(entry)
            else:
                _ = item.text  # cache the text, so that `mentions` can rule the object out
                self._general.append(entry)
        self.always_used = keys_used_by(item for _, item in self._general)

    def releases(self, names: Collection[str]) -> list[Resource]:
        return [item for name in names for _, item in self._releases.get(name, ())]

    def seen_from(self, build: Build, names: set[str], keys: set[str]) -> list[Resource]:
        """The releases with these names, the objects under these keys, and the general ones."""
        entries = [entry for name in sorted(names) for entry in self._releases.get(name, ())]
        stems = sorted(keys.union(map(_stem, keys)))
        entries += (entry for key in stems for entry in self._keyed.get(key, ()))
        return [item for holder, item in (*entries, *self._general) if holder is not build]


def keys_used_by(items: Iterable[Resource]) -> set[str]:
    """The names that Apps, releases, Catalogs and sources refer to, or that admission may add."""
    found = set()
    for item in (item for item in items if item.kind in _USERS):
        clusters = item.labels.get(apps.CLUSTER_LABEL), item.annotations.get(_CLUSTER_OPTION)
        found |= {item.name, item.namespace, *filter(None, clusters)}
        found.update(map(_stem, _names_in(item.value.get("spec"))))
    return found


def _is_release(item: Resource) -> bool:
    is_successor = item.kind == helmrelease.KIND and generator_of(item) == CONVERTER
    return is_successor or item.kind == apps.KIND


def _key_for(item: Resource, claimed: Collection[str]) -> str | None:
    if item.kind == "Chart":
        return item.annotations.get(apps.CHART_OPERATOR + "app-name")
    if item.group == sources.GROUP:
        return item.name if generator_of(item) == CONVERTER else None
    # A copy's name is made from its original's, and any App may get the PSP patch.
    if item.kind not in ("ConfigMap", "Secret") or generator_of(item):
        return None
    key = _stem(item.name)
    is_shared = item.name.startswith(PSP_PATCH) or annotations.PREVIOUS_NAMES in item.annotations
    return key if (key != item.name or key in claimed) and not is_shared else None


def _stem(name: str) -> str:
    return next((name.removesuffix(end) for end in _SUFFIXES if name.endswith(end)), name)


def _names_in(value: object) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(name := value.get("name"), str):
        yield name
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _names_in(child)

"""Catalogs, and finding an App's as app-operator does."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from krmfn.core import annotations
from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.core.urls import has_credentials, public
from krmfn.giantswarm.app import GROUP, PLATFORM_NAMESPACE, AppSpec, ConfigPair

KIND = "Catalog"
# On a HelmRelease: the App's spec.catalogNamespace, since the catalog label holds only a name.
NAMESPACE_ANNOTATION = annotations.PREFIX + "catalog-namespace"
SEARCHED_NAMESPACES = ("default", PLATFORM_NAMESPACE)

_STOCK_REGISTRY = "oci://gsoci.azurecr.io/charts/giantswarm"
# The stock catalogs that carry no config, so that nothing is lost by assuming them.
_STOCK = {"giantswarm": "default", "cluster": PLATFORM_NAMESPACE}


class Repository(Model):
    url: Annotated[str, Field(alias="URL")] = ""


class CatalogSpec(Model):
    storage: Repository = Repository.model_construct()
    repositories: tuple[Repository, ...] = ()
    config: ConfigPair = ConfigPair.model_construct()


@dataclass(frozen=True, slots=True)
class Catalog:
    name: str
    namespace: str
    urls: tuple[str, ...]  # in the order they are tried, without credentials or a final slash
    config: ConfigPair
    item: Resource | None = None  # None for a stock catalog that is only assumed
    guarded_urls: tuple[str, ...] = ()  # those of `urls` that the Catalog gives with credentials

    @classmethod
    def of(cls, item: Resource) -> "Catalog":
        urls, guarded = _public_urls(*written_urls(item))
        return cls(item.name, item.namespace, urls, item.read(CatalogSpec).config, item, guarded)


def written_urls(item: Resource) -> list[str]:
    """A Catalog's URLs with their credentials. They are for fetching, and never for showing."""
    spec = item.read(CatalogSpec)
    return [entry.url for entry in spec.repositories or (spec.storage,) if entry.url.strip("/")]


@lru_cache(maxsize=256)  # called once for each App of a Catalog
def _public_urls(*written: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    guarded = tuple(public(url) for url in written if has_credentials(url))
    return tuple(dict.fromkeys(map(public, written))), guarded


def catalogs(resources: ResourceList) -> list[Catalog]:
    """Each Catalog in view, once."""
    items: dict[tuple[str, str], Resource] = {}
    for item in resources.in_view(KIND, group=GROUP):
        items.setdefault((item.namespace, item.name), item)
    return [Catalog.of(item) for item in items.values()]


def catalog_of(
    app: Resource, spec: AppSpec, resources: ResourceList, results: Results
) -> Catalog | None:
    return find_catalog(
        spec.catalog, spec.catalog_namespace, resources, results, app, "spec.catalog"
    )


def find_catalog(
    name: str, namespace: str, resources: ResourceList, results: Results, user: Resource, field: str
) -> Catalog | None:
    """The Catalog that `user` names in `field`, or None with an error."""
    searched = (namespace,) if namespace else SEARCHED_NAMESPACES
    where = " or ".join(searched)
    found = next(
        filter(None, (resources.find(KIND, name, ns, group=GROUP) for ns in searched)), None
    )
    if found and found.namespace in searched:
        return Catalog.of(found)

    namesakes = {
        item.namespace: item for item in resources.in_view(KIND, group=GROUP, name=name)[::-1]
    }
    if found or len(namesakes) == 1:
        found = found or next(iter(namesakes.values()))
        results.warning(
            f"Catalog {name} is not in view in {where}, where the platform looks; "
            f"assumed that {found} is the one meant",
            user,
            field=field,
            code="catalog-elsewhere",
        )
        return Catalog.of(found)
    if namesakes:
        results.error(
            f"Catalog {name} is not in view in {where}, but is in {listed(sorted(namesakes))}; "
            "set spec.catalogNamespace",
            user,
            field=field,
            code="catalog-ambiguous",
        )
        return None
    if name in _STOCK and set(searched) <= set(SEARCHED_NAMESPACES):
        results.warning(
            f"Catalog {name} is not in view; assumed Giant Swarm's stock catalog, with its public "
            "URLs and no config. To be sure, add yours with --given",
            user,
            field=field,
            code="catalog-assumed",
        )
        urls = (f"https://giantswarm.github.io/{name}-catalog", _STOCK_REGISTRY)
        return Catalog(name, _STOCK[name], urls, ConfigPair())
    results.error(
        f"Catalog {name} is not in view, and it decides the chart's URL and lowest values; "
        "export it and its config from the cluster, and add them with --given",
        user,
        field=field,
        code="catalog-missing",
    )
    return None

"""The providers: Provisions, the objects themselves, and objects that create other objects."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from krmfn.core.resource import Resource
from krmfn.flux.groups import ARTIFACT_GENERATOR
from krmfn.flux.sources import GROUP as FLUX_SOURCE
from krmfn.releases import installers as releases
from krmfn.rollout.declarations import POOL, PROVISION, ProvisionSpec, specs_of
from krmfn.rollout.inventory import Inventory, Package
from krmfn.rollout.references import CERT_MANAGER, EXTERNAL_SECRETS, ISSUER_ANNOTATIONS
from krmfn.rollout.subjects import Subject, resource

Node = Resource | Package
ANY = "*"


class Rank(IntEnum):
    """How a subject is provided. If there are several ways, the lowest rank wins."""

    DECLARED = 0
    ITSELF = 1
    INDIRECT = 2
    EXTERNAL = 3


@dataclass(eq=False, slots=True)
class Provider:
    item: Resource
    subject: Subject
    rank: Rank
    package: Package
    cluster: str
    node: Node | None
    """The object or package to apply first. None if the provider is not applied from here."""
    spec: ProvisionSpec | None = None
    served: tuple[str, ...] = ()
    """The versions of an API, if they are known."""
    is_given: bool = False

    def __str__(self) -> str:
        is_packaged = self.package.name and not self.is_given
        return f"{self.item} in {self.package}" if is_packaged else str(self.item)


class ProviderIndex:
    """Finds the providers of a subject in constant time, however many there are."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._by_subject: dict[tuple[str, ...], list[Provider]] = {}
        self._narrowed: dict[tuple[str, ...], dict[tuple[Package, str, str], list[Provider]]] = {}

    def add(self, provider: Provider, names: Iterable[str], namespaces: Iterable[str]) -> None:
        sort, group, kind = provider.subject[:3]
        is_resource = sort == "resource"
        for name in (*names, "") if is_resource else names:
            for namespace in (*namespaces, ANY) if is_resource else ("",):
                key = (sort, group, kind, namespace, name)
                self._by_subject.setdefault(key, []).append(provider)

    def search(
        self, subject: Subject, package: Package, cluster: str, alias: str = ANY
    ) -> Iterator[list[Provider]]:
        """Yield lists of providers, nearest first: from the package, then its parent, and so on."""
        for key in _keys(subject):
            if key in self._by_subject:
                narrowed = self._narrowed.get(key) or self._narrow(key)
                for scope in package.scopes:
                    if found := narrowed.get((scope, cluster, alias)):
                        yield found

    def _narrow(self, key: tuple[str, ...]) -> dict[tuple[Package, str, str], list[Provider]]:
        narrowed = self._narrowed[key] = {}
        for provider in self._by_subject[key]:
            item, package = provider.item, provider.package
            names = self._inventory.names_of(item)
            prefixes = [prefix for prefix in (item.namespace, package.name) if prefix]
            aliases = {ANY, *names, *(f"{prefix}/{name}" for prefix in prefixes for name in names)}
            for scope in package.scopes:
                for cluster in (provider.cluster, ANY):
                    for alias in aliases:
                        narrowed.setdefault((scope, cluster, alias), []).append(provider)
        return narrowed


class Providers:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._installed = ProviderIndex(inventory)
        self._indexed_kinds: set[str] = set()
        self._external = set(inventory.external)
        self.available = ProviderIndex(inventory)
        """The Provisions of packages that could be installed."""
        self.provisions: list[Provider] = []
        results = inventory.resources.results
        for item, spec in specs_of(inventory.declared(PROVISION), ProvisionSpec, results):
            with results._guarding():
                self._add_provision(item, spec)
        for item in inventory.declared(POOL):
            pool = self._provider(item, Subject("pool", name=item.name), Rank.DECLARED)
            self._installed.add(pool, inventory.names_of(item), ())
        for item in (*inventory.deployed, *inventory.external):
            self._add_indirect(item)

    def search(
        self, subject: Subject, package: Package, cluster: str, alias: str = ANY
    ) -> Iterator[list[Provider]]:
        if subject.sort == "resource" and subject.kind not in self._indexed_kinds:
            self._add_objects(subject.kind)
        return self._installed.search(subject, package, cluster, alias)

    def _provider(self, item: Resource, subject: Subject, rank: Rank) -> Provider:
        inventory = self._inventory
        node = item if item in inventory.deployed else None
        rank = Rank.EXTERNAL if item in self._external else rank
        package, cluster = inventory.package_of(item), inventory.cluster_of(item)
        is_given = item not in inventory.resources
        return Provider(item, subject, rank, package, cluster, node, is_given=is_given)

    def _add_objects(self, kind: str) -> None:
        self._indexed_kinds.add(kind)
        inventory = self._inventory
        for item in inventory.of_kind(kind):
            if item in inventory.deployed or item in self._external:
                subject = resource(item.group, kind, inventory.namespace_of(item), item.name)
                provider = self._provider(item, subject, Rank.ITSELF)
                self._installed.add(
                    provider, inventory.names_of(item), inventory.namespaces_of(item)
                )

    def _add_provision(self, item: Resource, spec: ProvisionSpec) -> None:
        inventory = self._inventory
        provider = self._provider(item, spec.subject(item.namespace), Rank.DECLARED)
        provider.spec = spec
        if not spec.package and item in inventory.resources:
            provider.node = provider.package
            if spec.owner:
                release = inventory.find(spec.owner, item, "spec.for")
                provider.node = release if release in inventory.deployed else None
                provider.cluster = inventory.target_cluster(release)
        provider.cluster = inventory.resolved(spec.cluster or provider.cluster)
        self.provisions.append(provider)
        self._register(self.available if spec.package else self._installed, provider)

    def _add_indirect(self, item: Resource) -> None:
        inventory = self._inventory
        for subject, served in _apis_of(item):
            provider = self._provider(item, subject, Rank.INDIRECT)
            provider.served = served
            self._register(self._installed, provider)
        for namespace, name in secrets_of(item):
            subject = resource("", "Secret", namespace or inventory.namespace_of(item), name)
            self._register(self._installed, self._provider(item, subject, Rank.INDIRECT))
        if releases.type_of(item) == ARTIFACT_GENERATOR:
            for _, made in item.find("spec.artifacts[*].name"):
                home = inventory.namespace_of(item)
                subject = resource(FLUX_SOURCE, "ExternalArtifact", home, str(made))
                self._register(self._installed, self._provider(item, subject, Rank.INDIRECT))
        if releases.is_installer(item) and (name := releases.created_namespace(item)):
            provider = self._provider(item, resource("", "Namespace", "", name), Rank.INDIRECT)
            provider.cluster = inventory.target_cluster(item)
            self._register(self._installed, provider)

    def _register(self, index: ProviderIndex, provider: Provider) -> None:
        resolved, subject = self._inventory.resolved, provider.subject
        index.add(provider, [resolved(subject.name)], [resolved(subject.namespace)])


def secrets_of(item: Resource) -> Iterator[tuple[str, str]]:
    """The namespace ("" for the item's own) and name of each Secret that the item creates."""
    group, kind = item.group, item.kind
    names: list[object] = []
    if (group, kind) == (EXTERNAL_SECRETS, "ExternalSecret"):
        if item.get("spec.target.creationPolicy") not in ("Merge", "None"):
            names = [item.get("spec.target.name") or item.name]
    elif (group, kind) == ("bitnami.com", "SealedSecret"):
        names = [item.name]
    elif (group, kind) == (CERT_MANAGER, "Certificate"):
        names = [item.get("spec.secretName")]
    elif kind == "Ingress" and any(key in item.annotations for key in ISSUER_ANNOTATIONS):
        names = [name for _, name in item.find("spec.tls[*].secretName")]
    elif "." in group and (name := item.get("spec.writeConnectionSecretToRef.name")):
        yield str(item.get("spec.writeConnectionSecretToRef.namespace", "")), str(name)
    yield from (("", name) for name in names if name and isinstance(name, str))


def _apis_of(item: Resource) -> Iterator[tuple[Subject, tuple[str, ...]]]:
    if item.kind in ("CustomResourceDefinition", "CompositeResourceDefinition"):
        versions = [entry for _, entry in item.find("spec.versions[*]") if isinstance(entry, dict)]
        served = tuple(str(entry.get("name")) for entry in versions if entry.get("served", True))
        for kind in filter(None, (item.get("spec.names.kind"), item.get("spec.claimNames.kind"))):
            yield Subject("api", str(item.get("spec.group", "")), str(kind)), served


def _keys(subject: Subject) -> Iterator[tuple[str, ...]]:
    """The index keys to try. An object without a namespace gets one later, so it matches any."""
    sort, group, kind, namespace, name = subject
    yield sort, group, kind, namespace, name
    if sort == "api":
        yield sort, group, ANY, "", ""
    elif sort == "resource":
        yield sort, group, kind, "" if namespace else ANY, name

"""Finds the needs, from Requirements and from references in objects, and a provider for each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.results import listed
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.helm.versions import satisfies
from krmfn.kube.kinds import is_built_in_group, is_cluster_scoped, is_namespaced
from krmfn.releases import installers as releases
from krmfn.rollout.declarations import (
    REQUIREMENT,
    SUBJECT_FIELDS,
    RequirementSpec,
    Selector,
    Wanted,
    specs_of,
)
from krmfn.rollout.inventory import Inventory, Package
from krmfn.rollout.providers import ANY, Node, Provider, ProviderIndex, Providers, Rank
from krmfn.rollout.references import references
from krmfn.rollout.subjects import Subject, resource
from krmfn.yaml import Steps, format_path


@dataclass(eq=False, slots=True)
class Requirement:
    """A Requirement object, or a need that a Provision imposes with `requiredBy`."""

    item: Resource
    spec: RequirementSpec
    subject: Subject
    package: Package
    owner: Node
    cluster: str
    """The cluster where the owner runs."""
    is_imposed: bool = False
    providers: list[Provider] = field(default_factory=list)
    """At most one provider, unless the relation is clusteredWith."""

    def __str__(self) -> str:
        return describe(self.subject, self.spec)

    @property
    def is_met(self) -> bool:
        """A manual step, a seed or a built-in object needs no provider, unless values are asked."""
        is_by_hand = self.spec.manual or self.spec.is_seeded
        needs_no_provider = (is_by_hand or self.subject.is_built_in) and not self.spec.values
        return bool(self.providers or needs_no_provider)


class Implicit(NamedTuple):
    """A need that follows from an object's content, such as its kind or a Secret that it names."""

    item: Resource
    subject: Subject
    field: Steps
    cluster: str
    is_ordered: bool
    providers: list[Provider]
    """Any one of these providers meets the need."""

    @property
    def reason(self) -> str:
        return f"its {format_path(self.field)} needs {self.subject}"


class Needs:
    """Reads the declarations and finds each Requirement's provider. Errors go to the results."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.providers = Providers(inventory)
        self.requirements: list[Requirement] = []
        self._results = inventory.resources.results
        self._implicit: dict[tuple[Subject, Package, str], list[Provider]] = {}
        self._fitting: dict[tuple[object, ...], list[Provider]] = {}  # a cache for choose()
        items = [item for item in inventory.declared(REQUIREMENT) if item in inventory.resources]
        for item, spec in specs_of(items, RequirementSpec, self._results):
            with self._results._guarding():
                self.requirements.append(self._requirement(item, spec))
        self._stated = {(need.owner, need.subject): need for need in self.requirements}
        for provision in self.providers.provisions:
            self.requirements += self._imposed_by(provision)

    def stated(self, need: Implicit) -> Requirement | None:
        """The Requirement that declares the same need, and so replaces the implicit one."""
        if not self._stated:
            return None
        inventory = self.inventory
        owners: list[Node] = [need.item, *inventory.ancestors(need.item)]
        for owner in (*owners, inventory.package_of(need.item)):
            for subject in (need.subject, need.subject._replace(namespace="")):
                if requirement := self._stated.get((owner, subject)):
                    return requirement
        return None

    def implicit(self, *, even_if_ignored: bool = False) -> Iterator[Implicit]:
        """Yield the implicit needs, except for those that every cluster meets."""
        if self.inventory.options.implicit == "ignore" and not even_if_ignored:
            return
        for item in self.inventory.deployed:
            if item.is_skipped:
                continue
            package = self.inventory.package_of(item)
            for subject, steps, cluster, is_ordered in self._named_by(item):
                subject = self._resolved(subject)
                if subject.is_built_in:
                    continue
                found = self._any_provider(subject, package, cluster)
                if subject.sort == "api":
                    version = item.api_version.rpartition("/")[2]
                    found = [one for one in found if not one.served or version in one.served]
                is_unresolved = has_placeholder(f"{subject.namespace}/{subject.name}")
                if found or not (is_unresolved or subject.comes_with_flux):
                    yield Implicit(item, subject, steps, cluster, is_ordered, found)

    def choose(
        self,
        wanted: Wanted,
        subject: Subject,
        package: Package,
        cluster: str,
        among: ProviderIndex | None = None,
        excluding: Node | None = None,
    ) -> list[Provider]:
        """The nearest providers that match. More than one means that the choice is ambiguous."""
        index = among or self.providers
        alias = wanted.provider or ANY
        clusters = [self.inventory.resolved(wanted.cluster or cluster)]
        is_reachable = subject.sort not in ("api", "resource")
        if among or (is_reachable and wanted.relation != "hostedOn" and not wanted.cluster):
            clusters.append(ANY)
        for place in clusters:
            for found in index.search(subject, package, place, alias):
                key = id(found), wanted.version, place, excluding
                if key not in self._fitting:
                    self._fitting[key] = _best(
                        [
                            provider
                            for provider in found
                            if self._has_version(provider, wanted.version)
                            and (place != ANY or _is_shared(provider, bool(among)))
                            and (excluding is None or provider.node is not excluding)
                        ]
                    )
                if self._fitting[key]:
                    return self._fitting[key]
        return []

    def why_unmet(self, need: Requirement) -> str:
        message = f"nothing in view provides {need}"
        near = next(self.providers.search(need.subject, self.inventory.root, ANY), [])
        if not near:
            return message
        shown = [_with_details(provider) for provider in near[:3]]
        others = f" and {len(near) - 3} more" if len(near) > 3 else ""
        return f"{message}; {', '.join(shown)}{others} would not do"

    def _requirement(self, item: Resource, spec: RequirementSpec) -> Requirement:
        inventory = self.inventory
        package = inventory.package_of(item)
        owner: Node = inventory.find(spec.owner, item, "spec.for") if spec.owner else package
        cluster = inventory.target_cluster(owner) if isinstance(owner, Resource) else ""
        is_named = spec.resource is not None and spec.resource.name != ""
        subject = self._resolved(spec.subject(item.namespace if is_named else ""))
        need = Requirement(item, spec, subject, package, owner, cluster)
        is_peer = spec.relation == "clusteredWith"
        is_own_peer = is_peer and (isinstance(owner, Resource) or owner.kptfile is not None)
        excluded = owner if is_own_peer else None
        found = self.choose(spec, subject, package, cluster, excluding=excluded)
        if not found and isinstance(owner, Resource) and subject.sort == "resource":
            # A release for a remote cluster reads its values and kubeconfig from its own cluster.
            found = self.choose(spec, subject, package, inventory.cluster_of(owner))
        if len(found) > 1 and (spec.values or not is_peer):
            message = f"{need} has several providers: {listed(found, 10)}; pick one with 'provider'"
            raise KrmError(message, item, field="spec.provider", code="provider-ambiguous")
        need.providers = found
        if is_named and not subject.namespace:
            home = found[0].subject.namespace if found else ""
            if isinstance(owner, Resource) and is_namespaced(subject.group, subject.kind):
                home = home or inventory.namespace_of(owner)
            need.subject = self._resolved(subject._replace(namespace=home))
        if found and spec.version and self._is_unresolved(spec.version, _version_of(found[0])):
            self._results.warning(
                f"assumed that {found[0]} has a version in {spec.version}. To check it, give "
                "the placeholder's value with the option vars",
                item,
                field="spec.version",
                code="version-unchecked",
            )
        return need

    def _imposed_by(self, provision: Provider) -> Iterator[Requirement]:
        offer = provision.spec
        if offer is None or offer.required_by is None:
            return
        inventory = self.inventory
        spec = RequirementSpec.model_validate(offer.model_dump(include=set(SUBJECT_FIELDS)))
        for owner in self._selected(offer.required_by):
            is_release = isinstance(owner, Resource)
            package = inventory.package_of(owner) if isinstance(owner, Resource) else owner
            is_itself = owner is provision.node or (owner is provision.package and provision.node)
            if is_itself or (owner, provision.subject) in self._stated:
                continue
            cluster = inventory.target_cluster(owner) if isinstance(owner, Resource) else ""
            need = Requirement(
                provision.item, spec, provision.subject, package, owner, cluster, True
            )
            if offer.package:
                need.providers = self.choose(spec, need.subject, package, cluster)[:1]
            elif not is_release or cluster == provision.cluster or _is_shared(provision):
                need.providers = [provision]
            else:
                continue
            yield need

    def _selected(self, selector: Selector) -> Iterator[Node]:
        inventory = self.inventory
        for item in inventory.of_kind(selector.kind):
            if (
                selector.name in (None, *inventory.names_of(item))
                and selector.namespace in (None, item.namespace)
                and selector.labels.items() <= item.labels.items()
            ):
                if item is inventory.package_of(item).kptfile:
                    yield inventory.package_of(item)
                elif item in inventory.deployed:
                    yield item

    def _named_by(self, item: Resource) -> Iterator[tuple[Subject, Steps, str, bool]]:
        inventory, group = self.inventory, item.group
        home, namespace = inventory.cluster_of(item), inventory.namespace_of(item)
        if not is_built_in_group(group):
            yield Subject("api", group, item.kind), ("kind",), home, True
        if namespace and not is_cluster_scoped(group, item.kind):
            yield resource("", "Namespace", "", namespace), ("metadata", "namespace"), home, True
        for subject, steps, rule, is_optional in references(item, namespace):
            if subject.kind == "Namespace" and releases.created_namespace(item):
                continue
            if not is_optional:
                cluster = inventory.target_cluster(item) if rule.is_remote else home
                yield subject, steps, cluster, rule.is_ordered

    def _any_provider(self, subject: Subject, package: Package, cluster: str) -> list[Provider]:
        key = (subject, package, cluster)
        if key not in self._implicit:
            found = next(self.providers.search(subject, package, cluster), [])
            applied = [provider for provider in found if provider.rank == Rank.ITSELF]
            best = min((provider.rank for provider in found), default=None)
            self._implicit[key] = applied or [one for one in found if one.rank == best]
        return self._implicit[key]

    def _resolved(self, subject: Subject) -> Subject:
        if not self.inventory.options.vars:
            return subject
        resolved = self.inventory.resolved
        return subject._replace(namespace=resolved(subject.namespace), name=resolved(subject.name))

    def _has_version(self, provider: Provider, wanted: str | None) -> bool:
        if not wanted:
            return True
        resolved, version = self.inventory.resolved, _version_of(provider)
        is_unknown = self._is_unresolved(wanted, version)
        return is_unknown or satisfies(resolved(version), resolved(wanted))

    def _is_unresolved(self, *texts: str) -> bool:
        return has_placeholder(self.inventory.resolved(" ".join(texts)))


def describe(subject: Subject, wanted: Wanted) -> str:
    cluster = wanted.cluster and f"in cluster {wanted.cluster}"
    provider = wanted.provider and f"from {wanted.provider}"
    return " ".join(filter(None, (str(subject), wanted.version, cluster, provider)))


def _best(providers: list[Provider]) -> list[Provider]:
    """Keep one provider per subject: an object, its export and its creator count as one."""
    if len(providers) == 1:
        return providers
    declared = {one.subject for one in providers if one.rank == Rank.DECLARED}
    best: dict[object, Provider] = {}
    for provider in sorted(providers, key=lambda one: (one.rank, one.node is None)):
        if provider.rank == Rank.DECLARED:
            is_export = provider.node is None and any(
                other.item.id == provider.item.id for other in best.values()
            )
            if not is_export:
                best[provider] = provider
        elif provider.subject not in declared:
            best.setdefault(provider.subject, provider)
    return list(best.values())


def _is_shared(provider: Provider, is_available: bool = False) -> bool:
    """Whether other clusters may use the provider.

    A provider in a workload cluster serves only that cluster, unless its Provision sets `cluster`.
    On a package that is only available to install, `cluster` limits it to that cluster instead.
    """
    states_cluster = provider.spec is not None and bool(provider.spec.cluster)
    return not provider.cluster or (states_cluster and not is_available)


def _version_of(provider: Provider) -> str:
    return (provider.spec and provider.spec.version) or ""


def _with_details(provider: Provider) -> str:
    version, cluster = _version_of(provider), provider.cluster
    details = ", ".join(filter(None, (version, cluster and f"cluster {cluster}")))
    return f"{provider} ({details})" if details else str(provider)

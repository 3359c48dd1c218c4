"""A folder that something deploys."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from krmfn.core.positions import Location
from krmfn.core.resource import Resource
from krmfn.flux.kustomization import FluxSpec
from krmfn.flux.versions import ASSUMED, Flux
from krmfn.kube.manifests import digest
from krmfn.releases.view import is_release
from krmfn.repo.artifacts import Artifact
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.paths import is_within
from krmfn.repo.workspace import is_fetched


@dataclass(frozen=True, eq=False)
class Root:
    """One deployment of a folder. Flux may deploy a folder several times, with other variables."""

    path: str
    flux: FluxSpec | None = None
    flux_name: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)  # never a Secret's
    unread_variables: tuple[str, ...] = ()  # the Secrets of substituteFrom, and what is not in view
    flux_cluster: ClusterId | None = None  # None if Flux does not deploy it
    excluded: Collection[str] | None = None  # for plain files: the folders that are not part of it
    declaration: Resource | None = None  # the Flux Kustomization, or the object that has it `made`
    home: ClusterId | None = None  # the cluster that has the declaration
    artifact: Artifact | None = None  # what its source packs; None for the checkout as it is
    substitutes: bool = False  # Flux leaves even `$$` alone if postBuild has no variable
    secret_variables: Mapping[str, str | None] = field(default_factory=dict, repr=False)
    variable_holders: Mapping[str, Location] = field(default_factory=dict)  # where each is set
    has_unseen_variables: bool = False  # a substituteFrom object is absent or unreadable
    is_bootstrap: bool = False  # it holds Flux Kustomizations, and nothing in git applies it
    controller: Flux = ASSUMED  # only worked out where it makes a difference to the build
    # The objects, if a controller makes them without a build. `path` is then its parent's.
    made: tuple[Resource, ...] | None = None

    def __str__(self) -> str:
        if self.made is not None:
            return f"{self.path} ({self.declaration})"
        return f"{self.path} (Flux Kustomization {self.flux_name})" if self.flux else self.path

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for roots that have the same build from the same files. Never print it."""
        return (
            *(self.path, self.flux_name, self.cluster, self.is_bootstrap, self.controller),
            self.declaration and self.declaration.kind,
            self.excluded is not None and frozenset(self.excluded),
            self.unread_variables,
            self.flux and self.flux.model_dump_json(),
            self.artifact and self.artifact.identity,
            self.made is not None and repr([item.value for item in self.made]),
            *(self.home, self.substitutes, self.has_unseen_variables),
            *(tuple(sorted(each.items())) for each in (self.variables, self.secret_fingerprints)),
        )

    @cached_property
    def secret_fingerprints(self) -> dict[str, str]:
        """For each variable from a Secret, its value, or a digest if it is encrypted."""
        holders = {name: self.variable_holders[name].item for name in self.secret_variables}
        return {
            name: self.secret_variables[name]
            or digest([item.get((section, name)) for section in ("data", "stringData")])
            for name, item in holders.items()
        }

    @property
    def is_editable(self) -> bool:
        """Whether its objects are written in this repository's files."""
        return self.made is None and not is_fetched(self.path)

    @property
    def is_of_chart(self) -> bool:
        return bool(self.declaration and is_release(self.declaration))

    @property
    def default_namespace(self) -> str:
        """Flux has none. Whatever else applies a folder is taken to have one."""
        return "" if self.flux_cluster else "default"

    @property
    def cluster(self) -> ClusterId:
        return self.flux_cluster or ClusterId(self.path, is_flux=False)

    def starts_in(self, folder: str) -> bool:
        """Whether the first Flux Kustomizations of its cluster are in this folder."""
        start = self.flux_cluster.folder if self.flux_cluster else ""
        return bool(start) and is_within(start, folder)

    def value_of(self, name: str) -> str | None:
        """What Flux puts in for a variable. None if that is not known, or is secret."""
        if name in self.variables:
            return self.variables[name]
        return None if self.has_unseen_variables or name in self.secret_variables else ""

    def is_unknown(self, name: str) -> bool:
        """Whether a variable may have a value that cannot be read here."""
        return self.value_of(name) is None and self.secret_variables.get(name) is None

"""A folder that something deploys."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from krmfn.core.positions import Location
from krmfn.core.resource import Resource
from krmfn.flux.kustomization import FluxSpec
from krmfn.repo.artifacts import Artifact
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.paths import is_within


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
    declaration: Resource | None = None  # the Flux Kustomization
    home: ClusterId | None = None  # the cluster that has the declaration
    artifact: Artifact | None = None  # what its source packs; None for the checkout as it is
    substitutes: bool = False  # Flux leaves even `$$` alone if postBuild has no variable
    secret_variables: Mapping[str, str | None] = field(default_factory=dict, repr=False)
    variable_holders: Mapping[str, Location] = field(default_factory=dict)  # where each is set
    has_unseen_variables: bool = False  # a substituteFrom object is absent or unreadable
    is_bootstrap: bool = False  # it holds Flux Kustomizations, and nothing in git applies it

    def __str__(self) -> str:
        return f"{self.path} (Flux Kustomization {self.flux_name})" if self.flux else self.path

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

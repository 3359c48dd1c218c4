"""What tells one cluster from another."""

from typing import Literal, NamedTuple


class ClusterId(NamedTuple):
    """Roots with equal IDs go to one API server."""

    folder: str  # where its first Flux Kustomizations are; "" if they come from --given
    via: tuple[str, ...] = ()  # NAMESPACE/NAME of each kubeconfig on the way to the cluster
    is_flux: bool = True  # if not, `folder` is a root, and counts as a cluster by itself

    def __str__(self) -> str:
        return " via ".join((self.folder or "(given)", *self.via))

    @property
    def is_all_in_git(self) -> bool:
        """False for a remote cluster, which may run its own Flux, and for a root without Flux."""
        return self.is_flux and bool(self.folder) and not self.via

    def through(self, namespace: str, kubeconfig: str) -> "ClusterId":
        """The cluster that a kubeconfig in this one leads to."""
        step = f"{namespace}/{kubeconfig}"
        return self if step in self.via else self._replace(via=(*self.via, step))

    def leads_to(self, other: "ClusterId") -> bool:
        """Whether `other` is this cluster, or is reached through its kubeconfigs."""
        return other._replace(via=other.via[: len(self.via)]) == self


class Start(NamedTuple):
    """The folder that a cluster syncs, and how krmfn knows that."""

    folder: str
    basis: Literal["stated", "synced", "guessed"]

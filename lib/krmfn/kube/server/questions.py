"""What krmfn asks the API server about one object, and what it learns."""

from typing import Literal, NamedTuple

from krmfn.kube.manifests import Field, Manifest, Object
from krmfn.yaml import Steps

Sender = Literal["flux", "helm-server-side", "helm-client-side"]
"""Who sends the object. "flux" is kustomize-controller or the Flux Operator, which apply alike."""


class Question(NamedTuple):
    new: Manifest
    sender: Sender
    namespace: str = ""  # for an object that names none
    crd: Object | None = None
    old: Manifest | None = None  # if it is set, `new` is tried as an update of it
    is_literal: bool = False  # nothing substitutes its placeholders, so they are sent as text
    is_replaced: bool = False  # the update replaces the object whole, as Helm's force does
    source_key: str = ""  # a cache key that stands for `new`, which saves hashing it


class Fault(NamedTuple):
    """Safe to show."""

    code: str  # invalid-object, unknown-field, api-version-unserved or namespace-missing
    steps: Steps  # the object may lack this field
    message: str
    is_refused: bool = True  # otherwise the sender drops the field, or a cluster may accept it

    @property
    def is_of_version(self) -> bool:
        """Whether another version of Kubernetes may accept this in one of its own kinds."""
        return self.code in ("unknown-field", "api-version-unserved")


class Answer(NamedTuple):
    faults: tuple[Fault, ...] = ()
    is_partial: bool = False  # some values are not known here, so they were not judged
    # Whether the update could be tried, so that the lack of a fault means that it is accepted.
    is_update: bool = False
    is_invalid_alone: bool = False  # the server would not create `new` either
    # Flux's `force` acts if the rules of the kind refuse the object, and not if it is malformed.
    can_be_forced: bool = False
    # What the update changes in the stored pod template. None if the server could not tell.
    in_pods: tuple[Field, ...] | None = None

    @property
    def refusals(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.is_refused]

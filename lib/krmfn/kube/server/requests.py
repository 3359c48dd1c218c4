"""A question as the API server gets it: what its sender makes of the object first."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from krmfn.core import cache
from krmfn.kube.crds import CRD
from krmfn.kube.manifests import Manifest, Object, identity
from krmfn.kube.server.endpoint import Endpoint
from krmfn.kube.server.payloads import OF_ONE_CLUSTER, Payload, Payloads
from krmfn.kube.server.questions import Fault, Question, Sender
from krmfn.yaml.data import mapping, replaced, without

_NO_NAMESPACE = Fault(
    "namespace-missing",
    ("metadata", "namespace"),
    "is required, because Flux has no default namespace; set it here, in the kustomization, or "
    "with targetNamespace",
)
_OF_ONE_CLUSTER = "an apply is refused unless the object in the cluster has this value; remove it"
_LABELS_LOST = "is not text, so Flux drops all of the object's labels; put it in quotes"


@dataclass
class Request:
    question: Question
    endpoint: Endpoint
    crd: Object | None  # to install first

    @cached_property
    def payloads(self) -> list[Payload]:
        """The old version, if there is one, and the new."""
        question = self.question
        payloads = Payloads(is_literal=question.is_literal)
        new = _addressed(payloads, question.new, question, self.endpoint)
        if not question.old:
            return [new]
        old = _addressed(payloads, question.old, question, self.endpoint)
        # An object whose name is unknown may have another stand-in for it on each side.
        named = replaced(old.value, ("metadata", "name"), identity(new.value).name)
        return [old._replace(value=named), new]

    def own_faults(self) -> Iterator[Fault]:
        """What the server does not see: Flux's own doings, and ties to one cluster."""
        question = self.question
        is_placed = question.new.id.namespace or question.namespace or question.old
        if self.endpoint.is_namespaced and not is_placed:
            yield _NO_NAMESPACE
        for key in OF_ONE_CLUSTER if question.sender != "helm-client-side" else ():
            if mapping(question.new.shown.get("metadata")).get(key):
                yield Fault("invalid-object", ("metadata", key), _OF_ONE_CLUSTER, False)
        for key in _lost_labels(question.new.shown, question.sender):
            yield Fault("invalid-object", ("metadata", "labels", key), _LABELS_LOST, False)

    @cached_property
    def key(self) -> str:
        """A CRD counts through the endpoint, whose group is a digest of it."""
        question = self.question
        content = question.source_key or [
            (p.value, sorted(p.unknown, key=str)) for p in self.payloads
        ]
        asked = (
            question.sender,
            question.is_replaced,
            question.namespace,
            self.endpoint,
            [*self.own_faults()],
            content,
        )
        return cache.key_of(json.dumps(asked))


def _addressed(
    payloads: Payloads, manifest: Manifest, question: Question, endpoint: Endpoint
) -> Payload:
    # Server-side apply refuses a null in a custom object. Elsewhere it is a field that is not set.
    keeps_nulls = question.crd is not None and question.sender != "helm-client-side"
    value, unknown = payloads.of(manifest, keeps_nulls=keeps_nulls)
    value, name = value | {"apiVersion": endpoint.api_version}, identity(value)
    if not endpoint.is_namespaced:
        value = without(value, ("metadata", "namespace"))
    elif name[:2] == ("", "Pod"):  # admission looks up a Pod's namespace, so that must exist
        value = replaced(value, ("metadata", "namespace"), "default")
    elif not name.namespace:
        value = replaced(value, ("metadata", "namespace"), question.namespace or "default")
    if question.sender == "flux":  # it removes a status, and a CRD's caBundle if that is invalid
        bundle = ("spec", "conversion", "webhook", "clientConfig", "caBundle")
        value = without(value, bundle if name.kind == CRD else ("status",))
    if _lost_labels(value, question.sender):
        value = without(value, ("metadata", "labels"))
    return Payload(value, unknown)


def _lost_labels(value: Object, sender: Sender) -> list[str]:
    """The labels that Flux cannot read when it adds its own."""
    labels = mapping(mapping(value.get("metadata")).get("labels")) if sender == "flux" else {}
    return [key for key, text in labels.items() if not isinstance(text, str)]

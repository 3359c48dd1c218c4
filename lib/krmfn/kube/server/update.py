"""Trying an update: the old version is stored for a moment, and the new one is a dry run."""

from krmfn.kube import manifests
from krmfn.kube.crds import CRD, CRD_GROUP
from krmfn.kube.manifests import Manifest, Object, identity
from krmfn.kube.server import refusals
from krmfn.kube.server.creation import UnjudgedError, tried
from krmfn.kube.server.endpoint import Endpoint, install, isolated
from krmfn.kube.server.payloads import Payload
from krmfn.kube.server.process import Response, ServerProcess
from krmfn.kube.server.questions import Answer, Fault, Question
from krmfn.yaml import Steps
from krmfn.yaml.data import mapping, replaced, without
from krmfn.yaml.path import overlap, value_at

# Stored, these would act on the server or make it call a host. An update may change all of them.
_NEVER_STORED_GROUPS = tuple(
    f"{name}.k8s.io"
    for name in ("admissionregistration", "apiregistration", "flowcontrol.apiserver")
)
_CLAIM = ("", "PersistentVolumeClaim")
_CLASS = ("spec", "storageClassName")


class Update:
    """Run only one at a time, because the old version is stored under its own name."""

    def __init__(self, server: ServerProcess, endpoint: Endpoint, question: Question) -> None:
        self._server, self._endpoint, self._question = server, endpoint, question

    def answer(self, old: Payload, new: Payload) -> Answer:
        sender, name = self._question.sender, identity(new.value)
        before, after = (tried(self._server, self._endpoint, sender, each) for each in (old, new))
        # The old version stands for what runs, so a fault that it has too is not of this update.
        known = set(map(_without_indexes, before.faults))
        faults = tuple(f for f in after.faults if f.is_refused and _without_indexes(f) not in known)
        if faults:
            return Answer(faults, is_invalid_alone=True, can_be_forced=not after.is_malformed)
        if not (before.response.is_ok and after.response.is_ok):
            return Answer()
        is_there = before.response.status == 200  # it comes with the server, as `default` does
        if is_there or name.group in _NEVER_STORED_GROUPS or name[:2] == ("", "Namespace"):
            return Answer(is_update=True)
        store = self._over_crd if name[:2] == (CRD_GROUP, CRD) else self._over_stored
        stored, response = store(before.sent, after.sent)
        if not response.is_ok:
            faults = _sure_faults(response, after.sent, _unknown_changes(old, new))
            return Answer(faults, is_update=bool(faults), can_be_forced=True)
        classes = [value_at(each.value, _CLASS) for each in (old, new)]
        if name[:2] == _CLAIM and classes[0] is None and classes[1] is not None:
            return Answer(is_partial=True)  # it has the cluster's default class, which may differ
        if not (before.is_whole and after.is_whole):
            return Answer(is_update=True)
        was, now = (Manifest(each, each) for each in (stored, response.body))
        changes = manifests.changes([was], [now])
        return Answer(is_update=True, in_pods=tuple(e.field for e in changes if e.restarts))

    def _over_stored(self, old: Object, new: Object) -> tuple[Object, Response]:
        """The old object as it is stored, and the answer to a dry run of the new one."""
        server, endpoint, kind = self._server, self._endpoint, identity(new)[:2]
        # A finalizer would keep the object from being deleted.
        stored = endpoint.send(server, without(old, ("metadata", "finalizers")), is_dry=False)
        if not stored.is_ok:
            raise UnjudgedError
        path = endpoint.path(old)
        try:
            if kind == _CLAIM:  # in a cluster it is bound, and only then may it grow
                status = {"phase": "Bound", "capacity": old["spec"]["resources"]["requests"]}
                self._set(f"{path}/status", "/status", status)
            elif kind == ("apps", "Deployment") and self._question.sender == "helm-client-side":
                # Helm's client-side patch replaces the strategy whole, where an apply merges it.
                self._set(path, "/spec/strategy", mapping(new["spec"].get("strategy")))
            if not self._question.is_replaced:
                return stored.body, endpoint.send(server, new)
            version = server.request("GET", path).body["metadata"]["resourceVersion"]
            new = replaced(new, ("metadata", "resourceVersion"), version)
            return stored.body, endpoint.send(server, new, "PUT")
        finally:
            server.request("DELETE", f"{path}?propagationPolicy=Background&gracePeriodSeconds=0")

    def _over_crd(self, old: Object, new: Object) -> tuple[Object, Response]:
        if not install(self._server, stored := isolated(old)):
            raise UnjudgedError
        return stored, self._endpoint.send(self._server, isolated(new, like=stored))

    def _set(self, path: str, pointer: str, value: Object) -> None:
        patch = [{"op": "replace", "path": pointer, "value": value}]
        self._server.request("PATCH", path, patch, Content_Type="application/json-patch+json")


def _unknown_changes(old: Payload, new: Payload) -> list[Steps]:
    """The fields whose stand-ins differ. The real values may be equal, or differ in another way."""
    return [
        field
        for field in old.unknown | new.unknown
        if value_at(old.value, field) != value_at(new.value, field)
    ]


def _sure_faults(response: Response, sent: Object, changes: list[Steps]) -> tuple[Fault, ...]:
    def existing(steps: Steps) -> Steps:
        return steps if value_at(sent, steps) is not None else existing(steps[:-1])

    faults = refusals.validation_faults(response, sent)
    return tuple(f for f in faults if not any(overlap(existing(f.steps), c) for c in changes))


def _without_indexes(fault: Fault) -> Fault:
    return fault._replace(steps=tuple(step for step in fault.steps if isinstance(step, str)))

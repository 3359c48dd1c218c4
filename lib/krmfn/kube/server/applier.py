"""Sending one object to the API server, as its controller would.

Only the old version of an update and the CRDs are stored. All else is a dry run.
"""

import time
from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple
from urllib.parse import quote

from krmfn.core import cache
from krmfn.kube import manifests
from krmfn.kube.crds import CRD, CRD_GROUP
from krmfn.kube.kinds import is_built_in_group
from krmfn.kube.manifests import Manifest, Object, identity
from krmfn.kube.server import refusals
from krmfn.kube.server.payloads import STAND_IN, Payload
from krmfn.kube.server.process import Response, ServerProcess
from krmfn.kube.server.questions import Answer, Fault, Sender
from krmfn.yaml import Steps
from krmfn.yaml.data import mapping, mappings, without

_CRDS = f"/apis/{CRD_GROUP}/v1/customresourcedefinitions"
_JSON = "application/json"
_MOST_ROUNDS = 100
_ESTABLISH_SECONDS = 20
# Flux reads the other built-in kinds into Go types first, which drops their unknown fields.
_SENT_AS_WRITTEN = (CRD, "APIService", "Role", "ClusterRole")
# Stored, these would act on the server or make it call a host. An update may change all of them.
_NEVER_STORED_GROUPS = tuple(
    f"{name}.k8s.io"
    for name in ("admissionregistration", "apiregistration", "flowcontrol.apiserver")
)
_NAMING_KEYS = frozenset(("name", "selector", "labels"))


class Endpoint(NamedTuple):
    api_version: str
    plural: str
    is_namespaced: bool

    def path(self, value: Object, *, is_named: bool = True) -> str:
        name = identity(value)
        parts = ["apis" if "/" in self.api_version else "api", self.api_version]
        parts += ["namespaces", quote(name.namespace, safe="")] if self.is_namespaced else []
        parts += [self.plural, quote(name.name, safe="")] if is_named else [self.plural]
        return "/" + "/".join(parts)


class _Trial(NamedTuple):
    """An object that was tried as a new one."""

    sent: Object  # without the fields that the server cannot take
    faults: list[Fault]
    response: Response
    is_whole: bool  # nothing was left out for being unknown here
    is_posted: bool  # server-side apply would refuse it, but its sender does not use that
    is_malformed: bool  # it is refused for a type or an unknown field, before any rule is tried


class UnjudgedError(Exception):
    """The server gave no verdict on the object."""


class Applier:
    def __init__(self, server: ServerProcess) -> None:
        self._server = server

    def install(self, crd: Object) -> Endpoint | None:
        """Stores a CRD that `isolated` has made, and waits for it. None if it is refused."""
        stored = self._server.request("POST", _CRDS, crd, Content_Type=_JSON)
        if not stored.is_ok and stored.status != 409:
            return None
        spec = crd["spec"]
        served = [each["name"] for each in spec["versions"] if each.get("served")]
        deadline = time.monotonic() + _ESTABLISH_SECONDS
        while served and time.monotonic() < deadline:
            api_version, plural = f"{spec['group']}/{served[0]}", spec["names"]["plural"]
            if self._server.request("GET", f"/apis/{api_version}/{plural}").is_ok:
                return Endpoint(api_version, plural, spec["scope"] == "Namespaced")
            time.sleep(0.01)
        return None

    def create(self, payload: Payload, endpoint: Endpoint, sender: Sender) -> Answer:
        return Answer(tuple(self._tried(payload, endpoint, sender).faults))

    def update(self, old: Payload, new: Payload, endpoint: Endpoint, sender: Sender) -> Answer:
        """Run only one at a time: the old object is stored under its own name for a moment."""
        before, after = (self._tried(each, endpoint, sender) for each in (old, new))
        # The old version stands for what runs, so a fault that it has too is not of this update.
        known = set(map(_without_indexes, before.faults))
        faults = tuple(f for f in after.faults if f.is_refused and _without_indexes(f) not in known)
        if faults:
            return Answer(faults, is_invalid_alone=True, can_be_forced=not after.is_malformed)
        name = identity(new.value)
        if not (before.response.is_ok and after.response.is_ok):
            return Answer()
        is_there = before.response.status == 200  # it comes with the server, as `default` does
        if is_there or name.group in _NEVER_STORED_GROUPS or name[:2] == ("", "Namespace"):
            return Answer(is_update=True)
        if name[:2] == (CRD_GROUP, CRD):
            responses = self._updated_crd(before.sent, after.sent, endpoint)
        else:
            responses = self._updated(before, after, endpoint, sender)
        if responses is None:
            return Answer()
        stored, response = responses
        if not response.is_ok:
            if not (faults := tuple(refusals.validation_faults(response, after.sent))):
                raise UnjudgedError(response.body.get("message"))
            return Answer(faults, is_update=True, can_be_forced=True)
        if not (before.is_whole and after.is_whole):
            return Answer()
        was, now = (Manifest(each, each) for each in (stored, response.body))
        changes = manifests.changes([was], [now])
        return Answer(is_update=True, in_pods=tuple(e.field for e in changes if e.restarts))

    def _updated(
        self, old: _Trial, new: _Trial, endpoint: Endpoint, sender: Sender
    ) -> tuple[Object, Response] | None:
        """The old object as it is stored, and the answer to a dry run of the new one."""
        is_posted, kind = old.is_posted or new.is_posted, identity(new.sent)[:2]
        # A finalizer would keep the object from being deleted.
        first = without(old.sent, ("metadata", "finalizers"))
        stored = self._send(first, endpoint, "POST" if is_posted else "PATCH", is_dry=False)
        if not stored.is_ok:
            return None
        try:
            if kind == ("", "PersistentVolumeClaim"):
                self._bind(stored.body, endpoint)
            elif kind == ("apps", "Deployment") and sender == "helm-client-side":
                self._replace_strategy(new.sent, endpoint)
            return stored.body, self._send(new.sent, endpoint, "PUT" if is_posted else "PATCH")
        finally:
            options = "propagationPolicy=Background&gracePeriodSeconds=0"
            self._server.request("DELETE", f"{endpoint.path(first)}?{options}")

    def _updated_crd(
        self, old: Object, new: Object, endpoint: Endpoint
    ) -> tuple[Object, Response] | None:
        first = isolated(old)
        if not self.install(first):
            return None
        return first, self._send(isolated(new, like=first), endpoint)

    def _bind(self, claim: Object, endpoint: Endpoint) -> None:
        """In a cluster a claim has a class and is bound, and only then may it grow."""
        path, merge = endpoint.path(claim), "application/merge-patch+json"
        if "storageClassName" not in claim["spec"]:
            patch = {"spec": {"storageClassName": "the-default"}}
            self._server.request("PATCH", path, patch, Content_Type=merge)
        status = {"phase": "Bound", "capacity": claim["spec"]["resources"]["requests"]}
        self._server.request("PATCH", f"{path}/status", {"status": status}, Content_Type=merge)

    def _replace_strategy(self, new: Object, endpoint: Endpoint) -> None:
        """Helm's client-side patch replaces a Deployment's strategy whole. An apply merges it."""
        patch = [
            {"op": "replace", "path": "/spec/strategy", "value": new["spec"].get("strategy", {})}
        ]
        kind = "application/json-patch+json"
        self._server.request("PATCH", endpoint.path(new), patch, Content_Type=kind)

    def _tried(self, payload: Payload, endpoint: Endpoint, sender: Sender) -> _Trial:
        """Leaves out each field that stops the server, until it has judged all of the rest."""
        sent, is_posted, is_malformed = payload.value, False, False
        faults: list[Fault] = []
        removed: list[Steps] = []
        for _ in range(_MOST_ROUNDS):
            response = self._send(sent, endpoint, "POST" if is_posted else "PATCH")
            found = refusals.schema_faults(response, sent)
            if unknown := [fault for fault in found if fault.code == "unknown-field"]:
                is_refused = not _drops_unknown_fields(sender, sent)
                tried = sent
                for fault in unknown:
                    sent = without(sent, fault.steps)
                    is_sure = not STAND_IN.search(str(fault.steps[-1]))
                    faults += [fault._replace(is_refused=is_refused)] if is_sure else []
                    is_malformed |= is_sure and is_refused
                if sent == tried:
                    raise UnjudgedError("the server names a field that krmfn cannot find")
                continue
            if not found and (problem := refusals.unreadable_value(response)):
                found = [Fault("invalid-object", self._culprit(sent, endpoint, problem), problem)]
            # Only a POST is told what is wrong with a name that cannot be part of a URL.
            if not is_posted and (
                response.status == 404 or (found and sender == "helm-client-side")
            ):
                is_posted = self._send(sent, endpoint, "POST").status != 400
                if is_posted:
                    continue
            if found:
                faults += (sure := [each for each in found if each.steps not in payload.unknown])
                is_malformed |= bool(sure)
            else:
                found = list(refusals.validation_faults(response, sent))
                if not (response.is_ok or (found and response.status == 422)):
                    raise UnjudgedError(response.body.get("message"))
                faults += (each for each in found if _is_sure(each, payload.unknown, removed))
                found = [each for each in found if each.steps in payload.unknown]
            fields = [_with_its_list(fault.steps) for fault in found]
            removed += fields
            if not all(fields) or ("metadata", "name") in fields:
                break
            tried, sent = sent, reduce(without, fields, sent)
            if sent == tried:
                break
        else:
            raise UnjudgedError(f"it has over {_MOST_ROUNDS} faults")
        return _Trial(
            sent, list(dict.fromkeys(faults)), response, not removed, is_posted, is_malformed
        )

    def _culprit(self, sent: Object, endpoint: Endpoint, problem: str) -> Steps:
        """Finds the value that the server cannot decode, by sending one branch at a time."""
        name = identity(sent)
        bare = {"apiVersion": sent["apiVersion"], "kind": name.kind}
        metadata = {"name": name.name, "namespace": name.namespace}

        def has_problem(steps: Steps) -> bool:
            part = bare | _branch(sent, steps)
            part["metadata"] = mapping(part.get("metadata")) | metadata
            return refusals.unreadable_value(self._send(part, endpoint)) == problem

        steps: Steps = ()
        node: Any = sent
        while isinstance(node, dict | list):
            children: Iterable[Any] = node if isinstance(node, dict) else range(len(node))
            if (child := next((c for c in children if has_problem((*steps, c))), None)) is None:
                break
            steps, node = (*steps, child), node[child]
        return steps

    def _send(
        self, value: Object, endpoint: Endpoint, method: str = "PATCH", *, is_dry: bool = True
    ) -> Response:
        query = "fieldManager=krmfn" + "&force=true" * (method == "PATCH") + "&dryRun=All" * is_dry
        path = f"{endpoint.path(value, is_named=method != 'POST')}?{query}"
        kind = "application/apply-patch+yaml" if method == "PATCH" else _JSON
        return self._server.request(method, path, value, Content_Type=kind)


def isolated(crd: Object, version: str | None = None, like: Object | None = None) -> Object:
    """A CRD that can be stored beside any other, with all its versions or just this one.

    Its group is a digest of it, or that of `like`. So clusters with different versions of a CRD
    share one server. It has no conversion, which would call a webhook.
    """
    spec = {key: child for key, child in mapping(crd.get("spec")).items() if key != "conversion"}
    if version:
        chosen = (each for each in mappings(spec.get("versions")) if each.get("name") == version)
        spec["versions"] = [each | {"storage": True} for each in chosen]
    group = like["spec"]["group"] if like else f"{cache.key_of(repr(spec))[:16]}.krmfn.dev"
    return {
        "apiVersion": f"{CRD_GROUP}/v1",
        "kind": CRD,
        "metadata": {"name": f"{mapping(spec.get('names')).get('plural')}.{group}"},
        "spec": spec | {"group": group},
    }


def _drops_unknown_fields(sender: Sender, value: Object) -> bool:
    name = identity(value)
    is_typed = is_built_in_group(name.group) and name.kind not in _SENT_AS_WRITTEN
    return sender == "helm-client-side" or (sender == "flux" and is_typed)


def _is_sure(fault: Fault, unknown: frozenset[Steps], removed: list[Steps]) -> bool:
    """Whether the fault holds whatever the unknown values, and the fields left out, really are."""
    steps, doubtful = fault.steps, (*unknown, *removed)
    if STAND_IN.search(f"{steps} {fault.message}"):
        return False
    if any(steps[: len(field)] == field[: len(steps)] for field in doubtful):
        return False
    is_beside = any(steps[: len(field) - 1] == field[:-1] for field in removed)
    if is_beside and not fault.message.startswith("unsupported value"):
        return False  # such as a nodePort, which depends on the Service's type
    compares_names = fault.message.startswith("not found") or "selector" in fault.message
    return not (compares_names and any(_NAMING_KEYS.intersection(field) for field in doubtful))


def _without_indexes(fault: Fault) -> Fault:
    return fault._replace(steps=tuple(step for step in fault.steps if isinstance(step, str)))


def _with_its_list(steps: Steps) -> Steps:
    """An element goes with its whole list, so that the other indexes keep their meaning."""
    return _with_its_list(steps[:-1]) if steps and isinstance(steps[-1], int) else steps


def _branch(value: Any, steps: Steps) -> Any:
    """Only the part of `value` that leads to this field."""
    if not steps:
        return value
    child = _branch(value[steps[0]], steps[1:])
    return [child] if isinstance(steps[0], int) else {steps[0]: child}

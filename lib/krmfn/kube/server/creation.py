"""Trying an object as a new one, in a dry run.

The server stops at the first unknown field or wrong type. So each such field is left out, and the
rest is sent again.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

from krmfn.kube.crds import CRD
from krmfn.kube.kinds import is_built_in_group
from krmfn.kube.manifests import identity
from krmfn.kube.server import refusals
from krmfn.kube.server.endpoint import Endpoint
from krmfn.kube.server.payloads import STAND_IN, Payload
from krmfn.kube.server.process import Response, ServerProcess
from krmfn.kube.server.questions import Fault, Sender
from krmfn.yaml import Steps
from krmfn.yaml.data import mapping, replaced, without
from krmfn.yaml.path import overlap, value_at

_MOST_ROUNDS = 100
# Flux reads the other built-in kinds into Go types first, which drops their unknown fields.
_SENT_AS_WRITTEN = (CRD, "APIService", "Role", "ClusterRole")
_NAMING_KEYS = frozenset(("name", "selector", "labels"))
_ADDRESS = (("metadata", "name"), ("metadata", "namespace"))


class UnjudgedError(Exception):
    """The server gave no verdict on the object."""


class Trial:
    """One series of dry runs."""

    def __init__(
        self, server: ServerProcess, endpoint: Endpoint, sender: Sender, payload: Payload
    ) -> None:
        self._server, self._endpoint, self._sender = server, endpoint, sender
        self._unknown = payload.unknown
        self._altered: list[Steps] = []  # the fields that were left out, or got another type
        self.sent = payload.value
        self.faults: list[Fault] = []
        self.is_whole = True  # no field is left out that the cluster would store
        self.is_malformed = False  # it is refused before any rule of its kind is tried
        for _ in range(_MOST_ROUNDS):
            tried, self.response = self.sent, endpoint.send(server, self.sent)
            self._read(self.response)
            if self.sent == tried:
                self.faults = list(dict.fromkeys(self.faults))
                return
        raise UnjudgedError

    def _read(self, response: Response) -> None:
        found = refusals.schema_faults(response, self.sent)
        if not found and (problem := refusals.unreadable_value(response)):
            found = [Fault("invalid-object", self._culprit(problem), problem)]
        if unknown_fields := [fault for fault in found if fault.code == "unknown-field"]:
            self._drop(unknown_fields)
        elif stand_ins := [fault for fault in found if fault.steps in self._unknown]:
            for fault in stand_ins:
                self._retype(fault)
        elif found or response.status == 404:
            # Only server-side apply refuses a list with a key twice. And only a POST is told what
            # is wrong with a name that cannot be part of a URL.
            posts = self._sender == "helm-client-side" or not found
            posted = self._endpoint.send(self._server, self.sent, "POST") if posts else None
            if posted and posted.status != 400:
                self._validate(posted)
            else:
                self.faults += (fault for fault in found if not self._is_of_default(fault))
                self.is_malformed = True
            self._leave_out(found)
        else:
            self._leave_out([f for f in self._validate(response) if f.steps in self._unknown])

    def _drop(self, faults: Sequence[Fault]) -> None:
        name = identity(self.sent)
        is_typed = is_built_in_group(name.group) and name.kind not in _SENT_AS_WRITTEN
        is_dropped = self._sender == "helm-client-side" or (self._sender == "flux" and is_typed)
        tried, self.sent = self.sent, reduce(without, (f.steps for f in faults), self.sent)
        if self.sent == tried:
            raise UnjudgedError
        for fault in (each for each in faults if not STAND_IN.search(str(each.steps[-1]))):
            self.faults.append(fault._replace(is_refused=not is_dropped))
            self.is_malformed |= not is_dropped

    def _retype(self, fault: Fault) -> None:
        """A stand-in is text at first. Where the server wants another type, it gets that."""
        text = value_at(self.sent, fault.steps)
        number = STAND_IN.search(text) if isinstance(text, str) else None
        if number and fault.message.startswith(("must be a number", "must be true")):
            new = 1000 + int(number[0][4:]) if "number" in fault.message else True
            self.sent = replaced(self.sent, fault.steps, new)
            self._altered.append(fault.steps)
        else:
            self._leave_out([fault])

    def _leave_out(self, faults: Sequence[Fault]) -> None:
        fields = [_with_its_list(fault.steps) for fault in faults]
        self._altered += fields
        self.is_whole &= not fields
        if all(field and field not in _ADDRESS for field in fields):
            self.sent = reduce(without, fields, self.sent)

    def _validate(self, response: Response) -> list[Fault]:
        found = list(refusals.validation_faults(response, self.sent))
        if not (response.is_ok or (found and response.status == 422)):
            raise UnjudgedError
        self.faults += filter(self._is_sure, found)
        return found

    def _is_of_default(self, fault: Fault) -> bool:
        """Two elements of a list may only seem alike, because a key was left out of one."""
        return any(field[: len(fault.steps) - 1] == fault.steps[:-1] for field in self._altered)

    def _is_sure(self, fault: Fault) -> bool:
        """Whether it holds whatever the unknown values, and the fields left out, really are."""
        steps, doubtful = fault.steps, (*self._unknown, *self._altered)
        if STAND_IN.search(f"{steps} {fault.message}") or any(overlap(steps, f) for f in doubtful):
            return False
        is_beside = any(steps[: len(field) - 1] == field[:-1] for field in self._altered)
        if is_beside and not fault.message.startswith("unsupported value"):
            return False  # such as a nodePort, which depends on the Service's type
        compares_names = fault.message.startswith("not found") or "selector" in fault.message
        return not (compares_names and any(_NAMING_KEYS.intersection(f) for f in doubtful))

    def _culprit(self, problem: str) -> Steps:
        """Finds the value that the server cannot decode, by sending one branch at a time."""
        name = identity(self.sent)
        bare = {"apiVersion": self.sent["apiVersion"], "kind": name.kind}
        metadata = {"name": name.name, "namespace": name.namespace}

        def has_problem(steps: Steps) -> bool:
            part = bare | _branch(self.sent, steps)
            part["metadata"] = mapping(part.get("metadata")) | metadata
            return refusals.unreadable_value(self._endpoint.send(self._server, part)) == problem

        if has_problem(("kind",)):
            return ()
        steps: Steps = ()
        node: Any = self.sent
        while isinstance(node, dict | list) and steps[-1:] != ("managedFields",):
            children: Iterable[Any] = node if isinstance(node, dict) else range(len(node))
            if (child := next((c for c in children if has_problem((*steps, c))), None)) is None:
                break
            steps, node = (*steps, child), node[child]
        return steps


def tried(server: ServerProcess, endpoint: Endpoint, sender: Sender, payload: Payload) -> Trial:
    """The refusal of an object with stand-ins counts only if it also comes without them."""
    first = Trial(server, endpoint, sender, payload)
    if not payload.unknown or (
        first.response.is_ok and not any(f.is_refused for f in first.faults)
    ):
        return first
    fields = {_with_its_list(field) for field in payload.unknown}.difference(_ADDRESS)
    rest = Payload(reduce(without, sorted(fields, key=str), payload.value), payload.unknown)
    second = Trial(server, endpoint, sender, rest)
    faults = [fault for fault in first.faults if fault in second.faults]
    better = second if second.response.is_ok and not first.response.is_ok else first
    better.faults, better.is_whole = faults, first.is_whole and better is first
    return better


def _with_its_list(steps: Steps) -> Steps:
    """An element goes with its whole list, so that the other indexes keep their meaning."""
    return _with_its_list(steps[:-1]) if steps and isinstance(steps[-1], int) else steps


def _branch(value: Any, steps: Steps) -> Any:
    """Only the part of `value` that leads to this field."""
    if not steps:
        return value
    child = _branch(value[steps[0]], steps[1:])
    return [child] if isinstance(steps[0], int) else {steps[0]: child}

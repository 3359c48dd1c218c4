"""The kinds that Kubernetes itself serves."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from krmfn.core.slips import slip_for
from krmfn.kube.kinds import is_built_in_group
from krmfn.kube.server.endpoint import Endpoint
from krmfn.kube.server.process import ServerProcess
from krmfn.kube.server.questions import Fault

_STABLE = re.compile(r"(?:.*/)?v\d+")


class Served(NamedTuple):
    api_version: str
    kind: str
    plural: str  # such as deployments, or deployments/scale
    is_namespaced: bool


def served_by(server: ServerProcess) -> Iterator[Served]:
    groups = (
        g for g in server.request("GET", "/apis").body["groups"] if is_built_in_group(g["name"])
    )
    for api in ("v1", *(each["groupVersion"] for group in groups for each in group["versions"])):
        listing = server.request("GET", f"/apis/{api}" if "/" in api else f"/api/{api}").body
        for each in listing["resources"]:
            yield Served(api, each["kind"], each["name"], each["namespaced"])


class Discovery:
    def __init__(self, served: list[Served], version: str) -> None:
        self._served, self._version = served, version
        self._endpoints = {
            (api, kind): Endpoint(api, plural, is_namespaced)
            for api, kind, plural, is_namespaced in served
            if "/" not in plural
        }

    @cached_property
    def chart_apis(self) -> tuple[str, ...]:
        """The entries of .Capabilities.APIVersions. Alpha and beta APIs are off by default."""
        stable = (each for each in self._served if _STABLE.fullmatch(each.api_version))
        return tuple(sorted({name for api, kind, *_ in stable for name in (api, f"{api}/{kind}")}))

    def endpoint(self, api_version: str, kind: str) -> Endpoint | None:
        return self._endpoints.get((api_version, kind))

    def why_unserved(self, api_version: str, kind: str) -> Fault:
        message = f"Kubernetes {self._version} has no {kind} in {api_version}"
        if others := [api for api, each in self._endpoints if each == kind]:
            if not _STABLE.fullmatch(others[0]) and _maturity(api_version) > _maturity(others[0]):
                message += f", though a newer one may. This one has it in {others[0]}"
                return Fault("api-version-unserved", ("apiVersion",), message, is_refused=False)
            return Fault("api-version-unserved", ("apiVersion",), f"{message}; use {others[0]}")
        if meant := slip_for(kind, (each for _, each in self._endpoints)):
            return Fault("api-version-unserved", ("kind",), f"{message}; did you mean {meant}?")
        # New kinds arrive in groups with a domain, and not in those such as apps or policy.
        may_be_newer = "." in api_version.rpartition("/")[0]
        message += ", though a newer one may" if may_be_newer else ""
        return Fault("api-version-unserved", ("kind",), message, is_refused=not may_be_newer)


def _maturity(api_version: str) -> tuple[bool, str]:
    """Sorts v1alpha1 before v1beta1, and that before v1."""
    return bool(_STABLE.fullmatch(api_version)), api_version

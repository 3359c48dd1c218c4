"""An object as the API server gets it: with a stand-in for each value that is secret or unknown."""

import base64
import ipaddress
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from krmfn.core.urls import REDACTED
from krmfn.kube.manifests import RANDOM, Manifest, Object, is_secret
from krmfn.kube.secrets import MASK, masked
from krmfn.kube.server.process import SERVICE_RANGES
from krmfn.yaml import Steps
from krmfn.yaml.data import mapping, replaced

# Eight digits are valid in most places: as a name, a label, a quantity and base64.
STAND_IN = re.compile(r"7919\d{4}")
_HIDDEN = rf"{re.escape(MASK)}|{RANDOM}|{REDACTED}|ENC\[AES[^\]]*\]"
_UNKNOWN = re.compile(rf"{_HIDDEN}|\$\{{[^}}]*\}}+")
_LITERAL = re.compile(_HIDDEN)
_MARKS = (MASK, RANDOM, REDACTED, "ENC[AES", "${")
# These would tie the object to one that only its own cluster has.
OF_ONE_CLUSTER = ("uid", "resourceVersion")


class Payload(NamedTuple):
    value: Object
    unknown: frozenset[Steps]  # the fields that hold a stand-in


class Payloads:
    """Make one for each question. Within it, equal values get equal stand-ins.

    A stand-in is only a running number, so it tells nothing about the value.
    """

    def __init__(self, *, is_literal: bool) -> None:
        self._unknown = _LITERAL if is_literal else _UNKNOWN
        self._numbers: dict[str, int] = {}

    def of(self, manifest: Manifest, *, keeps_nulls: bool) -> Payload:
        value, unknown = masked(manifest.shown), set[Steps]()
        text = json.dumps(value)
        if any(mark in text for mark in _MARKS):
            value = self._with_stand_ins(value, manifest.value, (), unknown)
        if is_secret(value) and isinstance(entries := value.get("data"), dict):
            # The server takes any base64, or JSON for some types. So this leaves nothing unknown.
            value = value | {"data": {key: _as_secret(text) for key, text in entries.items()}}
            unknown -= {("data", key) for key in entries if not STAND_IN.search(key)}
        for steps, flaw in manifest.flaws:
            if flaw is not None or keeps_nulls:
                value = replaced(value, steps, flaw)
                unknown.discard(steps)
        if isinstance(metadata := value.get("metadata"), dict):
            kept = {key: child for key, child in metadata.items() if key not in OF_ONE_CLUSTER}
            value = value | {"metadata": kept}
        if (value.get("apiVersion"), value.get("kind")) == ("v1", "Service"):
            value = self._with_own_addresses(value)
        return Payload(value, frozenset(unknown))

    def _with_stand_ins(self, shown: Any, real: Any, at: Steps, unknown: set[Steps]) -> Any:
        if isinstance(shown, dict):
            found = {}
            for key, child in shown.items():
                if (sent := self._text(str(key), key)) != str(key):
                    unknown.add((*at, sent))
                found[sent] = self._with_stand_ins(
                    child, mapping(real).get(key), (*at, sent), unknown
                )
            return found
        if isinstance(shown, list):
            beside = real if isinstance(real, list) and len(real) == len(shown) else shown
            return [
                self._with_stand_ins(child, beside[index], (*at, index), unknown)
                for index, child in enumerate(shown)
            ]
        if isinstance(shown, str) and (sent := self._text(shown, real)) != shown:
            unknown.add(at)
            return sent
        return shown

    def _text(self, shown: str, real: Any) -> str:
        return self._unknown.sub(lambda _: f"7919{self._number(real):04}", shown)

    def _number(self, real: Any) -> int:
        return self._numbers.setdefault(json.dumps(real, sort_keys=True), len(self._numbers))

    def _with_own_addresses(self, service: Object) -> Object:
        """Each cluster has its own range of Service addresses, so they move into this server's."""

        def moved(text: Any) -> Any:
            with suppress(ValueError):
                is_v6 = ipaddress.ip_address(str(text)).version == 6
                return str(ipaddress.ip_network(SERVICE_RANGES[is_v6])[10 + self._number(text)])
            return text

        spec = mapping(service.get("spec"))
        if "clusterIP" in spec:
            service = replaced(service, ("spec", "clusterIP"), moved(spec["clusterIP"]))
        if isinstance(addresses := spec.get("clusterIPs"), list):
            service = replaced(service, ("spec", "clusterIPs"), list(map(moved, addresses)))
        return service


def _as_secret(stand_in: Any) -> str:
    return base64.b64encode(json.dumps({str(stand_in): {}}).encode()).decode()

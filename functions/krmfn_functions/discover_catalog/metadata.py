"""The annotations and restrictions of Giant Swarm's charts, in each spelling that they use."""

import re
from typing import Any

from krmfn.core.urls import redacted
from krmfn.giantswarm.app import GROUP
from krmfn.helm.fetch.repository import text_in
from krmfn.yaml.data import mapping

_PREFIXES = (f"{GROUP}/", "io.giantswarm.application.")
_FLAGS = ("clusterSingleton", "namespaceSingleton", "gpuInstances")
# No other annotation is carried over: a repository must not be able to instruct kpt or Flux.
_CARRIED = re.compile(
    r"(?:(?:application|config|ui)\.giantswarm\.io/|(?=io\.giantswarm\.))"
    r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?",
    re.ASCII,
)


class Metadata:
    """Reads Chart.yaml's fields and, if given, main.yaml. The later document wins."""

    def __init__(self, *documents: dict[str, Any]) -> None:
        self._annotations: dict[str, str] = {}
        self._facts: dict[str, str] = {}
        for document in documents:
            for key, value in mapping(document.get("annotations")).items():
                self._annotations[key] = text = _text(value)
                for prefix in filter(key.startswith, _PREFIXES):
                    self._facts[_normalized(key.removeprefix(prefix))] = text
            for key, value in mapping(document.get("restrictions")).items():
                self._facts[_normalized(f"restrictions/{key}")] = _text(value)
            if upstream := text_in(document, "upstreamChartVersion"):
                self._facts[_normalized("upstreamChartVersion")] = upstream

    def get(self, name: str) -> str:
        return self._facts.get(_normalized(name), "").strip()

    def restrictions(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            flag: self.get(f"restrictions/{flag}").lower() == "true" for flag in _FLAGS
        }
        found["fixedNamespace"] = self.get("restrictions/fixedNamespace")
        providers = self.get("restrictions/compatibleProviders")
        found["compatibleProviders"] = re.findall(r"[\w.-]+", providers)
        return without_empty(found)

    def annotations(self) -> dict[str, str]:
        notes = {
            key: redacted(text)
            for key, text in self._annotations.items()
            if _CARRIED.fullmatch(key)
        }
        if team := self.get("team"):
            notes[f"{GROUP}/team"] = team
        return dict(sorted(notes.items()))


def without_empty(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _normalized(name: str) -> str:
    """Make `restrictions/clusterSingleton` and `restrictions.cluster-singleton` equal."""
    return re.sub(r"[^a-z]", "", name.lower())


def _text(value: Any) -> str:
    """Join a list with commas. A string with a Python tag loads as a list, or under `args`."""
    if isinstance(value, dict):
        value = value.get("args")
    parts = value if isinstance(value, list) else [value]
    return ",".join(text_in({"part": part}, "part") for part in parts)

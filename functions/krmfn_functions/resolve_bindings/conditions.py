"""Writes the Kptfiles' conditions and readiness gates, and reports the unmet conditions."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from krmfn import KrmError, Resource
from krmfn.core import annotations
from krmfn.core.results import listed, without_flags
from krmfn.helm.values.copies import short_digest
from krmfn.rollout.inventory import Inventory, Package
from krmfn.yaml import Path

INJECTION_PREFIX = "config.injection."
# Porch uses the same condition types for injection, so this suffix in the message marks ours.
SIGNATURE = " (resolve-bindings)"

_SUBPACKAGES = annotations.PREFIX + "subpackages"
# Each line is "TYPE PATH DIGEST": a condition that depends on the parent package at PATH.
_FROM_PARENT = annotations.PREFIX + "from-parent"
_IMPOSED = "imposed"
_CONDITIONS, _GATES = "status.conditions", "info.readinessGates"
_KEYS = {_CONDITIONS: "type", _GATES: "conditionType"}


@dataclass(slots=True)
class Condition:
    type: str
    is_met: bool
    reason: str
    message: str
    is_gated: bool = True
    scope: Package | None = None
    """The innermost package that holds everything that the condition depends on."""
    request: object = None
    """What was asked for. Its digest shows if the need changes. None if a Provision imposed it."""


class Conditions:
    def __init__(self, inventory: Inventory, strict: bool | None) -> None:
        self._packages = inventory.packages
        self._results = inventory.resources.results
        self._strict = strict
        self._set: dict[str, dict[str, Condition]] = {folder: {} for folder in self._packages}
        self._kept: dict[str, set[str]] = {}
        self._inherited: dict[str, dict[str, list[str]]] = {}

    def set(self, package: Package, condition: Condition) -> None:
        """Of two conditions of the same type, keep the gated one, or else the unmet one."""
        present = self._set[package.folder]
        other = present.get(condition.type)
        if other is None or _weight(condition) > _weight(other):
            present[condition.type] = condition

    def unmet(
        self,
        package: Package,
        condition: Condition,
        item: Resource,
        *,
        code: str,
        field: Path | None = None,
    ) -> None:
        self.set(package, condition)
        is_strict = package.kptfile is None if self._strict is None else self._strict
        results = self._results
        report = results.error if is_strict else results.warning
        (report if condition.is_gated else results.info)(
            condition.message, item, code=code, field=field
        )

    def is_met_by_parent(
        self, package: Package, kind: str, request: object, item: Resource
    ) -> bool:
        """Whether a parent's pipeline met this need, unchanged since. If so, keep its condition."""
        record = self._from_parent(package).get(kind)
        if record is None or record[1] != _digest(request):
            return False
        self._kept.setdefault(package.folder, set()).add(kind)
        message = f"{kind} is not checked again: the parent package met it, and is not in view"
        self._results.info(message, item, code="met-by-parent")
        return True

    def write(self) -> None:
        """Write the Kptfiles, innermost first. Porch reads only the top one, so it sums them up."""
        blocked: dict[Package, dict[str, bool]] = {}
        for package in sorted(self._packages.values(), key=lambda one: -len(one.scopes)):
            if package.kptfile is None:
                continue
            if inner := blocked.get(package):
                self.set(package, _summary(inner))
            if (is_ready := self._write(package, package.kptfile)) is not None:
                for outer in package.scopes[1:2]:
                    blocked.setdefault(outer, {})[package.folder] = not is_ready

    def _write(self, package: Package, kptfile: Resource) -> bool | None:
        """Return whether all our readiness gates are met, or None if there are none."""
        ours, inherited = self._set[package.folder], self._from_parent(package)
        kept = self._kept.get(package.folder, set())
        kept |= {kind for kind, record in inherited.items() if record[1] == _IMPOSED}
        kept -= ours.keys()
        old = entries_of(kptfile, _CONDITIONS)
        replaced = {str(entry.get("type")) for entry in old if _is_ours(entry)} | ours.keys()

        def is_replaced(kind: str) -> bool:
            return kind in replaced or kind.startswith(annotations.PREFIX)

        gates = [{"conditionType": kind} for kind, one in ours.items() if one.is_gated]
        gates = _replace(kptfile, _GATES, gates, is_replaced, kept)
        entries = [_entry(condition) for condition in ours.values()]
        entries = _replace(kptfile, _CONDITIONS, entries, is_replaced, kept)

        records = {kind: inherited[kind] for kind in kept}
        for kind, condition in ours.items():
            if condition.scope and condition.scope.folder != package.folder:
                path = posixpath.relpath(f"/{condition.scope.folder}", f"/{package.folder}")
                records[kind] = [path, _digest(condition.request)]
        if records:
            lines = (f"{kind} {' '.join(records[kind])}\n" for kind in sorted(records))
            kptfile.annotations[_FROM_PARENT] = "".join(lines)
        else:
            kptfile.annotations.pop(_FROM_PARENT, None)
        met = {entry["type"] for entry in entries if entry.get("status") == "True"}
        return all(gate["conditionType"] in met for gate in gates) if gates else None

    def _from_parent(self, package: Package) -> dict[str, list[str]]:
        """The from-parent records that refer to a package above the one whose pipeline runs."""
        if package.folder not in self._inherited:
            text = package.kptfile.annotations.get(_FROM_PARENT, "") if package.kptfile else ""
            self._inherited[package.folder] = {
                words[0]: words[1:]
                for words in (line.rsplit(" ", 2) for line in text.splitlines())
                if len(words) == 3
                and posixpath.normpath(f"{package.folder}/{words[1]}").startswith("..")
            }
        return self._inherited[package.folder]


def entries_of(kptfile: Resource, path: str = _CONDITIONS) -> list[dict[str, Any]]:
    entries = kptfile.get(path, [])
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and isinstance(entry.get(_KEYS[path]), str) for entry in entries
    ):
        message = f"must be a list of mappings, each with a {_KEYS[path]}"
        raise KrmError(message, kptfile, field=path, code="invalid-object")
    return entries


def _replace(
    kptfile: Resource,
    path: str,
    new: list[dict[str, Any]],
    is_replaced: Callable[[str], bool],
    kept: set[str],
) -> list[dict[str, Any]]:
    """Replace our entries in the list, sorted, at the position of the first. Return them."""
    old, key = entries_of(kptfile, path), _KEYS[path]
    ours = new + [entry for entry in old if entry[key] in kept]
    ours.sort(key=lambda entry: entry[key])
    others = [entry for entry in old if not is_replaced(entry[key])]
    first = next((i for i, entry in enumerate(old) if is_replaced(entry[key])), len(old))
    if ours or others:
        kptfile.set(path, others[:first] + ours + others[first:])
    elif old:
        kptfile.delete(path)
        if not kptfile.get(section := path.partition(".")[0]):
            kptfile.delete(section)
    return ours


def _is_ours(entry: dict[str, Any]) -> bool:
    is_signed = str(entry.get("message")).endswith(SIGNATURE)
    return is_signed or str(entry.get("type")).startswith(annotations.PREFIX)


def _entry(condition: Condition) -> dict[str, Any]:
    signature = SIGNATURE if condition.type.startswith(INJECTION_PREFIX) else ""
    return {
        "type": condition.type,
        "status": str(condition.is_met),
        "reason": condition.reason,
        "message": without_flags(condition.message) + signature,
    }


def _summary(is_blocked: dict[str, bool]) -> Condition:
    waiting = sorted(posixpath.basename(folder) for folder in is_blocked if is_blocked[folder])
    if waiting:
        return Condition(_SUBPACKAGES, False, "Unmet", f"needs are unmet in {listed(waiting)}")
    return Condition(_SUBPACKAGES, True, "Met", "the needs of all subpackages are met")


def _weight(condition: Condition) -> tuple[bool, bool]:
    return condition.is_gated, not condition.is_met


def _digest(request: object) -> str:
    return _IMPOSED if request is None else short_digest(str(request))

"""Turn an App's `namespaceConfig` into a Namespace object, since Flux has no such field."""

from dataclasses import dataclass, field
from typing import Any

from krmfn import Generated, Resource, Results
from krmfn.core.generated import generator_of, is_permanent
from krmfn.core.resource import ResourceId
from krmfn.giantswarm.handover import protection
from krmfn_functions.app_to_helmrelease.patches import apply_patches
from krmfn_functions.app_to_helmrelease.plan import Plan
from krmfn_functions.app_to_helmrelease.summary import Summary

_Settings = dict[tuple[str, str], str]  # by ("labels" or "annotations", key)


@dataclass
class Namespaces:
    """Several Apps may configure one namespace, so they are collected first."""

    generated: Generated
    summary: Summary
    _settings: dict[str, _Settings] = field(default_factory=dict)
    _plans: dict[str, list[Plan]] = field(default_factory=dict)

    def check(self, plan: Plan, results: Results) -> None:
        name, settings = plan.installation.spec.namespace, _settings_of(plan)
        if not settings:
            return
        if plan.installation.target.is_remote:
            results.warning(
                f"Flux cannot label the remote namespace {name}. What is set stays, but a new "
                "cluster will lack it; apply a Namespace to that cluster",
                plan.app,
                field="spec.namespaceConfig",
                code="namespace-config-remote",
            )
            return
        existing = self.existing(name)
        is_foreign = existing is not None and generator_of(existing) is None
        taken = self._settings.get(name, {})
        if existing and (is_foreign or is_permanent(existing)):
            taken = _settings_on(existing) | taken
        for setting, value in settings.items():
            if taken.get(setting, None if is_foreign else value) != value:
                holder = "is not generated" if is_foreign else "has another value for it"
                results.error(
                    f"the App sets {setting[1]}: {value} in the {setting[0]} of Namespace {name}, "
                    f"which {holder}; set it there, or make the Apps agree",
                    plan.app,
                    field="spec.namespaceConfig",
                    code="namespace-conflict",
                )

    def add(self, plan: Plan) -> None:
        if not plan.installation.target.is_remote and (settings := _settings_of(plan)):
            name = plan.installation.spec.namespace
            self._settings.setdefault(name, {}).update(settings)
            self._plans.setdefault(name, []).append(plan)

    def write(self, results: Results) -> None:
        for name, settings in self._settings.items():
            existing, plans = self.existing(name), self._plans[name]
            if existing and generator_of(existing) is None:
                continue  # `check` has confirmed that the user's Namespace has these settings
            if existing and is_permanent(existing):
                for (section, key), value in settings.items():
                    existing.set(("metadata", section, key), value)
                continue
            wanted = apply_patches(
                _namespace(name, settings), plans[0].config, plans[0].app, results
            )
            self.summary.add_patch_targets([wanted])
            permanent = any(plan.config.apps != "local" for plan in plans)
            self.generated.put(wanted, "namespaceConfig", beside=plans[0].app, permanent=permanent)

    def existing(self, name: str) -> Resource | None:
        return self.generated.existing(ResourceId("", "Namespace", "", name))


def _settings_of(plan: Plan) -> _Settings:
    config = plan.installation.spec.namespace_config
    return _settings_on(config) if config else {}


def _settings_on(holder: Any) -> _Settings:
    return {
        (section, key): value
        for section in ("labels", "annotations")
        for key, value in getattr(holder, section).items()
    }


def _namespace(name: str, settings: _Settings) -> dict[str, Any]:
    metadata: dict[str, Any] = {"name": name}
    for (section, key), value in settings.items():
        metadata.setdefault(section, {})[key] = value
    # The platform never deleted a namespace, and pruning one would delete everything in it.
    notes = metadata.get("annotations", {})
    metadata["annotations"] = notes | protection(notes)
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}

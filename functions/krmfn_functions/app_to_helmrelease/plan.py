"""Everything that one App becomes, worked out before anything is changed."""

from dataclasses import dataclass, field
from typing import Any

from krmfn import Generated, Resource, ResourceList, Results
from krmfn.flux import helmrelease
from krmfn.giantswarm import handover, idle
from krmfn.giantswarm.installation import Installation
from krmfn.giantswarm.values import USUAL_KEY, app_values
from krmfn.helm.values.copies import Copy, short_digest
from krmfn.helm.values.layers import Values
from krmfn.helm.values.objects import WATCH_ENABLED, WATCH_LABEL
from krmfn.yaml import dump
from krmfn_functions.app_to_helmrelease import parity, release
from krmfn_functions.app_to_helmrelease.config import AppToHelmRelease
from krmfn_functions.app_to_helmrelease.metadata import inherited_metadata
from krmfn_functions.app_to_helmrelease.references import References
from krmfn_functions.app_to_helmrelease.source import source_for

Wanted = dict[str, Any]


@dataclass
class Plan:
    installation: Installation
    config: AppToHelmRelease  # with the App's own annotations applied
    source: Wanted
    release: Wanted
    version_field: tuple[str, str] | None
    copies: dict[Copy, Resource]
    is_proven: bool
    repairs: list[Wanted] = field(default_factory=list)

    @property
    def app(self) -> Resource:
        return self.installation.app

    @property
    def objects(self) -> list[Wanted]:
        """The objects generated for this App alone, without shared copies and Namespaces."""
        return [*self.repairs, self.source, self.release]


def plan_for(
    installation: Installation,
    resources: ResourceList,
    generated: Generated,
    config: AppToHelmRelease,
    results: Results,
) -> Plan | None:
    """Return None on error. Planning continues after an error, so that one run reports them all."""
    references = References(installation, resources, generated, config, results)
    identity = release.identity_fields(installation, config, results)
    access = references.kube_config()
    access |= release.service_account(installation, resources, config, results)
    rest = release.depends_on(installation, results)
    rest |= release.behaviour(installation, config, results)
    if values_from := references.values_from():
        rest["valuesFrom"] = values_from
    if installation.catalog is None or installation.version is None:
        return None
    source = source_for(
        installation, installation.catalog, resources, installation.version, config, results
    )
    if results.failed:
        return None

    spec = {"interval": config.interval, **identity, **source.chart, **access, **rest}
    if _is_frozen(installation.app):
        spec = {"suspend": True} | spec
    wanted = {
        "apiVersion": helmrelease.API_VERSION,
        "kind": helmrelease.KIND,
        "metadata": inherited_metadata(installation),
        "spec": spec,
    }
    platform = app_values(references.layers)
    proof = parity.prove(installation.app, platform, wanted, references.find, config.vars, results)
    plan = Plan(
        installation,
        config,
        source.wanted,
        wanted,
        source.version_field,
        references.copies,
        proof.is_complete and not proof.repair,
    )
    if proof.repair:
        _add_repair(plan, proof.repair)
    return plan


def _is_frozen(app: Resource) -> bool:
    is_held = idle.is_cordoned(app) and not handover.is_cordoned_by_us(app)
    return is_held or idle.frozen_by(app) is not None


def _add_repair(plan: Plan, repair: Values) -> None:
    """Add the repair as a ConfigMap, because patching can strip nulls from spec.values."""
    name = f"{plan.app.name}-values-parity-{short_digest(plan.app.name)[:6]}"
    metadata = inherited_metadata(plan.installation, name)
    if plan.config.watch_values:
        metadata["labels"][WATCH_LABEL] = WATCH_ENABLED
    data = {USUAL_KEY: dump(repair)}
    plan.repairs.append(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
    )
    plan.release["spec"]["valuesFrom"].append(
        {"kind": "ConfigMap", "name": name, "valuesKey": USUAL_KEY}
    )

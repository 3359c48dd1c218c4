"""Bundles: charts that render more Apps. The operators treat them like any other chart."""

import re
from collections.abc import Mapping

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.giantswarm import handover
from krmfn.giantswarm.app import GROUP
from krmfn.helm.versions import bare

EXPANDED = annotations.PREFIX + "expanded"
"""On a bundle App whose children are in the package: the version that was rendered."""
BUNDLE_LABEL = annotations.PREFIX + "bundle"
"""On those children: the name of the bundle App."""

HELD = annotations.PREFIX + "held"
"""On a child that expand-bundle keeps back until its bundle's cordon is deployed."""
HANDED_OVER = "bundle"
"""The handover mark of a bundle App that migrate has cordoned."""

APP_TYPE = f"{GROUP}/app-type"
_APP_TYPES = (APP_TYPE, "io.giantswarm.application.app-type")
# Half of the published bundles do not declare their type, so its absence proves nothing.
_USUAL_NAME = re.compile(r".+-bundle|default-apps-.+|security-pack")


def is_bundle(app: Resource, resources: ResourceList) -> bool:
    """By the type that the App or its catalog entry declares, else by the chart's name."""
    chart = app.get("spec.name", "")
    version = bare(str(app.get("spec.version", "")))
    entry_name = f"{app.get('spec.catalog', '')}-{chart}-{version}"
    for item in (app, *resources.in_view("AppCatalogEntry", group=GROUP, name=entry_name)):
        if declared := _declared_type(item.annotations):
            return declared == "bundle"
    is_in_cluster = app.get("spec.kubeConfig.inCluster") is True
    return is_in_cluster and _USUAL_NAME.fullmatch(str(chart)) is not None


def is_expanded(app: Resource) -> bool:
    return EXPANDED in app.annotations


def is_handed_over(app: Resource) -> bool:
    return app.annotations.get(handover.STAGE) == HANDED_OVER


def _declared_type(notes: Mapping[str, str]) -> str | None:
    return next((notes[key] for key in _APP_TYPES if key in notes), None)

"""Which of an App's labels and annotations its Flux objects inherit."""

import re
from typing import Any

from krmfn.core import annotations
from krmfn.core.variables import SUBSTITUTE_ANNOTATION
from krmfn.giantswarm import handover
from krmfn.giantswarm.app import CATALOG_LABEL, CLUSTER_LABEL
from krmfn.giantswarm.bundles import BUNDLE_LABEL
from krmfn.giantswarm.catalog import NAMESPACE_ANNOTATION
from krmfn.giantswarm.installation import Installation

# What the operators read, and what tools put on an object to say that they manage it.
_NOT_INHERITED = re.compile(
    r"""((.*\.)?(fluxcd\.io|config\.k8s\.io|config\.kubernetes\.io|helm\.sh|kpt\.dev|krmfn\.dev)
       |(app-operator|chart-operator|operatorkit)\.giantswarm\.io
       |cli-utils\.sigs\.k8s\.io|kubectl\.kubernetes\.io)/.*
    |app\.kubernetes\.io/managed-by|cluster\.x-k8s\.io/paused
    |argocd\.argoproj\.io/(tracking-id|sync-options)""",
    re.VERBOSE,
)
_ALWAYS_INHERITED = (annotations.IGNORE, BUNDLE_LABEL, SUBSTITUTE_ANNOTATION)


def inherited_metadata(installation: Installation, name: str | None = None) -> dict[str, Any]:
    app = installation.app
    metadata: dict[str, Any] = {"name": name or app.name}
    if app.namespace:
        metadata["namespace"] = app.namespace
    labels = {key: value for key, value in app.labels.items() if _is_inherited(key)}
    labels[CATALOG_LABEL] = installation.spec.catalog
    if installation.target.is_remote and installation.target.cluster:
        labels.setdefault(CLUSTER_LABEL, installation.target.cluster)
    metadata["labels"] = labels
    notes = {key: app.annotations[key] for key in app.annotations if _is_inherited(key)}
    notes |= handover.argo_deletion(app)
    if installation.spec.catalog_namespace:
        notes[NAMESPACE_ANNOTATION] = installation.spec.catalog_namespace
    if notes:
        metadata["annotations"] = notes
    return metadata


def _is_inherited(key: str) -> bool:
    return key in _ALWAYS_INHERITED or not _NOT_INHERITED.fullmatch(key)

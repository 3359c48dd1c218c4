"""An AppCatalogEntry, as app-operator writes it."""

import re
from typing import Any

from krmfn import Resource
from krmfn.core import annotations
from krmfn.core.urls import without_login
from krmfn.core.variables import has_placeholder
from krmfn.giantswarm import app, entries
from krmfn.helm.fetch.repository import list_in, text_in
from krmfn.helm.values.copies import short_digest
from krmfn.kube.names import DNS_SUBDOMAIN
from krmfn_functions.discover_catalog.metadata import Metadata, without_empty
from krmfn_functions.discover_catalog.request import CATALOG_TYPE_LABEL, CatalogRequest
from krmfn_functions.discover_catalog.retention import UNDATED, parse_time
from krmfn_functions.discover_catalog.scan import Described

LOCAL = {annotations.LOCAL_CONFIG: "true"}

_NAME = re.compile(DNS_SUBDOMAIN)
_MAX_NAME = 253
_MAX_LABEL = 63


def object_name(catalog: str, chart: str, version: str, *, is_taken: bool = False) -> str:
    """Return app-operator's name for an entry. An invalid or taken name gets a hash suffix."""
    own = f"{chart}-{version}"
    if not is_taken and _NAME.fullmatch(own) and len(catalog) + len(own) < _MAX_NAME:
        return f"{catalog}-{own}"
    plain = re.sub(r"[^a-z0-9]+", "-", own.lower())[: max(_MAX_NAME - len(catalog) - 10, 0)]
    return f"{catalog}-{plain}-{short_digest(f'{catalog} {chart} {version}')[:8]}"


def entry_for(
    request: CatalogRequest,
    described: Described,
    earlier: Resource | None,
    *,
    latest: bool,
    publish: bool,
) -> dict[str, Any]:
    """Build an unnamed entry. If main.yaml failed, reuse its data from the `earlier` entry."""
    listed, main = described
    if not isinstance(main, dict):
        main = _main_yaml_of(earlier) if earlier else {}
    metadata = Metadata(listed.fields, main)
    created = parse_time(text_in(main, "dateCreated")) or parse_time(listed.created) or UNDATED
    date = created.isoformat(timespec="seconds").replace("+00:00", "Z")
    api_version = text_in(main, "chartApiVersion") or text_in(listed.fields, "apiVersion")
    chart = {
        "apiVersion": api_version or "v1",
        **{
            key: without_login(text_in(listed.fields, key))
            for key in ("description", "home", "icon")
        },
        "keywords": [str(keyword) for keyword in list_in(listed.fields, "keywords")],
        "upstreamChartVersion": metadata.get("upstreamChartVersion"),
    }
    spec = {
        "appName": listed.chart,
        "appVersion": text_in(listed.fields, "appVersion"),
        "version": listed.version,
        "catalog": without_empty(request.reference._asdict()),
        "chart": without_empty(chart),
        "dateCreated": date,
        "dateUpdated": date,
        **without_empty({"restrictions": metadata.restrictions()}),
    }
    labels = {
        "app.kubernetes.io/name": listed.chart,
        "app.kubernetes.io/version": listed.version,
        app.CATALOG_LABEL: request.reference.name,
        CATALOG_TYPE_LABEL: request.catalog_type,
        "giantswarm.io/managed-by": "app-operator-unique",
        "latest": str(latest).lower(),
    }
    return {
        "apiVersion": app.API_VERSION,
        "kind": entries.KIND,
        "metadata": {
            "labels": {key: _label_value(value) for key, value in labels.items()},
            "annotations": metadata.annotations() | ({} if publish else LOCAL),
        },
        "spec": spec,
    }


def _main_yaml_of(entry: Resource) -> dict[str, Any]:
    return {
        "annotations": dict(entry.annotations),
        "restrictions": entry.get("spec.restrictions"),
        "dateCreated": entry.get("spec.dateCreated"),
        "chartApiVersion": entry.get("spec.chart.apiVersion"),
        "upstreamChartVersion": entry.get("spec.chart.upstreamChartVersion"),
    }


def _label_value(text: str) -> str:
    if has_placeholder(text):
        return text
    return re.sub(r"[^A-Za-z0-9._-]", "_", text)[:_MAX_LABEL].strip("._-")

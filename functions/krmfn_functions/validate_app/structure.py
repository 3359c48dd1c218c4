"""What the API server demands of an App and a Catalog."""

import re
from collections import Counter
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from krmfn import Resource
from krmfn.core.model import StrictModel, nearest, problems
from krmfn.core.slips import slip_for
from krmfn.flux.groups import is_flux_group
from krmfn.giantswarm import app, catalog, entries
from krmfn.kube.names import DNS_LABEL, DNS_SUBDOMAIN
from krmfn.kube.schema.structural import is_open
from krmfn.yaml import Steps
from krmfn_functions.validate_app.findings import Findings
from krmfn_functions.validate_app.flux_fields import VERSIONS
from krmfn_functions.validate_app.view import View

_KINDS = {app.GROUP: (app.KIND, catalog.KIND, entries.KIND, "AppCatalog", "Chart")} | {
    group: tuple(kinds) for group, kinds in VERSIONS.items()
}
_CLOSE = 0.85
_LABEL_VALUE = r"([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?"


def _shaped(pattern: str, longest: int, demand: str) -> AfterValidator:
    shape = re.compile(pattern)

    def check(text: str) -> str:
        if len(text) > longest or not shape.fullmatch(text):
            raise ValueError(demand)
        return text

    return AfterValidator(check)


_LOWER = "lower-case letters, digits and '-'"
Name = Annotated[str, _shaped(DNS_SUBDOMAIN, 253, f"must be {_LOWER}, with dots")]
Namespace = Annotated[str, _shaped(DNS_LABEL, 63, f"must be up to 63 {_LOWER}")]
LabelValue = Annotated[
    str, _shaped(_LABEL_VALUE, 63, "must be up to 63 letters and digits, with '-', '_' or '.'")
]
Timeout = Annotated[
    str,
    _shaped(r"([0-9]+(\.[0-9]+)?(ms|s|m))+", 253, "must be in ms, s or m, such as 90m; not in h"),
]
Filled = Annotated[str, Field(min_length=1)]


class _Shape(StrictModel):
    model_config = ConfigDict(strict=True)


class _Metadata(_Shape):
    name: Name
    namespace: Annotated[str, _shaped(f"({DNS_LABEL})?", 63, f"must be up to 63 {_LOWER}")] = ""
    labels: dict[str, LabelValue | None] | None = None
    annotations: dict[str, str | None] | None = None
    creation_timestamp: Any = None
    deletion_grace_period_seconds: Any = None
    deletion_timestamp: Any = None
    finalizers: list[str] | None = None
    generate_name: Any = None
    generation: Any = None
    managed_fields: Any = None
    owner_references: Any = None
    resource_version: Any = None
    self_link: Any = None
    uid: Any = None


class _Named(_Shape):
    name: str


class _Reference(_Named):
    namespace: str = ""  # admission.py reports a missing namespace


class _Config(_Shape):
    config_map: _Reference | None = None
    secret: _Reference | None = None


class _ExtraConfig(_Reference):
    kind: Literal["configMap", "secret"] = "configMap"
    priority: Annotated[int, Field(ge=1, le=150)] = 25


class _KubeConfig(_Shape):
    in_cluster: bool
    context: _Named | None = None
    secret: _Reference | None = None


class _Action(_Shape):
    timeout: Timeout = ""


class _Install(_Action):
    skip_crds: Annotated[bool, Field(alias="skipCRDs")] = False


class _NamespaceConfig(_Shape):
    labels: dict[str, LabelValue] | None = None
    annotations: dict[str, str] | None = None


class _AppSpec(_Shape):
    catalog: Filled
    catalog_namespace: str = ""
    name: Filled
    namespace: Namespace
    version: str = ""  # admission fills it in for a cluster chart
    kube_config: _KubeConfig
    config: _Config | None = None
    user_config: _Config | None = None
    extra_configs: list[_ExtraConfig] | None = None
    install: _Install | None = None
    upgrade: _Action | None = None
    rollback: _Action | None = None
    uninstall: _Action | None = None
    namespace_config: _NamespaceConfig | None = None


class _Repository(_Shape):
    type: str
    url: Annotated[str, Field(alias="URL")]


class _CatalogReference(_Named):
    namespace: str


class _CatalogConfig(_Shape):
    config_map: _CatalogReference | None = None
    secret: _CatalogReference | None = None


class _CatalogSpec(_Shape):
    title: str
    description: str
    logo_url: Annotated[str, Field(alias="logoURL")]
    storage: _Repository
    repositories: Annotated[list[_Repository], Field(min_length=1)]
    config: _CatalogConfig | None = None


class _Object(_Shape):
    api_version: Literal["application.giantswarm.io/v1alpha1"]
    kind: str
    metadata: _Metadata
    status: Any = None
    sops: Any = None


class _App(_Object):
    spec: _AppSpec


class _Catalog(_Object):
    spec: _CatalogSpec


def check_type(item: Resource, findings: Findings) -> None:
    """Report a typo in the kind or group, which would hide the object from every other rule."""
    if meant := _meant_type(item.group, item.kind):
        field = "kind" if item.group == meant[0] else "apiVersion"
        message = f"no cluster knows this type; did you mean {meant[1]} of {meant[0]}?"
        findings.error(message, item, field=field, code="invalid-object")


@cache
def _meant_type(group: str, kind: str) -> tuple[str, str] | None:
    if kind in _KINDS.get(group, ()):
        return None
    for known_group, kinds in _KINDS.items():
        is_alike = is_flux_group(group) and is_flux_group(known_group) and group in _KINDS
        if kind in kinds and (is_alike or nearest(group, [known_group], _CLOSE)):
            return known_group, kind
    close = slip_for(kind, _KINDS.get(group, ()))
    return (group, close) if close else None


def check_structure(item: Resource, findings: Findings) -> list[Steps]:
    """Return the fields that cannot be read, because they are invalid or hold a placeholder."""
    shape = _App if item.kind == app.KIND else _Catalog
    # A local-config Catalog is never applied, so it may omit required fields.
    may_lack = shape is _Catalog and item.is_local_config
    unreadable: list[Steps] = []
    try:
        shape.model_validate(item.value, by_name=False)
    except ValidationError as error:
        for fault, (path, problem) in zip(error.errors(), problems(error, shape), strict=True):
            if fault["type"] == "extra_forbidden":
                findings.error(problem, item, field=path, code="unknown-field")
                continue
            if fault["type"] != "value_error":
                unreadable.append(path)
            if not is_open(fault["input"]) and not (may_lack and fault["type"] == "missing"):
                findings.error(_worded(problem), item, field=path, code="invalid-object")
    if shape is _App:
        _check_repeats(item, findings)
    return unreadable


def readable(item: Resource, unreadable: list[Steps], view: View) -> Resource:
    """Return the App without its unreadable fields, so that the other rules can still run."""
    fields = [path for path in unreadable if path[0] == "spec" and item.has(path)]
    if not fields:
        return item
    copy = Resource.from_value({key: item.value[key] for key in item.value if key != "sops"})
    for path in reversed(fields):
        if path == ("spec", "version"):
            copy.set(path, view.original(item).spelling(path))
        else:
            copy.delete(path)
    return view.stand_in(item, copy)


def _worded(problem: str) -> str:
    return "must not be empty" if "should have at least 1" in problem else problem


def _check_repeats(item: Resource, findings: Findings) -> None:
    seen: Counter[str] = Counter()
    for path, extra in item.find("spec.extraConfigs[*]"):
        if isinstance(extra, dict):
            key = f"{extra.get('kind') or 'configMap'} {extra.get('namespace')}/{extra.get('name')}"
            seen[key] += 1
            if seen[key] > 1:
                message = f"lists {key} a second time; keep one"
                findings.error(message, item, field=path, code="invalid-object")

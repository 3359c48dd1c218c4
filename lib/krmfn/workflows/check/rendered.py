"""The objects that charts render: other objects may refer to them, and they are checked too."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from krmfn.core import annotations
from krmfn.core.positions import Location
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result, Severity
from krmfn.giantswarm import idle
from krmfn.kube.crds import CRD
from krmfn.kube.manifests import identity
from krmfn.kube.secrets import MASK
from krmfn.releases.rendered import RANDOM, Rendered
from krmfn.releases.rules import CommandInput, Rule
from krmfn.repo.deployed import Deployed
from krmfn.repo.settings import Settings
from krmfn.workflows.account import Account
from krmfn.workflows.check.charts import values_field
from krmfn.workflows.check.coverage import release, without_schema
from krmfn.workflows.check.objects import validate
from krmfn.yaml import Steps, format_path, same
from krmfn.yaml.data import mapping
from krmfn.yaml.path import parse_path

_UNKNOWN = "${unknown}"  # validate-app does not check a value that holds a placeholder


class ChartObjects:
    """The objects that `releases` install into one cluster. `objects` are those from git."""

    def __init__(
        self, releases: Mapping[Deployed, Rendered], objects: Sequence[Resource], account: Account
    ) -> None:
        self._account = account
        self._releases = releases
        self._objects = objects
        self._made_by = {
            _resource(manifest.shown, each): each
            for each, rendered in releases.items()
            for manifest in (*rendered.objects, *rendered.hooks)
            if _may_be_referred_to(manifest.shown)
        }
        kinds = {(item.group, item.kind) for item in (*objects, *self._made_by)}
        self.crds = [
            Resource.from_value(crd)
            for rendered in releases.values()
            for crd in rendered.definitions(kinds)
        ]

    @property
    def referable(self) -> list[Resource]:
        """Those that others may refer to. Not an idle App's, or one that git now deploys itself."""
        taken = {item.id for item in self._objects}
        return [
            item
            for item, each in self._made_by.items()
            if item.id not in taken and not idle.why_idle(each.item)
        ]

    def check(self, given: Sequence[Resource], settings: Settings) -> Iterator[Result]:
        """Checks custom objects against CRDs. Reports on the release, at the value if known."""
        crds = [*self.crds, *(item for item in (*self._objects, *given) if item.kind == CRD)]
        custom = (item for item in self._made_by if item.group)
        results = validate(settings, checked := CommandInput(custom, crds, Rule.STRUCTURE))
        self._record_fields(checked.validated)
        for result in results:
            item = result.item
            if not item or item not in self._made_by:
                continue
            each = self._made_by[item]
            rendered = self._releases[each]
            # With Helm 3 the API server just drops an unknown field, so that is only a warning.
            # So is any fault of a release that lacks a values layer, which might correct it.
            is_dropped = (
                result.code == "unknown-field" and (rendered.missing_helm or rendered.helm) < 4
            )
            severity: Severity = "warning" if is_dropped or rendered.gaps else result.severity
            field = _without_secret_keys(result.field or "kind", each)
            message = f"{rendered.chart} makes {item}, where {field}: {result.message}"
            location = _value_location(result, each)
            yield Result(
                severity, result.code, message, each.item, values_field(each), location=location
            )

    def _record_fields(self, validated: Collection[ResourceId]) -> None:
        # A chart's object may lack its namespace, and a kind has a schema for all or for none.
        kinds = {name[:2] for name in validated}
        for each, rendered in self._releases.items():
            if rendered.crd_text:
                self._account.leave_out(release(each, "crds folder"))
            for manifest in (*rendered.objects, *rendered.hooks):
                if (name := identity(manifest.shown))[:2] not in kinds:
                    self._account.leave_out(without_schema(name, each.item, each.cluster.name))


def _may_be_referred_to(value: Mapping[str, Any]) -> bool:
    """True for a custom object, a ConfigMap or a Secret."""
    group = str(value.get("apiVersion")).rpartition("/")[0]
    is_custom = "." in group and not group.endswith(("authorization.k8s.io", "registration.k8s.io"))
    kind = value.get("kind")
    return isinstance(value.get("metadata"), dict) and (
        kind in ("ConfigMap", "Secret") or (is_custom and kind != CRD)
    )


def _resource(shown: Mapping[str, Any], each: Deployed) -> Resource:
    metadata = {"namespace": each.release.identity.target_namespace} | _with_placeholders(
        shown["metadata"]
    )
    if shown["kind"] not in ("ConfigMap", "Secret"):
        return Resource.from_value(_with_placeholders(shown) | {"metadata": metadata})
    keys = dict.fromkeys(mapping(shown.get("data")), "")
    metadata["annotations"] = {annotations.REDACTED: "true"}
    return Resource.from_value(
        {"apiVersion": "v1", "kind": shown["kind"], "metadata": metadata, "data": keys}
    )


def _with_placeholders(value: Any) -> Any:
    """A copy with a placeholder for each value that is secret or random."""
    if isinstance(value, dict):
        return {key: _with_placeholders(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_with_placeholders(child) for child in value]
    return _UNKNOWN if isinstance(value, str) and (MASK in value or RANDOM in value) else value


def _without_secret_keys(field: str, each: Deployed) -> str:
    """Masks the keys in `field` that come from a Secret: a typo can put a secret into a key."""
    secrets = (layer.values for layer in each.release.effective.layers if layer.is_secret)
    keys = {str(path[-1]) for values in secrets for path, _ in _nodes(values or {}, ())}
    steps = parse_path(field)
    return format_path(tuple(MASK if isinstance(s, str) and s in keys else s for s in steps))


def _value_location(result: Result, each: Deployed) -> Location | None:
    """Where the release sets the faulty value. None if no value matches, or it is ambiguous."""
    assert result.item
    steps = Location(result.item, result.field or ()).steps
    if not steps:
        return None
    faulty = result.item.get(steps)
    effective = each.release.effective
    alike = [path for path, value in _nodes(effective.values, ()) if same(value, faulty)]
    found = [path for path in alike if path[-1] == steps[-1]] or alike
    origin = effective.origin(found[0]) if len(found) == 1 else None
    return origin.layer.location(found[0]) if origin else None


def _nodes(value: Any, at: Steps) -> Iterator[tuple[Steps, Any]]:
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for step, child in children:
        yield (*at, step), child
        if isinstance(child, dict | list):
            yield from _nodes(child, (*at, step))

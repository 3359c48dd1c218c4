"""Reporting a fault of a chart's object on its release: the template, and the value if known."""

from collections.abc import Iterator, Sequence
from typing import Any

from krmfn.core.positions import Location
from krmfn.core.results import Result, Severity, number
from krmfn.kube.manifests import Manifest, Object
from krmfn.kube.secrets import MASK
from krmfn.kube.server.questions import Fault
from krmfn.releases.rendered import Rendered
from krmfn.repo.deployed import Deployed
from krmfn.workflows.check.charts import values_field
from krmfn.yaml import Steps, format_path, same
from krmfn.yaml.path import matches


def on_release(
    each: Deployed,
    rendered: Rendered,
    manifests: Sequence[Manifest],
    fault: Fault,
    severity: Severity,
) -> Result:
    """`manifests` all have this fault."""
    first, *others = manifests
    subject = f"{first.id} in {first.template}" if first.template else str(first.id)
    subject += f" and {number(len(others), 'other object')}" if others else ""
    has_field = fault.steps and fault.code != "api-version-unserved"
    subject += f", where {_without_secret_keys(fault.steps, each)}" if has_field else ""
    message = f"{rendered.chart} makes {subject}: {fault.message}"
    location = _value_location(first.shown, fault.steps, each)
    return Result(severity, fault.code, message, each.item, values_field(each), location=location)


def _without_secret_keys(steps: Steps, each: Deployed) -> str:
    """Masks the keys in a field that come from a Secret: a typo can put a secret into a key."""
    secrets = (layer.values for layer in each.release.effective.layers if layer.is_secret)
    keys = {str(path[-1]) for values in secrets for path, _ in _nodes(values or {}, ())}
    return format_path(tuple(MASK if isinstance(s, str) and s in keys else s for s in steps))


def _value_location(shown: Object, field: Steps, each: Deployed) -> Location | None:
    """Where the release sets the faulty value. None if no value matches, or it is ambiguous."""
    known = (found for n in range(len(field), 0, -1) for found in matches(shown, field[:n]))
    steps, faulty = next(known, ((), None))
    if not steps:
        return None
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

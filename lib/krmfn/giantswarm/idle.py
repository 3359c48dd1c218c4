"""When the operators leave an App's release alone, and whether deleting the App uninstalls it.

    annotation on the App      changes are deployed   deleting the App uninstalls
    app-operator's pause       no                     no: the deletion hangs
    app-operator's cordon      not before its date    not before its date: the Chart stays
    chart-operator's pause     no                     no: the Chart's deletion hangs
    chart-operator's cordon    no                     no, once the Chart has it too

app-operator uninstalls chart-operator's own release itself, so only its own pause prevents that.
"""

import re
from collections.abc import Sequence

from krmfn.core.resource import Resource
from krmfn.giantswarm.app import APP_OPERATOR, CHART_OPERATOR

CORDON_REASON = CHART_OPERATOR + "cordon-reason"
CORDON_UNTIL = CHART_OPERATOR + "cordon-until"
PAUSED_DELETION = (
    "It is paused, so its deletion hangs. Lifting the pause then uninstalls the release, unless "
    "the live Chart has a cordon"
)
_APP_PAUSES = (
    APP_OPERATOR + "paused",
    "operatorkit.giantswarm.io/paused",
    "cluster.x-k8s.io/paused",
)
_CHART_PAUSE = CHART_OPERATOR + "paused"
_APP_CORDON = APP_OPERATOR + "cordon-until"
_RFC_3339 = re.compile(r"(\d{4})-\d\d-\d\dT\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:\d\d)")
# Nobody knows when a change will be merged, so an earlier date may have passed by then.
_LASTING_YEAR = 2100


def is_cordoned(item: Resource) -> bool:
    """Whether an App or Chart has chart-operator's cordon. Its date is never read."""
    return CORDON_REASON in item.annotations and CORDON_UNTIL in item.annotations


def frozen_by(app: Resource) -> str | None:
    """The annotation that may keep the operators from acting on a new cordon."""
    if app.annotations.get(_APP_CORDON):
        return _APP_CORDON
    return next((key for key in (*_APP_PAUSES, _CHART_PAUSE) if _is_true(app, key)), None)


def why_idle(app: Resource) -> str | None:
    """Gives "paused" or "cordoned" if changes to the App are sure not to be deployed."""
    if any(_is_true(app, key) for key in (*_APP_PAUSES, _CHART_PAUSE)):
        return "paused"
    return "cordoned" if is_cordoned(app) or _has_lasting_cordon(app) else None


def why_deletion_uninstalls(app: Resource, charts: Sequence[Resource] = ()) -> str | None:
    """None if the release stays installed. `charts` are the App's live Charts, if any is known."""
    if any(_is_true(app, key) for key in _APP_PAUSES):
        return None
    if app.get("spec.name") == "chart-operator":
        return "no cordon protects chart-operator"
    if _has_lasting_cordon(app):
        return None
    if not why_idle(app):
        until = app.annotations.get(_APP_CORDON)
        return f"app-operator's cordon ends at {until}" if until else "it is not cordoned"
    if not all(is_cordoned(chart) or _is_true(chart, _CHART_PAUSE) for chart in charts):
        return "its cordon has not reached the live Chart"
    return None


def _has_lasting_cordon(app: Resource) -> bool:
    """app-operator takes a date that it cannot parse as a cordon without end."""
    until = app.annotations.get(_APP_CORDON, "")
    date = _RFC_3339.fullmatch(until)
    return int(date[1]) >= _LASTING_YEAR if date else bool(until)


def _is_true(item: Resource, key: str) -> bool:
    return item.annotations.get(key) == "true"

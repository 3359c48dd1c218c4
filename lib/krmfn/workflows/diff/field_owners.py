"""Server-side apply on a release that chart-operator installed, and whose fields it still owns."""

from krmfn.core.resource import Resource
from krmfn.core.results import Result
from krmfn.giantswarm.handover import was_app

_FIELD = "spec.upgrade.serverSideApply"


def has_fields_that_stay(release: Resource) -> bool:
    return release.get(_FIELD) == "enabled" and was_app(release)


def fields_stay(release: Resource) -> Result:
    message = (
        "if chart-operator installed this release, it still owns the fields of its objects. With "
        "server-side apply, a field that the chart removes then stays in the cluster, while the "
        "release is Ready. Remove this setting"
    )
    return Result("warning", "fields-stay", message, release, _FIELD)

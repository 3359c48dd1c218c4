"""Objects that a release makes, and that another release or git deploys as well."""

from collections.abc import Iterator, Mapping, Sequence

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result, Severity, listed
from krmfn.core.variables import has_placeholder
from krmfn.flux.kustomization import is_switched
from krmfn.kube.manifests import is_masked, stored_id
from krmfn.releases.rendered import Rendered
from krmfn.releases.view import why_idle
from krmfn.repo.chart_roots import HOLDER_KINDS
from krmfn.repo.deployed import Deployed


def check_shared_objects(
    releases: Mapping[Deployed, Rendered], objects: Sequence[Resource]
) -> Iterator[Result]:
    """One result for each two owners, however many objects they share."""
    owners: dict[ResourceId, Resource | Deployed] = {
        stored_id(item.id, ""): item
        for item in objects
        # Git often has a Namespace or a CRD so that it exists before its chart is installed.
        if item.kind not in HOLDER_KINDS
        and not is_switched(item, "ssa", "merge", "ifnotpresent", "ignore")
    }
    shared: dict[tuple[Deployed, Resource | Deployed], list[ResourceId]] = {}
    for each, rendered in releases.items():
        for manifest in () if why_idle(each.item) else rendered.objects:
            name = stored_id(manifest.id, each.namespace)
            is_known = not (has_placeholder(str(name)) or is_masked(name))
            if is_known and (other := owners.setdefault(name, each)) is not each:
                shared.setdefault((each, other), []).append(name)
    for (each, other), names in shared.items():
        if isinstance(other, Resource):
            message = (
                f"its chart makes {names[0]}, which git deploys too. Each overwrites the other"
            )
            yield Result(
                "warning", "object-duplicate", f"{message}; keep one", each.item, related=(other,)
            )
        elif each.release.helm_release != other.release.helm_release:  # validate-app reports those
            yield _between(each, other, names, [releases[each], releases[other]])


def _between(
    each: Deployed, other: Deployed, names: Sequence[ResourceId], both: Sequence[Rendered]
) -> Result:
    message = (
        f"its chart makes {listed(names, 3)}, and so does that of {other.item}. Each takes it from "
        "the other, and uninstalling either deletes it; switch it off in one, or rename it"
    )
    # With `lookup`, a chart may leave out an object that exists. So may values that are not read.
    is_doubtful = any(rendered.uses_lookup or rendered.gaps for rendered in both)
    severity: Severity = "warning" if is_doubtful else "error"
    return Result(severity, "object-duplicate", message, each.item, related=(other.item,))

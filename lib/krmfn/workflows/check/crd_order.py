"""Custom objects that can never have their CRD: it comes too late, or their kind is misspelled."""

from collections.abc import Iterator, Mapping, Sequence

from krmfn.core.resource import Resource
from krmfn.core.results import Result
from krmfn.core.slips import slip_for
from krmfn.kube.crds import CRD, defined_kind
from krmfn.kube.server.questions import Fault
from krmfn.releases.rendered import Rendered
from krmfn.repo.builds import Build
from krmfn.repo.deployed import Deployed
from krmfn.workflows.check.chart_results import on_release

_TOGETHER = (
    "its CRD is among the chart's templates too, and Helm needs every CRD before it applies any "
    "object. So an install on a new cluster fails; move the CRD to the crds folder"
)


def check_crds(
    objects: Mapping[Resource, Build],
    given: Sequence[Resource],
    releases: Mapping[Deployed, Rendered],
) -> Iterator[Result]:
    """`objects` are those from git. A cluster that already has a CRD may never notice its order."""
    written = {defined_kind(item.value) for item in (*objects, *given) if item.kind == CRD}
    made = {m.id[:2] for rendered in releases.values() for m in rendered.objects}
    groups = {group for group, _ in (*made, *(item.id[:2] for item in objects))}
    makers: dict[tuple[str, str], set[Deployed]] = {}
    for each, rendered in releases.items():
        for crd in rendered.definitions(groups.__contains__):
            makers.setdefault(defined_kind(crd), set()).add(each)

    reported = set(written)
    for item, build in objects.items():
        if (kind := item.id[:2]) in reported:
            continue
        if kind not in makers:
            known = (name for group, name in (*written, *makers) if group == item.group)
            if meant := slip_for(item.kind, sorted(known)):
                message = f"no CRD in view has this kind; did you mean {meant}?"
                yield Result("warning", "api-version-unserved", message, item, "kind")
        elif build.root.flux and all(each.build is build for each in makers[kind]):
            reported.add(kind)
            release = min(str(each.item) for each in makers[kind])
            message = (
                f"its CRD comes with {release}, which the same Kustomization applies. On a new "
                "cluster Flux applies neither; move it to a Kustomization that depends on this one"
            )
            yield Result("warning", "rollout-cycle", message, item, "kind")

    for each, rendered in releases.items():
        own = {kind for kind in makers.keys() - written if makers[kind] == {each}}
        early = rendered.definitions(groups.__contains__, templated=False)
        own -= set(map(defined_kind, early))
        if late := [manifest for manifest in rendered.objects if manifest.id[:2] in own]:
            yield on_release(each, rendered, late, Fault("rollout-cycle", (), _TOGETHER), "warning")

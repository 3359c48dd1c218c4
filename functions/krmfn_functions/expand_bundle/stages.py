"""The stages of an expansion: first cordon the bundle, and only then apply its children."""

from collections.abc import Mapping

from krmfn import Resource, ResourceList, Results
from krmfn.core import annotations
from krmfn.giantswarm import handover, idle
from krmfn.giantswarm.bundles import EXPANDED, HELD, is_expanded
from krmfn.giantswarm.release_name import RELEASE_NAME


def hold(child: Resource) -> None:
    """Annotate a child so that it is not applied, and other functions do not convert it."""
    for key in (HELD, annotations.LOCAL_CONFIG, annotations.SKIP):
        child.annotations[key] = "true"


def is_held(child: Resource) -> bool:
    return HELD in child.annotations


def let_go(child: Resource) -> None:
    for key in (HELD, annotations.LOCAL_CONFIG):
        child.annotations.pop(key, None)
    if not is_expanded(child):
        child.annotations.pop(annotations.SKIP, None)


def retire(bundle: Resource, version: str) -> None:
    """Cordon and annotate a bundle so that nothing upgrades, uninstalls or converts it."""
    handover.cordon(bundle)
    bundle.annotations.update({annotations.SKIP: "true", EXPANDED: version})


def check_cordon_can_work(bundle: Resource, results: Results) -> None:
    if annotation := idle.frozen_by(bundle):
        results.error(
            "the operators ignore it, so a cordon would not take effect and deleting it would "
            f"uninstall all its children; remove the annotation {annotation} first",
            bundle,
            field=("metadata", "annotations", annotation),
            code="handover-refused",
        )


class Cordons:
    def __init__(self, resources: ResourceList) -> None:
        self._charts = handover.LiveCharts(resources)

    def check(self, bundle: Resource, variables: Mapping[str, str], results: Results) -> None:
        """Check that the bundle's live Chart is cordoned, before its children are applied."""
        check_cordon_can_work(bundle, results)
        live = self._charts.of(bundle, bundle.annotations.get(RELEASE_NAME), variables)
        if not live:
            results.warning(
                "assumed that its live Chart carries the cordon, or that it was never installed; "
                "if not, Helm still owns the children. Add the Chart with --given",
                bundle,
                code="cordon-assumed",
            )
        elif not all(map(idle.is_cordoned, live)):
            results.error(
                "its live Chart does not carry the cordon, so Helm could still change or delete "
                "the children; deploy the cordon, and export the Chart again once it shows it",
                bundle,
                code="chart-not-cordoned",
            )

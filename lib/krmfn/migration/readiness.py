"""What git alone says about whether an App may take the next stage."""

from collections.abc import Iterator

from krmfn.giantswarm import app as apps
from krmfn.giantswarm import bundles, handover
from krmfn.migration.plan import Move, Stage
from krmfn.resource_list import ResourceList
from krmfn.results import listed
from krmfn.values.layers import leaves
from krmfn.variables import PLACEHOLDER


def check_bundle(move: Move, resources: ResourceList) -> None:
    if move.stage == Stage.UNTOUCHED and bundles.is_bundle(move.app, resources):
        move.findings.error(
            "it is a bundle, whose chart renders more Apps; as a HelmRelease it would go on doing "
            "so. Take it through the two commits of expand-bundle, and then migrate its children. "
            f"If its chart renders no Apps, annotate it {bundles.APP_TYPE}: app",
            code="bundle-unexpanded",
        )


def check_stage(move: Move, goal: Stage) -> None:
    if move.stage < goal - 1:
        move.findings.error(
            f"it has not been through {Stage(goal - 1).flag}; each stage is a commit of its own, "
            "and is deployed before the next",
            code="stage-skipped",
        )
    if move.stage >= Stage.SUSPENDED and not handover.is_cordoned(move.app):
        move.findings.error(
            "it has a HelmRelease, but the build no longer cordons it; restore its patch, or "
            "remove the HelmRelease if you are backing out",
            code="cordon-missing",
        )


def check_variables(move: Move) -> None:
    root = move.build.root
    if root.flux is None or not (names := sorted(set(_open_variables(move)))):
        return
    if root.unread_variables:
        move.findings.warning(
            f"assumed that {listed(root.unread_variables)} sets {listed(names)}, which could not "
            "be checked; give the ConfigMap with --given, or set the option vars",
            code="variable-unknown",
        )
    else:
        move.findings.error(
            f"it uses {listed(names)}, which Flux Kustomization {root.flux_name} does not set, so "
            "Flux leaves that empty; set it in postBuild, or correct the App",
            code="variable-undefined",
        )


def _open_variables(move: Move) -> Iterator[str]:
    app = move.app
    spec = app.get("spec", {})
    texts = [app.name, app.namespace, app.labels.get(apps.CLUSTER_LABEL, "")]
    texts += (str(value) for _, value in leaves(spec if isinstance(spec, dict) else {}))
    for text in texts:
        for found in PLACEHOLDER.finditer(text):
            if found["name"] not in move.build.root.variables:
                yield found["name"]

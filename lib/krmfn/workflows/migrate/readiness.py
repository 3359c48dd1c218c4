"""Checks that an App can take its next stage, using the objects but not their status."""

from collections.abc import Iterator

from krmfn.core import annotations
from krmfn.core.generated import origin_of
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed
from krmfn.core.variables import SUBSTITUTE_ANNOTATION, has_placeholder, placeholders
from krmfn.flux import kustomization as flux_kustomization
from krmfn.flux.pruning import skipping_switch
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import idle
from krmfn.helm.values.layers import leaves
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.stages import Stage


def check_stage(move: Move, goal: Stage) -> None:
    if move.stage < goal - 1:
        move.findings.error(
            f"it has not been through {Stage(goal - 1).flag}; each stage is a commit of its own, "
            "and is deployed before the next",
            code="stage-skipped",
        )
    if move.stage >= Stage.SUSPENDED and not idle.is_cordoned(move.app):
        move.findings.error(
            "it has a HelmRelease, but the build no longer cordons it; restore its patch, or "
            "remove the HelmRelease if you are backing out",
            code="cordon-missing",
        )
    is_due = goal == Stage.FINISHED and move.stage == Stage.ADOPTED
    if is_due and move.build.by_id[move.release_id].get("spec.suspend"):
        message = "its HelmRelease is suspended in git; resume it, and see it Ready first"
        move.findings.error(message, code="release-not-ready")


def check_reconciled(move: Move) -> None:
    root = move.build.root
    if root.declaration is None:
        return
    if root.declaration.get("spec.suspend"):
        move.findings.warning(
            f"Flux Kustomization {root.flux_name} is suspended; assumed that you resume it before "
            "the next stage, since stages that are applied together can uninstall the release",
            code="not-reconciled",
        )
    if move.stage == Stage.UNTOUCHED and (switch := skipping_switch(move.app, exists=True)):
        move.findings.error(
            f"it has {flux_kustomization.GROUP}/{switch}, so Flux would not apply its cordon, and "
            "what runs may not be what git says; remove that, and deploy the App first",
            code="not-reconciled",
        )


def check_new_objects(move: Move, outside: ResourceList) -> None:
    """Flux takes over an object of the same name, whoever deploys or uses it."""
    if move.stage != Stage.UNTOUCHED:
        return
    origins = {move.release_id: origin_of(move.app)}
    for item in (after for before, after in move.changes if after and not before):
        if item.kind != "Namespace":
            origins[item.id] = item.annotations.get(annotations.ORIGIN, "")
        is_exempt = item.annotations.get(SUBSTITUTE_ANNOTATION) == "disabled"
        if is_exempt and has_placeholder(f"{item.namespace}/{item.name}"):
            move.findings.error(
                f"{origins.get(item.id, item)} holds ${{...}} that Flux must leave alone, but its "
                "copy needs a variable for its name or namespace; move it to the App's namespace",
                code="cross-namespace-reference",
            )
    for identity, origin in origins.items():
        name, namespace = move.real(identity.name), move.real(identity.namespace)
        other = outside.find(identity.kind, name, namespace, group=identity.group)
        if other and move.real(other.annotations.get(annotations.ORIGIN, "")) != move.real(origin):
            move.findings.error(
                f"{other} exists outside this root, and the handover would overwrite it; rename "
                "or remove that first",
                code="name-clash",
            )


def check_variables(move: Move) -> None:
    root = move.build.root
    if root.flux is None or not (names := sorted(set(_unset_variables(move)))):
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


def _unset_variables(move: Move) -> Iterator[str]:
    app = move.app
    spec = app.get("spec", {})
    texts = [app.name, app.namespace, app.labels.get(apps.CLUSTER_LABEL, "")]
    texts += (str(value) for _, value in leaves(spec if isinstance(spec, dict) else {}))
    for text in texts:
        for found in placeholders(move.real(text)):
            names = (each.name for each in found.with_nested())
            yield from (name for name in names if name not in move.build.root.variables)

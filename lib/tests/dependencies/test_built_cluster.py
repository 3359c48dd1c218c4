"""The order of one cluster's built objects, which the commands read and never edit."""

import pytest

from krmfn import Resource, ResourceList
from krmfn.core.results import Results
from krmfn.releases.installers import report_passed_over
from krmfn.rollout.deadlocks import check_order
from krmfn.rollout.options import RolloutOptions
from krmfn.rollout.outline import outline
from krmfn.rollout.plan import Plan, Records
from krmfn.testing import run
from krmfn_functions.resolve_bindings.function import resolve_bindings
from support.dependencies import obj
from support.files import documents

FLUX, HELM = "kustomize.toolkit.fluxcd.io/v1", "helm.toolkit.fluxcd.io/v2"


def flux(name, *after, kind="Kustomization", namespace="flux-system", notes=None, **spec):
    spec["dependsOn"] = [{"name": one} for one in after]
    version = FLUX if kind == "Kustomization" else HELM
    return Resource.from_value(obj(version, kind, name, namespace, notes, spec=spec))


def findings(*objects, **parents):
    named, results = {item.name: item for item in objects}, Results()
    check_order(objects, {named[a]: named[b] for a, b in parents.items()}, results)
    return list(results)


def test_a_loop_of_depends_on_is_an_error_at_one_of_its_entries():
    (found,) = findings(flux("a", "ok", "b"), flux("b", "ok", "a"), flux("ok"))
    assert (found.severity, found.code, found.field) == (
        "error",
        "rollout-cycle",
        "spec.dependsOn[1]",
    )
    assert {found.item.name, found.related[0].name} == {"a", "b"}


CHECK = {"apiVersion": FLUX, "kind": "Kustomization", "name": "b", "namespace": "flux-system"}


@pytest.mark.parametrize(
    ("objects", "parents", "hangs"),
    [
        ([flux("a", wait=True), flux("b", "a")], {"b": "a"}, True),
        ([flux("a"), flux("b", "a")], {"b": "a"}, False),
        ([flux("a", healthChecks=[CHECK]), flux("b", "a")], {}, True),
        ([flux("a", "b"), flux("b")], {"b": "a"}, True),
        ([flux("a", wait=True), flux("b")], {"a": "a", "b": "a"}, False),
        ([flux("a"), flux("b")], {"a": "b", "b": "a"}, False),
    ],
)
def test_a_loop_through_what_a_kustomization_applies_is_a_warning(objects, parents, hangs):
    found = [(one.severity, one.code) for one in findings(*objects, **parents)]
    assert found == [("warning", "rollout-cycle")] * hangs


def test_a_plan_takes_the_parents_that_it_is_told_and_edits_nothing():
    record = {"krmfn.dev/ordered": "- spec.dependsOn: {added: [{name: a}]}\n"}
    a, b = flux("a"), flux("b", "a", notes=record)
    release = flux("web", kind="HelmRelease")
    resources, before = ResourceList([a, b, release]), b.text
    plan = Plan(resources, RolloutOptions(), Records.of(resources), applied_by={a: a, release: b})
    nodes = {node.id: node for node in outline(plan, every_object=False).nodes}
    assert (nodes[str(release)].parent, nodes[str(b)].wave, b.text) == (str(b), 2, before)


def test_what_flux_and_an_artifact_generator_provide_is_never_unmet():
    made = {"artifacts": [{"name": "shop"}]}
    objects = [
        obj(
            "source.extensions.fluxcd.io/v1beta1",
            "ArtifactGenerator",
            "g",
            "flux-system",
            spec=made,
        ),
        *(
            flux(n, sourceRef={"kind": "ExternalArtifact", "name": n}).text
            for n in ("shop", "typo")
        ),
    ]
    (found,) = run(resolve_bindings, documents(*objects)).results
    assert (found.code, found.item.name) == ("implicit-unmet", "typo")


def test_argo_cds_releases_are_named_once():
    results = Results()
    report_passed_over([flux("a")], results)
    kinds = ("Application", "ApplicationSet", "AppProject")
    report_passed_over(
        [Resource.from_value(obj("argoproj.io/v1alpha1", k, "x")) for k in kinds], results
    )
    assert [(one.code, len(one.related)) for one in results] == [("argocd-passed-over", 2)]

"""The findings that no larger test is about."""

import pytest

from krmfn.core import annotations
from krmfn.core.registry import load_function
from krmfn.testing import run
from support.apps import (
    CLUSTER,
    app,
    catalog,
    config_map,
    convert,
    edited,
    helm_release,
    local_app,
    ref,
    rerun,
    secret,
)
from support.files import documents, resource_list

HASHED = {annotations.NEEDS_HASH: "enabled"}
CORDON = {f"chart-operator.giantswarm.io/cordon-{part}": "mine" for part in ("reason", "until")}
BOTH = {"configMap": ref("own"), "secret": ref("own")}
TENANT = local_app(namespace="org-a")


@pytest.mark.parametrize(
    ("objects", "severity", "code"),
    [
        ([app(annotations=CORDON)], "warning", "already-cordoned"),
        (
            [app(annotations={"app-operator.giantswarm.io/depends-on": "c1-a, c1-b"})],
            "warning",
            "dependency-padded",
        ),
        (
            [app(userConfig=BOTH), config_map("own", annotations=HASHED), secret("own")],
            "error",
            "hashed-name-ambiguous",
        ),
        (
            [app(userConfig={"configMap": ref("own")}), config_map("own", annotations=HASHED)],
            "warning",
            "hashed-name",
        ),
        (
            [app(kubeConfig={"inCluster": False, "secret": ref("unseen")})],
            "warning",
            "kubeconfig-assumed",
        ),
        ([TENANT], "warning", "service-account-assumed"),
        ([TENANT], "warning", "tenancy-policy"),
        ([], "info", "no-apps"),
    ],
)
def test_a_finding_is_given_only_with_its_cause(objects, severity, code):
    assert code in convert(*objects).codes(severity)
    assert code not in convert(app()).codes()


def test_values_that_differ_only_once_substituted_cannot_be_repaired():
    objects = app(userConfig=BOTH), config_map("own", "k: x\n"), secret("own", "k: ${map}\n")
    assert convert(*objects, vars={"map": "{a: 1}"}).codes("error") == ["values-differ"]


def test_an_app_that_another_pipeline_converted_is_left_to_it():
    def from_the_parent(release):
        release.annotations[annotations.PIPELINE] = ".."

    text = edited(convert(app(), apps="local"), "HelmRelease", from_the_parent)
    again = rerun(text, apps="local", interval="1h")
    assert "converted-elsewhere" in again.codes("info")
    assert again.item("HelmRelease").get("spec.interval") == "5m"


def test_a_generator_says_that_it_cannot_see_a_renaming():
    generator = app(annotations={annotations.FUNCTION: "exec: {path: any}"})
    text = resource_list(catalog(), *CLUSTER, config=generator)
    assert "generator-assumed" in rerun(text).codes("warning")


def test_a_release_without_a_label_or_a_source_has_no_known_catalog():
    outcome = run(load_function("inject-catalog-config"), documents(helm_release(), catalog()))
    assert outcome.codes("warning") == ["catalog-unknown"]

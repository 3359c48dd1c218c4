"""Every rule has its cases and its row, and no input breaks the function."""

import random
import re

import pytest

from krmfn import ResourceList
from krmfn.core.directory import read_objects
from krmfn.testing import golden_cases, run
from krmfn.yaml.path import Every, children
from krmfn_functions.validate_app.codes import CODES
from krmfn_functions.validate_app.function import validate_app
from support.files import documents, write
from support.functions import FOLDERS
from support.hosts import ROOT
from support.validation import helm_release

CASES = ROOT / "testdata" / "validate-app"
APP = (CASES / "app-removed" / "fails" / "given.yaml").read_text().partition("---")[0]


def codes_in(case):
    results = case / "results.txt"
    return re.findall(r"^(\w+) ([a-z-]+):", results.read_text() if results.exists() else "", re.M)


@pytest.mark.parametrize("code", CODES)
def test_each_rule_has_a_failing_and_a_passing_case(code):
    assert code in [found for _, found in codes_in(CASES / code / "fails")]
    passing = CASES / code / "passes"
    assert (passing / "expected.yaml").read_bytes() == (passing / "input.yaml").read_bytes()
    assert set(codes_in(passing)) <= {("info", "schema-missing")} - {("info", code)}


def test_the_page_and_the_source_have_exactly_these_codes():
    folder = FOLDERS["validate-app"]
    rows = re.findall(
        r"^\| `([a-z-]+)` \| (?:error|warning|info|unseen) ",
        (folder / "README.md").read_text(),
        re.M,
    )
    assert sorted(rows) == sorted(CODES)
    source = "".join(file.read_text() for file in folder.glob("*.py"))
    assert set(re.findall(r'code="([a-z-]+)"', source)) <= set(CODES)


def fields_of(value, at=()):
    for step in children(value, Every()):
        yield (*at, step)
        yield from fields_of(value[step], (*at, step))


def test_any_field_may_hold_anything():
    """Run directly, so that an exception is not turned into a result."""
    chance = random.Random(1)
    for case in golden_cases(CASES) * 8:
        items = read_objects([case / "input.yaml"])
        given = read_objects(case.glob("given.yaml"))
        victim = chance.choice(items + given)
        if not victim.is_encrypted:
            junk = chance.choice([None, 7, True, "", "${x}", [], [None], ["a"], {}, {"a": [1]}])
            victim.set(chance.choice(list(fields_of(victim.value))), junk)
        before = [item.text for item in items]
        resources = ResourceList(items, given=given)
        validate_app.run(resources, configs=read_objects(case.glob("config.yaml")))
        assert [item.text for item in resources] == before


def test_one_broken_release_does_not_hide_the_others():
    stdin = documents(
        helm_release("a", valuesFrom="x"),
        helm_release("b") | {"apiVersion": "helm.toolkit.fluxcd.io/v2beta1"},
    )
    assert run(validate_app, stdin).codes("error") == ["invalid-object", "api-version-removed"]


def test_a_faulty_field_does_not_hide_the_admission_rules():
    app = APP.replace("0.0.0", "7.0.0") + "  extraConfigs: [{name: a, namespace: b, priority: 0}]\n"
    assert run(validate_app, app).codes("error") == ["invalid-object", "operator-version-invalid"]


def test_ignore_takes_a_comma_list_and_refuses_a_typo():
    stdin = documents(helm_release())
    assert run(validate_app, stdin, {"ignore": "source-missing,schema-missing"}).codes() == []
    assert (
        "did you mean 'source-missing'?"
        in run(validate_app, stdin, {"ignore": "source-mising"}).stderr
    )


def test_an_annotation_stands_in_for_the_cluster_label():
    app = (CASES / "cluster-unknown" / "fails" / "input.yaml").read_text()
    noted = app.replace("metadata:\n", "metadata:\n  annotations: {krmfn.dev/cluster: c1}\n")
    assert run(validate_app, noted).codes("error") == []


def test_placeholders_in_names_are_not_judged_until_vars_settle_them():
    app = APP.replace("namespace: giantswarm", "namespace: org-${org}").replace(
        "namespace: web", "namespace: org-acme"
    )
    assert run(validate_app, app).codes("error") == []
    assert run(validate_app, app, {"vars": {"org": "acme"}}).codes("error") == []
    assert run(validate_app, app, {"vars": {"org": "other"}}).codes("error") == [
        "target-namespace-forbidden"
    ]


def applied_by(name, owner):
    labels = (
        f"  labels:\n    kustomize.toolkit.fluxcd.io/name: {owner}\n" if owner else "  labels:\n"
    )
    return APP.replace("  labels:\n", labels).replace("  name: web\n", f"  name: {name}\n", 1)


@pytest.mark.parametrize(
    ("export", "severities"),
    [
        ([("kept", "ours"), ("gone", "ours")], ["error"]),
        ([("kept", "ours"), ("gone", "theirs")], []),
        ([("kept", "ours"), ("gone", None)], []),
        ([("gone", "unknown")], ["warning"]),
        ([("gone", None)], ["error"]),
    ],
)
def test_only_this_packages_apps_can_be_removed(export, severities, tmp_path):
    write(tmp_path, {"export.yaml": documents(*(applied_by(*entry) for entry in export))})
    results = run(validate_app, applied_by("kept", None), given=[tmp_path]).results
    assert [result.severity for result in results if result.code == "app-removed"] == severities


def test_a_cordon_must_have_reached_the_live_chart(tmp_path):
    case = CASES / "app-removed" / "passes"
    chart = "apiVersion: application.giantswarm.io/v1alpha1\nkind: Chart\nmetadata: {name: web}\n"
    given = [case / "given.yaml", write(tmp_path, {"chart.yaml": chart})]
    assert run(validate_app, (case / "input.yaml").read_text(), given=given).codes("error") == [
        "app-removed"
    ]


@pytest.mark.parametrize(
    ("strategy", "errors"), [("Reinstall", ["identity-changed"]), ("InPlaceUpdate", [])]
)
def test_a_chart_may_be_renamed_in_place(strategy, errors, tmp_path):
    release = helm_release(upgrade={"chartNameChangeStrategy": strategy})
    write(tmp_path, {"earlier.yaml": release})
    release["spec"]["chart"]["spec"]["chart"] = "web-app"
    assert run(validate_app, documents(release), given=[tmp_path]).codes("error") == errors


def test_an_object_may_be_in_two_folders_but_not_twice_in_one(tmp_path):
    def errors(*files):
        folder = write(tmp_path / str(len(list(tmp_path.iterdir()))), dict.fromkeys(files, APP))
        resources = ResourceList(read_objects([folder]))
        validate_app.run(resources)
        return [result.code for result in resources.results if result.severity == "error"]

    assert errors("dev/app.yaml", "prod/app.yaml") == []
    assert errors("one.yaml", "two.yaml") == ["release-duplicate"]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("kind: App", "kind: APP"),
        ("kind: App", "kind: Apps"),
        ("application.giantswarm", "applications.giantswarm"),
    ],
)
def test_a_misspelled_type_is_not_passed_over(right, wrong):
    outcome = run(validate_app, APP.replace(right, wrong))
    assert "did you mean App of application.giantswarm.io?" in outcome.stderr


def test_other_products_apps_are_left_alone():
    assert (
        run(validate_app, APP.replace("application.giantswarm.io", "kappctrl.k14s.io")).codes()
        == []
    )


@pytest.mark.parametrize(
    ("held", "codes"), [({}, []), ({"krmfn.dev/held-by": "rollout"}, ["source-missing"])]
)
def test_a_local_config_release_is_checked_if_it_is_only_held_back(held, codes):
    release = helm_release()
    release["metadata"]["annotations"] = {"config.kubernetes.io/local-config": "true"} | held
    assert run(validate_app, documents(release)).codes("warning") == codes


def test_a_local_app_is_checked_though_its_helm_release_is_only_given():
    local = APP.replace(
        "metadata:\n", "metadata:\n  annotations: {config.kubernetes.io/local-config: 'true'}\n"
    )
    given = [CASES / "app-removed" / "passes" / "input.yaml"]
    outcome = run(
        validate_app,
        local.replace("1.0.0", "latest"),
        {"ignore": "catalog-missing,schema-missing"},
        given=given,
    )
    assert outcome.codes() == ["version-floating"]

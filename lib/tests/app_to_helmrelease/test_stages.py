"""What becomes of the App, over several runs."""

import pytest

from support.apps import (
    CLUSTER,
    LOCAL,
    app,
    catalog,
    config_map,
    convert,
    edited,
    helm_release,
    layer_names,
    ref,
    rerun,
    thing,
    without,
)
from support.conversion import warnings
from support.files import documents

CORDON = {f"chart-operator.giantswarm.io/cordon-{part}": "x" for part in ("reason", "until")}
PROTECTED = {
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
    "cli-utils.sigs.k8s.io/on-remove": "keep",
    "argocd.argoproj.io/sync-options": "Prune=false",
}
WITH_COPY = [
    app(),
    catalog(configMap=ref("shared", "x")),
    config_map("shared", namespace="x", annotations=LOCAL),
]


def generated(outcome):
    return [item for item in outcome.items if "krmfn.dev/generated-by" in item.annotations]


def chart(annotations, name="web", of="c1-web"):
    annotations = annotations | LOCAL | {"chart-operator.giantswarm.io/app-name": of}
    return thing(
        "application.giantswarm.io/v1alpha1", "Chart", name, "giantswarm", annotations=annotations
    )


def test_the_three_stages():
    first = convert(*WITH_COPY)
    assert CORDON.keys() <= first.item("App").annotations.keys()
    assert first.item("HelmRelease").get("spec.suspend") is True
    assert [item.kind for item in generated(first)] == ["OCIRepository", "HelmRelease", "ConfigMap"]
    for item in (first.item("App"), *generated(first)):
        assert PROTECTED.items() <= item.annotations.items()
    assert "adopt: true" in first.stderr

    second = rerun(first.stdout, adopt=True)
    resumed = first.stdout.replace("  suspend: true\n", "").replace(
        "handover: suspended", "handover: adopted"
    )
    assert second.stdout == resumed
    assert "delete its App" in second.stderr
    assert rerun(second.stdout).stdout == second.stdout

    third = without(second, "App")
    assert rerun(third).stdout == third


def test_a_rerun_keeps_the_users_edits():
    def change(release):
        release.set("spec.interval", "1h")
        release.delete("spec.maxHistory")

    mine = edited(convert(app()), "HelmRelease", change)
    assert rerun(mine, wait=True).stdout == mine
    adopted = rerun(mine, adopt=True)
    assert adopted.item("HelmRelease").get("spec.interval") == "1h"
    paused = edited(adopted, "HelmRelease", lambda release: release.set("spec.suspend", True))
    assert rerun(paused, adopt=True).stdout == paused


def test_a_rerun_needs_no_catalog_and_says_so():
    outcome = rerun(without(convert(app()), "Catalog"), adopt=True)
    assert not outcome.item("HelmRelease").has("spec.suspend")
    assert warnings(outcome) == ["release-unchecked"]


@pytest.mark.parametrize(
    ("field", "value"), [("spec.version", "2.0.0"), ("spec.userConfig.configMap", ref("new"))]
)
def test_an_app_that_changes_after_stage_one_is_a_warning(field, value):
    changed = edited(convert(app()), "App", lambda item: item.set(field, value))
    outcome = rerun(changed)
    assert outcome.stdout == changed
    assert "release-differs" in warnings(outcome)


@pytest.mark.parametrize("mode", ["handover", "local"])
@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("spec.namespace", "b"),
        ("spec.name", "b"),
        (("metadata", "annotations", "krmfn.dev/release-name"), "b"),
    ],
)
def test_a_change_that_would_uninstall_is_an_error(mode, field, value):
    changed = edited(convert(app(), apps=mode), "App", lambda item: item.set(field, value))
    assert set(rerun(changed, apps=mode).codes("error")) == {"identity-changed"}
    assert rerun(changed, apps=mode, unconvertible="keep").stdout == changed


def test_a_hand_written_release_is_never_overwritten():
    theirs = helm_release(
        "c1-web", releaseName="web", targetNamespace="web", storageNamespace="web"
    )
    assert "name-clash" in convert(app(), theirs).codes("error")


@pytest.mark.parametrize(
    ("live", "errors"),
    [
        (chart(CORDON), []),
        (chart({}), ["chart-not-cordoned"]),
        (chart({"chart-operator.giantswarm.io/cordon-until": "x"}), ["chart-not-cordoned"]),
        (chart({}, of="c2-web"), []),
        (chart(CORDON, name="c1-web"), ["release-name-unknown"]),
    ],
)
def test_adoption_is_checked_against_the_live_chart(live, errors):
    assert rerun(documents(convert(app()).stdout, live), adopt=True).codes("error") == errors


def test_adopting_in_the_first_run_states_its_assumption():
    assert warnings(convert(app(), adopt=True)) == ["cordon-assumed"]


@pytest.mark.parametrize(
    "item",
    [
        app(chart="chart-operator"),
        app(annotations={"app-operator.giantswarm.io/paused": "true"}),
        app(annotations={"chart-operator.giantswarm.io/paused": "true"}),
        app(annotations={"cluster.x-k8s.io/paused": "true"}),
        app(annotations={"app-operator.giantswarm.io/cordon-until": "2020-01-01T00:00:00Z"}),
    ],
)
def test_an_app_that_a_cordon_would_not_protect_is_refused(item):
    assert convert(item).codes("error") == ["handover-refused"]
    is_frozen = "annotations" in item["metadata"]
    assert convert(item, apps="remove").item("HelmRelease").has("spec.suspend") == is_frozen


def test_other_argo_options_stay():
    item = app(annotations={"argocd.argoproj.io/sync-options": "Replace=true, Prune=true"})
    assert (
        convert(item).item("App").annotations["argocd.argoproj.io/sync-options"]
        == "Replace=true,Prune=false"
    )


def test_local_objects_follow_the_app_and_go_with_it():
    first = convert(*WITH_COPY, apps="local")
    assert first.item("App").is_local_config
    assert warnings(first) == ["app-pruned"]
    assert not first.item("HelmRelease").has("spec.suspend")

    newer = rerun(
        first.stdout.replace("version: 1.2.3", "version: 1.3.0").replace("a: 1", "a: 2", 1),
        apps="local",
        source="helm",
    )
    assert [item.kind for item in generated(newer)] == [
        "HelmRepository",
        "HelmRelease",
        "ConfigMap",
    ]
    assert newer.item("HelmRelease").get("spec.chart.spec.version") == "1.3.0"
    assert not newer.item("HelmRelease").has("spec.chartRef")

    gone = rerun(without(first, "App"), apps="local")
    assert generated(gone) == []
    assert warnings(gone) == ["release-removed"]


def test_a_local_copy_follows_its_source():
    first = convert(*WITH_COPY, apps="local")
    changed = edited(first, "ConfigMap", lambda item: item.set("data.values", "a: 2\n"), "shared")
    assert generated(rerun(changed, apps="local"))[-1].get("data.values") == "a: 2\n"


def test_other_functions_edits_to_a_local_release_survive():
    def change(release):
        release.insert("spec.valuesFrom", 0, {"kind": "ConfigMap", "name": "theirs"})
        release.set("spec.dependsOn", [{"name": "theirs"}])

    theirs = edited(convert(app(), apps="local"), "HelmRelease", change)
    assert rerun(theirs, apps="local").stdout == theirs
    release = rerun(theirs, apps="local", clusterValues=False).item("HelmRelease")
    assert layer_names(release) == ["theirs"]


def test_skipping_a_local_app_does_not_uninstall_it():
    skipped = edited(
        convert(*WITH_COPY, apps="local"),
        "App",
        lambda item: item.annotations.update({"krmfn.dev/skip": "true"}),
    )
    assert rerun(skipped, apps="local").stdout == skipped


def test_removed_apps_leave_objects_that_stay():
    first = convert(*WITH_COPY, apps="remove")
    assert "kind: App\n" not in first.stdout
    assert warnings(first) == ["app-pruned"]
    assert rerun(first.stdout, apps="local").stdout == first.stdout


@pytest.mark.parametrize("mode", ["local", "remove"])
def test_another_mode_cannot_skip_the_second_stage(mode):
    first = convert(app()).stdout
    assert rerun(first, apps=mode).codes("error") == ["handover-unfinished"]
    assert not rerun(first, apps=mode, adopt=True).item("HelmRelease").has("spec.suspend")


def test_a_running_local_release_is_not_suspended_by_a_handover():
    outcome = rerun(convert(*WITH_COPY, apps="local").stdout)
    assert not outcome.item("HelmRelease").has("spec.suspend")
    assert len(generated(rerun(without(outcome, "App")))) == 3


def test_a_release_whose_app_went_too_early_can_still_be_resumed():
    orphaned = without(convert(app()), "App")
    assert warnings(rerun(orphaned)) == ["handover-unfinished"]
    assert not rerun(orphaned, adopt=True).item("HelmRelease").has("spec.suspend")


def test_a_new_release_does_not_get_an_outdated_copy():
    changed = edited(
        convert(*WITH_COPY), "ConfigMap", lambda item: item.set("data.values", "a: 2\n"), "shared"
    )
    outcome = rerun(documents(changed, app("c1-new")))
    assert [(r.code, r.item.name) for r in outcome.results if r.severity == "error"] == [
        ("copy-outdated", "c1-new")
    ]


def test_the_image_policy_marker_follows_the_version():
    marker = '{"$imagepolicy": "org-a:web:tag"}'
    text = documents(app(), catalog(), *CLUSTER).replace("1.2.3", f"1.2.3 # {marker}")
    assert rerun(text).item("OCIRepository").comment("spec.ref.tag") == marker
    assert (
        rerun(text, source="helm").item("HelmRelease").comment("spec.chart.spec.version") == marker
    )
    unmarked = rerun(text, apps="local").stdout.replace(f" # {marker}", "", 1)
    assert marker not in rerun(unmarked, apps="local").stdout


def test_a_copy_that_is_deleted_is_made_afresh():
    first = convert(*WITH_COPY)
    rest = documents(*(item.text for item in first.items if not item.name.startswith("x-")))
    assert generated(rerun(rest.replace("a: 1", "a: 2")))[0].get("data.values") == "a: 2\n"


def test_the_live_chart_is_checked_even_once_the_app_has_left_git():
    orphaned = without(convert(app()), "App")
    assert rerun(documents(orphaned, chart({})), adopt=True).codes("error") == [
        "chart-not-cordoned"
    ]


def test_a_cordon_that_may_not_arrive_does_not_count():
    paused = app(annotations=CORDON | {"app-operator.giantswarm.io/paused": "true"})
    assert "app-pruned" in warnings(convert(paused, apps="remove"))
    assert warnings(convert(app(annotations=LOCAL))) == ["cordon-assumed"]


@pytest.mark.parametrize("mode", ["handover", "local"])
def test_a_release_never_moves_to_the_management_cluster(mode):
    first = convert(app("web"), apps=mode)
    moved = edited(first, "App", lambda item: item.set("spec.kubeConfig.inCluster", True))
    assert rerun(moved, apps=mode).codes("error") == ["identity-changed"]


def test_another_kubeconfig_after_stage_one_is_a_warning():
    moved = edited(
        convert(app()), "App", lambda item: item.set("spec.kubeConfig.secret", ref("other"))
    )
    assert "release-differs" in warnings(rerun(moved, adopt=True))

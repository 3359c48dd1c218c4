"""Which Apps may take a stage, and the command line."""

import pytest

from krmfn.yaml import dump
from support.files import contents, documents, objects_in, write
from support.hosts import call
from support.repositories import (
    PRUNE,
    app,
    catalog,
    chart,
    config_map,
    flux,
    given,
    hand_over,
    krmfn,
    live_app,
    local_app,
    migrate,
    thing,
    user_config,
)


def needing(name, *others):
    return app(
        name,
        annotations={
            "app-operator.giantswarm.io/depends-on": ",".join(f"c1-{other}" for other in others)
        },
    )


def repository(folder, *objects):
    return write(folder, {"apps.yaml": documents(*(objects or [app()]))})


def live_release(ready="True", generation=2, **spec):
    identity = {
        "releaseName": "dns",
        "targetNamespace": "kube-system",
        "storageNamespace": "kube-system",
        "kubeConfig": {"secretRef": {"name": "c1-kubeconfig"}},
    }
    status = {
        "observedGeneration": 2,
        "conditions": [{"type": "Ready", "status": ready, "reason": "Because"}],
    }
    release = thing(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "c1-dns",
        "org-acme",
        spec=identity | spec,
        status=status,
    )
    release["metadata"]["generation"] = generation
    return release


def test_the_plan_gives_each_status_with_its_reason(tmp_path):
    ready = local_app(userConfig=user_config("own", "giantswarm"))
    repository(
        tmp_path,
        ready,
        config_map("own", namespace="giantswarm"),
        catalog(),
        app("mesh"),
        app("vault", version=""),
    )
    outcome = migrate(tmp_path)
    assert outcome.statuses == {"dns": "ready", "c1-mesh": "assumed", "c1-vault": "blocked"}
    assert list(outcome.json["apps"][0]) == [
        "root",
        "namespace",
        "name",
        "status",
        "findings",
        "stage",
    ]
    text = krmfn("migrate", tmp_path, "--verbose")
    assert (text.exit_code, text.stderr) == (1, "")
    assert "  org-acme/c1-vault: blocked\n      - spec.version: the version is empty" in text.stdout
    assert "3 Apps in 1 root: 1 ready, 1 ready with assumptions, 1 blocked." in text.stdout
    assert migrate(tmp_path, "--only", "giantswarm/dns").exit_code == 0


@pytest.mark.parametrize(
    ("written", "code"),
    [
        (local_app("security-bundle"), "bundle-unexpanded"),
        (app("chart-operator"), "handover-refused"),
        (app(annotations={"app-operator.giantswarm.io/paused": "true"}), "handover-refused"),
        (
            app(annotations={"chart-operator.giantswarm.io/app-namespace": "other"}),
            "app-namespace-mismatch",
        ),
        (app(labelled=False), "cluster-unknown"),
        (app() | {"spec": {"version": "1.0.0"}}, "partial-app"),
        (app() | {"spec": None}, "partial-app"),
        (app(version=1.1), "invalid-object"),
    ],
)
def test_what_cannot_be_handed_over_safely_is_blocked(tmp_path, written, code):
    outcome = migrate(repository(tmp_path, written), "--write")
    assert code in outcome.errors[written["metadata"]["name"]]
    assert outcome.json["files"] == []


def test_a_blocked_app_holds_back_its_dependants_in_any_root_of_the_cluster(tmp_path):
    write(tmp_path, {
        "flux.yaml": documents(flux("a", "./a"), flux("b", "./b")),
        "a/apps.yaml": documents(app("cni", version=""), app("certs")),
        "b/apps.yaml": documents(needing("mesh", "dns"), needing("dns", "cni", "certs"), needing("vault", "certs")),
    })  # fmt: skip
    outcome = migrate(tmp_path, "--write")
    assert outcome.errors == {
        "c1-cni": ["version-missing"],
        "c1-dns": ["dependency-blocked"],
        "c1-mesh": ["dependency-blocked"],
    }
    assert "c1-cni, which is blocked" in outcome.said("dependency-blocked", "c1-dns")[0]
    assert "needed by c1-dns," in outcome.said("dependant-remains", "c1-certs")[0]
    assert outcome.said("dependency-not-converted", "c1-vault") == []
    assert migrate(tmp_path, "--adopt", "--confirmed", "--only", "c1-vault").errors == {
        "c1-vault": ["dependency-blocked"]
    }


def test_loops_and_dependencies_that_stay_apps_elsewhere_block(tmp_path):
    repository(
        tmp_path,
        needing("a", "b"),
        needing("b", "a"),
        needing("dns", "cni"),
        needing("mesh", "unknown"),
    )
    outcome = migrate(tmp_path, *given(tmp_path, live_app(app("cni"))))
    assert outcome.errors == {
        "c1-a": ["dependency-cycle"],
        "c1-b": ["dependency-cycle"],
        "c1-dns": ["dependency-blocked"],
    }
    assert outcome.said("dependency-not-converted", "c1-mesh")


@pytest.mark.parametrize(
    ("others", "spec", "arguments", "is_assumed"),
    [
        ([app("mesh")], {}, [], True),
        ([], {"config": user_config("c1-cluster-values")}, [], True),
        ([app("mesh", "c2")], {}, ["--cluster", "c1"], False),
    ],
)
def test_the_cluster_is_worked_out(tmp_path, others, spec, arguments, is_assumed):
    outcome = migrate(
        repository(tmp_path, app(labelled=False, **spec), *others), "--write", *arguments
    )
    assert bool(outcome.said("cluster-assumed", "c1-dns")) == is_assumed
    assert "releaseName: dns\n" in contents(tmp_path)["c1-dns.helmrelease.yaml"]
    assert "krmfn.dev/cluster" not in str(contents(tmp_path))


def test_the_cluster_is_not_guessed_among_several(tmp_path):
    repository(tmp_path, app(labelled=False), app("a", "c1"), app("b", "c2"))
    assert migrate(tmp_path).errors == {"c1-dns": ["cluster-unknown"]}


def test_the_live_app_settles_admission_without_writing_variable_values(tmp_path):
    write(tmp_path, {
        "flux.yaml": flux("apps", "./apps", {"id": "c1", "organization": "acme"}),
        "apps/app.yaml": app("dns", "${id}", "org-${organization}", labelled=False),
    })  # fmt: skip
    patch = {"name": "psp-removal-patch-dns", "namespace": "org-acme", "priority": 150}
    live = given(tmp_path, live_app(app(extraConfigs=[patch])), config_map(patch["name"]))
    outcome = migrate(tmp_path, "--write", *live)
    assert (outcome.errors, outcome.said("cluster-assumed", "c1-dns")) == ({}, [])
    assert outcome.said("psp-patch-unmanaged", "c1-dns")
    text = contents(tmp_path)["apps/dns.helmrelease.yaml"]
    assert "name: psp-removal-patch-dns\n" in text
    assert [word for word in ("c1", "acme", "cluster-values") if word in text] == []


def snapshot(*api_versions):
    return thing(
        "krmfn.dev/v1alpha1",
        "Snapshot",
        "snapshot",
        spec={"kinds": ["App"], "apiVersions": list(api_versions)},
    )


@pytest.mark.parametrize(
    ("live", "code"),
    [
        ([live_app(app(), version="v1.0.0"), snapshot()], None),
        ([live_app(app(), status="failed")], "app-not-deployed"),
        ([live_app(app(), version="0.9.0")], "app-not-deployed"),
        (
            [live_app(app(annotations={"app-operator.giantswarm.io/paused": "true"}))],
            "app-not-deployed",
        ),
        ([snapshot()], "app-not-deployed"),
        ([live_app(app()), snapshot("v1")], "flux-missing"),
    ],
)
def test_the_first_stage_needs_an_app_that_is_deployed_at_its_version(tmp_path, live, code):
    assert migrate(repository(tmp_path), *given(tmp_path, *live)).errors == (
        {"c1-dns": [code]} if code else {}
    )


def test_a_snapshot_speaks_for_only_one_of_two_namesakes(tmp_path):
    write(tmp_path, {"prod/app.yaml": app(), "test/app.yaml": app()})
    live = given(tmp_path, live_app(app()))
    assert migrate(tmp_path, *live).errors == {"c1-dns": ["evidence-ambiguous"]}
    assert migrate(tmp_path, *live, "--root", "./prod/").errors == {}


@pytest.mark.parametrize(
    ("flags", "live", "code"),
    [
        (["--adopt"], [chart()], None),
        (["--adopt"], [], "evidence-missing"),
        (["--adopt"], [chart(owner="c2-dns")], "evidence-missing"),
        (["--adopt", "--confirmed"], [chart(cordoned=False)], "chart-not-cordoned"),
        (["--finish"], [chart(), live_release()], None),
        (["--finish"], [chart()], "evidence-missing"),
        (["--finish"], [live_release()], "evidence-missing"),
        (["--finish", "--confirmed"], [chart(cordoned=False)], "chart-not-cordoned"),
        (["--finish", "--confirmed"], [live_release(ready="False")], "release-not-ready"),
        (["--finish"], [chart(), live_release(suspend=True)], "release-not-ready"),
        (["--finish"], [chart(), live_release(generation=3)], "release-not-ready"),
    ],
)
def test_later_stages_need_evidence(tmp_path, flags, live, code):
    migrate(repository(tmp_path), "--write")
    if "--finish" in flags:
        migrate(tmp_path, "--adopt", "--confirmed")
    outcome = migrate(tmp_path, *flags, *given(tmp_path, *live))
    assert outcome.errors == ({"c1-dns": [code]} if code else {})
    assert bool(outcome.json["files"]) == (code is None)


def test_one_clusters_snapshot_does_not_adopt_files_that_two_clusters_deploy(tmp_path):
    write(
        tmp_path,
        {
            "eu/flux.yaml": flux("apps", "./apps"),
            "us/flux.yaml": flux("apps", "./apps"),
            "apps/app.yaml": app(),
        },
    )
    assert migrate(tmp_path, "--write").errors == {}
    live = given(tmp_path, chart())
    assert migrate(tmp_path, "--adopt", *live).errors == {"c1-dns": ["evidence-missing"]}
    assert migrate(tmp_path, "--adopt", "--confirmed", *live).errors == {}


def test_no_stage_is_skipped_and_the_cordon_must_stay(tmp_path):
    repository(tmp_path)
    assert migrate(tmp_path, "--adopt", "--confirmed").errors == {"c1-dns": ["stage-skipped"]}
    migrate(tmp_path, "--write")
    assert migrate(tmp_path, "--finish", "--confirmed").errors == {"c1-dns": ["stage-skipped"]}
    repository(tmp_path)
    assert migrate(tmp_path, "--adopt", "--confirmed").errors == {"c1-dns": ["cordon-missing"]}


def test_two_stages_in_one_commit_are_warned_about(tmp_path):
    call("git", "init", repository(tmp_path))
    migrate(tmp_path, "--write")
    assert migrate(tmp_path, "--adopt", "--confirmed").said("stage-uncommitted")
    call("git", "add", "--all", cwd=tmp_path)
    call(
        "git",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
        "commit",
        "--message=Adopt",
        cwd=tmp_path,
    )
    assert migrate(tmp_path, "--finish", "--confirmed").said("stage-uncommitted") == []


def test_a_skipped_app_is_left_alone(tmp_path):
    outcome = hand_over(
        repository(tmp_path, app(), app("mesh", annotations={"krmfn.dev/skip": "true"}))
    )
    assert list(outcome.statuses) == ["c1-dns"]
    assert contents(tmp_path)["apps.yaml"].lstrip("-\n") == dump(
        app("mesh", annotations={"krmfn.dev/skip": "true"})
    )


def test_an_expanded_bundle_stays_and_its_children_lose_its_protection_at_the_end(tmp_path):
    bundle, child = local_app("security-bundle"), app(annotations={PRUNE: "disabled"})
    bundle["metadata"]["annotations"] = {"krmfn.dev/expanded": "true", "krmfn.dev/skip": "true"}
    child["metadata"]["labels"]["krmfn.dev/bundle"] = "security-bundle"
    outcome = hand_over(repository(tmp_path, bundle, child))
    assert "expanded bundle" in outcome.said("app-skipped")[0]
    assert contents(tmp_path)["apps.yaml"] == dump(bundle)
    assert PRUNE not in contents(tmp_path)["c1-dns.helmrelease.yaml"]


def test_the_config_reaches_both_functions(tmp_path):
    def config(kind, **spec):
        return thing("krmfn.dev/v1alpha1", kind, "ours", spec=spec)

    folder, file = repository(tmp_path / "repository", app(version="")), tmp_path / "config.yaml"
    conversion = config("AppToHelmRelease", interval="1h", versions={"c1-dns": "4.0.0"})
    file.write_text(documents(conversion, config("ValidateApp", complete=True)))
    assert "reference-missing" in migrate(folder, "--config", file).errors["c1-dns"]
    file.write_text(documents(conversion))
    migrate(folder, "--config", file, "--write")
    assert "  interval: 1h\n" in contents(folder)["c1-dns.helmrelease.yaml"]
    file.write_text(documents(config("AppToHelmRelease", intervall="1h")))
    assert "did you mean 'interval'" in migrate(folder, "--config", file).said("invalid-config")[0]
    file.write_text(documents(config("AppToHelmRelease", apps="remove")))
    assert (
        "migrate sets the options apps and adopt"
        in krmfn("migrate", folder, "--config", file).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--write", "--adopt"], 2, "a commit of its own"),
        (["--write", "--confirmed"], 2, "goes with --adopt or --finish"),
        (["--write", "--report", "page.pdf"], 2, ".html or .md"),
        (["--write", "--report", "nowhere/page.md"], 2, "no folder nowhere"),
        (["--write", "--only", "c1-dsn"], 1, "did you mean c1-dns?"),
        (["--write", "--root", "prod"], 1, "nothing is deployed from there"),
    ],
)
def test_a_wrong_command_line_writes_nothing(tmp_path, arguments, status, message):
    before = contents(repository(tmp_path))
    done = krmfn("migrate", tmp_path, *arguments)
    assert (done.exit_code, contents(tmp_path)) == (status, before)
    assert message in done.stderr


def test_a_missing_kustomize_is_named(tmp_path):
    write(tmp_path, {"kustomization.yaml": {"resources": ["app.yaml"]}, "app.yaml": app()})
    done = krmfn("migrate", tmp_path, env={"PATH": str(tmp_path)})
    assert (done.exit_code, done.stderr) == (
        1,
        "error: kustomize is not on PATH; install it [program-missing]\n",
    )


def fleet(folder, apps, others, variables=None, **spec):
    """Two roots of one cluster. Only the one with the Apps has variables."""
    roots = documents(flux("apps", "./apps", variables, **spec), flux("infra", "./infra"))
    files = {"apps/all.yaml": documents(*apps), "infra/all.yaml": documents(catalog(), *others)}
    return write(folder / "repository", files | {"mc/flux.yaml": roots})


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize(
    ("api_version", "kind"),
    [("source.toolkit.fluxcd.io/v1", "HelmRepository"), ("helm.toolkit.fluxcd.io/v2", "HelmRelease")],
)  # fmt: skip
def test_an_object_from_elsewhere_is_not_overwritten(tmp_path, api_version, kind, is_live):
    other = thing(api_version, kind, "c1-dns", "org-acme", spec={"interval": "1m"})
    folder = fleet(tmp_path, [app(cluster="${id}")], [] if is_live else [other], {"id": "c1"})
    outcome = migrate(folder, "--write", *(given(folder, other) if is_live else ()))
    assert "name-clash" in outcome.errors["c1-dns"]
    assert outcome.json["files"] == []


def test_what_an_earlier_attempt_left_in_the_cluster_is_no_clash(tmp_path):
    first = fleet(tmp_path / "first", [app(cluster="${id}")], [], {"id": "c1"})
    migrate(first, "--write")
    left = (first / "apps/dns.helmrelease.yaml").read_text().replace("${id}", "c1")
    second = fleet(tmp_path / "second", [app(cluster="${id}")], [], {"id": "c1"})
    assert migrate(second, "--write", *given(second, left)).errors == {}


@pytest.mark.parametrize("is_live", [False, True])
def test_flux_does_not_substitute_literal_text_in_a_copy(tmp_path, is_live):
    values = config_map("shared", "format: ${remote_addr} ${id}\n", "default")
    values["metadata"] |= {"uid": "1"} if is_live else {}
    reader = app(userConfig=user_config("shared", "default"))
    folder = fleet(tmp_path, [reader], [] if is_live else [values], {"id": "c1"})
    outcome = migrate(folder, "--write", *(given(folder, values) if is_live else ()))
    assert (outcome.errors, outcome.said("copy-has-placeholder", "c1-dns")) == ({}, [])
    [copy] = objects_in(next(folder.glob("apps/*.configmap.yaml")).read_text())
    assert copy.annotations["kustomize.toolkit.fluxcd.io/substitute"] == "disabled"
    assert copy.value["data"] == values["data"]


def test_a_literal_copy_cannot_have_a_variable_for_its_namespace(tmp_path):
    values = config_map("shared", "format: ${remote_addr}\n", "default")
    reader = app(namespace="org-${org}", userConfig=user_config("shared", "default"))
    outcome = migrate(fleet(tmp_path, [reader], [values], {"org": "acme"}))
    assert outcome.errors == {"c1-dns": ["cross-namespace-reference"]}


@pytest.mark.parametrize(("key", "setting"), [("reconcile", "disabled"), ("ssa", "IfNotPresent")])
def test_an_app_that_flux_does_not_apply(tmp_path, key, setting):
    frozen = app(annotations={f"kustomize.toolkit.fluxcd.io/{key}": setting})
    outcome = migrate(fleet(tmp_path, [frozen, app("web")], [], suspend=True))
    assert outcome.errors == {"c1-dns": ["not-reconciled"]}
    assert "default/apps is suspended" in outcome.said("not-reconciled", "c1-web")[0]


def test_a_release_that_git_suspends_is_not_finished(tmp_path):
    folder = repository(tmp_path)
    migrate(folder, "--write")
    migrate(folder, "--adopt", "--confirmed")
    file = folder / "c1-dns.helmrelease.yaml"
    file.write_text(file.read_text().replace("  releaseName:", "  suspend: true\n  releaseName:"))
    assert migrate(folder, "--finish", "--confirmed").errors == {"c1-dns": ["release-not-ready"]}


def test_a_new_file_that_git_ignores(tmp_path):
    folder = write(repository(tmp_path), {".gitignore": "*release*\n"})
    call("git", "init", folder)
    [message] = migrate(folder).said("file-ignored")
    assert message.startswith("git ignores c1-dns.helmrelease.yaml,")

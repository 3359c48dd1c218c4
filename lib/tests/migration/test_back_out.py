"""--back-out, judged by the bytes of the files and by what kustomize builds."""

import pytest

from krmfn.yaml import dump
from support.checkouts import BACK, FORWARD, Checkout
from support.files import documents, write
from support.repositories import (
    CORDON,
    PRUNE,
    app,
    built,
    catalog,
    chart,
    config_map,
    flux,
    given,
    krmfn,
    local_app,
    migrate,
    thing,
    user_config,
)


def overlay(objects, kustomization="resources:\n- ../base\n"):
    return {
        "base/kustomization.yaml": {"resources": ["app.yaml"]},
        "base/app.yaml": documents(*objects),
        "prod/kustomization.yaml": kustomization,
    }


OWN = [app(userConfig=user_config("own")), config_map("own")]
ARGO = {"argocd.argoproj.io/sync-options": "Prune=true,Replace=true", PRUNE: "enabled"}
HASHED = {
    "resources": ["../base"],
    "configMapGenerator": [{"name": "own", "namespace": "org-acme", "literals": ["values=a: 1"]}],
    "configurations": ["names.yaml"],
}
NAMES = {
    "nameReference": [
        {"kind": "ConfigMap", "fieldSpecs": [{"kind": "App", "path": "spec/userConfig/configMap/name"}]}
    ]
}  # fmt: skip
PLAIN = f"# Top.\n{dump(OWN[1])}---\n# The App.\n{dump(OWN[0])}---\n{dump(config_map('last'))}"
HEADED = f"# Licence.\n---\n# The App.\n{dump(app())}---\n{dump(config_map('last'))}"
LAYOUTS = {
    "overlay": overlay(OWN, "# Ours.\nresources:\n  - ../base  # shared\n  # - ../later\n"),
    "empty list, CRLF, no final newline": overlay(OWN, "patches: []\r\nresources: [../base]"),
    "own annotations": overlay([app(annotations=ARGO)]),
    "hashed name": overlay(OWN[:1], HASHED) | {"prod/names.yaml": NAMES},
    "prefix, copy and Namespace": overlay(
        [
            local_app(namespace="monitoring", namespaceConfig={"labels": {"team": "a"}}),
            catalog(config=user_config("shared", "giantswarm")),
        ],
        {"resources": ["../base"], "namePrefix": "prod-"},
    )
    | {"prod/../flux.yaml": documents(flux("apps", "./prod"), flux("infra", "./infra"))}
    | {"infra/all.yaml": documents(catalog(config=user_config("shared", "default")), config_map("shared", namespace="default"))},
    "one path, two clusters": overlay([app(cluster="${id}")])
    | {"flux.yaml": documents(flux("a", "./prod", {"id": "c1"}), flux("b", "./prod", {"id": "c2"}))},
    "health check": overlay([app()])
    | {"flux/prod.yaml": flux("prod", "./prod", healthChecks=[{"kind": "App", "name": "c1-dns", "namespace": "org-acme"}])},
    "plain": {"all.yaml": PLAIN},
    "plain, BOM and CRLF": {"all.yaml": "\ufeff" + PLAIN.replace("\n", "\r\n")},
    "plain, a header": {"all.yaml": "\ufeff" + HEADED},
    "plain, alone, own annotations": {"apps/dns.yaml": "# Ours.\n" + dump(app(annotations=ARGO))},
    "plain, a List, own label": {
        "list.yaml": {
            "apiVersion": "v1",
            "kind": "List",
            "items": [OWN[0], thing("v1", "ConfigMap", "own", "org-acme", {"reconcile.fluxcd.io/watch": "Enabled"}, data={"values": "a: 1"})],
        }
    },
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_stage_is_undone_byte_for_byte(tmp_path, layout):
    checkout = Checkout(tmp_path, LAYOUTS[layout])
    last = checkout.back_through(checkout.forward())
    assert "\nrestore " in last.json["commands"]


def test_an_overlay_needs_no_git(tmp_path):
    folder = write(tmp_path, LAYOUTS["overlay"])
    before = (folder / "prod/kustomization.yaml").read_bytes()
    for flags in (*FORWARD, BACK, BACK, BACK):
        assert migrate(folder, *flags).errors == {}
    assert [path.read_bytes() for path in (folder / "prod").iterdir()] == [before]


def sharing(name):
    return app(name, userConfig=user_config("shared", "default"), config=user_config("own"))


SHARED = [
    sharing("dns"),
    config_map("own"),
    sharing("mesh"),
    config_map("shared", namespace="default"),
]


@pytest.mark.parametrize("files", [overlay(SHARED), {"all.yaml": documents(*SHARED)}])
def test_one_app_of_a_batch_goes_back_and_what_is_shared_goes_with_the_last(tmp_path, files):
    alone = Checkout(tmp_path / "alone", files)
    alone.forward("--only=c1-mesh")
    checkout = Checkout(tmp_path, files)
    original, *_ = checkout.forward()
    for _ in range(3):
        first = checkout.run(*BACK, "--only=c1-dns")
    assert checkout.bytes().keys() == alone.bytes().keys()
    for name in files:
        assert sorted(checkout.bytes()[name].split()) == sorted(alone.bytes()[name].split())
    for _ in range(3):
        last = checkout.run(*BACK)
    assert checkout.bytes() == original
    calls = [each.json["commands"].splitlines()[-2] for each in (first, last)]
    assert calls[0] == (
        'restore org-acme c1-dns dns "${CONTEXT_c1:?}" '
        "helmchart.source.toolkit.fluxcd.io/org-acme-c1-dns "
        "helmrepository.source.toolkit.fluxcd.io/c1-dns || failed=1"
    )
    assert " configmap/default-shared-" in calls[1]


def test_edits_made_meanwhile_are_kept_and_a_changed_version_is_warned_of(tmp_path):
    checkout = Checkout(tmp_path, {"all.yaml": HEADED})
    checkout.forward()
    assert (checkout.folder / "c1-dns.helmrelease.yaml").read_text().startswith("# The App.\napi")
    for name, old, new in (
        ("all.yaml", "name: last", "name: renamed # since"),
        ("c1-dns.helmrelease.yaml", "version: 1.0.0", "version: 2.0.0"),
    ):
        file = checkout.folder / name
        file.write_text(file.read_text().replace(old, new))
    for _ in range(3):
        outcome = checkout.run(*BACK)
    assert outcome.said("release-differs", "c1-dns")
    text = (checkout.folder / "all.yaml").read_text()
    assert text == HEADED.replace("name: last", "name: renamed # since")


def test_a_deleted_app_cannot_come_back(tmp_path):
    plain = write(tmp_path / "plain", {"all.yaml": PLAIN})
    folded = write(tmp_path / "folded", LAYOUTS["overlay"])
    for flags in FORWARD:
        migrate(plain, *flags), migrate(folded, *flags)
    write(folded, {"base/app.yaml": OWN[1]})
    for folder, remedy in ((plain, "git fetch --unshallow"), (folded, "revert that commit")):
        outcome = migrate(folder, *BACK)
        assert remedy in outcome.said("back-out-refused", "c1-dns")[0]
        assert outcome.json["files"] == []


def test_without_git_an_apps_own_protection_is_not_guessed(tmp_path):
    write(tmp_path, {"app.yaml": app(annotations={PRUNE: "disabled"})})
    migrate(tmp_path, "--write")
    assert migrate(tmp_path, *BACK).said("protection-kept", "c1-dns")
    text = (tmp_path / "app.yaml").read_text()
    assert (PRUNE in text, "cordon" in text) == (True, False)


def test_on_the_way_back_nothing_is_ever_unprotected(tmp_path):
    needing = app("mesh", annotations={"app-operator.giantswarm.io/depends-on": "c1-dns"})
    checkout = Checkout(tmp_path, overlay([app(), needing]))
    checkout.forward()
    for stage, is_suspended in ((2, False), (1, True)):
        outcome = checkout.run(*BACK, "--only=c1-dns")
        objects = built(checkout.folder / "prod")
        assert CORDON.items() <= objects["App", "c1-dns"].annotations.items()
        assert {i.annotations[PRUNE] for i in objects.values() if i.name == "c1-dns"} == {
            "disabled"
        }
        assert objects["HelmRelease", "c1-dns"].get("spec.suspend", False) == is_suspended
        assert (outcome.json["apps"][0]["stage"], outcome.json["commands"]) == (stage, "")
        assert bool(outcome.said("dependant-remains", "c1-dns")) == is_suspended


@pytest.mark.parametrize("only", [["--only=c1-mesh"], []])
def test_a_dependency_that_stays_with_flux_is_warned_of(tmp_path, only):
    needing = app("mesh", annotations={"app-operator.giantswarm.io/depends-on": "c1-dns"})
    migrate(write(tmp_path, {"all.yaml": documents(app(), needing)}), "--write")
    assert bool(migrate(tmp_path, *BACK, *only).said("dependency-stays", "c1-mesh")) == bool(only)


def test_the_script_is_written_to_a_file_and_a_snapshot_gives_it_again(tmp_path):
    checkout, script = Checkout(tmp_path, overlay([app()])), tmp_path / "back-out.sh"
    checkout.forward(stages=2)
    assert checkout.run(*BACK, "--script", script).said("script-not-needed")
    assert not script.exists()
    left = [item.value for item in built(checkout.folder / "prod").values() if item.kind != "App"]
    done = krmfn("migrate", checkout.folder, *BACK, "--script", script)
    assert "restore" not in done.stdout
    assert done.stdout.endswith(f"first: CONTEXT, CONTEXT_c1.\nNext: sh {script}\n")
    assert checkout.run("--back-out").json["commands"] == ""
    again = checkout.run("--back-out", *given(checkout.folder, *left, chart()))
    assert again.json["commands"] == script.read_text()
    only_chart = checkout.run("--back-out", *given(checkout.folder, chart()))
    assert '\nrestore org-acme c1-dns dns "${CONTEXT_c1:?}" ||' in only_chart.json["commands"]


def test_the_comments_of_an_app_in_a_plain_folder_outlive_it(tmp_path):
    text = "# See the runbook.\n" + dump(app()).replace("1.0.0", "1.0.0 # held back")
    files = {"prod/dns.yaml": text.replace("\n", "\r\n"), "flux/prod.yaml": flux("prod", "./prod")}
    checkout = Checkout(tmp_path, files)
    checkout.forward()
    written = (checkout.folder / "prod/c1-dns.helmrelease.yaml").read_text()
    assert written.startswith("# See the runbook.\n# version: held back\napiVersion: helm")

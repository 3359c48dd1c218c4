"""The commands and the functions give one answer to one question."""

import json

import pytest

from support.diffs import changed, cluster
from support.files import documents, write
from support.hosts import call
from support.repositories import (
    CORDON,
    app,
    catalog,
    chart,
    config_map,
    dynamic_set,
    flux,
    krmfn,
    migrate,
    thing,
)

APP_CORDON = "app-operator.giantswarm.io/cordon-until"
PAUSED = {"app-operator.giantswarm.io/paused": "true"}


@pytest.mark.parametrize(
    ("written", "live", "uninstalls"),
    [
        (app(), [], True),
        (app(annotations=CORDON), [], False),
        (app(annotations=CORDON), [chart(cordoned=False)], True),
        (app(annotations=CORDON | {APP_CORDON: "2020-01-01T00:00:00Z"}), [], False),
        (app(annotations={APP_CORDON: "2999-01-01T00:00:00Z"}), [chart(cordoned=False)], False),
        (app(annotations={APP_CORDON: "next week"}), [], False),
        (app(annotations={APP_CORDON: "2020-01-01T00:00:00Z"}), [], True),
        (app(annotations={APP_CORDON: ""}), [], True),
        (app(annotations=PAUSED), [], False),
        (app(annotations={"chart-operator.giantswarm.io/paused": "true"}), [], False),
        (app("chart-operator", annotations=CORDON | {APP_CORDON: "next week"}), [], True),
        (app("chart-operator", annotations=PAUSED), [], False),
    ],
)
def test_whether_removing_an_app_uninstalls_its_release(tmp_path, written, live, uninstalls):
    folder = changed(tmp_path / "repo", cluster(written, catalog()), cluster(catalog()))
    write(tmp_path, {"live.yaml": documents(catalog(), *live), "before.yaml": written})
    given = f"--given={tmp_path}/live.yaml"
    diff = krmfn("diff", folder, "--base=HEAD", "--offline", "--fail-on=uninstall", given)
    validation = call("validate-app", given, f"--given={tmp_path}/before.yaml", stdin=documents(catalog()), check=False)  # fmt: skip
    assert (diff.exit_code, validation.returncode) == (uninstalls, uninstalls)


def test_a_finding_has_the_same_keys_and_its_line_in_every_command(tmp_path):
    folder = changed(tmp_path, cluster(catalog()), cluster(catalog(), app(version="")))
    lines = (folder / "apps/all.yaml").read_text().splitlines()
    place = {"file": str(folder / "apps/all.yaml"), "line": lines.index('  version: ""') + 1}
    check, diff = (
        json.loads(krmfn(*command, folder, "--offline", "--format=json").stdout)["findings"]
        for command in (["check"], ["diff", "--base=HEAD"])
    )
    plan = migrate(folder).json["apps"][0]["findings"]
    assert check[0].keys() == diff[0].keys() == plan[0].keys()
    for findings in (check, plan):
        (found,) = (each for each in findings if each["code"] == "version-missing")
        assert found.items() >= place.items()


def test_migrate_says_what_it_does_not_follow(tmp_path):
    more = dynamic_set()
    assert migrate(write(tmp_path, cluster(app(), catalog(), more))).said("not-followed")


def test_a_cluster_is_not_taken_for_one_whose_name_starts_alike(tmp_path):
    source = thing("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "default", spec={"url": "https://127.0.0.1/a/b", "interval": "1m"})  # fmt: skip
    own = {"kind": "GitRepository", "name": "flux-system"}
    files = {"eu/a.yaml": config_map("a"), "infra/a.yaml": config_map("b")}
    for name, path in (("prod", "absent"), ("prod-eu", "eu")):
        files[f"clusters/{name}/all.yaml"] = documents(source, flux("apps", path, sourceRef=own), flux("infra", "infra", sourceRef=own))  # fmt: skip
    assert "[path-missing]" in krmfn("check", write(tmp_path, files), "--offline").stdout


@pytest.mark.parametrize("width", [1, 3])
def test_kustomizations_that_make_more_of_themselves_for_ever_are_an_error(tmp_path, width):
    children = (
        flux(f"${{prefix}}-{n}", "apps", {"prefix": f"${{prefix}}-{n}"}) for n in range(width)
    )
    write(tmp_path, {"prod/flux.yaml": flux("apps", "apps", {"prefix": "a"}), "apps/all.yaml": documents(*children)})  # fmt: skip
    done = krmfn("check", tmp_path, "--offline")
    assert done.exit_code == 1
    assert "deploys this Kustomization again under a new name" in done.stdout

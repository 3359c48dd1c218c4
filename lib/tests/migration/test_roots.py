"""Finding and building what a repository deploys."""

import pytest

from support.files import contents, documents, kptfile, objects_in, write
from support.hosts import call
from support.repositories import app, catalog, flux, given, hand_over, migrate, thing


def roots(outcome):
    return sorted((found["root"], found["name"]) for found in outcome.json["apps"])


def test_without_flux_the_outermost_overlays_packages_and_plain_files_are_roots(tmp_path):
    write(tmp_path, {
        "base/kustomization.yaml": {"resources": ["app.yaml"]},
        "base/app.yaml": app(),
        "prod/kustomization.yaml": {"resources": ["../base"]},
        "component/kustomization.yaml": {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"},
        "package/Kptfile": kptfile(),
        "package/deep/app.yaml": app("vault"),
        "loose files/app.yml": app("mesh"),
        "loose files/values.yaml": "kind: small\n",
        "chart/templates/app.yaml": "apiVersion: v1\nkind: Service\n{{- if .Values.x }}\n",
    })  # fmt: skip
    before = contents(tmp_path)
    outcome = migrate(tmp_path)
    assert roots(outcome) == [(".", "c1-mesh"), ("package", "c1-vault"), ("prod", "c1-dns")]
    assert outcome.exit_code == 0
    assert contents(tmp_path) == before


def test_plain_folders_with_the_same_objects_are_separate_roots(tmp_path):
    write(tmp_path, {"clusters/a/app.yaml": app(), "clusters/b/app.yaml": app(version="2.0.0")})
    assert roots(migrate(tmp_path)) == [("clusters/a", "c1-dns"), ("clusters/b", "c1-dns")]


def test_a_snapshot_inside_the_repository_is_not_deployed(tmp_path):
    write(tmp_path, {"app.yaml": app(), "live.yaml": app("other")})
    assert roots(migrate(tmp_path, "--given", tmp_path / "live.yaml")) == [(".", "c1-dns")]


def test_flux_scans_a_path_without_a_kustomization_file_and_none_is_added(tmp_path):
    write(tmp_path, {
        "flux.yaml": flux("apps", "./apps", {"cluster_name": "c7"}),
        "apps/loose.yaml": app("dns", "${cluster_name}"),
        "apps/ignored.yaml": app("ignored"),
        "apps/.sops.yaml": {"creation_rules": []},
        "apps/deep/set/kustomization.yaml": {"resources": ["app.yaml"]},
        "apps/deep/set/app.yaml": app("mesh", "${cluster_name}"),
        "apps/deep/set/unlisted.yaml": app("unlisted"),
        ".sourceignore": "ignored.*\n.sops.yaml\n",
    })  # fmt: skip
    outcome = migrate(tmp_path, "--write")
    assert roots(outcome) == [("apps", "c7-dns"), ("apps", "c7-mesh")]
    assert outcome.json["files"] == [
        "apps/deep/set/helmreleases/cordon.app-patch.yaml",
        "apps/deep/set/helmreleases/mesh.helmrelease.yaml",
        "apps/deep/set/kustomization.yaml",
        "apps/dns.helmrelease.yaml",
        "apps/loose.yaml",
    ]
    (unreached,) = outcome.said("app-unreached")
    assert "apps/ignored.yaml, apps/deep/set/unlisted.yaml" in unreached
    assert [name for name, text in contents(tmp_path).items() if "c7" in text] == ["flux.yaml"]


def test_a_kustomization_counts_as_its_parent_builds_it(tmp_path):
    pin = {"target": {"kind": "App"}, "patch": "- {op: replace, path: /spec/version, value: 3.0.0}"}
    child = flux("apps", "./${stage}", patches=[pin], targetNamespace="org-moved")
    child["spec"]["postBuild"] = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
    write(tmp_path, {
        "top/self.yaml": flux("top", "./top", {"stage": "prod"}),
        "top/apps.yaml": child,
        "top/settings.yaml": thing("v1", "ConfigMap", "settings", "default", data={"cluster_name": "c7"}),
        "top/catalog.yaml": catalog(),
        "prod/kustomization.yaml": {"resources": ["app.yaml"]},
        "prod/app.yaml": app("dns", "${cluster_name}"),
    })  # fmt: skip
    outcome = hand_over(tmp_path)
    assert [(a["root"], a["namespace"], a["name"]) for a in outcome.json["apps"]] == [
        ("prod", "org-moved", "c7-dns")
    ]
    assert outcome.said("root-elsewhere") == []
    release, source = objects_in((tmp_path / "prod/helmreleases/dns.helmrelease.yaml").read_text())
    assert (source.get("spec.url"), release.get("spec.chart.spec.version")) == (
        "oci://registry.example/charts",
        "3.0.0",
    )


def test_a_kustomization_that_deploys_itself_to_another_cluster_ends(tmp_path):
    remote = flux("all", "./", kubeConfig={"secretRef": {"name": "other"}})
    write(tmp_path, {"flux.yaml": remote, "app.yaml": app()})
    assert set(roots(migrate(tmp_path))) == {(".", "c1-dns")}


def test_a_kustomization_may_be_given(tmp_path):
    write(tmp_path, {"apps/app.yaml": app("dns", "${cluster_name}")})
    outcome = migrate(tmp_path, *given(tmp_path, flux("apps", "./apps", {"cluster_name": "c7"})))
    assert roots(outcome) == [("apps", "c7-dns")]


def test_a_kustomization_of_another_repository_is_passed_over(tmp_path):
    def source(name, url):
        return thing(
            "source.toolkit.fluxcd.io/v1", "GitRepository", name, "default", spec={"url": url}
        )

    write(tmp_path, {
        "flux.yaml": documents(
            source("fleet", "https://git.example/acme/fleet"),
            source("vendor", "https://git.example/vendor/things"),
            flux("ours", "./apps"),
            flux("theirs", "./", sourceRef={"kind": "GitRepository", "name": "vendor"}),
            flux("lost", "./nowhere"),
        ),
        "apps/app.yaml": app(),
    })  # fmt: skip
    call("git", "init", tmp_path)
    call("git", "-C", tmp_path, "remote", "add", "origin", "git@git.example:acme/fleet.git")
    outcome = migrate(tmp_path)
    assert roots(outcome) == [("apps", "c1-dns")]
    assert len(outcome.said("root-elsewhere")) == 2


def test_a_local_config_catalog_is_in_view_though_kustomize_drops_it(tmp_path):
    local = catalog()
    local["metadata"]["annotations"] = {"config.kubernetes.io/local-config": "true"}
    write(
        tmp_path,
        {"kustomization.yaml": {"resources": ["all.yaml"]}, "all.yaml": documents(app(), local)},
    )
    assert migrate(tmp_path, "--write").said("catalog-assumed", "c1-dns") == []
    assert "registry.example" in contents(tmp_path)["helmreleases/c1-dns.helmrelease.yaml"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"bad/kustomization.yaml": {"resources": ["gone.yaml"]}}, "gone.yaml"),
        ({"bad/kustomization.yaml": "resources:\n\t- a.yaml\n"}, "bad/kustomization.yaml: line 2"),
        ({"bad/kustomization.yaml": {"resources": "a.yaml"}}, "resources"),
        ({"bad/kustomization.yaml": {"buildMetadata": 1, "patches": [1]}}, "buildMetadata"),
        (
            {
                "bad/kustomization.yaml": {
                    "secretGenerator": [{"name": "s", "literals": ["hunter2"]}]
                }
            },
            "with stand-ins for the values of Secrets",
        ),
    ],
)
def test_a_root_that_does_not_build_is_reported_and_the_others_go_on(tmp_path, files, cause):
    write(
        tmp_path,
        files | {"good/kustomization.yaml": {"resources": ["app.yaml"]}, "good/app.yaml": app()},
    )
    outcome = migrate(tmp_path, "--write")
    (message,) = outcome.said("build-failed")
    assert cause in message
    assert "hunter2" not in message
    assert "krmfn-" not in message
    assert outcome.exit_code == 1
    assert "good/kustomization.yaml" in outcome.json["files"]


def test_variables_that_flux_lacks_block_and_those_in_a_secret_are_never_read(tmp_path):
    secret = thing("v1", "Secret", "settings", "default", stringData={"cluster_name": "hunter2"})
    from_secret = {"substituteFrom": [{"kind": "Secret", "name": "settings"}]}
    write(tmp_path, {
        "flux.yaml": documents(flux("a", "./a", {"other": "x"}), flux("b", "./b", postBuild=from_secret)),
        "a/apps.yaml": documents(app("dns", "${cluster_name}"), app("mesh", version="${mesh:=1.2.3}")),
        "b/app.yaml": app("vault", "${cluster_name}"),
    })  # fmt: skip
    outcome = migrate(tmp_path, *given(tmp_path, secret))
    assert outcome.errors == {"${cluster_name}-dns": ["variable-undefined"]}
    assert outcome.said("variable-unknown", "${cluster_name}-vault")
    assert "hunter2" not in str(outcome.json)


def test_a_clusters_folder_selects_its_roots(tmp_path):
    for name in ("east", "west"):
        write(
            tmp_path,
            {
                f"clusters/{name}/apps.yaml": flux("apps", f"apps/{name}"),
                f"apps/{name}/app.yaml": app(),
            },
        )
    assert roots(migrate(tmp_path, "--root", "clusters/west")) == [("apps/west", "c1-dns")]

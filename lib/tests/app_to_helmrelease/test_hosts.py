"""Under real kpt and kustomize."""

import pytest

from krmfn.core.resource_list import ResourceList
from support.apps import CLUSTER, LOCAL, app, catalog, config_map, layer_names, ref
from support.files import contents, documents, kptfile, kustomize_plugin, objects_in, write
from support.functions import FOLDERS
from support.hosts import call, data, kpt_render, kustomize_build

NAME = "app-to-helmrelease"
CATALOG = [
    catalog(configMap=ref("shared", "x")),
    config_map("shared", namespace="x", annotations=LOCAL),
]
FILES = {
    "apps/web.yaml": "# The web shop.\n"
    + documents(app()).replace("1.2.3", '1.2.3 # {"$imagepolicy": "a:b:tag"}'),
    "cluster.yaml": documents(*CATALOG, *CLUSTER),
}


def step(**options):
    return {"exec": NAME, "configMap": options} if options else NAME


def test_kpt_render_takes_a_package_through_the_stages(tmp_path):
    package = write(tmp_path, FILES | {"Kptfile": kptfile(step())})
    kpt_render(package)
    first = contents(package)
    made = sorted(first.keys() - FILES.keys() - {"Kptfile"})
    assert [name.partition("_")[0] for name in made] == [
        "apps/configmap",
        "apps/helmrelease",
        "apps/ocirepository",
    ]
    assert first["apps/web.yaml"].startswith("# The web shop.\n")
    assert 'tag: 1.2.3 # {"$imagepolicy": "a:b:tag"}' in first["apps/ocirepository_c1-web.yaml"]
    assert "suspend: true" in first["apps/helmrelease_c1-web.yaml"]
    assert "config.kubernetes.io/path" not in "".join(first.values())
    kpt_render(package)
    assert contents(package) == first

    write(package, {"Kptfile": kptfile(step(adopt="true"))})
    kpt_render(package)
    second = contents(package)
    assert "suspend: true" not in second["apps/helmrelease_c1-web.yaml"]

    (package / "apps/web.yaml").unlink()
    kpt_render(package)
    assert contents(package) == {
        name: text for name, text in second.items() if name != "apps/web.yaml"
    }


def test_kpt_eval_converts_real_apps_once(tmp_path):
    package = write(
        tmp_path, {"apps.yaml": data("apps/security-bundle-priorities.yaml").read_text()}
    )
    command = (
        "kpt",
        "fn",
        "eval",
        package,
        f"--exec={NAME} --given {data('catalogs.yaml')}",
        "--",
        "apps=local",
    )
    call(*command)
    first = contents(package)
    assert sum(name.startswith("helmrelease_") for name in first) == 6
    call(*command)
    assert contents(package) == first


def test_a_failed_render_changes_nothing_and_shows_why(tmp_path):
    package = write(
        tmp_path, FILES | {"bad.yaml": app("c1-bad", version=""), "Kptfile": kptfile(NAME)}
    )
    before = contents(package)
    done = kpt_render(package, check=False)
    assert done.returncode == 1
    assert "App/org-a/c1-bad spec.version: the version is empty" in done.stderr
    assert {**contents(package), "Kptfile": ""} == {**before, "Kptfile": ""}


@pytest.mark.parametrize("child_steps", [[], [step(apps="local", interval="9m")]])
def test_a_subpackage_gets_its_objects_from_one_pipeline(tmp_path, child_steps):
    files = {f"sub/{name}": text for name, text in FILES.items()}
    files |= {
        "sub/Kptfile": kptfile(*child_steps, name="sub"),
        "Kptfile": kptfile(step(apps="local")),
    }
    package = write(tmp_path, files)
    kpt_render(package)
    first = contents(package)
    assert f"interval: {'9m' if child_steps else '5m'}" in first["sub/apps/helmrelease_c1-web.yaml"]
    kpt_render(package)
    assert contents(package) == first


def built(folder):
    return ResourceList(objects_in(kustomize_build(folder).stdout))


@pytest.mark.parametrize(("mode", "kinds"), [("handover", ["App"]), ("local", []), ("remove", [])])
def test_as_a_kustomize_generator(tmp_path, mode, kinds):
    annotations = {
        "config.kubernetes.io/function": f"exec: {{path: {NAME}, args: [--given, cluster.yaml]}}",
        "krmfn.dev/apps": mode,
        "krmfn.dev/cluster": "c1",
    }
    files = {
        "app.yaml": app(labels={}, annotations=annotations),
        "kustomization.yaml": {"generators": ["app.yaml"]},
    }
    items = built(write(tmp_path, files | {"cluster.yaml": FILES["cluster.yaml"]}))
    assert sorted(item.kind for item in items) == [
        *kinds,
        "ConfigMap",
        "HelmRelease",
        "OCIRepository",
    ]
    assert items.select(kind="HelmRelease")[0].get("spec.releaseName") == "web"
    assert not any("config.kubernetes.io" in item.text for item in items)


def test_generators_that_share_a_catalog_do_not_collide_or_get_it_twice(tmp_path):
    annotations = {
        "config.kubernetes.io/function": f"exec: {{path: {NAME}, args: [--given, cluster.yaml]}}"
    }
    files = {f"{name}.yaml": app(f"c1-{name}", annotations=annotations) for name in "ab"}
    kustomization = {
        "generators": list(files),
        "resources": ["cluster.yaml"],
        "transformers": ["inject.yaml"],
    }
    files |= {"kustomization.yaml": kustomization, "cluster.yaml": FILES["cluster.yaml"]}
    items = built(
        write(
            tmp_path,
            files
            | {"inject.yaml": kustomize_plugin("inject-catalog-config", "InjectCatalogConfig", {})},
        )
    )
    lowest = [layer_names(release)[:-1] for release in items.select(kind="HelmRelease")]
    assert lowest == [[item.name] for item in items.select(kind="ConfigMap")]
    assert len(lowest) == 2


def test_as_a_kustomize_transformer_with_prefixed_and_hashed_names(tmp_path):
    kustomization = {
        "namespace": "org-a",
        "namePrefix": "c1-",
        "resources": ["app.yaml", "catalog.yaml"],
        "configMapGenerator": [{"name": "mine", "literals": ["settings=a: 2"]}],
        "transformers": ["convert.yaml"],
        "configurations": ["name-references.yaml"],
    }
    files = {
        "kustomization.yaml": kustomization,
        "app.yaml": app("web", userConfig={"configMap": ref("mine")}),
        "catalog.yaml": documents(*CATALOG),
        "convert.yaml": kustomize_plugin(NAME, "AppToHelmRelease", {"clusterValues": False}),
        "name-references.yaml": (FOLDERS[NAME] / "name-references.yaml").read_text(),
    }
    items = built(write(tmp_path, files))
    (release,) = items.select(kind="HelmRelease")
    copy, mine = layer_names(release)
    assert (release.name, release.get("spec.releaseName")) == ("c1-web", "web")
    assert mine.startswith("c1-mine-")
    assert release.get("spec.valuesFrom[1].valuesKey") == "settings"
    assert items.select(kind="App")[0].get("spec.userConfig.configMap.name") == mine
    assert {item.name for item in items.select(kind="ConfigMap")} == {copy, mine}
    assert not any(
        "config.kubernetes.io" in item.text or "k8s.io/id" in item.text for item in items
    )


def test_kustomize_shows_the_error(tmp_path):
    files = {
        "kustomization.yaml": {"resources": ["app.yaml"], "transformers": ["convert.yaml"]},
        "app.yaml": app(),
        "convert.yaml": kustomize_plugin(NAME, "AppToHelmRelease", {}),
    }
    done = kustomize_build(write(tmp_path, files), check=False)
    assert done.returncode == 1
    assert "Catalog acme is not in view" in done.stderr

"""What the user of a kpt package with subpackages reads and gets."""

import re
import shutil

import pytest

from krmfn.core.directory import read_objects
from krmfn.core.registry import load_function
from krmfn.core.results import WITH_GIVEN
from krmfn.testing import run
from krmfn.yaml import load
from support.apps import LOCAL
from support.files import contents, documents, kptfile, resource_list, write
from support.hosts import ROOT, call, kpt_render
from support.images import pod, release, thing

LAYERS = "[{name: domain, values: {domain: %s}}]"


def subpackage(name):
    item = release(name, interval="5m", chartRef={"kind": "OCIRepository", "name": "charts"})
    item["metadata"]["namespace"] = "shop"
    return {f"{name}/Kptfile": kptfile(name=name), f"{name}/release.yaml": item}


def test_one_cause_is_one_result_with_each_subpackages_file_and_no_flag(tmp_path):
    files = {"Kptfile": kptfile(validators=["validate-app"])} | subpackage("a") | subpackage("b")
    package = write(tmp_path / "package", files)
    call("kpt", "fn", "render", "--allow-exec", "--results-dir", tmp_path / "results", package)
    (step,) = load((tmp_path / "results/results.yaml").read_text())["items"]
    (missing,) = (each for each in step["results"] if each["tags"]["code"] == "source-missing")
    assert missing["file"]["path"] == "a/release.yaml"
    assert missing["message"].endswith("as local-config. This holds for HelmRelease shop/a (a/release.yaml), HelmRelease shop/b (b/release.yaml)")  # fmt: skip
    assert "(a/release.yaml)" in step["stderr"]
    assert "--" not in str(step)


def test_a_message_names_the_flag_given_only_in_the_words_that_a_pipeline_rewords():
    folders = ("functions", *(f"lib/krmfn/{name}" for name in ("giantswarm", "flux", "helm", "rollout", "releases")))  # fmt: skip
    texts = (file.read_text() for folder in folders for file in (ROOT / folder).rglob("*.py"))
    code = re.sub(r'"\n +f?"', "", re.sub(r'(?s)""".*?"""', "", "".join(texts)))
    assert set(re.findall(r"[\w-]+ --given", code)) == {WITH_GIVEN}


def test_a_generated_object_that_an_update_leaves_twice_is_there_once_after_a_render(tmp_path):
    def render(domain):
        step = {"exec": "inject-catalog-config", "configMap": {"layers": LAYERS % domain}}
        kpt_render(write(tmp_path, {"Kptfile": kptfile(step)} | subpackage("a") | subpackage("b")))

    render("old")
    (made,) = tmp_path.glob("*/configmap_*.yaml")
    other = "b" if made.parent.name == "a" else "a"
    (tmp_path / other / made.name).write_text(made.read_text())
    render("new")
    copies = [item for item in read_objects([tmp_path]) if item.kind == "ConfigMap"]
    assert [list(item.get("data").values()) for item in copies] == [["domain: new\n"]]


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("validate-app", {}, "the fields of 2 objects with no schema in view (Bucket, Pod)"),
        ("set-image", {"name": "a", "newTag": "2"}, "only a chart's defaults or templates name"),
        ("resolve-bindings", {}, "the objects that HelmRelease shop/a will apply"),
        ("order-rollout", {"implicit": "ignore"}, "because the option implicit is ignore"),
        ("inject-catalog-config", {"layers": LAYERS % "x"}, "whether the charts accept the values"),
    ],
)
def test_a_function_says_in_one_line_what_it_could_not_check(name, options, said):
    settings = thing("example.com/v1", "Settings")
    settings["metadata"]["annotations"] = LOCAL
    objects = (pod("a:1"), thing("example.com/v1", "Bucket"), settings, subpackage("a")["a/release.yaml"])  # fmt: skip
    printed = run(load_function(name), documents(*objects), options).stderr
    (line,) = (line for line in printed.splitlines() if line.endswith("[not-checked]"))
    assert said in line
    results = load(run(load_function(name), resource_list(*objects), options).stdout)["results"]
    assert results[-1]["tags"] == {"code": "not-checked"}


def test_plain_folders_each_keep_their_copy_of_a_generated_object(tmp_path):
    write(tmp_path, {f"{name}/release.yaml": subpackage("a")["a/release.yaml"] for name in "ab"})
    for folder in ("a", "b", "."):
        call("inject-catalog-config", folder, "--write", f"layers={LAYERS % 'x'}", cwd=tmp_path)
    assert [item.kind for item in read_objects([tmp_path])].count("ConfigMap") == 2


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(ROOT / "examples/blueprint/shop", tmp_path / "shop")


def test_values_that_an_update_leaves_twice_fail_the_render(shop):
    values = (shop / "app.yaml").read_text().partition("---\n")[2]
    (shop / "moved.yaml").write_text(values.replace("v1.4", "v2"))
    done = kpt_render(shop, check=False)
    assert done.returncode
    assert '[FAIL] "app-to-helmrelease"' in done.stderr
    assert "it is also in moved.yaml" in done.stderr


@pytest.mark.parametrize(
    ("other", "severity"), [("a/two.yaml", "error"), ("b/two.yaml", "warning")]
)
def test_validate_app_reports_any_object_that_a_package_holds_twice(tmp_path, other, severity):
    files = {"Kptfile": kptfile(validators=["validate-app"]), "a/Kptfile": kptfile(name="a"), "b/Kptfile": kptfile(name="b")}  # fmt: skip
    done = kpt_render(
        write(tmp_path, files | {"a/one.yaml": pod("a"), other: pod("b")}), check=False
    )
    assert f"[{severity}] v1/Pod/x: it is also in a/one.yaml" in done.stderr


def test_generated_objects_follow_their_app_to_another_subpackage(shop):
    write(shop, {f"{name}/Kptfile": kptfile(name=name) for name in "ab"})
    moved = [shop / "app.yaml", shop / "needs.yaml"]
    for package in "ab":
        moved = [file.rename(shop / package / file.name) for file in moved]
        kpt_render(shop)
        made = {str(file.relative_to(shop)) for file in shop.rglob("*_web.yaml")}
        assert made == {f"{package}/helmrelease_web.yaml", f"{package}/ocirepository_web.yaml"}
    before = contents(shop)
    kpt_render(shop)
    assert contents(shop) == before


def test_upgrades_lists_a_local_app_once(shop):
    kpt_render(shop)
    assert [line.split()[0] for line in call("krmfn", "upgrades", shop).stdout.splitlines()] == ["KIND", "App"]  # fmt: skip


def test_the_layers_of_a_renamed_config_are_reported_and_the_remedy_removes_them(shop):
    site, kpt = ((shop / name).read_text() for name in ("site.yaml", "Kptfile"))
    kpt_render(shop)
    (shop / "site.yaml").write_text(site.replace("name: site", "name: renamed"))
    assert re.search(
        r"layers of the config site.*" + re.escape("[config-missing]"), kpt_render(shop).stderr
    )

    (shop / "old.yaml").write_text(site.partition("spec:")[0])
    step = "  - {exec: inject-catalog-config, configPath: old.yaml}\n  validators:"
    (shop / "Kptfile").write_text(kpt.replace("  validators:", step))
    assert "[config-missing]" not in kpt_render(shop).stderr
    assert "values-site-domain" not in "".join(contents(shop).values())


def test_app_to_helmrelease_names_a_missing_config_map_once(shop):
    (shop / "app.yaml").write_text((shop / "app.yaml").read_text().partition("---\n")[0])
    step = kpt_render(shop).stderr.split("[RUNNING]")[1]
    assert re.findall(r"web-values.*\[([\w-]+)\]", step) == ["values-key-assumed"]

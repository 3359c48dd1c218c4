"""build, explain, upgrades and graph on a repository with two clusters."""

import json

import pytest

from support import charts
from support.catalogs import helm_source
from support.files import contents, documents, objects_in, write
from support.hosts import call
from support.repositories import CORDON, config_map, flux, krmfn, local_app, thing

LOCAL = {"config.kubernetes.io/local-config": "true"}
RELEASE = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: shop}
spec:
  interval: 1m
  chart:
    spec:
      chart: web
      version: 1.0.0 # pinned
      sourceRef: {kind: HelmRepository, name: acme}
  valuesFrom: [{kind: ConfigMap, name: values}]
  values: {host: "${cluster}.example"}
"""
PIN = "- {op: replace, path: /spec/chart/spec/version, value: 1.0.1}\n"


def entry(version):
    spec = {"appName": "web", "version": version, "catalog": {"name": "acme", "namespace": "shop"}}
    api = "application.giantswarm.io/v1alpha1"
    return thing(api, "AppCatalogEntry", f"acme-web-{version}", "shop", None, LOCAL, spec=spec)


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    source = {"url": f"file://{tmp_path}/charts", "interval": "1h"}
    generator = {"name": "values", "namespace": "shop", "files": ["values.yaml"]}
    files = {
        "base/kustomization.yaml": {
            "resources": ["web.yaml", "source.yaml"],
            "configMapGenerator": [generator | {"options": {"disableNameSuffixHash": True}}],
        },
        "base/web.yaml": RELEASE,
        "base/values.yaml": "# Ours.\nreplicas: 2\n",
        "base/source.yaml": thing("source.toolkit.fluxcd.io/v1", "HelmRepository", "acme", "shop", spec=source),
        "apps/east/kustomization.yaml": {"resources": ["../../base"]},
        "apps/west/kustomization.yaml": {"resources": ["../../base"]},
        "saved/entries.yaml": documents(*map(entry, ("1.0.0", "1.0.1", "1.0.2", "2.0.0"))),
    }  # fmt: skip
    for name in ("east", "west"):
        files[f"clusters/{name}/apps.yaml"] = flux("apps", f"apps/{name}", {"cluster": name})
    monkeypatch.chdir(write(tmp_path / "fleet", files))
    return tmp_path / "fleet"


def pin_west(fleet):
    patch = {"target": {"kind": "HelmRelease"}, "patch": PIN}
    write(
        fleet, {"apps/west/kustomization.yaml": {"resources": ["../../base"], "patches": [patch]}}
    )


def versions(*flags):
    done = krmfn("upgrades", ".", "--format=json", *flags)
    return {row["cluster"]: row["version"] for row in json.loads(done.stdout)}, done.stderr


def test_build_names_each_root_and_pipes_into_a_function(fleet):
    text = krmfn("build", ".", "--root=apps/west").stdout
    assert "# Root apps/west (Flux Kustomization default/apps), in cluster clusters/west\n" in text
    release = next(item for item in objects_in(text) if item.kind == "HelmRelease")
    assert release.get("spec.values.host") == "west.example"
    assert call("set-image", "name=x", "newTag=1", stdin=text).stdout == text
    assert "[selection-unmatched]" in krmfn("build", ".", "--root=apps/north").stderr


def test_build_as_json_has_where_each_object_is_written(fleet):
    pin_west(fleet)
    _, west = json.loads(krmfn("build", ".", "--format=json").stdout)["clusters"]
    assert [root["path"] for root in west["roots"]] == ["apps/west", "clusters/west"]
    found = next(o for o in west["roots"][0]["objects"] if o["object"]["kind"] == "HelmRelease")
    assert (found["file"], found["line"]) == ("base/web.yaml", 1)
    assert found["patches"] == [{"file": "apps/west/kustomization.yaml", "line": 4}]


def test_build_masks_secrets_unless_asked(tmp_path):
    copy = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
    words = thing("v1", "Secret", "words", "default", None, copy, stringData={"word": "hunter2"})
    words["data"] = {"other": "aHVudGVyMw=="}
    taken = {"substituteFrom": [{"kind": "Secret", "name": "words"}]}
    write(tmp_path, {
        "flux/all.yaml": documents(flux("apps", "apps", postBuild=taken), words),
        "apps/a.yaml": config_map("a", "${word}"),
    })  # fmt: skip
    for style in ("yaml", "json"):
        masked = krmfn("build", tmp_path, f"--format={style}").output
        assert "hunter2" not in masked
        assert "aHVudGVyMw" not in masked
        assert "krmfn.dev/redacted" in masked
    assert "values: hunter2" in krmfn("build", tmp_path, "--show-secrets").stdout


def test_build_renders_charts_and_lists_every_image(fleet, tmp_path):
    pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: 'IMAGE'}]}}"
    chart = charts.pack("web", "1.0.0", {
        "values.yaml": "image: example.com/default:1\n",
        "templates/pod.yaml": pod.replace("IMAGE", "{{ .Values.image }}"),
        "templates/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}",
    })  # fmt: skip
    (tmp_path / "charts").mkdir()
    (tmp_path / "charts/web-1.0.0.tgz").write_bytes(chart)
    call("helm", "repo", "index", tmp_path / "charts")
    write(fleet, {"clusters/east/pod.yaml": pod.replace("IMAGE", "example.com/own:2")})
    assert krmfn("build", ".", "--images").stdout == "example.com/default:1\nexample.com/own:2\n"
    pin_west(fleet)
    done = krmfn("build", ".", "--render")
    assert done.stdout.count("# Rendered for HelmRelease shop/web\n") == 1
    assert "krmfn.dev/redacted" in done.stdout
    assert "hunter2" not in done.output
    assert (done.exit_code, done.stderr.count("[not-rendered]")) == (1, 1)


def test_explain_lists_the_candidates_and_names_the_line_of_each_value(fleet):
    assert "shop/web in apps/east (cluster clusters/east); shop/web in apps/west" in (
        krmfn("explain", "web", ".").stderr
    )
    found = json.loads(krmfn("explain", "web", ".", "--root=clusters/west", "--format=json").stdout)
    assert found["values"] == {"replicas": 2, "host": "west.example"}
    assert {key: (each["file"], each["line"]) for key, each in found["origins"].items()} == {
        "replicas": ("base/values.yaml", 2),
        "host": ("base/web.yaml", 12),
    }


def test_explain_does_not_pick_one_of_two_plain_folders(tmp_path):
    write(tmp_path, {"dev/web.yaml": RELEASE, "prod/web.yaml": RELEASE})
    done = krmfn("explain", "web", tmp_path)
    assert (done.exit_code, done.stdout) == (1, "")
    assert "prod/web.yaml" in done.stderr
    assert "[name-not-found]" in done.stderr


def test_upgrades_shows_what_each_cluster_runs_and_edits_the_line_that_decides_it(fleet):
    pin_west(fleet)
    before = contents(fleet)
    assert versions()[0] == {"clusters/east": "1.0.0", "clusters/west": "1.0.1"}
    assert versions("--apply=major", "--root=apps/west")[0] == {"clusters/west": "2.0.0"}
    assert versions("--apply=patch")[0] == {"clusters/east": "1.0.2", "clusters/west": "2.0.0"}
    assert contents(fleet) == before | {
        "base/web.yaml": RELEASE.replace("1.0.0", "1.0.2"),
        "apps/west/kustomization.yaml": before["apps/west/kustomization.yaml"].replace("1.0.1", "2.0.0"),
    }  # fmt: skip


def test_upgrades_leaves_a_line_that_would_also_move_a_cluster_that_is_not_selected(fleet):
    before = contents(fleet)
    found, stderr = versions("--apply=patch", "--root=apps/west")
    assert (found, contents(fleet)) == ({"clusters/west": "1.0.0"}, before)
    assert "would also change HelmRelease shop/web in apps/east [upgrade-skipped]" in stderr


def test_upgrades_follows_a_variable_to_where_it_is_set(fleet):
    write(fleet, {
        "base/web.yaml": RELEASE.replace("1.0.0", "${version:=1.0.0}"),
        "clusters/west/apps.yaml": flux("apps", "apps/west", {"cluster": "w", "version": "1.0.1"}),
    })  # fmt: skip
    assert versions("--apply=major", "--root=apps/west")[0] == {"clusters/west": "2.0.0"}
    assert versions("--apply=patch")[0] == {"clusters/east": "1.0.2", "clusters/west": "2.0.0"}
    assert "version: 2.0.0" in contents(fleet)["clusters/west/apps.yaml"]
    assert "${version:=1.0.2}" in contents(fleet)["base/web.yaml"]


def test_upgrades_leaves_what_image_automation_sets_and_other_charts(fleet):
    write(fleet, {
        "base/web.yaml": RELEASE.replace("pinned", '{"$imagepolicy": "shop:web:tag"}'),
        "clusters/east/other.yaml": documents(*helm_source("file:///none", chart="other")),
    })  # fmt: skip
    before = contents(fleet)
    assert "image automation" in versions("--apply=patch")[1]
    assert contents(fleet) == before
    assert versions("--only=other")[0] == {"clusters/east": "1.0.0"}
    assert "did you mean other?" in krmfn("upgrades", ".", "--only=othre").stderr


@pytest.mark.parametrize(("stage", "kind"), [("suspended", "App"), ("adopted", "HelmRelease")])
def test_upgrades_counts_an_app_and_its_helm_release_once(fleet, stage, kind):
    app = local_app("web")
    app["metadata"] |= {"namespace": "shop", "annotations": CORDON}
    marked = RELEASE.replace("shop}", f"shop, annotations: {{krmfn.dev/handover: {stage}}}}}")
    write(fleet, {"base/web.yaml": documents(marked, app)})
    rows = json.loads(krmfn("upgrades", ".", "--format=json").stdout)
    assert [row["kind"] for row in rows] == [kind, kind]


def test_graph_keeps_clusters_apart(fleet):
    waiting = [flux(a, "apps/west", dependsOn=[{"name": b}]) for a, b in ("ab", "ba")]
    write(fleet, {"clusters/west/apps.yaml": documents(*waiting)})
    assert krmfn("graph", ".", "--root=clusters/east").exit_code == 0
    done = krmfn("graph", ".", "--format=json")
    (cycle,) = json.loads(done.stdout)["cycles"]
    assert done.exit_code == 1
    assert {name.partition(":")[0] for name in cycle["loop"]} == {"clusters/west"}
    assert "Cluster<br>clusters/east" in krmfn("graph", ".", "--format=mermaid").stdout


def test_upgrades_on_a_full_disk_changes_no_file(fleet):
    before = contents(write(fleet, {"base/web.yaml": RELEASE + "#" * 3000}))
    done = call("bash", "-c", "ulimit -f 2; krmfn upgrades . --apply patch", check=False)
    assert "[unwritable-file]" in done.stderr
    assert contents(fleet) == before


def test_a_bootstrapped_cluster_has_the_name_of_its_folder(fleet):
    write(fleet, {
        "clusters/east/flux-system/kustomization.yaml": {"resources": ["sync.yaml"]},
        "clusters/east/flux-system/sync.yaml": flux("flux-system", "clusters/east"),
    })  # fmt: skip
    east, _ = json.loads(krmfn("build", ".", "--format=json").stdout)["clusters"]
    assert east["name"] == "clusters/east"
    assert [root["kustomization"] for root in east["roots"]] == [
        "default/apps",
        "default/flux-system",
    ]


def test_build_takes_labels_from_a_variable_and_drops_a_stray_kustomization(tmp_path):
    write(tmp_path, {
        "flux/a.yaml": flux("apps", "apps", {"labels": "{team: blue}"}),
        "apps/a.yaml": thing("v1", "ConfigMap", "a", labels="${labels}"),
        "apps/old.yaml": thing("kustomize.config.k8s.io/v1beta1", "Kustomization", "old"),
    })  # fmt: skip
    (item,) = objects_in(krmfn("build", tmp_path, "--root=apps").stdout)
    assert item.labels["team"] == "blue"


def take_version_from_a_config_map(fleet):
    taken = {"substituteFrom": [{"kind": "ConfigMap", "name": "versions"}]}
    write(fleet, {
        "base/web.yaml": RELEASE.replace("1.0.0", "${version}"),
        "clusters/west/apps.yaml": flux("apps", "apps/west", postBuild=taken),
    })  # fmt: skip
    return documents(thing("v1", "ConfigMap", "versions", "default", data={"version": "1.0.0"}))


@pytest.mark.parametrize(
    ("file", "more"),
    [("snapshot.yaml", ""), ("clusters/west/versions.yaml", "# mac: ENC[AES256_GCM,data:AA==]\n")],
)
def test_upgrades_edits_neither_what_is_given_nor_what_sops_has_signed(fleet, file, more):
    before = contents(write(fleet, {file: take_version_from_a_config_map(fleet) + more}))
    flags = () if more else (f"--given={file}",)
    found, stderr = versions("--apply=patch", "--root=apps/west", *flags)
    assert (found, contents(fleet)) == ({"clusters/west": "1.0.0"}, before)
    assert "[upgrade-skipped]" in stderr


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_upgrades_keeps_every_other_byte(fleet, end):
    text = ("\ufeff" + RELEASE.replace("pinned", "café")).rstrip().replace("\n", end)
    (file := fleet / "base/web.yaml").write_bytes(text.encode())
    versions("--apply=patch")
    assert file.read_bytes() == text.replace("1.0.0", "1.0.2").encode()


def test_upgrades_tells_the_patches_of_namesakes_apart_by_namespace(fleet):
    twin = RELEASE.replace("shop}", "lab}").replace("acme}", "acme, namespace: shop}")
    patches = [{"target": {"name": "web", "namespace": n}, "patch": PIN} for n in ("shop", "lab")]
    overlay = {"resources": ["../../base", "twin.yaml"], "patches": patches}
    write(fleet, {"apps/west/kustomization.yaml": overlay, "apps/west/twin.yaml": twin})
    versions("--apply=patch", "--root=apps/west")
    assert contents(fleet)["apps/west/kustomization.yaml"].count("1.0.2") == 2


def test_build_hides_a_secrets_value_that_a_chart_copies_into_another_kind(fleet, tmp_path):
    copy = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: '{{ .Values.word }}'}}"
    (tmp_path / "charts").mkdir()
    (tmp_path / "charts/web-1.0.0.tgz").write_bytes(
        charts.pack("web", "1.0.0", {"templates/c.yaml": copy})
    )
    call("helm", "repo", "index", tmp_path / "charts")
    secret = thing("v1", "Secret", "values", "shop", stringData={"values.yaml": "word: hunter2"})
    write(fleet, {"base/web.yaml": documents(RELEASE.replace("ConfigMap", "Secret"), secret)})
    flags = ("build", ".", "--root=apps/east", "--render")
    hidden = krmfn(*flags).output
    assert "# Rendered for" in hidden
    assert "hunter2" not in hidden
    assert "a: hunter2" in krmfn(*flags, "--show-secrets").stdout


def test_explain_says_that_no_layer_sets_a_path(fleet):
    done = krmfn("explain", "web", ".", "--root=apps/west", "--path=absent")
    assert "no layer in view sets absent [values-path-unset]" in done.stderr


def test_one_config_file_serves_every_command(fleet):
    unseen = {"substituteFrom": [{"kind": "ConfigMap", "name": "unseen"}]}
    api = "krmfn.dev/v1alpha1"
    write(fleet, {
        "clusters/west/apps.yaml": flux("apps", "apps/west", postBuild=unseen),
        "../config.yaml": documents(
            thing(api, "AppToHelmRelease", "a", spec={"interval": "1h", "cluster": "${cluster}"}),
            thing(api, "ValidateApp", "v", spec={"provider": "aws", "vars": {"cluster": "said"}}),
        ),
    })  # fmt: skip
    config = "--config=../config.yaml"
    assert "host: said.example" in krmfn("build", ".", config).stdout
    assert "said.example" in krmfn("explain", "web", ".", "--root=apps/west", config).stdout
    for command in (["check", ".", "--offline"], ["upgrades", "."], ["migrate", "."]):
        assert krmfn(*command, config).exit_code == 0, command

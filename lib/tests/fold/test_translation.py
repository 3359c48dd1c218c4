"""What a fold makes of definitions, patches and replacements, as their owner reads it."""

import codecs
import json

import pytest

from krmfn.yaml import dump, load
from support.files import contents, documents, objects_in, write
from support.folding import (
    COMPONENT,
    VERSION,
    edit,
    finished,
    fleet,
    fold,
    json_patch,
    leftovers,
    merge_patch,
    options,
    read,
    shared_app,
)
from support.hosts import call
from support.repositories import (
    app,
    built,
    catalog,
    config_map,
    flux,
    local_app,
    migrate,
    thing,
    user_config,
)

DNS = "HelmRelease", "${id}-dns"
MARKER = '# {"$imagepolicy": "flux-system:dns:tag"}'
PATCH = f"""\
# Held back for the audit.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: ${{id}}-dns
  namespace: org-acme
spec:
  # The last one without the bug.
  version: 1.0.0 {MARKER}
  install:
    timeout: 9m # slow disks
"""


def test_patches_keep_their_place_style_comments_and_markers(tmp_path):
    base = dump(shared_app()).replace("  version: 1.0.0", "  # Tested.\n  version: 1.0.0 # stable")
    inline = json_patch("/spec/version", "2.0.0")
    inline["patch"] = f"# Canary.\n{inline['patch']}"
    files = {"base/app.yaml": f"# Ours.\n{base}", "clusters/a/pin.yaml": PATCH}
    repository = fleet(
        tmp_path, files, a={"patches": [{"path": "pin.yaml"}]}, b={"patches": [inline]}, c={}
    )
    original = contents(repository)
    fold(finished(repository))

    now = contents(repository)
    assert now.keys() == original.keys()
    assert {name for name in now if now[name] != original[name]} == {
        "base/app.yaml", "clusters/a/pin.yaml", "clusters/b/kustomization.yaml",
    }  # fmt: skip
    assert now["base/app.yaml"].startswith("# Ours.\napiVersion: helm.toolkit.fluxcd.io/v2\n")
    assert "      # Tested.\n      version: 1.0.0 # stable\n" in now["base/app.yaml"]
    assert now["clusters/a/pin.yaml"] == (
        "# Held back for the audit.\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n"
        "metadata:\n  name: ${id}-dns\n  namespace: org-acme\nspec:\n"
        f"  chart:\n    spec:\n      # The last one without the bug.\n      version: 1.0.0 {MARKER}\n"
        "  install:\n    timeout: 9m # slow disks\n"
    )
    assert read(repository, "clusters/b/kustomization.yaml")["patches"] == [{
        "target": {"kind": "HelmRelease"},
        "patch": "# Canary.\n- op: replace\n  path: /spec/chart/spec/version\n  value: 2.0.0\n",
    }]  # fmt: skip

    # A patch that pinned the base's own version still pins it.
    edit(repository / "base/app.yaml", "version: 1.0.0", "version: 3.0.0")
    versions = [built(repository / "clusters" / name)[DNS].get(VERSION) for name in "abc"]
    assert versions == ["1.0.0", "2.0.0", "3.0.0"]
    assert migrate(repository, "--fold").json["files"] == []
    assert (
        "retire org-acme a-dns dns"
        in migrate(repository, "--finish", "--confirmed").json["commands"]
    )


def test_later_edits_to_the_releases_are_kept_and_those_to_the_app_are_reported(tmp_path):
    repository = finished(fleet(tmp_path, a={}, b={}, c={}))
    copies = {
        name: repository / f"clusters/{name}/helmreleases/dns.helmrelease.yaml" for name in "abc"
    }
    assert migrate(repository).said("app-edit-unreached") == []
    edit(repository / "base/app.yaml", "1.0.0", "9.0.0")
    edit(copies["c"], "version: 1.0.0", f"version: 1.5.0 {MARKER}")
    edit(copies["b"], "  interval: 5m\n  releaseName", "  interval: 1m # impatient\n  releaseName")

    said = fold(repository).said("app-edit-unreached")
    assert len(said) == 2
    assert (
        "base/app.yaml, with its patches, has spec.version 9.0.0, but its release has 1.0.0"
        in said[0]
    )
    assert built(repository / "base")[DNS].get(VERSION) == "1.0.0"
    assert "interval: 5m # In clusters/b: impatient" in (repository / "base/app.yaml").read_text()
    assert read(repository, "clusters/a/kustomization.yaml") == {"resources": ["../../base"]}
    assert read(repository, "clusters/b/kustomization.yaml")["patches"] == [{
        "target": {"kind": "HelmRelease", "name": r"\$\{id\}-dns"},
        "patch": "- op: replace\n  path: /spec/interval\n  value: 1m",
    }]  # fmt: skip
    [entry] = read(repository, "clusters/c/kustomization.yaml")["patches"]
    assert f"version: 1.5.0 {MARKER}" in (repository / "clusters/c" / entry["path"]).read_text()


def test_an_edit_in_one_of_two_clusters_is_not_inherited_and_no_comment_is_lost(tmp_path):
    base = documents(shared_app(), shared_app("logs"))
    base = base.replace("  kubeConfig:\n", "  install: {timeout: 9m} # slow\n  kubeConfig:\n", 1)
    base = base.replace("spec:\n", "spec:\n  extraConfigs: [] # none yet\n", 1)
    base = base.replace("inCluster: false", "inCluster: false # remote", 1)
    repository = finished(fleet(tmp_path, {"base/app.yaml": base}, a={}, b={}))
    copy = repository / "clusters/a/helmreleases/dns.helmrelease.yaml"
    edit(copy, "  interval: 5m\n  releaseName", "  interval: 1m\n  releaseName")
    fold(repository)

    assert built(repository / "base")[DNS].get("spec.interval") == "5m"
    assert read(repository, "clusters/b/kustomization.yaml") == {"resources": ["../../base"]}
    text = (repository / "base/app.yaml").read_text()
    assert text.startswith("# inCluster: remote\n")
    assert "# slow" in text
    assert "# none yet" in text


def test_a_base_never_names_a_cluster_that_only_its_overlay_knows(tmp_path):
    plain = app(labelled=False)
    plain["metadata"] = {"name": "dns"}
    overlay = {
        "namespace": "org-acme",
        "namePrefix": "a-",
        "labels": [{"pairs": {"giantswarm.io/cluster": "a"}}],
    }
    repository = finished(fleet(tmp_path, apps=[plain], a=overlay))
    fold(repository)
    release = built(repository / "base")["HelmRelease", "dns"]
    assert release.get("spec.kubeConfig.secretRef.name") == "CLUSTER-kubeconfig"
    assert release.get("spec.valuesFrom[0].name") == "CLUSTER-cluster-values"
    assert release.get("spec.chart.spec.sourceRef.name") == "dns"
    assert leftovers(repository) == []


def test_batches_end_as_one_fold_would(tmp_path):
    patches = [
        json_patch("/spec/version", "2.0.0"),
        {"path": "slow.yaml", "target": {"kind": "App"}},
    ]
    files = {"clusters/a/slow.yaml": merge_patch(upgrade={"timeout": "9m"})}
    apps = [shared_app(), shared_app("mesh"), shared_app("vault")]
    repository = finished(
        fleet(tmp_path, files, apps, a={"patches": patches}, b={}), "--only=${id}-dns"
    )
    finished(repository, "--only=a-mesh")

    waiting = fold(repository).said("fold-waiting")
    assert [message.partition(": ")[2] for message in waiting] == [
        "it has not been through --finish in clusters/b",
        "it has not been through --finish in clusters/a, clusters/b",
    ]
    kinds = [item.kind for item in objects_in((repository / "base/app.yaml").read_text())]
    assert kinds == ["HelmRelease", "HelmRepository", "App", "App"]
    fold(finished(repository), "--only=b-mesh")
    assert "base/app.yaml" in leftovers(repository)
    fold(repository)
    assert leftovers(repository) == []
    entries = read(repository, "clusters/a/kustomization.yaml")["patches"]
    assert [entry["target"] for entry in entries] == [{"kind": "HelmRelease"}] * 2
    assert len(list((repository / "clusters/a").iterdir())) == 2


def test_a_patch_for_all_apps_spares_other_helmreleases_and_a_deletion_takes_the_source(tmp_path):
    other = thing(
        "helm.toolkit.fluxcd.io/v2", "HelmRelease", "theirs", "org-acme", spec={"interval": "1m"}
    )
    values = {"target": {"kind": "App"}, "patch": dump(merge_patch(userConfig=user_config("own")))}
    extra = [{"name": "own", "namespace": "org-acme"}]
    without = {"patch": dump(merge_patch("${id}-mesh") | {"$patch": "delete"})}
    files = {
        "base/more.yaml": documents(other, config_map("own")),
        "base/kustomization.yaml": {"resources": ["app.yaml", "more.yaml"]},
    }
    apps = [shared_app(), shared_app("mesh", extraConfigs=extra)]
    repository = fleet(tmp_path, files, apps, a={"patches": [values]}, b={"patches": [without]})
    fold(finished(repository))
    entry, watch = read(repository, "clusters/a/kustomization.yaml")["patches"]
    assert watch["target"]["name"] == "own"  # which b, with no release that reads it, must not get
    assert entry["target"] == {"kind": "HelmRelease", "name": r"\$\{id\}-dns|\$\{id\}-mesh"}
    assert [(op["op"], op["path"]) for op in load(entry["patch"])] == [
        ("add", "/spec/valuesFrom/-")
    ]
    [entry] = read(repository, "clusters/b/kustomization.yaml")["patches"]
    assert [item.kind for item in objects_in(entry["patch"])] == ["HelmRelease", "HelmRepository"]
    assert leftovers(repository) == []


@pytest.mark.parametrize(
    ("source", "kind", "field"),
    [("helm", "HelmRelease", VERSION), ("oci", "OCIRepository", "spec.ref.tag")],
)
def test_replacements_read_and_write_the_release(tmp_path, source, kind, field):
    pins = thing("v1", "ConfigMap", "pins", "org-acme", data={"dns": "4.0.0", "chart": "unset"})
    writing = {
        "source": {"kind": "ConfigMap", "name": "pins", "fieldPath": "data.dns"},
        "targets": [{"select": {"kind": "App"}, "fieldPaths": ["spec.version"]}],
    }
    reading = {
        "source": {"kind": "App", "name": "${id}-dns", "fieldPath": "spec.namespace"},
        "targets": [
            {"select": {"kind": "ConfigMap", "name": "pins"}, "fieldPaths": ["data.chart"]}
        ],
    }
    files = {
        "base/kustomization.yaml": {"resources": ["app.yaml", "pins.yaml"], "replacements": [reading, {"path": "rules.yaml"}]},
        "base/pins.yaml": pins,
        "base/rules.yaml": "# One place for versions.\n" + dump([writing]),
        "flux/catalog.yaml": catalog(),
    }  # fmt: skip
    repository = fleet(tmp_path, files, a={})
    fold(finished(repository, source=source))
    assert leftovers(repository) == []
    assert (repository / "base/rules.yaml").read_text().startswith("# One place")
    edit(repository / "base/pins.yaml", "4.0.0", "5.0.0")
    assert built(repository / "clusters/a")[kind, DNS[1]].get(field) == "5.0.0"


def test_hashed_names_go_on_following_their_values(tmp_path):
    specs = [{"kind": "App", "path": "spec/userConfig/configMap/name"}]
    generator = {"name": "own", "namespace": "org-acme", "literals": ["values=a: 1"]}
    files = {
        "base/kustomization.yaml": {"resources": ["app.yaml"], "configMapGenerator": [generator], "configurations": ["names.yaml"]},
        "base/names.yaml": {"nameReference": [{"kind": "ConfigMap", "version": "v1", "fieldSpecs": specs}]},
    }  # fmt: skip
    repository = fleet(tmp_path, files, [shared_app(userConfig=user_config("own"))], a={})
    fold(finished(repository))
    assert leftovers(repository) == []
    edit(repository / "base/kustomization.yaml", "a: 1", "a: 2")
    objects = built(repository / "clusters/a")
    assert ("ConfigMap", objects[DNS].get("spec.valuesFrom[-1].name")) in objects


def test_copies_of_a_catalogs_values_become_one_file(tmp_path):
    outside = documents(
        catalog(config=user_config("defaults", "giantswarm")),
        config_map("defaults", "registry: mirror\n", "giantswarm"),
    )
    given = "--given", write(tmp_path, {"given.yaml": outside}) / "given.yaml"
    repository = fleet(tmp_path, a={}, b={"namespace": "org-other"}, c={})
    fold(finished(repository, *given))
    [file] = [name for name, text in contents(repository).items() if "registry: mirror" in text]
    assert file.startswith("shared-values/giantswarm-defaults-")
    assert leftovers(repository) == []


def test_what_nothing_deploys_is_converted_too(tmp_path):
    files = {
        "spare/kustomization.yaml": {"resources": ["app.yaml"]},
        "spare/app.yaml": shared_app("spare"),
        "unfinished/kustomization.yaml": {"resources": ["app.yaml"]},
        "unfinished/app.yaml": shared_app("unfinished", version=""),
        "template/kustomization.yaml": {"resources": ["../base", "../spare"], "patches": [json_patch("/spec/version", "7.0.0")]},
        "unlisted/kustomization.yaml": COMPONENT | {"patches": [{"patch": dump(merge_patch(version="8.0.0"))}]},
    }  # fmt: skip
    repository = fleet(tmp_path, files, a={})
    assert migrate(repository, "--fold").json["files"] == []
    outcome = fold(finished(repository), *options(repository, source="helm"))
    [message] = outcome.said("fold-undeployed")
    assert "App ${id}-spare in spare/app.yaml" in message
    assert outcome.said("app-unreached") == []
    assert leftovers(repository) == ["unfinished/app.yaml"]
    assert "version" in outcome.said("fold-waiting")[0]
    releases = [
        item for item in built(repository / "template").values() if item.kind == "HelmRelease"
    ]
    assert [(item.get("spec.releaseName"), item.get(VERSION), item.get("spec.suspend")) for item in releases] == [
        ("dns", "7.0.0", None), ("spare", "7.0.0", None),
    ]  # fmt: skip
    write(
        repository,
        {"next/kustomization.yaml": {"resources": ["../base"], "components": ["../unlisted"]}},
    )
    assert built(repository / "next")[DNS].get(VERSION) == "8.0.0"


def test_files_keep_their_line_ends_and_byte_order_mark(tmp_path):
    def folded(folder, save):
        repository = fleet(
            folder, {"clusters/a/pin.yaml": PATCH}, a={"patches": [{"path": "pin.yaml"}]}
        )
        finished(repository)
        for file in repository.rglob("*.yaml"):
            file.write_bytes(save(file.read_bytes()))
        fold(repository)
        return {name: (repository / name).read_bytes() for name in contents(repository)}

    def on_windows(content):
        return codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n")

    clean = folded(tmp_path / "clean", bytes)
    assert folded(tmp_path / "windows", on_windows) == {n: on_windows(c) for n, c in clean.items()}


def test_plain_files_have_nothing_to_fold(tmp_path):
    repository = write(tmp_path / "repository", {"apps/dns.yaml": app()})
    before = contents(finished(repository))
    outcome = migrate(repository, "--fold")
    assert (outcome.exit_code, contents(repository)) == (0, before)
    assert leftovers(repository) == []


def test_a_flux_kustomizations_own_patch_is_left_and_its_effect_kept(tmp_path):
    root = flux("a", "./clusters/a", {"id": "a"}, patches=[json_patch("/spec/version", "2.0.0")])
    repository = finished(fleet(tmp_path, {"flux/roots.yaml": root}, a={}))
    [message] = fold(repository).said("patch-dead")
    assert message.startswith("Flux Kustomization default/a has a patch for App ${id}-dns")
    assert leftovers(repository) == ["flux/roots.yaml"]
    assert built(repository / "base")[DNS].get(VERSION) == "1.0.0"


def test_a_namespace_goes_along_and_a_json_patch_stays_json(tmp_path):
    operations = [{"op": "replace", "path": "/spec/version", "value": "2.0.0"}]
    files = {"clusters/a/pin.json": json.dumps(operations)}
    patch = {"target": {"kind": "App", "name": "dns"}, "path": "pin.json"}
    apps = [local_app(namespace="dns", namespaceConfig={"labels": {"team": "net"}})]
    repository = fleet(tmp_path, files, apps, a={"patchesJson6902": [patch]})
    fold(finished(repository))
    assert built(repository / "base")["Namespace", "dns"].labels["team"] == "net"
    assert json.loads((repository / "clusters/a/pin.json").read_text()) == [
        operations[0] | {"path": "/spec/chart/spec/version"}
    ]
    assert leftovers(repository) == []


@pytest.mark.parametrize(
    "overlay",
    [
        {"patches": [{"path": "own.yaml"}]},
        {"patches": [{"path": "own.yaml", "target": {"kind": "App"}}]},
        {"patchesStrategicMerge": ["own.yaml"]},
    ],
)
@pytest.mark.parametrize("more", [{}, {"version": "2.0.0"}])
def test_a_layer_that_the_base_gets_later_reaches_an_overlay_that_added_one(
    tmp_path, overlay, more
):
    files = {"clusters/a/own.yaml": merge_patch(userConfig=user_config("own"), **more)}
    repository = finished(fleet(tmp_path, files, a=overlay, b={}))
    fold(repository)
    edit(
        repository / "base/app.yaml",
        "  valuesFrom:\n",
        "  valuesFrom:\n  - {kind: ConfigMap, name: new}\n",
    )
    layers = built(repository / "clusters/a")[DNS].get("spec.valuesFrom")
    assert [layer["name"] for layer in layers] == ["new", "${id}-cluster-values", "own"]


def test_a_patch_that_swaps_a_layer_fails_once_the_base_has_moved_that_layer(tmp_path):
    files = {"clusters/a/own.yaml": merge_patch(userConfig=user_config("own"))}
    apps = [shared_app(userConfig=user_config("usual"))]
    repository = finished(fleet(tmp_path, files, apps, a={"patches": [{"path": "own.yaml"}]}, b={}))
    fold(repository)
    edit(
        repository / "base/app.yaml",
        "  valuesFrom:\n",
        "  valuesFrom:\n  - {kind: ConfigMap, name: new}\n",
    )
    done = call("kustomize", "build", repository / "clusters/a", check=False)
    assert "testing value /spec/valuesFrom/1/name failed" in done.stderr

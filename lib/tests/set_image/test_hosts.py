"""set-image against real kustomize, kpt and Helm."""

import random

import pytest

from krmfn.core import annotations
from krmfn.kube.images import Reference
from krmfn.testing import run
from krmfn.yaml import dump
from krmfn_functions.set_image.function import set_image
from support.files import contents, documents, kptfile, kustomize_plugin, objects_in, write
from support.hosts import call, data, kpt_render, kustomize_build
from support.images import OTHER_SHA, SHA, images_of, pod, release, settled, thing


def kustomized(folder, objects, rules):
    kustomization = {"resources": ["all.yaml"], "images": rules}
    write(folder, {"all.yaml": documents(*objects), "kustomization.yaml": kustomization})
    return {item.name: item for item in objects_in(kustomize_build(folder).stdout)}


def container_images(value, key=None):
    if isinstance(value, dict):
        return [i for name in sorted(value) for i in container_images(value[name], name)]
    if not isinstance(value, list):
        return []
    if key in ("containers", "initContainers"):
        return [container["image"] for container in value if "image" in container]
    return [image for child in value for image in container_images(child)]


def test_real_workloads_get_the_images_that_kustomize_gives_them(tmp_path):
    text = data("bench/resource-list-1000.yaml").read_text()
    before = objects_in(text)
    workloads = [
        item
        for item in before
        if container_images(item.value)
        and not (item.is_encrypted or item.kind == "CustomResourceDefinition")
    ]
    used = {image for item in workloads for image in container_images(item.value)}
    changes = [
        {"newTag": "1.10"},
        {"digest": SHA},
        {"newTag": "553640e6", "digest": SHA},
        {"newName": "example.com:5000/moved/N"},
        {"newName": "example.com/moved/N", "newTag": "v2"},
    ]
    # Two spellings of one image differ only for kustomize, so they get the same change.
    names = sorted({Reference.parse(image).name for image in used})
    last_parts = sorted({name.rpartition("/")[2] for name in names})
    rules = []
    for name in names:
        number = last_parts.index(name.rpartition("/")[2])
        change = changes[number % len(changes)]
        rules.append({"name": name} | {k: v.replace("N", str(number)) for k, v in change.items()})

    outcome = settled_list(text, rules)
    expected = kustomized(tmp_path, [item.value for item in workloads], rules)
    after = {item.name: item for item in outcome.items}
    assert len(workloads) > 200
    for item in workloads:
        images = container_images(after[item.name].value)
        assert images == container_images(expected[item.name].value)
        assert not set(images) & set(container_images(item.value))

    changed = [result for result in outcome.results if result.code == "image-set"]
    old_lines, new_lines = text.splitlines(), outcome.stdout.partition("\nresults:")[0].splitlines()
    differing = [pair for pair in zip(old_lines, new_lines, strict=True) if pair[0] != pair[1]]
    assert len(differing) == len(changed)
    for (old, new), result in zip(differing, changed, strict=True):
        assert new == old.replace(result.current, result.proposed, 1)


def settled_list(text, rules):
    first = run(set_image, text, {"images": rules})
    second = run(set_image, first.stdout, {"images": rules})
    assert (first.codes("error"), second.codes()) == ([], [])
    assert set(first.codes("warning")) <= {"marker-overwrites"}  # some have kpt-set comments
    assert [item.text for item in second.items] == [item.text for item in first.items]
    return first


@pytest.mark.parametrize("seed", range(8))
def test_random_rules_agree_with_kustomize(seed, tmp_path):
    """Each case has names of its own, so that one build holds them all."""
    rng = random.Random(seed)
    objects, rules, ours = [], [], {}
    for case in range(10):
        names = [f"{prefix}c{case}" for prefix in ("", "org/", "h.io/a/", "h.io:5000/")]
        versions = [":1", ":1.10", f":1@{SHA}", f"@{SHA}", ""]
        entries = []
        for _ in range(rng.randint(1, 3)):
            choices = {"newName": names, "newTag": ["1", "553640e6"], "digest": [OTHER_SHA]}
            entry = {key: rng.choice(pool) for key, pool in choices.items() if rng.random() < 0.4}
            entries.append({"name": rng.choice(names) + rng.choice(["", "", ":1"]), **entry})
        spec = pod(*(name + version for name in names for version in versions))["spec"]
        item = rng.choice(
            [
                thing("v1", "Pod", f"c{case}", spec=spec),
                thing("apps/v1", "Deployment", f"c{case}", spec={"template": {"spec": spec}}),
                thing("example.com/v1", "Deep", f"c{case}", spec={"a": [{"b": spec}]}),
            ]
        )
        if not run(set_image, documents(item), {"images": entries}).codes("error"):
            ours[f"c{case}"] = settled(item, images=entries).items[0]
        objects.append(item)
        rules += entries
    once = kustomized(tmp_path, objects, rules)
    twice = kustomized(tmp_path, [item.value for item in once.values()], rules)
    assert len(objects) / 2 < len(ours)
    for name, item in once.items():
        if name in ours:
            assert ours[name].value == item.value
        else:  # the rules were refused, and rightly
            assert twice[name].value != item.value


def test_where_kustomize_differs(tmp_path):
    sha512 = "sha512:" + "c" * 128
    item = pod("eXf:1", "docker.io/library/c:1", "n:1", "u", f"d@{sha512}", "v:${tag}")
    item["spec"]["ephemeralContainers"] = [{"image": "c:1"}]
    rules = [{"name": name, "newTag": "2"} for name in ("e.f", "c", "d")]
    rules += [{"name": "n", "newName": "m:2"}, {"name": "v", "newName": "w"}]
    rules += [{"name": "u", "tagSuffix": "-s"}]
    theirs, ours = kustomized(tmp_path, [item], rules)["x"], settled(item, images=rules).item("Pod")
    assert list(zip(images_of(theirs), images_of(ours), strict=True)) == [
        ("eXf:2", "eXf:1"),
        ("docker.io/library/c:1", "docker.io/library/c:2"),
        ("m:2:1", "m:2"),
        ("u:-s-s", "u"),
        (f"d@{sha512}", "d:2"),
        ("v:${tag}", "w:${tag}"),
    ]
    assert [it.get("spec.ephemeralContainers[0].image") for it in (theirs, ours)] == ["c:1", "c:2"]


def test_a_suffix_is_added_once_where_kustomize_adds_it_twice(tmp_path):
    template = {"template": {"spec": pod(f"a:1@{SHA}")["spec"]}}
    deployment = thing("apps/v1", "Deployment", "d", spec=template)
    job = thing("batch/v1", "CronJob", "j", spec={"jobTemplate": {"spec": template}})
    rules = [{"name": "a", "tagSuffix": "-s"}]
    theirs = kustomized(tmp_path, [deployment, job], rules)
    assert [container_images(theirs[name].value) for name in "dj"] == [["a:1-s-s"], ["a:1-s"]]
    ours = settled(deployment, job, images=rules).items
    assert [container_images(item.value) for item in ours] == [["a:1-s"], ["a:1-s"]]


def test_under_kpt(tmp_path):
    config = (
        "apiVersion: fn.kpt.dev/v1alpha1\nkind: SetImage\nmetadata:\n  name: b\n"
        f"  annotations:\n    {annotations.LOCAL_CONFIG}: 'true'\nimage:\n  name: b\n  newTag: 1.1\n"
    )
    text = documents(pod("a:1", "b:1", "c:1")).replace("c:1", 'c:1 # {"$imagepolicy": "ns:p"}')
    pipeline = kptfile(
        {"exec": "set-image", "configMap": {"name": "a", "newTag": "1.10"}},
        {"exec": "set-image", "configPath": "config.yaml"},
        {"exec": "set-image", "configMap": {"policies": "{'ns:p': 'c:2'}"}},
    )
    write(tmp_path, {"Kptfile": pipeline, "config.yaml": config, "pod.yaml": text})
    expected = text.replace("a:1", "a:1.10").replace("b:1", "b:1.1").replace("c:1 #", "c:2 #")
    for _ in range(2):
        kpt_render(tmp_path)
        assert contents(tmp_path)["pod.yaml"] == expected


@pytest.mark.parametrize("tag", ["1.10", "553640e6", "0.0000001", "1e30", "2024-01-02"])
def test_under_kustomize_a_tag_has_to_be_quoted(tag, tmp_path):
    plugin = dump(kustomize_plugin("set-image", "SetImage", {"name": "a", "newTag": "TAG"}))
    kustomization = {"resources": ["pod.yaml"], "transformers": ["plugin.yaml"]}
    write(tmp_path, {"kustomization.yaml": kustomization, "pod.yaml": pod("a:1")})

    write(tmp_path, {"plugin.yaml": plugin.replace("TAG", f'"{tag}"')})
    assert images_of(objects_in(kustomize_build(tmp_path).stdout)[0]) == [f"a:{tag}"]
    write(tmp_path, {"plugin.yaml": plugin.replace("TAG", tag)})
    failed = kustomize_build(tmp_path, check=False)
    assert failed.returncode != 0
    assert "put it in quotes" in failed.stderr


POD_TEMPLATE = """\
apiVersion: v1
kind: Pod
metadata: {name: x}
spec:
  containers:
  - image: {{ .Values.image.registry }}/{{ .Values.image.repository }}:{{ .Values.image.tag }}
  - image: docker.io/library/redis:6
  - image: quay.io/a/b:1
"""


def test_helm_and_the_post_renderer_deploy_the_new_images(tmp_path):
    values = {"image": {"registry": "h.io", "repository": "a/b", "tag": "v1"}}
    item = settled(
        release(values=values),
        images=[
            {"name": "h.io/a/b", "newTag": "553640e6"},
            {"name": "redis", "newTag": "7"},
            {"name": "quay.io/a/b"},
        ],
        mirrors=[{"from": host, "to": f"m.io/{host}"} for host in ("h.io", "quay.io", "docker.io")],
        postRender=True,
    ).item("HelmRelease")
    chart = {"apiVersion": "v2", "name": "c", "version": "1.0.0"}
    write(tmp_path / "chart", {"Chart.yaml": chart, "templates/pod.yaml": POD_TEMPLATE})
    stdin = dump(item.get("spec.values"))
    rendered = call("helm", "template", tmp_path / "chart", "-f", "-", stdin=stdin).stdout
    assert images_of(objects_in(rendered)[0])[0] == "m.io/h.io/a/b:553640e6"

    rules = item.get("spec.postRenderers[0].kustomize.images")
    assert images_of(kustomized(tmp_path, [rendered], rules)["x"]) == [
        "m.io/h.io/a/b:553640e6",
        "m.io/docker.io/library/redis:7",
        "m.io/quay.io/a/b:1",
    ]


@pytest.mark.xdist_group("apiserver")
def test_flux_accepts_the_post_renderers(each_flux):
    item = release(interval="5m", chartRef={"kind": "OCIRepository", "name": "x"})
    item["metadata"]["namespace"] = "default"
    text = settled(item, name="a", digest=SHA, postRender=True).stdout
    text = settled(text, name="a", newName="b", newTag="1.10", postRender=True).stdout
    assert each_flux.accepts(text) == 1


@pytest.mark.parametrize("apps", ["handover", "local"])
def test_it_settles_after_app_to_helmrelease(apps, tmp_path):
    def placed(item, namespace):
        return item | {"metadata": item["metadata"] | {"namespace": namespace}}

    group = "application.giantswarm.io/v1alpha1"
    config = {"configMap": {"name": "c", "namespace": "default"}}
    catalog = {"repositories": [{"URL": "oci://h.io/charts"}], "config": config}
    app = {"catalog": "c", "name": "a", "namespace": "a", "version": "1.0.0"}
    objects = documents(
        placed(thing(group, "Catalog", "c", spec=catalog), "default"),
        placed(
            thing("v1", "ConfigMap", "c", data={"values": "image: {registry: h.io}"}), "default"
        ),
        placed(thing(group, "App", spec=app | {"kubeConfig": {"inCluster": True}}), "giantswarm"),
    )
    pipeline = kptfile(
        {"exec": "app-to-helmrelease", "configMap": {"apps": apps}},
        {"exec": "set-image", "configMap": {"mirrors": "[{from: h.io, to: m.io}]"}},
    )
    write(tmp_path, {"Kptfile": pipeline, "all.yaml": objects})
    renders = []
    for _ in range(2):
        kpt_render(tmp_path)
        renders.append(
            {name: text for name, text in contents(tmp_path).items() if name != "Kptfile"}
        )
    assert renders[0] == renders[1]
    assert "url: oci://m.io/charts/a" in renders[0]["ocirepository_x.yaml"]
    assert not any("h.io" in text for text in renders[0].values())

import json

import pytest

from krmfn.kube.image_fields import WELL_KNOWN
from krmfn.testing import run
from krmfn_functions.set_image.function import set_image
from support.files import documents, resource_list
from support.images import OTHER_SHA, SHA, images_of, pod, release, settled, thing


@pytest.mark.parametrize(
    ("image", "rule", "expected", "warnings"),
    [
        ("docker.io/library/nginx:1", {"name": "nginx", "newTag": "2"}, "docker.io/library/nginx:2", []),
        ("nginx:1", {"name": "docker.io/nginx", "newTag": "2"}, "nginx:2", []),
        ("eXf:1", {"name": "e.f", "newTag": "2"}, "eXf:1", ["rule-unmatched"]),
        ("h.io/a/b:1", {"name": "h.io/.*", "newTag": "2"}, "h.io/a/b:1", ["rule-unmatched"]),
        ("h.io/a/b:1", {"name": "h.io/*", "newTag": "2"}, "h.io/a/b:2", []),
        ("nginx:1", {"name": "docker.io/*", "newTag": "2"}, "nginx:2", []),
        ("a:1.2", {"name": "a:1.*", "newTag": "2"}, "a:2", []),
        ("a:1", {"name": "a:1", "newName": "b", "newTag": "2"}, "b:2", []),
        ("a:3", {"name": "a:1", "newTag": "2"}, "a:3", ["rule-unmatched"]),
        ("IMAGE", {"name": "IMAGE", "newName": "h.io/a:7"}, "h.io/a:7", []),
        ("a:1", {"name": "a", "newName": "h.io/a:7"}, "h.io/a:7", []),
        ("a@sha512:" + "c" * 128, {"name": "a", "newTag": "2"}, "a:2", []),
        (f"a:1@{SHA}", {"name": "a", "tagSuffix": "-s"}, "a:1-s", []),
        (f"a:1-s@{SHA}", {"name": "a", "tagSuffix": "-s"}, f"a:1-s@{SHA}", []),
        ("a", {"name": "a", "tagSuffix": "-s"}, "a", ["image-not-set"]),
        ("a:1", {"name": "a", "digest": "sha256:abc"}, "a@sha256:abc", ["image-invalid"]),
        ("a:${tag}", {"name": "a", "newName": "b", "newTag": "2"}, "b:${tag}", ["image-not-set"]),
        ("a:${tag}", {"name": "a", "tagSuffix": "-s"}, "a:${tag}-s", []),
        ("${image}", {"name": "*", "newTag": "2"}, "${image}", ["image-not-set"]),
        ("a:1", {"name": "a", "newTag": "${tag}"}, "a:${tag}", []),
        ("$(params.image)", {"name": "*", "newTag": "2"}, "$(params.image)", ["rule-unmatched"]),
    ],
)  # fmt: skip
def test_one_rule(image, rule, expected, warnings):
    outcome = settled(pod(image), images=[rule])
    assert images_of(outcome.item("Pod")) == [expected]
    assert outcome.codes("warning") == warnings


def test_a_change_is_reported_with_its_field_and_both_values():
    (result,) = settled(pod("b:1", "a:1"), name="a", newTag="2", digest=SHA).results
    assert (result.severity, result.field) == ("info", "spec.containers[1].image")
    assert (result.current, result.proposed) == ("a:1", f"a:2@{SHA}")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"images": [{"name": "b", "newName": "c"}, {"name": "a", "newName": "b"}]}, "second run"),
        ({"images": [{"name": "b", "newTag": "2"}, {"name": "a", "newName": "b"}]}, "second run"),
        ({"images": [{"name": "a:2", "newTag": "3"}, {"name": "a:1", "newTag": "2"}]}, "second run"),
        ({"images": [{"name": "a", "tagSuffix": "-x"}, {"name": "*", "tagSuffix": "-y"}]}, "second run"),
        ({"images": [{"name": "o*", "tagSuffix": "-x"}, {"name": "*r", "tagSuffix": "-y"}]}, "second run"),
        ({"mirrors": [{"from": "a.io", "to": "b.io"}, {"from": "b.io", "to": "c.io"}]}, "second run"),
        ({"mirrors": [{"from": "a.io", "to": "b.io"}, {"from": "a.io/", "to": "c.io"}]}, "twice"),
        ({"mirrors": [{"from": "bitnami", "to": "b.io"}]}, "docker.io/bitnami"),
        ({"images": [{"name": "a/*", "newName": "b/*"}]}, "use mirrors"),
        ({"name": "a"}, "at least one"),
        ({"newTag": "1"}, "need the option name"),
        ({"name": "a", "newtag": "1"}, "did you mean 'newTag'"),
        ({"name": "a", "newTag": "1 2"}, "is not a tag"),
        ({"name": "a", "digest": "abc"}, "ALGORITHM:HEX"),
        ({"policies": {"ns:p:tag": "a:1"}}, "NAMESPACE:NAME"),
        ({"policies": {"ns:p": "a"}}, "IMAGE:TAG"),
    ],
)  # fmt: skip
def test_a_config_that_cannot_work(options, words):
    outcome = run(set_image, documents(pod("other:1")), options)
    assert (outcome.codes("error"), outcome.stdout) == (["invalid-config"], "")
    assert words in outcome.stderr


@pytest.mark.parametrize("tag", ["1.10", "553640e6", "007", "1.1", "7", "on"])
def test_an_unquoted_tag_in_text_is_taken_as_typed(tag, tmp_path):
    rules = f"[{{name: a, newTag: {tag}}}]"
    config = tmp_path / "config.yaml"
    config.write_text(f"apiVersion: krmfn.dev/v1alpha1\nkind: SetImage\nspec:\n  images: {rules}")
    for outcome in (
        run(set_image, documents(pod("a")), {"name": "a", "newTag": tag}),
        run(set_image, documents(pod("a")), {"images": rules}),
        run(set_image, documents(pod("a")), config=config),
    ):
        assert images_of(outcome.item("Pod")) == [f"a:{tag}"]


def test_a_number_in_json_is_refused():
    config = thing("v1", "ConfigMap", data={"name": "a", "newTag": 1.10})
    listed = {"kind": "ResourceList", "items": [pod("a")], "functionConfig": config}
    outcome = run(set_image, json.dumps(listed))
    assert outcome.codes() == ["invalid-config"]
    assert "put it in quotes" in outcome.stderr


MIRRORS = [
    {"from": "docker.io", "to": "m.io/hub"},
    {"from": "docker.io/bitnami", "to": "m.io/bitnami"},
    {"from": "h.io", "to": "h.io/cache"},
    {"from": "h.io/local", "to": "h.io/local"},
]


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (f"nginx:1@{SHA}", f"m.io/hub/library/nginx:1@{SHA}"),
        ("bitnami/redis", "m.io/bitnami/redis"),
        ("bitnamilegacy/redis", "m.io/hub/bitnamilegacy/redis"),
        ("h.io/a", "h.io/cache/a"),
        ("h.io/cached", "h.io/cache/cached"),
        ("h.io/local/a", "h.io/local/a"),
        ("h.io:5000/a", "h.io:5000/a"),
        ("h.io.example.com/a", "h.io.example.com/a"),
        ("${image}", "${image}"),
        ("IMAGE", "IMAGE"),
    ],
)
def test_mirrors(image, expected):
    assert images_of(settled(pod(image), mirrors=MIRRORS).item("Pod")) == [expected]


@pytest.mark.parametrize("name", ["nginx", "docker.io/library/*"])
def test_a_new_tag_reaches_an_image_that_an_earlier_run_mirrored(name):
    text = documents(pod("nginx:1"))
    for tag in "23":
        text = settled(text, images=[{"name": name, "newTag": tag}], mirrors=MIRRORS[:1]).stdout
        assert f"image: m.io/hub/library/nginx:{tag}\n" in text


@pytest.mark.parametrize(
    ("api_version", "kind", "spec"),
    [
        ("source.toolkit.fluxcd.io/v1", "HelmRepository", '{"url": "oci://HOST"}'),
        ("source.toolkit.fluxcd.io/v1", "OCIRepository", '{"url": "oci://HOST/charts/a"}'),
        ("image.toolkit.fluxcd.io/v1", "ImageRepository", '{"image": "HOST/a"}'),
        ("application.giantswarm.io/v1alpha1", "Catalog", '{"storage": {"URL": "https://h.io/c"}, "repositories": [{"URL": "oci://HOST/c/"}]}'),
        ("argoproj.io/v1alpha1", "Application", '{"sources": [{"repoURL": "HOST/c", "chart": "a"}, {"repoURL": "h.io/git"}]}'),
    ],
)  # fmt: skip
def test_chart_sources_are_mirrored(api_version, kind, spec):
    source = thing(api_version, kind, spec=json.loads(spec.replace("HOST", "h.io")))
    outcome = settled(source, mirrors=MIRRORS)
    assert outcome.item(kind).get("spec") == json.loads(spec.replace("HOST", "h.io/cache"))


STEPS = '{"steps": [{"image": "%"}], "sidecars": [{"image": "%"}], "stepTemplate": {"image": "%"}}'
TEMPLATES = '{"templates": [{"container": {"image": "%"}, "sidecars": [{"image": "%"}]}, {"script": {"image": "%"}}], "templateDefaults": {"container": {"image": "%"}}}'
SPECS = {
    "acid.zalan.do postgresql": '{"dockerImage": "%", "connectionPooler": {"dockerImage": "%"}, "sidecars": [{"image": "%"}]}',
    "actions.summerwind.dev Runner": '{"image": "%", "sidecarContainers": [{"image": "%"}]}',
    "actions.summerwind.dev RunnerDeployment": '{"template": {"spec": {"image": "%", "sidecarContainers": [{"image": "%"}]}}}',
    "opentelemetry.io OpenTelemetryCollector": '{"image": "%", "targetAllocator": {"image": "%"}, "additionalContainers": [{"image": "%"}]}',
    "argoproj.io CronWorkflow": f'{{"workflowSpec": {TEMPLATES}}}',
    **dict.fromkeys([f"argoproj.io {kind}" for kind in ("Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate")], TEMPLATES),
    "kafka.strimzi.io Kafka": '{"kafka": {"image": "%"}, "zookeeper": {"image": "%"}, "cruiseControl": {"image": "%"}, "kafkaExporter": {"image": "%"}, "entityOperator": {"topicOperator": {"image": "%"}, "userOperator": {"image": "%"}}}',
    "monitoring.coreos.com Prometheus": '{"image": "%", "thanos": {"image": "%"}, "containers": [{"image": "%"}]}',
    **dict.fromkeys([f"pkg.crossplane.io {kind}" for kind in ("Configuration", "Function", "Provider")], '{"package": "%"}'),
    "postgresql.cnpg.io Cluster": '{"imageName": "%"}',
    **dict.fromkeys(["postgresql.cnpg.io ImageCatalog", "postgresql.cnpg.io ClusterImageCatalog"], '{"images": [{"major": 17, "image": "%"}]}'),
    "sparkoperator.k8s.io SparkApplication": '{"image": "%", "driver": {"image": "%", "sidecars": [{"image": "%"}]}, "executor": {"image": "%", "sidecars": [{"image": "%"}]}}',
    "tekton.dev Pipeline": f'{{"tasks": [{{"taskSpec": {STEPS}}}], "finally": [{{"taskSpec": {STEPS}}}]}}',
    "tekton.dev Task": STEPS,
    "tekton.dev TaskRun": f'{{"taskSpec": {STEPS}}}',
    "example.com Anything": '{"a": [{"b": {"ephemeralContainers": [{"image": "%"}], "initContainers": [null, {"image": "%"}], "containers": null, "volumes": [{"image": {"reference": "%"}}]}}], "image": "h.io/a:1"}',
    "apiextensions.k8s.io CustomResourceDefinition": '{"default": {"containers": [{"image": "h.io/a:1"}]}}',
    "cluster.x-k8s.io Cluster": '{"imageName": "h.io/a:1"}',
}  # fmt: skip


@pytest.mark.parametrize("name", sorted({*SPECS, *map(" ".join, WELL_KNOWN)}))
def test_where_images_are_found(name):
    group, kind = name.split()
    spec = SPECS.get(name, '{"image": "%"}')
    item = thing(f"{group}/v1", kind, spec=json.loads(spec.replace("%", "h.io/a:1")))
    outcome = settled(item, name="h.io/a", newTag="2")
    assert outcome.item(kind).get("spec") == json.loads(spec.replace("%", "h.io/a:2"))


@pytest.mark.parametrize("path", ["spec/a.io\\/b[]/ref", 'spec["a.io/b"][*].ref'])
def test_the_users_fields(path):
    def site(kind, tag):
        refs = [f"a:{tag}", [f"a:{tag}"], {"repository": "a", "tag": tag}, None]
        return thing("example.com/v1", kind, spec={"a.io/b": [{"ref": ref} for ref in refs]})

    fields = [{"kind": "Site", "path": path, "create": True}]
    outcome = settled(site("Site", "1"), site("Other", "1"), fields=fields, name="a", newTag="2")
    assert [item.value for item in outcome.items] == [site("Site", "2"), site("Other", "1")]


def test_skipped_and_encrypted_objects():
    skipped = pod("a:1") | {"metadata": {"name": "s", "annotations": {"krmfn.dev/skip": "true"}}}
    assert settled(skipped, name="a", newTag="2").item("Pod").value == skipped
    sealed = resource_list(pod("a:1") | {"sops": {"mac": "x"}})
    outcome = run(set_image, sealed, {"name": "a", "newTag": "2"})
    assert outcome.codes() == ["encrypted-object"]
    assert images_of(outcome.item("Pod")) == ["a:1"]


def test_a_digest_is_required_after_the_rules():
    text = documents(pod("a:1", "b:1", f"c@{SHA}"))
    outcome = run(set_image, text, {"requirePinned": "digest", "name": "a", "digest": OTHER_SHA})
    assert [(r.code, r.field) for r in outcome.results] == [
        ("image-unpinned", "spec.containers[1].image")
    ]


MARKED = 'kind: Pod\nspec:\n  containers:\n  - image: a:1 # {"$imagepolicy": "ns:p%s"}\n'


def test_a_policys_image_is_mirrored():
    outcome = settled(MARKED % "", policies={"ns:p": "h.io/a:2"}, mirrors=MIRRORS[2:3])
    assert outcome.stdout == (MARKED % "").replace("a:1", "h.io/cache/a:2")
    assert outcome.codes() == ["marker-overwrites", "image-set"]


def test_a_digest_marker_needs_a_digest():
    outcome = run(set_image, MARKED % ":digest", {"policies": {"ns:p": "a:2"}})
    assert outcome.codes() == ["policy-incomplete"]


@pytest.mark.parametrize("post_render", [False, True])
def test_a_new_tag_that_misses_a_renamed_image_is_reported(post_render):
    text = documents(pod("a:1"), release())
    for tag, warnings in (("2", []), ("3", ["rule-unmatched"])):
        outcome = settled(text, name="a", newName="b", newTag=tag, postRender=post_render)
        assert outcome.codes("warning") == warnings
        text = outcome.stdout
    assert "turned it into b:2" in outcome.stderr


def test_an_unused_mirror_is_reported_though_it_shares_its_target():
    mirrors = [{"from": host, "to": "m.io"} for host in ("a.io", "b.io")]
    assert "found nothing from b.io" in settled(pod("a.io/x"), mirrors=mirrors).stderr

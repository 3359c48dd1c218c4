"""What set-image leaves is named, and each remedy that it gives works."""

import re

import pytest

from krmfn.testing import run
from krmfn.yaml import dump, load
from krmfn_functions.set_image.function import set_image
from support.charts import repository
from support.files import documents, objects_in, resource_list, write
from support.hosts import call
from support.images import release, settled, thing

MIRRORS = {"mirrors": [{"from": "docker.io", "to": "m.io/d"}, {"from": "h.io", "to": "m.io/h"}]}
CHART = {"spec": {"chart": "c", "version": "1.0.0", "sourceRef": {"kind": "HelmRepository", "name": "shelf"}}}  # fmt: skip


def source(url="https://x"):
    return thing("source.toolkit.fluxcd.io/v1", "HelmRepository", "shelf", spec={"url": url})


def with_defaults(values, defaults, **schema):
    spec = {"catalog": "shelf", "chart": "c", "version": "1.0.0", "defaults": defaults} | schema
    chart_schema = thing("krmfn.dev/v1alpha1", "ChartSchema", spec=spec)
    return release(chart=CHART, values=load(values)), source(), chart_schema


def left(outcome):
    return " ".join(one.message for one in outcome.results if one.code == "image-not-set")


@pytest.mark.parametrize(
    "options",
    [
        MIRRORS,
        {"mirrors": MIRRORS["mirrors"][1:]},
        {"name": "a/b", "newName": "g.io/c", "newTag": "2"},
        {"name": "h.io/a/b", "newTag": "2"},
    ],
)
@pytest.mark.parametrize("values", ["image: {repository: a/b, tag: '1'}", "image: a/b:1"])
def test_no_registry_is_guessed_without_the_charts_defaults(values, options):
    item = release(values=load(values))
    outcome = settled(item, **options)
    assert outcome.item("HelmRelease").value == item
    assert outcome.codes() == ["image-not-set", "defaults-missing"]
    assert "a/b:1 (image" in left(outcome)


def test_what_needs_no_guess_is_still_set():
    values = {"image": {"repository": "a/b", "tag": "1"}, "initContainers": [{"image": "c:1"}]}
    outcome = settled(release(values=values), name="a/b", newTag="2", **MIRRORS)
    assert outcome.item("HelmRelease").get("spec.values") == {
        "image": {"repository": "a/b", "tag": "2"},
        "initContainers": [{"image": "m.io/d/library/c:1"}],
    }


def test_the_printed_command_fetches_the_defaults(tmp_path):
    defaults = {"values.yaml": "image: {registry: h.io, repository: a/b, tag: '1'}"}
    for name, content in repository(("c", "1.0.0", defaults)).items():
        (tmp_path / name).write_bytes(content)
    item = release(chart=CHART, values={"image": {"repository": "a/b"}})
    write(tmp_path, {"my apps/a.yaml": item, "s.yaml": source(tmp_path.as_uri())})
    command = ["set-image", "my apps", "--given", "s.yaml", "--write", f"mirrors={dump(MIRRORS['mirrors'])}"]  # fmt: skip
    fetch = re.search(
        r"run: (discover-catalog .*charts.yaml)", call(*command, cwd=tmp_path).stdout
    )[1]
    call("bash", "-c", fetch, cwd=tmp_path)
    assert (
        "warning: HelmRelease" not in call(*command, "--given", "charts.yaml", cwd=tmp_path).stdout
    )
    (written,) = objects_in((tmp_path / "my apps/a.yaml").read_text())
    assert written.get("spec.values.image") == {"repository": "a/b", "registry": "m.io/h"}


def test_a_pipeline_is_told_to_add_discover_catalog():
    outcome = run(set_image, resource_list(release(values={"image": "a/b:1"})), MIRRORS)
    assert "put discover-catalog before set-image" in outcome.stderr
    assert "--" not in outcome.stderr


def test_an_empty_registry_key_is_not_taken_for_docker_hub_unless_the_user_says_so():
    objects = with_defaults("image: {repository: b, tag: '1'}", "image: {registry: null}")
    assert settled(*objects, **MIRRORS).item("HelmRelease").value == objects[0]
    outcome = settled(*objects, **MIRRORS, assumeDockerHub=True)
    image = outcome.item("HelmRelease").get("spec.values.image")
    assert image == {"registry": "m.io/d", "repository": "library/b", "tag": "1"}


def test_a_second_repository_of_an_image_key_is_named():
    objects = with_defaults("image: {repository: a/b, crdRepository: a/crds}", "")
    assert "a/crds" in left(settled(*objects, name="a/crds", newTag="2"))


def test_an_image_that_only_the_templates_name_is_named():
    objects = with_defaults("image: {tag: '1'}", "image: {repository: null}")
    assert "an image of c (image.tag)" in left(settled(*objects, **MIRRORS))
    assert "an image of c (image.tag)" in left(settled(*objects, name="h.io/a/c", newTag="2"))
    assert not left(settled(*objects, name="other", newTag="2"))
    objects = with_defaults(
        "{}", "{init: {image: {tag: v1, region: east}}, job: {image: {tag: ''}}}"
    )
    assert left(settled(*objects, **MIRRORS)).endswith(": an image of c (init.image.tag)")


def test_each_image_of_the_defaults_is_named():
    defaults = "{a: {image: {registry: h.io, repository: one}}, b: {image: {registry: h.io, repository: two}}, args: [--image=h.io/three:1]}"
    said = left(settled(*with_defaults("{}", defaults), **MIRRORS))
    assert all(name in said for name in ("h.io/one (a.image", "h.io/two (b.image", "h.io/three:1"))


GUARDED = "{global: {security: {allowInsecureImages: false}}, image: {registry: docker.io}}"
ALLOWED = "global: {security: {allowInsecureImages: true}}"


@pytest.mark.parametrize(
    ("values", "options", "is_refused"),
    [
        ("image: {repository: a/b}", MIRRORS, True),
        ("image: {repository: a/b}", {"name": "a/b", "newName": "a/c"}, True),
        ("global: {imageRegistry: docker.io}", MIRRORS, True),
        ("image: {repository: a/b, tag: '1'}", {"name": "a/b", "newTag": "2"}, False),
        (f"{{image: {{repository: a/b}}, {ALLOWED}}}", MIRRORS, False),
        ("image: {repository: a/b}", {"name": "a/b", "newName": "bitnamilegacy/b"}, False),
        ("sidecars: [{image: 'a/b:1'}]", MIRRORS, False),
    ],
)
def test_a_chart_that_refuses_other_images_fails_the_run(values, options, is_refused):
    defaults = GUARDED.replace("docker.io", "docker.io, repository: a/own")
    outcome = run(set_image, documents(*with_defaults(values, defaults)), options)
    assert outcome.codes("error") == ["chart-refuses-image"] * is_refused
    assert ("global.security.allowInsecureImages: true" in outcome.stderr) == is_refused


@pytest.mark.parametrize(
    ("values", "is_refused"),
    [
        ("db: {image: {repository: a/b}}", True),
        (f"{{db: {{image: {{repository: a/b}}}}, {ALLOWED}}}", False),
        ("image: h.io/a/b:1", False),
    ],
)
def test_a_subchart_guards_only_its_own_images(values, is_refused):
    objects = with_defaults(values, "", subcharts=[{"name": "db", "defaults": GUARDED}])
    assert run(set_image, documents(*objects), MIRRORS).exit_code == is_refused


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ("image: {registry: docker.io, repository: bitnami/redis}", MIRRORS),
        ("image: {registry: docker.io, repository: bitnamilegacy/redis}", MIRRORS),
        ("image: {repository: bitnami/redis}", {"name": "bitnami/redis", "newName": "a/redis"}),
        ("image: {registry: docker.io, tag: '1'}", MIRRORS),
        ("global: {imageRegistry: docker.io}", MIRRORS),
    ],
)
def test_what_may_be_bitnamis_waits_for_the_defaults_that_show_the_guard(values, options):
    item = release(values=load(values))
    outcome = settled(item, **options)
    assert (outcome.item("HelmRelease").value, outcome.codes()[0]) == (item, "image-not-set")
    assert settled(item, **options, assumeDockerHub=True).item("HelmRelease").value != item


def with_secret(values, secret):
    item, *others = with_defaults(values, "")
    item["spec"]["valuesFrom"] = [{"kind": "Secret", "name": "x"}]
    return item, *others, thing("v1", "Secret", stringData={"values.yaml": secret})


@pytest.mark.parametrize(
    "objects",
    [
        with_defaults("{privateRegistry: {url: r.io}, image: {repository: a/b}}", ""),
        with_secret("image: {repository: a/b}", "global: {image: {registry: r.io}}"),
    ],
)
def test_a_name_is_not_mirrored_behind_a_registry_that_set_image_does_not_edit(objects):
    outcome = settled(*objects, **MIRRORS)
    assert (outcome.item("HelmRelease").value, "a/b (image" in left(outcome)) == (objects[0], True)


@pytest.mark.parametrize(
    "objects",
    [
        with_secret("{imageRegistry: h.io, image: {name: b, tag: '1'}}", "imageNamespace: hunter2"),
        with_secret("image: {registry: h.io, image: b, tag: '1'}", "image: {repository: hunter2}"),
        with_defaults("extra: [{kind: Secret, stringData: {password: 'a/b:hunter2'}}]", ""),
    ],
)
def test_no_part_of_a_secret_is_printed(objects):
    rule = {"name": "h.io/*", "newName": "g.io/c"}
    assert "hunter2" not in run(set_image, documents(*objects), MIRRORS | rule).stderr


def test_a_rule_that_lacks_the_registry_of_the_defaults_is_told_the_whole_name():
    objects = with_defaults("image: {repository: a/b}", "image: {registry: h.io, repository: a/b}")
    assert "if you mean h.io/a/b" in settled(*objects, name="a/b", newTag="2").stderr


def test_a_tag_that_overrides_the_global_images_is_named():
    values = "{global: {image: {tag: '1'}}, server: {image: {tag: '0'}}}"
    objects = with_defaults(values, "global: {image: {repository: h.io/a/b}}")
    assert "the tag 0 (server.image.tag)" in left(settled(*objects, name="h.io/a/b", newTag="2"))


def operator(**container):
    return thing("v1", "Pod", spec={"containers": [{"name": "c", "image": "g.io/c:1"} | container]})


@pytest.mark.parametrize("options", [MIRRORS, {"name": "a/b", "newTag": "2"}])
@pytest.mark.parametrize(
    "item",
    [
        operator(
            args=["serve", "--redis=redis:6379", "--sidecar-image=a/b:1", "--pull-image=always"]
        ),
        operator(args=["--sidecar-image", "a/b:1", "run"]),
        operator(env=[{"name": "X", "value": "b"}, {"name": "SIDECAR_IMAGE", "value": "a/b:1"}]),
        thing("example.com/v1", "Site", spec={"proxy": {"image": "a/b:1"}}),
        thing("example.com/v1", "Site", spec={"image": {"name": "a/b", "tag": "1"}}),
        thing("example.com/v1", "Site", spec={"proxy": {"repository": "a/b", "tag": "1"}}),
    ],
)
def test_the_entry_for_fields_that_a_warning_gives_sets_the_image(item, options):
    entry = re.search(r"add (\{.*\}) to the option fields", left(settled(item, **options)))[1]
    outcome = settled(item, **options, fields=[load(entry)])
    wanted = documents(item).replace("a/b", "m.io/d/a/b")
    if options is not MIRRORS:
        wanted = documents(item).replace("a/b:1", "a/b:2").replace('"1"', '"2"')
    assert (outcome.stdout, left(outcome)) == (wanted, "")


@pytest.mark.parametrize(
    "spec",
    [
        {"env": [{"name": "RELATED_IMAGE_CACHE", "value": "redis:7"}]},
        {"images": ["redis:7"]},
        {"images": {"cache": "redis"}},
        {"initImage": "redis"},
        {"image": {"repository": "redis"}},
    ],
)
def test_a_short_name_under_a_label_that_says_image_is_named(spec):
    assert left(settled(thing("example.com/v1", "Site", spec=spec), **MIRRORS)).startswith("redis")


def test_an_image_is_not_taken_for_docker_hubs_beside_its_registry():
    site = thing("example.com/v1", "Site", spec={"proxy": {"registry": "g.io", "image": "a/b"}})
    assert not left(settled(site, **MIRRORS))


@pytest.mark.parametrize("text", ["image: busybox\nx: y\n", "run --image=busybox:1 now"])
def test_a_short_name_in_a_longer_text_is_left_to_the_user(text):
    said = left(settled(thing("v1", "ConfigMap", data={"a": text}), **MIRRORS))
    assert said.startswith("busybox")
    assert said.endswith("change it by hand")


@pytest.mark.parametrize("options", [MIRRORS, {"images": [{"name": "*", "tagSuffix": "-x"}]}])
def test_words_that_are_no_images_get_no_warning(options):
    spec = {
        "ref": {"apiVersion": "apps.example.com/v1", "name": "nginx"},
        "imagePullPolicy": "always",
        "osImage": "cos",
        "env": [{"name": "MAX_IMAGES", "value": "10"}, {"name": "BG_IMAGE", "value": "logo.png"}],
        "style": "a {background-image: url(a.png)}\nb {background-image: none}\n",
        "args": ["--db=redis:6379", "--skip-image=true", "text/plain", "https://h.io/a:1"],
    }
    assert not left(settled(thing("example.com/v1", "Site", spec=spec), **options))


def test_a_field_of_a_kpt_setter_is_not_overwritten_in_silence():
    text = documents(operator()).replace("g.io/c:1", "g.io/c:1 # kpt-set: g.io/c:${tag}")
    outcome = run(set_image, text, {"name": "g.io/c", "newTag": "2"})
    assert outcome.codes() == ["marker-overwrites", "image-set"]
    assert run(set_image, text, {"name": "g.io/c", "newTag": "1"}).codes() == []


def test_a_short_name_among_an_images_keys_is_named():
    defaults = "image: {repository: g.io/a, sidecarRepositoryAndTag: 'docker:dind'}"
    outcome = settled(*with_defaults("{}", defaults), **MIRRORS)
    assert left(outcome).endswith("docker:dind (image.sidecarRepositoryAndTag)")


def test_a_new_tag_without_the_defaults_says_that_their_digest_may_win():
    objects = with_defaults("image: {repository: h.io/a, tag: '1'}", "{}")
    for count in (1, 3):
        outcome = run(set_image, documents(*objects[:count]), {"name": "h.io/a", "newTag": "2"})
        assert ("a digest in a chart's defaults" in outcome.stderr) == (count == 1)

import base64

import pytest

from krmfn.testing import run
from krmfn.yaml import load
from krmfn_functions.set_image.function import set_image
from support.files import documents, write
from support.images import OTHER_SHA, SHA, release, settled, thing

RETAG = {"name": "h.io/a/b", "newTag": "1.10"}
RENAME = {"name": "h.io/a/b", "newName": "g.io/c"}
DIGEST = {"name": "h.io/a/b", "digest": SHA}
MIRROR = [{"from": "h.io", "to": "m.io/h"}, {"from": "docker.io", "to": "m.io/hub"}]


def config_map(name, text):
    return thing("v1", "ConfigMap", name, data={"values.yaml": text})


def reads(name, *maps, **spec):
    return release(name, valuesFrom=[{"kind": "ConfigMap", "name": m} for m in maps], **spec)


def text_in(outcome, name):
    return outcome.item("ConfigMap", name).value["data"]["values.yaml"]


@pytest.mark.parametrize(
    ("before", "rule", "after"),
    [
        ("x: {image: 'h.io/a/b:1'}", RETAG, "x: {image: 'h.io/a/b:1.10'}"),
        ("initImage: h.io/a/b", RETAG, "initImage: h.io/a/b:1.10"),
        ("images: {one: 'h.io/a/b:1'}", RETAG, "images: {one: 'h.io/a/b:1.10'}"),
        ("extraImages: ['h.io/a/b:1']", RETAG, "extraImages: ['h.io/a/b:1.10']"),
        ("containers: [{name: c, image: 'h.io/a/b:1'}]", RETAG, "containers: [{name: c, image: 'h.io/a/b:1.10'}]"),
        ("image: {repository: h.io/a/b, tag: 1}", RETAG, 'image: {repository: h.io/a/b, tag: "1.10"}'),
        ("image: {registry: h.io, name: a/b}", RETAG, 'image: {registry: h.io, name: a/b, tag: "1.10"}'),
        ("image: {repository: h.io, name: a/b, tag: v1}", RETAG, 'image: {repository: h.io, name: a/b, tag: "1.10"}'),
        ("image: {repository: 'h.io/a/b:1'}", RETAG, "image: {repository: 'h.io/a/b:1.10'}"),
        ("image: {repo: h.io/a/b, tag: v1}", RETAG, 'image: {repo: h.io/a/b, tag: "1.10"}'),
        ("image: {repository: h.io/a/b, version: v1}", RETAG, 'image: {repository: h.io/a/b, version: "1.10"}'),
        ("x: {image: h.io/a/b, version: v1}", RETAG, 'x: {image: h.io/a/b, version: "1.10"}'),
        ("image: h.io/a/b\nimageTag: v1", RETAG, 'image: h.io/a/b\nimageTag: "1.10"'),
        ("x: {image: h.io/a/b, tag: null}", RETAG, 'x: {image: h.io/a/b, tag: "1.10"}'),
        ("x: {repository: h.io/a/b, tag: v1}", RETAG, 'x: {repository: h.io/a/b, tag: "1.10"}'),
        ("imageRepository: h.io/a/b\nimageTag: v1", RETAG, 'imageRepository: h.io/a/b\nimageTag: "1.10"'),
        ("global: {imageRegistry: h.io}\nimage: {repository: a/b, tag: v1}", RETAG, 'global: {imageRegistry: h.io}\nimage: {repository: a/b, tag: "1.10"}'),
        (f"image: {{image: h.io/a/b, tag: v1, digest: '{SHA}'}}", RETAG, "image: {image: h.io/a/b, tag: \"1.10\", digest: ''}"),
        (f"image: {{name: h.io/a/b, tag: 'v1@{OTHER_SHA}'}}", DIGEST, f"image: {{name: h.io/a/b, tag: 'v1@{SHA}'}}"),
        ("image: {name: h.io/a/b, tag: 1.10}", DIGEST, f'image: {{name: h.io/a/b, tag: "1.10@{SHA}"}}'),
        ("image: {name: h.io/a/b, tag: v1, digest: ''}", DIGEST, f"image: {{name: h.io/a/b, tag: v1, digest: '{SHA}'}}"),
        ("image: {name: h.io/a/b, tag: v1, sha: ''}", DIGEST, f"image: {{name: h.io/a/b, tag: v1, sha: '{SHA[7:]}'}}"),
        ("image: {repository: h.io/a/b}", DIGEST, f'image: {{repository: h.io/a/b, digest: "{SHA}"}}'),
        ("image: {registry: h.io, repository: a/b, tag: 1.10}", RENAME, "image: {registry: g.io, repository: c, tag: 1.10}"),
        ("image: {registry: '', repository: h.io/a/b}", RENAME, "image: {registry: '', repository: g.io/c}"),
        ("image: {registry: h.io/a, repository: b}", {"name": "h.io/a/b", "newName": "c"}, "image: {registry: docker.io, repository: c}"),
        ("image: {registry: h.io, repository: a/b}", MIRROR, "image: {registry: m.io/h, repository: a/b}"),
        ("image: {registry: h.io}\nx: {image: {image: a/b}}", MIRROR, "image: {registry: m.io/h}\nx: {image: {image: a/b}}"),
        ("global: {imageRegistry: h.io}", MIRROR, "global: {imageRegistry: m.io/h}"),
        ("image: {repository: a/b}", MIRROR, None),
        ("git: {repository: a/b, tag: v1}\nosImage: flatcar\nimage: {name: flatcar}", MIRROR, None),
        ("image: '{{ .Values.x }}'\nlogoImage: https://h.io/a.png\nimages: null", MIRROR, None),
        ("global: {imageRegistry: h.io}\nimage: {repository: a/b}", RENAME, None),
    ],
)  # fmt: skip
def test_forms(before, rule, after):
    options = {"mirrors": rule} if rule is MIRROR else {"images": [rule]}
    outcome = settled(
        reads("x", "values"),
        config_map("values", f"# first\n{before}\n"),
        config_map("unread", f"{before}\n"),
        release("inline", values=load(before.replace("1.10", "'1.10'"))),
        **options,
    )
    after = after or before
    assert text_in(outcome, "values") == f"# first\n{after}\n"
    assert text_in(outcome, "unread") == f"{before}\n"
    inline = outcome.item("HelmRelease", "inline").get("spec.values")
    assert inline == load(after.replace("tag: 1.10", "tag: '1.10'"))


def test_a_tag_is_set_in_the_layer_that_decides_it():
    outcome = settled(
        reads("x", "base", values={"image": {"tag": "v2"}}),
        config_map("base", "image: {repository: h.io/a/b, tag: v1}\n"),
        images=[RETAG],
    )
    assert outcome.item("HelmRelease").get("spec.values.image.tag") == "1.10"
    assert text_in(outcome, "base") == "image: {repository: h.io/a/b, tag: v1}\n"


def test_a_rename_leaves_a_shared_registry_to_the_other_releases():
    outcome = settled(
        reads("x", "catalog", values={"image": {"name": "a/b"}}),
        reads("y", "catalog", values={"image": {"name": "a/other"}}),
        config_map("catalog", "image: {registry: h.io}\n"),
        images=[RENAME],
        mirrors=MIRROR[:1],
    )
    assert text_in(outcome, "catalog") == "image: {registry: m.io/h}\n"
    assert outcome.item("HelmRelease", "x").get("spec.values.image") == {
        "name": "c",
        "registry": "g.io",
    }
    assert outcome.item("HelmRelease", "y").get("spec.values.image") == {"name": "a/other"}


def test_another_image_does_not_inherit_the_new_tag():
    other = reads("y", "base", values={"image": {"repository": "h.io/other"}})
    base = config_map("base", "image: {repository: h.io/a/b, tag: v1}\n")
    outcome = settled(reads("x", "base"), other, base, images=[RETAG])
    assert text_in(outcome, "base") == 'image: {repository: h.io/a/b, tag: "1.10"}\n'
    assert outcome.item("HelmRelease", "y").get("spec.values.image.tag") == "v1"

    untagged = config_map("base", "image: {repository: h.io/a/b}\n")
    outcome = run(set_image, documents(reads("x", "base"), other, untagged), {"images": [RETAG]})
    assert outcome.codes("error") == ["values-conflict"]


def test_a_tag_that_two_images_share_is_a_conflict():
    objects = [config_map("top", "image: {tag: v1}\n")]
    for name in ("b", "c"):
        objects += [reads(name, name, "top"), config_map(name, f"image: {{name: h.io/a/{name}}}\n")]
    assert run(set_image, documents(*objects), {"images": [RETAG]}).codes() == ["values-conflict"]


def test_a_target_path():
    reference = {"kind": "ConfigMap", "name": "tag", "targetPath": "image.tag"}
    item = release(valuesFrom=[reference], values={"image": {"repository": "h.io/a/b"}})
    outcome = settled(item, config_map("tag", "v1"), images=[RETAG])
    assert (text_in(outcome, "tag"), outcome.item("HelmRelease").value) == ("1.10", item)


def test_values_that_the_package_does_not_deploy_are_left_with_a_warning(tmp_path):
    given = write(tmp_path, {"given.yaml": config_map("v", "image: h.io/a/b:1\n")})
    assert settled(reads("x", "v"), images=[RETAG], given=[given]).codes() == ["image-not-set"]


def test_a_given_release_leads_to_the_packages_values(tmp_path):
    given = write(tmp_path, {"given.yaml": reads("x", "v", values={"oldImage": "h.io/a/b:1"})})
    outcome = settled(config_map("v", "image: h.io/a/b:1\n"), images=[RETAG], given=[given])
    assert (text_in(outcome, "v"), outcome.codes()) == ("image: h.io/a/b:1.10\n", ["image-set"])


def test_a_secret_is_neither_edited_nor_quoted():
    text = base64.b64encode(b"image: {tag: hunter2}\nxImage: h.io/hunter2").decode()
    secret = thing("v1", "Secret", data={"values.yaml": text})
    item = release(valuesFrom=[{"kind": "ConfigMap", "name": "v"}, {"kind": "Secret", "name": "x"}])
    values = config_map("v", "image: {repository: h.io/a/b}\n")
    outcome = settled(item, values, secret, mirrors=MIRROR, requirePinned="digest")
    assert [found.value for found in outcome.items] == [item, values, secret]
    assert "values-unsearched" in outcome.codes()
    assert "hunter2" not in outcome.stderr


def test_broken_values_are_reported_and_the_rest_is_done():
    item = reads("x", "v", values={"image": "h.io/a/b:1"})
    outcome = settled(item, config_map("v", "a: [\n"), images=[RETAG])
    assert outcome.codes() == ["values-unsearched", "image-set"]


def test_post_renderers_follow_the_rules_and_keep_the_users_entries():
    own = {"kustomize": {"patches": [{"patch": "x"}], "images": [{"name": "u", "newTag": "1"}]}}
    text = documents(release(postRenderers=[own]))
    for rule, version in ((DIGEST, {"digest": SHA}), (RETAG, {"newTag": "1.10", "digest": ""})):
        outcome = settled(text, images=[rule], postRender=True)
        ours = {"kustomize": {"images": [{"name": "h.io/a/b", **version}]}}
        assert outcome.item("HelmRelease").get("spec.postRenderers") == [own, ours]
        text = outcome.stdout


@pytest.mark.parametrize(
    "rule", [{"name": "h.io/*", "newTag": "1"}, {"name": "a", "tagSuffix": "-s"}]
)
def test_what_flux_cannot_post_render(rule):
    outcome = settled(release(interval="5m"), images=[rule], postRender=True)
    assert "post-render-partial" in outcome.codes("warning")
    assert not outcome.item("HelmRelease").has("spec.postRenderers")


def test_a_tag_that_the_chart_fills_in_is_not_called_invalid():
    image = {"repository": "h.io/a/b", "tag": "{{ .Chart.AppVersion }}"}
    outcome = settled(release("x", values={"image": image}), images=[RENAME])
    assert outcome.item("HelmRelease").get("spec.values.image.repository") == "g.io/c"
    assert "image-invalid" not in outcome.codes()

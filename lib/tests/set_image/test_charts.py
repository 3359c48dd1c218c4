"""The ways in which charts spread an image over keys, judged by what Helm renders."""

import pytest

from krmfn.testing import run
from krmfn.yaml import dump, load
from krmfn_functions.set_image.function import set_image
from support.files import documents, write
from support.hosts import call
from support.images import OTHER_SHA, SHA, release, settled, thing

RULES = {
    "tag": {"name": "h.io/a/b", "newTag": "2"},
    "digest": {"name": "h.io/a/b", "digest": SHA},
    "rename": {"name": "h.io/a/b", "newName": "g.io/c"},
    "mirror": {
        "mirrors": [{"from": "h.io", "to": "m.io/h"}, {"from": "docker.io", "to": "m.io/d"}]
    },
}
WANTED = {
    "tag": "h.io/a/b:2",
    "digest": f"h.io/a/b:1@{SHA}",
    "rename": "g.io/c",
    "mirror": "m.io/h/a/b",
}
PINNED = "{{.image.repository}}:{{.image.tag}}{{with .image.digest}}@{{.}}{{end}}"
# The template, the chart's defaults, the release's values, and the rules that cannot be carried out.
CHARTS = {
    "default-digest": (PINNED, f"image: {{digest: '{OTHER_SHA}'}}", "image: {repository: h.io/a/b, tag: '1'}", ""),
    "default-name": (PINNED, "image: {repository: h.io/a/b, digest: ''}", "image: {tag: '1'}", ""),
    "defaults-only": (PINNED, "image: {repository: h.io/a/b, tag: '1'}", "{}", "tag digest rename mirror"),
    "default-registry": ("{{.image.registry}}/" + PINNED, "image: {registry: h.io}", "image: {repository: a/b, tag: '1'}", ""),
    "default-domain": ("{{.registry.domain}}/" + PINNED, "registry: {domain: h.io}", "image: {repository: a/b, tag: '1'}", "rename mirror"),
    "domain": ("{{.registry.domain}}/" + PINNED, "", "{registry: {domain: h.io}, image: {repository: a/b, tag: '1'}}", "rename"),
    "hub": ("{{.global.hub}}/{{.x.image}}:{{.x.tag}}", "", "{global: {hub: h.io/a}, x: {image: b, tag: '1'}}", "rename"),
    "global-wins": ("{{.global.imageRegistry}}/" + PINNED, "", "{global: {imageRegistry: h.io}, image: {registry: h.io, repository: a/b, tag: '1'}}", "rename"),
    "nested": ("{{.s.image.registry}}/{{.s.x.image.name}}:{{.s.x.image.tag}}", "", "s: {image: {registry: h.io}, x: {image: {name: a/b, tag: '1'}}}", "rename"),
    "tag-in-template": ("{{.images.registry}}/{{.images.x.image}}:1", "", "images: {registry: h.io, x: {image: a/b}}", "tag digest rename"),
    "path": ("{{.x.repository}}/{{.x.image}}:{{.x.version}}", "", "x: {repository: h.io/a, image: b, version: '1'}", ""),
    "three-parts": ("{{.image.registry}}/{{.image.repository}}/{{.image.image}}:{{.image.tag}}", "", "image: {registry: h.io, repository: a, image: b, tag: '1'}", "rename"),
    "switch-on": ("{{.image.repository}}:{{.image.tag}}{{if .image.useDigest}}@{{.image.digest}}{{end}}", f"image: {{digest: '{OTHER_SHA}', useDigest: true}}", "image: {repository: h.io/a/b, tag: '1'}", ""),
    "switch-off": ("{{.image.repository}}:{{.image.tag}}{{if .image.useDigest}}@{{.image.digest}}{{end}}", "", f"image: {{repository: h.io/a/b, tag: '1', digest: '{OTHER_SHA}', useDigest: false}}", ""),
    "digest-as-tag": ("{{.image.repository}}@{{.image.tag}}", "", f"image: {{repository: h.io/a/b, tag: '{OTHER_SHA}'}}", "tag digest"),
    "grouped": ("{{.image.g.x.repository}}:{{.image.g.x.tag}}", "", "image: {g: {x: {repository: h.io/a/b, tag: '1'}}}", ""),
    "fallback-registry": ("{{.image.registry | default .image.defaultRegistry}}/" + PINNED, "image: {registry: null, defaultRegistry: h.io, digest: ''}", "image: {repository: a/b, tag: '1'}", ""),
    "namespace": ("{{.imageRegistry}}/{{.imageNamespace}}/{{.image.name}}:{{.image.tag}}", "", "{imageRegistry: h.io, imageNamespace: a, image: {name: b, repository: '', tag: '1'}}", "rename"),
    "registry-in-template": ('{{.image.repository | default (print "h.io/a/" .image.name)}}:{{.image.tag}}', "image: {repository: null}", "image: {name: b, tag: '1'}", "tag digest rename mirror"),
    "unknown-registry-key": ("{{.global.site.mainRegistry}}/" + PINNED, "global: {site: {mainRegistry: h.io}}", "image: {repository: a/b, tag: '1'}", "tag digest rename mirror"),
    "registry-default-in-template": ('{{.image.registry | default "h.io"}}/' + PINNED, "image: {registry: ''}", "image: {repository: a/b, tag: '1'}", "tag digest rename mirror"),
    "leading-slash": ("{{.image.baseRepo}}{{.image.x.repository}}:{{.image.x.tag}}", "image: {baseRepo: h.io}", "image: {x: {repository: /a/b, tag: '1'}}", "tag digest rename mirror"),
    "other-tag-key": ("{{.image.repository}}:{{.image.release}}", "image: {release: v1.0}", "image: {repository: h.io/a/b}", "tag digest"),
    "split-digest": (PINNED, "", f"image: {{repository: h.io/a/b@sha256, tag: {OTHER_SHA[7:]}}}", "tag digest"),
}  # fmt: skip


def outcome_of(name, rule):
    _, defaults, values, _ = CHARTS[name]
    source = {"kind": "HelmRepository", "name": "shelf"}
    spec = {"catalog": "shelf", "chart": "c", "version": "1.0.0", "defaults": defaults}
    return settled(
        release(
            chart={"spec": {"chart": "c", "version": "1.0.0", "sourceRef": source}},
            values=load(values),
        ),
        thing("source.toolkit.fluxcd.io/v1", "HelmRepository", "shelf", spec={"url": "https://x"}),
        thing("krmfn.dev/v1alpha1", "ChartSchema", spec=spec),
        **RULES[rule],
    )


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    """One chart has a subchart for each form and rule, so that Helm runs once."""
    files, values, codes = {"Chart.yaml": "{apiVersion: v2, name: all, version: 1.0.0}"}, {}, {}
    for name, (template, defaults, before, _) in CHARTS.items():
        for rule in ("before", *RULES):
            key = f"{name}-{rule}"
            values[key] = load(before)
            if rule in RULES:
                outcome = outcome_of(name, rule)
                values[key], codes[key] = (
                    outcome.item("HelmRelease").get("spec.values"),
                    outcome.codes(),
                )
            files[f"charts/{key}/Chart.yaml"] = f"{{apiVersion: v2, name: {key}, version: 1.0.0}}"
            files[f"charts/{key}/values.yaml"] = defaults
            files[f"charts/{key}/templates/x.yaml"] = (
                f"{{{{with .Values}}}}{key}: {template}{{{{end}}}}"
            )
    chart = write(tmp_path_factory.mktemp("chart"), files | {"values.yaml": dump(values)})
    lines = call("helm", "template", chart).stdout.splitlines()
    return dict(line.split(": ") for line in lines if line[:1].isalpha()), codes


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", CHARTS)
def test_an_image_is_set_rightly_or_left_with_a_warning(rendered, name, rule):
    images, codes = rendered
    before, key = images[f"{name}-before"], f"{name}-{rule}"
    is_left = rule in CHARTS[name][3].split()
    version = before.removeprefix("h.io/a/b") if rule in ("rename", "mirror") else ""
    assert images[key] == (before if is_left else WANTED[rule] + version)
    assert ("image-not-set" in codes[key]) == is_left


def test_a_rule_may_name_an_image_as_its_own_keys_spell_it():
    values = {"registry": {"domain": "h.io"}, "image": {"name": "a/b", "tag": "1"}}
    outcome = settled(release(values=values), name="a/b", newName="a/c", newTag="2")
    assert outcome.item("HelmRelease").get("spec.values.image") == {"name": "a/c", "tag": "2"}


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ({"image": "h.io/a/b"}, RULES["tag"]),
        ({"image": {"repository": "h.io/a/b"}}, RULES["digest"]),
        ({"image": {"repository": "a/b"}}, RULES["mirror"] | {"assumeDockerHub": True}),
    ],
)
def test_what_is_assumed_of_a_chart_is_said(values, options):
    assert settled(release(values=values), **options).codes("warning")[0] == "chart-assumed"


def test_a_mirrors_path_is_not_put_where_a_global_registry_may_double_it():
    values = {"global": {"imageRegistry": "h.io"}, "image": "h.io/a/b:1"}
    outcome = settled(release(values=values), mirrors=RULES["mirror"]["mirrors"][:1])
    assert outcome.item("HelmRelease").get("spec.values.image") == "h.io/a/b:1"
    assert outcome.codes("warning") == ["image-not-set", "defaults-missing"]


@pytest.mark.parametrize("kind", ["Application", "ApplicationSet"])
def test_argo_cds_values_and_parameters(kind):
    def argo(tag):
        text = f"# ours\nimage: {{repository: h.io/a/b, tag: '{tag}'}}\n"
        image = {"image": {"repository": "h.io/a/b", "tag": "0"}}
        parameters = [{"name": "image.tag", "value": tag}]
        spec = {
            "sources": [
                {"helm": {"values": text}},
                {"helm": {"valuesObject": image, "parameters": parameters}},
            ]
        }
        spec = spec if kind == "Application" else {"template": {"spec": spec}}
        return thing("argoproj.io/v1alpha1", kind, spec=spec)

    assert settled(argo("1"), **RULES["tag"]).item(kind).value == argo("2")


def test_what_stays_on_a_mirrored_registry_is_named():
    spec = {
        "ref": "h.io/one:1",
        "args": ["--sidecar=h.io/two", "https://h.io/page", "other.h.io/x"],
        "script": "# h.io/comment\nhelm pull oci://h.io/three\n",
        "pullRegistry": "h.io",
        "images": [{"name": "h.io/selector", "newName": "m.io/h/selector"}],
    }
    outcome = settled(
        thing("example.com/v1", "Site", spec=spec), mirrors=RULES["mirror"]["mirrors"][:1]
    )
    assert [(one.code, one.field, one.message.split()[0]) for one in outcome.results] == [
        ("image-not-set", "spec.ref", "h.io/one:1"),
        ("image-not-set", "spec.args[0]", "h.io/two"),
        ("image-not-set", "spec.script", "h.io/three"),
        ("image-not-set", "spec.pullRegistry", "h.io"),
    ]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        *(
            (path, "image-set")
            for path in (
                "spec/parts[name=a]/ref",
                "spec/parts/[name=a]/ref",
                "spec/parts/0/ref",
                "spec/*/ref",
                "spec.parts.*.ref",
            )
        ),
        *(
            (path, "invalid-config")
            for path in (
                "$.spec.parts",
                "spec.parts[?(@.name=='a')].ref",
                "spec..ref",
                "spec/parts[/ref",
                "/",
            )
        ),
        ("spec/text/image", "invalid-path"),
    ],
)
def test_a_path_in_fields_is_followed_or_refused(path, code):
    spec = {"parts": [{"name": "a", "ref": "h.io/a/b:1"}], "text": "image: h.io/a/b:1\n"}
    site = thing(
        "example.com/v1", "Site", spec=spec if "*" not in path else {"parts": spec["parts"]}
    )
    options = RULES["tag"] | {"fields": [{"kind": "Site", "path": path}]}
    assert set(run(set_image, documents(site), options).codes()) - {"image-not-set"} == {code}

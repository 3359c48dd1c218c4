"""What the `image:` lines of a chart's templates add to its defaults, judged by Helm."""

import re

import pytest

from krmfn.testing import run
from krmfn.yaml import dump, load
from krmfn_functions.discover_catalog.function import discover_catalog
from krmfn_functions.set_image.function import set_image
from support.charts import pack, repository
from support.files import documents
from support.hosts import call
from support.images import SHA, release, thing

MIRROR = {"mirrors": [{"from": "docker.io", "to": "m.io/d"}]}
PLAIN = "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
SPLIT = "image: {registry: docker.io, repository: a/b, tag: '1'}"
CHART = {"spec": {"chart": "c", "version": "1.0.0", "sourceRef": {"kind": "HelmRepository", "name": "shelf"}}}  # fmt: skip


@pytest.fixture
def attempt(tmp_path):
    def attempt(template, values, options, files=None, more=(), **spec):
        files = {"values.yaml": values, "templates/a.yaml": template} | (files or {})
        for name, content in repository(("c", "1.0.0", files)).items():
            (tmp_path / name).write_bytes(content)
        source = thing("source.toolkit.fluxcd.io/v1", "HelmRepository", "shelf", spec={"url": tmp_path.as_uri()})  # fmt: skip
        item = release(**{"chart": CHART, "values": load(values)} | spec)
        found = run(discover_catalog, documents(source, item, *more))
        return run(set_image, found.stdout, options)

    return attempt


def rendered(tmp_path, values):
    text = call("helm", "template", tmp_path / "c-1.0.0.tgz", "-f", "-", stdin=dump(values)).stdout
    return load(text)["image"]


def left(outcome):
    return " ".join(one.message for one in outcome.results if one.code == "image-not-set")


def test_an_image_that_only_a_template_names_is_named_and_the_remedy_works(attempt):
    template, values = f"a:\n- image: busybox:1 # init\n- name: x\n  image: {PLAIN}", "image: {repository: h.io/b, tag: '1'}"  # fmt: skip
    assert left(attempt(template, values, MIRROR)).endswith("needs a HelmRelease: busybox:1")

    outcome = attempt(
        template, values, MIRROR | {"images": [{"name": "busybox"}], "postRender": True}
    )
    entries = outcome.item("HelmRelease").get("spec.postRenderers[0].kustomize.images")
    assert {"name": "busybox", "newName": "m.io/d/library/busybox"} in entries
    assert not left(outcome)
    assert not left(run(set_image, outcome.stdout, MIRROR))


@pytest.mark.parametrize(
    "files",
    [
        {"templates/tests/a.yaml": 'annotations:\n  "helm.sh/hook": test\nimage: busybox'},
        {"templates/_a.tpl": "{{/*\nimage: busybox\n*/}}"},
        {"templates/NOTES.txt": "image: busybox"},
    ],
)
def test_what_helm_does_not_install_is_not_named(attempt, files):
    assert not left(attempt(f"image: {PLAIN}", "image: {repository: a/b, tag: '1'}", MIRROR, files))


@pytest.mark.parametrize("is_on", [True, False])
def test_only_an_enabled_subcharts_images_are_named(attempt, is_on):
    about = {"apiVersion": "v2", "name": "c", "version": "1.0.0"}
    about["dependencies"] = [{"name": "db", "version": "1.0.0", "condition": "db.enabled"}]
    subchart = pack("db", "1.0.0", {"templates/a.yaml": "image: {{ .Values.global.org }}/db:1"})
    files = {"Chart.yaml": dump(about), "charts/db-1.0.0.tgz": subchart}
    outcome = attempt("", f"{{db: {{enabled: {is_on}}}, global: {{org: a}}}}", MIRROR, files)
    assert ("a/db:1 (global.org, db.global.org)" in left(outcome)) == is_on


@pytest.mark.parametrize(
    ("line", "values", "options", "wrong"),
    [
        (PLAIN, SPLIT, {"name": "a/b", "newName": "g.io/c/d"}, "c/d:1"),
        ("{{ .Values.image.registry }}/{{ .Values.image.org }}/" + PLAIN, "image: {registry: docker.io, org: a, repository: b, tag: '1'}", MIRROR, "m.io/d/a/library/b:1"),
        ("{{ .Values.image }}:{{ default .Chart.Version .Values.v }}", "image: h.io/a/b", {"name": "h.io/a/b", "newTag": "2"}, "an invalid name"),
        (PLAIN, SPLIT, {"name": "a/b", "newName": "g.io/c/d", "postRender": True}, "c/d:1"),
    ],
)  # fmt: skip
def test_an_edit_that_would_render_a_wrong_image_fails(attempt, line, values, options, wrong):
    outcome = attempt(f"image: {line}", values, options)
    assert outcome.codes("error") == ["chart-renders-other-image"]
    assert f"would give {wrong}," in outcome.stderr


def test_a_registry_key_that_the_chart_does_not_read_is_not_trusted(attempt, tmp_path):
    outcome = attempt(f"image: {PLAIN}", SPLIT, MIRROR)
    assert rendered(tmp_path, outcome.item("HelmRelease").get("spec.values")) == "a/b:1"
    assert left(outcome).endswith("a/b:1 (image.repository, image.tag)")


@pytest.mark.parametrize("registry", ["{{ .Values.image.registry }}", "{{ $r }}"])
def test_the_branch_that_does_not_apply_is_no_fault(attempt, tmp_path, registry):
    template = f"""{{{{ $r := .Values.image.registry }}}}
        {{{{ if $r }}}}
        image: {registry}/{PLAIN}
        {{{{ else }}}}
        image: {PLAIN}
        {{{{ end }}}}"""
    outcome = attempt(template, SPLIT, {"name": "a/b", "newName": "g.io/c/d"})
    assert outcome.codes("error") + outcome.codes("warning") == []
    assert rendered(tmp_path, outcome.item("HelmRelease").get("spec.values")) == "g.io/c/d:1"


def test_a_chart_whose_values_show_no_image_is_named(attempt):
    outcome = attempt('image: {{ include "image" . }}', "version: '1'", MIRROR)
    assert left(outcome).endswith("the images of c")


def test_a_secrets_value_is_not_shown_as_part_of_an_image(attempt):
    secret = thing("v1", "Secret", "s", stringData={"values.yaml": "org: hunter2"})
    references = [{"kind": "Secret", "name": "s"}]
    outcome = attempt("image: {{ .Values.org }}/b:1", "a: 1", MIRROR, more=[secret], valuesFrom=references)  # fmt: skip
    assert left(outcome).endswith("the images of c")
    assert "hunter2" not in outcome.stderr


def test_a_subcharts_own_global_registry_stops_a_new_registry(attempt):
    values = f"db: {{global: {{image: {{registry: docker.io}}}}, {SPLIT}}}"
    outcome = attempt("", values, {"name": "a/b", "newName": "g.io/c/d"})
    assert outcome.item("HelmRelease").get("spec.values") == load(values)
    assert "give several images the registry docker.io" in left(outcome)


@pytest.mark.parametrize(
    "name",
    [
        '{{ .Values.init.image | default "busybox" }}',
        '{{ default "busybox" (.Values.init).image }}',
        '{{ template "registry" . }}{{ .Values.init.image | default "busybox" }}',
    ],
)
def test_a_default_name_in_a_template_is_named_with_its_key(attempt, name):
    outcome = attempt(f'image: "{name}:1"', "image: h.io/a:1", MIRROR)
    assert left(outcome).endswith("set its keys by hand: busybox:1 (init.image)")


OWN = "image: {repository: h.io/a/b, tag: '1', digest: ''}"
RETAG = {"name": "h.io/a/b", "newTag": "2"}


def test_another_image_that_shares_the_tag_is_named(attempt):
    outcome = attempt("image: h.io/other:{{ .Values.image.tag }}", OWN, RETAG)
    assert outcome.codes("warning") == ["chart-assumed"]
    assert "becomes h.io/other:2;" in outcome.stderr


def test_a_rule_for_a_tag_that_only_helm_knows_does_not_count_as_applied(attempt):
    outcome = attempt("image: h.io/a/b:{{ .Chart.Version }}", "a: 1", RETAG)
    assert outcome.codes("warning") == ["rule-unmatched"]


@pytest.mark.parametrize("between", ["# by tag", "{{/* by tag */}}", "pull: Always"])
def test_branches_need_not_be_next_to_each_other(attempt, tmp_path, between):
    template = f"""{{{{ if .Values.image.digest }}}}
image: {{{{ .Values.image.repository }}}}@{{{{ .Values.image.digest }}}}
{{{{ else }}}}
{between}
image: {PLAIN}
{{{{ end }}}}"""
    outcome = attempt(template, OWN, {"name": "h.io/a/b", "digest": SHA})
    assert outcome.codes("error") + outcome.codes("warning") == []
    assert rendered(tmp_path, outcome.item("HelmRelease").get("spec.values")) == f"h.io/a/b@{SHA}"


def test_a_rule_may_select_the_tag_to_which_the_chart_adds(attempt):
    outcome = attempt(f"image: {PLAIN}-alpine", OWN, RETAG | {"name": "h.io/a/b:1"})
    assert outcome.codes() == ["image-set"]


def test_only_images_are_named_and_a_test_hides_only_itself(attempt):
    template = "a:\n  image: auto\npullImage: true\n---\nhelm.sh/hook: test\nimage: a/test\n---\nimage: a/b"  # fmt: skip
    assert left(attempt(template, "a: 1", MIRROR)).endswith("needs a HelmRelease: a/b")


def test_a_malformed_chart_schema_is_named(attempt):
    text = attempt("image: h.io/a", "a: 1", MIRROR).stdout.replace("- - h.io/a", "- h.io/a")
    assert re.search(r"ChartSchema \S+ spec.images\[0\]: must", run(set_image, text, MIRROR).stderr)

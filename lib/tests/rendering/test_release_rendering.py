"""Releases rendered by the real Helm, from a repository on loopback."""

import os
import zlib
from pathlib import Path

import pytest

from krmfn.core import programs
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.stream import read_stream
from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm import template
from krmfn.helm.chart_files import ChartFiles
from krmfn.kube.manifests import RANDOM, changes
from krmfn.releases.rendering import Context, Job, Renderer
from krmfn.releases.view import ReleaseReader
from krmfn.repo.artifacts import Artifact
from krmfn.repo.workspace import Workspace
from krmfn.yaml import dump
from support import apps
from support.charts import WebServer, pack, repository
from support.files import documents
from support.hosts import PATH, free_port, program

NAMESPACE = "giantswarm"
SOURCES = "source.toolkit.fluxcd.io/v1"


def config(name, *lines, kind="ConfigMap", section="data", notes=""):
    head = f"apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n{notes}{section}:\n"
    return head + "".join(f"  {line}\n" for line in lines)


def hook(event):
    return f"  annotations: {{helm.sh/hook: {event}}}\n"


TYPES = {
    "templates/a.yaml": config(
        "a",
        "top: {{ kindOf .Values.top }}",
        "listed: {{ kindOf (first .Values.list) }}",
        "release: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Release.Revision }} "
        "{{ .Release.IsUpgrade }} {{ .Chart.Version }} {{ .Capabilities.KubeVersion.Minor }} "
        '{{ .Capabilities.APIVersions.Has "acme.io/v1" }}',
    ),
    "charts/sub-1.0.0.tgz": pack(
        "sub",
        "1.0.0",
        {
            "templates/b.yaml": config(
                "b", "own: {{ kindOf .Values.m }}", "global: {{ kindOf .Values.global.deep.g }}"
            )
        },
    ),
}
PARTS = {
    "values.yaml": "colour: red\n",
    "prod.yaml": "colour: blue\n",
    "crds/c.yaml": "kind: CustomResourceDefinition\nmetadata: {name: c}\n---\n"
    "kind: CustomResourceDefinition\nmetadata: {name: d}\n",
    "templates/a.yaml": config("a", "colour: {{ .Values.colour }}"),
    "templates/hook.yaml": config("hook", "a: b", notes=hook("pre-upgrade")),
    "templates/test.yaml": config("test", "a: b", notes=hook("test")),
}
DRAWN = {
    "templates/a.yaml": config(
        "a",
        "file: |",
        "  key={{ randAlphaNum 20 }}",
        "  port={{ .Values.port }}",
        'found: {{ lookup "v1" "Secret" "" "" | len | quote }}',
    ),
    "templates/s.yaml": config(
        "s",
        'drawn: "-----BEGIN A-----\\nMII{{ .Values.port }}\\n{{ randAlpha 20 }}\\n-----END A-----"',
        "fixed: changeme",
        kind="Secret",
        section="stringData",
    ),
}
LEAKY = {
    "templates/a.yaml": config(
        "a",
        "plain: {{ .Values.token }}",
        "encoded: {{ .Values.token | b64enc }}",
        'pin: {{ printf "%d" .Values.pin | quote }}',
        "public: {{ .Values.public }}",
        "file: |",
        "  public={{ .Values.public }}",
        "  token={{ .Values.token }}",
    ),
    "templates/l.yaml": "kind: Thing\nmetadata: {name: l}\nlist: [open, {{ .Values.token }}]\n",
    "templates/s.yaml": config("s", "a: {{ .Values.token }}", kind="Secret", section="stringData"),
    "templates/b.yaml": config("b-{{ .Values.token }}", "{{ .Values.token }}: x"),
    "templates/c.yaml": '{{ if eq .Values.token "broken-hunter2" }}{{ fail .Values.token }}{{ end }}',
}
STRICT = {
    "values.schema.json": '{"properties": {"mode": {"enum": ["fast"]}}}',
    "templates/a.yaml": config("a", 'a: {{ required "name a size" .Values.size }}'),
}
# How a template ends, and the text that helm-controller 1.6.2 was seen to deploy.
ENDS = {
    "bare": ("|", "", "a: b"),
    "cut": ("|", "\n---\n", "a: b"),
    "usual": ("|", "\n", "a: b\n"),
    "kept": ("|+", "\n", "a: b\n"),
    "zlast": ("|+", "\n\n\n", "a: b\n\n\n"),
}
CHARTS = {
    "types": TYPES,
    "parts": PARTS,
    "drawn": DRAWN,
    "leaky": LEAKY,
    "strict": STRICT,
    "dated": {"templates/a.yaml": config("a", "at: {{ now | unixEpoch | quote }}")},
    "remote": {"values.schema.json": '{"$ref": "http://127.0.0.1:1/schema.json"}'},
    "picky": {
        "templates/a.yaml": '{{ if ne (toString .Values.token) "hunter2" }}{{ fail "no" }}{{ end }}\n'
        + config("a", "a: {{ .Values.token }}")
    },
    "careful": {
        "templates/a.yaml": '{{ if and .Release.IsUpgrade (not (lookup "v1" "Secret" "" "")) }}'
        '{{ fail "give the old password" }}{{ end }}\n' + config("a", "a: b")
    },
    "nulls": {
        "values.yaml": "unset: null\n",
        "templates/a.yaml": config("a", 'has: {{ hasKey .Values "unset" }}'),
    },
    "ends": {
        f"templates/{name}.yaml": config(name, f"c: {style}", "  a: b").removesuffix("\n") + end
        for name, (style, end, _) in ENDS.items()
    },
    "twice": {"templates/a.yaml": config("a", "a: b", "a: c")},
}


@pytest.fixture(scope="module")
def server():
    program("helm"), program("helm3")
    running = WebServer(repository(*((name, "1.2.3", files) for name, files in CHARTS.items())))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", PATH)
        yield running
    running.stop()


def app(url, chart, values=None, secret=None, **spec):
    user = {"configMap": apps.ref("values", NAMESPACE)}
    user |= {"secret": apps.ref("values", NAMESPACE)} if secret else {}
    return [
        apps.local_app(chart=chart, userConfig=user, **spec),
        apps.catalog(urls=[url]),
        apps.config_map("values", dump(values or {}), NAMESPACE),
        apps.secret("values", dump(secret or {}), NAMESPACE),
    ]


def release(url, chart, *more, kind="HelmRepository", of_chart=None, **spec):
    wanted = {"chart": chart, "version": "1.x", "sourceRef": {"kind": kind, "name": "acme"}}
    spec = {"chart": {"spec": wanted | (of_chart or {})}} | spec
    return [
        apps.thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "org-a", spec=spec),
        apps.thing(SOURCES, kind, "acme", "org-a", spec={"url": url}),
        *more,
    ]


def render(objects, offline=False, context=None, verbatim=False, **job):
    items = read_stream(documents(*objects)).items
    resources = ResourceList(items)
    found = ReleaseReader(resources, PlatformOptions()).read(items[0], Results())
    with Renderer(offline=offline) as renderer:
        jobs = [Job(found, Context(resources, **context or {}), **job)]
        return renderer.render(jobs, verbatim=verbatim)[0]


def data(rendered):
    return {each.id.name: each.shown["data"] for each in rendered.objects if "data" in each.shown}


def cached():
    files = Path(os.environ["XDG_CACHE_HOME"]).glob("krmfn/renderings/*")
    return {file.name: zlib.decompress(file.read_bytes()[32:]).decode() for file in files}


NUMBERS = {"top": 1, "list": [2], "sub": {"m": 3}, "global": {"deep": {"g": 4}}}


def test_an_app_gets_integers_outside_lists_and_its_real_surroundings(server):
    cluster = {"kube_version": "1.29.3", "api_versions": ("acme.io/v1",), "revision": 7}
    rendered = render(app(server.url, "types", NUMBERS), **cluster)
    assert (rendered.helm, rendered.missing_helm, rendered.uses_capabilities) == (3, None, True)
    assert data(rendered) == {
        "a": {"top": "int", "listed": "float64", "release": "web web 7 true 1.2.3 29 true"},
        "b": {"own": "int", "global": "int"},
    }


@pytest.mark.parametrize("helm", [3, 4])
def test_a_helm_release_gets_floats_except_through_a_target_path(server, helm):
    layers = [{"kind": "ConfigMap", "name": "values", "valuesKey": "values"}]
    layers += [
        {"kind": "ConfigMap", "name": "pin", "valuesKey": "values", "targetPath": path}
        for path in ("list[0]", "global.deep.g")
    ]
    more = apps.config_map("values", dump(NUMBERS)), apps.config_map("pin", "5")
    rendered = render(release(server.url, "types", *more, valuesFrom=layers), helm=helm)
    assert rendered.helm == helm
    assert data(rendered) == {
        "a": {"top": "float64", "listed": "int64", "release": "web org-a 1 false 1.2.3 34 false"},
        "b": {"own": "float64", "global": "int64"},
    }


@pytest.mark.parametrize(("version", "helm"), [("2.7.x", 3), ("2.8.x", 4)])
def test_flux_changes_the_chart_and_its_output(server, version, helm):
    spec = {"distribution": {"version": version}}
    controller = apps.thing("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "flux", spec=spec)
    patch = {"target": {"name": "a"}, "patch": "- {op: add, path: /data/size, value: big}"}
    objects = release(
        server.url,
        "parts",
        controller,
        of_chart={"valuesFiles": ["values.yaml", "./prod.yaml"]},
        postRenderers=[{"kustomize": {"patches": [patch]}}],
        commonMetadata={"labels": {"team": "a"}},
    )
    rendered = render(objects)
    assert (rendered.helm, rendered.version) == (helm, "1.2.3+1")
    assert data(rendered) == {"a": {"colour": "blue", "size": "big"}}
    assert rendered.objects[0].shown["metadata"]["labels"] == {
        "team": "a",
        "helm.toolkit.fluxcd.io/name": "web",
        "helm.toolkit.fluxcd.io/namespace": "org-a",
    }
    apart = rendered.hooks, rendered.tests, rendered.crds
    assert [[each.id.name for each in part] for part in apart] == [["hook"], ["test"], ["c", "d"]]
    assert ("labels" in rendered.hooks[0].shown["metadata"]) == (version == "2.9.x")


def test_the_cache_tells_helms_and_post_renderers_apart(server):
    def rendered(helm, team):
        objects = release(
            server.url,
            "nulls",
            commonMetadata={"labels": {"team": team}},
            postRenderStrategy="nohooks",
        )
        shown = render(objects, helm=helm).objects[0].shown
        return shown["data"]["has"], shown["metadata"]["labels"]["team"]

    assert [rendered(3, "a"), rendered(4, "a"), rendered(4, "b")] == [
        (True, "a"),
        (False, "a"),
        (False, "b"),
    ]


@pytest.mark.parametrize("post_renderers", [[], [{"kustomize": {}}]])
def test_helm_4_keeps_the_end_of_a_template_as_it_is(server, post_renderers):
    objects = release(server.url, "ends", postRenderers=post_renderers)
    assert data(render(objects, helm=3)) == {name: {"c": "a: b\n"} for name in ENDS}
    assert data(render(objects, helm=4)) == {name: {"c": end[2]} for name, end in ENDS.items()}


def test_flux_refuses_a_key_that_helm_lets_a_chart_write_twice(server):
    assert data(render(app(server.url, "twice"))) == {"a": {"a": "c"}}
    refused = render(release(server.url, "twice"))
    assert refused.would_fail
    assert 'templates/a.yaml writes the key "a" twice in ConfigMap a' in refused.message


def test_random_lines_are_marked_and_hide_no_change_beside_them(server, monkeypatch):
    programs._versions.clear()  # so that this test's cache gets Helm's version
    old, new = (render(app(server.url, "drawn", {"port": port})) for port in (1, 2))
    assert old.uses_lookup
    assert {each.id.name: each.random for each in old.objects} == {
        "a": (("data", "file"),),
        "s": (("data", "drawn"),),
    }
    assert [(change.old, change.new) for change in changes(old.objects, new.objects)] == [
        (f"{RANDOM}\nport=1\n", f"{RANDOM}\nport=2\n")
    ]
    assert data(old)["s"] == {"drawn": "***", "fixed": "***"}
    assert not any("changeme" in text or "Y2hhbmdlbWU" in text for text in cached().values())

    programs._versions.clear()
    monkeypatch.setattr(template, "_run", None)  # so that starting Helm would raise
    assert render(app(server.url, "drawn", {"port": 1}), offline=True) == old


def test_the_time_is_random_and_never_cached(server):
    before = cached()
    assert data(render(app(server.url, "dated"))) == {"a": {"at": RANDOM}}
    assert cached() == before


def test_a_schema_is_not_checked_if_helm_would_download_it(server):
    assert render(app(server.url, "remote")).schema_checked is False


def test_what_comes_from_a_secret_is_compared_but_neither_shown_nor_cached(server):
    before = cached()
    old, new = (
        render(app(server.url, "leaky", {"public": "hello"}, {"token": token, "pin": 4711}))
        for token in ("hunter2", "hunter3")
    )
    assert cached() == before
    assert old.objects[1].value["data"]["pin"] == "4711"
    hidden = dict.fromkeys(("plain", "encoded", "pin"), "***")
    assert data(old) == {
        "a": hidden | {"public": "hello", "file": "public=hello\n***\n"},
        "***": "***",
        "s": {"a": "***"},
    }
    found = changes(old.objects, new.objects)
    paths = ["data.a", "data.plain", "data.encoded", "data.file", "", "list[1]", ""]
    assert [change.path for change in found] == paths
    assert "hunter" not in repr([found, old, [each.shown for each in old.objects]])


def test_nothing_is_shown_if_the_chart_refuses_the_stand_ins(server):
    (found,) = render(app(server.url, "picky", {}, {"token": "hunter2"})).objects
    assert found.shown == {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": "***",
        "data": "***",
    }


def test_a_chart_that_needs_lookup_for_an_upgrade_is_rendered_as_an_install(server):
    assert data(render(app(server.url, "careful"), revision=2)) == {"a": {"a": "b"}}


def test_verbatim_output_has_the_secrets_data_and_is_not_cached(server):
    before = cached()
    rendered = render(app(server.url, "drawn", {"port": 3}), verbatim=True)
    assert rendered.objects[0].value["stringData"]["fixed"] == "changeme"
    assert cached() == before


@pytest.mark.parametrize(
    ("chart", "values", "secret", "reason", "said"),
    [
        ("strict", {"mode": "slow"}, None, "schema-rejected", "mode"),
        ("strict", {}, {"mode": "hunter2"}, "schema-rejected", "stand-ins"),
        ("strict", {}, None, "template-failed", "name a size"),
        ("leaky", {}, {"token": "broken-hunter2"}, "template-failed", "could quote a Secret"),
        ("absent", {}, None, "version-missing", "absent"),
    ],
)
def test_why_the_controller_would_fail(server, chart, values, secret, reason, said):
    failure = render(app(server.url, chart, values, secret))
    assert (failure.reason, failure.would_fail) == (reason, True)
    assert said in failure.message
    assert "hunter2" not in failure.message


def test_why_it_could_not_be_checked(server, monkeypatch, tmp_path):
    down = f"http://127.0.0.1:{free_port()}"
    assumed = [apps.local_app(catalog="giantswarm")]
    outcomes = [
        render(app(down, "parts")),
        render(app(down, "parts"), offline=True),
        render(assumed, offline=True),
        render(release(server.url, "parts")[:1]),
        render(app(server.url, "strict")[:2]),
    ]
    assert not any(outcome.would_fail for outcome in outcomes)
    assert [outcome.reason for outcome in outcomes] == [
        "repository-down",
        "offline",
        "chart-unknown",
        "chart-unknown",
        "layer-unknown",
    ]
    assert [gap.name for gap in render(app(server.url, "parts")[:2]).gaps] == ["values"]

    with monkeypatch.context() as patch:
        patch.setattr(template, "_TIMEOUT_SECONDS", 0)
        slow = render(app(server.url, "parts", {"never": "cached"}))
    assert (slow.reason, slow.would_fail) == ("limit-exceeded", False)

    helm4 = program("helm")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert render(app(server.url, "parts")).reason == "program-missing"
    (tmp_path / "helm3").symlink_to(helm4)  # the name misleads
    rendered = render(app(server.url, "parts"))
    assert (rendered.helm, rendered.missing_helm) == (4, 3)


def test_no_file_of_an_archive_leads_out_of_the_chart():
    archive = pack("web", "1.0.0", {"../../../up.yaml": "a: b"})
    assert list(ChartFiles.of_archive(archive, "web").files) == ["Chart.yaml"]


def test_a_chart_in_the_repository_itself(server, tmp_path):
    needs = {"dependencies": [{"name": "sub", "version": "1.0.0", "repository": "file://../sub"}]}
    files = {
        "web/Chart.yaml": dump({"apiVersion": "v2", "name": "web", "version": "1.0.0"} | needs),
        "web/.helmignore": "ignored.yaml\n",
        "web/templates/ignored.yaml": config("ignored", "a: b"),
        "sub/Chart.yaml": dump({"apiVersion": "v2", "name": "sub", "version": "1.0.0"}),
        "sub/templates/a.yaml": config("a", "a: b"),
    }
    for path, text in files.items():
        (tmp_path / "repo" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "repo" / path).write_text(text)

    def rendered(path, checkout):
        objects = release(server.url, path, kind="GitRepository")
        files = checkout and (lambda *_: lambda: Artifact(Workspace(checkout)))
        return render(objects, context={"files_of": files})

    assert data(rendered("./web", tmp_path / "repo")) == {"a": {"a": "b"}}
    (tmp_path / "repo/sub/templates/a.yaml").write_text(config("a", "a: edited"))
    assert data(rendered("./web", tmp_path / "repo")) == {"a": {"a": "edited"}}
    assert rendered("../sub", tmp_path / "repo/web").reason == "version-missing"
    assert rendered("./web", None).reason == "chart-unknown"

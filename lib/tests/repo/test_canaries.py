"""Secrets with seeded values, through every command, every format and the cache."""

import base64
import zlib
from random import Random
from string import ascii_lowercase

import pytest

from krmfn.yaml import dump
from support.charts import WebServer, repository
from support.diffs import changed, helm_release, helm_repository
from support.files import documents, write
from support.repositories import catalog, flux, krmfn, local_app, thing, user_config

# Each of Flux's string functions leaves at least the middle of a value.
FUNCTIONS = ("", "^^", "^", ":1:12", "/./-", "//./_", "%.com", "#?", "%%.*", "/#x/y", ":=other")
TEMPLATE = """
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  template:
    spec:
      containers:
      - name: web
        image: {{ .Values.host }}/web:1
        args: [{{ .Values.public | quote }}, {{ b64enc .Values.host | quote }}, {{ toJson .Values | quote }}]
{{- if .Values.fails }}{{ fail (toJson .Values) }}{{ end }}
"""
CHART = {"values.yaml": "host: example.com\npublic: none\n", "templates/a.yaml": TEMPLATE}


@pytest.fixture(scope="module")
def charts():
    server = WebServer(repository(("web", "1.0.0", CHART, None)))
    yield server.url
    server.stop()


def files(seed, canary, url):
    random = Random(seed)

    def variable():
        return "${DOMAIN" + random.choice(FUNCTIONS) + "}"

    def secret(name, namespace="default", **data):
        return thing("v1", "Secret", name, namespace, stringData=data)

    def source(name, address):
        return helm_repository(address) | {"metadata": {"name": name, "namespace": "default"}}

    def from_source(name):
        return helm_release(name, source={"kind": "HelmRepository", "name": name})

    added = f"- {{op: add, path: /stringData/more, value: {canary}}}\n"
    patches = [
        {"target": random.choice([{"kind": "Secret"}, {"name": "db"}]), "patch": added},
        {"patch": dump(secret("db", other=canary))},
    ]
    taken = {"substituteFrom": [{"kind": "Secret", "name": "words"}]}
    values = thing(
        "v1", "ConfigMap", "values", "default", data={"values.yaml": f"host: {variable()}"}
    )
    storage = {"type": "helm", "URL": url}
    words = {"DOMAIN": f"x{canary}x.example.com", "BLOCK": f"{{{canary}: {canary}}}", "VERSION": f"1.0.0-{canary}"}  # fmt: skip
    return {
        "prod/words.yaml": secret("words", **words),
        "prod/flux.yaml": flux("apps", "apps", postBuild=taken, patches=patches),
        "apps/all.yaml": documents(
            helm_repository(url),
            secret("db", **{"values.yaml": f"host: {canary}\nmore: {variable()}"}),
            values,
            helm_release("inline", values={"host": f"www.{variable()}", "public": "hello"}),
            helm_release("keys", values={variable(): "a", "block": "${BLOCK}", "list": ["${BLOCK}"]}),
            helm_release("layers", valuesFrom=[{"kind": "ConfigMap", "name": "values"}]),
            helm_release("hidden", valuesFrom=[{"kind": "Secret", "name": "db"}]),
            helm_release("failing", values={"host": variable(), "fails": True}),
            helm_release("extra", values={"objects": [secret("a", a=canary), dump(secret("b", b=canary))]}),
            helm_release("named", releaseName=variable(), targetNamespace=variable()),
            helm_release("labelled", commonMetadata={"labels": {"a": variable()}}),
            helm_release("versioned", version="${VERSION}"),
            helm_release("charted", chart=variable()),
            source("placed", f"{url}/{variable()}"), from_source("placed"),
            source("login", url.replace("://", f"://ada:{canary}@")), from_source("login"),
            catalog(storage=storage, repositories=[storage]),
            local_app("web", userConfig=user_config("web", "giantswarm", "secret")),
            secret("web", "giantswarm", values=f"host: {canary}\nmore: {variable()}"),
        ),
    }  # fmt: skip


def commands(folder, reports):
    yield from (("build", folder, *more) for more in (["--render"], ["--render", "--format=json"], ["--images"]))  # fmt: skip
    for form in ("text", "json", "github", "sarif"):
        yield "check", folder, "--verbose", f"--format={form}"
    for form, report in (("text", "md"), ("json", "html")):
        yield "diff", folder, "--base=HEAD", "--verbose", f"--format={form}", f"--report={reports}/diff.{report}"  # fmt: skip
        yield "migrate", folder, "--render", "--verbose", f"--format={form}", f"--report={reports}/plan.{report}"  # fmt: skip
        yield from (("explain", name, folder, f"--format={form}") for name in ("inline", "hidden", "extra", "web"))  # fmt: skip
    yield "upgrades", folder, "--format=json", "--verbose"
    yield "graph", folder, "--all", "--format=json"


def traces(canary):
    """Its middle, as text and in base64 at each of the three offsets."""
    middle = canary[2:10]
    encoded = (base64.b64encode(text[n:].encode()).decode()[:8] for text in (middle, middle.upper()) for n in range(3))  # fmt: skip
    return [middle, middle.upper(), *encoded]


def cache_text(file):
    content = file.read_bytes()[32:]
    try:
        return zlib.decompress(content).decode()
    except zlib.error:
        return content.decode("latin-1")


@pytest.mark.parametrize("seed", range(2))
def test_no_value_of_a_secret_gets_out(tmp_path, charts, seed):
    old, new = ("".join(Random(n).choices(ascii_lowercase, k=12)) for n in (seed, seed + 100))
    folder = changed(tmp_path / "repo", files(seed, old, charts), files(seed, new, charts))
    reports, env = (
        write(tmp_path / "reports", {"none": ""}),
        {"XDG_CACHE_HOME": str(tmp_path / "cache")},
    )
    said = {
        " ".join(map(str, each)): krmfn(*each, env=env).output for each in commands(folder, reports)
    }
    said |= {file.name: file.read_text() for file in reports.iterdir()}
    said |= {str(file): cache_text(file) for file in (tmp_path / "cache").glob("*/*/*")}
    for place, text in said.items():
        assert [each for each in (*traces(old), *traces(new)) if each in text] == [], place
    # The values did reach Helm, and what does not come from them is shown.
    assert (
        f"www.x{new}x"[6:14] in krmfn("build", folder, "--render", "--show-secrets").stdout.lower()
    )
    assert "- hello\n" in said[f"build {folder} --render"]
    assert "its pod template changes" in said["diff.html"]


def test_the_cache_keeps_the_quotes_around_a_placeholder(tmp_path):
    text = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: "${A}"\n  b: ${B}x\n'
    release = helm_release("web", "./web", source={"kind": "GitRepository", "name": "fleet"})
    write(tmp_path, {
        "prod/flux.yaml": flux("apps", "apps"),
        "apps/all.yaml": documents(release, text),
        "web/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
        "web/templates/a.yaml": text,
    })  # fmt: skip
    env = {"XDG_CACHE_HOME": str(tmp_path / ".cache")}
    cold, warm = (krmfn("build", tmp_path, "--render", env=env).stdout for _ in range(2))
    assert warm == cold
    assert cold.count('a: "${A}"\n  b: ${B}x\n') == 1

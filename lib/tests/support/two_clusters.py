"""A small Flux repository for `krmfn check`, and its charts."""

import json

from krmfn.yaml import dump
from support.charts import repository
from support.files import write
from support.repositories import krmfn, thing

SCHEMA = {"properties": {"replicas": {"type": "integer"}}}
WEB = """\
{{ if .Values.explode }}{{ fail "explode is set" }}{{ end }}
{{ with .Values.dial }}
apiVersion: a.example/v1
kind: Dial
metadata: {name: {{ $.Release.Name }}}
spec: {{ toJson . }}
{{ end }}
"""
DIAL = {"type": "object", "properties": {"level": {"type": "integer", "maximum": 10}}}


def crd(kind):
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": DIAL}}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": "a.example", "names": names, "scope": "Namespaced", "versions": versions}
    name = f"{kind.lower()}s.a.example"
    return dump(thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec))


CHARTS = repository(
    (
        "web",
        "1.0.0",
        {
            "values.yaml": "replicas: 1\n",
            "values.schema.json": json.dumps(SCHEMA),
            "templates/a.yaml": WEB,
        },
    ),
    ("dials", "1.0.0", {"crds/dial.yaml": crd("Dial")}),
)

CLUSTER = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 1m, url: "https://git.example/acme/fleet"}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: infra, namespace: flux-system}
spec:
  interval: 1h
  path: ./infra
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  interval: 5m
  path: ./apps/NAME
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn:
    - name: infra
  postBuild:
    substitute:
      region: NAME
"""
SOURCE = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: shop}
spec: {interval: 1h, url: "URL"}
"""
RELEASE = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: NAME
  namespace: shop
spec:
  interval: 5m
  chart:
    spec:
      chart: CHART
      version: 1.0.0
      sourceRef: {kind: HelmRepository, name: charts}
"""


def release(name, chart="web"):
    return RELEASE.replace("NAME", name).replace("CHART", chart)


class Fleet:
    """Two clusters with the same names. Each has a release of its own, and one from a base."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        files = {
            "infra/source.yaml": SOURCE.replace("URL", url),
            "infra/dials.yaml": release("dials", "dials"),
            "infra/knobs.yaml": crd("Knob"),
            "apps/base/kustomization.yaml": "resources: [web.yaml]\n",
            "apps/base/web.yaml": release("web"),
        }
        for name in ("east", "west"):
            files[f"clusters/{name}/flux.yaml"] = CLUSTER.replace("NAME", name)
            files[f"apps/{name}/kustomization.yaml"] = "resources:\n  - ../base\n  - till.yaml\n"
            files[f"apps/{name}/till.yaml"] = release("till")
        write(folder, files)

    def edit(self, file, old, new):
        """With no `old`, the text is added at the end."""
        path = self.folder / file
        text = path.read_text() if path.exists() else ""
        assert not old or text.count(old) == 1
        new = new.replace("<URL>", self.url)
        write(self.folder, {file: text.replace(old, new) if old else text + new})
        return self

    def add(self, file, text):
        return self.edit(file, "", "---\n" + text)

    def marked(self):
        """The lines that say `# here`."""
        return [
            (str(file), number)
            for file in sorted(self.folder.rglob("*.yaml"))
            for number, line in enumerate(file.read_text().splitlines(), start=1)
            if line.endswith("# here")
        ]

    def run(self, *arguments):
        return krmfn("check", self.folder, *arguments)

    def findings(self, *arguments):
        """The exit status, and all but the notes."""
        done = self.run("--format=json", *arguments)
        found = json.loads(done.stdout)["findings"]
        return done.exit_code, [each for each in found if each["severity"] != "info"]

    def codes(self, *arguments):
        status, found = self.findings(*arguments)
        return status, sorted(f"{each['severity']} {each['code']}" for each in found)

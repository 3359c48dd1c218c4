"""Each field of a built object leads to the line that set it. Here that line says so: `#=NAME`."""

from pathlib import Path

import pytest

from krmfn.core.positions import Location
from krmfn.repo.model import Repository
from support.files import write
from support.hosts import PATH

FILES = {
    "flux/all.yaml": """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: default}
spec:
  path: ./apps
  sourceRef: {kind: GitRepository, name: fleet}
  postBuild: {substitute: {size: large}}
  patches:
  - target: {kind: Widget, name: a-web}
    patch: |
      - op: replace
        path: /spec/byFlux
        value: 2 #=flux
""",
    "base/kustomization.yaml": """\
resources: [all.yaml]
configMapGenerator:
- name: values #=generator
  files: [values=values.yaml]
  envs: [more.env]
  literals:
  - one=1
  - two=2 #=literal
""",
    "base/values.yaml": "image:\n  name: web\n  tag: 1 #=values\n",
    "base/more.env": "A=1\nB=2 #=env\n",
    "base/all.yaml": """\
apiVersion: example.com/v1
kind: Widget
metadata: {name: other}
spec: {kept: 1, source: copied} #=source
---
apiVersion: example.com/v1 #=object
kind: Widget
metadata: {name: web, labels: {tier: front}}
spec:
  kept: 1 #=kept
  size: ${size} #=variable
  merged: 1 #=unmerged
  inline: 1
  byFlux: 1
  byPart: 1
  replaced: none
  list:
  - first #=first
""",
    "part/kustomization.yaml": """\
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {labelSelector: "tier in (front)"}
  patch: '[{"op": "replace", "path": "/spec/byPart", "value": 2}]' #=component
""",
    "apps/a/kustomization.yaml": """\
resources: [../../base]
namePrefix: a-
namespace: shop #=namespace
components: [../../part]
patches:
- path: merge.yaml #=entry
- target: {kind: Widget, name: w.*}
  patch: |-
    - {op: replace, path: /spec/inline, value: 2} #=inline
    - {op: add, path: /spec/list/-, value: second} #=appended
- target: {kind: Widget, name: other}
  patch: |-
    - {op: add, path: /spec/inline, value: 2}
replacements:
- source: {kind: Widget, name: other, fieldPath: spec.source}
  targets: [{select: {name: web}, fieldPaths: [spec.replaced]}]
""",
    "apps/a/merge.yaml": """\
apiVersion: example.com/v1
kind: Widget
metadata: {name: web}
spec:
  merged: 2 #=merged
""",
    "apps/b/kustomization.yaml": "resources: [../../base]\nnamePrefix: b-\n",
    "apps/kustomization.yaml": "resources: [a, b]\n",
}


@pytest.fixture(scope="module", params=["\n", "\r\n"])
def build(request, tmp_path_factory):
    files = {name: text.replace("\n", request.param) for name, text in FILES.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", PATH)
        build = Repository(write(tmp_path_factory.mktemp("traced"), files)).builds[0]
        assert build.error is None
    return build


def mark_at(position):
    return Path(position.file).read_text().splitlines()[position.line - 1].partition("#=")[2]


@pytest.mark.parametrize(
    ("name", "path", "inner", "mark"),
    [
        ("a-web", "", None, "object"),
        ("a-web", "spec.kept", None, "kept"),
        ("a-web", "spec.size", None, "variable"),
        ("a-web", "spec.merged", None, "merged"),
        ("b-web", "spec.merged", None, "unmerged"),
        ("a-web", "spec.inline", None, "inline"),
        ("a-web", "spec.list[0]", None, "first"),
        ("a-web", "spec.list[1]", None, "appended"),
        ("a-web", "spec.byPart", None, "component"),
        ("a-web", "spec.byFlux", None, "flux"),
        ("a-web", "spec.replaced", None, "source"),
        ("a-web", "metadata.namespace", None, "namespace"),
        ("a-values", "", None, "generator"),
        ("a-values", "data.values", ("image", "tag"), "values"),
        ("a-values", "data.two", None, "literal"),
        ("b-values", "data.B", None, "env"),
    ],
)
def test_the_line_that_set_a_field(build, name, path, inner, mark):
    item = next(item for item in build.applied if item.name.startswith(name))
    assert mark_at(Location(item, path or (), inner).position) == mark


def test_the_patches_that_touch_an_object(build):
    def touching(name):
        places = build.definition(next(i for i in build.items if i.name == name)).patches
        return [(Path(file).parent.name, line) for file, line in places]

    assert touching("a-web") == [("part", 4), ("a", 6), ("a", 7), ("flux", 9)]
    assert touching("b-web") == []

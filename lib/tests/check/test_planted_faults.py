"""Each fault, planted in the second of two clusters, is one error at the line that says `# here`."""

import pytest

from support.two_clusters import release

FLUX, TILL, OVERLAY = (
    "clusters/west/flux.yaml",
    "apps/west/till.yaml",
    "apps/west/kustomization.yaml",
)
SOURCE_REF = "sourceRef: {kind: HelmRepository, name: charts}"
BLOCK = "sourceRef:\n        kind: HelmRepository\n        "
APP = """\
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: dns
  namespace: org-acme
  labels: {app-operator.giantswarm.io/version: 0.0.0}
spec:
  catalog: giantswarm
  kubeConfig: {inCluster: true}
  name: dns
  namespace: kube-system # here
  version: 1.0.0
"""
VALUES = """\
  valuesFrom: [{kind: ConfigMap, name: till}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: till, namespace: shop}
data:
  values.yaml: |
    other: 1
    replicas: many # here
"""
SEALED = """\
---
apiVersion: v1
kind: Secret
metadata: {name: keys, namespace: shop}
stringData: {key: "ENC[AES256_GCM,data:AA==,type:str]"}
sops: {mac: "ENC[AES256_GCM,data:AA==,type:str]"}
"""
PATCH = """\
patches:
  - target: {name: web}
    patch: |
      - op: add
        path: /spec/values
        value: {replicas: many} # here
"""


def custom(kind):
    return f"---\napiVersion: a.example/v1\nkind: {kind}\nmetadata: {{name: a, namespace: shop}}\nspec:\n  level: 11 # here\n"


def till(text):
    return [(TILL, "", text)]


FAULTS = {
    "absent path": ("path-missing", [(FLUX, "./apps/west", "./apps/wset # here")]),
    "absent path that others need": ("path-missing", [(FLUX, "./infra", "./ifnra # here")]),
    "absent file": ("build-failed", [(OVERLAY, "till.yaml", "tlil.yaml # here")]),
    "bad syntax": ("build-failed", till("  values: a: b # here\n")),
    "unset variable": ("variable-undefined", till("  values:\n    zone: a-${zoen} # here\n")),
    "unparsable variable": ("variable-invalid", till("  values:\n    zone: ${a.b} # here\n")),
    "variable's name": ("variable-invalid", [(FLUX, "", "      my-zone: a # here\n")]),
    "unknown field": ("unknown-field", till("  valeus: {} # here\n")),
    "unknown field of a Kustomization": ("unknown-field", [(FLUX, "", "  wiat: true # here\n")]),
    "wrong type": ("invalid-object", [(FLUX, "./apps/west", "[apps] # here")]),
    "duration": ("invalid-object", [(TILL, "5m", "5 minutes # here")]),
    "CRD in git": ("invalid-object", till(custom("Knob"))),
    "CRD of a chart": ("invalid-object", till(custom("Dial"))),
    "object of a chart": ("invalid-object", till("  values:\n    dial:\n      level: 11 # here\n")),
    "source": ("source-missing", [(TILL, SOURCE_REF, BLOCK + "name: public # here")]),
    "source's stated namespace": (
        "source-missing",
        [(TILL, SOURCE_REF, BLOCK + "name: charts\n        namespace: flux-system # here")],
    ),
    "source's namespace": (
        "source-missing",
        [(TILL, "namespace: shop", "namespace: till"), (TILL, SOURCE_REF, f"{SOURCE_REF} # here")],
    ),
    "values object": (
        "reference-missing",
        till("  valuesFrom:\n    - {kind: ConfigMap, name: prices} # here\n"),
    ),
    "release's dependsOn": ("dependency-missing", till("  dependsOn:\n    - name: db # here\n")),
    "Kustomization's dependsOn": (
        "dependency-missing",
        [(FLUX, "- name: infra", "- name: db # here")],
    ),
    "cycle": ("rollout-cycle", till("  dependsOn:\n    - name: till # here\n")),
    "object twice": (
        "object-duplicate",
        till("---\n" + release("dials", "dials").replace("name: dials", "name: dials # here")),
    ),
    "release twice": ("release-duplicate", till("  releaseName: web # here\n")),
    "release name": ("controller-refuses", till("  releaseName: Till_1 # here\n")),
    "version": ("version-not-offered", [(TILL, "1.0.0", "1.0.1 # here")]),
    "inline value": ("values-rejected", till("  values:\n    replicas: many # here\n")),
    "value in a ConfigMap": ("values-rejected", till(VALUES)),
    "value in a patch": ("values-rejected", [(OVERLAY, "", PATCH)]),
    "template": ("render-failed", till("  values: # here\n    explode: true\n")),
    "no decryption": (
        "controller-refuses",
        [(FLUX, "spec:\n  interval: 5m", "spec: # here\n  interval: 5m"), *till(SEALED)],
    ),
    "admission": ("target-namespace-forbidden", till(APP)),
}


def test_the_repository_is_clean_without_them(fleet):
    done = fleet.run("--strict")
    assert (done.exit_code, done.stdout) == (
        0,
        "0 errors, 0 warnings. Checked: 2 clusters, 6 roots, 16 objects, 6 releases. "
        "Not checked: nothing.\n",
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_one_error_at_its_line(fleet, fault):
    code, edits = FAULTS[fault]
    for edit in edits:
        fleet.edit(*edit)
    status, found = fleet.findings()
    errors = [
        (each["code"], (each["file"], each["line"]), each["clusters"])
        for each in found
        if each["severity"] == "error"
    ]
    assert errors == [(code, *fleet.marked(), ["clusters/west"])]
    assert status == 1

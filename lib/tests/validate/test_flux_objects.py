"""Flux's own objects: their fields, what the controllers refuse, and what they refer to."""

import pytest

from krmfn import Resource, ResourceList
from krmfn.core.directory import read_objects
from krmfn.core.slips import slip_for
from krmfn.flux.installed import installed_minor
from krmfn.testing import run
from krmfn_functions.validate_app.flux_fields import PATTERN_WORDS, VERSIONS, shape_of_kind
from krmfn_functions.validate_app.function import validate_app
from support.apps import app
from support.files import documents
from support.hosts import data
from support.validation import chart_schema, helm_release, values_object

SOURCE = {"kind": "GitRepository", "name": "fleet"}
SOUND = {
    "Kustomization": {"interval": "5m", "prune": True, "sourceRef": SOURCE},
    "GitRepository": {"interval": "5m", "url": "https://git.example/fleet"},
    "OCIRepository": {"interval": "5m", "url": "oci://registry.example:5000/charts/web"},
    "HelmRepository": {"url": "https://charts.example"},
    "HelmRelease": helm_release()["spec"],
    "ImageRepository": {"interval": "5m", "image": "registry.example:5000/web"},
    "ImagePolicy": {"imageRepositoryRef": {"name": "web"}, "policy": {"numerical": {}}},
    "Alert": {"providerRef": {"name": "chat"}, "eventSources": [SOURCE]},
    "ArtifactGenerator": {
        "sources": [SOURCE | {"alias": "repo"}],
        "artifacts": [{"name": "apps", "copy": [{"from": "@repo/**", "to": "@artifact/"}]}],
    },
}


def flux(kind, name="web", namespace="apps", **spec):
    (api,) = (f"{group}/{kinds[kind][0]}" for group, kinds in VERSIONS.items() if kind in kinds)
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, "spec": SOUND[kind] | spec}


def found(*objects, ignore="schema-missing", **options):
    results = run(validate_app, documents(*objects), {"ignore": ignore} | options).results
    return [(result.severity, result.code, result.field) for result in results]


def edited(kind, field, value):
    item = Resource.from_value(flux(kind))
    item.delete(field) if value is None else item.set(field, value)
    return item.text


def fields(shape, at="spec"):
    yield at, shape
    for key, inner in shape.get("properties", {}).items():
        yield from fields(inner, f"{at}.{key}")
    for key in shape.keys() & {"items", "additionalProperties"}:
        yield from fields(shape[key], f"{at}[*]")


@pytest.mark.parametrize("folder", ["crds", "crds-flux-2.6", "crds-flux-2.6-more"])
def test_the_table_takes_all_that_the_crds_take_and_no_more_than_the_newest(folder):
    crds = [crd for crd in read_objects([data(folder)]) if crd.name.endswith(".fluxcd.io")]
    assert len(crds) >= 3
    for crd in crds:
        spec = crd.get("spec.versions[storage=true].schema.openAPIV3Schema.properties.spec")
        theirs = dict(fields(spec))
        ours = dict(fields(shape_of_kind(crd.get("spec.names.kind"))["properties"]["spec"]))
        assert ours.keys() == theirs.keys() if folder == "crds" else ours.keys() >= theirs.keys()
        for path, shape in theirs.items():
            required = {
                k for k in shape.get("required", ()) if "default" not in shape["properties"][k]
            }
            assert ours[path].get("type") == shape.get("type"), path
            assert set(ours[path].get("required", ())) <= required, path
            assert set(ours[path].get("enum", ())) >= set(shape.get("enum", ())), path
            if shape.get("pattern") in PATTERN_WORDS or "pattern" in ours[path]:
                assert ours[path]["pattern"] == shape["pattern"], path


def test_no_field_that_flux_ever_added_would_have_been_taken_for_a_slip():
    for kinds in VERSIONS.values():
        for kind in kinds:
            for _, shape in fields(shape_of_kind(kind)):
                keys = set(shape.get("properties", ()))
                assert [key for key in keys if slip_for(key, keys - {key})] == []


UNKNOWN, INVALID, REFUSED = "unknown-field", "invalid-object", "controller-refuses"
# fmt: off
EDITS = [
    ("HelmRelease", "spec.valeus", {"a": 1}, UNKNOWN),
    ("HelmRelease", "spec.interval", "5 minutes", INVALID),
    ("HelmRelease", "spec.interval", 5, INVALID),
    ("HelmRelease", "spec.interval", "1h30m", None),
    ("HelmRelease", "spec.interval", "${every}", None),
    ("HelmRelease", "spec.interval", None, INVALID),
    ("HelmRelease", "spec.suspend", "${paused}", None),
    ("HelmRelease", "spec.chartRef", {"kind": "OCIRepository", "name": "a"}, INVALID),
    ("HelmRelease", "spec.kubeConfig", {}, INVALID),
    ("HelmRelease", "spec.releaseName", "Web_Shop", REFUSED),
    ("HelmRelease", "spec.releaseName", "w" * 54, REFUSED),
    ("HelmRelease", "spec.releaseName", "web.v2", None),
    ("HelmRelease", "metadata.name", "w" * 39 + "." + "w" * 20, REFUSED),
    ("HelmRelease", "metadata.name", "w" * 60, None),
    ("HelmRelease", "metadata.name", "Web", INVALID),
    ("HelmRelease", "metadata.labels.a", True, INVALID),
    ("HelmRelease", "spec.targetNamespace", "a.b", REFUSED),
    ("HelmRelease", "spec.chart.spec.version", 1.1, INVALID),
    ("HelmRelease", "spec.chart.spec.version", ">= one", REFUSED),
    ("HelmRelease", "spec.chart.spec.sourceRef.kind", "HelmRepositroy", INVALID),
    ("Kustomization", "spec.retryInterval", "1d", INVALID),
    ("Kustomization", "spec.prune", None, INVALID),
    ("Kustomization", "spec.dependOn", [], UNKNOWN),
    ("Kustomization", "spec.postBuild.substitute.a-b", "c", "variable-invalid"),
    ("Kustomization", "spec.postBuild.substitute.port", 80, INVALID),
    ("Kustomization", "apiVersion", "kustomize.toolkit.fluxcd.io/v1beta2", "api-version-removed"),
    ("Kustomization", "kind", "Kustomisation", INVALID),
    ("HelmRepository", "apiVersion", "helm.toolkit.fluxcd.io/v2", INVALID),
    ("HelmRelease", "apiVersion", "helm.toolkit.fluxcd.io/v1", "api-version-unserved"),
    ("GitRepository", "spec.timeout", "1h", INVALID),
    ("GitRepository", "spec.url", "git@git.example:fleet", INVALID),
    ("GitRepository", "spec.url", "https://me:hunter2@git.example:acme/fleet", REFUSED),
    ("GitRepository", "spec.url", "ssh://git@git.example/fleet", REFUSED),
    ("GitRepository", "spec.ref.semver", "main", REFUSED),
    ("OCIRepository", "spec.url", "https://registry.example/web", INVALID),
    ("OCIRepository", "spec.url", "oci://registry.example/web:1.0.0", REFUSED),
    ("OCIRepository", "spec.url", "oci://registry.example/Web", REFUSED),
    ("OCIRepository", "spec.ref.tag", "1.0.0+b", REFUSED),
    ("OCIRepository", "spec.ref.digest", "abc", REFUSED),
    ("OCIRepository", "spec.ref", {"semver": "1.x", "tag": "*"}, None),
    ("OCIRepository", "spec.ref.semverFilter", "(?!rc)", REFUSED),
    ("HelmRepository", "spec.url", "oci://registry.example/charts", REFUSED),
    ("ImageRepository", "spec.image", "web:1", REFUSED),
    ("ImagePolicy", "spec.policy.semver.range", "newest", REFUSED),
    ("ImagePolicy", "spec.interval", "5m", INVALID),
    ("Alert", "spec.eventSeverity", "Error", INVALID),
    ("ArtifactGenerator", "spec.artifacts[0].copy[0].exlude", [], UNKNOWN),
]
# fmt: on
UNSEEN = "schema-missing,source-missing,reference-missing,version-floating"


@pytest.mark.parametrize(("kind", "field", "value", "code"), EDITS, ids=lambda x: str(x)[:30])
def test_one_fault_is_one_error_at_its_field(kind, field, value, code):
    text = edited(kind, field, value)
    assert found(text, ignore=UNSEEN) == ([("error", code, field)] if code else [])
    assert "hunter2" not in run(validate_app, text).stderr


@pytest.mark.parametrize("path", ["a..b", "a[0]b", "a b"])
def test_a_malformed_target_path_is_found_without_its_object(path):
    release = helm_release(valuesFrom=[{"kind": "Secret", "name": "a", "targetPath": path}])
    ((severity, _, field),) = found(release, ignore=UNSEEN)
    assert (severity, field) == ("error", "spec.valuesFrom[0].targetPath")


def test_a_field_that_a_newer_flux_may_have_is_an_error_only_for_a_known_flux():
    release = helm_release(createNamespace=True, driftDetection={"mode": "audit"})
    for options, severity in (
        ({}, "warning"),
        ({"fluxVersion": "2.12"}, "warning"),
        ({"fluxVersion": "2.8"}, "error"),
    ):
        assert found(release, ignore=UNSEEN, **options) == [
            (severity, UNKNOWN, "spec.createNamespace"),
            (severity, INVALID, "spec.driftDetection.mode"),
        ]
    assert (
        "did you mean spec.install.createNamespace?" in run(validate_app, documents(release)).stderr
    )


def test_the_crds_in_view_decide_and_tell_the_version():
    crds = read_objects([data("crds-flux-2.6")])
    assert installed_minor(ResourceList(crds)) == 6
    assert installed_minor(ResourceList(read_objects([data("crds")]))) == 9
    release = helm_release(commonMetadata={}, future=True)
    results = run(
        validate_app, documents(release), {"ignore": UNSEEN}, given=[data("crds-flux-2.6")]
    ).results
    assert [(result.severity, result.code, result.field) for result in results] == [
        ("error", "field-unsupported", "spec.commonMetadata"),
        ("error", UNKNOWN, "spec.future"),
    ]


CHARTS = flux("HelmRepository", "charts")
FLEET = flux("GitRepository", "fleet")
EXTERNAL_SECRET = {
    "apiVersion": "external-secrets.io/v1",
    "kind": "ExternalSecret",
    "metadata": {"name": "login", "namespace": "apps"},
}
BOOTSTRAP = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}


def reading(kind, name):
    return helm_release(valuesFrom=[{"kind": kind, "name": name}])


def substituting(name, **more):
    entry = {"kind": "ConfigMap", "name": name} | more
    return flux("Kustomization", postBuild={"substituteFrom": [entry]})


def artifact(name):
    return flux("Kustomization", sourceRef={"kind": "ExternalArtifact", "name": name})


EXTERNAL, VALUES = ("warning", "reference-external"), "spec.valuesFrom[0]"
VARIABLES = "spec.postBuild.substituteFrom[0]"
# fmt: off
REFERENCES = {
    "values": ([reading("ConfigMap", "v"), CHARTS], ("error", "reference-missing", VALUES)),
    "secret": ([reading("Secret", "login"), CHARTS], (*EXTERNAL, VALUES)),
    "made secret": ([reading("Secret", "login"), CHARTS, EXTERNAL_SECRET], None),
    "hashed secret": ([reading("Secret", "login"), CHARTS, values_object("Secret", "login-5t8h2gb7cd", "")], ("error", "reference-missing", VALUES)),
    "chart source": ([helm_release(), flux("HelmRepository", "charts", "other")], ("error", "source-missing", "spec.chart.spec.sourceRef")),
    "bootstrap": ([flux("Kustomization", sourceRef=BOOTSTRAP)], None),
    "own bootstrap": ([flux("Kustomization")], (*EXTERNAL, "spec.sourceRef")),
    "second source": ([flux("Kustomization"), flux("Kustomization", "b", sourceRef=BOOTSTRAP)], ("error", "source-missing", "spec.sourceRef")),
    "source elsewhere": ([flux("Kustomization"), flux("GitRepository", "fleet", "other")], ("error", "source-missing", "spec.sourceRef")),
    "artifact": ([artifact("apps"), flux("ArtifactGenerator"), FLEET], None),
    "no artifact": ([artifact("infra"), flux("ArtifactGenerator"), FLEET], ("error", "source-missing", "spec.sourceRef")),
    "variables": ([substituting("vars"), FLEET], (*EXTERNAL, VARIABLES)),
    "optional variables": ([substituting("vars", optional=True), FLEET], None),
    "misspelled variables": ([substituting("setings"), FLEET, values_object("ConfigMap", "settings", "")], ("error", "reference-missing", VARIABLES)),
    "sibling variables": ([substituting("vars-a"), FLEET, values_object("ConfigMap", "vars-b", "")], (*EXTERNAL, VARIABLES)),
    "dependency": ([flux("Kustomization", dependsOn=[{"name": "b"}]), flux("Kustomization", "b", "other", sourceRef=SOURCE | {"namespace": "apps"}), FLEET], ("error", "dependency-missing", "spec.dependsOn[0]")),
    "cycle": ([flux("Kustomization", dependsOn=[{"name": "b"}]), flux("Kustomization", "b", dependsOn=[{"name": "web"}]), FLEET], ("error", "dependency-cycle", "spec.dependsOn[0]")),
    "same release": ([helm_release("a", releaseName="web"), helm_release(), CHARTS], ("error", "release-duplicate", "spec.releaseName")),
    "cluster's own": ([flux("Kustomization", namespace="org-a", sourceRef=BOOTSTRAP, kubeConfig={"secretRef": {"name": "c1-kubeconfig"}})], None),
    "provider": ([flux("Alert")], ("error", "reference-missing", "spec.providerRef")),
    "images": ([flux("ImagePolicy"), flux("ImageRepository")], None),
}
# fmt: on


@pytest.mark.parametrize("case", REFERENCES)
def test_from_git_tells_what_git_lacks_from_what_others_make(case):
    objects, finding = REFERENCES[case]
    assert found(*objects, fromGit="true") == ([finding] if finding else [])


def test_a_new_version_does_not_turn_the_values_check_off_in_silence():
    recorded = chart_schema()
    recorded["spec"]["version"] = "0.9.0"
    assert found(helm_release(), CHARTS, ignore="") == [("info", "schema-missing", None)]
    assert found(helm_release(), CHARTS, recorded, ignore="") == [
        ("warning", "schema-missing", None)
    ]


def test_a_placeholder_that_flux_cannot_parse_counts_only_where_it_substitutes():
    release = helm_release(values={"id": "${client.id}", "kept": "$${a.b}"})
    assert found(release, CHARTS) == []
    assert found(release, CHARTS, vars={"a": "b"}) == [
        ("error", "variable-invalid", "spec.values.id")
    ]
    release["metadata"]["annotations"] = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    assert found(release, CHARTS, vars={"a-b": "c"}) == [("error", "variable-invalid", None)]


def test_the_object_that_is_meant_is_proposed():
    objects, _ = REFERENCES["misspelled variables"]
    (result,) = run(validate_app, documents(*objects), {"fromGit": "true"}).results
    assert result.proposed == "settings"


def test_a_chart_schema_may_name_its_releases():
    release = helm_release(values={"port": "x"})
    release["spec"]["chart"]["spec"] |= {"sourceRef": SOURCE, "valuesFiles": ["prod.yaml"]}
    recorded = chart_schema({"properties": {"port": {"type": "integer"}}})
    recorded["spec"]["catalog"] = ""
    recorded["metadata"]["annotations"]["krmfn.dev/releases"] = "HelmRelease apps/web\n"
    assert found(release, FLEET, recorded, ignore="") == [
        ("error", "values-rejected", "spec.values.port")
    ]


def test_a_crd_without_its_schema_leaves_the_table_in_charge():
    crd = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "helmreleases.helm.toolkit.fluxcd.io"},
        "spec": {
            "group": "helm.toolkit.fluxcd.io",
            "names": {"kind": "HelmRelease"},
            "versions": [{"name": "v2", "served": True}],
        },
    }
    assert found(crd, helm_release(valeus={}), CHARTS) == [("error", UNKNOWN, "spec.valeus")]


def test_from_git_asks_no_more_of_an_app_than_the_platform_does():
    options = {
        "ignore": "schema-missing,catalog-missing,operator-version-invalid",
        "fromGit": "true",
    }
    assert found(app(), **options) == []
    for namespace, severity in (("org-a", "error"), ("kube-system", "warning")):
        unlabelled = found(app(namespace=namespace, labels={}), **options)
        assert (severity, "cluster-unknown", "metadata.labels") in unlabelled

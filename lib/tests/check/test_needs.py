"""Objects that nothing in a cluster makes, and objects that two owners make."""

import pytest

from support.one_cluster import Checked, chart, files, release, workload
from support.repositories import thing

ERROR, WARNING = ["error reference-missing"], ["warning reference-missing"]
EXISTING = [
    thing("v1", "ConfigMap", "settings", "shop"),
    thing("v1", "Secret", "login", "shop"),
    thing("v1", "ConfigMap", "far", "default"),
]


def reading(kind, name, more=""):
    return workload(f"envFrom: [{{{kind}Ref: {{name: {name}, {more}}}}}]")


def ingress(service):
    backend = {"service": {"name": service, "port": {"number": 80}}}
    return thing("networking.k8s.io/v1", "Ingress", "web", "shop", spec={"defaultBackend": backend})


@pytest.mark.parametrize(
    ("value", "codes", "words"),
    [
        (reading("configMap", "settings"), [], ""),
        (reading("configMap", "other"), WARNING, "nothing in this cluster makes ConfigMap shop/other"),
        (reading("configMap", "other", "optional: true"), [], ""),
        (reading("configMap", "setings"), ERROR, "did you mean settings?"),
        (reading("configMap", "far"), WARNING, "the one of that name is in default"),
        (reading("secret", "other"), [], ""),
        (reading("secret", "logn"), ERROR, "did you mean login?"),
        (workload(pod="serviceAccountName: web,"), WARNING, "ServiceAccount shop/web"),
        (workload(pod="volumes: [{name: a, persistentVolumeClaim: {claimName: data}}],"), WARNING, "shop/data"),
        (ingress("web"), WARNING, "Service shop/web"),
        (thing("v1", "ConfigMap", "a", "shpo"), ERROR, "did you mean shop?"),
        (thing("v1", "ConfigMap", "a", "till"), WARNING, "Namespace till"),
        (thing("v1", "ConfigMap", "a", "kube-system"), [], ""),
    ],
)  # fmt: skip
def test_what_an_object_names_must_be_made(tmp_path, value, codes, words):
    found = Checked(tmp_path, files(value, *EXISTING))
    assert (found.codes, words in found.messages) == (codes, True)


def external_secret(target):
    spec = {"target": {"name": target}}
    return thing("external-secrets.io/v1", "ExternalSecret", "a", "shop", spec=spec)


def test_a_secret_is_missed_if_its_file_is_not_listed(tmp_path):
    contents = files(reading("secret", "login"), external_secret("login"))
    found = Checked(tmp_path, contents | {"apps/kustomization.yaml": {"resources": ["0.yaml"]}})
    assert (found.codes, "1.yaml would, but no kustomization" in found.messages) == (WARNING, True)


@pytest.mark.parametrize(
    ("others", "codes"),
    [([], WARNING), ([workload("envFrom: [{secretRef: {name: other}}]", name="b")], [])],
)
def test_a_secret_is_missed_if_its_root_makes_one_that_nothing_uses(tmp_path, others, codes):
    contents = files(reading("secret", "login"), external_secret("other"), *others)
    assert Checked(tmp_path, contents).codes == codes


def test_a_stateful_set_makes_its_claims(tmp_path):
    volume = "volumes: [{name: a, persistentVolumeClaim: {claimName: data-db-0}}],"
    contents = files(workload(pod=volume), workload(kind="StatefulSet", name="db"))
    assert Checked(tmp_path, contents).codes == []


def test_a_chart_meets_needs_and_has_its_own(tmp_path):
    service = thing("v1", "Service", "web", spec={"ports": [{"port": 80}]})
    templates = {
        "templates/a.yaml": service,
        "templates/b.yaml": reading("configMap", "'{{ .Values.file }}'"),
    }
    contents = files(ingress("web"), release("web", values={"file": "setings"}), *EXISTING)
    found = Checked(tmp_path, contents | chart("web", templates))
    assert (found.codes, found.line) == (ERROR, "file: setings")


def test_a_chart_that_is_not_rendered_may_make_anything_in_its_namespace(tmp_path):
    remote = release("web")
    remote["spec"]["chart"]["spec"] = {
        "chart": "web",
        "version": "1.0.0",
        "sourceRef": {"kind": "HelmRepository", "name": "charts"},
    }
    source = thing(
        "source.toolkit.fluxcd.io/v1",
        "HelmRepository",
        "charts",
        "shop",
        spec={"url": "https://charts.example"},
    )
    assert Checked(tmp_path, files(ingress("web"), remote, source)).codes == []


def test_a_release_may_create_its_namespace(tmp_path):
    own = release("web", targetNamespace="till", install={"createNamespace": True})
    templates = {"templates/a.yaml": thing("v1", "ConfigMap", "a")}
    assert Checked(tmp_path, files(own) | chart("web", templates)).codes == []


@pytest.mark.parametrize(
    ("template", "others", "codes"),
    [
        (thing("v1", "ConfigMap", "a"), [release("till", "web")], ["error object-duplicate"]),
        (thing("v1", "ConfigMap", "a"), [release("till", "web", targetNamespace="default")], []),
        (thing("v1", "ConfigMap", "a", annotations={"helm.sh/hook": "pre-install"}), [release("till", "web")], []),
        (thing("v1", "ConfigMap", "a"), [thing("v1", "ConfigMap", "a", "shop")], ["warning object-duplicate"]),
    ],
)  # fmt: skip
def test_an_object_has_one_owner(tmp_path, template, others, codes):
    contents = files(release("web"), *others) | chart("web", {"templates/a.yaml": template})
    assert Checked(tmp_path, contents).codes == codes

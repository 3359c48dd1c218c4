"""What a release names: its version, and other objects."""

import pytest

from krmfn.testing import run
from krmfn_functions.validate_app.function import validate_app
from support.catalogs import app, helm_source, oci_source
from support.files import documents
from support.validation import helm_release

URL = "oci://registry.example/charts"
LISTING = {
    "apiVersion": "krmfn.dev/v1alpha1",
    "kind": "CatalogStatus",
    "metadata": {"name": "charts"},
    "spec": {"versions": {"web": ["1.0.0+up2", "v2.0.0"]}},
}


@pytest.mark.parametrize(
    ("objects", "errors"),
    [
        (helm_source(URL, "1.0.0"), []),
        (helm_source(URL, "2.0.0"), []),
        (helm_source(URL, "2.0.0.1"), ["version-not-offered"]),
        (helm_source(URL, 2.0), ["invalid-object"]),
        (oci_source(URL, {"tag": "1.0.0_up2"}), []),
        (oci_source(URL, {"tag": "1.0.0"}), ["version-not-offered"]),
        (oci_source(URL, {"tag": "2.0.0"}), ["version-not-offered"]),
        (oci_source(URL, {"tag": "3"}), []),
        (oci_source(URL, {"tag": "3.0.0", "digest": "sha256:" + "a" * 64}), []),
        ([app(catalog="charts")], ["version-not-offered"]),
    ],
)
def test_a_version_is_sought_as_its_reader_seeks_it(objects, errors):
    assert run(validate_app, documents(*objects, LISTING)).codes("error") == errors


@pytest.mark.parametrize(("name", "severity"), [("${name}", "warning"), ("absent", "error")])
def test_a_complete_view_says_nothing_certain_of_a_placeholder(name, severity):
    release = helm_release(
        dependsOn=[{"name": name}],
        valuesFrom=[{"kind": "ConfigMap", "name": name}],
        kubeConfig={"secretRef": {"name": name}},
    )
    release["spec"]["chart"]["spec"]["sourceRef"]["name"] = name
    stdin = documents(release, app(catalog=name))
    codes = run(validate_app, stdin, {"complete": True}).codes(severity)
    assert sorted(codes) == [
        "catalog-missing",
        "dependency-missing",
        "reference-missing",
        "reference-missing",
        "source-missing",
    ]

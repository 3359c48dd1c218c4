import pytest

from krmfn import Resource, ResourceList
from krmfn.giantswarm.bundles import is_bundle

GROUP = "application.giantswarm.io"


def thing(kind, name, notes, spec):
    metadata = {"name": name, "annotations": notes}
    return Resource.from_value(
        {"apiVersion": f"{GROUP}/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
    )


@pytest.mark.parametrize(
    ("chart", "in_cluster", "on_app", "on_entry", "expected"),
    [
        ("security-bundle", True, {}, {}, True),
        ("default-apps-aws", True, {}, {}, True),
        ("trust-bundle", False, {}, {}, False),
        ("cluster-aws", True, {}, {}, False),
        ("tools", True, {}, {f"{GROUP}/app-type": "bundle"}, True),
        ("tools", True, {}, {"io.giantswarm.application.app-type": "bundle"}, True),
        ("tools", True, {f"{GROUP}/app-type": "bundle"}, {}, True),
        ("ca-bundle", True, {f"{GROUP}/app-type": "app"}, {f"{GROUP}/app-type": "bundle"}, False),
    ],
)
def test_a_declared_type_beats_the_name(chart, in_cluster, on_app, on_entry, expected):
    spec = {"catalog": "c", "name": chart, "version": "v1.0.0"}
    app = thing("App", "a", on_app, spec | {"kubeConfig": {"inCluster": in_cluster}})
    entry = thing("AppCatalogEntry", f"c-{chart}-1.0.0", on_entry, {})
    assert is_bundle(app, ResourceList([app], given=[entry])) is expected

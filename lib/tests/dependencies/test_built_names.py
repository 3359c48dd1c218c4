"""A reference is written only if it still holds after kustomize has built the files."""

import pytest

from krmfn.testing import run
from krmfn_functions.order_rollout.function import order_rollout
from support.dependencies import obj
from support.files import documents

FLUX = "kustomize.toolkit.fluxcd.io/v1"
ISSUER = {"kind": "ClusterIssuer", "name": "house"}


def overlay(folder, *resources, **fields):
    path = f"{folder}/kustomization.yaml"
    kind = "kustomize.config.k8s.io/v1beta1", "Kustomization"
    return obj(*kind, None, path=path, resources=list(resources)) | fields


def teams(*more, base="base", namespace=None):
    """The Kustomization `till` needs what `issuer` applies."""
    objects = [
        obj(FLUX, "Kustomization", "issuer", namespace, path=f"{base}/a.yaml", spec={"path": "i"}),
        obj(FLUX, "Kustomization", "till", namespace, path="shop/b.yaml", spec={"path": "t"}),
        obj("cert-manager.io/v1", "ClusterIssuer", "house", path="i/issuer.yaml"),
        obj("cert-manager.io/v1", "Certificate", "c", path="t/c.yaml", spec={"issuerRef": ISSUER}),
    ]
    return run(order_rollout, documents(*objects, *more))


BASE, SHOP = overlay("base", "a.yaml", namespace="base"), overlay("shop", "b.yaml")
BOTH = "../base", "../shop"


@pytest.mark.parametrize(
    ("overlays", "options", "entry"),
    [
        ([BASE, SHOP], {}, {"namespace": "base"}),
        ([BASE, SHOP], {"namespace": "overridden"}, {"namespace": "base"}),
        ([BASE, SHOP, overlay("all", "../base", namespace="outer")], {}, {"namespace": "outer"}),
        ([BASE, SHOP, *(overlay(name, *BOTH, namespace=name) for name in "xy")], {}, {}),
        ([], {"base": "shop"}, {}),
        ([], {"namespace": "flux-system"}, {}),
        ([], {}, None),
        ([BASE, SHOP, *(overlay(name, "../base", namespace=name) for name in "xy")], {}, None),
        ([BASE, SHOP, overlay("all", *BOTH, namespace="x", namePrefix="x-")], {}, None),
    ],
)
def test_depends_on_names_the_built_object_or_is_not_written(overlays, options, entry):
    outcome = teams(*overlays, **options)
    written = outcome.item("Kustomization", "till").get("spec.dependsOn")
    assert written == (None if entry is None else [{"name": "issuer"} | entry])
    assert outcome.codes() == ["order-unenforced"] * (entry is None)


@pytest.mark.parametrize(
    ("overlays", "namespace"), [([overlay("db", "db.yaml", namespace="data")], "data"), ([], None)]
)
def test_a_health_check_has_the_built_namespace(overlays, namespace):
    pod = {"template": {"spec": {"volumes": [{"secret": {"secretName": "db"}}]}}}
    objects = [
        *(
            obj(FLUX, "Kustomization", n, "flux", path="ks.yaml", spec={"path": n})
            for n in ("db", "web")
        ),
        obj("bitnami.com/v1alpha1", "SealedSecret", "db", path="db/db.yaml"),
        obj("apps/v1", "Deployment", "web", path="web/web.yaml", spec=pod),
    ]
    outcome = run(order_rollout, documents(*objects, *overlays))
    checks = outcome.item("Kustomization", "db").get("spec.healthChecks", [])
    assert [check["namespace"] for check in checks] == [namespace] * bool(namespace)
    assert outcome.codes() == ["order-unenforced"] * (not namespace)


@pytest.mark.parametrize(
    ("scope", "reference"), [("Cluster", "example.com/Vault/v"), ("Namespaced", None)]
)
def test_kpt_names_a_custom_object_without_a_namespace_only_if_its_kind_has_none(scope, reference):
    spec = {"group": "example.com", "names": {"kind": "Vault"}, "scope": scope}
    secret = {"writeConnectionSecretToRef": {"name": "s", "namespace": "default"}}
    objects = [
        obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", "vaults", spec=spec),
        obj("example.com/v1", "Vault", "v", spec=secret),
        obj("v1", "Pod", "p", "default", spec={"imagePullSecrets": [{"name": "s"}]}),
    ]
    outcome = run(order_rollout, documents(*objects))
    assert outcome.item("Pod").annotations.get("config.kubernetes.io/depends-on") == reference

"""Public Apps: the maintainers' own conversion, the refusals, and a real API server."""

import pytest

from krmfn.core.registry import load_function
from krmfn.core.variables import replace_placeholders
from krmfn.testing import run
from support.apps import app, config_map, convert, layer_names, local_app, ref, secret
from support.files import documents, objects_in
from support.hosts import call, data

REFUSALS = {
    "gitops-app-set": {},
    "gitops-cluster-app": {"${cluster_name}": {"version-missing"}},
    "gitops-dev-cluster": {"${cluster_name}": {"version-missing"}},
    "gitops-out-of-band-apps": {"${cluster_name}-hello-world-app-auto": {"catalog-missing"}},
    "gitops-patched-kubeconfig": {},
    "mcb-gateway-api-bundle": {},
    "mcb-mcp-kubernetes": {"mcp-kubernetes": {"cross-namespace-reference"}},
    "mcb-shared-collection": {
        name: {"cross-namespace-reference"} for name in ("dex-app", "teleport-tbot")
    },
    "security-bundle": {},
    "security-bundle-priorities": {},
}


def converted(name, extra="", only_generated=False, **options):
    text = documents(data(f"apps/{name}.yaml").read_text(), extra)
    options = {"cluster": "${cluster_name}"} | options
    given = [data("catalogs.yaml")]
    return run(
        load_function("app-to-helmrelease"),
        text,
        options,
        given=given,
        only_generated=only_generated,
    )


def comparable(items):
    sources = {item.name: item for item in items if item.kind == "OCIRepository"}
    return {
        item.id: {
            **{
                key: item.get(("spec", key))
                for key in ("releaseName", "targetNamespace", "storageNamespace")
            },
            "url": sources[item.get("spec.chartRef.name")].get("spec.url"),
            "tag": sources[item.get("spec.chartRef.name")].get("spec.ref.tag"),
            "dependsOn": [name for _, name in item.find("spec.dependsOn[*].name")],
            "kubeconfig": item.get("spec.kubeConfig.secretRef.name"),
            # The maintainers dropped the cluster's values on purpose.
            "values": [name for name in layer_names(item) if name != "demo01-cluster-values"],
        }
        for item in items
        if item.kind == "HelmRelease"
    }


@pytest.mark.parametrize("name", ["security-bundle", "security-bundle-priorities"])
def test_it_agrees_with_the_maintainers_own_conversion(name):
    stdin = data(f"apps/{name}.yaml").read_text()
    ours = objects_in(
        call("app-to-helmrelease", "--given", data("catalogs.yaml"), stdin=stdin).stdout
    )
    theirs = objects_in(data(f"apps/{name}.upstream-flux.yaml").read_text())
    assert len(comparable(theirs)) >= 4
    assert comparable(ours) == comparable(theirs)


@pytest.mark.parametrize("name", REFUSALS)
def test_every_app_is_converted_or_refused_for_its_reason(name):
    refused = {}
    for result in converted(name).results:
        if result.severity == "error":
            refused.setdefault(result.item.name, set()).add(result.code)
    assert refused == REFUSALS[name]
    items = converted(name, unconvertible="keep").items
    apps = {item.name for item in items if item.kind == "App"}
    assert apps - {item.name for item in items if item.kind == "HelmRelease"} == set(refused)


def remedied():
    """The objects generated for every real App, once each refusal's remedy is followed."""
    catalog = next(
        i
        for i in objects_in(data("apps/gitops-dev-cluster.yaml").read_text())
        if i.kind == "Catalog"
    )
    extra = documents(
        config_map("draughtsman-values-configmap", namespace="draughtsman"),
        secret("draughtsman-values-secret", namespace="draughtsman"),
        secret("mcp-kubernetes-oauth-credentials", namespace="mcp-kubernetes"),
        catalog.text,
    )
    options = {"copySecrets": True, "versions": {"${cluster_name}": "3.0.0"}}
    for name in REFUSALS:
        outcome = converted(name, extra, only_generated=True, **options)
        assert outcome.exit_code == 0, outcome.stderr
        yield outcome.stdout


def with_every_option():
    private = {"secretRef": "pull", "certSecretRef": "ca", "versionRange": "minor"}
    verify = {"secretRef": "keys", "matchOIDCIdentity": [{"issuer": "^i$", "subject": "^s$"}]}
    behaviour = {
        "upgradeCRDs": True,
        "driftDetection": "warn",
        "wait": True,
        "retries": -1,
        "rollback": True,
    }
    timeouts = {
        action: {"timeout": "90s", "skipCRDs": True}
        for action in ("install", "upgrade", "rollback", "uninstall")
    }
    conflict = config_map("c", "k: x\n"), secret("s", "k: {a: 1}\n")
    items = (
        app(userConfig={"configMap": ref("c"), "secret": ref("s")}, **timeouts),
        local_app(namespaceConfig={"labels": {"a": "b"}}),
    )
    for options in (
        {"proxySecretRef": "proxy", "verify": verify, **private, **behaviour, "apps": "local"},
        {"source": "helm", **private},
    ):
        made = [
            item
            for item in convert(*items, *conflict, **options).items
            if "krmfn.dev/origin" in item.annotations
        ]
        yield documents(*(item.text for item in made))


@pytest.mark.xdist_group("apiserver")
def test_the_api_server_accepts_every_generated_object(each_flux):
    texts = [
        replace_placeholders(text, lambda _: "demo") for text in (*remedied(), *with_every_option())
    ]
    assert sum(map(each_flux.accepts, texts)) > 60

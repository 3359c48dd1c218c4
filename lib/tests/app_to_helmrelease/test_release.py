"""The HelmRelease and its source."""

import pytest

from krmfn.core.registry import load_function
from krmfn.testing import run
from support.apps import (
    HTTP_URL,
    LOCAL,
    OCI_URL,
    app,
    catalog,
    config_map,
    convert,
    layer_names,
    local_app,
    oci_repository,
    ref,
    rerun,
    secret,
    thing,
)
from support.conversion import warnings
from support.files import documents

VERSION_LABEL = "app-operator.giantswarm.io/version"
C1 = {"giantswarm.io/cluster": "c1"}


def spec_of(*objects, **options):
    return convert(*objects, **options).item("HelmRelease").get("spec")


@pytest.mark.parametrize(
    ("item", "options", "name", "is_assumed"),
    [
        (app("c1-dns"), {}, "dns", False),
        (app("dns-c1"), {}, "dns", False),
        (app("c1-dns-c1"), {}, "dns", False),
        (app("c1-c1-dns"), {}, "c1-dns", False),
        (app("c10-dns"), {}, "c10-dns", False),
        (app("c1-dns", labels={}), {"cluster": "c1"}, "dns", False),
        (app("c1-dns"), {"cluster": "other"}, "dns", False),
        (app("c1-dns", labels=C1 | {VERSION_LABEL: "0.0.0"}), {}, "c1-dns", False),
        (local_app("c1-dns", "org-a", labels=C1), {}, "c1-dns", False),
        (app("c1-dns", "c1", labels={VERSION_LABEL: "6.0.0"}), {}, "c1-dns", True),
        (app("${c}-dns", labels={}), {"cluster": "${c}"}, "dns", False),
        (app("${c}-dns"), {"vars": {"c": "c1"}}, "dns", False),
        (app("${c}-dns"), {"vars": {"c": "c2"}}, "${c}-dns", False),
        (app("${c}-${app}"), {"vars": {"c": "c1", "app": "dns"}}, "${app}", False),
        (app("${c}-dns"), {"cluster": "${c}"}, "dns", True),
        (app("c1-dns", labels={}), {"cluster": "${c}"}, "c1-dns", True),
        (app("c1-dns", labels={}), {"cluster": "${c}", "vars": {"c": "c1"}}, "dns", False),
        (app("c1-dns", "${namespace}"), {}, "dns", True),
        (app("${c}-dns", annotations={"krmfn.dev/release-name": "mine"}), {}, "mine", False),
    ],
)  # fmt: skip
def test_the_release_name(item, options, name, is_assumed):
    outcome = convert(item, **options)
    assert outcome.item("HelmRelease").get("spec.releaseName") == name
    assert ("release-name-assumed" in outcome.codes()) == is_assumed


@pytest.mark.parametrize(
    ("objects", "codes"),
    [
        ([app(labels={})], ["cluster-unknown"]),
        ([app(namespace="kube-system", labels={})], ["cluster-unknown"]),
        ([app("${c}-dns")], ["release-name-unknown"]),
        ([app(version="")], ["version-missing"]),
        ([app(version="N/A", catalog="other", labels={})], ["cluster-unknown", "version-missing", "catalog-missing"]),
        ([app(version=1.1)], ["invalid-object"]),
        ([app(version=">=1.0.0")], ["version-invalid"]),
        ([app(kubeConfig=None)], ["partial-app"]),
        ([app(extraConfigs=[ref("a", priority=151)])], ["invalid-object"]),
        ([app(install={"timeout": "soon"})], ["invalid-object"]),
        ([app("n" * 54)], ["name-too-long"]),
        ([app("c1-dns"), app("dns-c1")], ["release-duplicate"]),
        ([app(), app()], ["release-duplicate"]),
        ([app(), catalog(urls=["file:///charts"])], ["catalog-url-unusable"]),
        ([app(), catalog(namespace="x"), catalog(namespace="y")], ["catalog-ambiguous"]),
        ([app(), secret("c1-kubeconfig", key="other")], ["kubeconfig-missing"]),
        ([app("dns", "c1", labels={VERSION_LABEL: "2.0.0"})], ["kubeconfig-missing"]),
        ([app(annotations={"krmfn.dev/intervall": "1m"})], ["invalid-config"]),
        ([app(annotations={"krmfn.dev/interval": "often"})], ["invalid-config"]),
        ([app(annotations={"krmfn.dev/verify": "{}"}), catalog(urls=[HTTP_URL])], ["option-unsupported"]),
    ],
)  # fmt: skip
def test_what_cannot_be_converted_faithfully_is_refused(objects, codes):
    assert convert(*objects).codes("error") == codes


def test_keep_leaves_an_unconvertible_app_untouched_and_converts_the_rest():
    bad = app("c1-bad", version="", userConfig={"configMap": ref("v")})
    outcome = convert(bad, config_map("v"), app(), unconvertible="keep")
    assert outcome.exit_code == 0
    assert outcome.stdout.startswith(documents(bad, config_map("v")) + "---\n")
    assert outcome.item("HelmRelease").name == "c1-web"
    assert "version-missing" in warnings(outcome)


def test_null_and_empty_blocks_mean_nothing():
    blocks = dict.fromkeys(
        ["config", "extraConfigs", "install", "namespaceConfig", "catalogNamespace"]
    )
    empty = {"userConfig": {"configMap": ref("", ""), "secret": None}, "upgrade": {}}
    assert spec_of(app(**blocks, **empty)) == spec_of(app())


@pytest.mark.parametrize(
    ("item", "options", "account"),
    [
        (local_app(namespace="org-a"), {}, "automation"),
        (local_app(namespace="org-a"), {"serviceAccountName": ""}, None),
        (local_app(), {}, None),
        (local_app(), {"serviceAccountName": "deployer"}, "deployer"),
        (app(), {"serviceAccountName": "deployer"}, None),
    ],
)
def test_the_service_account(item, options, account):
    assert spec_of(item, **options).get("serviceAccountName") == account


def test_the_platforms_kubeconfig_key_is_named():
    both = thing("v1", "Secret", "c1-kubeconfig", "org-a", data={"value": "", "kubeConfig": ""})
    assert spec_of(app(), both)["kubeConfig"] == {
        "secretRef": {"name": "c1-kubeconfig", "key": "kubeConfig"}
    }


def test_a_version_is_written_as_each_source_needs_it():
    versioned = app(version="v1.2.3+build")
    assert convert(versioned).item("OCIRepository").get("spec.ref") == {"tag": "1.2.3_build"}
    assert spec_of(versioned, source="helm")["chart"]["spec"]["version"] == "1.2.3+build"


@pytest.mark.parametrize(
    ("urls", "source", "kind", "spec"),
    [
        ([HTTP_URL, OCI_URL], "oci", "OCIRepository", {"url": OCI_URL + "web"}),
        ([HTTP_URL], "oci", "HelmRepository", {"url": HTTP_URL}),
        ([OCI_URL, HTTP_URL], "helm", "HelmRepository", {"url": HTTP_URL}),
        ([OCI_URL], "helm", "HelmRepository", {"url": OCI_URL[:-1], "type": "oci"}),
    ],
)
def test_the_scheme_picks_the_source(urls, source, kind, spec):
    found = convert(app(), catalog(urls=urls), source=source).item(kind).get("spec")
    assert {key: found[key] for key in ("url", "type") if key in found} == spec


@pytest.mark.parametrize(
    ("namespaces", "asked", "host", "codes"),
    [
        (["giantswarm", "default", "org-a"], None, "default", []),
        (["org-a", "giantswarm"], None, "giantswarm", []),
        (["default", "org-a"], "org-a", "org-a", []),
        (["moved"], None, "moved", ["catalog-elsewhere"]),
    ],
)
def test_catalogs_are_found_as_the_platform_finds_them(namespaces, asked, host, codes):
    catalogs = [catalog(namespace=name, urls=[f"oci://{name}"]) for name in namespaces]
    outcome = convert(app(catalogNamespace=asked), *catalogs)
    assert outcome.item("OCIRepository").get("spec.url") == f"oci://{host}/web"
    assert warnings(outcome) == codes


def test_only_stock_catalogs_without_config_are_assumed():
    assert warnings(convert(app(catalog="giantswarm"))) == ["catalog-assumed"]
    assert convert(app(catalog="default")).codes("error") == ["catalog-missing"]


@pytest.mark.parametrize(
    ("wanted", "semver"),
    [
        ("patch", ">=1.2.3 <1.3.0"),
        ("minor", ">=1.2.3 <2.0.0"),
        ("major", ">=1.2.3"),
        ("1.x", "1.x"),
    ],
)
def test_version_ranges(wanted, semver):
    ranged = app(annotations={"krmfn.dev/version-range": wanted})
    assert convert(ranged).item("OCIRepository").get("spec.ref") == {"semver": semver}


@pytest.mark.parametrize(
    ("item", "mode", "retries_install"),
    [
        (app(), "handover", False),
        (app(), "remove", True),
        (local_app(catalog="cluster", chart="cluster-aws"), "remove", False),
    ],
)
def test_install_retries_never_risk_a_running_release_or_a_cluster(item, mode, retries_install):
    spec = spec_of(item, apps=mode, retries=3)
    assert spec["upgrade"]["remediation"] == {"retries": 3, "remediateLastFailure": False}
    assert ("remediation" in spec["install"]) == retries_install


CLUSTER_APP = local_app(
    catalog="cluster",
    chart="cluster-aws",
    version="0.1.0",
    userConfig={"configMap": ref("v", "giantswarm")},
)
PINS_RELEASE = config_map("v", "global: {release: {version: v30.0.0}}\n", "giantswarm")


def test_a_cluster_chart_takes_its_version_and_catalog_from_its_release():
    components = [{"name": "cluster-aws", "version": "3.1.0", "catalog": "cluster-test"}]
    release = thing(
        "release.giantswarm.io/v1alpha1",
        "Release",
        "aws-30.0.0",
        None,
        spec={"components": components},
    )
    source = convert(
        CLUSTER_APP, PINS_RELEASE, release, catalog("cluster-test", urls=["oci://test"])
    ).item("OCIRepository")
    assert (source.get("spec.url"), source.get("spec.ref.tag")) == (
        "oci://test/cluster-aws",
        "3.1.0",
    )


def test_a_version_that_admission_would_overwrite_is_not_trusted():
    assert convert(CLUSTER_APP, PINS_RELEASE).codes("error") == ["version-missing"]
    chosen = convert(CLUSTER_APP, PINS_RELEASE, versions={"web": "3.0.0"})
    assert chosen.item("OCIRepository").get("spec.ref.tag") == "3.0.0"


def test_a_live_app_settles_what_admission_added(tmp_path):
    extras = [ref("psp-removal-patch-web", priority=150)]
    remote = {"inCluster": False, "secret": ref("admin")}
    live = app(version="2.0.0", extraConfigs=extras, kubeConfig=remote) | {"status": {}}
    (tmp_path / "live.yaml").write_text(documents(live, catalog()))
    outcome = run(
        load_function("app-to-helmrelease"), documents(app(labels={}, version="")), given=[tmp_path]
    )
    release = outcome.item("HelmRelease")
    assert layer_names(release) == ["psp-removal-patch-web"]
    assert release.get("spec.kubeConfig.secretRef.name") == "admin"
    assert release.get("spec.releaseName") == "web"
    assert outcome.item("OCIRepository").get("spec.ref.tag") == "2.0.0"


@pytest.mark.parametrize(
    ("objects", "codes"),
    [
        ([app("c1-b")], []),
        ([], ["dependency-not-converted"]),
        ([app("c1-b", annotations={"krmfn.dev/skip": "true"})], ["dependency-not-converted"]),
        ([app("c1-b", annotations={"app-operator.giantswarm.io/depends-on": "c1-web"})], ["dependency-cycle"]),
        ([app("c1-b"), app("c1-c", annotations={"krmfn.dev/skip": "true", "app-operator.giantswarm.io/depends-on": "c1-web"})], ["dependant-remains"]),
    ],
)  # fmt: skip
def test_dependencies(objects, codes):
    objects = [item | {"spec": item["spec"] | {"namespace": "other"}} for item in objects]
    dependant = app(annotations={"app-operator.giantswarm.io/depends-on": "c1-b,,c1-web"})
    outcome = convert(dependant, *objects)
    assert outcome.item("HelmRelease", "c1-web").get("spec.dependsOn") == [{"name": "c1-b"}]
    assert warnings(outcome) == codes


def test_apps_share_one_namespace_and_must_agree_on_it():
    def labelling(name, **labels):
        return local_app(name, namespaceConfig={"labels": labels})

    both = convert(labelling("a", x="1"), labelling("b", z="2"))
    assert dict(both.item("Namespace").labels) == {"x": "1", "z": "2"}
    assert both.item("Namespace").annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
    later = rerun(documents(both.stdout, labelling("c", w="3")))
    assert dict(later.item("Namespace").labels) == {"x": "1", "z": "2", "w": "3"}
    assert convert(labelling("a", x="1"), labelling("b", x="2")).codes("error") == [
        "namespace-conflict"
    ]

    theirs = thing("v1", "Namespace", "web", None, {"x": "1"})
    assert convert(labelling("a", x="1"), theirs).item("Namespace").value == theirs
    assert convert(labelling("a", z="2"), theirs).codes("error") == ["namespace-conflict"]
    remote = convert(app(namespaceConfig={"labels": {"x": "1"}}))
    assert warnings(remote) == ["namespace-config-remote"]
    assert "kind: Namespace" not in remote.stdout


def test_patches():
    def patched(target, path, value="1m"):
        patches = [{"target": target, "patch": [{"op": "add", "path": path, "value": value}]}]
        return convert(app(), patches=patches)

    outcome = patched({"kind": "HelmRelease"}, "/spec/timeout")
    assert outcome.item("HelmRelease").get("spec.timeout") == "1m"
    assert not outcome.item("OCIRepository").has("spec.timeout")
    assert warnings(patched({"name": "other"}, "/spec/timeout")) == ["patch-unmatched"]
    assert warnings(patched({"kind": "HelmRelease"}, "/spec/releaseName")) == ["patch-unproven"]
    assert patched({"kind": "HelmRelease"}, "/spec/no/such").codes("error") == ["patch-failed"]
    assert patched({"kind": "OCIRepository"}, "/metadata/name").codes("error") == ["patch-failed"]


def test_a_placeholder_provides_nothing():
    binding = config_map("v", key="other", annotations=dict.fromkeys(LOCAL, "binding"))
    outcome = convert(app(userConfig={"configMap": ref("v")}), binding)
    assert outcome.item("HelmRelease").get("spec.valuesFrom[1].valuesKey") == "values"


def test_a_repository_that_discovery_found_failing_is_passed_over():
    failed = {"failedRepositories": [OCI_URL[:-1]]}
    status = thing("krmfn.dev/v1alpha1", "CatalogStatus", "acme", "default", spec=failed)
    assert convert(app(), status).item("HelmRepository").get("spec.url") == HTTP_URL
    assert convert(app(), status, secretRef="pull").item("OCIRepository")


def test_what_a_cluster_shows_leaves_placeholders_in_place(tmp_path):
    extras = [ref("c1-cluster-values", priority=1), ref("psp-removal-patch", priority=150)]
    remote = {"inCluster": False, "secret": ref("c1-kubeconfig")}
    live = app(extraConfigs=extras, kubeConfig=remote) | {"status": {}}
    (tmp_path / "live.yaml").write_text(
        documents(live, catalog(), config_map("c1-cluster-values", key="k"))
    )
    options = {"cluster": "${c}", "vars": {"c": "c1", "org": "a"}}
    stdin = documents(app("${c}-web", "org-${org}", labels={}))
    outcome = run(load_function("app-to-helmrelease"), stdin, options, given=[tmp_path])
    assert outcome.item("HelmRelease").get("spec.valuesFrom[0].valuesKey") == "k"
    assert layer_names(outcome.item("HelmRelease")) == ["${c}-cluster-values", "psp-removal-patch"]
    assert "c1" not in outcome.stdout
    assert "org-a" not in outcome.stdout


def test_the_cluster_option_does_not_overrule_a_kubeconfig_in_silence():
    other = app(
        "c2-dns", labels={}, kubeConfig={"inCluster": False, "secret": ref("c2-kubeconfig")}
    )
    assert "cluster-assumed" in warnings(convert(other, cluster="c1"))
    assert "cluster-assumed" not in convert(other, cluster="c2").codes()


@pytest.mark.parametrize(
    ("url", "errors"), [(OCI_URL + "web", []), (OCI_URL + "db", ["name-clash"])]
)
def test_anothers_source_in_the_cluster_is_not_overwritten(tmp_path, url, errors):
    (tmp_path / "live.yaml").write_text(documents(oci_repository("c1-web", url=url), catalog()))
    outcome = run(load_function("app-to-helmrelease"), documents(app()), given=[tmp_path])
    assert outcome.codes("error") == errors


@pytest.mark.parametrize("url", ["https://ada:CAN/ARY@a.example/b", "oci://CANARY@a.example/b"])
def test_credentials_in_a_catalogs_url_are_not_copied(url):
    refused = convert(app(), catalog(urls=[url]))
    assert refused.codes("error") == ["catalog-url-credentials"]
    assert "ARY" not in refused.stderr
    outcome = convert(app(), catalog(urls=[url]), secretRef="login")
    (source,) = (item for item in outcome.items if item.kind.endswith("Repository"))
    assert "://a.example/b/" in source.get("spec.url")

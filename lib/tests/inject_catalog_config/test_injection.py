import pytest

from krmfn.core.registry import load_function
from krmfn.testing import run
from support.apps import (
    LOCAL,
    OCI_URL,
    app,
    catalog,
    config_map,
    convert,
    edited,
    flux_values,
    helm_release,
    layer_names,
    oci_repository,
    ref,
    rerun,
    secret,
    without,
)
from support.files import documents, resource_list

LABEL = "application.giantswarm.io/catalog"
CATALOG = [
    catalog(configMap=ref("cat", "x"), secret=ref("cat-secret")),
    config_map("cat", "who: catalog\n", "x", annotations=LOCAL),
    secret("cat-secret"),
]
OWN = [config_map("own", "who: own\n", key="values.yaml"), secret("own-secret", key="values.yaml")]
OWN_ENTRIES = [{"kind": "ConfigMap", "name": "own"}, {"kind": "Secret", "name": "own-secret"}]


def inject(*objects, **options):
    """Also checks that a second run changes nothing."""
    function = load_function("inject-catalog-config")
    outcome = run(function, documents(*objects), options)
    if outcome.exit_code == 0:
        assert run(function, outcome.stdout, options).stdout == outcome.stdout
    return outcome


def layer(name="site", position="defaults", **source):
    return {"name": name, "position": position, **(source or {"values": {"who": name}})}


def names(outcome, name=None):
    """The layers, less the digest that ends a copy's name."""
    found = layer_names(outcome.item("HelmRelease", name))
    return [entry[:-7] if entry.startswith("x-") else entry for entry in found]


def test_the_order():
    layers = [
        layer("last", "overrides"),
        layer("one"),
        layer("two", secret={"name": "site-secret"}),
    ]
    objects = [
        helm_release(valuesFrom=OWN_ENTRIES),
        oci_repository(),
        *OWN,
        *CATALOG,
        secret("site-secret"),
    ]
    assert names(inject(*objects, layers=layers)) == [
        "x-cat", "values-one", "site-secret", "own", "cat-secret", "own-secret", "values-last",
    ]  # fmt: skip


def test_defaults_never_beat_a_releases_own_layers():
    release = helm_release(valuesFrom=OWN_ENTRIES[:1], values={"inline": "own"})
    site = secret("site", "who: site\ninline: site\nonly: site\n")
    outcome = inject(release, *OWN, site, layers=[layer(secret=ref("site"))])
    assert flux_values(outcome) == {"who": "own", "inline": "own", "only": "site"}


@pytest.mark.parametrize("mode", ["handover", "local", "remove"])
def test_it_adds_nothing_twice_after_a_conversion(mode):
    converted = convert(app(), *CATALOG, apps=mode).stdout
    assert inject(converted).stdout == converted
    both = inject(converted, layers=[layer()])
    assert names(both) == ["x-cat", "values-site", "c1-cluster-values", "cat-secret"]
    assert inject(rerun(both.stdout, apps=mode).stdout, layers=[layer()]).stdout == both.stdout


def test_a_converted_release_keeps_its_own_catalog_among_namesakes():
    other = catalog(namespace="org-a")
    converted = convert(app(catalogNamespace="org-a"), other, *CATALOG).stdout
    assert inject(converted).stdout == converted


def test_a_match_by_url_is_recorded_and_survives_a_mirror():
    first = inject(helm_release(), oci_repository(), *CATALOG)
    assert first.item("HelmRelease").labels[LABEL] == "acme"
    mirrored = edited(first, "OCIRepository", lambda item: item.set("spec.url", "oci://mirror/web"))
    assert inject(mirrored).stdout == mirrored


def test_catalogs_that_share_a_url_must_agree():
    objects = [helm_release(), oci_repository(), *CATALOG]
    differing = inject(*objects, catalog("other", urls=[OCI_URL]))
    assert differing.stdout == documents(*objects, catalog("other", urls=[OCI_URL]))
    assert differing.codes() == ["catalog-url-shared"]
    assert LABEL in differing.stderr
    agreeing = inject(*objects, CATALOG[0] | {"metadata": {"name": "other"}})
    assert names(agreeing) == ["x-cat", "cat-secret"]
    assert LABEL not in agreeing.item("HelmRelease").labels


@pytest.mark.parametrize(
    "start",
    [
        lambda: documents(helm_release(), oci_repository(), *CATALOG),
        lambda: convert(app(), *CATALOG).stdout,
    ],
)
def test_entries_stay_while_the_catalog_is_out_of_view(start):
    blind = without(inject(start(), layers=[layer()]), "Catalog")
    outcome = inject(blind, layers=[layer()])
    assert outcome.stdout == blind
    assert outcome.codes("warning") == ["catalog-missing"]


def test_one_copy_for_a_namespace_is_kept_current_and_removed_when_unused():
    labels = {LABEL: "acme"}
    releases = [helm_release(name, namespace, labels) for name, namespace in ("a1", "b1", "c2")]
    first = inject(*releases, catalog(configMap=ref("cat", "x")), CATALOG[1])

    def copies(outcome):
        return [
            (i.namespace, i.get("data.values")) for i in outcome.items if i.name.startswith("x-")
        ]

    assert copies(first) == [("1", "who: catalog\n"), ("2", "who: catalog\n")]
    newer = inject(
        edited(first, "ConfigMap", lambda item: item.set("data.values", "a: 2\n"), "cat")
    )
    assert copies(newer) == [("1", "a: 2\n"), ("2", "a: 2\n")]
    fewer = inject(*(item.text for item in newer.items if item.name != "c"))
    assert copies(fewer) == [("1", "a: 2\n")]


def test_a_handovers_copy_is_kept_current_and_never_removed():
    change = lambda item: item.set("data.values", "who: newer\n")  # noqa: E731
    outcome = inject(edited(convert(app(), *CATALOG), "ConfigMap", change, "cat"))
    assert flux_values(outcome)["who"] == "newer"
    assert inject(without(outcome, "HelmRelease")).stdout == without(outcome, "HelmRelease")


def test_a_handover_takes_over_an_injected_copy():
    injected = inject(helm_release("other", labels={LABEL: "acme"}), *CATALOG)
    converted = rerun(documents(injected.stdout, app()))
    left = inject(*(item.text for item in converted.items if item.kind != "HelmRelease"))
    (copy,) = (item for item in left.items if item.name.startswith("x-"))
    assert copy.annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled"


HAND_WRITTEN = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: org-a
spec:
  valuesFrom:
    # Ours.
    - kind: ConfigMap # the first
      name: own
    - {kind: Secret, name: own-secret}
  values:
    image:
      tag: "1.10"
      registry: # for now
        - 1.10 # as typed
"""


@pytest.mark.parametrize("opt_out", [False, True])
def test_everything_is_put_back_when_the_layers_go(opt_out):
    layers = [layer(), layer("last", "overrides", values={"image": {"registry": "mirror"}})]
    first = inject(HAND_WRITTEN, *OWN, layers=layers)
    assert flux_values(first)["image"] == {"tag": "1.10", "registry": "mirror"}
    assert "    # Ours.\n    - kind: ConfigMap # the first\n" in first.stdout
    if opt_out:
        skip = lambda item: item.annotations.update({"krmfn.dev/skip": "true"})  # noqa: E731
        after = inject(edited(first, "HelmRelease", skip), layers=layers).stdout
        assert after.replace('  annotations:\n    krmfn.dev/skip: "true"\n', "") == documents(
            HAND_WRITTEN, *OWN
        )
    else:
        assert inject(first.stdout).stdout == documents(HAND_WRITTEN, *OWN)


def test_a_secret_override_wins_without_leaving_the_secret():
    outcome = inject(
        helm_release(values={"token": {"a": 1}}),
        secret("s"),
        layers=[layer(position="overrides", secret=ref("s"))],
    )
    assert flux_values(outcome) == {"token": "hunter2"}
    assert "hunter2" not in outcome.item("HelmRelease").text + outcome.stderr


@pytest.mark.parametrize(
    ("objects", "source", "code"),
    [
        ([helm_release(values={"a": 1}), secret("s") | {"sops": {"mac": "x"}}], {"secret": ref("s")}, "override-beaten"),
        ([helm_release(valuesFrom=OWN_ENTRIES), *OWN], {"configMap": ref("own")}, "override-beaten"),
        ([helm_release(), secret("s", namespace="x")], {"secret": ref("s", "x")}, "cross-namespace-secret"),
        ([helm_release()], {"configMap": ref("c", "x")}, "cross-namespace-reference"),
        ([helm_release(), config_map("values-site")], {}, "name-clash"),
        ([helm_release(valuesFrom=["own"])], {}, "invalid-object"),
        ([helm_release()], {"values": {}, "secret": ref("s")}, "invalid-config"),
        ([helm_release()], {"values": "a: ["}, "invalid-config"),
    ],
)  # fmt: skip
def test_refusals(objects, source, code):
    assert inject(*objects, layers=[layer(position="overrides", **source)]).codes("error") == [code]


@pytest.mark.parametrize(
    ("selector", "matched"),
    [
        ({}, "abc"),
        ({"namespaces": ["n2"]}, "c"),
        ({"labels": {"team": "x"}}, "a"),
        ({"charts": ["db"]}, "b"),
        ({"catalogs": ["acme"]}, "ab"),
        ({"clusters": ["c1"]}, "bc"),
        ({"clusters": ["c1"], "catalogs": ["acme"]}, "b"),
        ({"namespaces": []}, ""),
    ],
)
def test_selectors(selector, matched):
    objects = [
        helm_release("a", labels={"team": "x"}),
        helm_release("b", kubeConfig={"secretRef": {"name": "c1-kubeconfig"}}),
        helm_release("c", "n2", labels={"giantswarm.io/cluster": "c1"}),
        oci_repository("a"),
        oci_repository("b", url=OCI_URL + "db"),
        oci_repository("c", "n2", url="oci://elsewhere/web"),
        catalog(),
    ]
    outcome = inject(*objects, layers=[layer() | {"selector": selector}])
    assert "".join(name for name in "abc" if names(outcome, name)) == matched
    assert outcome.codes() == ([] if matched else ["layer-unmatched"])


def test_two_configs_leave_each_others_layers_alone():
    def served(items, name, layers):
        config = {
            "apiVersion": "krmfn.dev/v1alpha1",
            "kind": "InjectCatalogConfig",
            "metadata": {"name": name},
            "spec": {"layers": layers},
        }
        outcome = run(load_function("inject-catalog-config"), resource_list(*items, config=config))
        return [item.value for item in outcome.items]

    both = served(served([helm_release()], "a", [layer()]), "b", [layer()])
    assert served(served(both, "a", [layer()]), "b", [layer()]) == both
    assert [item["metadata"]["name"] for item in served(both, "a", [])] == ["web", "values-b-site"]


def test_another_key_of_the_same_object_is_another_layer():
    both = config_map("own", "who: layer\n")
    both["data"]["values.yaml"] = "who: own\n"
    layers = [layer(position="overrides", configMap=ref("own"))]
    outcome = inject(
        helm_release(valuesFrom=OWN_ENTRIES[:1]), both, layers=layers, valuesKeys={"own": "values"}
    )
    assert flux_values(outcome) == {"who": "layer"}


def test_a_key_that_the_release_knows_beats_an_assumed_one():
    text = documents(helm_release(valuesFrom=OWN_ENTRIES[:1]))
    assert inject(text, layers=[layer(configMap=ref("own"))]).stdout == text


def test_a_record_with_an_empty_path_is_an_error():
    record = {"krmfn.dev/injected": "{default: {displaced: [{path: []}]}}"}
    first = inject(HAND_WRITTEN, *OWN, layers=[layer()])
    outcome = inject(edited(first, "HelmRelease", lambda item: item.annotations.update(record)))
    assert "restore it from git" in outcome.stdout + outcome.stderr

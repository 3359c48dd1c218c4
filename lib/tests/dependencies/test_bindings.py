import random

import pytest

from krmfn.testing import run
from krmfn_functions.resolve_bindings.function import resolve_bindings
from support.dependencies import LOCAL, conditions, declaration, obj, provision, requirement, value
from support.files import documents, kptfile


def resolve(*objects, **options):
    outcome = run(resolve_bindings, documents(*objects), options)
    assert outcome.exit_code == 0, outcome.stderr
    return outcome


def claim(name):
    target = value("value", "ConfigMap", name, path="data.vlan")
    return documents(obj("v1", "ConfigMap", name), requirement(name, pool="vlans", values=[target]))


@pytest.mark.parametrize("seed", range(5))
def test_allocations_are_unique_and_never_move(seed):
    chance = random.Random(seed)
    pool = declaration("Pool", "vlans", range={"from": 100, "to": 108})
    bystander = obj("example.com/v1", "Switch", "core", spec={"vlanId": 103, "replicas": 104})
    texts, held = {}, {}
    for step in range(12):
        if len(texts) == 8:
            for name in chance.sample(sorted(texts), 3):
                del texts[name], held[name]
        texts[f"net{step}"] = claim(f"net{step}")
        outcome = resolve(pool, bystander, *chance.sample(list(texts.values()), len(texts)))
        for name in texts:
            items = outcome.item("ConfigMap", name), outcome.item("Requirement", name)
            texts[name] = documents(*(item.text for item in items))
            assert held.setdefault(name, items[0].get("data.vlan")) == items[0].get("data.vlan")
        assert len(set(held.values()) - {"103"}) == len(held)


def test_a_copied_allocation_is_refused():
    twins = [requirement(name, pool="vlans") for name in "ab"]
    for twin in twins:
        twin["metadata"]["annotations"] = LOCAL | {"krmfn.dev/allocated": "1"}
    text = documents(declaration("Pool", "vlans", values=[1, 2]), *twins)
    assert run(resolve_bindings, text).codes() == ["allocation-conflict"]


def test_a_patch_follows_its_value_and_goes_with_its_requirement():
    patch = [{"op": "add", "path": "/spec/hosts/-"}]
    need = requirement("db", capability="db", values=[value("host", "Proxy", "edge", patch=patch)])
    proxy = original = documents(obj("example.com/v1", "Proxy", "edge", spec={"hosts": ["mine"]}))
    for host in ("first", "second"):
        item = resolve(proxy, need, provision("db", capability="db", values={"host": host})).item(
            "Proxy"
        )
        assert item.get("spec.hosts") == ["mine", host]
        proxy = item.text
    assert resolve(proxy).item("Proxy").text == original


def test_a_value_passes_along_a_chain_in_one_run():
    def link(source, target):
        ref = {"apiVersion": "v1", "kind": "ConfigMap", "name": source}
        return requirement(
            target, resource=ref, values=[value("data.x", "ConfigMap", target, path="data.x")]
        )

    maps = [obj("v1", "ConfigMap", name, data={"x": name}) for name in "abc"]
    assert (
        resolve(*maps, link("b", "c"), link("a", "b")).item("ConfigMap", "c").get("data.x") == "a"
    )


def test_the_nearest_provider_wins():
    def within(folder, item):
        file = "Kptfile" if item["kind"] == "Kptfile" else "all.yaml"
        item["metadata"]["annotations"] = LOCAL | {"config.kubernetes.io/path": f"{folder}/{file}"}
        return item

    items = [
        within(team, item)
        for team in ("red", "blue")
        for item in (kptfile(name=team), provision(team, capability="db"), requirement("db", capability="db"))
    ]  # fmt: skip
    outcome = resolve(*items)
    for team in ("red", "blue"):
        assert f"Provision {team} " in outcome.item("Kptfile", team).get(
            "status.conditions[0].message"
        )


def test_a_point_that_porch_fills_later_is_left_to_porch():
    point = obj(
        "example.com/v1",
        "Site",
        "site",
        notes={"kpt.dev/config-injection": "required"},
        spec={"a": 0},
    )
    source = obj("example.com/v1", "Site", "east", notes=LOCAL, spec={"a": 1})
    first = resolve(kptfile(), point, source)
    package = first.item("Kptfile")
    assert resolve(package.text, first.item("Site", "site").text).item("Site").get("spec") == {
        "a": 0
    }

    package.set("status.conditions[0].message", 'injected resource "east" from cluster')
    later = resolve(package.text, first.item("Site", "site").text)
    assert later.item("Site").get("spec") == {"a": 1}
    assert list(conditions(later.item("Kptfile")).values()) == ["True"]


@pytest.mark.parametrize("path", ["data.token", "data", "stringData.token", "metadata.annotations"])
@pytest.mark.parametrize("timing", ["before", "live"])
@pytest.mark.parametrize(
    "to",
    [
        value("", "ConfigMap", "web", path="data.token"),
        value("", "Secret", "web", path="metadata.annotations.token"),
        value("", "Secret", "web", patch=[{"op": "add", "path": "/metadata/labels"}]),
    ],
)
def test_secret_data_goes_only_into_secret_data(path, timing, to):
    source = obj("v1", "Secret", "api", stringData={"token": "hunter2"})
    need = requirement(
        "api",
        resource={"apiVersion": "v1", "kind": "Secret", "name": "api"},
        timing=timing,
        values=[to | {"from": path}],
    )
    outcome = run(resolve_bindings, documents(source, need, obj("v1", to["to"]["kind"], "web")))
    assert outcome.codes("error")[0] == "secret-leak"
    assert "hunter2" not in outcome.stderr + outcome.stdout


def test_an_app_stands_for_its_helmrelease_and_alone_uses_its_user_config():
    app = obj(
        "application.giantswarm.io/v1alpha1",
        "App",
        "web",
        spec={"userConfig": {"configMap": {"name": "user"}}},
    )
    user = obj("v1", "ConfigMap", "user", data={"values": "replicas: 2 # two\n"})
    need = requirement(
        "db", app, capability="db", values=[{"from": "port", "to": {"helmValue": "db.port"}}]
    )
    rest = app, user, need, provision("db", capability="db", values={"port": 5432})
    assert (
        resolve(*rest).item("ConfigMap").get("data.values")
        == "replicas: 2 # two\ndb:\n  port: 5432\n"
    )
    outcome = resolve(*rest, obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web"))
    assert outcome.item("HelmRelease").get("spec.values") == {"db": {"port": 5432}}
    assert outcome.item("ConfigMap").value == user

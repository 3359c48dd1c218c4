"""Random graphs, checked against what each engine would do with the output."""

import random

import pytest

from krmfn.kube.graph import dependants
from krmfn.testing import run
from krmfn_functions.order_rollout.function import order_rollout
from support.dependencies import obj, provision, requirement
from support.files import documents

WAVE = "argocd.argoproj.io/sync-wave"
DEPENDS_ON = "config.kubernetes.io/depends-on"
ENGINES = ["flux", "kpt", "argocd"]


def release(name, **more):
    return obj(
        "helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "apps", spec={"interval": "5m"}, **more
    )


def random_needs(chance, size=9):
    names = [f"r{number}" for number in range(size)]
    return names, [(a, b) for a in names for b in names if b < a and chance.random() < 0.3]


def declare(releases, needs):
    offers = [provision(name, item, capability=name) for name, item in releases.items()]
    return offers + [requirement(f"{a}-{b}", releases[a], capability=b) for a, b in needs]


def ordered(text, **options):
    first = run(order_rollout, text, options)
    assert first.exit_code == 0, first.stderr
    assert run(order_rollout, first.stdout, options).stdout == first.stdout
    return first


def written(items, engine):
    if engine == "flux":
        return {
            item.name: [entry["name"] for entry in item.get("spec.dependsOn", [])] for item in items
        }
    words = {item.name: item.annotations.get(DEPENDS_ON, "").split(",") for item in items}
    return {name: [word.rpartition("/")[2] for word in words[name] if word] for name in words}


def of_kind(outcome, kind):
    return [item for item in outcome.items if item.kind == kind]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("seed", range(12))
def test_every_edge_is_honoured_and_goes_with_its_reason(engine, seed):
    chance = random.Random(seed)
    names, needs = random_needs(chance)
    releases = {name: release(name) for name in chance.sample(names, len(names))}
    by_hand = chance.sample(names, 2)
    for name in by_hand:  # in an order that fits, and some of them tightly
        releases[name]["metadata"]["annotations"] = {WAVE: str(int(name[1]) * (seed % 3 + 1) - 4)}
    outcome = ordered(documents(*releases.values(), *declare(releases, needs)), engine=engine)

    items = of_kind(outcome, "HelmRelease")
    if engine == "argocd":
        waves = {item.name: int(item.annotations.get(WAVE, 0)) for item in items}
        assert all(waves[a] > waves[b] for a, b in needs)
        assert all(
            str(waves[name]) == releases[name]["metadata"]["annotations"][WAVE] for name in by_hand
        )
    else:
        graph = written(items, engine)
        assert all(a in dependants(graph, [b]) for a, b in needs)
        for name, before in graph.items():
            assert {(name, one) for one in before} <= set(needs)
            assert not any(a != b and a in dependants(graph, [b]) for a in before for b in before)

    alone = documents(*(item.text for item in items))
    assert ordered(alone, engine=engine).stdout == documents(*releases.values())


@pytest.mark.parametrize("seed", range(12))
def test_nested_waves_never_deadlock(seed):
    """Plays Argo CD: each Application goes wave by wave, and a gate passes once its object is up."""
    chance = random.Random(seed)
    names, needs = random_needs(chance, 7)
    folders = {name: chance.choice("xyz") for name in names}
    releases = {name: release(name, path=f"{folder}/all.yaml") for name, folder in folders.items()}
    parents = [
        obj(
            "argoproj.io/v1alpha1", "Application", f, path="apps.yaml", spec={"source": {"path": f}}
        )
        for f in "xyz"
    ]
    outcome = ordered(
        documents(*parents, *releases.values(), *declare(releases, needs)), engine="argocd"
    )

    items = [item for item in outcome.items if item.kind in ("Application", "HelmRelease", "Job")]
    wave = {item: int(item.annotations.get(WAVE, 0)) for item in items}
    folder = {item: item.file.rpartition("/")[0] for item in items}
    inside = {name: [item for item in items if folder[item] == name] for name in ("", *"xyz")}
    application = {item.name: item for item in inside[""]}
    done = set()

    def has_started(item):
        earlier = all(other in done for other in inside[folder[item]] if wave[other] < wave[item])
        return earlier and (not folder[item] or has_started(application[folder[item]]))

    def can_finish(item):
        up = {other.name for other in done}
        if item.kind == "Job":
            return item.get("spec.template.spec.containers[0].args[-1]").rpartition("/")[2] in up
        if item.kind == "Application":
            return done.issuperset(inside[item.name])
        assert all(b in up for a, b in needs if a == item.name), f"{item} may start too early"
        return True

    while ready := [
        item for item in items if item not in done and has_started(item) and can_finish(item)
    ]:
        done.add(chance.choice(ready))
    assert done == set(items)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("seed", range(6))
def test_bootstrap_followed_by_final_equals_final(engine, seed):
    chance = random.Random(seed)
    names, needs = random_needs(chance, 5)
    releases = {name: release(name) for name in names}
    values = "  values:\n    # sign-in\n    sso: 'on' # quoted\n    list: [a, b, c]\n    env:\n    - name: x\n      value: one\n    - name: z\n    last: 1.10\n"
    operations = [
        {"op": "remove", "path": "/spec/values/sso"},
        {"op": "remove", "path": "/spec/values/list/1"},
        {"op": "replace", "path": "/spec/values/last", "value": None},
        {"op": "remove", "path": "/spec/values/env/0/value"},
        {"op": "add", "path": "/spec/values/extra", "value": {"a": [1]}},
        {"op": "move", "from": "/spec/interval", "path": "/spec/timeout"},
    ]
    patch = chance.sample(operations, 3)
    back = requirement("back", releases["r0"], capability="r4", bootstrap={"patch": patch})
    rest = [releases[name] for name in names[1:]] + declare(releases, {*needs, ("r4", "r0")})
    text = documents(documents(releases["r0"]) + values, *rest, back)

    first = ordered(text, engine=engine, phase="bootstrap")
    final = ordered(text, engine=engine)
    expected = final.item("HelmRelease", "r0")
    expected.patch(patch)
    assert first.item("HelmRelease", "r0").get("spec.values") == expected.get("spec.values")
    assert ordered(first.stdout, engine=engine).stdout == final.stdout

"""What each step asks of a snapshot."""

from types import SimpleNamespace

import pytest

from krmfn import Resource
from krmfn.workflows.migrate.evidence import Evidence
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.stages import Stage
from support.moves import builder_in, codes, move_at, plain_build, release
from support.repositories import app, chart, config_map, live_app, thing

MISSING, CONFIRMED, UNCORDONED = "evidence-missing", "evidence-confirmed", "chart-not-cordoned"
OPEN = chart(cordoned=False)
NEW = app()
NEW["metadata"]["uid"] = "1"
HALF = chart()
del HALF["metadata"]["annotations"]["chart-operator.giantswarm.io/cordon-until"]
NAMELESS = chart()
del NAMELESS["metadata"]["annotations"]["chart-operator.giantswarm.io/app-name"]


def head(*api_versions, kinds=("App",)):
    spec = {"kinds": list(kinds), "apiVersions": list(api_versions)}
    return thing("krmfn.dev/v1alpha1", "Snapshot", "snapshot", spec=spec)


def running(status="True", observed=2, **spec):
    live = release(2, **spec)
    live["metadata"]["generation"] = 2
    conditions = [{"type": "Released", "status": "True"}, {"type": "Ready", "status": status}]
    return live | {"status": {"observedGeneration": observed, "conditions": conditions}}


def evidence(*live, confirmed=False):
    return Evidence(list(map(Resource.from_value, live)), confirmed=confirmed)


@pytest.fixture
def builder(tmp_path):
    return builder_in(tmp_path)


def bundle_at(stage, builder):
    marks = {"krmfn.dev/generated-by": "expand-bundle/x", "krmfn.dev/origin": "App/org-acme/c1-dns"}
    children = [app("child", annotations=marks)] if stage == 2 else []
    build = plain_build(builder, app(annotations={"krmfn.dev/handover": "bundle"}), *children)
    successor = build.items[0] if stage == 3 else None
    return Move(build, build.items[0], is_bundle=True, successor=successor)


@pytest.mark.parametrize(
    ("version", "live", "said"),
    [
        ("1.0.0", [], None),
        ("1.0.0", [head(kinds=["Catalog"])], None),
        ("1.0.0", [head()], "no such App; deploy it first"),
        ("1.0.0", [live_app(app(), "DEPLOYED", "v1.0.0")], None),
        ("v1.0.0", [live_app(app())], None),
        ("${version}", [live_app(app())], None),
        (None, [live_app(app())], None),
        ("1.0.1", [live_app(app())], "runs 1.0.0, but git asks for 1.0.1"),
        ("1.0.0", [live_app(app(), version="")], "runs no known version"),
        ("1.0.0", [live_app(app(), "failed")], "has the status failed"),
        ("1.0.0", [NEW], "has the status unknown"),
        ("1.0.0", [live_app(app(annotations={"cluster.x-k8s.io/paused": "true"}))], "paused"),
        ("1.0.0", [live_app(app()), head("helm.toolkit.fluxcd.io/v2")], None),
        ("1.0.0", [live_app(app()), head("v1")], "does not serve helm.toolkit.fluxcd.io/v2"),
    ],
)
def test_stage_1_needs_the_app_deployed_as_git_has_it(builder, version, live, said):
    move = move_at(0, builder)
    move.installation = version and SimpleNamespace(version=version)
    move.replacement = [Resource.from_value(release(1))]
    evidence(*live, confirmed=True).check([move], Stage.SUSPENDED)
    assert [(f.severity, said in f.message) for f in move.findings] == [("error", True)] * bool(
        said
    )


@pytest.mark.parametrize(
    ("stage", "goal", "live", "without", "confirmed"),
    [
        (1, 1, [], [], []),
        (2, 2, [OPEN], [], []),
        (1, 2, [chart()], [], []),
        (1, 2, [NAMELESS], [], []),
        (1, 2, [], [MISSING], [CONFIRMED]),
        (1, 2, [chart(namespace="org-other")], [MISSING], [CONFIRMED]),
        (1, 2, [HALF], [UNCORDONED], [UNCORDONED]),
        (1, 2, [chart(), chart("other", cordoned=False)], [UNCORDONED], [UNCORDONED]),
        (2, 3, [chart(), running()], [], []),
        (2, 3, [OPEN, running()], [UNCORDONED], [UNCORDONED]),
        (2, 3, [chart()], [MISSING], [CONFIRMED]),
        *(
            (2, 3, [chart(), live], ["release-not-ready"], ["release-not-ready"])
            for live in (running("Unknown"), running(observed=1), running(suspend=True), release(2))
        ),
    ],
)
def test_confirming_stands_in_only_for_what_is_missing(
    builder, stage, goal, live, without, confirmed
):
    for is_confirmed, expected in ((False, without), (True, confirmed)):
        move = move_at(stage, builder)
        evidence(*live, confirmed=is_confirmed).check([move], Stage(goal))
        assert codes(move) == expected
        assert move.findings.failed == (expected not in ([], [CONFIRMED]))


@pytest.mark.parametrize(
    ("stage", "live", "expected"),
    [
        (3, [release(3)], []),
        (3, [release(3), chart()], []),
        (3, [release(2)], []),
        (3, [release(0)], []),
        (3, [release(1)], ["stage-not-deployed"]),
        (3, [release(3), OPEN], [UNCORDONED]),
        (3, [chart()], [MISSING]),
        (2, [release(2), OPEN], []),
        (2, [release(1)], []),
        (2, [release(3)], ["stage-not-deployed"]),
        (2, [], [MISSING]),
        (1, [release(1)], []),
        (1, [release(1, suspend=False)], ["release-not-suspended"]),
        (1, [release(2)], ["release-not-suspended"]),
        (1, [head(), chart()], [MISSING]),
    ],
)
def test_going_back_needs_the_last_commit_deployed(builder, stage, live, expected):
    move = move_at(stage, builder)
    evidence(*live).check_backwards([move])
    assert (codes(move), move.findings.failed) == (expected, bool(expected))


@pytest.mark.parametrize(
    ("stage", "live", "expected"),
    [(3, [], []), (3, [OPEN], [UNCORDONED]), (2, [], [MISSING]), (2, [chart()], []), (1, [], [])],
)
def test_a_bundle_needs_its_cordon_and_no_helm_release(builder, stage, live, expected):
    back, forward = bundle_at(stage, builder), bundle_at(2, builder)
    evidence(*live).check_backwards([back])
    evidence(chart()).check([forward], Stage.FINISHED)
    assert (codes(back), codes(forward)) == (expected, [])


def test_a_bundle_must_run_the_version_that_is_rendered(builder):
    move = move_at(0, builder)
    move.is_bundle = True
    evidence(live_app(app(), version="0.9.0")).check([move], Stage.SUSPENDED)
    assert codes(move) == ["app-not-deployed"]


@pytest.mark.parametrize(
    ("stage", "live", "confirmed", "expected"),
    [
        (0, [head()], False, []),
        (0, [head("v1")], False, ["flux-missing"]),
        (0, [], False, ["fresh-assumed"]),
        (0, [], True, [CONFIRMED]),
        (0, [head(), NEW], True, ["app-running"]),
        (0, [head(), OPEN], True, ["app-running"]),
        (1, [head()], True, ["app-running"]),
    ],
)
def test_fresh_is_only_for_what_no_cluster_has(builder, stage, live, confirmed, expected):
    move = move_at(stage, builder)
    move.replacement = [Resource.from_value(release(1))]
    evidence(*live, confirmed=confirmed).check_never_ran([move])
    assert codes(move) == expected
    assert move.findings.failed == (expected in (["flux-missing"], ["app-running"]))


@pytest.mark.parametrize("live", [chart(), live_app(app())])
def test_a_snapshot_speaks_for_one_cluster_only(builder, live):
    def found(stage, check, *places):
        moves = [move_at(stage, builder, root=root, site=site) for root, site in places]
        check(moves)
        assert all(move.findings.failed for move in moves if codes(move))
        return [codes(move) for move in moves]

    seen = evidence(live, *([release(1)] if live["kind"] == "Chart" else []))
    apart, shared, together = (
        [("a", "eu"), other] for other in (("b", "us"), ("a", "us"), ("a", "eu"))
    )

    def write(moves):
        seen.check(moves, Stage.SUSPENDED)

    def adopt(moves):
        seen.check(moves, Stage.ADOPTED)

    assert found(0, write, *apart) == [["evidence-ambiguous"]] * 2
    assert found(0, lambda moves: evidence().check(moves, Stage.SUSPENDED), *apart) == [[], []]
    assert found(0, write, *shared) == found(1, write, *shared) == [[], []]
    for check in (adopt, seen.check_backwards) if live["kind"] == "Chart" else ():
        assert found(1, check, *shared) == [[MISSING]] * 2
        assert found(1, check, *together) == [[], []]


@pytest.mark.parametrize(
    ("live", "is_gone"),
    [
        ([head(), release(3)], True),
        ([release(3)], False),
        ([head()], False),
        ([head(), release(3), NEW], False),
        ([head(), release(3), chart()], False),
    ],
)
def test_the_cleanup_leaves_out_only_what_is_seen_to_be_gone(builder, live, is_gone):
    assert evidence(*live).is_gone(move_at(3, builder)) is is_gone
    assert evidence(head()).is_gone(bundle_at(3, builder))


def test_what_a_handover_left_in_the_cluster_is_found(builder):
    move = move_at(0, builder)
    cases = ([chart()], [release(1)], [OPEN, release(0)], [])
    assert [evidence(*live).is_left_cordoned(move) for live in cases] == [True, True, False, False]
    reader = release(
        1, valuesFrom=[{"kind": "ConfigMap", "name": name} for name in ("own", "gone")]
    )
    seen = evidence(reader, config_map("own"), config_map("other"), chart("resolver"))
    assert [item.name for item in seen.objects_of(move)] == ["c1-dns", "own"]
    assert (seen.chart_name(move), evidence().objects_of(move)) == ("resolver", [])

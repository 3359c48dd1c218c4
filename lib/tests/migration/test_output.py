"""The plan as a person or a program reads it."""

import json

import pytest

from krmfn import Resource
from krmfn.core.writer import FileChange
from krmfn.helm.values.layers import Effective, Layer
from krmfn.report import migration_review as review
from krmfn.report import migration_summary as summary
from krmfn.workflows.migrate import stages
from krmfn.workflows.migrate.plan import Plan
from krmfn.workflows.migrate.render_outcome import RenderOutcome
from krmfn.workflows.migrate.stages import Stage
from support.moves import builder_in, move_at
from support.repositories import app, config_map, thing

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def text_of(plan, **options):
    lines = summary.as_text(plan, summary.Invocation(), **options)
    return [line for _, line in lines]


def secret(**fields):
    return thing("v1", "Secret", "private", "org-acme", **fields)


@pytest.mark.parametrize(
    "item",
    [
        secret(data={"values": "hunter2"}),
        secret(stringData={"values": "hunter2"}),
        secret(data={"values": "x"}, annotations={LAST_APPLIED: "hunter2"}),
        secret(data={"values": "x"}, annotations={"kapp.k14s.io/original": "hunter2"}),
        secret(data={"values": "ENC[hunter2]"}, sops={"mac": "hunter2"}),
        config_map("values") | {"sops": {"mac": "hunter2"}},
        app("values", annotations={LAST_APPLIED: "hunter2"}),
    ],
)
def test_no_report_shows_a_secret(tmp_path, item):
    move = move_at(0, builder_in(tmp_path), item)
    move.replacement = [Resource.from_value(item)]
    move.findings.warning(
        "look", move.replacement[0], field="data", current="hunter2", proposed="hunter2"
    )
    plan = Plan(moves=[move], files=[FileChange("a.yaml", b"hunter2", b"hunter2!")])
    page = review.as_html(plan)
    assert "values" in review.shown(move.app)
    others = (review.as_markdown(plan), json.dumps(summary.as_json(plan)))
    assert "hunter2" not in "".join((page, *others, *text_of(plan), *text_of(plan, verbose=True)))
    assert "hunter2" in move.replacement[0].text


def test_the_table_of_values_masks_what_a_secret_sets(tmp_path):
    public = Layer("ConfigMap", "a", "public", "first", values={"user": "admin", "password": "-"})
    private = Layer("Secret", "a", "private", "last", values={"password": "hunter2"})
    move = move_at(0, builder_in(tmp_path))
    effective = Effective(public.values | private.values, [public, private])
    move.installation = type("", (), {"effective": effective})
    assert [(row.path, row.value) for row in review._values_of(move)] == [
        ("user", '"admin"'),
        ("password", "***"),
    ]


def test_the_plan_does_not_grow_with_the_fleet(tmp_path):
    builder, plan = builder_in(tmp_path), Plan(roots=40)
    for number in range(40):
        move = move_at(0, builder, app(cluster=f"c{number}"), root=f"c{number}")
        move.findings.warning(f"assumed c{number}", code="cluster-assumed")
        move.findings.info("a note", code="note")
        move.account.examine(move.subject)
        if number < 6:
            move.findings.error(f"fault {number // 2 or number}", code="broken")
        elif number < 8:
            move.findings.error(f"fault {number}", code="broken")
        elif number == 9:
            move.findings.warning("you confirmed a cordon", code="evidence-confirmed")
            move.findings.warning("you confirmed Ready", code="evidence-confirmed")
        elif number == 8:
            move.findings.warning("hooks run", code="hooks-run")
        plan.moves.append(move)
        plan.findings.warning(f"patch {number}", code="patch-dead")
    plan.finished = [move_at(3, builder)]
    assert "\n".join(text_of(plan)) == (
        """\
Blocked:
  org-acme/c1-dns, org-acme/c2-dns, org-acme/c3-dns
      fault 1 [broken]
  org-acme/c4-dns, org-acme/c5-dns
      fault 2 [broken]
  org-acme/c0-dns
      fault 0 [broken]
  org-acme/c6-dns, org-acme/c7-dns: likewise; see --verbose [broken]

Read before you go on:
  org-acme/c8-dns: hooks run [hooks-run]
  org-acme/c9-dns: you confirmed a cordon [evidence-confirmed]
  org-acme/c9-dns: you confirmed Ready [evidence-confirmed]

Assumed:
  32 Apps, such as org-acme/c8-dns: assumed c8 [cluster-assumed]
  To settle these, run 'krmfn snapshot --workload CONTEXT > ../live.yaml' and pass it with --given.

warning: patch 0 [patch-dead]
warning: patch 1 [patch-dead]
warning: patch 2 [patch-dead]
warning: 37 more like this; see --verbose [patch-dead]

41 Apps in 40 roots: 32 ready with assumptions, 8 blocked, 1 finished.
Stages: 40 not started, 1 finished.
Nothing was written. --write has nothing to do.
Next: krmfn migrate . --write"""
    )
    assert "\n".join(text_of(plan, verbose=True)).count("a note") == 40
    found = summary.as_json(plan)
    assert found["stages"] == {"0": 40, "1": 0, "2": 0, "3": 1}
    assert found["finished"] == [{"root": "prod", "namespace": "org-acme", "name": "c1-dns"}]
    page = review.as_html(plan)
    groups = [part.split()[0] for part in page.split('"count"></span><b>')[1:]]
    assert (groups, page.index('id="app-9"') < page.index('id="app-10"')) == (["8", "30"], True)


@pytest.mark.parametrize(
    ("step", "stage", "reached", "last"),
    [
        (stages.WRITE, 0, 1, "Next: krmfn migrate . --given ../live.yaml --adopt"),
        (None, 2, None, "Next: krmfn migrate . --given ../live.yaml --finish --script ../cleanup.sh"),
        (stages.FRESH, 0, 3, "Next: krmfn migrate . --fold"),
        (stages.BACK_OUT, 2, 1, "--given ../live.yaml --back-out --script ../back-out.sh"),
        (stages.BACK_OUT, 1, 0, "Commit this by itself, and deploy it."),
        (stages.ADOPT, 1, "blocked", "Next: krmfn migrate . --adopt"),
    ],
)  # fmt: skip
def test_the_last_line_is_what_to_do_next(tmp_path, step, stage, reached, last):
    move = move_at(stage, builder_in(tmp_path))
    plan = Plan(step, moves=[move], is_written=step is not None)
    if reached == "blocked":
        move.findings.error("no")
    elif reached is not None:
        move.reached, plan.files = Stage(reached), [FileChange("a.yaml", None, b"")]
    assert text_of(plan)[-1].endswith(last)


def test_blocked_namesakes_are_told_apart(tmp_path):
    builder = builder_in(tmp_path)
    plan = Plan(moves=[move_at(0, builder, root=root) for root in ("east", "west")])
    for move in plan.moves:
        move.findings.error("no")
    assert text_of(plan)[1] == "  org-acme/c1-dns in east, org-acme/c1-dns in west"


def test_an_app_that_was_rendered_without_a_layer_is_not_counted_as_proven(tmp_path):
    plan = Plan()
    for limits in ([], [], ["without Secret a/b (encrypted)"]):
        move = move_at(0, builder_in(tmp_path))
        move.verdict = RenderOutcome(move.account, move.subject)
        move.account.examine(move.subject)
        move.verdict.add_limits(limits)
        plan.moves.append(move)
    assert summary.proofs(plan) == "Manifests: 2 proven, 1 proven in part."


def test_after_another_step_the_apps_that_are_left_get_a_plan_and_no_write(tmp_path):
    plan = Plan(stages.FOLD, moves=[move_at(0, builder_in(tmp_path))], is_written=True)
    assert text_of(plan)[-1] == "Next: krmfn migrate . --given ../live.yaml"

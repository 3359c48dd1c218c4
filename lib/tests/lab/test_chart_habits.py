"""What real charts do: `lookup`, random values, texts in hooks, and nulls that a schema requires."""

import pytest

from lab.controllers import HELM_4
from lab.fleet import App, Fleet, codes

on_helm_4 = pytest.mark.parametrize("lab", [HELM_4], indirect=True)


def test_a_namespace_behind_lookup_is_deleted_only_if_that_is_accepted(lab):
    apps = lost, kept = [
        App("lost", chart="guarded-namespace", remote=True),
        App("stays", {"keep": True}, chart="guarded-namespace"),
    ]
    fleet = Fleet(lab, "guarded", apps).install()
    plan = fleet.plan()
    assert codes(plan[lost.name], "error") == ["render-differs"]
    assert "delete Namespace lost-jobs with everything in it" in str(plan[lost.name]["findings"])
    assert (codes(plan[kept.name], "error"), codes(plan[kept.name], "warning")) == (
        [],
        ["object-kept"],
    )

    fleet.cordon("--no-render")
    fleet.adopt("--no-render")

    def phase(app):
        asked = "get", "namespace", f"{app.release}-jobs", "--output=jsonpath={.status.phase}"
        return fleet.cluster(app).kubectl(*asked).stdout

    assert (phase(lost), phase(kept)) == ("Terminating", "Active")
    plan = fleet.plan("--finish", "--no-render", "--only", lost.name)
    assert "deleted Namespace lost-jobs" in plan[lost.name]["findings"][0]["message"]
    plan = fleet.plan("--finish", "--no-render", "--only", kept.name)
    assert (codes(plan[kept.name], "error"), codes(plan[kept.name], "warning")) == (
        [],
        ["object-kept"],
    )


def test_a_password_that_lookup_keeps_survives_and_one_that_is_drawn_again_blocks(lab):
    apps = keeps, forgets = [
        App("keeps", chart="kept-password"),
        App("forgets", {"forget": True}, chart="kept-password"),
    ]
    fleet = Fleet(lab, "passwords", apps).install()

    def state(app):
        return fleet.workload(app), lab.management.get("secrets", app.target, app.release)["data"]

    before, plan = {app: state(app) for app in apps}, fleet.plan()
    assert (plan["keeps"]["rendering"]["result"], plan["keeps"]["rendering"]["limits"]) == (
        "proven",
        [],
    )
    assert codes(plan["forgets"], "error") == ["render-random"]

    fleet.cordon("--accept", forgets.name)
    fleet.adopt()
    fleet.finish()
    assert state(keeps) == before[keeps]
    assert all(new != old for new, old in zip(state(forgets), before[forgets], strict=True))


@on_helm_4
def test_settings_carry_over_what_helm_4_would_change_or_refuse(lab):
    apps = hook, null, field = [
        App("hook", chart="hook-text"),
        App("null-default", chart="required-null"),
        App("field", chart="misplaced-field"),
    ]
    fleet = Fleet(lab, "settings", apps).install()

    def text(name, key):
        return lab.management.get("configmaps", hook.target, name)["data"][key]

    before, script, settings = (
        fleet.workloads(),
        text("hook-hook", "script"),
        text("hook", "settings.json"),
    )
    assert {name: entry["rendering"]["settings"] for name, entry in fleet.plan().items()} == {
        hook.name: ["postRenderStrategy: nohooks"],
        null.name: ["upgrade.disableSchemaValidation: true"],
        field.name: ["install.serverSideApply: false"],
    }
    fleet.cordon()
    fleet.adopt()
    fleet.finish()
    assert fleet.workloads() == before
    assert text("hook-hook", "script") == script
    assert text("hook", "settings.json") == settings.removesuffix("\n") != settings

    # As in a rebuilt cluster, Flux finds no release and installs one.
    for app in (null, field):
        lab.management.kubectl(
            "delete",
            "secrets",
            f"--namespace={app.target}",
            f"--selector=owner=helm,name={app.release}",
        )
        lab.management.kubectl("delete", "deployment", f"--namespace={app.target}", app.release)
        fleet.reconcile(app)
        assert (fleet.revisions(app), bool(fleet.workload(app))) == (["flux"], True)

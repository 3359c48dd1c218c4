"""What the functions tell a user whose package is not quite as they think."""

from krmfn.testing import run
from krmfn_functions.order_rollout.function import order_rollout
from krmfn_functions.resolve_bindings.function import resolve_bindings
from support.dependencies import LOCAL, obj, provision, requirement
from support.files import documents

SSO_OFF = {"patch": [{"op": "replace", "path": "/spec/values/sso", "value": "off"}]}


def release(name, namespace="default", path=None):
    spec = {"values": {"sso": "on"}}
    return obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, namespace, path=path, spec=spec)


def package(name, folder):
    return obj("kpt.dev/v1", "Kptfile", name, notes=LOCAL, path=f"{folder}/Kptfile".lstrip("/"))


def placed(item, path):
    item["metadata"]["annotations"] = LOCAL | {"config.kubernetes.io/path": path}
    return item


def alone(outcome, folder):
    """A subpackage's items, as they are when it renders by itself."""
    items = [item for item in outcome.items if item.file.startswith(f"{folder}/")]
    return documents(*(item.text.replace(f"{folder}/", "") for item in items))


WEB, LOGIN = release("web"), release("login")
PATCHED = [
    WEB,
    LOGIN,
    provision("sso", LOGIN, capability="sso"),
    requirement("sso", WEB, capability="sso", bootstrap=SSO_OFF),
]


def test_a_field_that_was_changed_under_a_bootstrap_patch_keeps_its_new_value():
    web, *rest = run(order_rollout, documents(*PATCHED), {"phase": "bootstrap"}).items
    web.set("spec.values.sso", "mine")
    outcome = run(order_rollout, documents(web.text, *(item.text for item in rest)))
    assert outcome.codes() == ["bootstrap-edited"]
    assert outcome.item("HelmRelease", "web").get("spec.values.sso") == "mine"


def test_the_final_phase_cannot_need_what_a_manual_step_holds_back():
    text = documents(*PATCHED, requirement("unseal", LOGIN, manual="Unseal it."))
    assert run(order_rollout, text).codes() == ["final-too-early", "manual-step"]
    assert run(order_rollout, text, {"completed": "unseal"}).codes() == []
    assert "step-unknown" in run(order_rollout, text, {"completed": "unsael"}).codes()


def test_source_paths_that_hold_no_file_point_to_the_option_root():
    spec = {"path": "./prod/apps"}
    parent = obj(
        "kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", path="a.yaml", spec=spec
    )
    text = documents(parent, release("web", path="apps/web.yaml"))
    assert run(order_rollout, text).codes() == ["root-unmatched"]
    assert run(order_rollout, text, {"root": "prod"}).codes() == []


def test_for_must_name_one_object():
    objects = release("web", "a"), release("web", "b"), requirement("db", WEB, capability="db")
    assert run(resolve_bindings, documents(*objects)).codes("error") == ["object-ambiguous"]


def test_a_subpackage_that_renders_alone_keeps_what_its_parent_decided():
    web = release("web", path="web/web.yaml")
    text = documents(
        *(package("top", ""), release("login", path="login.yaml"), package("web", "web"), web),
        placed(provision("sso", LOGIN, capability="sso"), "login.yaml"),
        placed(requirement("sso", web, capability="sso"), "web/web.yaml"),
    )
    for function, code in (
        (order_rollout, "ordered-by-parent"),
        (resolve_bindings, "met-by-parent"),
    ):
        inner = alone(run(function, text), "web")
        outcome = run(function, inner)
        assert (outcome.codes(), outcome.stdout) == ([code], inner)


def test_porchs_name_for_a_repository_is_a_stated_guess():
    source = {"repo": "https://git.example.com/blueprints.git", "directory": "db"}
    text = documents(
        package("top", ""),
        provision("db", capability="db", package=source),
        requirement("db", capability="db"),
    )
    outcome = run(resolve_bindings, text, {"propose": "packageVariant", "downstreamRepo": "edge"})
    assert "repository-assumed" in outcome.codes()
    assert outcome.item("PackageVariant").get("spec.upstream.repo") == "blueprints"

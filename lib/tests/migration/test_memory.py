"""A plan is printed from the cache only while nothing that it rests on has changed."""

from random import Random

import pytest

from krmfn.cli import migrate as command
from support.files import contents, write
from support.hosts import call
from support.repositories import app, catalog, config_map, flux, given, krmfn, thing, user_config


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = write(tmp_path / "repository", {
        "flux/all.yaml": flux("a", "a", {"id": "c1"}),
        "a/catalog.yaml": catalog(repositories=[{"type": "helm", "URL": "http://127.0.0.1:9"}]),
        "base/kustomization.yaml": {"resources": ["app.yaml", "values.yaml"]},
        "base/app.yaml": app("dns", "${id}", userConfig=user_config("tuning")),
        "base/values.yaml": config_map("tuning"),
        "a/one/kustomization.yaml": {"resources": ["../../base"]},
    })  # fmt: skip
    call("git", "init", folder)
    return folder


EDITS = [
    {"base/app.yaml": app("mesh", "${id}")},
    {"base/values.yaml": config_map("tuning", "[broken")},
    {"flux/all.yaml": flux("a", "a", {"id": "c2"})},
    {"a/loose.yaml": app("vault")},
    {"unreached/app.yaml": app("lost")},
    {".sourceignore": "*.helmrelease.yaml\n"},
    {".git/info/exclude": "*.yaml\n"},
    {".krmfn-journal": "[]"},
]


def test_warm_and_cold_plans_agree_whatever_is_edited(repository, tmp_path):
    edits = Random(19).sample(EDITS[:5], 5) + EDITS[5:]
    for number, edit in enumerate(edits):
        before = {name: text for name, text in contents_of(repository).items() if name in edit}
        unedited = krmfn("migrate", repository, "--verbose").output
        write(repository, edit)
        cold = krmfn(
            "migrate", repository, "--verbose", env={"XDG_CACHE_HOME": str(tmp_path / str(number))}
        )
        assert unedited != cold.output == krmfn("migrate", repository, "--verbose").output, edit
        for name in edit:
            (repository / name).unlink()
        write(repository, before)


def contents_of(repository):
    return {
        f"{top}/{name}": text
        for top in ("base", "flux")
        for name, text in contents(repository / top).items()
    }


def is_remembered(monkeypatch, *arguments):
    first, runs = krmfn("migrate", *arguments), []
    with monkeypatch.context() as patch:
        patch.setattr(
            command, "migrate", lambda *a, real=command.migrate: runs.append(1) or real(*a)
        )
        second = krmfn("migrate", *arguments)
    assert (first.exit_code, first.output) == (second.exit_code, second.output)
    return not runs


def test_only_a_plan_from_files_without_secrets_is_remembered(repository, monkeypatch):
    secret = thing("v1", "Secret", "s", "default", stringData={"a": "hunter2"})
    assert is_remembered(monkeypatch, repository)
    assert not is_remembered(monkeypatch, repository, *given(repository, secret))
    assert not is_remembered(monkeypatch, repository, "--render")
    assert not is_remembered(monkeypatch, write(repository, {"a/secret.yaml": secret}))


def test_what_is_given_is_part_of_the_key(repository):
    with_key = thing(
        "v1",
        "Secret",
        "c1-kubeconfig",
        "org-acme",
        None,
        {"krmfn.dev/redacted": "true"},
        data={"value": ""},
    )
    assert (
        "kubeconfig-assumed" in krmfn("migrate", repository, *given(repository, catalog())).output
    )
    assert (
        "kubeconfig-assumed"
        not in krmfn("migrate", repository, *given(repository, with_key)).output
    )

"""What charts deploy beyond their own manifests, and changed files that nothing reads."""

import json

import pytest

from support.diffs import Outcome, changed, cluster, helm_release, note
from support.files import documents
from support.fleets import chart
from support.repositories import dynamic_set, flux, krmfn, thing

HERE = {"kind": "GitRepository", "name": "fleet"}


def local(name, **spec):
    return helm_release(name, f"./charts/{name}", source=HERE, **spec)


def nested(text):
    """A chart makes a release, whose chart makes a Kustomization."""
    files = chart("outer", local("inner")) | chart("inner", flux("team", "team"))
    return files | {"team/a.yaml": note("a", text)}


def test_what_charts_deploy_is_followed_through_several_levels(tmp_path):
    sides = (cluster(local("outer")) | nested(text) for text in ("old", "new"))
    found = Outcome(changed(tmp_path, *sides), "--offline")
    assert (list(found.changes), found.json["complete"]) == (["ConfigMap/a"], True)
    checked = json.loads(krmfn("check", tmp_path, "--offline", "--format=json").stdout)
    assert (checked["checked"]["releases"], checked["unchecked"]) == (2, {})


def test_removing_a_release_deletes_all_that_its_chart_deploys(tmp_path):
    before, after = cluster(note("other"), local("outer")), cluster(note("other"))
    found = Outcome(changed(tmp_path, before | nested("a"), after | nested("a")), "--offline")
    assert "uninstall" in found.effects["HelmRelease/inner"]
    assert found.effects["ConfigMap/a"] == ["prune"]
    names = [(each["kind"], each["name"]) for each in found.json["changes"]]
    assert len(names) == len(set(names))


def test_a_config_map_from_a_chart_reaches_the_kustomization_that_reads_it(tmp_path):
    def files(text):
        taken = {"substituteFrom": [{"kind": "ConfigMap", "name": "words"}]}
        users = local("words", values={"text": text}), flux("team", "team", postBuild=taken)
        made = chart("words", note("words", "{{ .Values.text }}"))
        return cluster(*users) | made | {"team/a.yaml": note("a", "${text}")}

    found = Outcome(changed(tmp_path, files("old"), files("new")), "--offline")
    assert found.fields("ConfigMap/a") == {"data.text": ("old", "new")}


def test_a_flux_object_with_a_secret_value_is_not_followed_and_not_shown(tmp_path):
    def files(word):
        secret = thing(
            "v1", "Secret", "login", "default", stringData={"values.yaml": f"text: {word}"}
        )
        release = local("sync", valuesFrom=[{"kind": "Secret", "name": "login"}])
        made = chart("sync", flux("team", "team", {"word": "{{ .Values.text }}"}))
        return cluster(secret, release) | made | {"team/a.yaml": note("a", "${word}")}

    found = Outcome(changed(tmp_path, files("hunter2"), files("hunter3")), "--offline")
    assert found.findings("sync") == {"not-followed": "warning"}
    assert "hunter" not in str(found.json)
    assert "[not-followed]" in krmfn("check", tmp_path, "--offline").stdout


@pytest.mark.parametrize(
    ("beside", "codes"), [([], ["file-unread"]), ([helm_release("far")], ["not-examined"])]
)
def test_a_file_that_no_root_reads_is_harmless_only_if_all_else_was_followed(
    tmp_path, beside, codes
):
    def files(text):
        own = {"prod/sync.yaml": flux("flux-system", "prod"), "spare/a.yaml": note("spare", text)}
        return cluster(note("a"), *beside) | own

    assert Outcome(changed(tmp_path, files("old"), files("new")), "--offline").codes == codes


def test_a_file_that_an_unfollowed_object_may_deploy_too_leaves_the_diff_incomplete(tmp_path):
    def files(text):
        previews = dynamic_set("previews", [flux("pr", "./team/<< inputs.id >>")])
        overlay = {"team/one/kustomization.yaml": {"resources": ["../../apps/all.yaml"]}}
        return cluster(note("a", text)) | overlay | {"prod/previews.yaml": documents(previews)}

    found = Outcome(changed(tmp_path, files("old"), files("new")))
    assert (list(found.changes), found.findings("previews")) == (["ConfigMap/a"], {"not-followed": "warning"})  # fmt: skip


def test_another_branch_of_this_repository_is_not_compared(tmp_path):
    def files(branch):
        spec = {"url": "https://git.example/a/fleet", "ref": {"branch": branch}}
        source = thing(
            "source.toolkit.fluxcd.io/v1", "GitRepository", "fleet", "default", spec=spec
        )
        return cluster(note("a"), source)

    found = Outcome(changed(tmp_path, files("main"), files("next")), "--offline")
    assert found.findings("fleet") == {"not-followed": "warning"}

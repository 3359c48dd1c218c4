"""An App and the HelmRelease that takes over from it are one release."""

from support.charts import WebServer, repository
from support.diffs import Outcome, changed, cluster, commit, git, helm_release, helm_repository
from support.files import documents, write
from support.repositories import catalog, config_map, local_app, migrate, user_config

CHART = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }} }
spec:
  template:
    metadata: {annotations: {note: "%s"}}
    spec: {containers: [{name: web, image: "web:{{ .Values.tag }}"}]}
"""
FORWARD = (["--write"], ["--adopt", "--confirmed"], ["--finish", "--confirmed"])
BACK = (["--back-out", "--confirmed"],) * 3


def test_only_the_stage_that_restarts_pods_has_an_effect(tmp_path):
    notes = {"calm": "steady", "rolling": "{{ randAlpha 9 }}"}
    charts = ((name, "1.0.0", {"templates/a.yaml": CHART % text}) for name, text in notes.items())
    server = WebServer(repository(*charts))
    storage = {"type": "helm", "URL": server.url}
    apps = [local_app(name, userConfig=user_config("values", "giantswarm")) for name in notes]
    others = (
        catalog(storage=storage, repositories=[storage]),
        config_map("values", "tag: a", "giantswarm"),
    )
    files = cluster(*others) | {
        "apps/kustomization.yaml": {"resources": ["all.yaml", "../base"]},
        "base/kustomization.yaml": {"resources": ["apps.yaml"]},
        "base/apps.yaml": documents(*apps),
    }
    commit(write(tmp_path, files))

    def effects(stage):
        assert migrate(tmp_path, *stage).exit_code == 0
        assert git(tmp_path, "status", "--porcelain")
        found = Outcome(tmp_path)
        assert found.json["complete"]
        commit(tmp_path)
        return found.effects

    try:
        assert list(map(effects, FORWARD)) == [{}, {"Deployment/rolling": ["restart"]}, {}]
        squashed = Outcome(tmp_path, f"--base=HEAD~{len(FORWARD)}")
        assert squashed.effects["App/calm"] == ["uninstall", "prune"]
        assert effects(["--fold"]) == {}
        git(tmp_path, "reset", "-q", "--hard", "HEAD^")
        assert list(map(effects, BACK)) == [{}] * 3
    finally:
        server.stop()


def test_server_side_apply_on_an_adopted_release_leaves_removed_fields_behind(tmp_path):
    template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {{ toJson .Values }}"
    server = WebServer(repository(("web", "1.0.0", {"templates/a.yaml": template})))

    def warns(name, before, after, was_app=True):
        def files(upgrade, values):
            release = helm_release("a", upgrade={"serverSideApply": upgrade}, values=values)
            release["metadata"]["labels"] = (
                {"application.giantswarm.io/catalog": "c"} if was_app else {}
            )
            return cluster(helm_repository(server.url), release)

        found = Outcome(changed(tmp_path / name, files(*before), files(*after)))
        return "fields-stay" in [finding["code"] for finding in found.json["findings"]]

    one, two = {"a": "1"}, {"a": "1", "b": "2"}
    try:
        assert warns("switched", ("auto", one), ("enabled", one))
        assert warns("removed", ("enabled", two), ("enabled", one))
        assert not warns("added", ("enabled", one), ("enabled", two))
        assert not warns("never-an-app", ("auto", one), ("enabled", one), was_app=False)
    finally:
        server.stop()

"""An App and the HelmRelease that takes over from it are one release."""

from support.charts import WebServer, repository
from support.diffs import Outcome, cluster, commit, git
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

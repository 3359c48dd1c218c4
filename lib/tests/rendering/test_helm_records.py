"""snapshot against a real API server, on the records that the real Helm leaves there."""

import pytest

from krmfn import ResourceList, Results
from krmfn.core.progress import silent
from krmfn.flux.installed import installed_minor
from krmfn.giantswarm.app import GROUP
from krmfn.live import records, snapshot
from support.files import documents, objects_in, write
from support.hosts import PATH, call
from support.repositories import chart, krmfn

pytestmark = pytest.mark.xdist_group("apiserver")

TEMPLATE = """\
{{- range $kind, $field := dict "ConfigMap" "data" "Secret" "stringData" }}
---
apiVersion: v1
kind: {{ $kind }}
metadata:
  name: recorded
  labels: {{ toJson $.Values.labels }}
{{ $field }}:
  text: {{ ternary $.Values.password "swordfish" (eq $kind "Secret") }}
{{- end }}
"""


def test_a_snapshot_keeps_digests_of_both_revisions_and_no_content(api_servers, tmp_path):
    server = api_servers("crds-flux-2.6")
    server.create_namespaces(["giantswarm", "records"])
    env = {"KUBECONFIG": str(server.kubeconfig), "HOME": str(tmp_path)}
    about = {"apiVersion": "v2", "name": "recorded", "version": "1.0.0"}
    write(tmp_path, {"chart/Chart.yaml": about, "chart/templates/a.yaml": TEMPLATE})
    flux = dict.fromkeys(records.ORIGIN_LABELS, "a")
    for password, labels in (("hunter1", {}), ("hunter2", flux), ("hunter3", flux)):
        values = documents({"password": password, "labels": labels})
        arguments = "upgrade", "--install", "-n=records", "-f=-", "recorded", tmp_path / "chart"
        call("helm3", *arguments, stdin=values, env=env)
    live = chart("recorded", "recorded", namespace="records")
    live["spec"]["namespace"] = "records"
    server.kubectl("apply", "-f=-", stdin=documents(live))

    text = krmfn("snapshot", env=env).stdout
    server.kubectl("delete", "-f=-", stdin=documents(live))
    assert not any(word in text for word in ("hunter", "swordfish", "aHVudGVy", "SDRzSU"))
    taken = ResourceList(objects_in(text))
    record = records.record_of(taken.find("Chart", "recorded", "giantswarm", group=GROUP))
    assert (record.platform.number, record.flux.number) == (1, 2)
    assert record.platform.objects == record.flux.objects  # so no digest is of the password
    assert list(record.flux.objects) == ["Secret recorded", "ConfigMap recorded"]
    assert (record.changed, record.restarted) == (("Secret recorded",), ())
    cluster = snapshot.capabilities(taken)[record.cluster]
    assert cluster.kube_version.startswith("v1.")
    assert {"apps/v1", "apps/v1/Deployment"} <= set(cluster.api_versions)
    assert installed_minor(taken) == 6


def test_a_cluster_without_the_platform_is_warned_of(api_servers, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", PATH)
    monkeypatch.setenv("KUBECONFIG", str(api_servers("crds-flux-2.6").kubeconfig))
    monkeypatch.setattr(snapshot, "_EXPECTED", ("absent.example.com",))  # the server has the rest
    cluster = snapshot.Cluster(None, Results(), silent)
    assert cluster.objects("absent.example.com") == cluster.objects("optional.example.com") == []
    assert [result.code for result in cluster.results] == ["kind-not-served"]

"""Adoption is an upgrade, in which `lookup` finds what the install has made."""

import json

import httpx
import pytest

from krmfn.helm import lookups
from krmfn.live import records
from support.files import documents
from support.handovers import handover, lab_chart, snapshot
from support.helm_records import stored
from support.repositories import built, chart, thing

GUARDED, PASSWORD = lab_chart("guarded-namespace"), lab_chart("kept-password")
NOTE = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: note}\ndata: {text: %s}\n"


def effects(outcome):
    return [
        (each["object"], each["effect"], each["cause"]) for each in outcome.rendering["differences"]
    ]


def recorded(*revisions):
    """From the objects of the platform's revision, and then those of Flux's."""
    labels = {"labels": dict.fromkeys(records.ORIGIN_LABELS, "a")}
    platform, *flux = revisions
    texts = [
        documents(*platform),
        *(documents(*(o | {"metadata": o["metadata"] | labels} for o in each)) for each in flux),
    ]
    secrets = [stored(number, text) for number, text in enumerate(texts, start=1)]
    return snapshot(records.summarised(secrets, "kube-system", "c").model_dump(mode="json"))


@pytest.mark.parametrize("flux", ["2.6", "2.9"])
def test_an_object_that_adoption_deletes_blocks_until_the_app_is_named(tmp_path, flux):
    with handover(tmp_path, GUARDED) as go:
        blocked = go("--write", "--accept-in-place", flux=flux)
        assert blocked.errors == {"a": ["render-differs"]}
        assert effects(blocked) == [("Namespace a-jobs", "delete", "lookup")]
        assert (
            "delete Namespace a-jobs with everything in it"
            in blocked.said("render-differs", "a")[0]
        )
        assert go("--write", "--accept", "a", flux=flux).errors == {}
        assert go("--adopt", "--confirmed", flux=flux).rendering["result"] == "accepted"


def test_an_object_that_helm_keeps_is_a_warning(tmp_path):
    with handover(tmp_path, GUARDED, "keep: true") as go:
        outcome = go()
    assert (outcome.errors, effects(outcome)) == ({}, [("Namespace a-jobs", "keep", "lookup")])
    assert outcome.said("object-kept", "a")


def test_an_object_that_the_release_never_had_is_not_deleted(tmp_path):
    without = {"platform": {"number": 1, "objects": {"Deployment.apps a": "x"}}}
    with handover(tmp_path, GUARDED) as go:
        assert effects(go(live=[thing("v1", "Namespace", "a-jobs")])) == []
        assert effects(go(live=snapshot(without))) == []
        own = {"meta.helm.sh/release-name": "a", "meta.helm.sh/release-namespace": "kube-system"}
        assert effects(go(live=[thing("v1", "Namespace", "a-jobs", annotations=own)])) != []


def test_a_deletion_that_hangs_on_an_unseen_object_blocks_unless_the_snapshot_rules_it_out(
    tmp_path,
):
    template = '{{ if not (lookup "v1" "Secret" "other" "theirs") }}\n' + NOTE % "a" + "{{ end }}"
    with handover(tmp_path, {"templates/a.yaml": template}) as go:
        blocked = go()
        assert effects(blocked) == [("ConfigMap note", "delete", "unseen-object")]
        assert "Secret other/theirs" in blocked.said("render-differs", "a")[0]
        settled = go(live=snapshot(kinds=["Secret"]))
    assert (settled.errors, settled.rendering["result"], settled.rendering["limits"]) == (
        {},
        "proven",
        [],
    )


def test_a_password_that_the_chart_keeps_is_not_random(tmp_path):
    with handover(tmp_path, PASSWORD) as go:
        found = go(flux=None).rendering
    assert (found["result"], found["random"], found["limits"]) == ("proven", [], [])


def test_a_new_password_blocks_and_its_acceptance_lasts(tmp_path):
    with handover(tmp_path, PASSWORD, "forget: true") as go:
        blocked = go("--accept-in-place")
        assert blocked.errors == {"a": ["render-random"]}
        assert "(pods restart), Secret a data.password" in blocked.said("render-random", "a")[0]
        assert go("--write", "--accept", "a").errors == {}
        assert go("--adopt", "--confirmed").errors == {}


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("v1, kind: ConfigMap, metadata: {name: a}, data: {deployTime: X}", False),
        ("v1, kind: Service, metadata: {name: a, annotations: {nonce: X}}", False),
        ("v1, kind: ConfigMap, metadata: {name: a}, data: {DATABASE_URL: 'sql://a:X@b'}", True),
        ("v1, kind: ConfigMap, metadata: {name: a}, immutable: true, data: {time: X}", True),
        ("v1, kind: ConfigMap, metadata: {name: a, namespace: X}", True),
        ("v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: pre-upgrade}}, data: {a: X}", True),
        ("a.example/v1, kind: Thing, metadata: {name: a}, spec: {podMetadata: {nonce: X}}", True),
    ],
)  # fmt: skip
def test_a_random_value_blocks_unless_it_is_shown_to_be_harmless(tmp_path, text, blocks):
    template = "{apiVersion: " + text.replace("X", "a{{ randAlpha 9 | lower }}") + " }"
    with handover(tmp_path, {"templates/a.yaml": template}) as go:
        outcome = go()
    assert (bool(outcome.errors), len(outcome.said("render-random", "a"))) == (blocks, 1)


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ('{{ if and .Release.IsUpgrade (not $s) }}{{ fail "no password" }}{{ end }}' + NOTE % "a", "fails as an upgrade"),
        (NOTE % '{{ if $s }}{{ index $s.data "a" }}{{ else }}a{{ end }}', "reads the content of Secret other/theirs"),
        (NOTE % "{{ if $s }}a{{ else }}b{{ end }}", "what its chart makes of ConfigMap note depends on Secret other/theirs"),
    ],
)  # fmt: skip
def test_a_chart_whose_objects_hang_on_an_unseen_one_is_not_proven(tmp_path, template, said):
    asking = '{{ $s := lookup "v1" .Values.kind "other" "theirs" }}\n'
    with handover(tmp_path, {"templates/a.yaml": asking + template}, "kind: Secret") as go:
        outcome = go()
    assert outcome.rendering["result"] == "unproven"
    assert said in outcome.said("render-unproven", "a")[0]


def test_lookup_finds_the_keys_that_something_else_has_added_to_the_releases_secret(tmp_path):
    empty = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n---\n"
    guard = '{{ if not (dig "data" "token" "" (lookup "v1" "Secret" "kube-system" "a")) }}\n'
    live = thing(
        "v1", "Secret", "a", "kube-system", annotations={"copy": "hunter2"}, data={"token": ""}
    )
    with handover(tmp_path, {"templates/a.yaml": empty + guard + NOTE % "a" + "{{ end }}"}) as go:
        assert go().rendering["limits"]
        assert effects(go(live=[*snapshot(kinds=["Secret"]), live])) == [
            ("ConfigMap note", "delete", "lookup")
        ]


def test_a_given_secrets_annotations_are_not_found(tmp_path):
    text = '{{ if .Release.IsUpgrade }}{{ lookup "v1" "Secret" "other" "theirs" | toJson | quote }}{{ end }}'
    live = thing(
        "v1",
        "Secret",
        "theirs",
        "other",
        annotations={"copy": "hunter2"},
        stringData={"a": "hunter2"},
    )
    with handover(tmp_path, {"templates/a.yaml": NOTE % f"{text} "}) as go:
        said = json.dumps(go(live=[live]).json)
    assert "bWFza2Vk" in said  # the stand-in
    assert "hunter2" not in said


def test_a_chart_may_copy_what_the_api_server_has_set(tmp_path):
    address = '{{ dig "spec" "clusterIP" "null" (lookup "v1" "Service" "kube-system" "a") }}'
    service = f"apiVersion: v1\nkind: Service\nmetadata: {{name: a}}\nspec:\n  ports: [{{port: 80}}]\n  clusterIP: {address}"
    with handover(tmp_path, {"templates/s.yaml": service}) as go:
        outcome = go()
    assert (outcome.errors, effects(outcome)) == ({}, [("Service a", "default", "lookup")])


def test_a_namespace_that_is_a_hook_is_deleted_and_made_again(tmp_path):
    hook = thing("v1", "Namespace", "jobs", annotations={"helm.sh/hook": "pre-install,pre-upgrade"})
    with handover(tmp_path, {"templates/a.yaml": documents(hook)}) as go:
        assert effects(go()) == [("Namespace jobs", "delete", "hook")]


def test_lookup_sees_the_api_servers_defaults_and_without_one_nothing_is_proven(tmp_path):
    service = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {ports: [{port: 80}]}\n"
    text = '{{ dig "spec" "sessionAffinity" "unset" (lookup "v1" "Service" "kube-system" "a") }}'
    with handover(tmp_path, {"templates/s.yaml": service, "templates/a.yaml": NOTE % text}) as go:
        (found,) = go().rendering["differences"]
        without = go("--no-server")
    assert (found["old"], found["new"]) == ("unset", "None")
    assert without.rendering["result"] == "unproven"
    assert "Service kube-system/a to make ConfigMap note" in without.said("render-unproven", "a")[0]
    assert without.said("server-unasked")


def test_a_secret_that_lookup_finds_is_never_shown(tmp_path):
    secret = (
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {key: {{ .Values.key }}}\n"
    )
    text = '{{ dig "data" "key" "" (lookup "v1" "Secret" "kube-system" "a") | b64dec | quote }}'
    by_name = '{{ $_ := lookup "v1" "ConfigMap" "kube-system" .Values.key }}'
    files = {"templates/s.yaml": by_name + secret, "templates/a.yaml": NOTE % text}
    with handover(tmp_path, files, secret="key: hunter2") as go:
        outcome = go("--report", tmp_path / "review.html")
    assert effects(outcome) == [("ConfigMap note", "update", "lookup")]
    assert "hunter2" not in json.dumps(outcome.json) + (tmp_path / "review.html").read_text()


def test_only_helm_can_read_what_lookup_finds():
    cluster = lookups.Cluster("1.34.0", [], ["Secret"], lambda _: [{"kind": "Secret"}])
    with lookups.served(cluster) as kubeconfig:
        url, path = kubeconfig["clusters"][0]["cluster"]["server"], "/api/v1/lookup-Secret/a"
        other = url[:-64] + "0" * 64
        assert [httpx.get(each + path, trust_env=False).status_code for each in (url, other)] == [
            200,
            404,
        ]


def test_finish_tells_a_deletion_from_an_object_that_was_kept(tmp_path):
    note, keep = thing("v1", "ConfigMap", "note"), {"helm.sh/resource-policy": "keep"}
    with handover(tmp_path, GUARDED) as go:
        go("--write", "--no-render")
        go("--adopt", "--no-render", "--confirmed")

        def finish(annotations):
            live = recorded(
                [note, thing("v1", "Namespace", "jobs", annotations=annotations)], [note]
            )
            return go("--finish", "--no-render", "--confirmed", "--accept-in-place", live=live)

        (said,) = finish(None).said("adoption-differs", "a")
        kept = finish(keep)
    assert said.startswith("adoption (revision 2) deleted Namespace jobs with everything in it.")
    assert (kept.errors, len(kept.said("object-kept", "a"))) == ({}, 1)
    assert ("App", "a") not in built(go.apps)


def test_a_chart_finds_the_charts_of_its_own_cluster_alone(tmp_path):
    charts = 'lookup "application.giantswarm.io/v1alpha1" "Chart" "" "" | dig "items" list'
    template = NOTE % ("r{{ .Release.Revision }}-{{ len (" + charts + ") }}")
    elsewhere = chart("b", "b") | {records.FIELD: {"cluster": "other"}}
    with handover(tmp_path, {"templates/a.yaml": template}) as go:
        found = go(live=[*snapshot(), elsewhere]).rendering
    assert [(each["old"], each["new"]) for each in found["differences"]] == [("r1-1", "r2-1")]

"""What reaches kustomize, and what gets out of it: through its messages or through the cache."""

import base64
import os
import subprocess
from random import Random

import pytest

from krmfn.core import cache, programs
from krmfn.helm.values.layers import Effective, Layer
from krmfn.helm.values.objects import why_unreadable
from krmfn.helm.values.origins import explained
from krmfn.kube.secrets import masked
from krmfn.repo.model import Repository
from krmfn.repo.secret_stand_ins import with_stand_ins
from krmfn.repo.settings import Settings
from support.files import contents, documents, write
from support.layouts import TEXTS, random_root
from support.repositories import config_map, krmfn, thing

CANARY = "CANARY7q"
SECRET = thing("v1", "Secret", "s", stringData={"password": CANARY})
LOCAL = {"config.kubernetes.io/local-config": "true"}


@pytest.fixture
def cached(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return lambda: [file for file in folder.rglob("*") if file.is_file()]


def patched(operation):
    patch = {"target": {"kind": "Secret"}, "patch": f"- {operation}\n"}
    return {"kustomization.yaml": {"resources": ["s.yaml"], "patches": [patch]}, "s.yaml": SECRET}


def generated(**generator):
    return {"kustomization.yaml": {"secretGenerator": [{"name": "s"} | generator]}}


def plugin(**generator):
    return thing("builtin", "SecretGenerator", "s", **generator)


def split(path):
    source = {"kind": "Secret", "fieldPath": path, "options": {"delimiter": "-", "index": 5}}
    return {"source": source, "targets": [{"select": {"kind": "Secret"}, "fieldPaths": ["type"]}]}


def written(text):
    return {"kustomization.yaml": {"resources": ["s.yaml"]}, "s.yaml": text}


@pytest.mark.parametrize(
    "files",
    [
        written(f"apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData: {{a: *{CANARY}}}\n"),
        written(f"apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData: {{a: !!int {CANARY}}}\n"),
        written(f"apiVersion: v1\nkind: Secret\nstringData: {{a: 'x] {CANARY}'}}\n"),
        generated(literals=[CANARY]),
        generated(literals=[f"a={CANARY}", f"a={CANARY}"]),
        generated(envs=["a.env"], behavior="merge") | {"a.env": f"A={CANARY}\n"},
        patched(f"{{op: test, path: /stringData/password, value: other{CANARY}}}\n- [{CANARY}]"),
        patched(f"{{op: add, path: /stringData/a/b/c, value: {CANARY}}}"),
        {"kustomization.yaml": {"generators": [documents(plugin(literals=[CANARY]))]}},
        {"kustomization.yaml": {"resources": [f"me:{CANARY}@127.0.0.1/a/b"]}},
        {"kustomization.yaml": generated(literals=[f"a={CANARY}"])["kustomization.yaml"] | {"replacements": [split("data.a")]}},
    ],
)  # fmt: skip
def test_a_failing_build_quotes_no_secret(tmp_path, files):
    done = krmfn("build", write(tmp_path, files), "--format=json")
    assert "[build-failed]" in done.stderr
    for form in (CANARY, base64.b64encode(CANARY.encode()).decode()[:8], "67 65 78 65"):
        assert form not in done.output


def with_patch(target, patch, field="patches"):
    return {"kustomization.yaml": {field: [{"target": target, "patch": documents(patch)}]}}


def added(path):
    return f"- {{op: add, path: {path}, value: {CANARY}}}\n"


@pytest.mark.parametrize(
    "files",
    [
        written(SECRET),
        written(thing("v1", "Secret", "s", data={"a": CANARY})),
        written(thing("v1", "List", "", items=[SECRET])),
        written(documents(SECRET, "a: 1\na: 2\n")),
        generated(files=["a"]) | {"a": CANARY},
        generated(envs=["a.env"]) | {"a.env": f"A={CANARY}"},
        {"kustomization.yaml": {"generators": ["g/g.yaml"]}, "g/g.yaml": plugin(files=["a"]), "a": CANARY},
        {"kustomization.yaml": {"transformers": [documents(thing("builtin", "PatchTransformer", "p", patch=documents(SECRET)))]}},
        {"kustomization.yaml": {"patchesStrategicMerge": [documents(SECRET)]}},
        {"kustomization.yaml": {"patches": [{"target": {"kind": "Secret"}, "path": "p"}]}, "p": added("/data/a")},
        with_patch({"kind": "Secret"}, added("/data/a"), "patchesJson6902"),
        with_patch({"name": "s"}, added("/stringData/a")),
        with_patch({"kind": "Secret"}, thing("v1", "Any", "s", data={"a": CANARY})),
        with_patch(None, SECRET),
    ],
)  # fmt: skip
def test_a_secret_gets_a_stand_in_wherever_it_is_written(tmp_path, files):
    (build,) = Repository(write(tmp_path, files)).builds
    assert CANARY.encode() in b"".join(build.recipe.files.values())
    assert CANARY.encode() not in b"".join(with_stand_ins(build.recipe).files.values())


def test_a_cause_that_is_not_in_a_secret_is_shown_whole(tmp_path):
    patch = {"patch": documents(config_map("absent"))}
    files = {"kustomization.yaml": {"resources": ["s.yaml"], "patches": [patch]}, "s.yaml": SECRET}
    (build,) = Repository(write(tmp_path, files)).builds
    assert build.error.startswith("kustomize: no resource matches strategic merge patch")
    assert "absent.org-acme" in build.error


def test_a_remote_bases_login_and_objects_stay_out_of_its_error(tmp_path, monkeypatch):
    url = f"https://me:it's{CANARY}@127.0.0.1/a.git"
    said = f"Error: {url} and HTTPS://me:{CANARY}@127.0.0.1/b: bad [{CANARY}]"
    failed = subprocess.CompletedProcess([], 1, b"", said.encode())
    monkeypatch.setattr(programs, "kustomize", lambda _: failed)
    (build,) = Repository(write(tmp_path, {"kustomization.yaml": {"resources": [url]}})).builds
    assert "https://127.0.0.1/a.git" in build.error
    assert CANARY not in build.error


def test_a_remote_bases_secret_is_not_cached(tmp_path, monkeypatch, cached):
    url = f"https://127.0.0.1/a.git?ref={'a' * 40}"
    write(tmp_path, {"kustomization.yaml": {"resources": [url]}})
    for secret in (SECRET, thing("v1", "Secret", "s", data={"a": "YQ=="})):
        done = subprocess.CompletedProcess([], 0, documents(secret).encode(), b"")
        monkeypatch.setattr(programs, "kustomize", lambda _, done=done: done)
        assert Repository(tmp_path).builds[0].items
    assert cached() == []


@pytest.mark.parametrize(
    "note", ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"]
)
def test_a_masked_secret_keeps_only_its_keys(note):
    secret = thing("v1", "Secret", "s", None, None, {note: CANARY, "a": "b"}, sops={"mac": CANARY})
    assert masked(secret | {"data": {"a": CANARY}, "stringData": CANARY}) == thing(
        "v1", "Secret", "s", None, None, {"a": "b"}, data={"a": "***"}, stringData="***"
    )


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 10)
)


@pytest.mark.parametrize(
    "files",
    [
        written(f"kind: X\n{BOMB}"),
        {"kustomization.yaml": BOMB},
        {"kustomization.yaml": {"patches": [{"patch": BOMB}]}},
        {"kustomization.yaml": {"transformers": [BOMB]}},
        {"kustomization.yaml": {"replacements": [{"path": "r.yaml"}]}, "r.yaml": BOMB},
    ],
)
def test_a_file_past_the_alias_limit_never_reaches_kustomize(tmp_path, files, monkeypatch):
    monkeypatch.delattr(programs, "kustomize")
    assert Repository(write(tmp_path, files)).builds[0].fault.code == "limit-exceeded"


def test_a_file_that_sops_encrypted_stays_sealed_behind_a_generator(tmp_path):
    text = "a: ENC[AES256_GCM,data:AA==]\nsops:\n  mac: ENC[AES256_GCM,data:AA==]\n"
    generators = [
        {"name": "file", "files": ["values=a.yaml"]},
        {"name": "env", "envs": ["a.env"]},
        {"name": "plain", "literals": ["a=b"]},
    ]
    write(tmp_path, {
        "kustomization.yaml": {"secretGenerator": generators},
        "a.yaml": text,
        "a.env": "A=ENC[AES256_GCM,data:AA==]\nsops_mac=ENC[AES256_GCM,data:AA==]\n",
    })  # fmt: skip
    found = {
        item.name.partition("-")[0]: why_unreadable(item)
        for item in Repository(tmp_path).builds[0].items
    }
    assert found == {"file": "encrypted", "env": "encrypted", "plain": None}


COPY = {
    "source": {"kind": "Secret", "fieldPath": "stringData.password"},
    "targets": [{"select": {"kind": "ConfigMap"}, "fieldPaths": ["data.values"]}],
}


@pytest.mark.parametrize(
    "files",
    [
        written(SECRET),
        generated(literals=[f"a={CANARY}"]),
        {
            "kustomization.yaml": {"resources": ["s.yaml"], "replacements": [COPY]},
            "s.yaml": documents(SECRET | {"metadata": {"name": "s", "annotations": LOCAL}}, config_map("a")),
        },
        {
            "kustomization.yaml": {
                "resources": ["s.yaml"],
                "patches": [{"target": {"name": "s"}, "patch": f"- {{op: add, path: /stringData, value: {{a: {CANARY}}}}}\n"}],
            },
            "s.yaml": thing("v1", "Secret", "s"),
        },
    ],
)  # fmt: skip
def test_a_build_with_a_secrets_value_is_not_cached(tmp_path, files, cached):
    assert Repository(write(tmp_path, files)).builds[0].items
    assert cached() == []


def test_warm_and_cold_builds_agree_whichever_file_is_edited(tmp_path, cached, monkeypatch):
    random = Random(19)
    files, declaration = random_root(random, "r")
    declaration["spec"]["components"] = ["../" * declaration["spec"]["path"].count("/") + "r/part"]
    write(tmp_path, files | {"flux/all.yaml": declaration})
    seen = set()
    for number in range(10):
        texts = contents(tmp_path)
        choices = [(f, t) for f in texts for t in (*TEXTS[:4], "Shop-7", "web") if t in texts[f]]
        file, text = random.choice(choices)
        write(tmp_path, {file: texts[file].replace(text, f"{text}{number}", 1)})
        warm = krmfn("build", tmp_path).output
        empty = {"XDG_CACHE_HOME": str(tmp_path.parent / f"{tmp_path.name}-cold-{number}")}
        assert warm == krmfn("build", tmp_path, env=empty).output, file
        seen.add(warm)
    assert len(seen) > 3
    monkeypatch.delattr(programs, "kustomize")
    assert krmfn("build", tmp_path).output == warm


def test_another_kustomize_or_a_damaged_entry_is_a_miss(tmp_path, cached, monkeypatch):
    write(tmp_path, written(config_map("a")))
    expected = krmfn("build", tmp_path).stdout
    (entry,) = cached()
    entry.write_bytes(entry.read_bytes().replace(b"replicas", b"replicaz"))
    assert krmfn("build", tmp_path).stdout == expected
    monkeypatch.setattr(programs, "kustomize_version", lambda: b"v99")
    krmfn("build", tmp_path)
    assert len(cached()) == 2


@pytest.mark.parametrize(("query", "is_kept"), [("?ref=main", False), (f"?ref={'a' * 40}", True)])
def test_a_remote_base_is_cached_only_if_pinned_and_is_not_fetched_offline(
    tmp_path, query, is_kept
):
    write(tmp_path, {"kustomization.yaml": {"resources": [f"http://127.0.0.1:9/a.git//b{query}"]}})
    (build,) = Repository(tmp_path, Settings(offline=True)).builds
    assert (build.recipe.is_pinned, build.fault.code) == (is_kept, "offline")


def test_the_cache_drops_what_was_used_longest_ago(cached, monkeypatch):
    for age, key in enumerate("abc"):
        cache.store("kind", key, b"x" * 100)
        os.utime(next(file for file in cached() if file.name == key), (age, age))
    assert cache.load("kind", "a") == b"x" * 100
    monkeypatch.setattr(cache, "MAX_BYTES", 300)
    cache._trim_once.cache_clear()  # as in the next run
    cache.store("kind", "d", b"")
    assert sorted(file.name for file in cached()) == ["a", "c", "d"]


def test_a_syntax_error_is_told_in_our_words_and_at_its_line(tmp_path):
    (build,) = Repository(write(tmp_path, written(f"kind: Secret\na: *{CANARY}\n"))).builds
    assert (build.fault.line, "kustomize" in build.error) == (2, False)


def test_a_list_that_a_secret_has_written_into_is_masked_by_default():
    hidden = Layer("Secret", "shop", "s", "valuesFrom[0]", values={"a": [CANARY]})
    plain = Layer("ConfigMap", "shop", "c", "valuesFrom[1]", values={"a": [None, "b"]})
    (leaf,) = explained(Effective({"a": [CANARY, "b"]}, (hidden, plain)))
    assert (leaf.layer, leaf.value) == (plain, "***")

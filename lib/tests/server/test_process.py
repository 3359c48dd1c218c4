"""The local API server is private, calls nobody, starts only if needed, and ends with krmfn."""

import json
import os
import signal
import socket
import ssl
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from krmfn.kube.server.process import Programs, ServerProcess
from krmfn.yaml import copied
from support.common_kinds import DISKS
from support.diffs import Outcome, changed
from support.files import write
from support.hosts import PATH, call, program
from support.one_cluster import Checked, chart, files, release, workload
from support.repositories import thing


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def running_in(folder):
    """The IDs of the processes whose working folder is, or was, below this one."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [process.name] if str(folder) in os.readlink(process / "cwd") else []
    return found


def assets(folder, **scripts):
    """A folder for KUBEBUILDER_ASSETS, whose programs run these lines first."""
    for name in ("kube-apiserver", "etcd"):
        text = f'#!/bin/sh\n{scripts.get(name.replace("-", "_"), "")}\nexec {program(name)} "$@"\n'
        (write(folder, {name: text}) / name).chmod(0o755)
    return {"KUBEBUILDER_ASSETS": str(folder)}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_no_server_outlives_krmfn(tmp_path, how):
    folder, scratch = (
        write(tmp_path / "repo", files(workload())),
        write(tmp_path / "tmp", {"a": ""}),
    )
    env = os.environ | {"PATH": PATH, "TMPDIR": str(scratch), "XDG_CACHE_HOME": str(tmp_path / "c")}
    command = [program("krmfn"), "check", folder, "--offline"]
    with subprocess.Popen(command, env=env, start_new_session=True) as check:
        eventually(lambda: any(scratch.glob("*/apiserver.crt")))
        assert len(running_in(scratch)) >= 2
        os.killpg(check.pid, how)
    eventually(lambda: not running_in(scratch) and not any(scratch.glob("krmfn-*")))


def test_only_its_own_user_reaches_it(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with ServerProcess(Programs(program("kube-apiserver"), program("etcd"))) as server:
        (folder,) = tmp_path.iterdir()
        assert folder.stat().st_mode & 0o777 == 0o700
        descriptors = (fd for pid in running_in(folder) for fd in Path(f"/proc/{pid}/fd").iterdir())
        own = {os.readlink(fd) for fd in descriptors if fd.exists()}
        tables = (Path(f"/proc/net/{name}") for name in ("tcp", "tcp6"))
        rows = (row.split() for t in tables if t.exists() for row in t.read_text().splitlines())
        (address,) = (row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own)
        host, port = address.split(":")
        assert host == "0100007F"
        trust = ssl.create_default_context(cafile=folder / "apiserver.crt")
        url = f"https://127.0.0.1:{int(port, 16)}/version"
        assert httpx.get(url, verify=trust, trust_env=False).status_code == 401
        assert server.request("GET", "/version").is_ok
    assert not any(tmp_path.iterdir())


def test_a_connection_that_was_closed_while_idle_is_opened_again():
    with ServerProcess(Programs(program("kube-apiserver"), program("etcd"))) as server:
        (idle,) = server._idle
        socket.socket.shutdown(idle.sock, socket.SHUT_RDWR)
        assert server.request("GET", "/version").is_ok


def callers(port, edition):
    """Objects that would make a cluster's API server call this port, and some that set that off."""
    client = {"url": f"https://127.0.0.1:{port}/"}
    rule = dict.fromkeys(("apiGroups", "apiVersions", "resources", "operations"), ("*",))
    hook = {"name": "a.b.example", "clientConfig": client, "rules": [rule], "sideEffects": "None"}
    hook |= {"admissionReviewVersions": ["v1"], "timeoutSeconds": edition}
    for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"):
        yield copied(thing("admissionregistration.k8s.io/v1", kind, "a", webhooks=[hook]))
    yield thing(
        "v1",
        "Service",
        "api",
        "shop",
        spec={"type": "ExternalName", "externalName": "localhost", "ports": [{"port": edition}]},
    )
    service = {"name": "api", "namespace": "shop", "port": port}
    spec = {
        "group": "b.example",
        "version": "v1",
        "service": service,
        "insecureSkipTLSVerify": True,
    }
    spec |= {"groupPriorityMinimum": 100, "versionPriority": edition}
    yield thing("apiregistration.k8s.io/v1", "APIService", "v1.b.example", spec=spec)
    crd = copied(DISKS)
    crd["spec"]["versions"].append(
        copied(crd["spec"]["versions"][0]) | {"name": "v2", "storage": False}
    )
    webhook = {"clientConfig": client, "conversionReviewVersions": ["v1"]}
    crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    crd["spec"]["names"]["shortNames"] = [f"d{edition}"]
    yield crd
    yield thing("storage.example/v2", "Disk", "a", "shop", spec={"zone": "a", "size": edition})
    yield workload(spec=f"replicas: {edition},")


def test_no_webhook_or_api_service_gets_a_call(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(1)
        sides = [files(*callers(listener.getsockname()[1], edition)) for edition in (1, 2)]
        found = Outcome(changed(tmp_path, *sides), "--offline")
        assert (len(found.changes), found.codes, found.effects) == (7, [], {})
        checked = Checked(tmp_path, {}, "--strict")
        assert (checked.codes, checked.json["leftOut"]) == ([], {})
        with pytest.raises(TimeoutError):
            listener.accept()


def test_no_value_of_a_secret_is_sent(tmp_path, monkeypatch):
    def repository(word):
        template = workload(
            "args: ['{{ b64enc .Values.word }}', '{{ .Values.word }}']", name="made"
        )
        taken = [{"kind": "Secret", "name": "words", "valuesKey": "WORD", "targetPath": "word"}]
        objects = (
            thing("v1", "Secret", "words", "shop", stringData={"WORD": word}),
            workload("args: ['${WORD}', 'https://ada:" + word + "@a.example']"),
            release("web", valuesFrom=taken),
        )
        words = {
            "prod/words.yaml": thing("v1", "Secret", "words", "default", stringData={"WORD": word})
        }
        post_build = {"substituteFrom": [{"kind": "Secret", "name": "words"}]}
        return (
            files(*objects, postBuild=post_build)
            | words
            | chart("web", {"templates/a.yaml": template})
        )

    sent, request = [], ServerProcess.request

    def recorded(server, method, path, body=None, **headers):
        sent.append(json.dumps([path, body]))
        return request(server, method, path, body, **headers)

    monkeypatch.setattr(ServerProcess, "request", recorded)
    found = Outcome(
        changed(tmp_path, repository("hunterone"), repository("huntertwo")), "--offline"
    )
    assert found.effects == {"Deployment/web": ["restart"], "Deployment/made": ["restart"]}
    assert Checked(tmp_path, {}).codes == []
    assert any("deployments/made" in text for text in sent)
    assert [text for text in sent if "hunter" in text or "aHVudGVy" in text] == []


def test_it_starts_once_and_only_for_a_question_that_the_cache_cannot_answer(tmp_path):
    starts = tmp_path / "starts"
    env = assets(tmp_path / "assets", etcd=f"echo >> {starts}") | {
        "XDG_CACHE_HOME": str(tmp_path / "c")
    }
    folder = write(tmp_path / "repo", files(workload("imagePullPolicy: always")))
    first, second = (
        call("krmfn", "check", folder, "--offline", env=env, check=False) for _ in "ab"
    )
    assert (second.stdout, starts.read_text()) == (first.stdout, "\n")
    assert "[invalid-object]" in second.stdout


@pytest.mark.parametrize(
    ("flags", "words"), [((), "run: krmfn install"), (("--no-server",), "--no-server is set")]
)
def test_without_it_check_says_what_is_left_open(tmp_path, flags, words):
    env = {} if flags else {"KUBEBUILDER_ASSETS": str(tmp_path)}
    found = Checked(tmp_path, files(workload("imagePullPolicy: always")), *flags, env=env)
    assert (found.codes, found.json["leftOut"]) == ([], {"built-in object's fields": 2})
    assert words in found.json["apiServer"]["note"]


def test_a_server_that_does_not_start_is_a_gap(tmp_path):
    env = assets(tmp_path / "assets", etcd="echo 'no space left' >&2; exit 1")
    folder = write(tmp_path / "repo", files(workload()))
    env |= {"XDG_CACHE_HOME": str(tmp_path / "c")}
    done = call("krmfn", "check", folder, "--offline", "--strict", env=env, check=False)
    assert done.returncode == 1
    assert "etcd does not start: no space left [server-failed]" in done.stdout

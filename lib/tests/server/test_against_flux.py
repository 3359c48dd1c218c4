"""check and diff against `flux diff kustomization` on an API server that krmfn did not start."""

import json
import os
import re
import shutil
from random import Random

import pytest

from krmfn.flux.kustomization import OWNER_NAME, OWNER_NAMESPACE
from krmfn.kube.manifests import with_metadata
from support.common_kinds import BODIES, DISKS, damaged, edited, valid
from support.diffs import Outcome, changed
from support.files import documents, objects_in, write
from support.hosts import call
from support.repositories import flux, krmfn, thing

SEEDS = range(int(os.environ.get("KRMFN_SEEDS", 2)))
EACH_KIND = 5
APPS = ("kustomization", "apps", "-n=default", "--path=apps", "--kustomization-file=prod/flux.yaml")
WITH_PODS = ("Deployment", "DaemonSet", "StatefulSet")


@pytest.fixture
def real(api_server, tmp_path):
    own = call("flux", "install", "--export", "--components=source-controller,kustomize-controller")
    (crd,) = (i for i in objects_in(own.stdout) if i.name.startswith("kustomizations."))
    api_server.install_crds(write(tmp_path / "crds", {"a.yaml": documents(DISKS, crd.value)}))
    grows = thing("storage.k8s.io/v1", "StorageClass", "fast", provisioner="a.example/disk")
    existing = documents(grows | {"allowVolumeExpansion": True}, flux("apps", "apps"))
    api_server.kubectl("apply", "-f=-", stdin=existing)
    return api_server


def samples(namespace):
    kinds = [kind for kind in BODIES for _ in range(EACH_KIND)]
    return [valid(*kind, f"o{number}x", namespace) for number, kind in enumerate(kinds)]


def files(objects):
    own = {f"apps/{each['metadata']['name']}.yaml": each for each in objects}
    return own | {"prod/flux.yaml": flux("apps", "apps"), "prod/disks.yaml": DISKS}


def buildable(objects, originals, folder):
    """Undoes each edit that Flux cannot build, since that would hide all the others."""
    write(folder, files(objects))
    while (done := call("flux", "build", *APPS, "--dry-run", cwd=folder, check=False)).returncode:
        # kustomize panics on some subjects of a RoleBinding, and then names no object.
        bindings = [n for n, each in enumerate(objects) if each["kind"] == "RoleBinding"]
        numbers = [int(n) for n in re.findall(r"o(\d+)x", done.stderr)] or bindings
        assert any(objects[n] != originals[n] for n in numbers), done.stderr
        for number in numbers:
            objects[number] = originals[number]
        write(folder, files(objects))
    return objects


def flux_diff(server, folder):
    """The names of the objects that Flux is refused, and of those whose pod template changes."""
    command = ("flux", "diff", *APPS, "--progress-bar=false", f"--kubeconfig={server.kubeconfig}")
    copy = shutil.copytree(folder, folder.with_name("for-flux"))
    said = call(*command, cwd=copy, check=False).stderr
    refused = set(re.findall(r"/(o\d+x) (?:dry-run failed|immutable field)", said))
    for name in refused:  # it may print no differences while there is a refusal
        (copy / f"apps/{name}.yaml").unlink()
    done = call(*command, cwd=copy, check=False)
    assert done.returncode == 1, done.stderr
    blocks = re.findall(r"► \S+/(o\d+x) drifted\n(.*?)(?=►|\Z)", done.stdout, re.S)
    return refused, {name for name, text in blocks if re.search(r"^spec\.template", text, re.M)}


def shown(objects, names):
    return "\n".join(json.dumps(each) for each in objects if each["metadata"]["name"] in names)


@pytest.mark.parametrize("seed", SEEDS)
def test_check_refuses_what_flux_is_refused(real, tmp_path, seed):
    real.create_namespaces([namespace := f"created-{seed}"])
    random, originals = Random(seed), samples(namespace)
    objects = buildable([damaged(each, random) for each in originals], originals, tmp_path / "try")
    folder = write(tmp_path / "repo", files(objects))
    refused, _ = flux_diff(real, folder)

    findings = json.loads(krmfn("check", folder, "--offline", "--format=json").stdout)["findings"]
    # An object with nothing but metadata is only a warning, since it may patch one that exists.
    errors = [f for f in findings if f["severity"] == "error" or "if it patches" in f["message"]]
    errors = [each for each in errors if each["code"] != "reference-missing"]
    found = {each["object"].rpartition("/")[2] for each in errors}
    assert found == refused, shown(objects, found ^ refused)
    assert 10 < len(refused) < len(objects) - 10
    assert all(each["line"] and each["field"] for each in errors)


@pytest.mark.parametrize("seed", SEEDS)
def test_diff_gives_the_effects_that_flux_sees(real, tmp_path, seed):
    real.create_namespaces([namespace := f"updated-{seed}"])
    random, before = Random(seed), samples(namespace)
    after = [(damaged if random.random() < 0.2 else edited)(each, random) for each in before]
    after = buildable(after, before, tmp_path / "try")
    owner = {OWNER_NAME: "apps", OWNER_NAMESPACE: "default"}
    applied = documents(*(with_metadata(each, "labels", owner) for each in before))
    real.kubectl(
        "apply", "--server-side", "--field-manager=kustomize-controller", "-f=-", stdin=applied
    )
    claims = [
        each["metadata"]["name"] for each in before if each["kind"] == "PersistentVolumeClaim"
    ]
    bound = json.dumps({"status": {"phase": "Bound", "capacity": {"storage": "1Gi"}}})
    real.kubectl("patch", "pvc", *claims, f"-n={namespace}", "--subresource=status", f"-p={bound}")
    folder = changed(tmp_path / "repo", files(before), files(after))
    refused, restarted = flux_diff(real, folder)

    found = Outcome(folder, "--offline")

    def having(effect):
        return {name.partition("/")[2] for name, each in found.effects.items() if effect in each}

    assert having("immutable-field") == refused, shown(after, having("immutable-field") ^ refused)
    restarted &= {each["metadata"]["name"] for each in after if each["kind"] in WITH_PODS}
    assert having("restart") == restarted, shown(after, having("restart") ^ restarted)
    assert len(refused) > 5
    assert found.json["complete"]

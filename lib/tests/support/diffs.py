"""A git checkout with changes, and running `krmfn diff` on it."""

import json
import shutil

from support.files import documents, write
from support.hosts import call
from support.repositories import flux, krmfn, thing

SWITCH = "kustomize.toolkit.fluxcd.io/"


def git(folder, *arguments):
    settings = ("-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false")
    return call("git", "-C", folder, *settings, *arguments).stdout


def commit(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "state")
    return folder


def changed(folder, before, after):
    """A checkout with the first files committed, and the second in its working tree."""
    commit(write(folder, before))
    for path in folder.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    # git takes each rewritten file for changed until this, and diff would then reuse no build.
    git(write(folder, after), "status")
    return folder


def cluster(*objects, **spec):
    """The files of a cluster with one Flux Kustomization, which applies the objects."""
    return {"prod/flux.yaml": flux("apps", "apps", **spec), "apps/all.yaml": documents(*objects)}


def note(name, text="a", namespace="default", **metadata):
    return thing("v1", "ConfigMap", name, namespace, data={"text": text}, **metadata)


def deployment(name, image="web:1", selector="web", kind="Deployment", annotations=None, **spec):
    pods = {"metadata": {"labels": {"app": selector}}}
    pods["spec"] = {"containers": [{"name": "web", "image": image}]}
    spec |= {"selector": {"matchLabels": {"app": selector}}, "template": pods}
    return thing("apps/v1", kind, name, "default", annotations=annotations, spec=spec)


def helm_repository(url):
    spec = {"interval": "1m", "url": url}
    return thing("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", "default", spec=spec)


def helm_release(name, chart="web", version="1.0.0", annotations=None, source=None, **spec):
    source = source or {"kind": "HelmRepository", "name": "charts"}
    spec |= {"chart": {"spec": {"chart": chart, "version": version, "sourceRef": source}}}
    api = "helm.toolkit.fluxcd.io/v2"
    return thing(api, "HelmRelease", name, "default", None, annotations, spec=spec)


class Outcome:
    def __init__(self, folder, *arguments):
        done = krmfn("diff", folder, "--base=HEAD", "--format=json", *arguments)
        assert done.stdout, done.stderr
        self.exit_code = done.exit_code
        self.json = json.loads(done.stdout)
        self.changes = {f"{c['kind']}/{c['name']}": c for c in self.json["changes"]}
        self.effects = {name: c["effects"] for name, c in self.changes.items() if c["effects"]}
        self.codes = [finding["code"] for finding in self.json["findings"]]

    def of(self, release):
        """The effects on a release's own object and on those that its chart makes."""
        found = (c for c in self.json["changes"] if c["release"] == release and c["effects"])
        return {c["kind"]: c["effects"] for c in found}

    def said(self, name):
        change = self.changes[name]
        return " ".join([*change["causes"].values(), *change["notes"]])

    def fields(self, name):
        return {d["field"]: (d["old"], d["new"]) for d in self.changes[name]["differences"]}

    def findings(self, name):
        about = (f for f in self.json["findings"] if (f["object"] or "").endswith(f"/{name}"))
        return {finding["code"]: finding["severity"] for finding in about}

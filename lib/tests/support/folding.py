"""Small fleets that have been through stage 3, and folding them under kustomize's own eye."""

from krmfn.yaml import dump, load
from support.files import contents, documents, write
from support.repositories import APPS, app, built, flux, migrate

COMPONENT = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
VERSION = "spec.chart.spec.version"


def shared_app(name="dns", **spec):
    return app(name, cluster="${id}", **spec)


def merge_patch(name="${id}-dns", **spec):
    metadata = {"name": name, "namespace": "org-acme"}
    return {"apiVersion": APPS, "kind": "App", "metadata": metadata, "spec": spec}


def json_patch(path, value, op="replace", **target):
    return {
        "target": {"kind": "App"} | target,
        "patch": dump([{"op": op, "path": path, "value": value}]),
    }


def fleet(folder, files=None, apps=None, **overlays):
    """A base, and for each keyword a cluster with that in its kustomization."""
    usual = {
        "base/kustomization.yaml": {"resources": ["app.yaml"]},
        "base/app.yaml": documents(*(apps or [shared_app()])),
        "flux/roots.yaml": documents(*(flux(n, f"./clusters/{n}", {"id": n}) for n in overlays)),
    }
    for name, overlay in overlays.items():
        usual[f"clusters/{name}/kustomization.yaml"] = {"resources": ["../../base"]} | overlay
    return write(folder / "repository", usual | (files or {}))


def options(repository, **spec):
    config = {"apiVersion": "krmfn.dev/v1alpha1", "kind": "AppToHelmRelease", "spec": spec}
    return "--config", write(repository.parent, {"config.yaml": config}) / "config.yaml"


def finished(repository, *arguments, source="helm", **spec):
    """--fresh leaves the files that the three stages would, in a third of the time."""
    outcome = migrate(
        repository, "--fresh", *options(repository, source=source, **spec), *arguments
    )
    assert (outcome.exit_code, outcome.errors) == (0, {}), outcome.json
    return repository


def deployed(repository):
    return {
        folder.name: {key: item.value for key, item in built(folder).items()}
        for folder in sorted((repository / "clusters").iterdir())
        if (folder / "kustomization.yaml").exists()
    }


def fold(repository, *arguments, refused=0):
    """Every cluster must build what it did."""
    before = deployed(repository)
    outcome = migrate(repository, "--fold", *arguments)
    assert len(outcome.said("fold-refused")) == refused, outcome.said("fold-refused")
    assert outcome.exit_code == (1 if refused else 0)
    assert deployed(repository) == before
    return outcome


def leftovers(repository):
    """The files that still speak of Apps, or that an earlier stage wrote."""
    files = contents(repository).items()
    return [name for name, text in files if "kind: App" in text or "helmreleases/" in name]


def read(repository, name):
    return load((repository / name).read_text())


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))

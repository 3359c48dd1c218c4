"""Writing and reading the packages that tests hand to hosts."""

from krmfn.core.stream import read_stream
from krmfn.yaml import dump


def documents(*objects):
    """A YAML stream of objects, each a dict or text."""
    return "---\n".join(item if isinstance(item, str) else dump(item) for item in objects)


def resource_list(*objects, config=None):
    envelope = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList"}
    return dump(
        envelope | {"items": list(objects)} | ({"functionConfig": config} if config else {})
    )


def objects_in(text):
    return read_stream(text).items


def write(folder, files):
    """Write `{relative path: text or dict}`, and return the folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(documents(content))
    return folder


def contents(folder):
    """Every file's text by its relative path, to compare before and after."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def kptfile(*mutators, validators=(), name="package"):
    """Each step is a function's name, or a whole pipeline entry."""

    def steps(entries):
        return [{"exec": entry} if isinstance(entry, str) else entry for entry in entries]

    pipeline = {"mutators": steps(mutators), "validators": steps(validators)}
    return {
        "apiVersion": "kpt.dev/v1",
        "kind": "Kptfile",
        "metadata": {"name": name, "annotations": {"config.kubernetes.io/local-config": "true"}},
        "pipeline": {stage: entries for stage, entries in pipeline.items() if entries},
    }


def kustomize_plugin(function, kind, spec):
    """A config that makes kustomize run a function."""
    annotations = {"config.kubernetes.io/function": f"exec:\n  path: {function}\n"}
    metadata = {"name": function, "annotations": annotations}
    return {"apiVersion": "krmfn.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}

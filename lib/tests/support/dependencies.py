"""Short ways to write the objects that the dependency tests use."""

LOCAL = {"config.kubernetes.io/local-config": "true"}


def obj(api_version, kind, name, namespace=None, notes=None, path=None, **fields):
    notes = (notes or {}) | ({"config.kubernetes.io/path": path} if path else {})
    metadata = {"name": name, "namespace": namespace, "annotations": notes}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | fields


def declaration(kind, name, owner=None, **spec):
    if owner:
        spec["for"] = {"kind": owner["kind"], "name": owner["metadata"]["name"]}
    return obj("krmfn.dev/v1alpha1", kind, name, notes=LOCAL, spec=spec)


def requirement(name, owner=None, **spec):
    return declaration("Requirement", name, owner, **spec)


def provision(name, owner=None, **spec):
    return declaration("Provision", name, owner, **spec)


def value(source, kind, name, **how):
    return {"from": source, "to": {"kind": kind, "name": name} | how}


def conditions(kptfile):
    return {entry["type"]: entry["status"] for entry in kptfile.get("status.conditions", [])}

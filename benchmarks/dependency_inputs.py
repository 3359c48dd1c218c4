"""Input for resolve-bindings and order-rollout. Half of the objects are Requirements."""

from typing import Any

_LOCAL = {"config.kubernetes.io/local-config": "true"}
_GROUP_SIZE = 10


def package(size: int) -> list[dict[str, Any]]:
    """Groups of ten: two releases that form a tree, their Provisions, a ConfigMap, five needs."""
    items = [_object("v1", "Namespace", "apps") | {"metadata": {"name": "apps"}}]
    items += [_declaration("Provision", "base", capability="base", version="1.2.0")]
    for number in range(size // _GROUP_SIZE):
        db, web = f"db-{number}", f"web-{number}"
        earlier = [f"db-{(number - 1) // n}" if number else "base" for n in (2, 3, 5)]
        host = {"from": "host", "to": {"kind": "ConfigMap", "name": web, "path": "data.DB_HOST"}}
        items += [
            _release(db),
            _release(web, valuesFrom=[{"kind": "ConfigMap", "name": web}]),
            _object("v1", "ConfigMap", web) | {"data": {"DB_HOST": "unset", "MODE": "live"}},
            _declaration("Provision", db, db, capability=db, version="1.4.0", values={"host": db}),
            _declaration("Provision", web, web, capability=web),
            _declaration("Requirement", web, web, capability=db, version=">=1 <2", values=[host]),
            _declaration("Requirement", f"{web}-base", web, capability="base", version="^1"),
            *(
                _declaration("Requirement", f"{db}-{index}", db, capability=name, version="^1")
                for index, name in enumerate(earlier)
            ),
        ]
    return items


def _object(api_version: str, kind: str, name: str) -> dict[str, Any]:
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, "namespace": "apps"},
    }


def _release(name: str, **spec: Any) -> dict[str, Any]:
    return _object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name) | {
        "spec": {"interval": "5m", "values": {"replicas": 2}} | spec
    }


def _declaration(kind: str, name: str, release: str = "", **spec: Any) -> dict[str, Any]:
    owner = {"for": {"kind": "HelmRelease", "name": release}} if release else {}
    return _object("krmfn.dev/v1alpha1", kind, name) | {
        "metadata": {"name": name, "annotations": _LOCAL},
        "spec": owner | spec,
    }

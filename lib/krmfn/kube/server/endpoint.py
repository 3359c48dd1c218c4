"""Where the objects of one kind are sent, and how a custom kind gets such a place."""

import time
from typing import NamedTuple
from urllib.parse import quote

from krmfn.core import cache
from krmfn.kube.crds import CRD, CRD_GROUP, served_versions
from krmfn.kube.manifests import Object, identity
from krmfn.kube.server.process import Response, ServerProcess
from krmfn.yaml.data import mapping, mappings

_JSON = "application/json"
_ESTABLISH_SECONDS = 20


class Endpoint(NamedTuple):
    api_version: str
    plural: str
    is_namespaced: bool

    @classmethod
    def of(cls, crd: Object, version: str) -> "Endpoint":
        spec = crd["spec"]
        plural = str(mapping(spec.get("names")).get("plural"))
        return cls(f"{spec['group']}/{version}", plural, spec.get("scope") == "Namespaced")

    def path(self, value: Object, *, is_named: bool = True) -> str:
        name = identity(value)
        parts = ["apis" if "/" in self.api_version else "api", self.api_version]
        parts += ["namespaces", quote(name.namespace, safe="")] if self.is_namespaced else []
        parts += [self.plural, quote(name.name, safe="")] if is_named else [self.plural]
        return "/" + "/".join(parts)

    def send(
        self, server: ServerProcess, value: Object, method: str = "PATCH", *, is_dry: bool = True
    ) -> Response:
        """PATCH is a server-side apply."""
        query = "fieldManager=krmfn" + "&force=true" * (method == "PATCH") + "&dryRun=All" * is_dry
        path = f"{self.path(value, is_named=method != 'POST')}?{query}"
        kind = "application/apply-patch+yaml" if method == "PATCH" else _JSON
        return server.request(method, path, value, Content_Type=kind)


_CRDS = Endpoint(f"{CRD_GROUP}/v1", "customresourcedefinitions", is_namespaced=False)


def isolated(crd: Object, version: str | None = None, like: Object | None = None) -> Object:
    """A CRD that can be stored beside any other, with all its versions or just this one.

    Its group is a digest of it, or that of `like`. So clusters with different versions of a CRD
    share one server. It has no conversion, which would call a webhook.
    """
    spec = {key: child for key, child in mapping(crd.get("spec")).items() if key != "conversion"}
    if version:
        chosen = (each for each in mappings(spec.get("versions")) if each.get("name") == version)
        spec["versions"] = [each | {"storage": True} for each in chosen]
    group = like["spec"]["group"] if like else f"{cache.key_of(repr(spec))[:16]}.krmfn.dev"
    return {
        "apiVersion": _CRDS.api_version,
        "kind": CRD,
        "metadata": {"name": f"{mapping(spec.get('names')).get('plural')}.{group}"},
        "spec": spec | {"group": group},
    }


def install(server: ServerProcess, crd: Object) -> bool:
    """Stores a CRD that `isolated` has made, and waits for it. False if it is refused."""
    stored = _CRDS.send(server, crd, "POST", is_dry=False)
    if not (stored.is_ok or stored.status == 409) or not (served := served_versions(crd)):
        return False
    api_version, plural, _ = Endpoint.of(crd, served[0])
    deadline = time.monotonic() + _ESTABLISH_SECONDS
    while not server.request("GET", f"/apis/{api_version}/{plural}").is_ok:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True

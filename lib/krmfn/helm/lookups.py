"""Answering a chart's `lookup` for one run of Helm.

Helm asks over HTTP, so it gets an endpoint on loopback that only reads. The objects stay in memory.
So a Secret never reaches a disk, a webhook never becomes active, and each release sees its own.
"""

import json
import re
import secrets
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from krmfn.kube.kinds import is_cluster_scoped
from krmfn.kube.manifests import Object

_GROUP_LIST = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
# A lookup asks for the resources of its API version first, and is told these names. Helm's other
# requests use the names in the group list, so they are not mistaken for lookups.
_PREFIX = "lookup-"
_PATH = re.compile(
    r"/(?:api/(?P<core>[^/]+)|apis/(?P<api>[^/]+/[^/]+))"
    rf"(?:(?:/namespaces/(?P<namespace>[^/]+))?/{_PREFIX}(?P<kind>\w+)(?:/(?P<name>[^/]+))?)?"
)


class Lookup(NamedTuple):
    api_version: str
    kind: str
    namespace: str  # empty for all namespaces, or for a kind that has none
    name: str  # empty for a list

    def __str__(self) -> str:
        if self.name:
            return f"{self.kind} {'/'.join(filter(None, (self.namespace, self.name)))}"
        return f"every {self.kind}" + (f" in {self.namespace}" if self.namespace else "")


class Cluster(NamedTuple):
    """What Helm is told about the cluster."""

    kube_version: str
    apis: Collection[str]  # such as apps/v1 and apps/v1/Deployment
    kinds: Collection[str]  # those that the chart may look up
    find: Callable[[Lookup], list[Object]]


@contextmanager
def served(cluster: Cluster) -> Iterator[Object]:
    """Gives a kubeconfig. Its URL holds a random token, which keeps other users out."""
    from http.server import BaseHTTPRequestHandler, HTTPServer

    token = f"/{secrets.token_hex(32)}"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            start, path = self.path[: len(token)], self.path[len(token) :].partition("?")[0]
            is_allowed = secrets.compare_digest(start.encode(), token.encode())
            body = _answer(cluster, unquote(path)) if is_allowed else None
            self.send_response(404 if body is None else 200)
            is_group_list = path in ("/api", "/apis")
            self.send_header("Content-Type", _GROUP_LIST if is_group_list else "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body or {}).encode())

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}{token}"
        try:
            yield {
                "clusters": [{"name": "krmfn", "cluster": {"server": url}}],
                "contexts": [{"name": "krmfn", "context": {"cluster": "krmfn"}}],
                "current-context": "krmfn",
            }
        finally:
            server.shutdown()


def _answer(cluster: Cluster, path: str) -> Object | None:
    if path == "/version":
        version = cluster.kube_version.removeprefix("v")
        major, minor = version.split(".")[:2]
        return {"major": major, "minor": minor, "gitVersion": f"v{version}"}
    if path in ("/api", "/apis"):
        return _group_list(cluster.apis, is_core=path == "/api")
    if not (found := _PATH.fullmatch(path)):
        return None
    api_version = found["core"] or found["api"]
    if not found["kind"]:
        group = api_version.rpartition("/")[0]
        resources = [
            {"name": _PREFIX + kind, "kind": kind, "namespaced": not is_cluster_scoped(group, kind)}
            for kind in cluster.kinds
        ]
        return {"groupVersion": api_version, "resources": resources}
    lookup = Lookup(api_version, found["kind"], found["namespace"] or "", found["name"] or "")
    items = cluster.find(lookup)
    if lookup.name:
        return next(iter(items), None)
    return {"apiVersion": api_version, "kind": f"{lookup.kind}List", "metadata": {}, "items": items}


def _group_list(apis: Collection[str], *, is_core: bool) -> Object:
    groups: dict[str, dict[str, list[Object]]] = {}
    for api in sorted(set(apis)):
        head, _, last = api.rpartition("/")
        api_version, kind = (api, "") if re.match(r"v\d", last) else (head, last)
        group, _, version = api_version.rpartition("/")
        resources = groups.setdefault(group, {}).setdefault(version, [])
        if kind:
            named = {"group": group, "version": version, "kind": kind}
            resources.append({"resource": kind.lower(), "responseKind": named, "scope": "Cluster"})
    items = [
        {
            "metadata": {"name": group},
            "versions": [{"version": name, "resources": each} for name, each in versions.items()],
        }
        for group, versions in groups.items()
        if is_core == (not group)
    ]
    return {"items": items}

"""Catalogs and the releases that use them, and the public repository made safe to serve."""

import gzip
import hashlib
import re

from krmfn.yaml import load
from support.charts import pack

GROUP = "application.giantswarm.io"


def catalog(*urls, name="acme", **labels):
    repositories = [{"type": "helm", "URL": url} for url in urls]
    metadata = {
        "name": name,
        "namespace": "default",
        "labels": {f"{GROUP}/catalog-type": "stable"} | labels,
    }
    return {
        "apiVersion": f"{GROUP}/v1alpha1",
        "kind": "Catalog",
        "metadata": metadata,
        "spec": {
            "title": name,
            "description": "For tests",
            "logoURL": "/logo.png",
            "storage": repositories[0],
            "repositories": repositories,
        },
    }


def app(chart="web", version="1.0.0", catalog="acme", name=None, namespace="web"):
    labels = {"app-operator.giantswarm.io/version": "0.0.0"}
    metadata = {"name": name or chart, "namespace": "giantswarm", "labels": labels}
    spec = {
        "catalog": catalog,
        "name": chart,
        "namespace": namespace,
        "version": version,
        "kubeConfig": {"inCluster": True},
    }
    return {"apiVersion": f"{GROUP}/v1alpha1", "kind": "App", "metadata": metadata, "spec": spec}


def helm_source(url, version="1.0.0", chart="web", **spec):
    """A HelmRepository and its HelmRelease."""
    spec = {"url": url} | ({"type": "oci"} if url.startswith("oci://") else {}) | spec
    pinned = {
        "chart": chart,
        "version": version,
        "sourceRef": {"kind": "HelmRepository", "name": "charts"},
    }
    return _source("HelmRepository", spec), _release(chart, {"chart": {"spec": pinned}})


def oci_source(url, ref=None, chart="web", **spec):
    """An OCIRepository and its HelmRelease."""
    source = _source(
        "OCIRepository", {"url": f"{url}/{chart}", "ref": ref or {"tag": "1.0.0"}} | spec
    )
    return source, _release(chart, {"chartRef": {"kind": "OCIRepository", "name": "charts"}})


def _source(kind, spec):
    metadata = {"name": "charts", "namespace": "web"}
    return {
        "apiVersion": "source.toolkit.fluxcd.io/v1",
        "kind": kind,
        "metadata": metadata,
        "spec": {"interval": "5m"} | spec,
    }


def _release(name, spec):
    metadata = {"name": name, "namespace": "web"}
    return {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": metadata,
        "spec": {"interval": "5m"} | spec,
    }


def public_repository(folder, elsewhere):
    """The files of the public test repository, with stand-in archives where it has the metadata.

    Every URL in its index is rewritten to lie under `elsewhere`, so that no public host is asked.
    """
    index = gzip.decompress((folder / "index.yaml.gz").read_bytes()).decode()
    index = re.sub(r"https?://", f"{elsewhere}/", index)
    files = {}
    for meta in sorted(folder.glob("*.tgz-meta")):
        file, main = meta.name.removesuffix("-meta"), (meta / "main.yaml").read_text()
        name, _, version = file.removesuffix(".tgz").rpartition("-")
        content = {
            each: (meta / each).read_bytes() for each in ("values.yaml", "values.schema.json")
        }
        files[file] = pack(name, version, content)
        files[f"{meta.name}/main.yaml"] = main.encode()
        index = index.replace(load(main)["digest"], hashlib.sha256(files[file]).hexdigest())
    return files | {"index.yaml": index.encode()}

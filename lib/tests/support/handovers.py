"""One App for each chart, with the charts served on loopback, and `krmfn migrate --render` on them."""

from contextlib import contextmanager

from krmfn.live import records
from support.charts import WebServer, repository
from support.files import contents, documents, write
from support.hosts import ROOT, program
from support.repositories import (
    catalog,
    chart,
    config_map,
    given,
    local_app,
    migrate,
    thing,
    user_config,
)


def lab_chart(name):
    """The lab shows what the real controllers do with these."""
    return contents(ROOT / "lib/tests/lab/charts" / name)


class Handover:
    """The App is named a, and installs into kube-system."""

    def __init__(self, folder, url):
        self.folder, self.apps = folder, folder / "apps"
        self.storage = {"type": "helm", "URL": url}

    def __call__(self, *arguments, live=(), flux="2.9"):
        urls = catalog(storage=self.storage, repositories=[self.storage])
        stated = ("--flux-version", flux) if flux else ()
        outcome = migrate(
            self.folder, *given(self.folder, *live, urls), "--render", *stated, *arguments
        )
        outcome.rendering = next(iter(outcome.json["apps"]), {}).get("rendering")
        return outcome


@contextmanager
def handover(tmp_path, files, values="{}", secret=None, **other_versions):
    program("helm"), program("helm3")
    user = user_config("a", "giantswarm") | (
        user_config("a", "giantswarm", "secret") if secret else {}
    )
    objects = [local_app("a", userConfig=user), config_map("a", values, "giantswarm")]
    objects += [thing("v1", "Secret", "a", "giantswarm", stringData={"values": secret})] * bool(
        secret
    )
    layout = {
        "apps/kustomization.yaml": {"resources": ["a.yaml"]},
        "apps/a.yaml": documents(*objects),
    }
    versions = {"1.0.0": files} | other_versions
    server = WebServer(repository(*(("a", *each) for each in versions.items())))
    try:
        go = Handover(write(tmp_path / "fleet", layout), server.url)
        go.server = server
        yield go
    finally:
        server.stop()


def snapshot(record=None, kinds=()):
    """Of the App's cluster, in which its Chart is cordoned."""
    spec = {
        "kinds": list(kinds),
        "clusters": {"c": {"kubeVersion": "v1.33.1", "apis": ["v1", "apps/v1"]}},
    }
    live = chart("a", "a", namespace="giantswarm") | {
        records.FIELD: {"cluster": "c"} | (record or {})
    }
    return [thing("krmfn.dev/v1alpha1", "Snapshot", "snapshot", spec=spec), live]

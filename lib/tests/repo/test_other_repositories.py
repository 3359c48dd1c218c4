"""Charts and Kustomizations from another GitRepository, which git fetches from loopback."""

import json

import pytest

from support.charts import WebServer
from support.diffs import Outcome, changed, cluster, commit, deployment, git, helm_release
from support.files import write
from support.repositories import flux, krmfn, thing

SOURCES = "source.toolkit.fluxcd.io/v1"
OTHER = {"kind": "GitRepository", "name": "other"}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a repository with the tags v1.0.0 and v1.1.0, each with a chart and a folder."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for tag in ("1.0.0", "1.1.0"):
        files = {"chart/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": tag}}
        files["chart/templates/a.yaml"] = deployment("web", f"web:{tag}")
        files["deploy/a.yaml"] = deployment("plain", f"plain:{tag}")
        git(commit(write(tmp_path / "other", files)), "tag", "-a", "-m", tag, f"v{tag}")
    git(tmp_path / "other", "update-server-info")
    top = tmp_path / "other/.git"
    served = {
        f"a/other/{f.relative_to(top)}": f.read_bytes() for f in top.rglob("*") if f.is_file()
    }
    yield (running := WebServer(served))
    running.stop()


def using(url, **ref):
    own = thing(
        SOURCES, "GitRepository", "fleet", "default", spec={"url": "https://git.example/a/fleet"}
    )
    other = thing(SOURCES, "GitRepository", "other", "default", spec={"url": url, "ref": ref})
    users = helm_release("web", "./chart", source=OTHER), flux("plain", "deploy", sourceRef=OTHER)
    return cluster(own, other, *users) | {"prod/sync.yaml": flux("flux-system", "prod")}


def test_a_new_tag_changes_the_chart_and_the_folder_and_then_comes_from_the_cache(tmp_path, server):
    url = f"{server.url}/a/other"
    folder = changed(tmp_path / "repo", using(url, tag="v1.0.0"), using(url, semver="^1.0.0"))
    assert not Outcome(folder, "--offline").json["complete"]
    for flags in ([], ["--offline"]):
        found = Outcome(folder, *flags)
        assert found.effects == {"Deployment/web": ["restart"], "Deployment/plain": ["restart"]}
        assert found.json["complete"], found.json["findings"]
        server.files.clear()


@pytest.mark.parametrize(("url", "tag"), [("{}/a/other", "v9"), ("{}/a/gone", "v1.0.0"), ("ext::sh -c x/y", "v1")])  # fmt: skip
def test_what_cannot_be_fetched_is_unchecked(tmp_path, server, url, tag):
    write(tmp_path / "repo", using(url.format(server.url), tag=tag))
    found = json.loads(krmfn("check", tmp_path / "repo", "--format=json").stdout)
    assert found["unchecked"] == {"root-elsewhere": 1, "chart-unchecked": 1}

"""Which releases of a repository are rendered, and with what."""

import pytest

from krmfn.releases.rendering import Renderer
from krmfn.repo.cluster_rendering import render
from krmfn.repo.deployed import releases_of
from krmfn.repo.model import Repository
from support.files import documents, write
from support.hosts import PATH, program
from support.repositories import CORDON, flux, local_app, thing

SHOW = "{apiVersion: v1, kind: ConfigMap, metadata: {name: shown}, data: {v: '{{ .Values.v }}'}}"
NEEDY = '{{ if not (.Capabilities.APIVersions.Has "a.example/v1/Dial") }}{{ fail "no" }}{{ end }}'
CRD = thing(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "dials.a.example",
    spec={
        "group": "a.example",
        "names": {"kind": "Dial"},
        "versions": [{"name": "v1", "served": True}],
    },
)


def release(name, chart, **spec):
    source = {"kind": "GitRepository", "name": "fleet"}
    spec |= {"interval": "1m", "chart": {"spec": {"chart": f"charts/{chart}", "sourceRef": source}}}
    return thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "default", spec=spec)


def chart(name, files):
    described = {"apiVersion": "v2", "name": name, "version": "1.0.0"}
    return {f"charts/{name}/{path}": c for path, c in (files | {"Chart.yaml": described}).items()}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    program("helm")
    old = local_app("shown")
    old["metadata"] |= {"namespace": "default", "annotations": CORDON}
    taken = [{"kind": "Secret", "name": "words"}, {"kind": "Secret", "name": "elsewhere"}]
    files = {
        "cluster/all.yaml": documents(
            flux("apps", "apps", postBuild={"substituteFrom": taken}),
            thing("v1", "Secret", "words", "default", stringData={"word": "hunter2"}),
        ),
        "apps/all.yaml": documents(
            old,
            release("shown", "shown", values={"v": "${word}"}),
            release("needy", "needy"),
            release("crds", "crds"),
            release("counted", "counted", values={"count": "${count}"}),
        ),
        **chart("shown", {"templates/a.yaml": SHOW}),
        **chart("needy", {"templates/a.yaml": NEEDY}),
        **chart("crds", {"crds/a.yaml": CRD}),
        **chart(
            "counted", {"values.schema.json": '{"properties": {"count": {"type": "integer"}}}'}
        ),
    }
    with pytest.MonkeyPatch.context() as patch, Renderer(offline=True) as renderer:
        patch.setenv("PATH", PATH)
        (cluster,) = Repository(write(tmp_path_factory.mktemp("repo"), files)).clusters
        found = render([each for each in releases_of(cluster) if not each.is_handed_over], renderer)
    return {(each.item.kind, each.item.name): outcome for each, outcome in found.items()}


def test_an_app_that_has_let_go_is_not_rendered(outcomes):
    assert {kind for kind, _ in outcomes} == {"HelmRelease"}


def test_a_variable_from_a_secret_is_rendered_and_not_shown(outcomes):
    (manifest,) = outcomes["HelmRelease", "shown"].objects
    assert (manifest.value["data"], manifest.shown["data"]) == ({"v": "hunter2"}, {"v": "***"})


def test_a_chart_sees_the_apis_that_another_brings(outcomes):
    assert outcomes["HelmRelease", "needy"].chart == "needy"


def test_a_variable_that_is_not_in_view_is_no_fault(outcomes):
    outcome = outcomes["HelmRelease", "counted"]
    assert not outcome.would_fail
    assert "the value of count" in outcome.message

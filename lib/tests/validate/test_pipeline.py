"""validate-app on what discover-catalog records, before and after the conversion."""

import json

import pytest

from krmfn.core.registry import load_function
from krmfn.testing import run
from support.catalogs import app, catalog
from support.charts import repository
from support.files import documents, write
from support.validation import values_object

CHART = {
    "values.yaml": "replicas: 1\n",
    "charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n",
    "charts/db/values.schema.json": json.dumps({"properties": {"size": {"type": "integer"}}}),
}


@pytest.mark.parametrize("stage", [None, "handover", "local", "remove"])
def test_each_finding_comes_once_at_every_stage(stage, tmp_path):
    for name, content in repository(("web", "1.0.0", CHART), ("web", "1.1.0", CHART)).items():
        (tmp_path / name).write_bytes(content)
    web, values = app(), values_object("ConfigMap", "web", "replica: 2\ndb: {size: big}\n")
    values["metadata"]["namespace"] = "giantswarm"
    web["spec"]["userConfig"] = {"configMap": values["metadata"]}
    given = [write(tmp_path / "given", {"catalog.yaml": catalog(tmp_path.as_uri())})]
    stream = documents(web, values, app(version="3.0.0", name="unreleased"))
    stream = run(load_function("discover-catalog"), stream, given=given).stdout
    if stage:
        write(given[0], {"catalog.yaml": catalog("https://charts.example")})
        stream = run(
            load_function("app-to-helmrelease"), stream, {"apps": stage}, given=given
        ).stdout
    outcome = run(load_function("validate-app"), stream, {"ignore": "schema-missing"}, given=given)
    assert sorted(outcome.codes()) == [
        "upgrade-available",
        "values-rejected",
        "values-typo",
        "version-not-offered",
    ]
    assert {result.item.kind for result in outcome.results} == {"HelmRelease" if stage else "App"}

"""The rules by which renderings are held against Helm's records, and pins against their layers."""

import pytest

from krmfn import Resource, ResourceList, Results
from krmfn.flux.integer_pins import MARK, check_pins, target_path
from krmfn.flux.values import release_values
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.stand_ins import stand_in
from krmfn.kube.manifests import Manifest
from krmfn.live import records
from krmfn.live.records import Record, Revision
from krmfn.releases.rendered import Rendered
from krmfn.workflows.migrate.helm_records import not_running, unexpected
from support import apps
from support.files import documents
from support.helm_records import stored

WEB = "Deployment.apps web"
IN_POD, BESIDE = ("spec", "template", "a"), ("spec", "replicas")


def rendered(*random, uses_lookup=False):
    value = apps.thing("apps/v1", "Deployment", "web", "")
    objects = (Manifest(value, value, random),)
    facts = "web", "1.0.0", 3, None, (), uses_lookup, False, True
    return Rendered(*facts, objects, (), (), "", ChartFiles({}))


@pytest.mark.parametrize(
    ("flux", "accepted", "restarted", "is_expected"),
    [
        (rendered(IN_POD), [], True, True),
        (rendered(BESIDE), [], False, True),
        (rendered(BESIDE), [], True, False),
        (rendered(uses_lookup=True), [], False, False),
        (rendered(uses_lookup=True), [(WEB, False)], False, True),
        (rendered(uses_lookup=True), [(WEB, False)], True, False),
        (rendered(uses_lookup=True), [(WEB, True)], True, True),
        (rendered(), [(WEB, True)], True, False),
    ],
)
def test_which_changes_of_an_adoption_were_expected(flux, accepted, restarted, is_expected):
    revision = Revision(number=2, objects={WEB: "other"})
    record = Record(flux=revision, changed=(WEB,), restarted=(WEB,) * restarted)
    random = [(WEB, field == IN_POD) for field in flux.objects[0].random]
    assert unexpected(record, flux, accepted, random, "web") == ([] if is_expected else [WEB])


def test_an_object_that_only_runs_is_named_and_a_random_one_is_not():
    record = Record(platform=Revision(number=1, objects={WEB: "other", "Service web": "other"}))
    assert not_running(rendered(), record, "web") == [WEB, "Service web"]
    assert not_running(rendered(BESIDE), record, "web") == ["Service web"]


def test_no_digest_depends_on_a_secrets_data():
    first, second = (records.fingerprints([apps.secret("a", text)], "") for text in "xy")
    assert first == second


def test_a_chart_that_mentions_fluxs_label_is_still_the_platforms():
    text = documents(apps.config_map("a", records.ORIGIN_LABELS[0]))
    assert records.summarised([stored(3, text)], "", "c").platform.number == 3


def test_a_damaged_record_is_no_record():
    damaged = stored(2, "") | {"data": {"release": "bm90IGd6aXA="}}
    assert records.summarised([stored(1, ""), damaged], "", "c") == Record(cluster="c")


@pytest.mark.parametrize(
    ("below", "is_stale"),
    [
        (["same"], False),
        (["same", "other"], True),
        (["empty"], True),
        (["unseen", "other"], True),
        (["other", "unseen"], False),
    ],
)
def test_a_pin_must_agree_with_the_layers_below_it(below, is_stale):
    entries = [{"kind": "ConfigMap", "name": name, "valuesKey": "values"} for name in below]
    entries.append({"kind": "ConfigMap", "name": "pin", "valuesKey": "values", "targetPath": "a"})
    objects = (
        apps.helm_release(valuesFrom=entries),
        apps.config_map("pin", "1", annotations={MARK: "true"}),
        *map(apps.config_map, ("same", "other", "empty"), ("a: 1", "a: 2", "b: 1")),
    )
    resources, results = ResourceList(map(Resource.from_value, objects)), Results()
    release = next(iter(resources))
    check_pins(release, release_values(release, resources.find, results), results)
    assert [result.code for result in results] == ["integer-pin-stale"] * is_stale


def test_a_stand_in_keeps_the_shape_and_what_is_public_but_no_key_from_a_variable():
    public = {"a": ["open", "${A}"], "block": "${B}", "${C}": 1}
    known = public | {"from-a-secret": {"port": 80}}
    real = {
        "a": ["open", "hunter2"],
        "block": {"hunter2": "x"},
        "hunter2": 1,
        "from-a-secret": {"port": 80},
    }
    expected = {"a": ["open", "masked"], "block": {}, "from-a-secret": {"port": 7919}}
    assert stand_in(real, public, known) == expected


def test_only_a_path_that_the_schema_allows_can_be_pinned():
    assert target_path(("a", "b.c/d")) == "a.b\\.c/d"
    assert [target_path((key,)) for key in ("a b", "a,b", "", "a" * 251)] == [None] * 4

from typing import Literal

import pytest

from krmfn import Config, ResourceList, function
from krmfn.core.model import StrictModel
from krmfn.testing import run
from support.files import resource_list, write

THING = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "thing"}}


class Rule(StrictModel):
    new_tag: str


class Echo(Config):
    version: str | None = None
    dry_run: bool = False
    rules: list[Rule] = []
    charts: Literal["all"] | list[str] = "all"


@function
def echo(resources: ResourceList, config: Echo) -> None:
    resources.select(name="thing")[0].set("data", config.model_dump(exclude_defaults=True))


def own_kind(**spec):
    return {
        "apiVersion": "krmfn.dev/v1alpha1",
        "kind": "Echo",
        "metadata": {"name": "e"},
        "spec": spec,
    }


def config_map(**entries):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "e"}, "data": entries}


def seen(function_config, options=None, **request):
    stdin = resource_list(THING, config=function_config)
    return run(echo, stdin, options, **request).item("ConfigMap").get("data")


def test_no_config_means_the_defaults():
    assert seen(None) == seen(config_map()) == seen(own_kind(version=None)) == {}


def test_a_config_map_holds_structured_options_as_yaml_and_text_as_typed():
    entries = config_map(version="1.10", dryRun="true", rules="- newTag: a", charts="[x]")
    typed = own_kind(version="1.10", dryRun=True, rules=[{"newTag": "a"}], charts=["x"])
    expected = {"version": "1.10", "dry_run": True, "rules": [{"new_tag": "a"}], "charts": ["x"]}
    assert seen(entries) == seen(typed) == expected


def test_arguments_beat_the_file_which_beats_the_function_config(tmp_path):
    file = write(tmp_path, {"c.yaml": own_kind(version="file", dryRun=True)}) / "c.yaml"
    found = seen(own_kind(dryRun=False, charts=["x"]), {"version": "argument"}, config=file)
    assert found == {"version": "argument", "dry_run": True, "charts": ["x"]}


@pytest.mark.parametrize(
    ("config", "messages"),
    [
        (own_kind(dryrun=True, version=1.1), ["did you mean 'dryRun'?", "put it in quotes"]),
        (own_kind(dry_run=True), ["did you mean 'dryRun'?"]),
        (own_kind(rules=[{"newtag": "a"}]), ["rules[0].newTag: is required", "did you mean 'newTag'?"]),
        (config_map(rules="[a"), ["option rules is not valid YAML"]),
        (own_kind() | {"kind": "Other"}, ["must be a ConfigMap or a krmfn.dev/v1alpha1 Echo"]),
        (own_kind() | {"version": "1"}, ["the options go under 'spec'"]),
    ],
)  # fmt: skip
def test_every_fault_is_reported(config, messages):
    outcome = run(echo, resource_list(THING, config=config))
    assert set(outcome.codes("error")) == {"invalid-config"}
    assert all(message in outcome.stderr for message in messages), outcome.stderr


def test_a_bug_is_a_result_that_quotes_nothing():
    @function
    def broken(resources: ResourceList, config: Echo) -> None:
        raise ValueError("hunter2")

    outcome = run(broken, resource_list(THING))
    assert outcome.codes() == ["internal-error"]
    assert "hunter2" not in outcome.stdout + outcome.stderr
    assert outcome.item("ConfigMap").value == THING

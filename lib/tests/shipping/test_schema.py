"""`krmfn schema`: validators and the API server judge a config as its function does."""

import json
from typing import Annotated, Any, Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import Field, ValidationError

from krmfn import Config, ResourceList, function
from krmfn.cli.config_schema import DECLARATIONS, config_kind, json_schema
from krmfn.cli.crd import crd
from krmfn.core.directory import read_objects
from krmfn.core.model import StrictModel
from krmfn.core.registry import load_function
from krmfn.yaml import dump, load
from support.files import documents
from support.functions import FOLDERS
from support.hosts import ROOT, call

on_api_server = pytest.mark.xdist_group("apiserver")


class Node(StrictModel):
    name: str
    children: list["Node"] = Field(default_factory=list)


class Limits(StrictModel):
    ratio: Annotated[float, Field(gt=0, le=1)] = 0.5
    note: str | None = None


class Awkward(Config):
    """What pydantic can say and a CRD has no direct word for."""

    api_version = "example.com/v1"
    title: str
    default: Literal["only"] = "only"
    mode: Literal["a", "b"] | None = None
    either: int | list[str] | None = None
    limits: Limits = Limits()
    tree: Node | None = None
    anything: Any = None
    values: dict[str, Any] = Field(default_factory=dict)
    steps: list[Any] = Field(default_factory=list)
    pair: tuple[str, int] | None = None
    unique: set[str] = Field(default_factory=set)


@function
def awkward(resources: ResourceList, config: Awkward) -> None:
    """Has awkward options."""


FULL = {
    "title": "t",
    "mode": "a",
    "either": ["x"],
    "limits": {"ratio": 1},
    "tree": {"name": "a", "children": [{"name": "b", "children": [{"name": "c"}]}]},
    "anything": {"deep": [1, None]},
    "values": {"a": {"b": 1}, "removed": None},
    "steps": [1, {"a": 2}],
    "pair": ["a", 1],
    "unique": ["a"],
}
GOOD = [{"title": "t"}, FULL, {"title": "t", "either": 3}]
NULLS = dict.fromkeys(FULL) | {"title": "t", "default": None, "limits": {"ratio": None}}
BAD = [
    {},
    {"title": 1},
    {"title": "t", "titel": "t"},
    {"title": "t", "mode": "c"},
    {"title": "t", "default": "other"},
    {"title": "t", "limits": {"ratio": 0}},
    {"title": "t", "limits": {"other": 1}},
    {"title": "t", "tree": {}},
]


def config_of(function, spec):
    config = function.config_type
    metadata = {"name": "config", "namespace": "default"}
    return {
        "apiVersion": config.api_version,
        "kind": config.__name__,
        "metadata": metadata,
        "spec": spec,
    }


def specs_in_the_repository(function):
    """The options of every golden case and example that uses the function's kind and is valid."""
    config = function.config_type
    files = [
        *ROOT.glob(f"testdata/{function.name}/**/config.yaml"),
        *ROOT.glob("examples/**/*.yaml"),
    ]
    for item in read_objects(
        [file for file in files if f"kind: {config.__name__}\n" in file.read_text()]
    ):
        if (item.api_version, item.kind) == (config.api_version, config.__name__):
            try:
                config.model_validate(item.get("spec", {}), by_name=False)
            except ValidationError:
                continue
            yield item.get("spec", {})


def create(api_server, config):
    flags = ("--dry-run=server", "--validate=strict", "--output=json")
    return api_server.kubectl("create", *flags, "-f=-", stdin=dump(config), check=False)


def assert_the_server_keeps_the_meaning(api_server, function, spec):
    """It prunes what the CRD does not know and fills in defaults; neither may change an option."""
    done = create(api_server, config_of(function, spec))
    assert done.returncode == 0, done.stderr
    stored = json.loads(done.stdout)["spec"]
    parse = function.config_type.model_validate
    assert parse(stored, by_name=False).model_dump() == parse(spec, by_name=False).model_dump()


@pytest.mark.parametrize("name", FOLDERS)
def test_the_json_schema_describes_every_option_and_takes_real_configs(name):
    function = load_function(name)
    schema = json_schema(config_kind(function))
    Draft202012Validator.check_schema(schema)
    assert all(
        option["description"] for option in schema["properties"]["spec"]["properties"].values()
    )
    validator = Draft202012Validator(schema)
    for spec in specs_in_the_repository(function):
        validator.validate(config_of(function, spec))
    assert not validator.is_valid(config_of(function, {"noSuchOption": 1}))


@pytest.mark.parametrize("spec", [*GOOD, NULLS, *BAD], ids=json.dumps)
def test_the_json_schema_agrees_with_the_function(spec):
    is_valid = Draft202012Validator(json_schema(config_kind(awkward))).is_valid(
        config_of(awkward, spec)
    )
    assert is_valid == (spec not in BAD)
    assert is_valid == (Awkward.parse(spec, ResourceList().results) is not None)


def test_the_command_prints_descriptions_and_defaults():
    schema = json.loads(call("krmfn", "schema", "app-to-helmrelease").stdout)
    definition = load(call("krmfn", "schema", "app-to-helmrelease", "--crd").stdout)
    assert definition["metadata"]["name"] == "apptohelmreleases.krmfn.dev"
    for whole in (schema, definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]):
        interval = whole["properties"]["spec"]["properties"]["interval"]
        assert interval["default"] == "5m"
        assert interval["description"].startswith("How often")


def test_a_misspelled_name_gets_the_nearest():
    done = call("krmfn", "schema", "app-to-helm", check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean app-to-helmrelease?" in done.stderr


@pytest.fixture(scope="module")
def with_crds(api_servers, tmp_path_factory):
    file = tmp_path_factory.mktemp("crds") / "crds.yaml"
    kinds = [*map(config_kind, (awkward, *map(load_function, FOLDERS))), *DECLARATIONS.values()]
    file.write_text(documents(*map(crd, kinds)))
    api_servers("crds").install_crds(file)
    return api_servers("crds")


@on_api_server
@pytest.mark.parametrize("name", FOLDERS)
def test_the_api_server_takes_the_crd_and_real_configs(with_crds, name):
    function = load_function(name)
    for spec in list(specs_in_the_repository(function))[:8]:
        assert_the_server_keeps_the_meaning(with_crds, function, spec)
    assert "unknown field" in create(with_crds, config_of(function, {"noSuchOption": 1})).stderr


@on_api_server
def test_the_api_server_agrees_with_the_function(with_crds):
    for spec in (*GOOD, NULLS):
        assert_the_server_keeps_the_meaning(with_crds, awkward, spec)
    for spec in BAD:
        assert create(with_crds, config_of(awkward, spec)).returncode == 1, spec

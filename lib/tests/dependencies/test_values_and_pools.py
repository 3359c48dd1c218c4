"""What reaches a target, and which allocations stay where they are."""

import pytest

from krmfn.testing import run
from krmfn_functions.resolve_bindings.function import resolve_bindings
from support.dependencies import LOCAL, declaration, obj, provision, requirement, value
from support.files import documents

PORT = "spec.ports[name=http].nodePort"
SOURCE = obj("v1", "Secret", "from", data={"text": "aGk=", "binary": "/9j/4A==", "late": "${B64}"})
TARGET = obj("v1", "Secret", "to", data={"old": "aGk="}, stringData={"plain": "hi"})
OFFER = provision("db", capability="db", values={"port": 5432, "all": {"A": 1}, "var": "${HOST}"})


def attempt(*objects):
    return run(resolve_bindings, documents(*objects), {"implicit": "ignore"})


def resolve(*objects):
    outcome = attempt(*objects)
    assert outcome.exit_code == 0, outcome.stderr
    assert attempt(outcome.stdout).stdout == outcome.stdout
    return outcome


def service(name, port=None, **more):
    ports = [{"name": "http"} | ({"nodePort": port} if port else {})]
    return obj("v1", "Service", name, spec={"ports": ports}, **more)


def claim(name, kind="Service", **how):
    return requirement(
        name, pool="ports", values=[value("value", kind, name, **how or {"path": PORT})]
    )


def pool(last):
    return declaration("Pool", "ports", range={"from": 30000, "to": last})


def wants(*values):
    return requirement("db", capability="db", values=list(values))


def copies(source, **how):
    secret = {"apiVersion": "v1", "kind": "Secret", "name": "from"}
    return requirement("copy", resource=secret, values=[value(source, "Secret", "to", **how)])


@pytest.mark.parametrize("port", [30000, 30001])
@pytest.mark.parametrize(
    "how", [{"path": PORT}, {"patch": [{"op": "replace", "path": "/spec/ports/0/nodePort"}]}]
)
def test_a_newcomer_does_not_take_a_pinned_value(port, how):
    outcome = resolve(pool(30001), service("a"), claim("a"), service("b", port), claim("b", **how))
    assert outcome.item("Service", "b").get(PORT) == port
    assert outcome.item("Service", "a").get(PORT) == 60001 - port


def test_an_export_of_the_target_does_not_move_its_value():
    export = service("a", 30007, notes=LOCAL)
    outcome = resolve(pool(30100), service("a", 30007), export, claim("a"))
    assert outcome.item("Requirement", "a").annotations["krmfn.dev/allocated"] == "30007"


def test_a_value_in_helm_values_text_is_kept():
    source = {"helm": {"values": "nodePort: 30007\n"}}
    app = obj("argoproj.io/v1alpha1", "Application", "a", spec={"source": source})
    outcome = resolve(pool(30100), app, claim("a", "Application", helmValue="nodePort"))
    assert outcome.item("Application").get("spec.source") == source


@pytest.mark.parametrize("use", [{"nodePorts": {"http": 30000}}, "service:\n  nodePort: 30000\n"])
def test_ports_in_helm_values_are_in_use(use):
    other = obj("example.com/v1", "Release", "other", spec={"values": use})
    assert attempt(pool(30000), other, service("a"), claim("a")).codes() == ["pool-exhausted"]


def test_each_entry_of_a_mapping_is_fitted_and_literals_are_not():
    patch = [
        {"op": "add", "path": "/data", "value": {"port": "$(value)"}},
        {"op": "add", "path": "/data/literal", "value": "aGk="},
    ]
    need = wants(
        value("all", "ConfigMap", "c", path="data"), value("port", "Secret", "to", patch=patch)
    )
    outcome = resolve(OFFER, TARGET, obj("v1", "ConfigMap", "c"), need)
    assert outcome.item("ConfigMap").get("data") == {"A": "1"}
    assert outcome.item("Secret").get("data") == {"port": "NTQzMg==", "literal": "aGk="}


def test_only_an_element_of_env_takes_text():
    paths = "spec.env.value", "spec.pod.env[name=PORT].value"
    need = wants(*(value("port", "Thing", "t", path=path) for path in paths))
    thing = resolve(OFFER, obj("example.com/v1", "Thing", "t"), need).item("Thing")
    assert [thing.get(path) for path in paths] == [5432, "5432"]


def test_secret_entries_arrive_as_they_were():
    outcome = resolve(SOURCE, TARGET, copies("data", path="data"))
    assert outcome.item("Secret", "to").get("data") == SOURCE["data"]
    source = SOURCE | {"data": {"text": "aGk="}}
    outcome = resolve(source, TARGET, copies("data", path="stringData"))
    assert outcome.item("Secret", "to").get("stringData") == {"text": "hi"}


@pytest.mark.parametrize(
    "need",
    [
        copies("data.binary", path="stringData.new"),
        copies("data.late", path="stringData.new"),
        copies("data.text", path="data.plain"),
        wants(value("var", "Secret", "to", path="data.new")),
    ],
)
def test_a_value_that_would_not_arrive_is_refused(need):
    assert attempt(OFFER, SOURCE, TARGET, need).codes() == ["invalid-path"]


@pytest.mark.parametrize(
    "operation",
    [
        {"op": "remove", "path": "/data/old"},
        {"op": "copy", "from": "/data", "path": "/metadata/labels"},
    ],
)
def test_a_patch_only_sets_a_secrets_entries(operation):
    need = wants(value("port", "Secret", "to", patch=[operation]))
    assert attempt(OFFER, TARGET, need).codes() == ["patch-failed"]


def test_a_value_cannot_replace_the_field_around_another():
    paths = {"port": "spec.db.port", "all": "spec.db"}
    need = wants(*(value(name, "Thing", "t", path=path) for name, path in paths.items()))
    assert attempt(OFFER, obj("example.com/v1", "Thing", "t"), need).codes() == ["value-conflict"]


def test_a_bound_secret_is_renamed_wherever_it_is_read():
    def spec(name):
        return {
            "csi": {"nodePublishSecretRef": {"name": name}},
            "tls": {"certificateRefs": [{"name": name}]},
            "azureFile": {"secretName": name},
            "configMapRef": {"name": "wanted"},
        }

    notes = {"config.kubernetes.io/local-config": "binding", "krmfn.dev/bind-to": "from"}
    placeholder = obj("v1", "Secret", "wanted", notes=notes)
    outcome = resolve(SOURCE, placeholder, obj("example.com/v1", "Thing", "t", spec=spec("wanted")))
    assert outcome.item("Thing").get("spec") == spec("from")


@pytest.mark.parametrize(("port", "warnings"), [(80, ["marker-overwrites"]), (5432, [])])
@pytest.mark.parametrize(
    "how", [{"path": PORT}, {"patch": [{"op": "replace", "path": "/spec/ports/0/nodePort"}]}]
)
def test_a_field_of_a_kpt_setter_is_not_overwritten_in_silence(how, port, warnings):
    text = documents(OFFER, wants(value("port", "Service", "a", **how)), service("a", port))
    text = text.replace(f"nodePort: {port}", f"nodePort: {port} # kpt-set: ${{port}}")
    assert resolve(text).codes("warning") == warnings

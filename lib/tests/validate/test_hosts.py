"""validate-app under kpt, kustomize and as a hook, and on real streams and CRDs."""

import shlex

import pytest

from krmfn import Resource
from krmfn.core.directory import read_objects
from krmfn.testing import run
from krmfn.yaml import load
from krmfn_functions.app_to_helmrelease.function import app_to_helmrelease
from krmfn_functions.validate_app.flux_versions import ADDED_IN
from krmfn_functions.validate_app.function import validate_app
from support.files import contents, documents, kptfile, kustomize_plugin, write
from support.hosts import ROOT, call, data, kpt_render, kustomize_build
from support.validation import chart_schema, helm_release, values_object

SECRET = "hunter2hunter2"


def package(port):
    return {
        "release.yaml": helm_release(valuesFrom=[{"kind": "Secret", "name": "login"}]),
        "login.yaml": values_object("Secret", "login", f"user: me\ndb:\n  port: {port}\n"),
        "schema.yaml": chart_schema(
            {"properties": {"db": {"properties": {"port": {"type": "integer"}}}}}
        ),
    }


def test_as_a_kpt_validator(tmp_path):
    pipeline = {
        "Kptfile": kptfile(validators=[{"exec": "validate-app", "configMap": {"provider": "aws"}}])
    }
    kpt_render(write(tmp_path / "good", package(5432) | pipeline))
    bad = write(tmp_path / "bad", package(SECRET) | pipeline)
    done = kpt_render(bad, check=False)
    assert done.returncode == 1
    assert "set by Secret apps/login (login.yaml, line 3 of its key values.yaml)" in done.stderr
    assert SECRET not in done.stdout + done.stderr + contents(bad)["Kptfile"]


def test_as_a_kustomize_transformer(tmp_path):
    def build(port, transformers):
        files = package(port)
        kustomization = {
            "resources": list(files),
            "namePrefix": "prod-",
            "transformers": transformers,
        }
        plugin = kustomize_plugin("validate-app", "ValidateApp", {"fluxVersion": "2.6"})
        write(tmp_path, files | {"kustomization.yaml": kustomization, "validate.yaml": plugin})
        return kustomize_build(tmp_path, check=False)

    assert build(5432, ["validate.yaml"]).stdout == build(5432, []).stdout != ""
    done = build(SECRET, ["validate.yaml"])
    assert (done.returncode, done.stdout) == (1, "")
    assert "db.port must be an integer" in done.stderr
    assert SECRET not in done.stderr


def test_the_hook_and_the_annotations_point_into_the_embedded_values(tmp_path):
    hook = load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]
    command = [*shlex.split(hook["entry"]), *hook["args"]]
    assert call(*command, cwd=write(tmp_path, package(5432))).returncode == 0
    write(tmp_path, package(SECRET))
    line = (tmp_path / "login.yaml").read_text().splitlines().index(f"      port: {SECRET}") + 1
    done = call(*command, cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert f"set by Secret apps/login (login.yaml:{line})" in done.stdout
    done = call("validate-app", "--format=github", ".", cwd=tmp_path, check=False)
    assert (
        f"::error file=login.yaml,line={line},title=values-rejected::HelmRelease apps/web"
        in done.stdout
    )


@pytest.mark.parametrize("stream", ["security-bundle", "security-bundle-priorities"])
def test_the_security_bundle_has_no_error_at_any_stage(stream, tmp_path):
    folder = data("chart-repo/kyverno-0.24.2.tgz-meta")
    schema = chart_schema(
        *((folder / name).read_text() for name in ("values.schema.json", "values.yaml"))
    )
    schema["spec"] |= {"catalog": "giantswarm", "chart": "kyverno", "version": "0.24.2"}
    given = [data("catalogs.yaml"), write(tmp_path, {"schema.yaml": schema})]
    apps = data(f"apps/{stream}.yaml").read_text()

    def converted(stdin, **options):
        outcome = run(app_to_helmrelease, stdin, options, given=given)
        assert outcome.exit_code == 0, outcome.stderr
        return outcome.stdout

    def errors(stdin, earlier=""):
        write(tmp_path, {"earlier.yaml": earlier})
        outcome = run(validate_app, stdin, {"tenancy": "true", "fluxVersion": "2.6"}, given=given)
        assert stdin is upstream or "ChartSchema for kyverno 0.24.2" not in outcome.stderr
        (tmp_path / "earlier.yaml").unlink()
        return set(outcome.codes("error"))

    suspended = converted(apps)
    adopted = converted(suspended, adopt="true")
    removed = converted(adopted, apps="remove")
    upstream = data(f"apps/{stream}.upstream-flux.yaml").read_text()
    for stdin in (apps, upstream, converted(apps, apps="local")):
        assert errors(stdin) == set()
    for earlier, stdin in ((apps, suspended), (suspended, adopted), (adopted, removed)):
        assert errors(stdin, earlier) == set()
    assert "app-removed" in errors(removed, apps)


def fields_by_kind(folder):
    def fields(schema, at):
        yield at
        yield from (f"{at}={value}" for value in schema.get("enum", ()))
        for key, child in schema.get("properties", {}).items():
            yield from fields(child, f"{at}.{key}")
        if "items" in schema:
            yield from fields(schema["items"], f"{at}[*]")

    return {
        crd.get("spec.names.kind"): set(fields(schema, "spec"))
        for crd in read_objects([data(folder)])
        if crd.name.endswith(".fluxcd.io")
        for _, schema in crd.find(
            "spec.versions[storage=true].schema.openAPIV3Schema.properties.spec"
        )
    }


def test_the_table_has_all_that_flux_added_between_the_two_sets_of_crds():
    old, new = fields_by_kind("crds-flux-2.6"), fields_by_kind("crds")
    assert len(new) == 3
    for kind, fields in new.items():
        added = fields - old[kind]
        roots = {
            f for f in added if not any(f.startswith((f"{a}.", f"{a}[", f"{a}=")) for a in added)
        }
        assert roots == {field for field, minor in ADDED_IN.get(kind, {}).items() if minor <= 9}


# fmt: off
EDITS = {
    "App": [
        ("spec.version", "1.0.0"), ("spec.version", 1), ("spec.catalog", None), ("spec.catalogNamespace", None),
        ("spec.config", {}), ("spec.config", {"configMap": {}}), ("spec.config", {"configmap": {"name": "a", "namespace": "b"}}),
        ("spec.kubeConfig", {}), ("spec.kubeConfig.inCluster", "true"), ("spec.kubeConfig.context", {}), ("spec.kubeConfig.context", {"name": "a"}),
        ("spec.install", {"timeout": "1.5m30s", "skipCRDs": True}), ("spec.upgrade", {"timeout": "1h"}), ("spec.upgrade", {"skipCRDs": True}),
        ("spec.rollback", {"timeout": ""}), ("spec.uninstall", {"timeout": 5}), ("spec.namespaceConfig", {"labels": {"a": 1}}),
        *(("spec.extraConfigs", [{"name": "a", "namespace": "b"} | more]) for more in ({"priority": 0}, {"priority": 1}, {"priority": 151}, {"priority": "5"}, {"kind": ""}, {"kind": "secret"})),
        ("spec.extraConfigs", [{"name": "a", "namespace": "b"}, {"name": "a", "namespace": "b", "kind": "configMap"}]),
        ("metadata.name", "Web"), ("metadata.name", "web.v2"), ("metadata.labels.a", "1.0.0+b"), ("metadata.label", {"a": "b"}), ("specs", {"a": 1}),
    ],
    "Catalog": [("spec.title", ""), ("spec.logoURL", None), ("spec.repositories", []), ("spec.storage", {"URL": "a"}), ("spec.config", {"secret": {"name": "a"}}), ("spec.config", None)],
}
# fmt: on


@pytest.mark.xdist_group("apiserver")
def test_the_structure_check_agrees_with_the_api_server(api_server):
    api_server.create_namespaces(["giantswarm"])
    sound = read_objects([ROOT / "testdata/validate-app/unknown-field/passes/input.yaml"])
    edited = []
    for original in sound:
        for number, (field, value) in enumerate(EDITS[original.kind]):
            item = Resource(original.text)
            item.set("metadata.name", f"case-{number}")
            item.delete(field) if value is None else item.set(field, value)
            edited.append(item)
    stdin = documents(*(item.text for item in edited))
    flags = ("--dry-run=server", "--validate=strict", "--output=name", "-f=-")
    accepted = api_server.kubectl("create", *flags, stdin=stdin, check=False).stdout.split()
    structural = [
        r for r in run(validate_app, stdin).results if r.code in ("invalid-object", "unknown-field")
    ]
    refused = {result.item.id for result in structural}
    ours = [f"{i.kind.lower()}.{i.group}/{i.name}" for i in edited if i.id not in refused]
    assert ours == accepted
    assert 0 < len(accepted) < len(edited)


def test_a_syntax_error_in_embedded_values_is_annotated_on_its_line(tmp_path):
    write(tmp_path, package("a: b"))
    line = (tmp_path / "login.yaml").read_text().splitlines().index("      port: a: b") + 1
    done = call("validate-app", "--format=github", ".", cwd=tmp_path, check=False)
    assert f"::error file=login.yaml,line={line},title=invalid-values::" in done.stdout

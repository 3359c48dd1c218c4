""".krmfn.yaml, which every command reads, and the flags that beat it."""

import json

import jsonschema
import pytest

from krmfn.yaml import load
from support.diffs import commit, helm_release
from support.files import documents, write
from support.repositories import app, catalog, config_map, flux, krmfn, migrate, thing

LOCAL = {"config.kubernetes.io/local-config": "true"}


def config(kind, **spec):
    return thing("krmfn.dev/v1alpha1", kind, "options", annotations=LOCAL, spec=spec)


OPTIONS = documents(
    config("RepositoryConfig", given=["outside/catalog.yaml"], render=False, fluxVersion="2.7", kubeVersion="1.31"),
    config("AppToHelmRelease", interval="7m", cluster="c9", vars={"zone": "west"}),
    config("ValidateApp", ignore=["variables-unchecked", "reference-external"]),
    config("OrderRollout", implicit="ignore"),
)  # fmt: skip
CHART = {
    "web/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
    "web/templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: seen}\ndata:\n"
    "  seen: {{ .Capabilities.KubeVersion.Minor }}-{{ .Capabilities.HelmVersion.Version | trunc 2 }}\n",
}


@pytest.fixture
def repository(tmp_path):
    source = {"kind": "GitRepository", "name": "fleet"}
    objects = (
        app(labelled=False),
        config_map("${zone}"),
        helm_release("web", "./web", source=source, interval="1m"),
    )
    files = {
        ".krmfn.yaml": OPTIONS,
        "outside/catalog.yaml": catalog(),
        "prod/flux.yaml": flux("apps", "apps"),
        "apps/all.yaml": documents(*objects),
    }
    return commit(write(tmp_path / "repository", files | CHART))


def written_release(repository, *arguments):
    assert migrate(repository, "--write", *arguments).exit_code == 0
    release, source = (load(text) for text in next(repository.glob("apps/*.helmrelease.yaml")).read_text().split("---\n"))  # fmt: skip
    return release["spec"]["interval"], release["spec"]["kubeConfig"]["secretRef"]["name"], source["spec"]["url"]  # fmt: skip


def test_migrate_takes_its_options_and_given_files_from_the_file(repository):
    assert written_release(repository) == ("7m", "c9-kubeconfig", "oci://registry.example/charts")


def test_a_config_file_beats_it_and_the_command_line_beats_both(repository, tmp_path):
    other = write(tmp_path, {"other.yaml": config("AppToHelmRelease", interval="8m", cluster="c8")})
    found = written_release(repository, "--config", other / "other.yaml", "--cluster=c7")
    assert found[:2] == ("8m", "c7-kubeconfig")


@pytest.mark.parametrize(
    ("flags", "seen"), [((), "31-v3"), (("--flux-version=2.8", "--kube-version=v1.33.2"), "33-v4")]
)
def test_charts_see_the_stated_versions(repository, flags, seen):
    done = krmfn("build", repository, "--render", "--offline", *flags)
    assert f"seen: {seen}\n" in done.stdout
    assert "name: west" in done.stdout
    template = repository / "web/templates/a.yaml"
    template.write_text(template.read_text().replace("seen: {{", "seen: x{{"))
    assert f"x{seen}" in krmfn("diff", repository, "--base=HEAD", "--offline", *flags).stdout


COMMANDS = [
    "build",
    "check --offline",
    "diff --base=HEAD",
    "explain web",
    "upgrades",
    "graph",
    "migrate",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_reads_the_file_and_names_the_line_of_a_fault(repository, command):
    assert "invalid-config" not in krmfn(*command.split(), repository).output
    (repository / ".krmfn.yaml").write_text(OPTIONS.replace("interval:", "intervall:"))
    done = krmfn(*command.split(), repository)
    assert (done.exit_code, "did you mean 'interval'" in done.output) == (1, True)
    line = OPTIONS.splitlines().index("  interval: 7m") + 1
    assert f".krmfn.yaml:{line}" in done.output


@pytest.mark.parametrize("command", COMMANDS)
def test_a_config_map_may_hold_any_functions_options(repository, tmp_path, command):
    data = {"interval": "5m", "ignore": "build-failed", "implicit": "ignore", "charts": "{}"}
    file = write(tmp_path, {"c.yaml": thing("v1", "ConfigMap", "c", data=data)}) / "c.yaml"
    assert "invalid-config" not in krmfn(*command.split(), repository, "--config", file).output


@pytest.mark.parametrize("path", ["../secret.yaml", "/etc/hostname", "link.yaml", "folder", ".git/config"])  # fmt: skip
@pytest.mark.parametrize("option", ["given", "charts"])
def test_it_names_no_path_outside_the_repository(repository, path, option):
    secret = write(repository.parent, {"secret.yaml": config_map("a")}) / "secret.yaml"
    (repository / "folder").mkdir()
    for link in ("link.yaml", "folder/link.yaml"):
        (repository / link).symlink_to(secret)
    named = config("RepositoryConfig", given=[path]), config("ExpandBundle", charts={"a": path})
    write(repository, {".krmfn.yaml": named[option == "charts"]})
    done = krmfn("build", repository)
    assert (done.exit_code, done.stdout) == (1, "")
    assert "is outside the repository" in done.stderr


def test_a_kustomization_at_the_top_must_not_apply_it(tmp_path):
    write(tmp_path, {"flux.yaml": flux("all", "./"), ".krmfn.yaml": config("ValidateApp")})
    done = krmfn("build", tmp_path)
    assert (done.exit_code, "ValidateApp" in done.stdout) == (0, False)
    write(tmp_path, {".krmfn.yaml": thing("krmfn.dev/v1alpha1", "ValidateApp", "a")})
    assert "[config-deployed]" in krmfn("check", tmp_path).stdout


def test_the_schema_accepts_what_the_commands_accept():
    validator = jsonschema.Draft202012Validator(json.loads(krmfn("schema").stdout))
    assert [validator.is_valid(load(text)) for text in OPTIONS.split("---\n")] == [True] * 4
    wrong = (
        config("RepositoryConfig", rendr=True),
        config("ValidateApp", interval="1m"),
        config("Other"),
    )
    assert not any(map(validator.is_valid, wrong))

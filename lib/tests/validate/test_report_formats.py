"""PATH arguments and --format, which every function has."""

import json

import pytest
from click.testing import CliRunner

from krmfn import Config, ResourceList, function
from krmfn.runner.command import command_for
from support.files import contents, write


class Owners(Config):
    fix: bool = False


@function
def owners(resources: ResourceList, config: Owners) -> None:
    """Require an owner."""
    for item in resources.select(kind="Thing"):
        if config.fix:
            item.set("spec.owner", "us")
        elif item.get("spec.owner") != "us":
            resources.results.error("100% wrong\n::error::", item, field="spec.owner")


def thing(name, owner):
    return f"apiVersion: a/v1\nkind: Thing\nmetadata:\n  name: {name}\nspec:\n  owner: {owner}\n"


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"my apps/a,b.yaml": f"# two\n{thing('a', 'us')}---\n{thing('b', 'them')}"})
    return lambda *words, stdin="": CliRunner().invoke(command_for(owners), words, input=stdin)


def test_paths_print_only_results_with_their_lines(command):
    done = command(".")
    assert (done.exit_code, done.stderr) == (1, "")
    assert done.stdout.startswith("error: Thing b spec.owner (my apps/a,b.yaml:14): 100% wrong")


def test_github_commands_are_escaped_and_relative(command, tmp_path):
    assert command("--format", "github", str(tmp_path)).stdout == (
        "::error file=my apps/a%2Cb.yaml,line=14,title=owners"
        "::Thing b spec.owner: 100%25 wrong%0A::error::\n"
    )


def test_sarif_has_the_rule_file_and_line(command):
    (run,) = json.loads(command("--format", "sarif", "my apps").stdout)["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"] == [{"id": "owners"}]
    assert (result["ruleId"], result["level"]) == ("owners", "error")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20apps/a%2Cb.yaml"},
        "region": {"startLine": 14},
    }


def test_a_clean_run_is_an_empty_report(command):
    done = command("--format", "sarif", stdin=thing("a", "us"))
    assert (done.exit_code, json.loads(done.stdout)["runs"][0]["results"]) == (0, [])


@pytest.mark.parametrize(("extra", "line"), [("\tx: 1\n", 7), ("  owner: twice\n", 7)])
def test_a_syntax_error_is_annotated_on_its_line(command, tmp_path, extra, line):
    write(tmp_path, {"bad.yaml": thing("a", "us") + extra})
    stdout = command("--format", "github", "bad.yaml").stdout
    assert stdout.startswith(f"::error file=bad.yaml,line={line},title=invalid-yaml::")


def test_json_gets_no_line_rather_than_a_wrong_one(command, tmp_path):
    (tmp_path / "a.json").write_text(
        '{"apiVersion": "a/v1", "kind": "Thing", "spec": {"owner": 1}}'
    )
    assert command("--format", "github", "a.json").stdout.startswith("::error file=a.json,title=")


def test_kustomize_patches_are_passed_over(command, tmp_path):
    files = {
        "overlay/kustomization.yaml": "patches:\n- path: p/one.yaml\npatchesStrategicMerge: [two.yaml]\n",
        "overlay/p/one.yaml": thing("a", "them"),
        "overlay/two.yaml": thing("a", "them"),
    }
    write(tmp_path, files)
    assert command("overlay").exit_code == command("overlay/p/one.yaml").exit_code == 0


def test_a_mutator_says_that_it_wrote_nothing(command, tmp_path):
    before = contents(tmp_path)
    assert "[changes-not-written]" in command(".", "fix=true").stdout
    assert contents(tmp_path) == before


def test_a_missing_path_is_a_wrong_command_line(command):
    assert command("nowhere").exit_code == 2

import json

from click.testing import CliRunner

from krmfn.cli.main import main
from support.dependencies import obj, provision, requirement
from support.files import documents, kptfile
from support.hosts import ROOT

EXAMPLE = str(ROOT / "examples/platform")


def graph(*arguments):
    done = CliRunner().invoke(main, ["graph", *map(str, arguments)])
    assert done.exit_code == 0, done.output
    return done.stdout


def test_json_has_the_waves_seeds_and_steps():
    plan = json.loads(graph(EXAMPLE, "--format=json", "--completed=unseal"))
    top = {
        node["id"].rpartition("/")[2]: node["wave"] for node in plan["nodes"] if not node["parent"]
    }
    assert [
        top[name] for name in ("argocd", "cert-manager", "issuers", "vault", "secrets", "registry")
    ] == [1, 2, 3, 4, 5, 6]
    assert plan["seeds"] == [
        {
            "secret": "Secret platform/dns-token",
            "keys": ["token"],
            "adopter": "ExternalSecret platform/dns-token",
            "owner": "ClusterIssuer acme",
        }
    ]
    assert {step["name"]: step["completed"] for step in plan["steps"]} == {
        "unseal": True,
        "keycloak-image": False,
    }
    assert (plan["unmet"], plan["cycles"]) == ([], [])


def test_the_page_shows_the_real_table():
    page = (ROOT / "docs/graph.md").read_text()
    shown = page.split("```text\n")[1].split("```")[0].replace("...\n", "").splitlines()
    printed = [" ".join(line.split()) for line in graph(EXAMPLE).splitlines()]
    assert all(" ".join(line.split()) in printed for line in shown if "─" not in line)


def test_users_text_stays_text(tmp_path):
    web = obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web")
    file = tmp_path / "all.yaml"
    file.write_text(documents(web, requirement("ask", web, manual='[red]"]\\ <b>\x1b')))
    assert '[red]"]\\ <b> ' in graph(file)
    assert 'label="ask: [red]\\"]\\\\ <b> "' in graph(file, "--format=dot")
    assert '["ask#58; #91;red#93;#34;#93;#92; #60;b#62;#27;"]' in graph(file, "--format=mermaid")


def test_kptfiles_tell_packages_apart(tmp_path):
    for name, declare in (("db", provision), ("web", requirement)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "Kptfile").write_text(documents(kptfile(name=name)))
        objects = obj("v1", "Service", name), declare("db", capability="db")
        (tmp_path / name / "all.yaml").write_text(documents(*objects))
    nodes = json.loads(graph(tmp_path, "--format=json"))["nodes"]
    assert {node["id"]: node["wave"] for node in nodes} == {"Service db": 1, "Service web": 2}

"""What people read: the text, the comment and the page."""

import pytest

from support.diffs import Outcome, changed, deployment, helm_repository, note
from support.files import documents
from support.repositories import flux, krmfn, thing

MARKUP = "</details><script>alert(1)</script> @team [a](http://b) | \x1b[2J"
CLUSTERS = ("east", "west", "north")


def files(version):
    patch = {
        "target": {"kind": "Secret"},
        "patch": f"[{{op: add, path: /data/b, value: hunter{version}}}]",
    }
    shared = documents(
        deployment("web", f"web:{version}"),
        note("page", f"kept\n````\n{MARKUP * (version - 1)}\npostgres://u:hunter{version}@db/x\n"),
        thing("v1", "Secret", "login", "default", stringData={"a": f"hunter{version}"}),
        helm_repository(f"https://user:hunter{version}@charts.example/{version}?sig=hunter"),
        thing("a.example/v1", "Patcher", "patcher", "default", spec={"patches": [patch]}),
        *([note(MARKUP)] if version == 1 else []),
    )
    made = {f"{name}/flux.yaml": flux("apps", "apps") for name in CLUSTERS[:2]}
    return made | {
        "apps/all.yaml": shared,
        "north/flux.yaml": flux("own", "own"),
        "own/a.yaml": note("a"),
    }


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return changed(tmp_path_factory.mktemp("repo"), files(1), files(2))


def reported(checkout, file):
    assert krmfn("diff", checkout, "--base=HEAD", "--report", file).exit_code == 0
    return file.read_text()


def test_the_text_leads_with_effects_and_says_each_change_once(checkout):
    text = krmfn("diff", checkout, "--base=HEAD").stdout
    assert text.splitlines()[3:7] == [
        "  restart  Deployment default/web in east, west",
        "             because its pod template changes: image",
        "  image    Deployment default/web in east, west",
        "             web:1 -> web:2",
    ]
    assert text.count('+ spec.template.spec.containers[name=web].image: "web:2"') == 1
    assert "data.a: changes, and its value is not shown" in text
    assert "12 objects change in 2 clusters. Effects: 2 prune, 2 restart, 2 image." in text
    assert "2 of 6 roots" in text
    assert "\x1b" not in text


def test_no_secret_or_login_shows_anywhere(checkout, tmp_path):
    texts = [reported(checkout, tmp_path / name) for name in ("a.md", "a.html")]
    texts += (
        krmfn("diff", checkout, "--base=HEAD", each).output
        for each in ("--verbose", "--format=json")
    )
    assert all("charts.example/2" in text and "hunter" not in text for text in texts)


def test_users_text_stays_text(checkout, tmp_path):
    assert "<script>" not in reported(checkout, tmp_path / "a.html")
    prose = reported(checkout, tmp_path / "a.md").split("`````")[::2]
    assert len(prose) == 2
    assert not any(word in part for part in prose for word in ("<script>", "@team", "](http"))


@pytest.mark.parametrize(
    ("effects", "status"), [("uninstall,unchecked", 0), ("restart", 1), ("image", 1), ("reboot", 2)]
)
def test_fail_on(checkout, effects, status):
    done = krmfn("diff", checkout, "--base=HEAD", "--fail-on", effects)
    assert (done.exit_code, "[effect-found]" in done.stderr) == (status, status == 1)


def test_root_selects(checkout):
    assert {each["cluster"] for each in Outcome(checkout, "--root=west").json["changes"]} == {
        "west"
    }
    assert Outcome(checkout, "--root=own").changes == {}


def test_a_comment_is_cut_to_fit_and_keeps_the_effects(tmp_path):
    def many(text, *more):
        return {
            "all.yaml": documents(*(note(f"n{n}", f"{n}{text * 300}") for n in range(200)), *more)
        }

    folder = changed(tmp_path / "repo", many("a", note("last")), many("b"))
    comment = reported(folder, tmp_path / "a.md")
    assert 40_000 < len(comment) <= 60_000
    assert "| **prune** | ConfigMap default/last |" in comment
    assert "cut to fit" in comment

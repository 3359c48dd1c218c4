"""The review page and the pull-request comment."""

import base64
from html.parser import HTMLParser

import pytest

from support.files import documents, write
from support.repositories import app, config_map, krmfn, thing, user_config

MARKUP = "<img src=x>|[link](https://elsewhere.example) @team `code`"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def report(tmp_path):
    """Of an App with a copied Secret and markup in its values, one that needs it, and a blocked one."""
    layers = user_config("own") | user_config("private", "elsewhere", "secret")
    repository = write(tmp_path / "repository", {"apps.yaml": documents(
        app(userConfig=layers, config=user_config("lower"), annotations={"krmfn.dev/copy-secrets": "true"}),
        app("mesh", annotations={"app-operator.giantswarm.io/depends-on": "c1-dns"}),
        app("vault", catalog=MARKUP),
        config_map("lower", "replicas: 1\n"),
        config_map("own", f"replicas: 2\nnote: '</pre><script>{MARKUP}'\n"),
        thing("v1", "Secret", "private", "elsewhere", stringData={"values": "password: hunter2\n"}),
    )})  # fmt: skip

    def made(name):
        krmfn("migrate", repository, "--report", tmp_path / name)
        text = (tmp_path / name).read_text()
        assert "hunter2" not in text
        assert base64.b64encode(b"password: hunter2").decode()[:20] not in text
        return text

    return made


def test_the_page_shows_each_app_its_replacement_values_and_order(report):
    text = " ".join(Page(report("page.html")).text.split())
    for expected in (
        "3 Apps in 1 root: 2 ready with assumptions, 1 blocked.",
        "Needs attention 1 App blocked catalog-missing Show c1-vault: spec.catalog:",
        "kind: App metadata: name: c1-dns",
        "kind: HelmRelease metadata: name: c1-dns",
        'stringData: values: "***"',
        "replicas2ConfigMap org-acme/ownspec.userConfig.configMapConfigMap org-acme/lower",
        "password***Secret elsewhere/private",
        "waited for. c1-dns c1-mesh",
        "catalog-missing",
    ):
        assert expected in text


def test_the_page_is_self_contained_and_users_text_stays_text(report):
    page = Page(report("page.html"))
    assert f"</pre><script>{MARKUP}" in page.text
    assert (page.tags.count("script"), page.tags.count("img")) == (1, 0)
    assert {address[0] for address in page.addresses} == {"#"}


def test_the_comment_has_blocked_apps_first_and_users_text_stays_text(report):
    text = report("comment.md")
    rows = [line for line in text.splitlines() if line.startswith("| ")]
    assert rows[1] == "| blocked | org-acme/c1-vault | vault 1.0.0 | 0 of 3 | . |"
    assert [
        mark for mark in ("<img", "[link]", "https://elsewhere", "@team", "`code`") if mark in text
    ] == []
    assert MARKUP in Page(text).text.replace("\u200b", "")


def test_a_long_comment_is_cut_to_what_github_takes(tmp_path):
    repository = write(
        tmp_path / "repository", {"apps.yaml": documents(*(app(f"app{n}") for n in range(90)))}
    )
    krmfn("migrate", repository, "--report", tmp_path / "comment.md")
    text = (tmp_path / "comment.md").read_text()
    assert len(text) < 65_536
    assert "cut to fit" in text
    assert text.count("| ready with assumptions |") == 90

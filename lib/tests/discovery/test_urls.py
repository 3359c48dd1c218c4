"""Credentials in a URL are used for fetching, and go nowhere else."""

import base64

import pytest

from krmfn.core.urls import (
    extended,
    has_credentials,
    public,
    redacted,
    shown,
    without_credentials,
    without_login,
)
from support.catalogs import GROUP, app, catalog, helm_source, oci_source
from support.charts import registry_files, repository
from support.files import write

GOOD = repository(("web", "1.0.0"))
PASSWORDS = {
    "CANARY": "CANARY",
    "CAN%2FARY%40": "CAN/ARY@",
    **{
        text: text for text in ("CAN/ARY", "CAN#ARY", "CAN@ARY", "CAN?ARY=", "1/CAN ARY", "CAN[ARY")
    },
}
BROKEN = [
    "https://ada:CANARY@",
    "https://ada:CANARY@[::1/charts",
    "https://ada:CANARY@museum:port/charts",
    "https://ada:CANARY%40museum/charts",
    "https://ada:CANARY/charts",
    "https://CAN/ARY@museum/charts",
    "https://ada.b:1/CANARY@127.0.0.1/charts",
    "https://ada:CAN@a.ry/CANARY@127.0.0.1/charts",
    "https:/ada:CANARY@127.0.0.1/charts",
    "https//ada:CANARY@museum",
    "ada:CANARY@127.0.0.1",
    " HTTPS://CANARY@127.0.0.1",
    "s3://museum/charts?token=a@CANARY",
    "s3://museum/charts#CANARY",
]


def leaks(text):
    return "CAN" in text or "ARY" in text


@pytest.mark.parametrize("url", BROKEN)
def test_an_invalid_url_is_not_repeated(url):
    assert not leaks(shown(url) + public(url))


def test_a_url_without_credentials_stays_whole():
    for url in (
        "https://cdn.example/gh/acme/charts@main/stable",
        "https://example.org/users/ada@example.org",
        "http://museum:8080/charts",
        "http://[::1]:8080/charts",
        "oci://registry:5000/charts/web@sha256:abc",
        "file:///home/ada@work/charts",
        "https://${host:=charts.example}:${port}/${path#/}",
        "https://ada:${password}@charts.example/stable?sig=${signature}",
        "${mirror}",
    ):
        assert (public(url), has_credentials(url), redacted(url)) == (url, False, url)
    assert extended("https://a.example/b?${token}", "/") == "https://a.example/b/?${token}"


def test_redaction_leaves_a_mark():
    live = {
        "urls": ["oci://ada:CAN ARY@a.example/b"],
        "reason": 'get "https://a.example/b?sig=CANARY": 403',
    }
    assert redacted(live) == {
        "urls": ["oci://REDACTED@a.example/b"],
        "reason": 'get "https://a.example/b?REDACTED": 403',
    }
    assert has_credentials(redacted(live)["urls"][0])
    assert without_login("https://ada:CANARY@a.example/b?raw=1") == "https://a.example/b?raw=1"


@pytest.mark.parametrize(
    "text",
    [
        "https://10.0.6.53:32400,https://plex.example.com:443",
        r"^https://github\.com/acme/web/\.github/workflows/release\.yml@refs/tags/v\d+$",
        "http://prometheus:9090/api/v1/query?query=up@1609746000",
        "http://web:http/healthz",
        "http://$(HOST):$(PORT)/metrics",
        "https://mastodon/@ada",
        "ssh://git@git.example/acme/fleet",
        "redis://:${password}@cache.example:6379/3",
    ],
)
def test_text_without_a_login_is_not_masked(text):
    assert without_credentials(text) == text


@pytest.mark.parametrize(
    "login",
    [
        "CANARY",
        "CAN/ARY",
        "ada:CANARY",
        "ada:CAN/ARY",
        "ada:CAN#A@RY",
        "ada:1/CANARY",
        "ada:${x}/CANARY",
    ],
)
def test_a_login_is_masked_in_any_text(login):
    text = "--url=https://{}@a.example/b --verbose"
    assert without_credentials(text.format(login)) == text.format("REDACTED")


@pytest.mark.parametrize("scheme", ["http", "oci"])
def test_any_password_is_used_but_not_repeated(serve, discover, dead, tmp_path, scheme):
    server = serve()
    link = f"http://ada:CANARY@{server.host}/web"
    fields = {"icon": link, "annotations": {f"{GROUP}/readme": f"{link}?sig=CANARY"}}
    server.files = repository(("web", "1.0.0", None, fields)) | registry_files(
        {"1.0.0": "1.0.0"}, "web"
    )
    for number, (typed, meant) in enumerate(PASSWORDS.items()):
        header = "Basic " + base64.b64encode(f"ada:{meant}".encode()).decode()
        server.guard = lambda request, header=header: (
            request.headers["Authorization"] != header and request.reply(401)
        )
        urls = [f"{scheme}://ada:{typed}@{host}/" for host in (dead, server.host)]
        given = write(tmp_path / str(number), {"catalog.yaml": catalog(*urls)})
        outcome = discover(app(), given=[given])
        assert outcome.codes() == ["repository-failed"], typed
        assert outcome.item("ChartSchema").get("spec.version") == "1.0.0"
        assert not leaks(outcome.stdout + outcome.stderr), typed


def test_a_login_is_not_sent_to_a_host_that_is_a_guess(serve, discover, tmp_path):
    first, second = serve(GOOD), serve(GOOD)
    url = f"http://ada:CANARY@{first.host}/team@{second.host}/"
    outcome = discover(app(), given=[write(tmp_path, {"catalog.yaml": catalog(url)})])
    assert "write @ as %40" in outcome.stderr
    assert not leaks(outcome.stderr)
    assert first.requests == second.requests == []


def test_a_query_goes_with_every_relative_link(serve, discover, tmp_path):
    server = serve({f"charts/{path}": content for path, content in GOOD.items()})
    source, release = helm_source(f"{server.url}/charts?sv=1&sig=CAN%2BARY/")
    outcome = discover(release, given=[write(tmp_path, {"source.yaml": source})])
    assert outcome.codes() == []
    assert [path for path, _ in server.requests[:2]] == [
        f"/charts/{file}?sv=1&sig=CAN%2BARY/" for file in ("index.yaml", "web-1.0.0.tgz")
    ]
    assert not leaks(outcome.stdout)


@pytest.mark.parametrize("mirror", ["http://ada:CANARY@{}", "http://{}?sig=CANARY"])
def test_no_source_is_moved_to_a_url_with_credentials(serve, discover, dead, tmp_path, mirror):
    urls = f"http://{dead}", mirror.format(serve(GOOD).host)
    given = [write(tmp_path / "one", {"catalog.yaml": catalog(*urls)})]
    outcome = discover(*helm_source(urls[0]), given=given)
    assert outcome.codes() == ["repository-failed", "source-stranded"]
    assert "secretRef" in outcome.stderr
    assert not leaks(outcome.stdout + outcome.stderr)

    free = serve(GOOD).url
    given = [write(tmp_path / "two", {"catalog.yaml": catalog(*urls, free)})]
    moved = discover(*helm_source(urls[0]), given=given)
    assert moved.item("HelmRepository").get("spec.url") == f"{free}/"


def test_a_source_with_credentials_in_its_url_stays(oci, discover, dead):
    objects = oci_source(f"oci://ada:CAN/ARY@{dead}/charts")
    outcome = discover(catalog(f"oci://{dead}/charts", oci), *objects)
    assert outcome.codes() == ["repository-failed", "source-stranded"]
    assert not leaks(outcome.stderr)

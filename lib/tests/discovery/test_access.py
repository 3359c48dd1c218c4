"""Credentials, tokens, paging, proxies and certificate authorities."""

import base64
import json
import os

import httpx
import pytest

from krmfn import ResourceList
from krmfn.helm.fetch.errors import FetchError
from krmfn.releases.repositories import Repositories
from support.catalogs import app, catalog, helm_source, oci_source
from support.charts import registry, repository
from support.files import write
from support.hosts import call

GOOD = repository(("web", "1.0.0"))
PASSWORD = "open-sesame"
PAIR = base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
BCRYPT = "$2b$04$gKIeEVdj.qg0ShdQ0nlc7OowigNArPu4GMM9Nlh2B8Th4in69bTIm"  # of PASSWORD


def secret(data, **annotations):
    metadata = {"name": "login", "namespace": "web", "annotations": annotations}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def docker_config(host):
    return json.dumps({"auths": {host: {"auth": PAIR}}})


def protected(server):
    server.guard = lambda request: (
        request.headers["Authorization"] != f"Basic {PAIR}" and request.reply(401)
    )
    return server


def succeeded(outcome):
    return (
        outcome.results == []
        and outcome.item("ChartSchema").get("spec.defaults") == "replicas: 1\n"
    )


def test_a_helm_repositorys_credentials(serve, discover):
    server = protected(serve(GOOD))
    login = {"username": "ada", "password": PASSWORD}
    assert discover(catalog(server.url), app()).codes() == ["catalog-unreachable"]
    assert succeeded(discover(*helm_source(server.url, secretRef={"name": "login"}), secret(login)))
    assert succeeded(
        discover(
            catalog(server.url), app(), secret(login, **{"krmfn.dev/repository": server.url + "/"})
        )
    )
    call("helm", "repo", "add", "acme", server.url, "--username=ada", f"--password={PASSWORD}")
    assert succeeded(discover(catalog(server.url), app()))


def test_credentials_stay_with_their_host(serve, discover):
    storage, mirror = serve(GOOD), serve(GOOD)
    server = protected(
        serve(repository(("web", "1.0.0", None, {"urls": [f"{storage.url}/web-1.0.0.tgz"]})))
    )
    login = secret(
        {"username": "ada", "password": PASSWORD}, **{"krmfn.dev/repository": server.url}
    )
    for archive in (
        404,
        lambda request: request.reply(302, headers={"Location": f"{storage.url}/web-1.0.0.tgz"}),
    ):
        server.files["web-1.0.0.tgz"] = archive
        assert succeeded(discover(catalog(server.url, mirror.url), app(), login))
    assert storage.requests == [("/web-1.0.0.tgz", None)] * 2
    assert mirror.requests == [("/index.yaml", None)] * 2


def test_a_registry_with_basic_authentication(
    oci, registry_folder, discover, tmp_path, monkeypatch
):
    write(tmp_path, {"htpasswd": f"ada:{BCRYPT}\n"})
    with registry(
        registry_folder, auth={"htpasswd": {"realm": "test", "path": str(tmp_path / "htpasswd")}}
    ) as host:
        url = f"oci://{host}/charts"
        wrong = secret({".dockerconfigjson": docker_config("registry.example")})
        assert "credentials are missing or wrong" in discover(catalog(url), app(), wrong).stderr
        assert succeeded(
            discover(
                *oci_source(url, secretRef={"name": "login"}),
                secret({".dockerconfigjson": docker_config(host)}),
            )
        )

        for pattern, works in (("*.0.0.1", True), ("*.0.1", False)):
            wild = secret({".dockerconfigjson": docker_config(host.replace("127.0.0.1", pattern))})
            assert (discover(catalog(url), app(), wild).codes() == []) is works

        config = tmp_path / "docker_config" / "config.json"
        write(config.parent, {config.name: docker_config(f"https://{host}/v1/")})
        assert succeeded(discover(catalog(url), app()))

        answer = json.dumps({"Username": "ada", "Secret": PASSWORD})
        write(
            tmp_path,
            {
                "bin/docker-credential-test": f"#!/bin/sh\n[ \"$(cat)\" = {host} ] && echo '{answer}'\n"
            },
        )
        (tmp_path / "bin" / "docker-credential-test").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
        config.write_text(json.dumps({"credHelpers": {host: "test"}}))
        assert succeeded(discover(catalog(url), app()))

        config.unlink()
        call(
            "helm",
            "registry",
            "login",
            "--plain-http",
            host,
            "--username=ada",
            "--password-stdin",
            stdin=PASSWORD,
        )
        assert succeeded(discover(catalog(url), app()))


@pytest.fixture
def gateway(serve, oci):
    """The registry behind a token service, with one tag to a page, and blobs on another host."""
    backend = "http://" + oci.split("/")[2]
    tokens, storage, front = serve(), serve(), serve()
    client = httpx.Client(trust_env=False, verify=False)

    def fetched(request):
        return client.get(backend + request.path, headers={"Accept": request.headers["Accept"]})

    def answer(request):
        if request.headers["Authorization"] != "Bearer granted":
            challenge = f'Bearer realm="{tokens.url}/token",service="test"'
            return request.reply(401, headers={"WWW-Authenticate": challenge})
        if "/blobs/" in request.path:
            return request.reply(307, headers={"Location": storage.url + request.path})
        path, _, last = request.path.partition("?last=")
        real = fetched(request)
        if not path.endswith("/tags/list") or real.status_code != 200:
            return request.reply(real.status_code, real.content)
        tags = sorted(
            tag for tag in [*real.json()["tags"], "latest", "sha256-abc.sig"] if tag > last
        )
        link = {"Link": f'<{path}?last={tags[0]}>; rel="next"'} if tags[1:] else {}
        return request.reply(200, json.dumps({"tags": tags[:1]}).encode(), link)

    front.guard = answer
    storage.guard = lambda request: request.reply(200, fetched(request).content)
    front.tokens, front.storage, front.oci = tokens, storage, f"oci://{front.host}/charts"
    with client:
        yield front


@pytest.mark.parametrize(
    "auths",
    [None, {"auth": PAIR}, {"identitytoken": "refresh-me"}],
    ids=["anonymous", "password", "refresh token"],
)
def test_tokens_and_pages(gateway, discover, auths):
    def grant(request):
        is_known = (
            request.headers["Authorization"] == f"Basic {PAIR}"
            or "refresh_token=refresh-me" in request.body
        )
        is_scoped = "scope=repository%3Acharts%2Fweb%3Apull" in request.path + request.body
        request.reply(
            200 if is_scoped and (is_known or not auths) else 401, b'{"access_token": "granted"}'
        )

    gateway.tokens.files["token"] = grant
    login = secret({".dockerconfigjson": json.dumps({"auths": {gateway.host: auths}})})
    outcome = discover(catalog(gateway.oci), app(), login)
    assert succeeded(outcome)
    assert outcome.item("CatalogStatus").get("spec.versions") == {
        "web": ["1.10.0", "1.1.0+build.7", "1.0.0"]
    }
    assert len(gateway.tokens.requests) == 1
    assert {authorization for _, authorization in gateway.storage.requests} == {None}


def test_a_refusal_of_one_chart_does_not_fail_the_registry(gateway, discover):
    gateway.tokens.files["token"] = lambda request: request.reply(
        200 if "web" in request.path else 403, b'{"token": "granted"}'
    )
    outcome = discover(catalog(gateway.oci), app(), app("typo"), charts="all")
    assert outcome.codes() == ["listing-incomplete"] * 2
    assert outcome.item("CatalogStatus").get("spec") == {
        "failedRepositories": [],
        "versions": {"web": ["1.10.0", "1.1.0+build.7", "1.0.0"]},
    }


def test_a_registrys_blob_is_checked(gateway, discover):
    gateway.tokens.files["token"] = b'{"token": "granted"}'
    gateway.storage.guard = lambda request: request.reply(200, b"something else")
    assert discover(catalog(gateway.oci), app()).codes("error") == ["digest-mismatch"]


def test_the_proxy_variable(serve, discover, dead, monkeypatch):
    proxy = serve({f"http://{dead}/{path}": content for path, content in GOOD.items()})
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "none.invalid")
    assert succeeded(discover(catalog(f"http://{dead}"), app()))


def test_one_archive_from_the_first_repository_that_has_it(serve, dead):
    urls = [f"http://{dead}", serve(repository(("db", "1.0.0"))).url, serve(GOOD).url]
    with Repositories(ResourceList()) as repositories:
        assert repositories.archive(urls, "web", "v1.0.0") == GOOD["web-1.0.0.tgz"]
        with pytest.raises(FetchError, match=r"cannot be reached; .* does not list web 2.0.0"):
            repositories.archive(urls, "web", "2.0.0")


def test_a_refresh_token_follows_no_redirect(gateway, serve, discover, tmp_path, monkeypatch):
    other = serve({"token": b'{"access_token": "granted"}'})
    gateway.tokens.guard = lambda request: request.reply(
        307, headers={"Location": f"{other.url}/token"}
    )
    auths = {gateway.host: {"identitytoken": "refresh-me"}}
    (tmp_path / "config.json").write_text(json.dumps({"auths": auths}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    assert discover(catalog(gateway.oci), app()).codes() == ["catalog-unreachable"]
    assert other.requests == []

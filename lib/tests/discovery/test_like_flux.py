"""What Helm and Flux can fetch, discover-catalog fetches too, and it means the same version."""

import hashlib
import json
import ssl
import time
from email.utils import formatdate

import pytest

from krmfn import ResourceList
from krmfn.giantswarm.entries import Entries
from krmfn.helm.fetch import http, limits
from krmfn.releases.uses import ChartUses
from support.catalogs import app, catalog, helm_source, oci_source
from support.charts import registry_files, repository
from support.hosts import call

GOOD = repository(("web", "1.0.0"))
VERSIONS = ("1.0.0", "1.0.5", "1.0.6+b", "1.1.0-rc.1", "1.1.0-test.1")
REGISTRY = registry_files({"latest": "1.0.0"} | {version: version for version in VERSIONS})
DIGEST = "sha256:" + hashlib.sha256(REGISTRY["v2/charts/web/manifests/1.0.0"]).hexdigest()
CHART_LAYER = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip"}


def secret(name, data):
    metadata = {"name": name, "namespace": "web"}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def schemas(outcome):
    assert outcome.codes() == [], outcome.stderr
    return [item.get("spec.version") for item in outcome.items if item.kind == "ChartSchema"]


def linking(*urls, **fields):
    return {
        "index.yaml": repository(("web", "1.0.0", None, {"urls": list(urls)} | fields))[
            "index.yaml"
        ]
    }


@pytest.mark.parametrize(
    ("ref", "settings", "version"),
    [
        ({"semver": ">=1.0.0-0", "semverFilter": "-rc"}, {}, "1.1.0-rc.1"),
        ({"semver": "1.x", "tag": "1.0.0"}, {}, "1.0.5"),
        ({"semver": "1.x"}, {"layerSelector": CHART_LAYER}, "1.0.6+b"),
        ({"digest": DIGEST}, {}, "1.0.0"),
        ({"digest": DIGEST, "tag": "1.0.5"}, {}, "1.0.0"),
        ({"digest": DIGEST, "semver": "1.x"}, {}, "1.0.0"),
        ({"tag": ""}, {}, "latest"),
    ],
)
def test_the_whole_ref_counts(serve, discover, ref, settings, version):
    outcome = discover(*oci_source(f"oci://{serve(REGISTRY).host}/charts", ref, **settings))
    assert schemas(outcome) == [version]
    assert discover(outcome.stdout).stdout == outcome.stdout
    resources = ResourceList(list(outcome.items))
    use = ChartUses(resources).of(outcome.item("HelmRelease"))
    assert Entries(resources).find(use).version == version


@pytest.mark.parametrize(
    ("status", "code"), [(404, "version-unlisted"), (500, "schema-unavailable")]
)
def test_a_digest_that_is_not_served_keeps_its_schema(serve, discover, status, code):
    server = serve(REGISTRY)
    before = discover(*oci_source(f"oci://{server.host}/charts", {"digest": DIGEST}))
    server.files[f"v2/charts/web/manifests/{DIGEST}"] = status
    after = discover(before.stdout)
    assert after.codes() == [code]
    assert after.item("ChartSchema").text == before.item("ChartSchema").text


def test_a_tag_is_taken_as_it_is_spelled(serve, discover):
    url = f"oci://{serve(REGISTRY).host}/charts"
    for objects in (oci_source(url, {"tag": "v1.0.0"}), helm_source(url, "1.0.6")):
        assert discover(*objects).codes() == ["version-unlisted"]


def test_an_index_of_manifests(serve, discover):
    listing = json.dumps({"manifests": [{"digest": DIGEST}]}).encode()
    server = serve(REGISTRY | {"v2/charts/web/manifests/1.0.0": listing})
    assert schemas(discover(*oci_source(f"oci://{server.host}/charts"))) == ["1.0.0"]


def test_the_indexs_own_urls_come_before_a_guess(serve, discover, oci, dead):
    page = {"web-1.0.0.tgz": b"<html>Our charts</html>"}
    for link in (f"{serve(GOOD).url}/web-1.0.0.tgz", f"{oci}/web:1.0.0"):
        portal = serve(page | linking(link))
        assert schemas(discover(*helm_source(portal.url))) == ["1.0.0"]
        assert ("/web-1.0.0.tgz", None) not in portal.requests
    for first, fields in ((f"http://{dead}", {}), (serve(page).url, {"digest": ""})):
        copy = serve(GOOD | linking(f"{first}/web-1.0.0.tgz", **fields))
        assert schemas(discover(*helm_source(copy.url))) == ["1.0.0"]


def test_no_source_moves_to_a_copy_that_links_to_what_failed(serve, discover, dead):
    copy = serve(GOOD | linking(f"http://{dead}/web-1.0.0.tgz"))
    outcome = discover(catalog(f"http://{dead}", copy.url), *helm_source(f"http://{dead}"))
    assert outcome.codes() == ["repository-failed", "source-stranded"]
    assert "sends Flux to" in outcome.stderr


def test_pass_credentials(serve, discover):
    storage = serve(GOOD)
    storage.guard = lambda request: not request.headers["Authorization"] and request.reply(401)
    url = serve(linking(f"{storage.url}/web-1.0.0.tgz")).url
    login, named = secret("login", {"username": "ada", "password": "x"}), {"name": "login"}
    assert "sets passCredentials" in discover(*helm_source(url, secretRef=named), login).stderr
    passing = helm_source(url, secretRef=named, passCredentials=True)
    assert schemas(discover(*passing, login)) == ["1.0.0"]


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """One self-signed certificate serves as the authority, the server's and the client's."""
    key, certificate = (tmp_path_factory.mktemp("tls") / name for name in ("key", "certificate"))
    subject = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
    call(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ed25519",
        "-nodes",
        "-keyout",
        key,
        "-out",
        certificate,
        *subject,
    )
    return certificate, key


def server_context(pem):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*pem)
    return tls


def test_the_ca_variable(serve, discover, pem, tmp_path, monkeypatch):
    objects = catalog(serve(GOOD, server_context(pem)).url), app()
    assert "certificate that is not trusted" in discover(*objects).stderr
    monkeypatch.setenv("SSL_CERT_FILE", str(pem[0]))
    assert schemas(discover(*objects)) == ["1.0.0"]
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    assert "SSL_CERT_FILE does not name" in discover(*objects).stderr


@pytest.mark.parametrize(
    ("field", "keys"),
    [
        ("certSecretRef", ("ca.crt", "tls.crt", "tls.key")),
        ("secretRef", ("caFile", "certFile", "keyFile")),
    ],
)
def test_a_sources_certificates(serve, discover, pem, field, keys):
    tls = server_context(pem)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(pem[0])
    objects = helm_source(serve(GOOD, tls).url, **{field: {"name": "tls"}})
    data = dict(zip(keys, (file.read_text() for file in (pem[0], *pem)), strict=True))
    assert schemas(discover(*objects, secret("tls", data))) == ["1.0.0"]
    no_client = secret("tls", {keys[0]: data[keys[0]]})
    assert discover(*objects, no_client).codes() == ["catalog-unreachable"]
    assert (
        "no usable certificate" in discover(*objects, secret("tls", data | {keys[2]: "x"})).stderr
    )


def test_an_insecure_registry_may_have_any_certificate(serve, discover, pem):
    url = f"oci://{serve(REGISTRY, server_context(pem)).host}/charts"
    assert discover(*oci_source(url)).codes() == ["catalog-unreachable"]
    assert schemas(discover(*oci_source(url, insecure=True))) == ["1.0.0"]


def test_a_sources_proxy(serve, discover, dead):
    def through(address, host):
        data = {"address": address, "username": "ada", "password": "x"}
        objects = oci_source(f"oci://{host}/charts", proxySecretRef={"name": "proxy"})
        return discover(*objects, secret("proxy", data))

    proxy = serve({f"http://{dead}/{path}": content for path, content in REGISTRY.items()})
    proxy.guard = lambda request: (
        request.headers["Proxy-Authorization"] != "Basic YWRhOng=" and request.reply(407)
    )
    assert schemas(through(proxy.url, dead)) == ["1.0.0"]
    assert schemas(through(f"http://{dead}", serve(REGISTRY).host)) == ["1.0.0"]


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_waited_for(serve, discover, monkeypatch, status):
    slept = []
    monkeypatch.setattr(http.time, "sleep", slept.append)
    server, waits = serve(GOOD), ["7", "7", "7", formatdate(time.time() + 90, usegmt=True)]
    server.guard = lambda request: (
        waits and request.reply(status, headers={"Retry-After": waits.pop(0)})
    )
    assert schemas(discover(*helm_source(server.url))) == ["1.0.0"]
    assert slept[:3] == [7] * 3
    assert 7 < slept[3] <= 90


@pytest.mark.parametrize("file", ["index.yaml", "web-1.0.0.tgz"])
@pytest.mark.parametrize(("status", "headers"), [(429, {}), (503, {"Retry-After": "3600"})])
def test_a_server_that_stays_busy_keeps_its_sources(serve, discover, file, status, headers):
    busy = serve(GOOD | {file: lambda request: request.reply(status, headers=headers)})
    outcome = discover(catalog(busy.url, serve(GOOD).url), *helm_source(busy.url))
    assert outcome.codes() == ["repository-failed"]
    assert outcome.item("HelmRepository").get("spec.url") == busy.url
    assert outcome.item("CatalogStatus").get("spec.failedRepositories") == []


def test_the_deadline_covers_headers_and_pages(serve, discover, monkeypatch):
    def drip(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not request.server.stopping.wait(0.01):
            request.wfile.write(b"a")

    def endless(request):
        request.server.stopping.wait(0.02)
        request.reply(200, b"{}", {"Link": f'<{request.path}>; rel="next"'})

    monkeypatch.setattr(limits, "TIMEOUTS_PER_DOWNLOAD", 0.03)
    server = serve(REGISTRY | {"index.yaml": drip, "v2/charts/web/tags/list": endless})
    for url in (server.url, f"oci://{server.host}/charts"):
        assert "was not complete after 0.3 s" in discover(catalog(url), app()).stderr


def sent_logins(server):
    """Makes the server ask for a login, and gives the list of those that it receives."""
    received = []

    def guard(request):
        if login := request.headers["Authorization"]:
            return received.append(login)
        return request.reply(401, headers={"WWW-Authenticate": "Basic"})

    server.guard = guard
    return received


LOGIN = secret("login", {"username": "ada", "password": "x"})
WITH_LOGIN = {"secretRef": {"name": "login"}}


@pytest.mark.parametrize(("files", "scheme"), [(GOOD, "https"), (REGISTRY, "oci")])
def test_an_insecure_helm_repository_still_verifies_certificates(
    serve, discover, pem, files, scheme
):
    received = sent_logins(server := serve(files, server_context(pem)))
    url = f"{scheme}://{server.host}{'/charts' * (scheme == 'oci')}"
    kind = {"type": "oci"} if scheme == "oci" else {}
    outcome = discover(*helm_source(url, insecure=True, **kind, **WITH_LOGIN), LOGIN)
    assert (outcome.codes(), received) == (["catalog-unreachable"], [])


def test_an_unverified_registry_gets_only_the_login_of_its_insecure_source(
    serve, discover, pem, tmp_path, monkeypatch
):
    received = sent_logins(server := serve(REGISTRY, server_context(pem)))
    url = f"oci://{server.host}/charts"
    config = json.dumps({"auths": {server.host: {"username": "bob", "password": "y"}}})
    (tmp_path / "config.json").write_text(config)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    careful, _ = oci_source(url, **WITH_LOGIN)
    careful["metadata"]["name"] = "careful"
    pull = secret("pull", {".dockerconfigjson": config})
    discover(*oci_source(url, insecure=True), careful, LOGIN, pull)
    assert received == []
    assert schemas(discover(*oci_source(url, insecure=True, **WITH_LOGIN), LOGIN)) == ["1.0.0"]
    assert set(received) == {"Basic YWRhOng="}


def test_an_intermediate_authority_can_be_trusted_by_itself(serve, discover, tmp_path):
    def issue(name, issuer, extension):
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
        signer = ("-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key") if issuer else ()
        files = ("-keyout", f"{name}.key", "-out", f"{name}.crt")
        call("openssl", "req", "-x509", *key, *signer, *files, "-subj", f"/CN={name}", "-addext", extension, cwd=tmp_path)  # fmt: skip

    issue("root", None, "keyUsage=keyCertSign")
    issue("issuer", "root", "keyUsage=keyCertSign")
    issue("leaf", "issuer", "subjectAltName=IP:127.0.0.1")
    server = serve(GOOD, server_context((tmp_path / "leaf.crt", tmp_path / "leaf.key")))
    objects = helm_source(server.url, certSecretRef={"name": "tls"})
    authority = secret("tls", {"ca.crt": (tmp_path / "issuer.crt").read_text()})
    assert schemas(discover(*objects, authority)) == ["1.0.0"]

import pytest

from krmfn.helm.fetch import http
from krmfn.testing import run
from krmfn_functions.discover_catalog.function import discover_catalog
from support.charts import WebServer, pack, registry, repository
from support.files import documents
from support.hosts import call, free_port


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, tmp_path):
    """No request can leave the machine, and none of its credentials is read."""
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HELM_CONFIG_HOME", "HELM_CACHE_HOME", "DOCKER_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    monkeypatch.setenv("KRMFN_DEBUG", "1")
    monkeypatch.setattr(http, "_PAUSES_SECONDS", (0, 0))


@pytest.fixture
def serve():
    servers = []

    def start(files=None, tls=None):
        servers.append(WebServer(files, tls))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def dead():
    """A host and port where nothing listens."""
    return f"127.0.0.1:{free_port()}"


@pytest.fixture
def discover():
    def discover(*objects, given=(), **options):
        return run(discover_catalog, documents(*objects), options, given=given)

    return discover


@pytest.fixture(scope="session")
def registry_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("registry")


@pytest.fixture(scope="session")
def oci(registry_folder):
    """The URL of a real registry that Helm has pushed charts to."""
    home = {"HELM_CONFIG_HOME": str(registry_folder), "DOCKER_CONFIG": str(registry_folder)}
    notes = {
        "io.giantswarm.application.team": "blue",
        "io.giantswarm.application.restrictions.cluster-singleton": "true",
    }
    with registry(registry_folder) as host:
        for name, version in [
            ("web", "1.0.0"),
            ("web", "1.1.0+build.7"),
            ("web", "1.10.0"),
            ("db", "2.0.0"),
        ]:
            file = registry_folder / f"{name}-{version}.tgz"
            file.write_bytes(
                pack(
                    name,
                    version,
                    {"values.yaml": "replicas: 1\n"},
                    appVersion="7.1",
                    annotations=notes,
                )
            )
            call("helm", "push", "--plain-http", file, f"oci://{host}/charts", env=home)
        yield f"oci://{host}/charts"


@pytest.fixture
def urls(serve, oci, dead):
    return {
        "http": serve(repository(("web", "1.0.0"), ("web", "1.1.0"))).url,
        "oci": oci,
        "dead http": f"http://{dead}",
        "dead oci": f"oci://{dead}/charts",
    }

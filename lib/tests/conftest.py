import os
import signal
from contextlib import ExitStack, nullcontext
from functools import cache

import pytest

from krmfn.kube.server.process import ServerProcess
from support.apiserver import ApiServer
from support.hosts import data

# A background job ignores Ctrl-C, and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Progress lines depend on the machine's speed, so only the test of them asks for them.
os.environ.pop("CI", None)
os.environ.pop("KUBEBUILDER_ASSETS", None)
# Test repositories name hosts such as git.example. The tests' own servers speak plain HTTP.
os.environ["GIT_ALLOW_PROTOCOL"] = "file:http"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """One for each worker, and never the user's. Nor are the programs of their `krmfn install`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session", autouse=True)
def one_local_server():
    """The commands that a worker runs in its own process share one local API server."""
    with pytest.MonkeyPatch.context() as patch, ExitStack() as running:
        start = cache(lambda found: nullcontext(running.enter_context(ServerProcess(found))))
        patch.setattr("krmfn.kube.server.api_server.ServerProcess", start)
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("KRMFN_FORBID_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI forbids: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def api_servers(tmp_path_factory):
    """Starts an API server with a folder of CRDs from the shared data, once for each folder."""
    running = {}

    def server(crds):
        if crds not in running:
            folder = data(crds)
            running[crds] = ApiServer(tmp_path_factory.mktemp("apiserver"))
            running[crds].start()
            running[crds].install_crds(folder)
            running[crds].install_crds(*data("crds").glob("application.giantswarm.io_*"))
        return running[crds]

    yield server
    for started in running.values():
        started.stop()


@pytest.fixture
def api_server(api_servers):
    """An API server with the App platform's CRDs and the newest Flux's."""
    return api_servers("crds")


@pytest.fixture(params=["crds", "crds-flux-2.6"])
def each_flux(request, api_servers):
    """That server, and then one with Flux 2.6's CRDs."""
    return api_servers(request.param)

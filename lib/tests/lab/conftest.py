import pytest

from lab.controllers import HELM_3, HELM_4, SHARED, Lab, find_programs
from lab.servers import chart_servers


@pytest.fixture(scope="session")
def catalog_urls(tmp_path_factory):
    find_programs(*SHARED)
    with chart_servers(tmp_path_factory.mktemp("charts")) as urls:
        yield urls


@pytest.fixture(scope="session", params=[HELM_3, HELM_4])
def lab(request, catalog_urls, tmp_path_factory):
    """One for each helm-controller, in turn. Each scenario brings its own repository and Apps."""
    with Lab(tmp_path_factory.mktemp(f"{request.param}-"), request.param) as started:
        started.start(*catalog_urls)
        yield started

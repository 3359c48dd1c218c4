import pytest

from support.charts import WebServer
from support.hosts import program
from support.two_clusters import CHARTS, Fleet


@pytest.fixture(scope="session")
def charts():
    program("helm")
    server = WebServer(CHARTS | {"down/index.yaml": 403})
    yield server
    server.stop()


@pytest.fixture
def fleet(tmp_path, charts):
    return Fleet(tmp_path / "repo", charts.url)

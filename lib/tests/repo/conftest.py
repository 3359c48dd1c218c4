import pytest

from support.hosts import PATH, program


@pytest.fixture(autouse=True)
def hosts_on_path(monkeypatch):
    program("kustomize")
    monkeypatch.setenv("PATH", PATH)

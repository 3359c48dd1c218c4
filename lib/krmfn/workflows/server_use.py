"""What a run says about the local API server: that it was missing, or of another version."""

from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.results import Result
from krmfn.kube.server.api_server import ApiServer
from krmfn.releases.rendered import Rendered
from krmfn.repo.model import Repository


class ServerUse(NamedTuple):
    version: str | None = None  # of the server whose answers were used
    note: str | None = None

    @classmethod
    def of(cls, server: ApiServer, repository: Repository, left_open: str | None) -> "ServerUse":
        """`left_open` says what the run could not tell without a server, if there was any such."""
        if server.why_absent:
            return cls(None, left_open and f"{left_open}, because {server.why_absent}")
        if not server.was_asked:
            return cls()
        stated = repository.settings.repository.kube_version
        repository.assumed_kube_version = None if stated else _minor(server.version)
        if not is_other_version(server, repository):
            return cls(server.version)
        note = (
            f"the API server is Kubernetes {_minor(server.version)}, and your clusters run "
            f"{_minor(str(stated))}. An API or a field that only one of them has is judged wrongly"
        )
        return cls(server.version, note)


def is_other_version(server: ApiServer, repository: Repository) -> bool:
    stated = repository.settings.repository.kube_version
    return bool(stated and _minor(stated) != _minor(server.version))


def failure_of(server: ApiServer) -> Result | None:
    message = f"the local API server gave no answer for some objects: {server.failure}"
    return Result("warning", "server-failed", message) if server.failure else None


def why_apis_assumed(release: Resource, rendered: Rendered, server: ApiServer) -> Result | None:
    if not rendered.asked.is_any or server.chart_apis:
        return None
    message = (
        "its chart asks which APIs the cluster has, and may get wrong answers from Helm, because "
        f"{server.why_absent or server.failure}"
    )
    return Result("warning", "server-unasked", message, release)


def _minor(version: str) -> str:
    return ".".join(version.removeprefix("v").split(".")[:2])

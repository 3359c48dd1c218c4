"""Opening repositories with the credentials that are meant for them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Self

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.variables import has_placeholder, substitute
from krmfn.errors import KrmError
from krmfn.flux import sources
from krmfn.flux.helmrelease import text_at
from krmfn.helm.fetch import limits
from krmfn.helm.fetch.errors import FetchError
from krmfn.helm.fetch.http import Http
from krmfn.helm.fetch.index import FOLDER, IndexRepository
from krmfn.helm.fetch.logins import Login, configured_logins, docker_logins
from krmfn.helm.fetch.oci import OciRepository
from krmfn.helm.fetch.repository import Repository
from krmfn.helm.fetch.urls import is_oci, origin, shown
from krmfn.helm.values.objects import keys_of, sealed, text_of
from krmfn.helm.versions import bare, is_exact, resolve

# On a Secret with a username and password: the URL of the repository that they are for.
REPOSITORY = annotations.PREFIX + "repository"
_DOCKER_CONFIG = ".dockerconfigjson"


class Repositories:
    """A context manager. Make one for a run: each repository's index is fetched once.

    with Repositories(resources, variables) as repositories:
        data = repositories.archive(catalog.urls, "trivy", "0.14.2")
    """

    def __init__(
        self,
        resources: ResourceList,
        variables: Mapping[str, str] | None = None,
        timeout: float = limits.TIMEOUT_SECONDS,
    ) -> None:
        self._resources = resources
        self._variables = variables or {}
        self._http = Http(timeout)
        self._opened: dict[str, Repository] = {}
        self._secrets: dict[str, list[Resource]] = {}
        self._pull_secrets: list[Resource] = []
        self._insecure: set[str] = set()
        self._index_access()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def archive(self, urls: Sequence[str], chart: str, version: str) -> bytes:
        """A chart's checked .tgz from the first repository that has it, or a FetchError."""
        causes = []
        for url in urls:
            try:
                repository = self.open(url)
                offered = resolve(version, repository.versions(chart))
                # To the App platform, 1.2.0+build does not stand in for 1.2.0.
                if offered and (bare(offered) == bare(version) or not is_exact(version)):
                    return repository.archive(chart, offered)
                causes.append(f"{shown(url)} does not list it")
            except FetchError as error:
                causes.append(error.message)
        cause = "; ".join(causes) or "its catalog has no URL"
        raise FetchError(f"{chart} {version} cannot be fetched: {cause}")

    def open(self, url: str) -> Repository:
        """Nothing is fetched yet. Call it from the main thread, since it reads Secrets."""
        url = self._filled(url)
        if url not in self._opened:
            self._opened[url] = self._new(url)
        return self._opened[url]

    def _new(self, url: str) -> Repository:
        if has_placeholder(url):
            raise FetchError(f"{shown(url)} holds a placeholder; set it in the option vars")
        if url.startswith(FOLDER):
            return IndexRepository(url, self._http, list)
        try:
            scheme, host = origin(url)
        except ValueError:
            scheme = host = ""
        if scheme not in ("http", "https", "oci") or not host:
            raise FetchError(f"{shown(url)} is not an http://, https://, oci:// or file:// URL")
        secrets = self._secrets.get(url, []) + (self._pull_secrets if is_oci(url) else [])
        in_view = [login for secret in secrets for login in _logins_in(secret, url)]
        logins = cache(lambda: list(dict.fromkeys([*in_view, *configured_logins(url)])))
        if is_oci(url):
            return OciRepository(url, self._http, logins, insecure=url in self._insecure)
        return IndexRepository(url, self._http, logins)

    def _index_access(self) -> None:
        resources = self._resources
        for kind in (sources.HELM_REPOSITORY, sources.OCI_REPOSITORY):
            for source in resources.in_view(kind, group=sources.GROUP):
                if source.mentions("secretRef") or source.mentions("insecure"):
                    self._index_source(source)
        for secret in resources.in_view("Secret"):
            if secret.mentions(REPOSITORY) and (url := secret.annotations.get(REPOSITORY)):
                self._secrets.setdefault(self._filled(url), []).append(secret)
            elif secret.mentions(_DOCKER_CONFIG) and _DOCKER_CONFIG in keys_of(secret):
                self._pull_secrets.append(secret)

    def _index_source(self, source: Resource) -> None:
        url = self._filled(repository_url(source))
        if source.get("spec.insecure") is True:
            self._insecure.add(url)
        name = text_at(source, "spec.secretRef.name")
        if name and (secret := self._resources.find("Secret", name, source.namespace)):
            self._secrets.setdefault(url, []).append(secret)

    def _filled(self, url: str) -> str:
        return substitute(url, self._variables).rstrip("/")


def repository_url(source: Resource) -> str:
    """A Flux source's URL as a Catalog would list it: without the chart or a final slash."""
    url = text_at(source, "spec.url").rstrip("/")
    return url.rpartition("/")[0] if source.kind == sources.OCI_REPOSITORY else url


def _logins_in(secret: Resource, url: str) -> Iterator[Login]:
    """One that is encrypted, templated or malformed gives none, and the server has its say."""
    try:
        keys = () if sealed(secret) else keys_of(secret)
        if _DOCKER_CONFIG in keys:
            yield from docker_logins(json.loads(text_of(secret, _DOCKER_CONFIG)), url)
        elif "username" in keys and "password" in keys:
            yield Login(text_of(secret, "username"), text_of(secret, "password"))
    except (KrmError, ValueError):
        return

"""What the objects in view say about reaching a repository: logins, certificates and a proxy.

The rest of the library sees a Catalog's or source's URL only without its credentials. Here they
are looked up again, for fetching.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from urllib.parse import unquote

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.urls import FOLDER, Parts, is_oci, origin, parts, shown
from krmfn.core.variables import has_placeholder, substitute
from krmfn.errors import KrmError
from krmfn.flux import sources
from krmfn.flux.helmrelease import text_at
from krmfn.giantswarm import app, catalog
from krmfn.helm.fetch.access import Access, Connection
from krmfn.helm.fetch.errors import FetchError
from krmfn.helm.fetch.logins import Login, docker_logins
from krmfn.helm.values.objects import keys_of, text_of, why_unreadable

# On a Secret with a username and password: the URL of the repository that they are for.
REPOSITORY = annotations.PREFIX + "repository"
_DOCKER_CONFIG = ".dockerconfigjson"


class AccessFinder:
    def __init__(self, resources: ResourceList, variables: Mapping[str, str]) -> None:
        self._resources = resources
        self._variables = variables
        self._shared: dict[str, Access] = {}

    def find(self, url: str, owner: Resource | None = None) -> Access:
        """`owner` is the Catalog or source with this URL. Others with it may add credentials."""
        given = parts(substitute(url, self._variables))
        place = (given.scheme + given.place).rstrip("/")
        if has_placeholder(place):
            raise FetchError(f"{place} holds a placeholder; set it in the option vars")
        if place.startswith(FOLDER):
            return Access(place)
        _check(place)
        if place not in self._shared:
            self._shared[place] = self._combined_access(place, self._mentions.get(place, []))
        shared = self._shared[place]
        urls = self._urls_of(owner) if owner else ()
        spellings = [given, *(found for at, found in urls if at == place)]
        own = self._combined_access(place, [(owner, found) for found in spellings])
        if owner and is_oci(place) and owner.get("spec.insecure") is True:
            return self._insecure(own, owner)
        pull_secrets = self._pull_secrets if is_oci(place) else []
        pulling = (login for secret in pull_secrets for login in _logins_in(secret, place))
        return Access(
            place,
            own.query if owner else own.query or shared.query,
            tuple(dict.fromkeys((*own.logins, *shared.logins, *pulling))),
            own.passes_credentials or shared.passes_credentials,
            shared.connection if own.connection == Connection() else own.connection,
        )

    def _insecure(self, own: Access, source: Resource) -> Access:
        """`insecure` holds only for the source that sets it, and only its own login is sent."""
        # Only an OCIRepository without a certSecretRef skips the verification of certificates.
        skips = source.kind == sources.OCI_REPOSITORY and not source.get("spec.certSecretRef.name")
        connection = replace(own.connection, plain_http=True, skips_verification=skips)
        return replace(own, connection=connection)

    def _combined_access(
        self, place: str, mentions: Sequence[tuple[Resource | None, Parts]]
    ) -> Access:
        items = list(dict.fromkeys(item for item, _ in mentions if item))
        spellings = [found for _, found in mentions]
        if any(found.is_ambiguous for found in spellings):
            raise FetchError(f"the host of the URL that ends in {place} is unclear; write @ as %40")
        secrets = [self._secret(item, "secretRef") for item in items]
        logins = [login for secret in secrets for login in _logins_in(secret, place)]
        logins += [_login(found.login) for found in spellings if found.login]
        connections = (self._connection(item) for item in items)
        return Access(
            place,
            next((found.query for found in spellings if found.query), ""),
            tuple(dict.fromkeys(logins)),
            any(item.get("spec.passCredentials") is True for item in items),
            next((each for each in connections if each != Connection()), Connection()),
        )

    def _connection(self, source: Resource) -> Connection:
        # Flux still reads the older keys, and a HelmRepository's also from its `secretRef`.
        tls = self._secret(source, "certSecretRef") or self._secret(source, "secretRef")
        proxy = self._secret(source, "proxySecretRef")
        return Connection(
            authority=tls.get("ca.crt") or tls.get("caFile", ""),
            certificate=tls.get("tls.crt") or tls.get("certFile", ""),
            key=tls.get("tls.key") or tls.get("keyFile", ""),
            proxy=proxy.get("address", "").strip(),
            proxy_login=next(_logins_in(proxy, ""), None),
        )

    def _secret(self, item: Resource, field: str) -> dict[str, str]:
        if item.kind == "Secret":
            return self._data(item)
        name = text_at(item, f"spec.{field}.name")
        secret = name and self._resources.find(
            "Secret", name, item.namespace, variables=self._variables
        )
        return self._data(secret) if secret else {}

    def _data(self, secret: Resource) -> dict[str, str]:
        """The Secret's data without encrypted, templated or malformed entries. Never fails."""
        data = {}
        with suppress(KrmError):
            for key in () if why_unreadable(secret) else keys_of(secret):
                with suppress(KrmError):
                    data[key] = substitute(text_of(secret, key), self._variables)
        return {
            key: text
            for key, text in data.items()
            if key == "password" or not has_placeholder(text)
        }

    @cached_property
    def _pull_secrets(self) -> list[dict[str, str]]:
        secrets = self._resources.in_view("Secret")
        found = [self._data(secret) for secret in secrets if secret.mentions(_DOCKER_CONFIG)]
        return [data for data in found if _DOCKER_CONFIG in data]

    @cached_property
    def _mentions(self) -> dict[str, list[tuple[Resource, Parts]]]:
        """By repository, the objects that have its URL, and how each spells it."""
        in_view = self._resources.in_view
        found: dict[str, list[tuple[Resource, Parts]]] = {}
        for item in (
            *in_view(catalog.KIND, group=app.GROUP),
            *in_view(sources.HELM_REPOSITORY, group=sources.GROUP),
            *in_view(sources.OCI_REPOSITORY, group=sources.GROUP),
            *(secret for secret in in_view("Secret") if secret.mentions(REPOSITORY)),
        ):
            with suppress(KrmError):  # a malformed object is reported where it is used
                for place, spelling in self._urls_of(item):
                    if spelling.login or spelling.query or _may_have_credentials(item):
                        found.setdefault(place, []).append((item, spelling))
        return found

    def _urls_of(self, item: Resource) -> Iterator[tuple[str, Parts]]:
        if item.kind == catalog.KIND:
            urls = catalog.written_urls(item)
        elif item.kind == "Secret":
            urls = [item.annotations.get(REPOSITORY, "")]
        else:
            urls = [text_at(item, "spec.url")]
        for url in (substitute(url, self._variables) for url in urls):
            place = shown(url).rstrip("/")
            yield (
                place.rpartition("/")[0] if item.kind == sources.OCI_REPOSITORY else place,
                parts(url),
            )


def _may_have_credentials(item: Resource) -> bool:
    """A cheap filter: thousands of sources may share one URL, and most name no Secret."""
    return item.kind == "Secret" or item.mentions("ecretRef")


def _check(url: str) -> None:
    try:
        scheme, host = origin(url)
    except ValueError:
        scheme = host = ""
    if scheme not in ("http", "https", "oci") or not host:
        raise FetchError(f"{url} is not an http://, https://, oci:// or file:// URL")


def _login(text: str) -> Login:
    username, _, password = text.partition(":")
    return Login(unquote(username), unquote(password))


def _logins_in(secret: Mapping[str, str], url: str) -> Iterator[Login]:
    if _DOCKER_CONFIG in secret:
        with suppress(KrmError, ValueError):
            yield from docker_logins(json.loads(secret[_DOCKER_CONFIG]), url)
    elif "username" in secret:
        yield Login(secret["username"], secret.get("password", ""))

"""Credentials, and finding them where Helm and Docker keep them."""

import base64
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from krmfn.core.urls import is_oci, is_under, origin
from krmfn.errors import KrmError, YamlError
from krmfn.helm.fetch.errors import FetchError
from krmfn.helm.fetch.limits import TIMEOUT_SECONDS
from krmfn.yaml.data import mapping
from krmfn.yaml.load import load_loosely

# Docker's name for the user whose password is an OAuth refresh token.
_TOKEN_USER = "<token>"
_DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")
_DOCKER_HUB_KEY = "https://index.docker.io/v1/"


@dataclass(frozen=True, repr=False)
class Login:
    username: str
    password: str

    @property
    def is_refresh_token(self) -> bool:
        return self.username == _TOKEN_USER

    @property
    def header(self) -> dict[str, str]:
        pair = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        return {"Authorization": f"Basic {pair}"}


def configured_logins(url: str) -> Iterator[Login]:
    """What `helm repo add`, `helm registry login` or `docker login` stored for a repository."""
    if not is_oci(url):
        file = os.environ.get("HELM_REPOSITORY_CONFIG") or _helm_home() / "repositories.yaml"
        for entry in map(mapping, _read(Path(file)).get("repositories") or ()):
            if entry.get("username") and entry.get("url") and is_under(url, str(entry["url"])):
                yield Login(str(entry["username"]), str(entry.get("password") or ""))
        return
    for file in (
        os.environ.get("HELM_REGISTRY_CONFIG") or _helm_home() / "registry" / "config.json",
        Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"), "config.json"),
    ):
        config, host = _read(Path(file)), _registry_key(url)
        if helper := mapping(config.get("credHelpers")).get(host) or config.get("credsStore"):
            yield from _from_helper(str(helper), host)
        yield from docker_logins(config, url)


def docker_logins(config: Any, url: str) -> Iterator[Login]:
    """The entries of a Docker config that are for this URL's host."""
    for key, value in mapping(mapping(config).get("auths")).items():
        entry = mapping(value)
        if not _is_for(_registry_key(key if "://" in key else f"https://{key}"), url):
            continue
        if token := entry.get("identitytoken"):
            yield Login(_TOKEN_USER, str(token))
        elif entry.get("username"):
            yield Login(str(entry["username"]), str(entry.get("password") or ""))
        elif entry.get("auth"):
            try:
                username, _, password = base64.b64decode(str(entry["auth"])).decode().partition(":")
            except ValueError:
                raise FetchError(
                    f"the Docker credentials for {origin(url)[1]} are not base64"
                ) from None
            yield Login(username, password)


def _is_for(key: str, url: str) -> bool:
    """To Kubernetes and Flux, a `*` in a pull secret stands for one part of a host's name."""
    host = _registry_key(url)
    return host == key or (host.count(".") == key.count(".") and fnmatchcase(host, key))


def _registry_key(url: str) -> str:
    host = origin(url)[1]
    return _DOCKER_HUB_KEY if host in _DOCKER_HUB else host


def _from_helper(helper: str, host: str) -> Iterator[Login]:
    """A helper that is missing or has nothing leaves the request anonymous."""
    from krmfn.core import programs  # slow to import, and most functions never need it

    try:
        program = f"docker-credential-{helper}"
        done = programs.run(program, "get", stdin=host.encode(), seconds=TIMEOUT_SECONDS)
        answer = {} if done.returncode else mapping(json.loads(done.stdout))
    except (KrmError, ValueError):
        return
    if answer.get("Secret"):
        yield Login(str(answer.get("Username") or _TOKEN_USER), str(answer["Secret"]))


def _helm_home() -> Path:
    if home := os.environ.get("HELM_CONFIG_HOME"):
        return Path(home)
    usual = "~/Library/Preferences" if sys.platform == "darwin" else "~/.config"
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser(usual), "helm")


def _read(file: Path) -> dict[str, Any]:
    """A container's user often has no home, or may not read it."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        return mapping(json.loads(text or "{}") if file.suffix == ".json" else load_loosely(text))
    except OSError:
        return {}
    except (ValueError, YamlError):
        raise FetchError(f"the credentials file {file.name} is malformed") from None

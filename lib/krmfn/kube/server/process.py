"""Running kube-apiserver and etcd for one run of krmfn: private, and gone when krmfn is."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from krmfn.core import programs
from krmfn.errors import KrmError

if TYPE_CHECKING:
    from http.client import HTTPSConnection

ASSETS = "KUBEBUILDER_ASSETS"
SERVICE_RANGES = ("10.96.0.0/16", "fd00::/112")
_TIMEOUT_SECONDS = 60

# The shell becomes the program, and leaves a helper that waits for the end of its input. That comes
# when krmfn ends, even by SIGKILL. The helper keeps the process group's ID from being reused.
_WATCHED = 'exec 3<&0; (read _ <&3; kill -KILL $$; rm -rf "$0") & exec "$@" 3<&-'
# etcd has no login, so it listens only on sockets in the private folder.
_ETCD_FLAGS = (
    *("--listen-client-urls=unix://etcd:0", "--advertise-client-urls=unix://etcd:0"),
    *("--listen-peer-urls=unix://peer:0", "--data-dir=data"),
    *("--heartbeat-interval=10", "--election-timeout=50"),
)
_CALLING_PLUGINS = ("MutatingAdmissionWebhook", "ValidatingAdmissionWebhook")
# These look up other objects, which the cluster has and this server has not.
_STATEFUL_PLUGINS = (
    *("NamespaceLifecycle", "ServiceAccount", "Priority", "RuntimeClass", "LimitRanger"),
    *("ResourceQuota", "PersistentVolumeClaimResize", "StorageObjectInUseProtection"),
)
_SERVER_FLAGS = (
    *("--etcd-servers=unix://etcd:0", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
    *("--permit-port-sharing", "--endpoint-reconciler-type=none", "--cert-dir=."),
    *("--token-auth-file=tokens.csv", "--anonymous-auth=false", "--service-account-issuer=krmfn"),
    # The server makes this key for its own certificate before it reads these two.
    "--service-account-key-file=apiserver.key",
    "--service-account-signing-key-file=apiserver.key",
    f"--disable-admission-plugins={','.join((*_CALLING_PLUGINS, *_STATEFUL_PLUGINS))}",
    # A cluster may have switched on any of these, so using one is no fault.
    *("--allow-privileged", "--runtime-config=api/all=true", "--feature-gates=AllBeta=true"),
    "--service-node-port-range=1-65535",
    f"--service-cluster-ip-range={','.join(SERVICE_RANGES)}",
    *("--watch-cache=false", "--enable-priority-and-fairness=false", "--profiling=false"),
)


class ServerError(KrmError):
    """The server does not start, or has stopped answering."""


class Programs(NamedTuple):
    apiserver: str
    etcd: str

    @classmethod
    def find(cls) -> "Programs | None":
        """In the folder that KUBEBUILDER_ASSETS names, as for envtest, or else on the PATH."""
        folder = os.environ.get(ASSETS) or None
        apiserver, etcd = (shutil.which(name, path=folder) for name in ("kube-apiserver", "etcd"))
        return (
            cls(os.path.abspath(apiserver), os.path.abspath(etcd)) if apiserver and etcd else None
        )


class Response(NamedTuple):
    status: int
    body: dict[str, Any]

    @property
    def is_ok(self) -> bool:
        return self.status < 300


class ServerProcess(ExitStack):
    """Starts at once, and stops when it is closed. Any thread may send requests."""

    def __init__(self, found: Programs) -> None:
        super().__init__()
        self._token = secrets.token_hex(32)
        self._idle: list[HTTPSConnection] = []
        try:
            self._start(found)
        except BaseException:
            self.close()
            raise

    def request(self, method: str, path: str, body: object = None, **headers: str) -> Response:
        from http.client import HTTPException

        sent = {name.replace("_", "-"): text for name, text in headers.items()}
        sent["Authorization"] = f"Bearer {self._token}"
        text = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        # The server closes a connection that is idle for long. Each request is safe to repeat.
        with suppress(IndexError, OSError, HTTPException):
            return self._exchange(self._idle.pop(), method, path, text, sent)
        try:
            return self._exchange(self._connection(), method, path, text, sent)
        except (OSError, HTTPException) as error:
            raise ServerError(f"kube-apiserver stopped answering: {error}") from None

    def _start(self, found: Programs) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="krmfn-"))
        self.callback(shutil.rmtree, self._folder, ignore_errors=True)
        (self._folder / "tokens.csv").write_text(f"{self._token},krmfn,krmfn,system:masters\n")
        # This socket reserves the port. Only a process of the same user can share it.
        reserved = self.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        reserved.bind(("127.0.0.1", 0))
        self._port = reserved.getsockname()[1]
        flags = (*_SERVER_FLAGS, f"--secure-port={self._port}")
        running = {
            "etcd": self._spawn("etcd", found.etcd, *_ETCD_FLAGS),
            "kube-apiserver": self._spawn("kube-apiserver", found.apiserver, *flags),
        }
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not self._is_ready():
            for name in (name for name, child in running.items() if child.poll() is not None):
                said = (self._folder / f"{name}.log").read_text(errors="replace").strip()
                raise ServerError(f"{name} does not start: {said.rpartition(os.linesep)[2][:300]}")
            if time.monotonic() > deadline:
                raise ServerError(f"kube-apiserver is not ready after {_TIMEOUT_SECONDS} seconds")
            if programs.interrupted.wait(programs.POLL_SECONDS):
                raise KeyboardInterrupt

    def _spawn(self, name: str, *command: str) -> subprocess.Popen[bytes]:
        # Of the user's environment, it gets only what a version manager's shim needs.
        variables = {key: os.environ[key] for key in ("PATH", "HOME") if key in os.environ}
        with (self._folder / f"{name}.log").open("wb") as log:
            child = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHED, self._folder, *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self._folder,
                env=variables | {"GOGC": "400", "GOMEMLIMIT": "2GiB"},
                start_new_session=True,
            )
        self.enter_context(child)
        self.callback(child.kill)
        return child

    def _is_ready(self) -> bool:
        with suppress(ServerError):
            return self.request("GET", "/readyz").is_ok
        return False

    def _exchange(
        self,
        connection: "HTTPSConnection",
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
    ) -> Response:
        with ExitStack() as on_failure:
            on_failure.callback(connection.close)
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            answer = response.read()
            on_failure.pop_all()
        self._idle.append(connection)
        is_json = "json" in response.getheader("Content-Type", "")
        return Response(response.status, json.loads(answer) if is_json else {})

    def _connection(self) -> "HTTPSConnection":
        """From the standard library, whose requests take less CPU than those of httpx."""
        import ssl
        from http.client import HTTPSConnection

        trust = ssl.create_default_context(cafile=self._folder / "apiserver.crt")
        opened = HTTPSConnection("127.0.0.1", self._port, timeout=_TIMEOUT_SECONDS, context=trust)
        return self.enter_context(closing(opened))

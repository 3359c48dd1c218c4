"""A real kube-apiserver with its etcd, on loopback."""

import base64
import subprocess
import time

from krmfn.yaml import dump
from support.files import documents, objects_in
from support.hosts import call, free_port, program

TOKEN = "test-token"


class ApiServer:
    def __init__(self, folder):
        self._folder = folder
        self._processes = []
        self.kubeconfig = folder / "kubeconfig"
        self.certificate = folder / "server.crt"
        self.url = None

    def start(self, *flags):
        folder = self._folder
        client, peer, port = free_port(), free_port(), free_port()
        self.url = f"https://127.0.0.1:{port}"
        key = folder / "server.key"
        # Flux ignores insecure-skip-tls-verify in a kubeconfig, so clients get a certificate to trust.
        call(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.certificate),
        )
        (folder / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
        self._write_kubeconfig()
        self._spawn(
            "etcd",
            f"--data-dir={folder / 'etcd'}",
            f"--listen-client-urls=http://127.0.0.1:{client}",
            f"--advertise-client-urls=http://127.0.0.1:{client}",
            f"--listen-peer-urls=http://127.0.0.1:{peer}",
        )
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{client}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={key}",
            f"--secure-port={port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            f"--token-auth-file={folder / 'tokens.csv'}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://127.0.0.1",
            "--service-cluster-ip-range=10.96.0.0/16",
            *flags,
        )
        deadline = time.monotonic() + 180
        while self.kubectl("get", "--raw=/readyz", check=False).returncode:
            alive = all(process.poll() is None for process in self._processes)
            assert alive, f"the API server stopped; its logs are in {folder}"
            assert time.monotonic() < deadline, f"the API server is not ready; see {folder}"
            time.sleep(0.5)

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def kubectl(self, *arguments, stdin="", check=True):
        flags = (f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self._folder / 'cache'}")
        return call("kubectl", *flags, *arguments, stdin=stdin, check=check)

    def install_crds(self, *paths):
        self.kubectl("apply", "--server-side", "--force-conflicts", *(f"-f={p}" for p in paths))
        self.kubectl("wait", "--for=condition=Established", "--timeout=120s", "crd", "--all")

    def create_namespaces(self, names):
        namespaces = [
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in names
        ]
        if namespaces:
            self.kubectl("apply", "--server-side", "-f=-", stdin=documents(*namespaces))

    def accepts(self, text):
        """Assert that the server would take these objects, unknown fields being errors.

        Returns how many it took.
        """
        items = objects_in(text)
        self.create_namespaces({item.namespace for item in items if item.namespace})
        done = self.kubectl(
            "apply", "--server-side", "--dry-run=server", "--validate=strict", "-f=-", stdin=text
        )
        assert len(done.stdout.splitlines()) == len(items), done.stdout
        return len(items)

    def _spawn(self, name, *flags):
        with (self._folder / f"{name}.log").open("w") as log:
            command = [program(name), *flags]
            self._processes.append(subprocess.Popen(command, stdout=log, stderr=log))

    def _write_kubeconfig(self):
        trusted = base64.b64encode(self.certificate.read_bytes()).decode()
        cluster = {"server": self.url, "certificate-authority-data": trusted}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.write_text(dump(config))

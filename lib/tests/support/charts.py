"""Charts, and the repositories that serve them on loopback."""

import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from krmfn.yaml import dump
from support.hosts import free_port, program


def pack(name, version, files=None, **fields):
    """A chart's archive. `fields` go into Chart.yaml."""
    chart = {"apiVersion": "v2", "name": name, "version": version, **fields}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in ({"Chart.yaml": dump(chart)} | (files or {})).items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(f"{name}/{path}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return gzip.compress(packed.getvalue(), mtime=0)


def repository(*charts):
    """The files of a Helm repository, by path. Each chart is (name, version[, files[, fields]])."""
    files, entries = {}, {}
    for day, chart in enumerate(charts, start=1):
        name, version, content, fields = (*chart, None, None)[:4]
        file = f"{name}-{version}.tgz"
        files[file] = pack(name, version, content or {"values.yaml": "replicas: 1\n"})
        entry = {"apiVersion": "v2", "created": f"2024-01-{day:02}T10:00:00.123456789Z"}
        entry |= {"digest": hashlib.sha256(files[file]).hexdigest(), "name": name, "urls": [file]}
        entries.setdefault(name, []).append(entry | {"version": version} | (fields or {}))
    index = {"apiVersion": "v1", "entries": entries, "generated": "2024-02-01T00:00:00Z"}
    return files | {"index.yaml": dump(index).encode()}


def registry_files(versions, path="charts/web"):
    """What a WebServer needs to act as a registry, with a chart of the given version at each tag."""
    base, name = f"v2/{path}", path.rpartition("/")[2]
    tags = {tag.replace("+", "_"): version for tag, version in versions.items()}
    files = {"v2/": b"{}", f"{base}/tags/list": json.dumps({"tags": sorted(tags)}).encode()}

    def stored(folder, data):
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        files[f"{base}/{folder}/{digest}"] = data
        return {"digest": digest, "size": len(data)}

    for tag, version in tags.items():
        about = json.dumps({"apiVersion": "v2", "name": name, "version": version}).encode()
        layer = stored("blobs", pack(name, version, {"values.yaml": "replicas: 1\n"}))
        layer["mediaType"] = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
        manifest = json.dumps({"config": stored("blobs", about), "layers": [layer]}).encode()
        stored("manifests", manifest)
        files[f"{base}/manifests/{tag}"] = manifest
    return files


class WebServer(ThreadingHTTPServer):
    """Serves `files`: bytes, a status, or a function of the request. `guard` sees each request first."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, files=None, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.files = dict(files or {})
        self.guard = None
        self.requests = []
        self.stopping = threading.Event()
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that gives up is what some tests are about."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        if self.server.guard and self.server.guard(self):
            return
        files, path = self.server.files, self.path.lstrip("/")
        content = files.get(path, files.get(path.partition("?")[0], 404))
        if callable(content):
            content(self)
        elif isinstance(content, int):
            self.reply(content)
        else:
            self.reply(200, content)

    do_POST = do_GET

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for key, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body)
        return True

    def log_message(self, *_):
        pass


@contextmanager
def registry(folder, **settings):
    """A real OCI registry. Gives its host and port."""
    host = f"127.0.0.1:{free_port()}"
    storage = {"filesystem": {"rootdirectory": str(folder / "storage")}}
    config = {"version": "0.1", "storage": storage, "http": {"addr": host}} | settings
    file = folder / f"{host}.yaml"
    file.write_text(dump(config))
    with (folder / f"{host}.log").open("w") as log:
        command = [program("docker-registry"), "serve", file]
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 60
        while True:
            try:
                httpx.get(f"http://{host}/v2/", trust_env=False)
                break
            except httpx.TransportError:
                assert process.poll() is None, f"the registry stopped; see {folder}"
                assert time.monotonic() < deadline, f"the registry is not ready; see {folder}"
                time.sleep(0.05)
        yield host
    finally:
        process.kill()
        process.wait()

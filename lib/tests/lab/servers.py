"""The chart repository, registry and git server that the controllers read, all on loopback."""

import subprocess
from contextlib import contextmanager

from support.charts import WebServer, registry, repository
from support.files import contents
from support.hosts import ROOT, call, data, program

VERSIONS = ("1.0.0", "1.1.0")


@contextmanager
def chart_servers(folder):
    """Gives the URLs of an index and of a registry, which hold the same charts."""
    folders = [data("rendering/web"), *sorted((ROOT / "lib/tests/lab/charts").iterdir())]
    charts = []
    for chart in folders:
        files = contents(chart)
        files.pop("Chart.yaml", None)  # packing writes one for each version
        charts += [(chart.name, version, files) for version in VERSIONS]
    index = WebServer(repository(*charts))
    try:
        with registry(folder) as host:
            for name, archive in index.files.items():
                if name.endswith(".tgz"):
                    (folder / name).write_bytes(archive)
                    call("helm", "push", "--plain-http", folder / name, f"oci://{host}/charts")
            yield f"{index.url}/", f"oci://{host}/charts/"
    finally:
        index.stop()


class GitServer(WebServer):
    """Git's smart HTTP protocol, for fetching. Pushes go straight to the folder."""

    def publish(self, bare):
        """Serve a bare repository, and give its URL."""

        def upload_pack(*flags, stdin=""):
            command = [program("git"), "upload-pack", "--stateless-rpc", *flags, bare]
            return subprocess.check_output(command, input=stdin.encode())

        def advertise(request):
            body = b"001e# service=git-upload-pack\n0000" + upload_pack("--advertise-refs")
            request.reply(
                200, body, {"Content-Type": "application/x-git-upload-pack-advertisement"}
            )

        def send(request):
            body = upload_pack(stdin=request.body)
            request.reply(200, body, {"Content-Type": "application/x-git-upload-pack-result"})

        self.files[f"{bare.name}/info/refs"] = advertise
        self.files[f"{bare.name}/git-upload-pack"] = send
        return f"{self.url}/{bare.name}"

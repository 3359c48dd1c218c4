"""A repository with one cluster, for the tests of the local API server."""

import json

from krmfn.yaml import dump, load
from support.files import documents, write
from support.repositories import flux, krmfn, thing

POD = "containers: [{name: web, image: 'web:1', CONTAINER}]"
UNSEEN = {
    "postBuild": {"substituteFrom": [{"kind": "Secret", "name": "elsewhere", "optional": True}]}
}


def workload(container="", pod="", spec="", kind="Deployment", name="web"):
    """As YAML text. Each argument is more entries for that mapping, with a comma after them."""
    template = f"{{metadata: {{labels: {{app: web}}}}, spec: {{{pod} {POD}}}}}"
    body = f"{{{spec} selector: {{matchLabels: {{app: web}}}}, template: {template}}}"
    metadata = f"{{name: {name}, namespace: shop}}"
    text = f"apiVersion: apps/v1\nkind: {kind}\nmetadata: {metadata}\nspec: {body}\n"
    return text.replace("CONTAINER", container)


def release(name, chart=None, **spec):
    source = {"kind": "GitRepository", "name": "fleet", "namespace": "default"}
    own = {"chart": f"charts/{chart or name}", "sourceRef": source, "reconcileStrategy": "Revision"}
    spec |= {"interval": "1m", "chart": {"spec": own}}
    return thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "shop", spec=spec)


def chart(name, files):
    described = {"apiVersion": "v2", "name": name, "version": "1.0.0"}
    return {f"charts/{name}/{path}": c for path, c in (files | {"Chart.yaml": described}).items()}


def files(*objects, **spec):
    """Each object gets a file of its own, in block style."""
    own = (load(each) if isinstance(each, str) else each for each in objects)
    source = {"interval": "1m", "url": "https://git.example/fleet"}
    start = documents(
        thing("source.toolkit.fluxcd.io/v1", "GitRepository", "fleet", "default", spec=source),
        flux("apps", "apps", **spec),
        thing("v1", "Namespace", "shop"),
    )
    return {"prod/flux.yaml": start} | {f"apps/{n}.yaml": dump(each) for n, each in enumerate(own)}


class Checked:
    def __init__(self, folder, contents, *arguments, env=None):
        done = krmfn(
            "check", write(folder, contents), "--offline", "--format=json", *arguments, env=env
        )
        self.exit_code, self.json = done.exit_code, json.loads(done.stdout)
        self.findings = [f for f in self.json["findings"] if f["severity"] in ("error", "warning")]
        self.codes = [f"{each['severity']} {each['code']}" for each in self.findings]
        self.messages = " ".join(each["message"] for each in self.findings)

    @property
    def line(self):
        """The text of the line that the only finding points at."""
        (finding,) = self.findings
        with open(finding["file"]) as file:
            return file.read().splitlines()[finding["line"] - 1].strip()

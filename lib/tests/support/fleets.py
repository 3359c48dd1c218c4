"""Random repositories in all the layouts by which a folder can reach a cluster.

`deployed` works out what the cluster gets with `flux build` and Helm. It also knows what git does
not say, such as a ResourceSet's dynamic inputs, so it follows more than krmfn can.
"""

import shutil
from dataclasses import dataclass, field

from krmfn.yaml import dump, load
from support.diffs import git, helm_release, note
from support.files import documents, objects_in, write
from support.hosts import call
from support.repositories import dynamic_set, flux, resource_set, thing

MARK = "mark-a"
"""It stands in each file at a place where another text changes what the file deploys."""
SOURCES, OPERATOR = "source.toolkit.fluxcd.io/v1", "fluxcd.controlplane.io/v1"
CLUSTER = "clusters/prod"
STARTS = ("bootstrap", "instance", "artifact", "stated", "unstated")
FOLLOWED = ("plain", "nested", "settings", "set", "chart", "values", "generator", "off")
UNFOLLOWED = ("dynamic", "argo", "wrapped", "remote-chart", "vendor")


def chart(name, *templates):
    files = {"Chart.yaml": {"apiVersion": "v2", "name": name, "version": "1.0.0"}}
    files |= {"values.yaml": {"text": MARK}, "templates/all.yaml": documents(*templates)}
    return {f"charts/{name}/{path}": content for path, content in files.items()}


@dataclass
class Fleet:
    random: object
    start: str
    files: dict = field(default_factory=dict)  # from `top`
    outside: dict = field(default_factory=dict)  # charts that are not in the repository
    unfollowed: set = field(default_factory=set)  # the files that only such a layout deploys

    def __post_init__(self):
        self.top = "deploy" if self.start == "artifact" else "."
        kind = "OCIRepository" if self.start == "artifact" else "GitRepository"
        self.source = {"kind": kind, "name": "default"}
        self.sync = self.flux("default", CLUSTER)
        url = "oci://registry.example/fleet" if self.top != "." else "https://git.example/a/fleet"
        if self.start == "instance":
            sync = {"kind": kind, "url": url, "ref": "refs/heads/main", "path": CLUSTER}
            spec = {"distribution": {"version": "2.8.x"}, "sync": sync}
            self.add(thing(OPERATOR, "FluxInstance", "flux", "default", spec=spec), "flux")
        elif self.start in ("bootstrap", "artifact"):
            self.add(documents(thing(SOURCES, kind, "default", "default", spec={"url": url}), self.sync), "flux")  # fmt: skip
        elif self.start == "stated":
            spec = {"clusters": [CLUSTER], "sources": {"GitRepository/default": "."}}
            self.files[".krmfn.yaml"] = thing(
                "krmfn.dev/v1alpha1", "RepositoryConfig", "a", spec=spec
            )
        self.add(note("cluster", MARK), "own")
        self.files["base/kustomization.yaml"] = {"resources": ["all.yaml"]}
        self.files["base/all.yaml"] = note("shared", MARK)
        self.files["README.md"] = MARK

    def add(self, content, name):
        self.files[f"{CLUSTER}/{name}.yaml"] = content

    def flux(self, name, path, variables=None, **spec):
        return flux(name, f"./{path}", variables, **{"sourceRef": self.source} | spec)

    def add_team(self, name, layout):
        folder, before = f"teams/{name}", set(self.files)
        self.files[f"{folder}/all.yaml"] = documents(note(name, MARK), note(f"{name}-word", "${word:=none}"))  # fmt: skip
        if layout not in ("generator", "vendor") and self.random.random() < 0.5:
            resources = ["all.yaml", "../../base"]
            self.files[f"{folder}/kustomization.yaml"] = {"resources": resources, "namePrefix": f"{name}-"}  # fmt: skip
        getattr(self, f"_{layout.replace('-', '_')}")(name, folder)
        self.unfollowed |= self.files.keys() - before if layout in UNFOLLOWED else set()

    def _plain(self, name, folder):
        self.add(self.flux(name, folder, {"word": MARK}), name)

    def _nested(self, name, folder):
        self.add(self.flux(f"{name}-top", f"layers/{name}", {"team": name, "given": MARK}), name)
        self.files[f"layers/{name}/all.yaml"] = self.flux(
            name, "teams/${team}", {"word": "${given}"}
        )

    def _settings(self, name, folder):
        taken = {"substituteFrom": [{"kind": "ConfigMap", "name": f"{name}-words"}]}
        self.add(self.flux(name, folder, postBuild=taken), name)
        self.add(thing("v1", "ConfigMap", f"{name}-words", "default", data={"word": MARK}), f"{name}-words")  # fmt: skip

    def _template(self, name):
        return self.flux(name, "teams/<< inputs.team >>", {"word": "<< inputs.word >>"})

    def _set(self, name, _):
        inputs = [{"team": name, "word": MARK}]
        self.add(resource_set(name, [self._template(name)], inputs=inputs), name)

    def _dynamic(self, name, folder):
        self.add(dynamic_set(name, [self.flux(name, f"{folder}<< inputs.empty >>", {"word": MARK})]), name)  # fmt: skip

    def _release(self, name, **spec):
        release = helm_release(name, f"./charts/{name}", source=self.source, **spec)
        release["spec"]["chart"]["spec"]["reconcileStrategy"] = "Revision"
        return release

    def _chart(self, name, folder):
        self.files |= chart(name, self.flux(name, folder, {"word": "{{ .Values.text }}"}))
        self.add(self._release(name, values=self.random.choice([{}, {"text": MARK}])), name)

    def _values(self, name, folder):
        self.files |= chart(name, note(f"{name}-made", "{{ .Values.text }} {{ .Values.more }}"))
        release = self._release(name, valuesFrom=[{"kind": "ConfigMap", "name": f"{name}-values"}])
        release["spec"]["chart"]["spec"]["valuesFiles"] = [f"values/{name}.yaml"]
        self.files[f"values/{name}.yaml"] = {"text": MARK}
        self.files[f"{folder}/release.yaml"] = release
        self.files.pop(f"{folder}/kustomization.yaml", None)
        self.add(self.flux(name, folder), name)
        data = {"values.yaml": f"more: {MARK}"}
        self.add(thing("v1", "ConfigMap", f"{name}-values", "default", data=data), f"{name}-values")

    def _generator(self, name, folder):
        copy = [{"from": f"@fleet/{folder}/**", "to": "@artifact/"}]
        spec = {"sources": [self.source | {"alias": "fleet"}], "artifacts": [{"name": name, "copy": copy}]}  # fmt: skip
        generator = thing("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", name, "default", spec=spec)  # fmt: skip
        source = {"kind": "ExternalArtifact", "name": name}
        self.add(documents(generator, self.flux(name, "", {"word": MARK}, sourceRef=source)), name)

    def _off(self, name, folder):
        self.add(self.flux(f"{name}-top", f"layers/{name}"), name)
        self.files[f"layers/{name}/kustomization.yaml"] = {"resources": ["on.yaml"]}
        self.files[f"layers/{name}/on.yaml"] = note(f"{name}-on", MARK)
        self.files[f"layers/{name}/off.yaml"] = self.flux(name, folder, {"word": MARK})

    def _argo(self, name, folder):
        spec = {"source": {"repoURL": "https://git.example/a/fleet", "path": folder}}
        self.add(thing("argoproj.io/v1alpha1", "Application", name, "default", spec=spec), name)

    def _wrapped(self, name, folder):
        spec = {"forProvider": {"manifest": self.flux(name, folder, {"word": MARK})}}
        self.add(thing("kubernetes.crossplane.io/v1alpha2", "Object", name, spec=spec), name)

    def _remote_chart(self, name, folder):
        self.outside |= chart(name, self.flux(name, "{{ .Values.path }}", {"word": "{{ .Values.text }}"}))  # fmt: skip
        self.add(helm_release(name, name, values={"path": f"./{folder}", "text": MARK}), name)

    def _vendor(self, name, _):
        self.add(self.flux(name, "", {"word": MARK}, sourceRef={"kind": "OCIRepository", "name": name}), name)  # fmt: skip


def random_fleet(random):
    fleet = Fleet(random, random.choice(STARTS))
    # Flux takes no chart from a folder of an artifact.
    layouts = [each for each in FOLLOWED if fleet.top == "." or each not in ("chart", "values")]
    chosen = [*random.sample(layouts, 3), *random.sample(UNFOLLOWED, random.choice([0, 0, 1]))]
    for number, layout in enumerate(chosen):
        fleet.add_team(f"team{number}", layout)
    return fleet


def edit(random, checkout, file):
    """Changes a file, or adds one beside it, or takes it out of git. Returns which."""
    how = random.choice(["change"] * 4 + ["add", "delete", "untrack"])
    if how == "change":
        file.write_text(file.read_text().replace(MARK, "mark-b") + "\n")
    elif how == "add":
        write(file.parent, {"new.yaml": note("new")})
    elif how == "delete":
        file.unlink()
    else:
        git(checkout, "rm", "-q", "--cached", file)
        write(checkout, {".gitignore": f"/{file.relative_to(checkout)}\n"})
    return how


class FluxFailsError(Exception):
    pass


def deployed(fleet, checkout, scratch):
    """Each object of the cluster, by its kind and name, for what git would commit now."""
    clone = scratch / "clone"
    shutil.rmtree(clone, ignore_errors=True)
    for path in git(checkout, "ls-files", "--cached", "--others", "--exclude-standard").split():
        if (checkout / path).exists():
            write(clone, {path: (checkout / path).read_text()})
    return _Cluster(fleet, clone / fleet.top, write(scratch, fleet.outside)).objects


class _Cluster:
    def __init__(self, fleet, top, scratch):
        self._fleet, self._top, self._scratch = fleet, top, scratch
        self.objects = {}
        pending = self._build(fleet.sync)
        for value in pending:
            self.objects[value["kind"], value["metadata"]["name"]] = value
        while pending:
            made = [each for value in pending for each in self._made_by(value)]
            pending = [v for v in made if (v["kind"], v["metadata"]["name"]) not in self.objects]
            self.objects |= {(v["kind"], v["metadata"]["name"]): v for v in pending}

    def _made_by(self, value):
        kind, name, spec = value["kind"], value["metadata"]["name"], value.get("spec")
        if kind == "Kustomization":
            return self._build(value)
        if kind == "ResourceSet":
            text = dump(spec["resources"])
            for key, word in spec.get("inputs", [{"empty": ""}])[0].items():
                text = text.replace(f"<< inputs.{key} >>", word)
            return load(text)
        if kind == "Application":
            return self._build(self._fleet.flux(name, spec["source"]["path"]))
        if kind == "Object":
            return [spec["forProvider"]["manifest"]]
        return self._render(name, spec) if kind == "HelmRelease" else []

    def _build(self, value):
        name, spec = value["metadata"]["name"], value["spec"]
        is_own = spec["sourceRef"] == self._fleet.source
        folder = self._top / (spec["path"] if is_own else f"teams/{name}")
        variables = spec.get("postBuild", {}).get("substitute", {})
        for taken in spec.get("postBuild", {}).get("substituteFrom", ()):
            variables = self._data(taken["name"])
        spec = spec | {"postBuild": {"substitute": variables} if variables else None}
        file = write(self._scratch, {"flux.yaml": value | {"spec": spec}}) / "flux.yaml"
        asked = ("build", "kustomization", name, "-n", "default", "--dry-run", "--path", folder)
        return self._run("flux", *asked, "--kustomization-file", file)

    def _render(self, name, spec):
        own = spec["chart"]["spec"]
        is_local = own["sourceRef"] == self._fleet.source
        folder = self._top / own["chart"] if is_local else self._scratch / "charts" / name
        layers = [self._data(each["name"])["values.yaml"] for each in spec.get("valuesFrom", ())]
        texts = {
            f"values-{n}.yaml": text for n, text in enumerate([*layers, spec.get("values", {})])
        }
        files = [self._top / each for each in own.get("valuesFiles", ())]
        files += (write(self._scratch, texts) / each for each in texts)
        return self._run("helm", "template", name, folder, *(f"--values={file}" for file in files))

    def _data(self, name):
        if ("ConfigMap", name) not in self.objects:
            raise FluxFailsError(name)
        return self.objects["ConfigMap", name]["data"]

    def _run(self, *command):
        done = call(*command, check=False, env={"KUBECONFIG": "/dev/null"})
        if done.returncode:
            raise FluxFailsError(done.stderr)
        return [item.value for item in objects_in(done.stdout)]

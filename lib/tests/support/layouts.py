"""Random repositories of bases, components and overlays, with Flux's own additions."""

from krmfn.yaml import dump
from support.files import documents
from support.repositories import flux, thing

VARIABLES = {"name": "Shop-7", "count": "3", "on": "true", "empty": "", "quote": "it's \\n"}
TEXTS = (
    *("plain", "${name}", "${count}", "${on}", "x ${empty}", "${unset:=5}", "${unset:=${name}}"),
    *("a: ${quote}", "pa$$word", "$${name}", "$name", "${name,,}-${name:1:3}", "x${unset}y"),
    *("line ${quote}\nnext $$\n", "trailing ${count} \nspace", "long " * 30 + "${name//-/ }"),
)
COMPONENT = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}


def settings(random, name):
    off = {"kustomize.toolkit.fluxcd.io/substitute": random.choice(["disabled", "Disabled"])}
    marks = random.choice([{}, {}, {}, {"labels": off}, {"annotations": off}])
    data = {f"k{n}": random.choice(TEXTS) for n in range(3)}
    return thing("example.com/v1", "Settings", name, "shop", **marks, spec=data)


def pod(name):
    containers = [{"name": "main", "image": "example.com/web:1"}]
    return thing("v1", "Pod", name, "shop", spec={"containers": containers})


def patch(random):
    value = random.choice(TEXTS)
    if random.random() < 0.5:
        body = [{"op": "add", "path": "/spec/k0", "value": value}]
    else:
        body = thing("example.com/v1", "Settings", "any", spec={"k1": value})
    return {"patch": dump(body), "target": {"kind": "Settings"}}


def some(random, **choices):
    return {key: value for key, value in choices.items() if random.random() < 0.4}


def random_root(random, name):
    """The files of a root in the folder `name`, and its Flux Kustomization."""
    generator = [{"name": "values", "files": ["values=values.txt"], "literals": ["a=${count}"]}]
    overlay = {"resources": ["../../base"]} | some(
        random,
        namePrefix="p-",
        namespace="moved",
        patches=[patch(random)],
        components=["../../part"],
        images=[{"name": "example.com/web", "newTag": "2"}],
        buildMetadata=["originAnnotations"],
        labels=[{"pairs": {"team": "blue"}}],
    )
    files = {
        "base/kustomization.yaml": {"resources": ["all.yaml"], "configMapGenerator": generator},
        "base/all.yaml": documents(settings(random, "a"), settings(random, "b"), pod("web")),
        "base/values.txt": random.choice(TEXTS),
        "part/kustomization.yaml": COMPONENT | {"patches": [patch(random)]},
        "top/one/kustomization.yaml": overlay,
    }
    path = random.choice(["top", "top/one"])
    if path == "top":
        files["top/loose.yaml"] = settings(random, "loose")
        files["top/two/kustomization.yaml"] = {"resources": ["pod.yaml"]}
        files["top/two/pod.yaml"] = pod("other")
    else:  # what Flux forgives in the file that it rewrites
        lenient = some(random, unknown=1, NameSuffix="-s", commonAnnotations={"n": 5})
        files["top/one/kustomization.yaml"] = overlay | lenient
    up = "../" * path.count("/")
    additions = some(
        random,
        targetNamespace="target",
        namePrefix="f-",
        patches=[patch(random)],
        images=[{"name": "example.com/web", "newName": "mirror.example/web", "newTag": "3"}],
        components=[f"{up}../part", "absent"],
        commonMetadata={"labels": {"owner": "us"}, "annotations": {"note": "n"}},
    )
    if "components" in additions:
        additions["ignoreMissingComponents"] = True
    variables = random.choice([VARIABLES, VARIABLES, VARIABLES, None])
    declaration = flux(name, f"./{name}/{path}", variables, **additions)
    return {f"{name}/{file}": content for file, content in files.items()}, declaration

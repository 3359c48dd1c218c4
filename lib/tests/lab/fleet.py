"""A GitOps repository that the lab's Flux deploys, and what its owner does with it."""

import json
import os
import time
from dataclasses import dataclass, field

from krmfn.yaml import dump
from lab.controllers import CATALOG, CLUSTER, KUBECONFIG, ORGANIZATION
from support.files import documents, write
from support.hosts import call
from support.repositories import APPS, CORDON, config_map, flux, thing, user_config

ROOT = "clusters/main"


@dataclass(frozen=True)
class App:
    """An App, by the name of its release. Names are unique in a lab, which scenarios share."""

    release: str
    values: dict = field(default_factory=dict, compare=False)
    chart: str = "web"
    remote: bool = False
    tenant: bool = False  # in the management cluster, but with an organization's rights
    depends_on: "App | None" = None
    secret_values: dict = field(default_factory=dict, compare=False)

    @property
    def name(self):
        return f"{CLUSTER}-{self.release}" if self.remote else self.release

    @property
    def namespace(self):
        return ORGANIZATION if self.remote or self.tenant else "giantswarm"

    @property
    def target(self):
        return ORGANIZATION if self.tenant else "workloads"

    def files(self):
        """Its base. No admission runs, so the App has what admission would add."""
        spec = {
            "catalog": CATALOG,
            "name": self.chart,
            "namespace": self.target,
            "version": "1.0.0",
        }
        if self.remote:
            labels = {"giantswarm.io/cluster": CLUSTER}
            layer = {"name": f"{CLUSTER}-cluster-values", "namespace": ORGANIZATION, "priority": 1}
            spec |= {"kubeConfig": KUBECONFIG, "extraConfigs": [{"kind": "configMap"} | layer]}
        else:
            labels = {"app-operator.giantswarm.io/version": "0.0.0"}
            spec |= {"kubeConfig": {"inCluster": True}}
        needs = self.depends_on and {"app-operator.giantswarm.io/depends-on": self.depends_on.name}
        files = {}
        if self.values:
            spec["userConfig"] = user_config(f"{self.name}-values", self.namespace)
            files["values.yaml"] = config_map(
                f"{self.name}-values", dump(self.values), self.namespace
            )
        if self.secret_values:
            name, text = f"{self.name}-secrets", {"values": dump(self.secret_values)}
            spec.setdefault("userConfig", {}).update(user_config(name, self.namespace, "secret"))
            files["secret.yaml"] = thing("v1", "Secret", name, self.namespace, stringData=text)
        files["app.yaml"] = thing(APPS, "App", self.name, self.namespace, labels, needs, spec=spec)
        return files | {"kustomization.yaml": {"resources": sorted(files)}}


class Fleet:
    def __init__(self, lab, name, apps):
        self.lab, self.name, self.apps = lab, name, apps
        self.folder = lab.folder / name / "checkout"
        self._snapshot = lab.folder / name / "live.yaml"
        self.script = lab.folder / name / "script.sh"
        self._env = {
            "KUBECONFIG": str(lab.kubeconfig),
            "KUBECACHEDIR": str(lab.folder / "kubectl-cache"),
            "CONTEXT": "management",
            f"CONTEXT_{CLUSTER}": CLUSTER,
            "GIT_CONFIG_GLOBAL": os.devnull,
        }

    def install(self, variables=None, **overlay):
        """Put the Apps into git, and let the App platform install them."""
        bare = self.folder.with_name(f"{self.name}.git")
        url = self.lab.git.publish(bare)
        source = {"interval": "1h", "url": url, "ref": {"branch": "main"}}
        sync = documents(
            thing("source.toolkit.fluxcd.io/v1", "GitRepository", self.name, "default", spec=source),
            flux(self.name, ROOT, variables, interval="1h", retryInterval="2s", sourceRef={"kind": "GitRepository", "name": self.name}),
        )  # fmt: skip
        for app in self.apps:
            write(self.folder / "bases" / app.release, app.files())
        bases = [f"../../bases/{app.release}" for app in self.apps]
        write(
            self.folder,
            {"sync.yaml": sync, f"{ROOT}/kustomization.yaml": {"resources": bases} | overlay},
        )
        self.git("init", "--bare", "--initial-branch=main", bare)
        self.git("init", "--initial-branch=main")
        self.git("remote", "add", "origin", url)
        self.git("remote", "set-url", "--push", "origin", bare)
        self.lab.management.apply(sync)
        self.deploy("Add the Apps")
        self.await_platform(*self.apps)
        return self

    # What the owner runs

    def run(self, *command, check=True):
        return call(*command, cwd=self.folder, env=self._env, check=check)

    def git(self, *arguments):
        author = ("-c", "user.name=Lab", "-c", "user.email=lab@example.test")
        return self.run("git", *author, *arguments).stdout.strip()

    def deploy(self, subject):
        """Commit, push, and wait until Flux has applied that commit."""
        self._snapshot.unlink(missing_ok=True)
        self.git("add", "--all")
        self.git("commit", "--message", subject)
        self.git("push", "origin", "main")
        commit = self.git("rev-parse", "HEAD")
        management = self.lab.management
        request = {"reconcile.fluxcd.io/requestedAt": commit}
        management.annotate("gitrepositories", "default", self.name, request)

        def applied():
            status = management.get("kustomizations", "default", self.name).get("status", {})
            return status.get("lastAppliedRevision") == f"main@sha1:{commit}"

        self.lab.wait(f"Flux applied '{subject}'", applied)

    def snapshot(self):
        """Its file. One is taken when it is first needed after a change to the clusters."""
        if not self._snapshot.exists():
            taken = self.run("krmfn", "snapshot", "--context=management", f"--workload={CLUSTER}")
            self._snapshot.write_text(taken.stdout)
        return self._snapshot

    def migrate(self, *arguments, check=True):
        command = ("krmfn", "migrate", ".", "--given", self.snapshot(), *arguments)
        return self.run(*command, check=check)

    def plan(self, *arguments):
        """What migrate says of each App, blocked or not, by the App's name."""
        done = self.migrate("--format=json", *arguments, check=False)
        assert done.stdout, done.stderr
        return {app["name"]: app for app in json.loads(done.stdout)["apps"]}

    def diff(self):
        """The effects of each uncommitted change, as `krmfn diff` has them, by KIND/NAME."""
        command = ("krmfn", "diff", ".", "--base=HEAD", "--given", self.snapshot(), "--format=json")
        found = json.loads(self.run(*command).stdout)
        assert found["complete"], found["findings"]
        return {f"{each['kind']}/{each['name']}": each["effects"] for each in found["changes"]}

    def run_script(self):
        self._snapshot.unlink(missing_ok=True)
        self.run("sh", self.script)

    # What the controllers do

    def cluster(self, app):
        return self.lab.workload if app.remote else self.lab.management

    def live(self, plural, app):
        return self.lab.management.get(plural, app.namespace, app.name)

    def chart(self, app):
        return self.cluster(app).get("charts", "giantswarm", app.release)

    def workload(self, app):
        return self.cluster(app).workload(app.target, app.release)

    def workloads(self):
        return {app: self.workload(app) for app in self.apps}

    def leftovers(self, app):
        """What the App platform still has for an App."""
        found = (
            self.live("apps", app),
            self.chart(app),
            self.cluster(app).get("configmaps", "giantswarm", f"{app.name}-chart-values"),
            self.cluster(app).get("secrets", "giantswarm", f"{app.name}-chart-secrets"),
        )
        return [each["kind"] for each in found if each]

    def history(self, app):
        return self.cluster(app).history(app.target, app.release)

    def revisions(self, app):
        """Who made each revision of the release, oldest first."""
        return ["flux" if revision.by_flux else "platform" for revision in self.history(app)]

    def await_platform(self, *apps):
        def deployed(app):
            status = (self.live("apps", app) or {}).get("status", {})
            return status.get("release", {}).get("status") == "deployed"

        for app in apps:
            if app.depends_on:
                # app-operator looks at a waiting App again only on a change, or after five minutes.
                nudge = {"example.test/nudged": str(time.time())}
                self.lab.management.annotate("apps", app.namespace, app.name, nudge)
            self.lab.wait(f"App {app.name} is deployed", lambda app=app: deployed(app))

    def await_cordon(self, *apps):
        def cordoned(app):
            chart = self.chart(app)
            return chart and CORDON.keys() <= chart["metadata"]["annotations"].keys()

        self.lab.wait("the Charts carry the cordon", lambda: all(map(cordoned, apps)))

    def verdict(self, app):
        """The HelmRelease's Ready condition, once Flux has released its present spec or failed to."""

        def decided():
            release = self.live("helmreleases", app)
            for condition in release.get("status", {}).get("conditions", []):
                current = condition.get("observedGeneration") == release["metadata"]["generation"]
                ended = condition["status"] == "True" or condition["reason"] == "UpgradeFailed"
                if condition["type"] == "Ready" and current and ended:
                    return condition
            return None

        return self.lab.wait(f"Flux has reconciled HelmRelease {app.name}", decided)

    def await_flux(self, *apps):
        for app in apps:
            verdict = self.verdict(app)
            assert verdict["status"] == "True", verdict["message"]

    def reconcile(self, app):
        """Have Flux look at a HelmRelease now, so that what it leaves undone is not merely late."""
        token = str(time.time())
        request = {"reconcile.fluxcd.io/requestedAt": token}
        self.lab.management.annotate("helmreleases", app.namespace, app.name, request)
        self.lab.wait(
            f"Flux has looked at HelmRelease {app.name} again",
            lambda: self.live("helmreleases", app)["status"].get("lastHandledReconcileAt") == token,
        )
        self.await_flux(app)

    # The stages, each with its commit deployed

    def cordon(self, *arguments):
        self.migrate("--write", *arguments)
        self.deploy("Cordon the Apps")
        self.await_cordon(*self.apps)

    def adopt(self, *arguments):
        self.migrate("--adopt", *arguments)
        self.deploy("Let Flux adopt the releases")
        self.await_flux(*self.apps)

    def finish(self, *arguments):
        self.migrate("--finish", "--script", self.script, *arguments)
        self.deploy("Take the Apps out")
        self.await_flux(*self.apps)


def codes(entry, severity):
    """Those of an App's entry in a plan."""
    return [finding["code"] for finding in entry["findings"] if finding["severity"] == severity]

"""Plays Argo CD's sync. What settles without waves must settle with ours."""

import random

import pytest

from krmfn.kube import graph
from krmfn.rollout.kpt_live import dependencies
from krmfn.testing import run
from krmfn_functions.order_rollout.function import order_rollout
from support.dependencies import obj, requirement
from support.files import documents, write

WAVE, HOOK = "argocd.argoproj.io/sync-wave", "argocd.argoproj.io/hook"
RBAC = "rbac.authorization.k8s.io/v1"


def ordered(*objects, given=()):
    first = run(order_rollout, documents(*objects), {"engine": "argocd"}, given=given)
    if first.exit_code == 0:
        assert (
            run(order_rollout, first.stdout, {"engine": "argocd"}, given=given).stdout
            == first.stdout
        )
    return first


def waves(outcome):
    return {item.name: int(item.annotations.get(WAVE, 0)) for item in outcome.items}


def workload(name, *, kind="Deployment", notes=None, path=None, secrets=(), claims=(), **pod):
    pod["volumes"] = [{"secret": {"secretName": one}} for one in secrets]
    pod["volumes"] += [{"persistentVolumeClaim": {"claimName": one}} for one in claims]
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": pod | {"containers": [{"name": "c"}]},
    }
    version = "batch/v1" if kind == "Job" else "apps/v1"
    return obj(version, kind, name, "shop", notes, path, spec={"template": template})


def needs(consumer, provider):
    resource = {key: provider[key] for key in ("apiVersion", "kind")} | provider["metadata"]
    resource.pop("annotations", None)
    return requirement(
        f"{consumer['metadata']['name']}-{resource['name']}", consumer, resource=resource
    )


def application(name, wave=None, *, path, folder, **spec):
    notes = {} if wave is None else {WAVE: str(wave)}
    spec["source"] = {"path": folder}
    return obj("argoproj.io/v1alpha1", "Application", name, "argocd", notes, path, spec=spec)


class Shop:
    """Random objects, and what each truly needs: others that exist, and others that are healthy."""

    def __init__(self, chance, *, hides_needs):
        self.objects, self.exist, self.healthy = {}, {}, {}
        self.workloads, secrets = [], []
        self.add(obj("v1", "Namespace", "shop"))
        for n in range(chance.randint(2, 5)):
            name, used = f"app{n}", chance.sample(secrets, chance.randint(0, len(secrets)))
            claims = [f"claim{n}"] * chance.randint(0, 1)
            called = [one for one in self.workloads if hides_needs and chance.random() < 0.4]
            self.add(obj("v1", "ServiceAccount", f"sa{n}", "shop"))
            rules = [{"apiGroups": [f"g{n}.example.com"], "resources": ["stores/status"]}]
            self.add(obj(RBAC, "Role", f"role{n}", "shop", rules=rules))
            binding = {
                "roleRef": {"kind": "Role", "name": f"role{n}"},
                "subjects": [{"kind": "ServiceAccount", "name": f"sa{n}"}],
            }
            self.add(obj(RBAC, "RoleBinding", f"bind{n}", "shop", **binding))
            self.add(obj("v1", "Service", f"svc{n}", "shop", spec={"selector": {"app": name}}))
            self.add(
                workload(name, secrets=used, claims=claims, serviceAccountName=f"sa{n}"),
                exist=[f"sa{n}", f"role{n}", f"bind{n}", *claims],
                healthy=used + called,
            )
            self.workloads.append(name)
            for claim in claims:
                self.add(obj("v1", "PersistentVolumeClaim", claim, "shop"), exist=[name])
            service = {"service": {"name": f"svc{n}", "namespace": "shop"}}
            target = {
                "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
            }
            secret = {"writeConnectionSecretToRef": {"name": f"store{n}"}}
            for extra in chance.sample(
                [
                    obj("apiregistration.k8s.io/v1", "APIService", f"api{n}", spec=service),
                    obj(
                        "autoscaling/v2", "HorizontalPodAutoscaler", f"hpa{n}", "shop", spec=target
                    ),
                    obj(f"g{n}.example.com/v1", "Store", f"store{n}", "shop", spec=secret),
                    *[obj("networking.k8s.io/v1", "Ingress", f"ing{n}", "shop")] * hides_needs,
                ],
                chance.randint(0, 3),
            ):
                self.add(extra, exist=[f"svc{n}"], healthy=[name])
                secrets += [f"store{n}"] * (extra["kind"] == "Store")

    def add(self, item, exist=(), healthy=()):
        name = item["metadata"]["name"]
        self.objects[name], self.exist[name], self.healthy[name] = item, set(exist), set(healthy)

    def stuck(self, wave):
        """What keeps the first wave that never ends from ending."""
        applied, up = set(), set()
        for number in sorted({wave[name] for name in self.objects}):
            applied |= {name for name in self.objects if wave[name] == number}
            while ready := {
                n for n in applied - up if self.exist[n] <= applied and self.healthy[n] <= up
            }:
                up |= ready
            if applied - up:
                break
        return applied - up


@pytest.mark.parametrize("seed", range(40))
def test_waves_from_content_never_hang_whatever_the_objects_hide(seed):
    chance = random.Random(seed)
    shop = Shop(chance, hides_needs=True)
    objects = chance.sample(list(shop.objects.values()), len(shop.objects))
    by_hand = dict.fromkeys(shop.objects, 0)
    for item in chance.sample(objects, 6) if seed % 2 else ():
        trial = by_hand | {item["metadata"]["name"]: chance.choice((-5, -1, 2, 5, 15))}
        if not shop.stuck(trial):
            by_hand = trial
            item["metadata"]["annotations"] = {WAVE: str(trial[item["metadata"]["name"]])}
    assert not shop.stuck(by_hand)
    outcome = ordered(*objects)
    assert outcome.codes() == []
    assert not shop.stuck(waves(outcome))
    assert len(set(waves(outcome).values())) > 1 or seed % 2


@pytest.mark.parametrize("seed", range(60))
def test_hooks_in_hand_set_waves_get_what_they_need_to_start(seed):
    chance = random.Random(seed)
    shop = Shop(chance, hides_needs=False)
    shop.add(obj("v1", "Secret", "key", "shop"))
    shop.objects["shop"]["metadata"]["annotations"] = {WAVE: "-9"}
    users = {"shared": [], "other": []}
    for n in range(chance.randint(1, 3)):
        notes = {HOOK: "Sync", WAVE: str(chance.choice((-5, -1, 0, 2, 15)))}
        claims, secrets = chance.sample(list(users), chance.randint(0, 2)), ["key"] * (n % 2)
        shop.add(
            workload(f"hook{n}", kind="Job", notes=notes, claims=claims, secrets=secrets, serviceAccountName="sa1"),
            exist=["sa1", "role1", "bind1", *claims, *secrets],
        )  # fmt: skip
        for claim in claims:
            users[claim].append((int(notes[WAVE]), f"hook{n}"))
    if seed % 2:
        shop.add(workload("reader", claims=["shared"]), exist=["shared"])
        users["shared"].append((0, "reader"))
    for claim, pods in users.items():
        if pods:  # it stays Pending until its first pod exists
            shop.add(obj("v1", "PersistentVolumeClaim", claim, "shop"), exist=[min(pods)[1]])
    outcome = ordered(*chance.sample(list(shop.objects.values()), len(shop.objects)))
    assert (outcome.codes(), shop.stuck(waves(outcome))) == ([], set())


def test_a_claim_goes_to_the_pod_that_turns_out_to_be_first():
    outcome = ordered(
        obj("v1", "PersistentVolumeClaim", "data", "shop"),
        obj("v1", "Secret", "key", "shop", {WAVE: "3"}),
        workload("pushed", claims=["data"], secrets=["key"]),
        workload("fixed", claims=["data"], notes={WAVE: "1"}),
    )
    assert (outcome.codes(), waves(outcome)) == ([], {"data": 1, "fixed": 1, "key": 3, "pushed": 3})


@pytest.mark.parametrize(("claim_wave", "codes"), [(None, []), ("3", ["wave-conflict"])])
def test_a_claim_follows_a_hook_though_nothing_else_is_ordered(claim_wave, codes):
    claim = obj("v1", "PersistentVolumeClaim", "data", "shop", claim_wave and {WAVE: claim_wave})
    outcome = ordered(claim, workload("load", kind="Job", notes={HOOK: "Sync", WAVE: "-1"}, claims=["data"]))  # fmt: skip
    assert outcome.codes() == codes
    assert codes or waves(outcome) == {"data": -1, "load": -1}


@pytest.mark.parametrize("seed", range(40))
def test_a_declared_order_takes_along_what_health_needs(seed):
    chance = random.Random(seed)
    shop = Shop(chance, hides_needs=False)
    awaited = [name for name in shop.objects if shop.healthy[name] or name in shop.workloads]
    pairs = [
        (a, b) for a in shop.workloads for b in awaited if b[-1] < a[-1] and chance.random() < 0.3
    ]
    if seed % 2:
        shop.objects["shop"]["metadata"]["annotations"] = {WAVE: "-3"}
    declared = [needs(shop.objects[a], shop.objects[b]) for a, b in pairs]
    outcome = ordered(*chance.sample(list(shop.objects.values()), len(shop.objects)), *declared)
    wave = waves(outcome)
    assert (outcome.codes(), shop.stuck(wave)) == ([], set())
    assert all(wave[a] > wave[b] for a, b in pairs)


@pytest.mark.parametrize(
    ("mode", "codes"), [("Immediate", []), ("WaitForFirstConsumer", ["order-unenforced"])]
)
def test_a_claim_is_awaited_only_if_it_binds_without_a_pod(mode, codes):
    claim = obj("v1", "PersistentVolumeClaim", "data", "shop", spec={"storageClassName": "disk"})
    web = workload("web", claims=["data"])
    disk = obj("storage.k8s.io/v1", "StorageClass", "disk", volumeBindingMode=mode)
    outcome = ordered(disk, claim, web, needs(web, claim))
    assert (outcome.codes(), waves(outcome)["data"] == waves(outcome)["web"]) == (
        codes,
        bool(codes),
    )


def test_a_webhook_does_not_guard_the_way_of_its_own_backend():
    hooks = [{"clientConfig": {"service": {"name": "svc", "namespace": "shop"}}}]
    guard = obj(
        "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard", webhooks=hooks
    )
    web, service = (
        workload("web"),
        obj("v1", "Service", "svc", "shop", spec={"selector": {"app": "admit"}}),
    )
    wave = waves(ordered(guard, service, workload("admit"), web, needs(web, guard)))
    assert wave["admit"] <= wave["guard"] < wave["web"]


def test_applications_share_a_wave_if_one_mounts_the_claim_of_the_other():
    outcome = ordered(
        *(application(name, path="apps.yaml", folder=name) for name in "ab"),
        obj("v1", "PersistentVolumeClaim", "data", "shop", path="a/claim.yaml"),
        obj("v1", "Secret", "key", "shop", path="a/key.yaml"),
        workload("web", claims=["data"], secrets=["key"], path="b/web.yaml"),
    )
    assert waves(outcome)["a"] == waves(outcome)["b"]


def test_an_application_that_applies_itself_comes_last():
    wave = waves(
        ordered(
            application("top", path="top/top.yaml", folder="top"),
            obj("v1", "Secret", "key", "shop", path="top/key.yaml"),
            workload("web", secrets=["key"], path="top/web.yaml"),
        )
    )
    assert wave["key"] < wave["web"] <= wave["top"]
    outcome = ordered(
        application("top", 0, path="top/top.yaml", folder="top"),
        obj("v1", "Secret", "key", "shop", path="top/key.yaml"),
        workload("web", secrets=["key"], path="top/web.yaml"),
    )
    assert outcome.codes("warning") == ["wave-conflict"]


@pytest.mark.parametrize(
    ("job", "secret", "is_reported"),
    [
        ({"helm.sh/hook": "pre-upgrade"}, {}, True),
        ({}, {"helm.sh/hook": "post-upgrade"}, True),
        ({HOOK: "Unknown", "helm.sh/hook": "pre-install"}, {}, True),
        ({HOOK: "Sync", "helm.sh/hook": "pre-install"}, {}, False),
        ({}, {HOOK: "Skip"}, True),
        ({}, {"helm.sh/hook": "test"}, True),
        ({}, {"helm.sh/hook": "crd-install"}, False),
        ({HOOK: "SyncFail"}, {HOOK: "PostSync"}, False),
        ({"helm.sh/hook": "pre-delete"}, {}, False),
        ({WAVE: "1"}, {HOOK: "PreSync", WAVE: "5"}, False),
    ],
)
def test_hooks_run_in_argo_cds_phases(job, secret, is_reported):
    objects = (
        workload("job", kind="Job", notes=job, secrets=["key"]),
        obj("v1", "Secret", "key", "shop", secret),
    )
    assert ordered(*objects).codes() == ["order-unenforced"] * is_reported


@pytest.mark.parametrize(
    ("needed", "is_reported"),
    [
        (obj("v1", "Secret", "key", "shop"), True),
        (obj("v1", "PersistentVolumeClaim", "data", "shop"), True),
        (
            obj(
                RBAC,
                "RoleBinding",
                "b",
                "shop",
                subjects=[{"kind": "ServiceAccount", "name": "sa"}],
            ),
            True,
        ),
        (obj("v1", "Namespace", "shop"), False),  # Argo CD moves it up by itself
    ],
)
def test_what_a_hook_with_a_generated_name_needs_to_start(needed, is_reported):
    job = workload(
        "x",
        kind="Job",
        notes={HOOK: "PreSync"},
        secrets=["key"],
        claims=["data"],
        serviceAccountName="sa",
    )
    job["metadata"]["generateName"] = job["metadata"].pop("name") + "-"
    outcome = ordered(job, needed)
    assert outcome.codes() == ["order-unenforced"] * is_reported
    assert ("Job shop/x-* needs" in outcome.stderr) == is_reported


def test_a_hook_weight_is_a_wave():
    schema = workload(
        "schema", kind="Job", notes={"helm.sh/hook": "pre-install", "helm.sh/hook-weight": "20"}
    )
    seed = workload("seed", kind="Job", notes={"helm.sh/hook": "pre-install"})
    outcome = ordered(schema, seed, needs(seed, schema))
    assert (waves(outcome)["seed"], outcome.item("Job", "schema").value) == (30, schema)
    seed["metadata"]["annotations"]["helm.sh/hook-weight"] = "5"
    assert ordered(schema, seed, needs(seed, schema)).codes() == ["wave-conflict"]


CREATES = {
    "destination": {"namespace": "shop"},
    "syncPolicy": {"syncOptions": ["CreateNamespace=true"]},
}


@pytest.mark.parametrize(
    ("namespace", "spec", "is_given", "is_conflict"),
    [
        ("argocd", {}, False, False),
        ("shop", CREATES, False, False),
        ("shop", {}, True, False),
        ("shop", {}, False, True),
    ],
)
def test_what_exists_before_the_sync_is_no_conflict(
    tmp_path, namespace, spec, is_given, is_conflict
):
    outcome = ordered(
        application("top", 99, path="top/top.yaml", folder="top"),
        application("early", 1, path="top/early.yaml", folder="early", **spec),
        application("late", 9, path="top/late.yaml", folder="late"),
        obj("v1", "ConfigMap", "settings", namespace, path="early/settings.yaml"),
        obj("v1", "Namespace", namespace, path="late/namespace.yaml"),
        given=[write(tmp_path, {"a.yaml": obj("v1", "Namespace", namespace)})] * is_given,
    )
    assert outcome.codes("error") == ["wave-conflict"] * is_conflict


def test_hand_set_waves_may_put_an_ingress_before_its_certificate():
    tls = {"tls": [{"secretName": "tls"}]}
    ingress = obj("networking.k8s.io/v1", "Ingress", "web", "shop", {WAVE: "-1"}, spec=tls)
    certificate = obj("cert-manager.io/v1", "Certificate", "c", "shop", spec={"secretName": "tls"})
    assert waves(ordered(ingress, certificate)) == {"web": -1, "c": 0}


@pytest.mark.parametrize("seed", range(15))
def test_kpts_rounds_never_wait_for_a_later_one(seed):
    shop = Shop(random.Random(seed), hides_needs=False)
    outcome = run(order_rollout, documents(*shop.objects.values()), {"engine": "kpt"})
    rounds = graph.waves(
        {item.name: [one.name for one in dependencies(item)] for item in outcome.items}
    )
    assert len(rounds) > 2
    assert not shop.stuck({name: index for index, names in enumerate(rounds) for name in names})

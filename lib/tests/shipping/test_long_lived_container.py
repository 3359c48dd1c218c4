"""An image launched the way that Porch's function runner launches it. Porch itself is not run.

The runner takes the command from the image's config in the registry, keeps one container alive
with a server in it, starts the command there for each request, and parses what it prints with
kpt's Go SDK, on failure too. The server and its gRPC are what these tests leave out.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest

from krmfn.core.directory import read_objects
from support.containers import CONFINED, TAG, as_the_go_sdk_reads, podman
from support.files import resource_list
from support.hosts import ROOT

pytestmark = pytest.mark.xdist_group("containers")

NAME = "app-to-helmrelease"
OBJECTS = {item.kind: item.value for item in read_objects([ROOT / "examples" / "kpt"])}
GOOD = resource_list(OBJECTS["App"], OBJECTS["ConfigMap"], OBJECTS["Catalog"])
WITHOUT_CATALOG = resource_list(OBJECTS["App"], OBJECTS["ConfigMap"])


@pytest.fixture(scope="module")
def evaluate(pushed):
    manifest = pushed.from_registry(NAME, f"manifests/{TAG}")
    config = pushed.from_registry(NAME, f"blobs/{manifest['config']['digest']}")["config"]
    command = config.get("Entrypoint") or config["Cmd"]
    flags = ("--detach", "--rm", "--pull=never", *CONFINED, "--entrypoint=sleep")
    container = podman("run", *flags, pushed[NAME], "600").stdout.strip()
    yield lambda text: podman("exec", "--interactive", container, *command, stdin=text, check=False)
    podman("rm", "--force", "--time=0", container)


def test_a_success_is_a_resource_list(evaluate):
    done = evaluate(GOOD)
    read = as_the_go_sdk_reads(done)
    assert (done.returncode, read["exitCode"]) == (0, 0)
    assert sorted(read["kinds"]) == ["App", "Catalog", "ConfigMap", "HelmRelease", "OCIRepository"]


def test_a_failure_is_a_resource_list_whose_results_say_why(evaluate):
    done = evaluate(WITHOUT_CATALOG)
    read = as_the_go_sdk_reads(done)
    assert (done.returncode, read["exitCode"]) == (1, 1)
    assert read["kinds"] == ["App", "ConfigMap"]
    assert "App/giantswarm/storefront spec.catalog: Catalog shop" in read["text"]


def test_requests_that_share_the_container_do_not_affect_each_other(evaluate):
    with ThreadPoolExecutor(4) as pool:
        answers = [
            (done.returncode, done.stdout)
            for done in pool.map(evaluate, [GOOD, WITHOUT_CATALOG] * 2)
        ]
    assert [code for code, _ in answers] == [0, 1, 0, 1]
    assert answers[:2] == answers[2:]


def test_output_near_the_message_limit_is_warned_about(evaluate):
    large = OBJECTS["ConfigMap"] | {"data": {"filler": "x" * 5_500_000}}
    done = evaluate(resource_list(large))
    assert done.returncode == 0
    assert "Porch refuses more than 6 MiB" in as_the_go_sdk_reads(done)["text"]

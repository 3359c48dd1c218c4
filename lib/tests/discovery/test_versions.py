import json
import random

import pytest

from krmfn.helm.versions import parse_range, parse_version, resolve, satisfies
from support.charts import repository
from support.hosts import call

VERSIONS = [
    "0.0.0", "0.0.3", "0.0.4", "0.1.0", "0.2.3", "0.2.9", "1.0.0-2", "1.0.0-10", "1.0.0-rc.1", "1.0.0",
    "1.2.0-rc.1", "1.2.0", "v1.2.3", "1.2.4+build", "1.3.0-0", "1.10.0", "2.0.0-rc.1", "2.0.0", "2.3.1", "3.0.0",
]  # fmt: skip
RANGES = ["*", "x.x.x", ">=1 <3", ">= 1.2, < 2", "~1.2", "~0.0.0", "^1", "^0.2.3", "^0.0.3", "^0.0", "1.2 - 2", "0.x || v2", ">=1.0.0-0 <2", "!=1.2.x", "latest", ">=1 ||", "1.2.3.4"]  # fmt: skip


def random_range(rng):
    def term():
        version = ".".join(
            rng.choice("00112x" if place else "012") for place in range(rng.randint(1, 3))
        )
        return (
            rng.choice(["", "=", ">", "<", ">=", "<=", "~", "^", "!="])
            + version
            + rng.choice(["", "", "", "-0"])
        )

    return " || ".join(
        rng.choice([" ", ", "]).join(term() for _ in range(rng.randint(1, 2)))
        for _ in range(rng.randint(1, 2))
    )


def test_versions_are_ordered_by_precedence():
    assert [version.text for version in sorted(map(parse_version, reversed(VERSIONS)))] == VERSIONS
    assert parse_version("v1.2") == parse_version("1.2.0+build")
    assert [parse_version(text) for text in ("latest", "1.2.3.4", "1.0.0-01", "")] == [None] * 4


def test_ranges_match_as_in_helm(serve):
    files = repository(*(("web", version) for version in VERSIONS))
    call("helm", "repo", "add", "test", serve(files).url)
    rng = random.Random(6)
    for text in RANGES + [random_range(rng) for _ in range(25)]:
        done = call(
            "helm",
            "search",
            "repo",
            "--versions",
            f"--version={text}",
            "--output=json",
            check=False,
        )
        helm = None if done.returncode else {found["version"] for found in json.loads(done.stdout)}
        ours = parse_range(text) and {version for version in VERSIONS if satisfies(version, text)}
        assert ours == helm, text


@pytest.mark.parametrize(
    ("wanted", "version"),
    [("1.2.3", "v1.2.3"), ("v1.0.0", "1.0.0"), ("1.2", "1.2.4+build"), ("", "3.0.0"), ("1.2.4", "1.2.4+build"), ("1.2.5", None), ("9.x", None), ("latest", "latest"), ("main", None)],
)  # fmt: skip
def test_the_version_that_a_release_gets(wanted, version):
    assert resolve(wanted, [*VERSIONS, "latest"]) == version

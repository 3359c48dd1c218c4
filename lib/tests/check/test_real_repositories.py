"""No false error on public repositories. Nothing is downloaded."""

import json

from support.hosts import data
from support.repositories import krmfn


def errors(repository):
    done = krmfn("check", repository, "--offline", "--format=json")
    found = json.loads(done.stdout)["findings"]
    return [(each["code"], each["message"]) for each in found if each["severity"] == "error"]


def test_fluxs_example():
    assert errors(data("flux-example")) == []


def test_the_gitops_template_has_only_its_undefined_variable():

    found = errors(data("gitops-template"))
    assert [code for code, _ in found] == ["variable-undefined"] * 2
    assert all("workload_cluster_name" in message for _, message in found)

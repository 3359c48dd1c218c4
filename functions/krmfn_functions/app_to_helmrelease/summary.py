"""Results about the whole run, rather than about one App."""

from collections import Counter
from typing import Any

from krmfn import Results
from krmfn.core.results import note_unchecked, number
from krmfn.flux.sources import DIGEST_WARNING, OCI_REPOSITORY
from krmfn.giantswarm.handover import ADOPTED, SUSPENDED
from krmfn_functions.app_to_helmrelease.config import AppToHelmRelease
from krmfn_functions.app_to_helmrelease.plan import Plan

_NEXT_STEP = {
    SUSPENDED: "at stage 1 of 3 (App cordoned, HelmRelease suspended). Commit this. Once each live "
    "Chart shows both cordon annotations, run again with adopt: true",
    ADOPTED: "at stage 2 of 3 (HelmRelease resumed). Commit this. Once each is Ready, delete its "
    "App from git and then from the cluster; under kustomize, commit the generated objects first",
}


class Summary:
    def __init__(self, config: AppToHelmRelease) -> None:
        self._variables = config.vars
        self._unmatched = dict(enumerate(config.patches))
        self._stages: Counter[str] = Counter()
        self._generated = self._proven = 0
        self._from_oci: set[str] = set()  # the `apps` option of each App with an OCIRepository

    def add_plan(self, plan: Plan) -> None:
        self._generated += 1
        self._proven += plan.is_proven
        if plan.source["kind"] == OCI_REPOSITORY:
            self._from_oci.add(plan.config.apps)

    def add_stage(self, stage: str) -> None:
        self._stages[stage] += 1

    def add_patch_targets(self, objects: list[dict[str, Any]]) -> None:
        for index, patch in list(self._unmatched.items()):
            if any(patch.target.matches(wanted, self._variables) for wanted in objects):
                del self._unmatched[index]

    def report_progress(self, results: Results) -> None:
        if self._proven:
            results.info(
                f"the values are proven equal to the App's, with every layer in view, for "
                f"{self._proven} of {number(self._generated, 'release')}",
                code="values-equal",
            )
        if self._generated:
            note_unchecked(results, "whether the charts render the same manifests under Flux")
        if self._from_oci:
            say = results.warning if "handover" in self._from_oci else results.info
            say(DIGEST_WARNING, code="chart-version-digest")
        for stage, step in _NEXT_STEP.items():
            if count := self._stages[stage]:
                results.info(f"{number(count, 'release')} {step}", code="handover-stage")

    def report_unmatched_patches(self, results: Results) -> None:
        if self._generated:
            for index in self._unmatched:
                message = f"patches[{index}] matches no generated object; check its target"
                results.warning(message, code="patch-unmatched")

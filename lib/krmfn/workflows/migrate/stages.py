"""The stages of a migration, and the steps that lead to them. Each step is one commit."""

from enum import IntEnum
from typing import NamedTuple

from krmfn.core.generated import generator_of
from krmfn.core.resource import Resource
from krmfn.giantswarm import handover

CONVERTER = "app-to-helmrelease"


class Stage(IntEnum):
    """How far an App has come."""

    UNTOUCHED = 0
    SUSPENDED = 1
    ADOPTED = 2
    FINISHED = 3

    @classmethod
    def of(cls, release: Resource | None) -> "Stage":
        if release is None or generator_of(release) != CONVERTER:
            return cls.UNTOUCHED
        mark = release.annotations.get(handover.STAGE, "")
        return cls.__members__.get(mark.upper(), cls.UNTOUCHED)

    @property
    def flag(self) -> str:
        """What brings an App here."""
        return next(step.flag for step in STEPS if step.reaches == self)


class Step(NamedTuple):
    flag: str
    reaches: Stage
    action: str  # what it does
    state: str  # how things stand after it
    then: str  # what the user does once it is committed
    needs_evidence: bool = False

    @property
    def name(self) -> str:
        return self.flag.removeprefix("--").replace("-", "_")


STEPS = (
    Step(
        "--write",
        Stage.SUSPENDED,
        "cordon the Apps, add suspended HelmReleases",
        "App cordoned, HelmRelease suspended",
        "Once it is deployed, take a snapshot and run --adopt.",
    ),
    Step(
        "--adopt",
        Stage.ADOPTED,
        "resume the HelmReleases",
        "HelmRelease resumed",
        "Once the releases are Ready, take a snapshot and run --finish.",
        needs_evidence=True,
    ),
    Step(
        "--finish",
        Stage.FINISHED,
        "take the Apps out of the builds",
        "App out of the build",
        "Once it is deployed, run the cleanup commands.",
        needs_evidence=True,
    ),
)

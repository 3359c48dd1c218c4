"""The stages of a migration, and the steps that lead to them. Each step is one commit."""

from enum import IntEnum
from typing import NamedTuple

from krmfn.core.generated import generator_of
from krmfn.core.resource import Resource
from krmfn.giantswarm import handover
from krmfn.repo.settings import CONVERTER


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
        """The flag of the step that reaches this stage."""
        return next(step.flag for step in STEPS if step.reaches == self)


class Step(NamedTuple):
    flag: str
    action: str  # what it does
    then: str  # what the user does once it is committed
    reaches: Stage | None = None  # for the steps that lead from one stage to the next
    is_confirmable: bool = False  # --confirmed can stand in for its snapshot
    has_script: bool = False

    @property
    def name(self) -> str:
        return self.flag.removeprefix("--").replace("-", "_")


WRITE = Step(
    "--write",
    "Stage 1: cordon the Apps, and add suspended HelmReleases.",
    "Commit this by itself, deploy it, and take a snapshot.",
    Stage.SUSPENDED,
)
ADOPT = Step(
    "--adopt",
    "Stage 2: resume the HelmReleases.",
    "Commit this by itself and deploy it. Once the releases are Ready, take a snapshot.",
    Stage.ADOPTED,
    is_confirmable=True,
)
FINISH = Step(
    "--finish",
    "Stage 3: take the Apps out of the builds.",
    "Commit this by itself and deploy it. Then run the cleanup script.",
    Stage.FINISHED,
    is_confirmable=True,
    has_script=True,
)
FOLD = Step(
    "--fold",
    "Stage 4: move the HelmReleases to where the Apps were defined.",
    "Commit this. It changes nothing in any cluster.",
    has_script=True,
)
TIDY = Step(
    "--tidy",
    "Last: share the sources, remove krmfn's bookkeeping, rename files and add install retries.",
    "Commit this, and deploy it. It upgrades no release.",
    is_confirmable=True,
)
BACK_OUT = Step(
    "--back-out",
    "Take the Apps back by one stage.",
    "Commit this by itself, and deploy it.",
    is_confirmable=True,
    has_script=True,
)
FRESH = Step(
    "--fresh",
    "Convert Apps that never ran, in one step.",
    "Commit this, and deploy it.",
    is_confirmable=True,
)
STEPS = (WRITE, ADOPT, FINISH, FOLD, TIDY, BACK_OUT, FRESH)

"""What the user accepts. The HelmRelease records a token for it, which covers nothing else."""

from dataclasses import dataclass, field

from krmfn.giantswarm.handover import ACCEPTED
from krmfn.workflows.migrate.plan import Move


@dataclass(eq=False)
class Acceptance:
    move: Move
    is_named: bool  # by --accept
    takes_in_place: bool  # --accept-in-place
    new: set[str] = field(default_factory=set)

    @property
    def recorded(self) -> set[str]:
        return set(self.move.replacement[0].annotations.get(ACCEPTED, "").split())

    def require(
        self, token: str, fact: str, remedy: str, code: str, *, is_in_place: bool = False
    ) -> bool:
        """Block the App with this fact, unless it is accepted. `remedy` leads up to the flag."""
        if self.is_named or (is_in_place and self.takes_in_place):
            self.new.add(token)
        if token in self.new | self.recorded:
            self.move.findings.warning(f"you accepted that {fact}", code="render-accepted")
            return True
        flags = f"--accept {self.move.name}" + " or --accept-in-place" * is_in_place
        self.move.findings.error(f"{fact}. {remedy}, pass {flags}", code=code)
        return False

    def record(self, tokens: set[str]) -> None:
        if tokens:
            self.move.replacement[0].annotations[ACCEPTED] = " ".join(
                sorted(tokens | self.recorded)
            )

"""What one run has examined, and what it has passed over. Every verdict is read from this.

A subject starts out unexamined. So a case that nobody foresaw is a gap, and never a pass.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.results import Result


class Subject(NamedTuple):
    """Something that a run must answer for."""

    noun: str  # the summary counts subjects by this, such as "root" or "release's values"
    thing: Hashable  # such as a file's path, a root or an object
    cluster: str | None = None


class Gap(NamedTuple):
    subject: Subject
    reason: Result


class Account:
    def __init__(self) -> None:
        self._reasons: dict[Subject, list[Result]] = {}  # has every subject
        self._examined: set[Subject] = set()
        self._left_out: set[Subject] = set()
        self._dismissed: set[Subject] = set()

    def expect(self, subjects: Iterable[Subject]) -> None:
        for subject in subjects:
            self._reasons.setdefault(subject, [])

    def examine(self, subject: Subject) -> None:
        self.expect([subject])
        self._examined.add(subject)

    def pass_over(self, subject: Subject, reason: Result) -> None:
        """Records a gap. For a subject that was examined too, it is the part that was not."""
        self._reasons.setdefault(subject, []).append(reason)

    def leave_out(self, subject: Subject) -> None:
        """For a subject that the verdict does not cover. The summary says so, but it is no gap."""
        self.dismiss(subject)
        self._left_out.add(subject)

    def dismiss(self, subject: Subject) -> None:
        """For a subject that is shown to have no bearing on the verdict."""
        self.expect([subject])
        self._dismissed.add(subject)

    def is_examined(self, subject: Subject) -> bool:
        return subject in self._examined

    def reasons(self, subject: Subject) -> list[Result]:
        """Why the subject, or a part of it, was not examined. Empty only if it is accounted for."""
        if given := self._reasons.get(subject):
            return given
        if subject in self._examined or subject in self._dismissed:
            return []
        item = subject.thing if isinstance(subject.thing, Resource) else None
        name = "it" if item else f"the {subject.noun} {subject.thing}"
        return [Result("warning", "not-examined", f"krmfn did not examine {name}", item)]

    def gaps(self) -> Iterator[Gap]:
        return (Gap(each, reason) for each in self._reasons for reason in self.reasons(each))

    @property
    def is_complete(self) -> bool:
        return not any(self.gaps())

    @property
    def examined(self) -> Counter[str]:
        return Counter(each.noun for each in self._examined)

    @property
    def passed_over(self) -> Counter[str]:
        return Counter(each.noun for each in self._reasons if self.reasons(each))

    @property
    def left_out(self) -> Counter[str]:
        return Counter(each.noun for each in self._reasons if each in self._left_out)

"""What became of each edit of a change, given the verdicts of its mutants."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from mutgate.edits.model import Edit, Kind
from mutgate.gates.findings import Level
from mutgate.mutants.model import REACH, UNDO, Mutant, Role
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import DETECTED, SURVIVORS, UNKNOWN, Judgement, Verdict

NEW_SURVIVOR, NOT_PINNED, OLD_GAP = "new-survivor", "not-pinned", "old-gap"
_CHANGES_OF_CASE = ("string.lower", "string.upper")
_NO_REFACTORING = (Kind.ADDED, Kind.SWAPPED, Kind.REORDERED)


class Outcome(StrEnum):
    TESTED = "tested"
    FINDING = "finding"
    SKIPPED = "skipped"
    ACCEPTED = "accepted"
    NOT_CHECKED = "not checked"


@dataclass(frozen=True)
class Miss:
    """A mutant that the tests miss, and what that means for the change."""

    edit: Edit
    mutant: Mutant
    judgement: Judgement
    rule: str
    level: Level


@dataclass(frozen=True)
class Account:
    edits: Sequence[Edit]
    measurement: Measurement
    old_gaps: Collection[str] = ()  # survivors whose like survives in the code that they replaced

    @cached_property
    def _judgements(self) -> dict[str, Judgement]:
        return {mutant.id: each for _, mutant, each in self.measurement.verdicts()}

    def verdict(self, mutant: Mutant) -> Verdict:
        return self._judgements[mutant.id].verdict

    @cached_property
    def may_be_refactoring(self) -> bool:
        return any(edit.kind not in _NO_REFACTORING for edit in self.edits if not edit.skipped)

    @cached_property
    def misses(self) -> list[Miss]:
        """An undo that several edits share is listed once, at its gravest."""
        found: dict[str, Miss] = {}
        for miss in (miss for edit in self.edits for miss in self._misses_of(edit)):
            if miss.mutant.id not in found or miss.level is Level.FAILURE:
                found[miss.mutant.id] = miss
        return list(found.values())

    @property
    def failures(self) -> list[Miss]:
        """The likeliest bugs first."""
        return sorted(
            (each for each in self.misses if each.level is Level.FAILURE), key=lambda each: each.mutant.role
        )

    @cached_property
    def _explained(self) -> set[str]:
        """The joint undos that say nothing new, since the tests miss one of their parts too."""
        return {
            edit.joint_undo.id
            for edit in self.edits
            if edit.joint_undo and self.verdict(edit.undos[0]) in (*SURVIVORS, Verdict.ACCEPTED)
        }

    def _misses_of(self, edit: Edit) -> Iterator[Miss]:
        was_unreached = edit.kind not in _NO_REFACTORING and any(
            self.verdict(each) is Verdict.UNREACHED for each in edit.undos
        )
        for mutant in (*edit.mutants, *edit.undos):
            judgement = self._judgements[mutant.id]
            is_unreached = judgement.verdict is Verdict.UNREACHED
            if judgement.verdict not in SURVIVORS or (is_unreached and mutant.id in edit.if_unreached):
                continue
            if mutant is edit.joint_undo and mutant.id in self._explained:
                continue
            if mutant.operator == UNDO:
                is_failure = edit.removes_guard or not self.may_be_refactoring
                yield Miss(
                    edit, mutant, judgement, NOT_PINNED, Level.FAILURE if is_failure else Level.WARNING
                )
            elif mutant.id in self.old_gaps or (is_unreached and was_unreached and edit.replaces_code):
                yield Miss(edit, mutant, judgement, OLD_GAP, Level.WARNING)
            elif is_unreached or mutant.operator != REACH:  # a handler may have caught what that one raises
                is_doubt = not is_unreached and self._is_likely_equivalent(edit, mutant)
                yield Miss(
                    edit, mutant, judgement, NEW_SURVIVOR, Level.WARNING if is_doubt else Level.FAILURE
                )

    def _is_likely_equivalent(self, edit: Edit, mutant: Mutant) -> bool:
        """A change of case is, where the tests notice another change to the same string."""
        if mutant.operator not in _CHANGES_OF_CASE:
            return mutant.role in (Role.FALSE_VALUE, Role.CHARACTERS)
        return any(
            each.operator == "string.wrap" and each.start < mutant.end and mutant.start < each.end
            for each in edit.mutants
            if self.verdict(each) in DETECTED
        )

    def why_not_checked(self, edit: Edit) -> str:
        """Of some part of it, or nothing."""
        mutants = (*edit.mutants, *edit.undos)
        unreached = (each.id for each in mutants if self.verdict(each) is Verdict.UNREACHED)
        reasons = [*edit.left_out.values(), *filter(None, map(edit.if_unreached.get, unreached))]
        if any(self.verdict(each) in UNKNOWN for each in mutants):
            reasons.append("a mutant has no verdict")
        has_evidence = any(
            each.operator != REACH or self.verdict(each) is not Verdict.KILLED for each in mutants
        )
        return next(iter(reasons), "" if has_evidence or edit.skipped else "it has no mutant to try")

    def outcome(self, edit: Edit) -> Outcome:
        verdicts = {self.verdict(each) for each in (*edit.mutants, *edit.undos) if each.operator != REACH}
        if any(self._misses_of(edit)):
            return Outcome.FINDING
        if Verdict.ACCEPTED in map(self.verdict, (*edit.mutants, *edit.undos)):
            return Outcome.ACCEPTED
        if self.why_not_checked(edit):
            return Outcome.NOT_CHECKED
        return Outcome.TESTED if verdicts & DETECTED and not edit.skipped else Outcome.SKIPPED

"""Which tests can be believed when they fail, and what repeated runs say about one."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto

from mutgate.engine.runs import Run
from mutgate.execution.requests import RunResult
from mutgate.results.coverage import CoverageRun
from mutgate.worker.coverage_map import NO_TEST, READ_LEFTOVER, SPAWNED, WENT_OUTSIDE


class Diagnosis(Enum):
    EDIT = auto()  # the edit makes the test fail
    FAILS_UNEDITED = auto()
    FLAKY = auto()
    PASSES_ALONE = auto()  # the failure came from another worker, or from rare flakiness
    RANDOM_WITH_EDIT = auto()


def diagnose(edited: Sequence[bool], controls: Sequence[bool]) -> Diagnosis:
    """From whether each repeat passed, with the edit and without, while no other worker ran."""
    if not all(controls):
        return Diagnosis.FLAKY if any(controls) else Diagnosis.FAILS_UNEDITED
    if all(edited):
        return Diagnosis.PASSES_ALONE
    return Diagnosis.RANDOM_WITH_EDIT if any(edited) else Diagnosis.EDIT


class TestReliability:
    """What has been learnt about tests that fail with no edit to blame."""

    __test__ = False  # pytest would collect it by its name

    def __init__(self, coverage: CoverageRun, workers: int, *, shares_devices: bool = False) -> None:
        self._coverage, self._is_parallel, self._shares_devices = coverage, workers > 1, shares_devices
        self.flaky = set(coverage.flaky)
        self.broken: set[int] = set()  # passed at first, and now never do
        self.colliding: frozenset[int] = frozenset()  # run only while no other worker does
        self._first_collision = ""
        self.dependent = set(coverage.tests_marking([READ_LEFTOVER]))  # on what earlier tests leave
        self.passes_from: dict[int, int] = {}  # it has passed without the tests from that one up to itself
        self.steady: set[int] = set()  # passed many times running
        self.waiting: set[int] = set()  # began a long wait with some edit
        self.failing_unedited: set[Run] = set()

    @property
    def set_aside(self) -> set[int]:
        """A failure of one of these says nothing."""
        return self.flaky | self.broken

    @property
    def unusable(self) -> set[int]:
        """The swap and fresh routes do not run these."""
        return self.set_aside | self._coverage.fail_with_probes

    def note_flaky(self, tests: Iterable[int]) -> None:
        self.flaky |= set(tests) - {NO_TEST}

    def note_passes_alone(self, failure: RunResult, *, was_alone: bool = False) -> None:
        may_share = self._coverage.may_share
        if self._shares_devices or not {WENT_OUTSIDE, SPAWNED}.isdisjoint(failure.entries):
            may_share |= {failure.test}
        if self._is_parallel and failure.test in may_share and not was_alone:
            self.colliding |= may_share
            what = "pytest's start or end" if failure.test == NO_TEST else self.name(failure)
            self._first_collision = self._first_collision or what
        else:
            self.note_flaky([failure.test])

    def must_run_alone(self, tests: Iterable[int] | None) -> bool:
        return bool(self.colliding) and (tests is None or not self.colliding.isdisjoint(tests))

    def name(self, failure: RunResult) -> str:
        return failure.detail if failure.test == NO_TEST else self._coverage.tests[failure.test].id

    def notes(self) -> list[str]:
        tests = self._coverage.tests
        collision = (
            f"{self._first_collision} fails only when tests run in parallel, so mutgate fell back to "
            "one worker for tests that may share something. To use them all, pick ports, files and "
            "databases by MUTGATE_WORKER."
        )
        return [
            *([collision] if self.colliding else []),
            *(
                f"{tests[n].id} is flaky: it both passed and failed on the same code."
                for n in sorted(self.flaky)
            ),
            *(
                f"{tests[n].id} passed at the start and now fails with no edit. "
                "A mutant may have changed something outside the worktree."
                for n in sorted(self.broken)
            ),
        ]

"""Which tests can be believed when they fail, and what repeated runs say about one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from mutgate.execution.requests import RunResult
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST, SPAWNED, WENT_OUTSIDE

_MOST_FAILED_REPEATS = 3  # an edit can spoil a process, so one failure says little about the test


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

    def __init__(self, coverage: CoverageRun, workers: int) -> None:
        self._coverage, self._is_parallel = coverage, workers > 1
        self.flaky = set(coverage.flaky)
        self.broken: set[int] = set()  # passed at first, and now never do
        self.colliding: frozenset[int] = frozenset()  # run only while no other worker does
        self._first_collision = ""
        self.unusable: dict[Route, set[int]] = defaultdict(set)  # pass only by a slower route
        self.unusable[Route.SWAP] |= coverage.fail_with_probes
        self.unusable[Route.FRESH] |= coverage.fail_with_probes
        # On the swap route: tests that need pytest's order, and those that also need a fork of their own.
        self.ordered: set[int] = set()
        self.needs_own_fork: set[int] = set()
        self.passes_out_of_order: set[int] = set()
        self.failed_repeats: Counter[int] = (
            Counter()
        )  # unedited, in the process that saw it fail with an edit
        self.steady: set[int] = set()  # passed many times running

    @property
    def flaky_or_broken(self) -> set[int]:
        return self.flaky | self.broken

    @property
    def not_repeatable(self) -> set[int]:
        return {test for test, failures in self.failed_repeats.items() if failures >= _MOST_FAILED_REPEATS}

    def note_flaky(self, tests: Iterable[int]) -> None:
        self.flaky |= set(tests) - {NO_TEST}

    def note_passes_alone(self, failure: RunResult, *, shares_device: bool, was_alone: bool = False) -> None:
        """A test that waits may be talking to a server through C code, where no event shows it."""
        may_share = self._coverage.outgoing.union(
            n for n, test in enumerate(self._coverage.tests) if test.waits
        )
        if shares_device or not {WENT_OUTSIDE, SPAWNED}.isdisjoint(failure.entries):
            may_share |= {failure.test}
        if self._is_parallel and failure.test in may_share and not was_alone:
            self.colliding |= may_share
            self._first_collision = self._first_collision or self.name(failure)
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

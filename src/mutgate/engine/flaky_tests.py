"""Controls: which tests can be believed when they fail."""

import contextlib
import threading
from collections.abc import Mapping
from dataclasses import replace

from mutgate.execution.limits import Limits
from mutgate.execution.pool import Worker, WorkerPool
from mutgate.execution.requests import RunRequest, RunResult
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST, SPAWNED, WENT_OUTSIDE

Tests = tuple[int, ...] | None

_RETRIES = 5
# Collisions in C code, a database driver's for one, cannot be seen. They look like many flaky tests.
_FLUKES_THAT_SUGGEST_COLLISIONS = 3


class FlakyTests:
    def __init__(self, pool: WorkerPool, coverage_run: CoverageRun) -> None:
        self._pool, self._coverage_run = pool, coverage_run
        config = pool.config
        self._limits = Limits.after_coverage_run(
            config.scratch.snapshot.project.config, coverage_run.peak_memory, config.jobs
        )
        self.flaky: frozenset[int] = coverage_run.flukes
        self.broken: frozenset[int] = frozenset()  # passed at first, and now never do
        # What nearly all tests that change a place leave there: something made once, on first use.
        self.settled: Mapping[str, int] = {}
        self._collision: str | None = None
        self._controls: dict[tuple[Route, Tests], bool] = {}
        self._states: dict[frozenset[int], Mapping[str, int]] = {}
        self._lock, self._whole_control = threading.Lock(), threading.Lock()

    @property
    def doubted(self) -> frozenset[int]:
        return self.flaky | self.broken

    def notes(self) -> list[str]:
        tests = self._coverage_run.tests
        return [
            *([self._collision] if self._collision else []),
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

    def trial(self, route: Route, tests: Tests) -> RunRequest:
        """The unedited form of a trial."""
        limits = self._limits
        tolerated = self.doubted | (
            self._coverage_run.unwatchable if route is not Route.PLAIN else frozenset()
        )
        tolerate = tuple(tolerated) if tests is None else ()
        return RunRequest(
            route,
            limits.memory,
            tests=tests,
            tolerate=tolerate,
            time_limit=limits.patient,
            settled=self.settled,
        )

    def note_control(self, route: Route, tests: Tests) -> None:
        self._controls[route, tests] = True

    def has_control(self, worker: Worker, route: Route, tests: Tests) -> bool:
        """Whether the same tests pass, in the same way, with no edit."""
        # The whole selection is slow, so a second worker waits for the first's answer.
        with self._whole_control if tests is None else contextlib.nullcontext():
            if not self._controls.get((route, tests)):
                self._controls[route, tests] = worker.run(self.trial(route, tests)).passed
        return self._controls[route, tests]

    def leaves_usual_state(self, worker: Worker, tests: tuple[int, ...], state: Mapping[str, int]) -> bool:
        """Whether the unedited code leaves the same behind, apart from what differs in every run."""
        if not state or self._states.get(frozenset(tests)) == state:
            return True
        control = replace(self.trial(Route.SWAP, tests), compare_state=True)
        usual = self._states[frozenset(tests)] = worker.run(control).state
        differing = {place for place in {*state, *usual} if state.get(place) != usual.get(place)}
        if not differing:
            return True
        again = worker.run(control).state
        return all(again.get(place) != usual.get(place) for place in differing)

    def examine(self, worker: Worker, route: Route, tests: Tests, failure: RunResult) -> bool:
        """Finds out why tests failed with no edit. False if they never pass this way."""
        with self._pool.alone():
            retries = [worker.run(self.trial(route, tests)) for _ in range(_RETRIES)]
        failures = [retry for retry in retries if not retry.passed]
        if len(failures) == len(retries):
            return False
        if failures:
            self.call_flaky(*(each.test for each in (failure, *failures)))
        else:
            self.note_fluke(failure)
        return True

    def note_fluke(self, failure: RunResult) -> None:
        """A failure that did not come back when the test ran alone."""
        slots = {
            *failure.entries,
            *(self._coverage_run.tests[failure.test].entries if failure.test != NO_TEST else ()),
        }
        if self._pool.is_solo or not slots & {WENT_OUTSIDE, SPAWNED}:
            self.call_flaky(failure.test)
            if len(self.flaky) < _FLUKES_THAT_SUGGEST_COLLISIONS or self._pool.is_solo:
                return
        self._pool.is_solo = True
        self._collision = (
            f"{self.name(failure)} fails only when tests run in parallel, so mutgate fell back to "
            "one worker. To use them all, pick ports, files and databases by MUTGATE_WORKER."
        )

    def call_flaky(self, *tests: int) -> None:
        with self._lock:
            self.flaky |= set(tests) - {NO_TEST}

    def call_broken(self, test: int) -> None:
        with self._lock:
            self.broken |= {test} - {NO_TEST}

    def name(self, failure: RunResult) -> str:
        return failure.detail if failure.test == NO_TEST else self._coverage_run.tests[failure.test].id

"""How the engine asks for tests to be run.

A trial is a generator that yields a `Run` and is sent its `RunResult`. So it can wait while the swap
server moves on to a later test, and a test of the engine can script the answers.
"""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from mutgate.execution.requests import RunResult
from mutgate.mutants.model import Mutant
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST


@dataclass(frozen=True)
class Run:
    route: Route
    tests: tuple[int, ...] | None = None  # None: the whole suite, in pytest's order
    start: int = 0  # on the swap route, the server has run the tests before this one, unedited,
    fixtures: tuple[str, ...] = ()  # and has set up these fixtures of it
    before: tuple[int, ...] = ()  # tests that run first, only for the state that they leave
    mutants: tuple[Mutant, ...] = ()  # with none, the run is a control
    tolerate: tuple[int, ...] = ()  # tests whose failures do not count
    most_failures: int = 1
    quick: bool = False  # under the short time limit
    repeat: int = NO_TEST  # if this test fails, run it once more in the same process
    alone: bool = False  # while no other worker runs a test
    is_shared: bool = False  # a control that may wait, so that one run answers for many failures

    @property
    def all_tests(self) -> tuple[int, ...] | None:
        return None if self.tests is None else self.before + self.tests

    def up_to(self, last: int) -> "Run":
        """The tests that had run when `last` failed."""
        if last in self.before and last not in (self.tests or ()):
            return replace(self, tests=(last,), before=self.before[: self.before.index(last)])
        if self.tests and last in self.tests:
            return replace(self, tests=self.tests[: self.tests.index(last) + 1])
        return self

    def is_as_far_as(self, other: "Run") -> bool:
        """Whether it begins as the other run does, with all of that one's tests."""
        tests = (self.tests or ())[: len(other.tests or ())]
        return (self.route, self.start, self.before, tests) == (
            other.route,
            other.start,
            other.before,
            other.tests,
        )


Value = TypeVar("Value")
Steps = Generator[Run, RunResult, Value]


class Executor(Protocol):
    """One worker, as the engine sees it."""

    def run(self, run: Run, left_out: frozenset[int]) -> RunResult:
        """The swap server passes over the tests that are `left_out`."""

    def has_core(self) -> bool:
        """False for a spare, unless another worker's test is only waiting."""

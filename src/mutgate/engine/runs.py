"""How the engine asks for tests to be run.

Each mutant's trial is a generator that yields a `Run` and is sent its `RunResult`. So a trial can wait
while the swap server moves on to a later test, and a test of the engine can script the answers.
"""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from mutgate.execution.requests import RunResult
from mutgate.mutants.model import Mutant
from mutgate.results.causes import Cause
from mutgate.results.verdict import Route


@dataclass(frozen=True)
class Run:
    route: Route
    tests: tuple[int, ...] | None = None  # None: the whole selection, in pytest's order
    start: int = 0  # on the swap route, begin with the state that a plain run has before this test
    mutant: Mutant | None = None
    unprobed: str | None = None  # a module to import without probes, as an edited one is
    tolerate: tuple[int, ...] = ()  # tests whose failures do not count
    quick: bool = False  # under the short time limit
    repeat: bool = False  # run a failed test once more in the same process
    reuse: bool = False  # in a process that other mutants have used, with a failure controlled there too
    compare_state: bool = False
    alone: bool = False  # while no other worker runs a test
    is_shared_control: bool = False  # it may wait, so that one run answers for many failures

    def up_to(self, last: int) -> "Run":
        """The tests that had run when `last` failed."""
        tests = self.tests[: self.tests.index(last) + 1] if self.tests and last in self.tests else self.tests
        return replace(self, tests=tests, compare_state=False)


Value = TypeVar("Value")
Steps = Generator[Run, RunResult, Value]


class Executor(Protocol):
    """One worker, as the engine sees it."""

    def run(self, run: Run, earlier: tuple[int, ...]) -> RunResult:
        """On the swap route, its server must first have run exactly the `earlier` tests."""

    def has_core(self) -> bool:
        """False for a spare, unless another worker's test is only waiting."""


class TakeSlowerRoute(Exception):
    """This route cannot settle the mutant."""

    def __init__(self, cause: Cause, culprit: str, *, needs_whole_suite: bool = False) -> None:
        super().__init__(cause.naming(culprit))
        self.needs_whole_suite = needs_whole_suite


class StartAgain(Exception):
    """Something was learnt about a test, which changes what to run."""

"""What one run of the tests showed. Paths and ids are from the project root."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mutgate.project.pytest_settings import Naming
from mutgate.worker.node_id import NodeId


@dataclass(frozen=True)
class Case:
    """A collected test, whether or not it was then run."""

    id: str
    path: str  # where its function is written, which for an inherited test is another file
    line: int
    passed: bool = True
    checked: bool = True
    is_function: bool = True  # a doctest is not
    markers: Sequence[str] = ()
    has_own_marks: bool = False  # by pytest.param
    has_lax_xfail: bool = False
    skipped_subtests: Sequence[str] = ()  # their reasons
    checked_in_vain: bool = False  # by an assertion that is always true, or whose failure is swallowed
    calls_only_mocks: bool = False  # or calls one that it has put in place of a function of the sources
    xfailed: bool = False
    caught_a_fault: bool = False  # it failed, by a check or inside the sources

    @property
    def test(self) -> str:
        return NodeId.of(self.id).function


@dataclass(frozen=True)
class Function:
    path: str
    name: str
    first_line: int
    line: int
    last_line: int
    ran: bool = True
    mocked_by: str | None = None  # empty if it was replaced outside any test
    unrun: Sequence[tuple[int, str]] = ()  # assertions: the line and the text
    in_vain: Sequence[tuple[int, str]] = ()  # those that ran, and could never have failed


@dataclass(frozen=True)
class Observed:
    cases: Sequence[Case] = ()
    functions: Sequence[Function] = ()
    registered: Sequence[str] = ()  # markers
    own_markers: Sequence[str] = ()  # those that the project registers, not its plugins
    settings_file: str | None = None
    naming: Naming = field(default_factory=Naming)
    gpu_tests: Sequence[str] = ()  # left out
    seconds: float = 0

    @cached_property
    def tests(self) -> dict[str, list[Case]]:
        tests = defaultdict(list)
        for case in self.cases:
            tests[case.test].append(case)
        return dict(tests)

    @cached_property
    def _by_path(self) -> dict[str, list[Function]]:
        found = defaultdict(list)
        for function in self.functions:
            found[function.path].append(function)
        return found

    def function_of(self, case: Case) -> Function | None:
        inside = self._by_path[case.path]
        return next((each for each in inside if each.first_line <= case.line <= each.last_line), None)

    def has_watched(self, case: Case) -> bool:
        """Nothing is known of a test whose file was loaded in some way of its own."""
        return bool(self.function_of(case) or self._by_path[NodeId.of(case.id).file])

    def place(self, case: Case) -> tuple[str, int]:
        """A decorator can make a test seem to be written in a library."""
        if function := self.function_of(case):
            return case.path, function.line
        file = NodeId.of(case.id).file
        return file, case.line if file == case.path else 1

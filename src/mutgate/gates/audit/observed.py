"""What one run of the tests showed. Paths and ids are from the project root."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property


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

    @property
    def test(self) -> str:
        return without_parameters(self.id)


def without_parameters(test_id: str) -> str:
    path, colons, name = test_id.partition("::")
    return path + colons + name.partition("[")[0]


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


@dataclass(frozen=True)
class Naming:
    """pytest's python_files, python_classes and python_functions."""

    files: Sequence[str] = ("test_*.py", "*_test.py")
    classes: Sequence[str] = ("Test",)
    functions: Sequence[str] = ("test",)


@dataclass(frozen=True)
class Observed:
    cases: Sequence[Case] = ()
    functions: Sequence[Function] = ()
    registered: Sequence[str] = ()  # markers
    own_markers: Sequence[str] = ()  # those that the project registers, not its plugins
    settings_file: str | None = None
    naming: Naming = Naming()
    gpu_tests: Sequence[str] = ()  # left out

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

    def place(self, case: Case) -> tuple[str, int]:
        """A decorator can make a test seem to be written in a library."""
        if function := self.function_of(case):
            return case.path, function.line
        file = case.id.partition("::")[0]
        return file, case.line if file == case.path else 1

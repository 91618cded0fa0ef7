"""The rules that read a run of the tests: asserts nothing, dead assertion and only mocked."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from mutgate.gates.audit.observed import Case, Function, Observed
from mutgate.gates.audit.settings import Rule
from mutgate.gates.findings import Finding

_LONGEST_QUOTE = 100


def asserts_nothing(observed: Observed) -> Iterator[Finding]:
    for test, cases in observed.tests.items():
        passed = [case for case in cases if case.passed and case.is_function]
        # Nothing is known of a test whose file was loaded some other way.
        is_watched = any(function.path == test.partition("::")[0] for function in observed.functions)
        if (
            passed
            and not any(case.checked for case in cases)
            and (observed.function_of(passed[0]) or is_watched)
        ):
            remedy = "Assert on what it returns or changes."
            message = f"{test} passed without executing a check."
            yield Rule.ASSERTS_NOTHING.finding(test, message, *observed.place(passed[0]), remedy)


def dead_assertions(observed: Observed) -> Iterator[Finding]:
    """A case that did not run here may be the one that reaches the assertion."""
    sharing: dict[tuple[str, int], list[Case]] = defaultdict(list)
    for case in observed.cases:
        sharing[observed.place(case)].append(case)
    for cases in sharing.values():
        function, test = observed.function_of(cases[0]), cases[0].test
        if function and all(case.passed for case in cases):
            for line, text in function.unrun:
                quote = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
                message = f"{test} passed, and never executed `{quote}`."
                remedy = "Give the test a case that reaches it, or move it to where it always runs."
                yield Rule.DEAD_ASSERTION.finding(f"{test} {quote}", message, function.path, line, remedy)


def mocked_and_unrun(observed: Observed, modules: Mapping[str, str]) -> list[Function]:
    """`modules` has the name of each source file."""
    return [
        function
        for function in observed.functions
        if function.path in modules and function.mocked_by is not None and not function.ran
    ]


def only_mocked(observed: Observed, modules: Mapping[str, str]) -> Iterator[Finding]:
    for function in mocked_and_unrun(observed, modules):
        name = f"{modules[function.path]}:{function.name}"
        message = f"{name} is replaced by {function.mocked_by or 'the tests'}, and no test runs the real one."
        yield Rule.ONLY_MOCKED.finding(
            name, message, function.path, function.line, "Test it once without the mock."
        )

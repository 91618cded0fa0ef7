"""The rules that read a run of the tests: asserts nothing, dead assertion and only mocked."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from mutgate.gates.audit.observed import Case, Function, Observed
from mutgate.gates.audit_settings import Rule
from mutgate.gates.findings import Finding

_LONGEST_QUOTE = 100
_UNRUN = ("never executed `{}`", "Give the test a case that reaches it, or move it to where it always runs.")
_IN_VAIN = (
    "`{}` is always true, or its failure is swallowed",
    "Make it depend on the result, and let its failure end the test.",
)


def asserts_nothing(observed: Observed) -> Iterator[Finding]:
    for test, cases in observed.tests.items():
        passed = [case for case in cases if case.passed and case.is_function]
        if passed and not any(case.checked for case in cases) and observed.has_watched(passed[0]):
            remedy = "Assert on what it returns or changes."
            message = f"{test} {why_no_check(observed, passed)}."
            yield Rule.ASSERTS_NOTHING.finding(test, message, *observed.place(passed[0]), remedy)


def why_no_check(observed: Observed, passed: Sequence[Case]) -> str:
    if (function := observed.function_of(passed[0])) and not function.ran:
        return "passed without its body being run, as an async test does if nothing awaits it"
    if any(case.checked_in_vain for case in passed):
        return "has only checks that are always true, or whose failure it swallows"
    return "passed without executing a check"


def dead_assertions(observed: Observed) -> Iterator[Finding]:
    """A case that did not run here may be the one that reaches the assertion."""
    sharing: dict[tuple[str, int], list[Case]] = defaultdict(list)
    for case in observed.cases:
        sharing[observed.place(case)].append(case)
    for cases in sharing.values():
        function, test = observed.function_of(cases[0]), cases[0].test
        if function and all(case.passed for case in cases):
            for assertions, (said, remedy) in ((function.unrun, _UNRUN), (function.in_vain, _IN_VAIN)):
                for line, text in assertions:
                    quote = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
                    message = f"{test} passed, and {said.format(quote)}."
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

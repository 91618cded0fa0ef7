"""What to do about one mutant."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, combinations
from pathlib import PurePosixPath

from mutgate.gates.findings import GateResult
from mutgate.mutants.model import UNDO, Function, Mutant, Role, Site, split_lines
from mutgate.project.layout import is_test_code
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import Judgement, Verdict
from mutgate.worker.node_id import NodeId

NO_TEST_TO_EXTEND = "no test is seen to run it, so write one"
ANY_TEST_TO_EXTEND = "it runs outside the tests, as at import, so assert on its effect in any of them"
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_TEST_PREFIX = re.compile(r"\b[Tt]est")
# A common name such as `get` is also in the tests of other classes, so the file and the class can match it.
_FOR_FUNCTION, _FOR_FILE, _FOR_CLASS = 3, 2, 1
_LONGEST_CODE = 70
_CHECKS = {
    UNDO: "add a case that the old code gets wrong, and assert on its result",
    "argument": "assert on what the edited argument does in {}",
    "statement.drop": "assert on the effect of {}",
    "condition.true": "add a case in which {} is false, and assert that the branch is not taken",
    "if_expression": "add a case for the other branch of {}",
    "operand.drop": "add a case in which only the dropped operand decides {}",
    "link.drop": "use an input that the dropped call changes, and assert on the result of {}",
    "call.twin": "use an input for which the two calls differ, and assert on the result of {}",
    "slice.bound": "use an input that is longer than the slice in {}",
    "decorator.drop": "assert on what {} adds or refuses",
    "with.drop": "assert on what {} does to its block",
    "handler.drop": "make the block raise, and assert that it goes on",
    "handler.class": "make the block raise each class in {}",
    "pattern.limit": "assert that {} refuses a text just beyond the edited limit",
    "sql.condition": "add a row that the edited condition must leave out",
}
_CHECKS_BY_ROLE = {
    Role.BOUNDARY: "assert on the result with values at and beside the limit in {}",
    Role.CONDITION: "assert on both outcomes of {}",
    Role.RESULT: "assert on the exact result of {}",
    Role.ARGUMENT: "use a value for the edited argument that changes the result of {}, and assert on it",
    Role.CONSTANT: "assert on something that depends on the exact value in {}",
    Role.STRING: "assert on the exact text in {}",
    Role.CHARACTERS: "assert that {} leaves other characters alone",
    Role.FALSE_VALUE: "assert on the exact value of {}, with `is` or `==`",
}

_Place = tuple[str, Function | None]  # in a module


def retry_command(mutant: Mutant, measurement: Measurement) -> str:
    python = ["--python", measurement.python] if measurement.python else []
    arguments = ["--", *measurement.arguments] if measurement.arguments else []
    return shlex.join(["mutgate", "run", mutant.id, *python, *arguments])


def with_advice(result: GateResult, measurement: Measurement) -> GateResult:
    """Each survivor among its findings gets what to assert, and in which test."""
    wanted = {each.subject for each in result.findings if each.gap and not each.remedy}
    if not wanted:
        return result
    advisor = Advisor(measurement)
    advice = {
        m.id: advisor.what_to_assert(m, each) for _, m, each in measurement.verdicts() if m.id in wanted
    }
    findings = (replace(each, remedy=each.remedy or advice.get(each.subject, "")) for each in result.findings)
    return replace(result, findings=tuple(findings))


class Advisor:
    """Chooses the test that is closest to a mutant."""

    def __init__(self, measurement: Measurement) -> None:
        self._measurement = measurement
        self._judgements: dict[_Place, list[Judgement]] = defaultdict(list)
        for _, mutant, judgement in measurement.verdicts():
            self._judgements[mutant.path, mutant.function].append(
                replace(judgement, covered_by=_callers(mutant, judgement))
            )
        self._choose = cache(self._advice)  # the mutants of a line share their tests
        sources = {module.path: module.source for module in measurement.modules}
        self._of_module, self._lines = (
            cache(self._closest_in_module),
            cache(lambda path: split_lines(sources[path].text)),
        )

    def to_extend(self, mutant: Mutant, judgement: Judgement) -> str | None:
        function = mutant.function or self._function_within(mutant)
        return self._choose((mutant.path, function), _callers(mutant, judgement))

    def _function_within(self, mutant: Mutant) -> Function | None:
        """An undo may take a whole method away."""
        others = (each for _, each, _ in self._measurement.verdicts() if each.path == mutant.path)
        inside = (each for each in others if mutant.start <= each.start and each.end <= mutant.end)
        return (
            next((each.function for each in inside if each.function), None)
            if mutant.operator == UNDO
            else None
        )

    def what_to_assert(self, mutant: Mutant, judgement: Judgement) -> str:
        """For a survivor. An edit at import has no tests of its own, so those of its module stand in."""
        test = self.to_extend(mutant, judgement)
        if judgement.verdict is Verdict.UNREACHED:
            where = f"Extend {test}" if test else "Write a test"
            return (
                f"{where}: make it reach line {mutant.reach_line or mutant.line}, and assert on the result."
            )
        test = test or self._of_module(mutant.path)
        line = " ".join(self._lines(mutant.path)[mutant.line - 1].split()).removesuffix(":")
        check = _CHECKS.get(mutant.operator) or _CHECKS_BY_ROLE[mutant.role]
        if mutant.role in (Role.STRING, Role.CONSTANT) and line.startswith(("if ", "elif ", "while ")):
            check = "add a case that only the edited value decides in {}"
        code = line if len(line) <= _LONGEST_CODE else f"{line[:_LONGEST_CODE]}..."
        return f"In {test or 'a test of this module'}, {check.format(f'`{code}`')}."

    def _closest_in_module(self, path: str) -> str | None:
        near = (each for (other, _), listed in self._judgements.items() if other == path for each in listed)
        tests = dict.fromkeys(name for each in near for name in (*each.covered_by, each.test) if name)
        return self._choose((path, None), tuple(filter(_is_function, tests)))

    def _advice(self, place: _Place, tests: tuple[str, ...]) -> str | None:
        if not any(map(_is_function, tests)) and place[1]:
            nearby = dict.fromkeys(test for each in self._judgements[place] for test in each.covered_by)
            if nearby and (not tests or any(map(_is_function, nearby))):
                return f"{self._closest(place, nearby)}, which runs other lines of this function"
        return self._closest(place, tests) if tests else None

    def _closest(self, place: _Place, tests: Iterable[str]) -> str:
        path, function = PurePosixPath(place[0]), place[1]
        module = _joined(path.parent.name if path.stem == "__init__" else path.stem)
        owner, _, name = function.name.rpartition(".") if function else ("", "", "")
        owner, name = _joined(owner.rpartition(".")[2]), _joined(name)
        killers = {
            NodeId.of(each.test).function
            for each in self._judgements[place]
            if each.test and each.verdict is Verdict.KILLED
        }

        def rank(case: str) -> tuple[int, ...]:
            test = NodeId.of(case).function
            in_file, in_name, own_name = _names_in(test)
            likeness = (
                _FOR_FUNCTION * (name in in_name)
                + _FOR_FILE * (module in in_file)
                + _FOR_CLASS * (owner in in_name or owner in in_file)
            )
            return _is_function(test), likeness, own_name == name, test in killers, -self._lines_run[case]

        return NodeId.of(max(tests, key=rank)).function

    @cached_property
    def _lines_run(self) -> Counter[str]:
        """Of those that have a mutant, which are all that a measurement knows of."""
        lines = {(m.path, m.line): each.covered_by for _, m, each in self._measurement.verdicts()}
        return Counter(chain.from_iterable(lines.values()))


def _callers(mutant: Mutant, judgement: Judgement) -> tuple[str, ...]:
    """A test that only happens to import the module first is no place for an assertion."""
    return () if mutant.site is Site.MODULE else judgement.covered_by


@cache
def _is_function(test: str) -> bool:
    """Not a doctest, whose name is dotted or whose file is no test module, nor a linter's item."""
    file, name, _ = NodeId.of(test)
    is_named_so = name.lower().startswith("test") or is_test_code(file)
    return file.endswith(".py") and "." not in name and is_named_so


@cache
def _names_in(test: str) -> tuple[frozenset[str], frozenset[str], str]:
    """The phrases of its file, those of its class and function, and the function's whole name."""
    file, _, title = test.partition("::")
    title = _TEST_PREFIX.sub("", title)
    return _phrases(file), _phrases(title), _joined(title.rpartition("::")[2])


def _joined(name: str) -> str:
    return "".join(_WORD.findall(name)).lower()


def _phrases(text: str) -> frozenset[str]:
    """Each run of whole words: `test_gets_item` has `get` and `item` in it, and `test_budget` has neither."""
    words = _WORD.findall(text)
    runs = {"".join(words[start:end]).lower() for start, end in combinations(range(len(words) + 1), 2)}
    return frozenset(filter(None, {*runs, *(run.removesuffix("s") for run in runs)}))

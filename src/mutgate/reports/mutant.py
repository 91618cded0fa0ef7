"""One mutant in full, for a terminal."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from mutgate.gates.audit.observed import without_parameters
from mutgate.mutants.model import Mutant
from mutgate.reports.advice import Advisor, retry_command
from mutgate.reports.parts import short_diff
from mutgate.reports.terminal import one_line
from mutgate.reports.text import diff_lines
from mutgate.results.measurement import Measurement, ModuleResult
from mutgate.results.verdict import DETECTED, SURVIVORS, Judgement, Verdict

_CONTEXT_LINES = 3
_MOST_TESTS = 10
_MEANINGS = {
    Verdict.KILLED: "a test fails with this edit",
    Verdict.TIMEOUT: "the tests hang with this edit",
    Verdict.SURVIVED: "every selected test passes with this edit",
    Verdict.UNREACHED: "no test runs this code",
    Verdict.INCONCLUSIVE: "the tests gave no clear answer",
    Verdict.SUPPRESSED: "a pragma leaves it out",
    Verdict.ACCEPTED: "it is on record as equivalent",
    Verdict.PENDING: "it has not been measured here",
}


def mutant_lines(
    measurement: Measurement, module: ModuleResult, mutant: Mutant, judgement: Judgement
) -> Iterator[Text]:
    verdict, cases = judgement.verdict, Counter(map(without_parameters, judgement.covered_by))
    tests = [f"{test} ({count} cases)" if count > 1 else test for test, count in cases.items()]
    where = f" in {mutant.function.name}" if mutant.function else ""
    yield Text.assemble((one_line(f"{mutant.path}:{mutant.line}"), "bold"), f": {mutant.id}{where}")
    yield Text()
    diff = "\n".join(short_diff(module.source.diff(mutant, _CONTEXT_LINES), None))
    yield from diff_lines(diff.strip("\n").split("\n"))
    yield Text()
    style = "green" if verdict in DETECTED else "red" if verdict in SURVIVORS else "magenta"
    yield from _field("Verdict", f"{verdict}: {_MEANINGS[verdict]}", style=style)
    yield from _field("Test", judgement.test)
    yield from _field("Reason", judgement.reason)
    more = f"and {len(tests) - _MOST_TESTS} more" if tests[_MOST_TESTS:] else None
    yield from _field("Run by", *tests[:_MOST_TESTS], more)
    if verdict in SURVIVORS:
        advice = Advisor(measurement).to_extend(mutant, judgement)
        yield from _field("Extend", advice or "no test is seen to run it, so write one")
    yield from _field("In mutmut", mutant.mutmut_name)
    yield from _field("Retry", retry_command(mutant, measurement))


def _field(label: str, *values: str | None, style: str = "") -> Iterator[Text]:
    for index, value in enumerate(filter(None, values)):
        yield Text.assemble((f"{'' if index else label:<11}", "bold"), (one_line(value), style))

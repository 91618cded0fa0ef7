"""One mutant in full, for a terminal or as JSON."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from rich.text import Text

from mutgate.mutants.model import Mutant, Source
from mutgate.reports.advice import ANY_TEST_TO_EXTEND, NO_TEST_TO_EXTEND, Advisor, retry_command
from mutgate.reports.parts import short_diff
from mutgate.reports.terminal import one_line
from mutgate.reports.text import diff_lines
from mutgate.results.explanation import Explanation
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import DETECTED, SURVIVORS, Judgement, Verdict
from mutgate.worker.node_id import NodeId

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
    Verdict.SKIPPED: "it is noise, of a kind that `skip` leaves out",
    Verdict.PENDING: "it has not been measured here",
}


@dataclass(frozen=True)
class MutantView:
    source: Source
    mutant: Mutant
    judgement: Judgement
    extend: str | None
    retry: str
    explanation: Explanation | None


def views_of(
    mutants: Collection[Mutant], measurement: Measurement, explanations: Mapping[str, Explanation]
) -> list[MutantView]:
    advisor, wanted, views = Advisor(measurement), set(mutants), []
    for module, mutant, judgement in measurement.verdicts():
        if mutant in wanted:
            explanation = explanations.get(mutant.id)
            closest = advisor.to_extend(mutant, judgement) if judgement.verdict in SURVIVORS else None
            extend = (explanation.extend if explanation else None) or closest
            retry = retry_command(mutant, measurement)
            views.append(MutantView(module.source, mutant, judgement, extend, retry, explanation))
    return views


def mutants_document(views: Iterable[MutantView], *, is_stale: bool) -> dict[str, object]:
    return {"format": 1, "stale": is_stale, "mutants": list(map(_document, views))}


def _document(view: MutantView) -> dict[str, object]:
    mutant, judgement, explanation = view.mutant, view.judgement, view.explanation
    return {
        "id": mutant.id,
        "path": mutant.path,
        "line": mutant.line,
        "function": mutant.function and mutant.function.name,
        "operator": mutant.operator,
        "mutmut_name": mutant.mutmut_name,
        "diff": view.source.diff(mutant, _CONTEXT_LINES),
        "verdict": judgement.verdict,
        "test": judgement.test,
        "reason": judgement.reason,
        "tests": judgement.covered_by,
        "extend": view.extend,
        "retry": view.retry,
        "explanation": explanation
        and {"answer": explanation.answer, "text": " ".join(explanation.sentences)},
    }


def mutant_lines(view: MutantView) -> Iterator[Text]:
    mutant, judgement = view.mutant, view.judgement
    verdict, cases = judgement.verdict, Counter(NodeId.of(each).function for each in judgement.covered_by)
    tests = [f"{test} ({count} cases)" if count > 1 else test for test, count in cases.items()]
    where = f" in {mutant.function.name}" if mutant.function else ""
    yield Text.assemble((one_line(f"{mutant.path}:{mutant.line}"), "bold"), f": {mutant.id}{where}")
    yield Text()
    diff = "\n".join(short_diff(view.source.diff(mutant, _CONTEXT_LINES), None))
    yield from diff_lines(diff.strip("\n").split("\n"))
    yield Text()
    style = "green" if verdict in DETECTED else "red" if verdict in SURVIVORS else "magenta"
    yield from _field("Verdict", f"{verdict}: {_MEANINGS[verdict]}", style=style)
    yield from _field("Test", judgement.test)
    yield from _field("Reason", judgement.reason)
    more = f"and {len(tests) - _MOST_TESTS} more" if tests[_MOST_TESTS:] else None
    yield from _field("Run by", *tests[:_MOST_TESTS], more)
    yield from _field("Why", *(view.explanation.sentences if view.explanation else ()))
    if verdict in SURVIVORS:
        yield from _field(
            "Extend",
            view.extend or (NO_TEST_TO_EXTEND if verdict is Verdict.UNREACHED else ANY_TEST_TO_EXTEND),
        )
    yield from _field("In mutmut", mutant.mutmut_name)
    yield from _field("Retry", view.retry)


def _field(label: str, *values: str | None, style: str = "") -> Iterator[Text]:
    for index, value in enumerate(filter(None, values)):
        yield Text.assemble((f"{'' if index else label:<11}", "bold"), (one_line(value), style))

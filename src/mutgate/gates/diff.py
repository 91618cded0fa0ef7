"""The rules of `mutgate diff`."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from mutgate.errors import CannotCheck
from mutgate.gates.accepted import PATH, Key, Reasons, mutant_key
from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.gates.mutants import finding_for, skipped_by_kind, slower_routes, unfinished, unreadable
from mutgate.gates.naming import some
from mutgate.mutants.model import Mutant
from mutgate.project.layout import is_test_name
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import SURVIVORS, Judgement, Route, Verdict
from mutgate.wording import counted

CANNOT_FAIL, _NOT_DECIDED = "cannot-fail", "not-decided"
_LIMITS = (
    "Not checked: whether the change weakens the tests of code that it leaves alone, as by deleting"
    " a test or an assertion. `mutgate ratchet` checks that."
)


@dataclass(frozen=True)
class Nearby:
    """The test files that were tried first."""

    files: tuple[str, ...] = ()
    kills: int = 0
    left: int = 0  # mutants that needed the other tests
    unconfirmed: Measurement | None = None  # their verdicts, if the other tests were tried on one mutant only


@dataclass(frozen=True)
class DiffInput:
    ref: str
    measurement: Measurement  # of the changed modules, in which only the change's mutants have verdicts
    added: Sequence[Mutant]
    suppressed: Sequence[Mutant]
    tests: int  # that are new or changed
    of_tests: Sequence[Finding]
    nearby: Nearby
    left_out: Mapping[str, str]  # why a changed module is not checked, by path
    without_mutants: Sequence[str] = ()  # new or edited functions
    unreadable_tests: Mapping[str, str] = field(default_factory=dict)  # why, by path


def survivors(measurement: Measurement) -> list[tuple[Mutant, Judgement]]:
    """The likeliest bugs first."""
    found = ((mutant, each) for _, mutant, each in measurement.verdicts() if each.verdict in SURVIVORS)
    return sorted(found, key=lambda pair: pair[0].role)


def check_diff(facts: DiffInput, reasons: Reasons) -> GateResult:
    added, measurement = set(facts.added), facts.measurement
    counts = Counter(each.verdict for _, mutant, each in measurement.verdicts() if mutant in added)
    of_tests = [each for each in facts.of_tests if (each.rule, each.subject) not in reasons]
    findings = [
        *_of_mutants(facts),
        *of_tests,
        *(Finding("run", Level.WARNING, note) for note in measurement.notes),
        *unreadable(measurement.unreadable, must_be_checked=measurement.unreadable),
        # A file among the tests that pytest would not collect may be broken on purpose.
        *unreadable(facts.unreadable_tests, list(filter(is_test_name, facts.unreadable_tests))),
        *slower_routes(measurement),
        *unfinished(measurement),
        *_how_far(facts),
    ]
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    outcomes = Counter(each.rule for each in of_tests)
    doubts = " and ".join(
        f"{outcomes[rule]} {words}"
        for rule, words in ((CANNOT_FAIL, "cannot fail"), (_NOT_DECIDED, "could not be judged"))
        if outcomes[rule]
    )
    since = "In the uncommitted work" if facts.ref == "HEAD" else f"Since {facts.ref}"
    summary = (
        f"{since}: {counted(len(added), 'new mutant')}{f' ({tally})' if tally else ''} and"
        f" {counted(facts.tests, 'new or changed test')}"
        f"{f', of which {doubts}' if doubts else ''}."
    )
    return GateResult("diff", summary + skipped_by_kind(facts.added), tuple(findings))


def _of_mutants(facts: DiffInput) -> Iterator[Finding]:
    judged, suppressed = list(facts.measurement.verdicts()), set(facts.suppressed)
    for module, mutant, judgement in judged:
        if judgement.verdict in SURVIVORS:
            confirmed = " Confirmed with plain pytest." if judgement.route is Route.PLAIN else ""
            yield finding_for(module, mutant, judgement, Level.FAILURE, rule="new-survivor", after=confirmed)
    if survivors(facts.measurement):
        message = "`mutgate show ID --explain` says why no test noticed, and which one to extend."
        remedy = "If an edit changes nothing that matters: `mutgate diff --accept ID REASON`."
        yield Finding("next", Level.NOTE, message, remedy=remedy)
    added = set(facts.added)
    pending = [mutant.id for _, mutant, each in judged if mutant in added and each.verdict is Verdict.PENDING]
    if pending:
        message = f"{counted(len(pending), 'mutant has', 'mutants have')} no verdict: {some(pending)}."
        yield Finding("no-verdict", Level.UNCHECKED, message)
    lines = Counter((mutant.path, mutant.line) for mutant in facts.suppressed)
    for module, mutant, judgement in judged:
        if judgement.verdict is Verdict.INCONCLUSIVE:
            yield finding_for(module, mutant, judgement, Level.UNCHECKED)
        elif mutant in suppressed and (count := lines.pop((mutant.path, mutant.line), 0)):
            message = f"A pragma now suppresses {counted(count, 'mutant')} here."
            yield Finding("new-pragma", Level.WARNING, message, mutant.path, mutant.line, mutant.id)


def _how_far(facts: DiffInput) -> Iterator[Finding]:
    nearby = facts.nearby
    others = (
        f"The whole suite judged the other {nearby.left}." if nearby.left else "The other tests were not run."
    )
    if nearby.unconfirmed:
        others = "The whole suite is slow, so it judged only one survivor. A far test may kill the others."
        for judged in nearby.unconfirmed.verdicts():
            if judged[2].verdict in SURVIVORS:
                yield finding_for(
                    *judged, Level.WARNING, rule="missed-nearby", before="By the nearby tests: "
                )
    if nearby.files:
        message = f"Nearby tests ({some(nearby.files)}) killed {counted(nearby.kills, 'mutant')}. {others}"
        yield Finding("nearby-tests", Level.NOTE, message)
    for path, why in facts.left_out.items():
        yield Finding("not-checked", Level.NOTE, f"Changed, but not checked: {why}.", path, subject=why)
    if facts.without_mutants:
        message = f"Changed, but not checked, for want of a new mutant to try: {some(facts.without_mutants)}."
        yield Finding("not-checked", Level.NOTE, message)
    yield Finding("not-checked", Level.NOTE, _LIMITS)


def cannot_fail(test: str, path: str, line: int, tried: int) -> Finding:
    edits = counted(tried, "edit")
    message = f"{test} runs the project's code, and its own checks caught none of {edits} to that code."
    remedy = f"Assert on a result. For a smoke test: `mutgate diff --accept {shlex.quote(test)} REASON`."
    return Finding(CANNOT_FAIL, Level.FAILURE, message, path, line, test, remedy)


def not_decided(test: str, path: str, line: int, why: str) -> Finding:
    return Finding(
        _NOT_DECIDED, Level.WARNING, f"Not known whether {test} can fail: {why}.", path, line, test
    )


def not_run(tests: Sequence[str]) -> list[Finding]:
    message = f"Not checked, since they did not run: the new or changed tests {some(tests)}."
    return [Finding("not-checked", Level.NOTE, message)] if tests else []


def passes_without_change(test: str, path: str, line: int) -> Finding:
    message = f"{test} also passes without the change to the sources, so it does not pin that change."
    return Finding("passes-without-change", Level.NOTE, message, path, line, test)


def require_findings(
    accepted: Collection[Key], measurement: Measurement, of_tests: Sequence[Finding]
) -> None:
    """Only what would fail can be accepted."""
    found = {
        *(
            mutant_key(mutant)
            for _, mutant, each in measurement.verdicts()
            if each.verdict is Verdict.ACCEPTED
        ),
        *((each.rule, each.subject) for each in of_tests),
    }
    for _, subject in sorted(set(accepted) - found):
        cause = f"{subject.partition(' ')[0]} is no survivor, nor a test that cannot fail."
        raise CannotCheck(cause, f"Name one that `mutgate diff` reports. {PATH} was left as it was.")

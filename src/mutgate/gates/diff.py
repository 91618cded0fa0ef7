"""The rules of `mutgate diff`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mutgate.edits.model import Edit, Kind
from mutgate.errors import CannotCheck
from mutgate.gates.accepted import PATH, Reasons
from mutgate.gates.edits import NOT_PINNED, OLD_GAP, Account, Miss, Outcome
from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.gates.mutants import finding_for, skipped_by_kind, slower_routes, unfinished, unreadable
from mutgate.gates.naming import some
from mutgate.gates.new_tests import CANNOT_FAIL, NOT_DECIDED
from mutgate.gates.weakened import Weakening
from mutgate.mutants.model import REACH, Mutant, Source
from mutgate.project.layout import is_test_name
from mutgate.results.lookup import find_one
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import SURVIVORS, Judgement, Verdict, is_confirmed
from mutgate.wording import counted

WHOLE_CHANGE = "change"


@dataclass(frozen=True)
class Nearby:
    """The test files that were tried first."""

    files: tuple[str, ...] = ()
    kills: int = 0
    left: int = 0  # mutants that needed the other tests
    unconfirmed: Measurement | None = None  # their verdicts on the mutants that the other tests did not judge


@dataclass(frozen=True)
class DiffInput:
    ref: str
    account: Account
    suppressed: Sequence[Mutant]
    tests: int  # that are new or changed
    of_tests: Sequence[Finding]
    nearby: Nearby
    left_out: Mapping[str, str]  # why a changed module is not checked, by path
    unreadable_tests: Mapping[str, str] = field(default_factory=dict)  # why, by path
    advise: Callable[[Mutant, Judgement], str] = lambda *_: ""
    weakening: Weakening = field(default_factory=Weakening)


def check_diff(facts: DiffInput, reasons: Reasons) -> GateResult:
    measurement = facts.account.measurement
    of_tests = [each for each in facts.of_tests if (each.rule, each.subject) not in reasons]
    findings = [
        *_of_misses(facts),
        *facts.weakening.findings(),
        *_of_unknowns(facts),
        *of_tests,
        *(Finding("run", Level.WARNING, note) for note in measurement.notes),
        *unreadable(measurement.unreadable, must_be_checked=measurement.unreadable),
        # A file among the tests that pytest would not collect may be broken on purpose.
        *unreadable(facts.unreadable_tests, list(filter(is_test_name, facts.unreadable_tests))),
        *slower_routes(measurement),
        *unfinished(measurement),
        *_how_far(facts),
    ]
    rows = tuple(_row(facts.account, edit) for edit in facts.account.edits)
    edits = Table(("path", "line", "function", "kind", "outcome", "reason", "mutants"), rows)
    return GateResult("diff", _summary(facts, of_tests), tuple(findings), edits=edits)


def _row(account: Account, edit: Edit) -> tuple[str | int, ...]:
    outcome = account.outcome(edit)
    reason = {Outcome.SKIPPED: edit.skipped or "noise", Outcome.NOT_CHECKED: account.why_not_checked(edit)}
    mutants = len(edit.mutants) + len(edit.undos)
    return edit.path, edit.line, edit.where, edit.kind, outcome, reason.get(outcome, ""), mutants


def _summary(facts: DiffInput, of_tests: Sequence[Finding]) -> str:
    account, counts = facts.account, facts.account.measurement.counts()
    outcomes, rules = Counter(map(account.outcome, account.edits)), Counter(each.rule for each in of_tests)
    words = {Outcome.FINDING: "with a finding"}
    of_edits = ", ".join(f"{outcomes[each]} {words.get(each, each)}" for each in Outcome if outcomes[each])
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    doubts = " and ".join(
        f"{rules[rule]} {said}"
        for rule, said in ((CANNOT_FAIL, "cannot fail"), (NOT_DECIDED, "could not be judged"))
        if rules[rule]
    )
    since = "In the uncommitted work" if facts.ref == "HEAD" else f"Since {facts.ref}"
    return (
        f"{since}: {counted(len(account.edits), 'edit')}{f' ({of_edits})' if of_edits else ''},"
        f" {counted(counts.total(), 'new mutant')}{f' ({tally})' if tally else ''} and"
        f" {counted(facts.tests, 'new or changed test')}{f', of which {doubts}' if doubts else ''}."
        f"{facts.weakening.summary}"
        f"{skipped_by_kind(mutant for _, mutant, _ in account.measurement.verdicts())}"
    )


def _of_misses(facts: DiffInput) -> Iterator[Finding]:
    account = facts.account
    modules = {module.path: module for module in account.measurement.modules}
    for miss in sorted(account.misses, key=lambda each: each.level is not Level.FAILURE):
        module, mutant, judgement = modules[miss.mutant.path], miss.mutant, miss.judgement
        confirmed = " Confirmed with plain pytest." if is_confirmed(judgement) else ""
        finding = finding_for(
            module, mutant, judgement, miss.level, rule=miss.rule, before=_meaning(miss), after=confirmed
        )
        gap = module.gaps[same_gap(account, miss)[0].id]
        yield replace(finding, gap=gap, remedy=facts.advise(mutant, judgement))
    if account.misses:
        message = "`mutgate show ID --explain` says why no test noticed."
        remedy = "If an edit changes nothing that matters: `mutgate diff --accept ID REASON`."
        if any(each.rule == NOT_PINNED for each in account.misses):
            remedy += f"\nIf this is a refactoring: `mutgate diff --accept {WHOLE_CHANGE} REASON`."
        yield Finding("next", Level.NOTE, message, remedy=remedy)


def _meaning(miss: Miss) -> str:
    if miss.rule == OLD_GAP:
        return "The old code had this gap too. "
    if miss.mutant.operator == REACH:
        return "No test runs this statement. "
    if miss.rule != NOT_PINNED:
        return "" if miss.level is Level.FAILURE else "Most code cannot tell these apart. "
    doubt = "" if miss.level is Level.FAILURE else ", which is right only for a refactoring"
    return f"The tests pass with this edit undone{doubt}. "


def same_gap(account: Account, miss: Miss) -> list[Mutant]:
    """The mutant, after the one whose gap it shares. An undo shares that of its edit's first survivor."""
    others = (each for each in account.misses if each.edit is miss.edit and each.rule != NOT_PINNED)
    first = next((each.mutant for each in others if each.level is miss.level), None)
    return [first, miss.mutant] if first and miss.rule == NOT_PINNED else [miss.mutant]


def to_accept(account: Account, name: str) -> list[Mutant]:
    """What one `--accept` stands for."""
    if name == WHOLE_CHANGE:
        undone = {each.edit for each in account.misses if each.rule == NOT_PINNED}
        is_old = {edit: edit.replaces_code or edit.kind is Kind.REWRITTEN for edit in undone}
        found = [m.mutant for m in account.misses if m.rule == NOT_PINNED or is_old.get(m.edit)]
        if found:
            return found
        cause = "The tests notice each edit of this change when it is undone, so it is no refactoring."
    else:
        mutant = find_one(name, [each for _, each, _ in account.measurement.verdicts()])
        source = next(each.source for each in account.measurement.modules if each.path == mutant.path)
        twins = [each.mutant for each in account.misses if _is_twin(source, each, mutant)]
        if twins or account.verdict(mutant) in (Verdict.INCONCLUSIVE, Verdict.ACCEPTED):
            return twins or [mutant]
        cause = f"{name} is no survivor."
    raise CannotCheck(cause, f"Name one that `mutgate diff` reports. {PATH} was left as it was.")


def _is_twin(source: Source, miss: Miss, mutant: Mutant) -> bool:
    """An undo can be the very same edit as a mutant, or differ from it only by a `pass`."""
    if miss.mutant == mutant or mutant not in (*miss.edit.mutants, *miss.edit.undos):
        return miss.mutant == mutant
    one, other = (
        [word for word in source.edited(each).split() if word != "pass"] for each in (miss.mutant, mutant)
    )
    return one == other


def _of_unknowns(facts: DiffInput) -> Iterator[Finding]:
    judged = list(facts.account.measurement.verdicts())
    if pending := [mutant.id for _, mutant, each in judged if each.verdict is Verdict.PENDING]:
        message = f"{counted(len(pending), 'mutant has', 'mutants have')} no verdict: {some(pending)}."
        yield Finding("no-verdict", Level.UNCHECKED, message)
    for module, mutant, judgement in judged:
        if judgement.verdict is Verdict.INCONCLUSIVE:
            yield finding_for(module, mutant, judgement, Level.UNCHECKED)
    lines = Counter((mutant.path, mutant.line) for mutant in facts.suppressed)
    for mutant in facts.suppressed:
        if count := lines.pop((mutant.path, mutant.line), 0):
            message = f"A pragma now suppresses {counted(count, 'mutant')} here."
            yield Finding("new-pragma", Level.WARNING, message, mutant.path, mutant.line, mutant.id)


def _how_far(facts: DiffInput) -> Iterator[Finding]:
    nearby = facts.nearby
    others = (
        f"The whole suite judged the other {nearby.left}." if nearby.left else "The other tests were not run."
    )
    if nearby.unconfirmed:
        others = "The whole suite is slow, so it judged only one survivor. A far test may kill the others."
        if facts.account.measurement.unfinished:
            others = f"The whole suite has not finished with the other {nearby.left}."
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
    places = defaultdict(list)
    for edit in facts.account.edits:
        if why := facts.account.why_not_checked(edit):
            places[edit.path, why].append(edit.line)
    for (path, why), lines in places.items():
        others = f" So too on {some([f'line {line}' for line in lines[1:]])}." if lines[1:] else ""
        yield Finding(
            "not-checked", Level.NOTE, f"Changed, but not checked: {why}.{others}", path, lines[0], why
        )


def require_hollow(tests: Collection[str], of_tests: Sequence[Finding]) -> None:
    """Only what would fail can be accepted."""
    for test in sorted(set(tests) - {each.subject for each in of_tests if each.rule == CANNOT_FAIL}):
        cause = f"{test} is no survivor, nor a test that cannot fail or was weakened."
        raise CannotCheck(cause, f"Name one that `mutgate diff` reports. {PATH} was left as it was.")

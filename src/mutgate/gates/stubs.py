"""The stubs that no test notices."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from mutgate.errors import CannotCheck
from mutgate.gates.accepted import Key, Reasons, without_accepted
from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.gates.mutants import unfinished, unreadable
from mutgate.mutants.model import Mutant
from mutgate.results.measurement import Measurement, ModuleResult
from mutgate.results.verdict import DETECTED, UNKNOWN, Judgement, Verdict
from mutgate.wording import counted

RULE = "stub"


def check_stubs(
    measurement: Measurement,
    reasons: Reasons,
    modules: Collection[str],
    *,
    update: bool = False,
    may_be_empty: bool = False,
) -> tuple[GateResult, Reasons | None]:
    """`modules` names all of the project's, measured or not. Also returns what to record, if anything."""
    counts = measurement.counts()
    tried = sum(counts[verdict] for verdict in (*DETECTED, Verdict.SURVIVED))
    unknown = sum(counts[verdict] for verdict in UNKNOWN)
    if not (tried or unknown or may_be_empty):
        raise CannotCheck(
            "No test reaches a function that has a stub.", "Check source and tests, or write one."
        )
    findings = [finding for module in measurement.modules for finding in _findings(module)]
    findings += [Finding("stubs", Level.WARNING, note) for note in measurement.notes]
    findings += [*unreadable(measurement.unreadable, measurement.unreadable), *unfinished(measurement)]
    if counts[Verdict.PENDING] and not measurement.unfinished:
        message = f"{counted(counts[Verdict.PENDING], 'stub has', 'stubs have')} no verdict."
        findings.append(Finding("no-verdict", Level.UNCHECKED, message))
    undecided = {finding.subject for finding in findings if finding.level is Level.UNCHECKED}
    not_measured = set(modules) - {module.name for module in measurement.modules}

    def was_checked(key: Key) -> bool:
        rule, subject = key
        if rule != RULE or measurement.unfinished:
            return False
        return subject not in undecided and subject.partition(":")[0] not in not_measured

    present = {
        f"{module.name}:{stub.function.name}" for module, stub, _ in measurement.verdicts() if stub.function
    }
    filtered = without_accepted(
        findings, reasons, was_checked, present, update=update and not measurement.unfinished
    )
    asides = (
        (len(filtered.accepted), "accepted"),
        (unknown, "with no verdict"),
        (counts[Verdict.UNREACHED], "in functions that no test reaches"),
        (counts[Verdict.SUPPRESSED], "suppressed"),
    )
    summary = f"{counted(tried, 'stub')} tried, {filtered.count(Level.FAILURE)} unnoticed"
    summary += "".join(f", {count} {what}" for count, what in asides if count)
    if measurement.left_out:
        summary += f", {counted(len(measurement.left_out), 'module')} not checked"
    return GateResult("stubs", f"{summary}.", filtered.findings), filtered.record


def _findings(module: ModuleResult) -> Iterator[Finding]:
    namesakes: dict[str, list[int]] = defaultdict(list)  # a property's getter and setter, say
    for stub, judgement in module.verdicts:
        assert stub.function
        lines = namesakes[stub.function.name]
        if stub.function.line not in lines:
            lines.append(stub.function.line)
        name = f"{module.name}:{stub.function.name}{f'#{len(lines)}' if len(lines) > 1 else ''}"
        if judgement.verdict in (Verdict.SURVIVED, Verdict.INCONCLUSIVE):
            yield _finding(name, stub.function.line, stub, judgement)


def _finding(name: str, line: int, stub: Mutant, judgement: Judgement) -> Finding:
    if judgement.verdict is Verdict.SURVIVED:
        level, message = Level.FAILURE, f"`{name}` passes with `{stub.replacement}`."
        remedy = "Add a test that this body would fail."
    else:
        why = "; ".join(filter(None, (judgement.test, judgement.reason)))
        level, message = Level.UNCHECKED, f"`{name}` has no verdict with `{stub.replacement}` ({why})."
        remedy = "Mend the flaky test, or run it again."
    return Finding(RULE, level, message, stub.path, line, f"{name} {stub.replacement}", remedy)

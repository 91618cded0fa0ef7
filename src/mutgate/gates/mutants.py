"""Mutants as findings, for the ratchet and for the report of a run."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.gates.naming import by_package, some
from mutgate.mutants.model import Mutant
from mutgate.project.config import NoiseKind
from mutgate.results.causes import split_cause
from mutgate.results.measurement import NO_DEVICE, Measurement, ModuleResult
from mutgate.results.verdict import SURVIVORS, Judgement, Verdict
from mutgate.wording import counted

_CULPRITS_SHOWN = 3
_ALWAYS_SHOWN = (Verdict.KILLED, Verdict.SURVIVED, Verdict.UNREACHED)


def describe(mutant: Mutant, judgement: Judgement) -> str:
    where = f" in {mutant.function.name}" if mutant.function else ""
    why = "; ".join(filter(None, (judgement.test, judgement.reason)))
    return f"{mutant.id} {judgement.verdict}{where}{f' ({why})' if why else ''}."


def finding_for(
    module: ModuleResult,
    mutant: Mutant,
    judgement: Judgement,
    level: Level,
    *,
    rule: str | None = None,
    before: str = "",
    after: str = "",
) -> Finding:
    message = f"{before}{describe(mutant, judgement)}{after}"
    finding = Finding(rule or judgement.verdict, level, message, mutant.path, mutant.line, mutant.id)
    gap = module.gaps.get(mutant.id) if judgement.verdict in SURVIVORS else None
    return replace(finding, diff=module.source.diff(mutant), gap=gap, role=mutant.role if gap else None)


def skipped_by_kind(mutants: Iterable[Mutant]) -> str:
    """A sentence for the end of a summary, or nothing."""
    kinds = Counter(mutant.skipped for mutant in mutants if not mutant.suppressed)
    listed = ", ".join(f"{kinds[kind]} {kind}" for kind in NoiseKind if kinds[kind])
    return f" Skipped as noise: {listed}." if listed else ""


def list_skipped(measurement: Measurement) -> GateResult:
    skipped = [judged for judged in measurement.verdicts() if judged[2].verdict is Verdict.SKIPPED]
    summary = f"{counted(len(skipped), 'mutant was', 'mutants were')} skipped."
    findings = (finding_for(*judged, Level.NOTE) for judged in skipped)
    return GateResult("run", summary + skipped_by_kind(mutant for _, mutant, _ in skipped), tuple(findings))


def summarise(measurement: Measurement) -> GateResult:
    """A run gates nothing, so its survivors are warnings. Only an unfinished one is not checked."""
    counts = measurement.counts()
    shown = [verdict for verdict in Verdict if counts[verdict] or verdict in _ALWAYS_SHOWN]
    rows: list[tuple[str | int, ...]] = [
        (module.path, len(module.verdicts), *map(module.counts().__getitem__, shown))
        for module in measurement.modules
        if module.verdicts
    ]
    findings = [
        finding_for(*judged, Level.WARNING)
        for judged in measurement.verdicts()
        if judged[2].verdict in (*SURVIVORS, Verdict.INCONCLUSIVE)
    ]
    findings += [Finding("run", Level.WARNING, note) for note in measurement.notes]
    if measurement.arguments:
        message = (
            f"Measured with pytest arguments, so not for a baseline: {shlex.join(measurement.arguments)}"
        )
        findings.append(Finding("arguments", Level.NOTE, message))
    findings += unreadable(measurement.unreadable)
    findings += [*slower_routes(measurement), *_left_out(measurement), *unfinished(measurement)]
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in shown)
    reused = f" {counted(measurement.reused, 'verdict')} came from the cache." if measurement.reused else ""
    shard = f"Shard {measurement.shard.number} of {measurement.shard.count}. " if measurement.shard else ""
    shard += "Only the mutants that `diff` tried. " * measurement.is_of_a_change
    table = Table(("module", "mutants", *shown), tuple(rows))
    skipped = skipped_by_kind(
        each for module in measurement.modules for each in module.having(Verdict.SKIPPED)
    )
    summary = f"{shard}{counted(counts.total(), 'mutant')}: {tally}.{skipped}{reused}"
    return GateResult("run", summary, tuple(findings), table)


def unreadable(causes: Mapping[str, str], must_be_checked: Collection[str] = ()) -> list[Finding]:
    """Both are by path."""
    return [
        Finding(
            "unreadable",
            Level.UNCHECKED if path in must_be_checked else Level.WARNING,
            f"Not checked: {why}",
            path,
        )
        for path, why in causes.items()
    ]


def unfinished(measurement: Measurement) -> list[Finding]:
    if not measurement.unfinished:
        return []
    message = f"The run is not finished: {measurement.unfinished}."
    remedy = (
        "Use a device, or --lane cpu." if measurement.unfinished == NO_DEVICE else "Run it again to go on."
    )
    return [Finding("unfinished", Level.UNCHECKED, message, remedy=remedy)]


def slower_routes(measurement: Measurement) -> list[Finding]:
    """One note for each cause, naming its commonest culprits first."""
    culprits: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for _, _, judgement in measurement.verdicts():
        if judgement.slower_because:
            cause, culprit, remedy = split_cause(judgement.slower_because)
            culprits[cause, remedy][culprit] += 1
    findings = []
    for (cause, remedy), counts in sorted(culprits.items(), key=lambda item: -item[1].total()):
        named = [culprit for culprit, _ in counts.most_common() if culprit]
        which = f" ({some(named, _CULPRITS_SHOWN)})" if named else ""
        message = f"{counted(counts.total(), 'mutant')} took a slower route: {cause}{which}."
        findings.append(Finding("slower-route", Level.NOTE, message, subject=cause, remedy=remedy))
    return findings


def _left_out(measurement: Measurement) -> list[Finding]:
    findings, everything = [], [*measurement.left_out, *(module.path for module in measurement.modules)]
    for reason in dict.fromkeys(measurement.left_out.values()):
        paths = [path for path, why in measurement.left_out.items() if why == reason]
        message = f"Not measured, {reason}: {some(by_package(paths, everything))}"
        findings.append(Finding("not-measured", Level.NOTE, message, subject=reason))
    return findings

"""Comparing a measurement with the baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from mutgate.gates.acceptances import of_the_ratchet
from mutgate.gates.accepted import PATH as ACCEPTED
from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.gates.mutants import finding_for, skipped_by_kind, unreadable
from mutgate.gates.naming import by_package
from mutgate.gates.ratchet.baseline import Baseline, Counts, Kind
from mutgate.gates.ratchet.comparison import Comparison
from mutgate.gates.ratchet.evidence import RatchetInput
from mutgate.gates.ratchet.moves import Move
from mutgate.results.verdict import Route, Verdict
from mutgate.wording import counted

UPDATE = "`mutgate ratchet --update`"
ALLOW = "`mutgate ratchet --update --allow-increase REASON`"
_COLUMNS = ("module", "survivors", "ceiling", "unreached", "ceiling", "suppressed", "ceiling", "unknown")


def check(recorded: Baseline, evidence: RatchetInput, *, strict: bool = False) -> GateResult:
    baseline, moves = evidence.after_moves(recorded)
    measured = (module for module in evidence.measurement.modules if module.path in evidence.expected)
    comparisons = [Comparison.of(module, baseline) for module in measured if baseline.gates(module.path)]
    stale = Level.FAILURE if strict else Level.NOTE
    findings = [
        *_escapes(baseline, evidence),
        *(finding for comparison in comparisons for finding in _module_findings(comparison, strict=strict)),
        *_stale_acceptances(evidence, Level.FAILURE if strict else Level.WARNING),
        *missing_results(baseline, evidence),
        *unreadable(evidence.measurement.unreadable, must_be_checked=baseline.modules),
        *_changes_of_place(moves, evidence.removed(baseline), stale),
        *_other_platforms(comparisons),
        *_untried(untried := sum(len(comparison.untried) for comparison in comparisons)),
        *_not_checked(baseline, evidence),
        *(Finding("run", Level.WARNING, note) for note in evidence.measurement.notes),
    ]
    survivors = sum(comparison.counts.survivors for comparison in comparisons)
    ceiling = sum(comparison.entry.ceilings.survivors for comparison in comparisons)
    over = sum(
        bool(comparison.over) and comparison.entry.stamp == comparison.module.stamp
        for comparison in comparisons
    )
    summary = (
        f"{over} of {counted(len(comparisons), 'module')} over a ceiling; "
        f"{'at most ' if untried else ''}"
        f"{counted(survivors + untried, 'survivor')} against {ceiling} allowed."
    ) + skipped_by_kind(mutant for each in comparisons for mutant in each.module.having(Verdict.SKIPPED))
    return GateResult("ratchet", summary, tuple(findings), Table(_COLUMNS, tuple(map(_row, comparisons))))


def _row(comparison: Comparison) -> tuple[str | int, ...]:
    pairs = zip(vars(comparison.counts).values(), vars(comparison.entry.ceilings).values(), strict=True)
    unknown = len(comparison.unknowns) + len(comparison.untried)
    return comparison.module.path, *(number for pair in pairs for number in pair), unknown


def _untried(count: int) -> Iterator[Finding]:
    if count:
        untried = counted(count, "recorded survivor was", "recorded survivors were")
        message = f"{untried} not tried again, and so counted as unknown. The ceilings have room for all."
        yield Finding("on-record", Level.NOTE, message, remedy=f"{UPDATE} tries them, and keeps any gain.")


def _module_findings(comparison: Comparison, *, strict: bool) -> Iterator[Finding]:
    path, entry = comparison.module.path, comparison.entry
    if entry.stamp != comparison.module.stamp:
        yield stamp_differs(comparison)
        return
    if comparison.over:
        yield from over_ceiling(comparison)
    elif comparison.worst_case.over(entry.ceilings) or (strict and comparison.unknowns):
        yield from _unknowns(comparison)
    if strict and not comparison.over:
        yield from _differences(comparison)
    elif not comparison.over and entry.ceilings.over(comparison.worst_case):
        most = "at most " if comparison.untried else ""
        counts = comparison.counts.plus(Counts(len(comparison.untried)))
        message = f"Under its ceilings: {most}{counts.change_from(entry.ceilings)}."
        yield Finding("under-ceiling", Level.NOTE, message, path, remedy=f"Keep the gain with {UPDATE}.")
    for mutant, judgement in () if strict or comparison.over else comparison.new("survivors"):
        before = "New, though its module is within its ceilings: "
        yield finding_for(
            comparison.module, mutant, judgement, Level.WARNING, rule="new-survivor", before=before
        )


def _stale_acceptances(evidence: RatchetInput, level: Level) -> Iterator[Finding]:
    for (_, subject), mutant in of_the_ratchet(evidence.reasons, evidence.measurement, evidence.modules):
        if not mutant:
            identifier = subject.split()[0]
            message = (
                f"The acceptance of {identifier} is stale: its code has changed, or a test now kills it."
            )
            yield Finding(
                "stale-acceptance", level, message, ACCEPTED, None, identifier, f"Drop it with {UPDATE}."
            )


def stamp_differs(comparison: Comparison) -> Finding:
    recorded, present = comparison.entry.stamp, comparison.module.stamp
    return Finding(
        "stamp",
        Level.UNCHECKED,
        f'The counts are not comparable: the stamp was "{recorded}" and is "{present}".',
        comparison.module.path,
        remedy="Measure it as it was recorded, or record it again with `mutgate ratchet --restamp`.",
    )


def over_ceiling(comparison: Comparison) -> Iterator[Finding]:
    counts, ceilings = vars(comparison.counts), vars(comparison.entry.ceilings)
    over = ", ".join(f"{name} {counts[name]} > {ceilings[name]}" for name in comparison.over)
    remedy = (
        "Add tests, for which `mutgate show ID` helps. Exempt an equivalent mutant with"
        f" `mutgate ratchet --accept ID REASON`, or raise the ceiling with {ALLOW}."
    )
    yield Finding(
        "over-ceiling", Level.FAILURE, f"Over its ceiling: {over}.", comparison.module.path, remedy=remedy
    )
    yield from _new_mutants(comparison, comparison.over)


def _new_mutants(comparison: Comparison, counts: list[str]) -> Iterator[Finding]:
    new = {mutant: judgement for count in counts for mutant, judgement in comparison.new(count)}
    for mutant in sorted(new, key=lambda mutant: mutant.start):
        judgement = new[mutant]
        rule = "new-suppression" if judgement.verdict is Verdict.SUPPRESSED else "new-survivor"
        confirmed = " Confirmed with plain pytest." if judgement.route is Route.PLAIN else ""
        yield finding_for(
            comparison.module, mutant, judgement, Level.FAILURE, rule=rule, before="New: ", after=confirmed
        )


def _unknowns(comparison: Comparison) -> Iterator[Finding]:
    inconclusive = [pair for pair in comparison.unknowns if pair[1].verdict is Verdict.INCONCLUSIVE]
    pending = len(comparison.unknowns) - len(inconclusive)
    yield Finding(
        "unknown",
        Level.UNCHECKED,
        f"{pending} pending and {counted(len(inconclusive), 'inconclusive verdict')} "
        "could put it over its ceiling.",
        comparison.module.path,
        remedy="Finish measuring it, or leave its lane out with --lane."
        if pending
        else f"Mend the test, or record lasting inconclusive ones with {UPDATE}.",
    )
    for mutant, judgement in inconclusive:
        yield finding_for(comparison.module, mutant, judgement, Level.UNCHECKED)


def _differences(comparison: Comparison) -> Iterator[Finding]:
    unknown = {mutant.id for mutant, _ in comparison.unknowns}
    recorded, present = (
        {key: kind for key, kind in mutants.items() if kind is not Kind.INCONCLUSIVE and key not in unknown}
        for mutants in (comparison.entry.mutants, comparison.kinds)
    )
    if recorded != present or comparison.entry.ceilings.over(comparison.worst_case):
        change = comparison.counts.change_from(comparison.entry.ceilings)
        message = f"Differs from the baseline ({change} in counts)."
        yield Finding(
            "strict", Level.FAILURE, message, comparison.module.path, remedy=f"Record it with {UPDATE}."
        )
        yield from _new_mutants(comparison, list(vars(Counts())))


def _escapes(baseline: Baseline, evidence: RatchetInput) -> Iterator[Finding]:
    for path, entry in baseline.modules.items():
        if escape := evidence.escape(path, entry):
            yield left_the_gate(path, escape)


def left_the_gate(path: str, how: str) -> Finding:
    message = f"This recorded module {how}, which counts as an increase."
    return Finding("left-the-gate", Level.FAILURE, message, path, remedy=f"Undo that, or use {ALLOW}.")


def missing_results(baseline: Baseline, evidence: RatchetInput) -> Iterator[Finding]:
    measured = {module.path for module in evidence.measurement.modules}
    for path in sorted(set(evidence.expected).difference(measured, evidence.measurement.unreadable)):
        if baseline.gates(path):
            remedy = "Give ratchet the same --scope, --lane and --since as the runs that made the results."
            yield Finding("no-result", Level.UNCHECKED, "Gated, but not in the results.", path, remedy=remedy)


def _changes_of_place(moves: list[Move], removed: list[str], level: Level) -> Iterator[Finding]:
    remedy = f"Record that with {UPDATE}."
    for (old, new), count in Counter((move.old_path, move.new_path) for move in moves).items():
        followed = counted(count, "recorded mutant followed its", "recorded mutants followed their")
        yield Finding("moved", level, f"{followed} code from {old}.", new, remedy=remedy)
    for path in removed:
        yield Finding(
            "removed", level, f"The recorded module {path} no longer exists.", subject=path, remedy=remedy
        )


def _other_platforms(comparisons: list[Comparison]) -> Iterator[Finding]:
    pairs = {(each.entry.platform, each.module.platform) for each in comparisons if each.module.platform}
    for recorded, present in sorted(pairs):
        if recorded != present:
            message = (
                f"The baseline was recorded with {recorded} and this is {present}, so counts may differ."
            )
            yield Finding("platform", Level.WARNING, message)


def _not_checked(baseline: Baseline, evidence: RatchetInput) -> Iterator[Finding]:
    paths_by_reason: dict[str, list[str]] = defaultdict(list)
    for path in evidence.modules:
        if not baseline.gates(path) and not evidence.modules[path].excluded:
            paths_by_reason["outside the gated scopes"].append(path)
        elif path not in evidence.expected:
            paths_by_reason[evidence.left_out[path]].append(path)
    for reason, paths in paths_by_reason.items():
        whole, short = (
            f"Not checked, {reason}: {', '.join(names)}"
            for names in (paths, by_package(paths, evidence.modules))
        )
        yield Finding("not-checked", Level.NOTE, whole, subject=reason, short=short)

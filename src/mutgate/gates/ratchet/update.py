"""The next baseline: `--update`, `--restamp` and `--accept`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from mutgate.errors import CannotCheck
from mutgate.gates.findings import Finding, Level
from mutgate.gates.ratchet import check
from mutgate.gates.ratchet.baseline import Baseline, Counts, Entry, Increase, Kind
from mutgate.gates.ratchet.comparison import Comparison
from mutgate.gates.ratchet.evidence import RatchetInput
from mutgate.mutants.model import Mutant
from mutgate.project.layout import is_within
from mutgate.results.measurement import ModuleResult
from mutgate.results.verdict import SURVIVORS, Verdict
from mutgate.wording import counted


@dataclass(frozen=True)
class UpdateOptions:
    scopes: Collection[str] = ()  # to gate from now on
    reason: str | None = None  # for any increase
    restamp: bool = False


def update(
    recorded: Baseline, evidence: RatchetInput, options: UpdateOptions
) -> tuple[Baseline | None, list[Finding]]:
    """No baseline if anything stands in the way; the findings then say what."""
    old, _ = evidence.after_moves(recorded)
    scopes = {*old.scopes, *options.scopes}
    outermost = sorted(
        scope for scope in scopes if not any(is_within(scope, other) for other in scopes - {scope})
    )
    new = replace(old, scopes=tuple(outermost))
    entries, findings = dict(old.modules), list(check.missing_results(new, evidence))
    retired = {path: reason for path, reason in old.retired.items() if evidence.has_left(path)}
    for path, entry in old.modules.items():
        escape = evidence.escape(path, entry)
        if escape and not options.reason:
            findings.append(check.left_the_gate(path, escape))
        elif escape and options.reason and evidence.has_left(path):
            del entries[path]
            retired[path] = options.reason
            findings.append(_note(path, f"Left the gate: it {escape}."))
        elif escape:
            entries[path] = _allowed(
                entry, replace(entry, lane=evidence.modules[path].suite.lane), options.reason
            )
        elif path not in evidence.files:
            del entries[path]
            findings.append(Finding("recorded", Level.NOTE, f"Dropped {path}, which no longer exists."))
    for module in evidence.measurement.modules:
        if new.gates(module.path) and module.path in evidence.expected:
            entries[module.path], said = _record(module, old, options)
            findings += said
    obstacles = [finding for finding in findings if finding.level is not Level.NOTE]
    return (None, obstacles) if obstacles else (replace(new, modules=entries, retired=retired), findings)


def _note(path: str, message: str) -> Finding:
    return Finding("recorded", Level.NOTE, message, path)


def _allowed(old: Entry, new: Entry, reason: str | None) -> Entry:
    return (
        replace(new, increase=Increase(reason, old.ceilings, new.ceilings, new.lane, new.stamp))
        if reason
        else new
    )


def _record(module: ModuleResult, baseline: Baseline, options: UpdateOptions) -> tuple[Entry, list[Finding]]:
    comparison, path = Comparison.of(module, baseline), module.path
    old = comparison.entry
    if pending := len(module.having(Verdict.PENDING)):
        remedy = "Finish measuring it, or leave its lane out with --lane."
        message = f"{counted(pending, 'mutant is', 'mutants are')} not measured."
        return old, [Finding("unknown", Level.UNCHECKED, message, path, remedy=remedy)]
    mutants = dict(_kinds_to_record(comparison))
    platform = module.platform or old.platform or "no interpreter"
    new = Entry(module.lane, module.stamp, platform, comparison.counts, mutants, old.increase)
    change = new.ceilings.change_from(old.ceilings)
    if path not in baseline.modules and not (baseline.gates(path) and baseline.has_recorded(module.lane)):
        return new, []
    if old.stamp != new.stamp:
        if not options.restamp:
            return old, [check.stamp_differs(comparison)]
        said = f"Restamped: {change}; it now has {counted(new.ceilings.survivors, 'survivor')}."
        return _allowed(old, new, options.reason or f"restamped from {old.stamp}"), [_note(path, said)]
    if comparison.over and not options.reason:
        return old, list(check.over_ceiling(comparison))
    new = replace(new, ceilings=_ceilings(comparison))
    if comparison.over or old.lane is not new.lane:
        new = _allowed(old, new, options.reason)
    changed = new.ceilings != old.ceilings
    return new, [_note(path, f"Recorded: {new.ceilings.change_from(old.ceilings)}.")] if changed else []


def _kinds_to_record(comparison: Comparison) -> Iterator[tuple[str, Kind]]:
    """A survivor that has turned inconclusive stays on record as a survivor, while there is room for it."""
    room = comparison.entry.ceilings.survivors - comparison.counts.survivors
    for identifier, kind in comparison.kinds.items():
        recorded = comparison.entry.mutants.get(identifier)
        if kind is Kind.INCONCLUSIVE and room > 0 and recorded in (Kind.SURVIVED, Kind.UNREACHED):
            room -= 1
            yield identifier, recorded
        else:
            yield identifier, kind


def _ceilings(comparison: Comparison) -> Counts:
    """Down to the counts, except by what unknown verdicts may hide; up only to the counts."""
    possible = vars(Counts.of(dict(_kinds_to_record(comparison))))
    possible["survivors"] = comparison.worst_case.survivors
    old = vars(comparison.entry.ceilings)
    return Counts(
        **{
            name: max(count, min(old[name], possible[name]))
            for name, count in vars(comparison.counts).items()
        }
    )


def accept(baseline: Baseline, module: ModuleResult, mutant: Mutant) -> Baseline:
    """Without the mutant, whose acceptance is kept elsewhere."""
    if mutant not in module.having(*SURVIVORS, Verdict.INCONCLUSIVE, Verdict.ACCEPTED):
        raise CannotCheck(
            f"{mutant.id} is not a survivor.", "Only a mutant that no test detects can be accepted."
        )
    if not baseline.gates(module.path):
        raise CannotCheck(
            f"{module.path} is outside the gated scopes.", f"Gate it first with {check.UPDATE}."
        )
    entry = Comparison.of(module, baseline).entry
    mutants = dict(entry.mutants)
    # Its place under the ceiling goes with it, or another survivor could take that.
    freed = Counts.of({mutant.id: mutants.pop(mutant.id)}) if mutant.id in mutants else Counts()
    entry = replace(entry, ceilings=entry.ceilings.plus(freed, -1), mutants=mutants)
    return replace(baseline, modules={**baseline.modules, module.path: entry})

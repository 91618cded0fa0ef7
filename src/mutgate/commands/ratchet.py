"""The steps of `mutgate ratchet`: gather the evidence, write the baseline if asked, compare."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from mutgate.commands import measuring
from mutgate.commands.announcing import announcer
from mutgate.commands.confirmation import confirmed
from mutgate.commands.not_gated import not_gated
from mutgate.commands.renamed_scopes import follow_renamed_scopes
from mutgate.errors import CannotCheck
from mutgate.files import state_folder
from mutgate.gates.acceptances import mutant_key, recorded_in, refreshed, with_acceptances
from mutgate.gates.accepted import EQUIVALENT, Reasons, has_earlier_acceptances, load_reasons, save_reasons
from mutgate.gates.accepted import PATH as ACCEPTED
from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.gates.mutants import slower_routes, unfinished
from mutgate.gates.ratchet.against import loosenings
from mutgate.gates.ratchet.baseline import PATH, Baseline, load_baseline, parse_baseline, save_baseline
from mutgate.gates.ratchet.check import UPDATE, check, stamp_differs
from mutgate.gates.ratchet.comparison import Comparison
from mutgate.gates.ratchet.evidence import RatchetInput
from mutgate.gates.ratchet.update import UpdateOptions, accept, update
from mutgate.mutants.model import Source
from mutgate.reports.advice import with_advice
from mutgate.results.lookup import find_one
from mutgate.results.measurement import Measurement, ModuleResult
from mutgate.results.result_file import read_result, save_latest
from mutgate.selection.choose import choose
from mutgate.selection.options import SelectedModules, Selection, stamp
from mutgate.session.resources import Session, UneditedRuns
from mutgate.session.task import Progress, Task
from mutgate.shards.merge import merge_results
from mutgate.wording import counted
from mutgate.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Request:
    selection: Selection
    files: tuple[Path, ...] = ()
    update: bool = False
    reason: str | None = None
    accept: tuple[tuple[str, str], ...] = ()
    restamp: bool = False
    strict: bool = False
    against: str | None = None
    runs: UneditedRuns | None = None


def run_ratchet(
    snapshot: Snapshot, request: Request, progress: Progress, say: Callable[[str], None]
) -> GateResult:
    root, selection = snapshot.project.root, request.selection
    baseline = as_read = load_baseline(root)
    reasons = load_reasons(root)
    if baseline is None and (not request.update or selection.since):
        raise CannotCheck(f"There is no {PATH}.", f"Create it with {UPDATE}, without --since, and commit it.")
    if baseline is None and request.accept:
        raise CannotCheck("There is no baseline to accept a mutant in.", f"Run {UPDATE} first.")
    baseline, renamed = follow_renamed_scopes(snapshot, baseline or Baseline())
    earlier = None if request.against is None else _earlier_baseline(snapshot, request.against)
    # --since measures only a part, which is no ground for gating more.
    new_scopes = (
        (snapshot.project.scope_paths(selection.scopes) or (".",))
        if request.update and not selection.since
        else ()
    )
    chosen = _gated(
        choose(snapshot, selection), replace(baseline, scopes=(*baseline.scopes, *new_scopes)), selection
    )
    # Result files have stamps of their own, and --accept needs its mutant whatever the stamp.
    is_wanted_anyway = request.files or request.restamp or request.accept
    stamps = {} if is_wanted_anyway else _changed_stamps(snapshot, chosen, selection, baseline)
    chosen = chosen.without(dict.fromkeys(stamps, "its stamp differs"))
    differs = f"the stamp differs for {counted(len(stamps), 'module')}"
    is_needless = bool(stamps) and not chosen.modules
    if stamps and chosen.modules:
        say(f"{differs}, so this cannot pass. Measuring only the others.")
    evidence = _gather(snapshot, request, chosen, baseline, reasons, progress, say, is_needless=is_needless)
    of_the_run = (*stamps.values(), *slower_routes(evidence.measurement), *unfinished(evidence.measurement))

    changed, evidence = _accept_all(baseline, evidence, request)
    said = list[Finding]()
    if request.update or request.restamp:
        updated, said = update(changed, evidence, UpdateOptions(new_scopes, request.reason, request.restamp))
        if updated is None or stamps:
            obstacles = (finding for finding in said if finding.level is not Level.NOTE)
            return GateResult("ratchet", f"{PATH} was left as it was.", (*obstacles, *of_the_run))
        changed = replace(updated, skip=snapshot.project.config.filters.skip)
        evidence = replace(
            evidence, reasons=refreshed(evidence.reasons, evidence.measurement, evidence.modules)
        )
    is_moving = request.update and has_earlier_acceptances(root)
    if changed != (as_read if request.update else baseline) or evidence.reasons != reasons or is_moving:
        written = " and ".join(_save_unless_changed(root, changed, evidence.reasons, (as_read, reasons)))
        said.append(
            Finding("recorded", Level.NOTE, f"Wrote {written}. Commit {'them' if ' ' in written else 'it'}.")
        )
    result = with_advice(check(changed, evidence, strict=request.strict), evidence.measurement)
    summary = f"Nothing was measured: {differs}." if is_needless else result.summary
    loosened = list(loosenings(earlier, changed, evidence, request.against) if request.against else ())
    if any(finding.level is Level.FAILURE for finding in loosened):
        summary = f"The baseline was loosened. {summary}"
    return replace(
        result,
        summary=summary,
        findings=(*result.findings, *loosened, *renamed, *not_gated(snapshot), *of_the_run, *said),
    )


def _save_unless_changed(
    root: Path, baseline: Baseline, reasons: Reasons, as_read: tuple[Baseline | None, Reasons]
) -> list[str]:
    """Returns the files that it wrote. Acceptances go first, since the old baseline may hold some of them."""
    with FileLock(state_folder(root) / "baseline.lock"):
        if (load_baseline(root), load_reasons(root)) != as_read:
            cause = f"{PATH} changed during this run, and was left as it is."
            raise CannotCheck(cause, "Run the command again. Its verdicts are cached.")
        if has_entries := any(rule == EQUIVALENT for rule, _ in (*reasons, *as_read[1])):
            save_reasons(root, reasons)
        save_baseline(root, baseline)
    return [PATH, *[ACCEPTED] * has_entries]


def _changed_stamps(
    snapshot: Snapshot, chosen: SelectedModules, selection: Selection, baseline: Baseline
) -> dict[str, Finding]:
    """By path. No verdict could make these modules comparable, so they are not worth measuring."""
    findings = {}
    for module in chosen.modules:
        present = stamp(module, selection, snapshot.project.config)
        unmeasured = ModuleResult(module.name, Source(module.path, ""), module.suite.lane, present, "", ())
        comparison = Comparison.of(unmeasured, baseline)
        if comparison.entry.stamp != present:
            findings[module.path] = stamp_differs(comparison)
    return findings


def _earlier_baseline(snapshot: Snapshot, ref: str) -> Baseline | None:
    text = snapshot.repository.text_at_merge_base(ref, snapshot.project.root, PATH)
    return None if text is None else parse_baseline(text, f"{PATH} at the merge base with {ref}")


def _gated(chosen: SelectedModules, baseline: Baseline, selection: Selection) -> SelectedModules:
    outside = (module.path for module in chosen.modules if not baseline.gates(module.path))
    gated = chosen.without(dict.fromkeys(outside, "outside the gated scopes"))
    if (
        not gated.modules
        and not selection.since
        and (selection.scopes or selection.lane or not baseline.modules)
    ):
        raise CannotCheck(
            "Nothing in the selection is gated.", f"Gate it with {UPDATE} and the same --scope."
        )
    return gated


def _gather(
    snapshot: Snapshot,
    request: Request,
    chosen: SelectedModules,
    baseline: Baseline,
    reasons: Reasons,
    progress: Progress,
    say: Callable[[str], None],
    *,
    is_needless: bool,
) -> RatchetInput:
    def evidence(measurement: Measurement) -> RatchetInput:
        return RatchetInput(
            with_acceptances(measurement, reasons),
            reasons=reasons,
            modules={module.path: module for module in snapshot.project.modules},
            files=set(snapshot.project_files()),
            expected={module.path for module in chosen.modules},
            left_out=chosen.left_out,
        )

    if is_needless:  # and the latest measurement is kept
        return evidence(Measurement(snapshot.identity, ()))
    if request.files:
        merged = merge_results([(str(file), read_result(file)) for file in request.files], snapshot.identity)
        save_latest(snapshot.project.root, merged)
        return evidence(merged)
    with Session(snapshot, no_cache=request.selection.no_cache, runs=request.runs) as session:
        needs_counts = request.update or request.strict or request.restamp or request.accept
        known = baseline.survivors | {each.id for each in recorded_in(reasons).values()}
        on_record = () if needs_counts else known
        announce = announcer(say, known) if baseline.modules else lambda *_: None
        task = Task(chosen, request.selection, progress=progress, on_record=on_record, on_verdict=announce)
        # Recorded modules that have left the gate must be reported even if no mutant remains.
        measurement = measuring.measure_and_keep(session, task, may_be_empty=bool(baseline.modules))
        if not request.reason:  # with one, no survivor can fail the ratchet
            followed, _ = evidence(measurement).after_moves(baseline)
            task = replace(task, on_record=(), on_verdict=lambda *_: None)
            measurement = _with_needed_survivors(session, task, measurement, followed)
            measurement = confirmed(session, task, measurement, followed, whatever_the_count=request.strict)
    return evidence(measurement)


def _with_needed_survivors(
    session: Session, task: Task, measurement: Measurement, baseline: Baseline
) -> Measurement:
    """A recorded survivor is tried only where a new one needs its place under the ceiling."""
    comparisons = [Comparison.of(module, baseline) for module in measurement.modules]
    needed = [mutant for each in comparisons if each.needs_untried for mutant in each.untried]
    return (
        measuring.keep(session, measuring.completed(session, task, measurement, needed))
        if needed
        else measurement
    )


def _accept_all(
    baseline: Baseline, evidence: RatchetInput, request: Request
) -> tuple[Baseline, RatchetInput]:
    if not request.accept:
        return baseline, evidence
    (baseline, _), reasons = evidence.after_moves(baseline), dict(evidence.reasons)
    modules = {module.path: module for module in evidence.measurement.modules}
    mutants = [mutant for _, mutant, _ in evidence.measurement.verdicts()]
    for name, reason in request.accept:
        mutant = find_one(name, mutants)
        baseline, reasons[mutant_key(mutant, EQUIVALENT)] = (
            accept(baseline, modules[mutant.path], mutant),
            reason,
        )
    measurement = with_acceptances(evidence.measurement, reasons)
    return baseline, replace(evidence, measurement=measurement, reasons=reasons)

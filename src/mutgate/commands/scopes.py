"""What `mutgate scopes` shows."""

from mutgate.commands.gpu_hints import gpu_hints
from mutgate.commands.not_gated import not_gated
from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.gates.mutants import skipped_by_kind, unreadable
from mutgate.gates.ratchet.baseline import Baseline, load_baseline
from mutgate.selection.choose import choose
from mutgate.selection.options import Selection
from mutgate.session.resources import Session
from mutgate.session.task import Task, list_mutants
from mutgate.wording import counted
from mutgate.workspace.snapshot import Snapshot


def list_scopes(snapshot: Snapshot, selection: Selection) -> GateResult:
    project = snapshot.project
    baseline = load_baseline(project.root) or Baseline()
    chosen = choose(snapshot, selection)
    task = Task(chosen, selection)
    with Session(snapshot, no_cache=selection.no_cache) as session:
        made = list_mutants(session, task)
    mutants = made.by_path
    counts = {path: sum(map(task.wants, listed)) for path, listed in mutants.items()}
    rows = [
        (
            each.name,
            each.path,
            counts[each.path],
            each.suite.lane,
            "yes" if baseline.gates(each.path) else "no",
        )
        for each in chosen.modules
    ]
    findings = [
        Finding("excluded", Level.NOTE, module.excluded, module.path)
        for module in project.modules
        if module.excluded and not selection.scopes
    ]
    findings += unreadable(made.unreadable)
    findings += gpu_hints(project, chosen.modules).values()
    findings += () if selection.scopes else not_gated(snapshot)
    totals = f"{counted(len(rows), 'module')} and {counted(sum(counts.values()), 'mutant')}"
    summary = f"{totals} under {', '.join(project.layout.sources)}."
    summary += skipped_by_kind(mutant for listed in mutants.values() for mutant in listed)
    return GateResult(
        "scopes", summary, tuple(findings), Table(("scope", "path", "mutants", "lane", "gated"), tuple(rows))
    )

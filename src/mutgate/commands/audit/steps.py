"""`mutgate audit`: gathers each rule's input."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mutgate.commands.audit.files import AuditedFiles
from mutgate.commands.audit.observe import observe, with_child_processes
from mutgate.gates.accepted import load_reasons, save_reasons
from mutgate.gates.audit import hollow
from mutgate.gates.audit.callers import no_caller
from mutgate.gates.audit.discovery import base_classes, never_collected, written_tests
from mutgate.gates.audit.junit import Record, read_junit
from mutgate.gates.audit.lanes import in_no_lane
from mutgate.gates.audit.markers import quiet_markers
from mutgate.gates.audit.observed import Observed
from mutgate.gates.audit.verdict import conclude
from mutgate.gates.audit_settings import Rule, Settings, read_settings
from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.project.model import Suite
from mutgate.session.resources import Session
from mutgate.wording import counted
from mutgate.workspace.interpreter import choose_python
from mutgate.workspace.snapshot import Snapshot
from mutgate.workspace.syntax import parse


@dataclass(frozen=True)
class Request:
    junit: tuple[Path, ...] = ()
    since: str | None = None
    update: bool = False
    python: str | None = None


def run_audit(snapshot: Snapshot, request: Request, say: Callable[[str], None]) -> GateResult:
    project = snapshot.project
    files = AuditedFiles(snapshot, partial(parse, choose_python(request.python, project.root)))
    settings, reasons = read_settings(project.config.audit), load_reasons(project.root)
    records = [record for path in request.junit for record in read_junit(path)]
    base = snapshot.repository.merge_base(request.since) if request.since else ""
    not_checked = {
        **({} if request.junit else {Rule.IN_NO_LANE: "it needs --junit with every CI job's file"}),
        **({} if base else {Rule.NO_CALLER: "it needs --since"}),
        **dict.fromkeys(sorted(settings.disable), "it is disabled in [tool.mutgate.audit]"),
    }
    modules = {module.path: module.name for module in project.modules}
    say("running the tests")
    observed = _observe(snapshot, request, settings, modules)
    if not any(case.passed for case in observed.cases):
        for rule in {Rule.ASSERTS_NOTHING, Rule.DEAD_ASSERTION, Rule.ONLY_MOCKED} - settings.disable:
            files.gaps.append(Finding(rule.value, Level.UNCHECKED, "Every test was skipped or deselected."))
    trees = files.test_files(observed.naming, None if Rule.IN_NO_LANE in not_checked else Rule.IN_NO_LANE)
    rules: dict[Rule, Callable[[], Iterable[Finding]]] = {
        Rule.IN_NO_LANE: lambda: _in_no_lane(observed, trees, records),
        Rule.ASSERTS_NOTHING: lambda: hollow.asserts_nothing(observed),
        Rule.DEAD_ASSERTION: lambda: hollow.dead_assertions(observed),
        Rule.ONLY_MOCKED: lambda: hollow.only_mocked(observed, modules),
        Rule.NO_CALLER: lambda: no_caller(files.code(base, modules, settings)),
        Rule.QUIET_MARKER: lambda: quiet_markers(observed, files.texts(observed.settings_file)),
    }
    findings = [finding for rule, find in rules.items() if rule not in not_checked for finding in find()]
    findings += () if Rule.IN_NO_LANE in settings.disable else _dropped(observed, trees)
    unwatched = {case.test for case in observed.cases if not case.passed}
    if unwatched:
        findings.append(_not_run(observed))
    present = {*observed.tests, *(f"{modules.get(each.path)}:{each.name}" for each in observed.functions)}
    result, record = conclude(
        [*findings, *sorted(files.gaps, key=str)],
        not_checked,
        unwatched,
        reasons,
        present,
        update=request.update,
    )
    if record is not None:
        adopted = ["audit", *[Rule.IN_NO_LANE.value] * (Rule.IN_NO_LANE not in not_checked)]
        save_reasons(project.root, record, dict.fromkeys(adopted, (".",)))
    return result


def _in_no_lane(observed: Observed, trees: dict[str, ast.Module], records: list[Record]) -> Iterable[Finding]:
    written: dict[str, int] = {}
    for path, tree in trees.items():
        written |= written_tests(path, tree, observed.naming)
    return in_no_lane(observed, written, records)


def _dropped(observed: Observed, trees: dict[str, ast.Module]) -> Iterator[Finding]:
    inherited = base_classes(trees.values())
    for path, tree in trees.items():
        yield from never_collected(path, tree, observed, inherited)


def _not_run(observed: Observed) -> Finding:
    count = sum(not case.passed for case in observed.cases)
    were, their = ("was", "its") if count == 1 else ("were", "their")
    gpu = f" ({len(observed.gpu_tests)} for a GPU)" if observed.gpu_tests else ""
    message = f"{count} of {counted(len(observed.cases), 'test')} {were} skipped, deselected or xfailed{gpu}"
    return Finding("not-run", Level.NOTE, f"{message}, so {their} checks were not watched.")


def _observe(snapshot: Snapshot, request: Request, settings: Settings, modules: dict[str, str]) -> Observed:
    config = snapshot.project.config
    tests = config.tests if settings.tests is None else settings.tests
    suite = Suite((*config.pytest_options, *tests), python=request.python)
    with Session(snapshot) as session, session.pool(suite, modules, jobs=1) as pool:
        observed = observe(pool)
        return (
            observed
            if Rule.ONLY_MOCKED in settings.disable
            else with_child_processes(pool, observed, modules)
        )

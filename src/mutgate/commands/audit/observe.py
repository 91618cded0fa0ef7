"""The audit's one run of the tests."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mutgate.errors import CannotCheck
from mutgate.gates.audit.hollow import mocked_and_unrun
from mutgate.gates.audit.observed import Case, Function, Naming, Observed
from mutgate.results.verdict import Route
from mutgate.runners.arms import tail
from mutgate.runners.crew import Crew
from mutgate.runners.limits import Limits
from mutgate.runners.proofs import red_suite, require_own_code
from mutgate.runners.trials import Command, Edit, Trial
from mutgate.worker.board import line_slot

_EXCHANGE = ".mutgate-audit.json"
_NO_TESTS = 5


def observe(crew: Crew, files: Sequence[str], checks: Sequence[str]) -> Observed:
    """`files` are the project's Python files."""
    snapshot = crew.post.scratch.snapshot
    config = snapshot.project.config
    order = {
        "arguments": crew.post.arguments,
        "gpu_marker": config.gpu_marker,
        "files": files,
        "product": snapshot.project.layout.modules,
        "checks": checks,
    }
    arguments = ("python", "-m", "mutgate_worker.auditing", _EXCHANGE)
    edits = (Edit(snapshot.prefix + _EXCHANGE, json.dumps(order).encode()),)
    outcome = crew.workers[0].run(
        Command(arguments, Limits.before_survey(config).memory, edits, keep=(_EXCHANGE,))
    )
    report = json.loads(outcome.kept.get(_EXCHANGE, b"{}"))
    if outcome.exit_code not in (0, _NO_TESTS) or "naming" not in report:
        failed = [(0, name) for name in (*report.get("uncollected", ()), *report.get("failed", ()))]
        raise red_suite(replace(outcome, report={"failed": failed}, detail=f"exit code {outcome.exit_code}"))
    if not report["cases"] and not report["skipped"]:
        cause = f"`{shlex.join(['pytest', *crew.post.arguments])}` finds no tests."
        raise CannotCheck(cause, "Write a test, or set tests in [tool.mutgate].", tail(outcome))
    require_own_code(report["libraries"], snapshot)
    passed = set(report["passed"])
    return Observed(
        cases=[Case(**case, passed=case["id"] in passed) for case in report["cases"]],
        functions=[Function(**function) for function in report["functions"]],
        naming=Naming(*report["naming"]),
        **{key: report[key] for key in ("registered", "own_markers", "settings_file", "gpu_tests")},
    )


def with_child_processes(crew: Crew, observed: Observed, modules: Mapping[str, str]) -> Observed:
    """A function that seems only mocked may run in a test's subprocess, which only the board's probes see."""
    if not (suspects := mocked_and_unrun(observed, modules)):
        return observed
    memory = Limits.before_survey(crew.post.scratch.snapshot.project.config).memory
    outcome = crew.workers[0].run(Trial(Route.PLAIN, memory, keep_going=True, record=True))
    if "entries" not in outcome.report:
        raise red_suite(outcome)
    entered, offset = set(outcome.report["entries"]), crew.post.slots.offset
    functions = [
        replace(each, ran=line_slot(offset(each.path), each.line) in entered) if each in suspects else each
        for each in observed.functions
    ]
    return replace(observed, functions=functions)

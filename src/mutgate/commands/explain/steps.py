"""Runs a mutant's covering tests with and without its edit, and compares the values that they meet."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mutgate.commands.explain.differences import find_differences
from mutgate.commands.explain.sentences import describe
from mutgate.errors import CannotCheck
from mutgate.execution.limits import full_time_limit, unedited_limits
from mutgate.execution.pool import WorkerPool
from mutgate.execution.requests import Command, Edit, Limits, RunResult, TimeLimit
from mutgate.mutants.model import Mutant, split_lines
from mutgate.reports.advice import Advisor
from mutgate.results.explanation import Answer, Explanation
from mutgate.results.measurement import Measurement, ModuleResult
from mutgate.results.verdict import DETECTED, Judgement, Verdict
from mutgate.worker.explain.messages import ExplainRequest, Observations
from mutgate.worker.node_id import NodeId
from mutgate.worker.protocol import decode, encode

_FILE = ".mutgate-explain.json"
_MOST_TESTS = 50


def explain(
    pool: WorkerPool, measurement: Measurement, module: ModuleResult, mutant: Mutant, judgement: Judgement
) -> Explanation:
    if judgement.verdict in DETECTED:
        return Explanation(Answer.DETECTED, (f"A test does notice: {judgement.test or judgement.reason}.",))
    if judgement.verdict is Verdict.UNREACHED:
        return Explanation(
            Answer.UNREACHED, ("No test runs this statement, so it has no values to compare.",)
        )
    covering = judgement.covered_by or _likely_readers(module, mutant)
    tests = _chosen(covering, Advisor(measurement).to_extend(mutant, judgement))
    source = module.source
    request = ExplainRequest(
        source.path, module.name, source.text, source.edited(mutant), False, tests, pool.config.arguments
    )
    unedited, first = _observe(pool, request, unedited_limits())
    config = pool.config.scratch.snapshot.project.config
    full = full_time_limit(config)
    seconds = full.waiting + full.factor * first.seconds
    limits = Limits(config.memory_limit or unedited_limits().memory // 2, TimeLimit(seconds, seconds, 0))
    edited, _ = _observe(pool, replace(request, with_edit=True), limits)
    if not unedited.by_test:
        said = (
            "The edited code was not seen to run. It may run in a child process, or only after other tests."
        )
        return Explanation(Answer.UNREACHED, (said,))
    differences = find_differences(unedited, edited, unedited)
    # Clocks and addresses differ in any two runs.
    steady = differences and find_differences(unedited, edited, _observe(pool, request, limits)[0])
    explanation = describe(mutant, unedited, steady, tests)
    if not steady and any(each.depth is None for each in differences):
        said = "Its values differ from run to run even with no edit, so the edit's effect cannot be told."
        explanation = Explanation(Answer.UNKNOWN, (said, "Seed what is random, and fix the clock."))
    notes = [
        f"{test} fails with the edit when only these tests run."
        for test in edited.failed
        if test not in unedited.failed
    ][:1]
    if len(tests) < len(covering):
        notes.append(f"This is from {len(tests)} of {len(covering)} tests.")
    return replace(explanation, sentences=(*explanation.sentences, *notes))


def _likely_readers(module: ModuleResult, mutant: Mutant) -> list[str]:
    """For code that runs at import: the tests of the functions that mention the name which it sets."""
    lines = split_lines(module.source.text)
    named = re.match(r"\s*(\w*)", lines[(mutant.reach_line or mutant.line) - 1])
    name = named[1] if named else ""
    readers = [
        judgement
        for other, judgement in module.verdicts
        if other.function and name in "".join(lines[other.function.first_line - 1 : other.function.last_line])
    ]
    judgements = readers or [judgement for _, judgement in module.verdicts]
    return list(dict.fromkeys(test for each in judgements for test in each.covered_by))


def _chosen(tests: Sequence[str], closest: str | None) -> list[str]:
    """The closest first. If there are too many, one test's cases must not crowd out the other tests."""
    cases: dict[str, list[str]] = {}
    for test in sorted(tests, key=lambda each: NodeId.of(each).function != closest):
        cases.setdefault(NodeId.of(test).function, []).append(test)
    most = len(tests) if len(tests) <= _MOST_TESTS else max(_MOST_TESTS // len(cases), 1)
    return [test for listed in cases.values() for test in listed[:: -(-len(listed) // most)]][:_MOST_TESTS]


def _observe(pool: WorkerPool, request: ExplainRequest, limits: Limits) -> tuple[Observations, RunResult]:
    edit = Edit(pool.config.scratch.snapshot.prefix + _FILE, encode(request))
    result = pool.workers[0].run(
        Command(("python", "-m", "mutgate_worker.explain", _FILE), limits, (edit,), (_FILE,))
    )
    if _FILE not in result.kept or not result.passed:
        which = "with" if request.with_edit else "without"
        remedy = "`mutgate show ID --patch | git apply` lets you look by hand."
        raise CannotCheck(f"The tests did not finish {which} the edit.", remedy, result.output_tail())
    return decode(result.kept[_FILE], Observations), result

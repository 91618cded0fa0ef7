"""Each test once more, by itself.

That is the control for its kills. It also shows what the test reaches when no earlier one has
filled a cache for it, and whether it can pass without earlier ones at all.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from mutgate.results.verdict import Route
from mutgate.runners.crew import Crew, Worker
from mutgate.runners.memory import Memory
from mutgate.runners.survey import Survey
from mutgate.runners.trials import Outcome
from mutgate.runners.trust import Trust
from mutgate.worker.board import FIRST_FILE

_SETUP_BUDGET_SECONDS = 20
_COSTLY_SETUP_SECONDS = 0.05


@dataclass
class Isolation:
    hazard: str | None = None  # why no test can be run from a warm process
    hidden: dict[int, frozenset[int]] = field(default_factory=dict)  # slots that a test marks only when alone
    dependent: set[int] = field(default_factory=set)  # fail when alone
    # Tests that must run together: a file with dependent tests, if the file passes by itself.
    blocks: dict[int, tuple[int, ...]] = field(default_factory=dict)


def isolate(crew: Crew, survey: Survey, trust: Trust, memory: Memory) -> Isolation:
    isolation = Isolation(crew.workers[-1 if len(crew.workers) < 3 else 1].hazard(Route.SWAP))
    if isolation.hazard:
        return isolation
    costly = _costly(survey)

    def run(worker: Worker, tests: tuple[int, ...]) -> Outcome:
        trial = replace(trust.trial(Route.SWAP, tests), want_statements=True)
        outcome = worker.run(trial)
        if not outcome.passed and trust.examine(worker, Route.SWAP, tests, outcome):
            outcome = worker.run(trial)
        if outcome.passed:
            trust.note_control(Route.SWAP, tests)
        return outcome

    def run_alone(worker: Worker, number: int) -> None:
        outcome = run(worker, (number,))
        test = survey.tests[number]
        if number in trust.flaky:
            return
        is_dependent = not outcome.passed or bool(outcome.report["skipped"]) != test.skipped
        marked = {*outcome.entries, *outcome.statements}.difference(test.slots, survey.outside_tests)
        hidden = frozenset(slot for slot in marked if slot >= FIRST_FILE)
        memory.keep_isolation(number, outcome.entries, is_dependent, hidden)
        note(number, is_dependent, hidden)

    def note(number: int, is_dependent: bool, hidden: frozenset[int]) -> None:
        if is_dependent:
            isolation.dependent.add(number)
        if hidden:
            isolation.hidden[number] = hidden

    def run_file(worker: Worker, tests: tuple[int, ...]) -> None:
        outcome = run(worker, tests)
        if outcome.passed and set(outcome.report["skipped"]) == {n for n in tests if survey.tests[n].skipped}:
            isolation.blocks.update(dict.fromkeys(tests, tests))

    unknown = []
    for number in set(range(len(survey.tests))) - costly - survey.unwatchable:
        if known := memory.isolation(number):
            note(number, *known)
        else:
            unknown.append(number)
    crew.share(run_alone, sorted(unknown))
    if costly:
        # Backwards and together: the set-up is paid once, and a test that needs an earlier one still fails.
        backwards = trust.trial(Route.SWAP, tuple(sorted(costly, reverse=True)))
        failed = crew.workers[0].run(replace(backwards, keep_going=True)).report.get("failed", ())
        isolation.dependent.update(number for number, _ in failed)
    files: dict[str, list[int]] = defaultdict(list)
    for number, test in enumerate(survey.tests):
        if number not in trust.flaky and number not in survey.unwatchable:
            files[test.file].append(number)
    crew.share(
        run_file, [tuple(tests) for tests in files.values() if isolation.dependent.intersection(tests)]
    )
    return isolation


def _costly(survey: Survey) -> set[int]:
    """Tests whose wide fixtures are too slow to set up once for each."""
    tests = survey.tests
    if sum(test.wide_seconds for test in tests) <= max(
        _SETUP_BUDGET_SECONDS, sum(test.seconds for test in tests)
    ):
        return set()
    return {number for number, test in enumerate(tests) if test.wide_seconds > _COSTLY_SETUP_SECONDS}

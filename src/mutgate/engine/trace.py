"""The trace's line for each mutant: its route, why no faster one was taken, the tests run and the time."""

from collections.abc import Sequence

from mutgate import log
from mutgate.engine.context import SuiteContext
from mutgate.engine.runs import Run
from mutgate.execution.requests import RunResult
from mutgate.mutants.model import Mutant
from mutgate.results.verdict import DETECTED, Judgement
from mutgate.worker.coverage_map import NO_TEST


class MutantTrace:
    __slots__ = ("_runs",)

    def __init__(self) -> None:
        self._runs: list[tuple[Run, RunResult, float]] = []

    def observe(self, run: Run, result: RunResult, share: float) -> None:
        if log.is_tracing():
            self._runs.append((run, result, share))

    def finish(
        self, context: SuiteContext, mutant: Mutant, judgement: Judgement, killer: int, causes: Sequence[str]
    ) -> None:
        if not log.is_tracing():
            return
        edited = [run.up_to(result.test) for run, result, _ in self._runs if run.mutant]
        seconds = sum(result.seconds * share for _, result, share in self._runs)
        needed = (
            [killer] * (killer != NO_TEST)
            if judgement.verdict in DETECTED
            else context.covering(mutant).tests
        )
        log.mutant_event(
            mutant.id,
            f"{mutant.path}:{mutant.line}",
            judgement.verdict,
            f"by the {judgement.route} route in {seconds:.2f} s"
            if judgement.route
            else "with no test to run",
            route=judgement.route,
            slower_because=list(causes),
            seconds=round(seconds, 4),
            least_seconds=round(context.coverage.seconds(needed), 4),
            whole_suite=any(run.tests is None for run in edited),
            tests=list(
                map(context.test_id, dict.fromkeys(test for run in edited for test in run.tests or ()))
            ),
            runs=[_describe(*each) for each in self._runs],
        )


def _describe(run: Run, result: RunResult, share: float) -> dict[str, object]:
    return {
        "route": run.route,
        "edited": bool(run.mutant),
        "tests": None if run.tests is None else len(run.up_to(result.test).tests or ()),
        "status": result.status.name.lower(),
        "seconds": round(result.seconds * share, 4),
    }

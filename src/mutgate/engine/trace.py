"""The trace's line for each mutant: its route, why no faster one was taken, the tests run and the time."""

from collections import defaultdict
from collections.abc import Sequence

from mutgate import log
from mutgate.engine.context import SuiteContext
from mutgate.engine.runs import Run
from mutgate.execution.requests import RunResult
from mutgate.mutants.model import Mutant
from mutgate.results.verdict import DETECTED, Judgement


class Trace:
    def __init__(self, context: SuiteContext) -> None:
        self._context = context
        self._runs: dict[str, list[tuple[Run, RunResult, float]]] = defaultdict(list)

    def observe(self, mutants: Sequence[Mutant], run: Run, result: RunResult, share: float) -> None:
        """A run's time is shared among the mutants that it is for."""
        for mutant in (run.mutants or mutants) if log.is_tracing() else ():
            self._runs[mutant.id].append((run, result, share / len(run.mutants or mutants)))

    def finish(self, mutant: Mutant, judgement: Judgement, killer: int | None) -> None:
        if not log.is_tracing():
            return
        runs, context = self._runs.pop(mutant.id, []), self._context
        edited = [run.up_to(result.test) for run, result, _ in runs if len(run.mutants) == 1]
        seconds = sum(result.seconds * share for _, result, share in runs)
        killers = [killer] if killer is not None else []
        needed = killers if judgement.verdict in DETECTED else context.covering(mutant).tests
        how = (
            f"by the {judgement.route} route in {seconds:.2f} s" if judgement.route else "with no test to run"
        )
        log.mutant_event(
            mutant.id,
            f"{mutant.path}:{mutant.line}",
            judgement.verdict,
            how,
            route=judgement.route,
            slower_because=[judgement.slower_because] if judgement.slower_because else [],
            seconds=round(seconds, 4),
            least_seconds=round(context.coverage.seconds(needed), 4),
            whole_suite=any(run.tests is None for run in edited),
            whole_suite_runs=round(sum(share for run, _, share in runs if run.tests is None), 4),
            tests=list(map(context.test_id, dict.fromkeys(n for run in edited for n in run.tests or ()))),
            runs=[_describe(*each) for each in runs],
        )


def _describe(run: Run, result: RunResult, share: float) -> dict[str, object]:
    return {
        "route": run.route,
        "edited": bool(run.mutants),
        "tests": None if run.tests is None else len(run.up_to(result.test).tests or ()),
        "status": result.status.name.lower(),
        "failed": "" if result.passed else result.detail,
        "seconds": round(result.seconds * share, 4),
    }

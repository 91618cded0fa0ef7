"""Turns the engine's runs into requests to a real worker."""

from collections.abc import Mapping
from dataclasses import replace

from mutgate import log
from mutgate.engine.runs import Run
from mutgate.execution.config import PoolConfig
from mutgate.execution.limits import QUICK
from mutgate.execution.pool import Worker, WorkerPool
from mutgate.execution.requests import Edit, Limits, RunRequest, RunResult, ServerTests
from mutgate.mutants.model import Mutant, Site, Source
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.protocol import FunctionEdit, PytestRequest

_SERVER_SECONDS_WORTH_A_LINE = 0.002


class WorkerExecutor:
    def __init__(
        self, pool: WorkerPool, worker: Worker, sources: Mapping[str, Source], limits: Limits
    ) -> None:
        self._pool, self._worker, self._sources, self._limits = pool, worker, sources, limits
        self._left_out: frozenset[int] | None = None

    def has_core(self) -> bool:
        return self._pool.has_core_for(self._worker)

    def run(self, run: Run, left_out: frozenset[int]) -> RunResult:
        if run.route is Route.SWAP and left_out is not self._left_out:
            self._worker.tell(ServerTests(left_out, self._limits))
            self._left_out = left_out
        result = self.run_once(run)
        if result.refused and self._learns_more(run):
            result = self.run_once(run)
        if (seconds := result.server_seconds) > _SERVER_SECONDS_WORTH_A_LINE:
            message = f"Worker {self._worker.number} got its {run.route} server ready in {seconds:.2f} s."
            fields = {"worker": self._worker.number, "route": run.route, "earlier_tests": run.start}
            log.detail("server", message, seconds=round(seconds, 4), **fields)
        return result

    def run_once(self, run: Run) -> RunResult:
        """Even if confinement refuses it something that the unedited tests may need."""
        return self._worker.run(self._request(run), alone=run.alone)

    def _learns_more(self, run: Run) -> bool:
        """Unedited, the same tests may need what was refused, such as a file named after this worker."""
        known = self._worker.accesses_known
        request = self._request(replace(run, mutants=(), quick=False, repeat=NO_TEST))
        self._worker.run(replace(request, limits=replace(request.limits, confined=False)), alone=run.alone)
        return len(self._pool.config.learnt) > known

    def _request(self, run: Run) -> RunRequest:
        edits, swap = [], None
        for path in {mutant.path for mutant in run.mutants}:
            source = self._sources[path]
            text = source.edited(*(each for each in run.mutants if each.path == path))
            edits.append(_edit(self._pool.config, source, text))
            if run.route is Route.SWAP:
                swap = _function_edit(run.mutants[0], source, text, edits[0].file)
        for_pytest = PytestRequest(
            run.tests,
            run.tolerate,
            run.most_failures,
            run.repeat,
            run.before,
            largest_file=self._limits.memory,
            swap=swap,
        )
        limits = replace(self._limits, time=QUICK) if run.quick else self._limits
        return RunRequest(run.route, for_pytest, limits, tuple(edits), start=run.start, fixtures=run.fixtures)


def _edit(config: PoolConfig, source: Source, text: str) -> Edit:
    # A change of case can leave a narrow encoding, and only inside a string, where an escape is as good.
    content = text.encode(source.encoding, errors="backslashreplace")
    return Edit(config.slots.prefix + source.path, content, config.slots.offset(source.path))


def _function_edit(mutant: Mutant, source: Source, text: str, file: int) -> FunctionEdit | None:
    """None for code outside any function, which only a test that reads the file can reach by this route."""
    if not (function := mutant.function) or mutant.site is Site.MODULE:
        return None
    starts = source.line_starts
    end = starts[function.last_line] if function.last_line < len(starts) else len(source.text)
    edited = text[starts[function.first_line - 1] : end + len(text) - len(source.text)]
    return FunctionEdit(file, function.name, function.first_line, edited, mutant.site is Site.DEFAULT)

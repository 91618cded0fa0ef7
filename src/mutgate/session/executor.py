"""Turns the engine's runs into requests to a real worker."""

from collections.abc import Mapping
from dataclasses import replace

from mutgate import log
from mutgate.engine.runs import Run
from mutgate.execution.config import PoolConfig
from mutgate.execution.limits import QUICK
from mutgate.execution.pool import Worker, WorkerPool
from mutgate.execution.requests import Edit, Limits, RunFirst, RunRequest, RunResult
from mutgate.mutants.model import Mutant, Site, Source
from mutgate.results.verdict import Route
from mutgate.worker.protocol import FunctionEdit, PytestRequest

_SERVER_SECONDS_WORTH_A_LINE = 0.002


class WorkerExecutor:
    def __init__(
        self, pool: WorkerPool, worker: Worker, sources: Mapping[str, Source], limits: Limits
    ) -> None:
        self._pool, self._worker, self._sources, self._limits = pool, worker, sources, limits
        self._earlier: tuple[int, ...] | None = None

    def has_core(self) -> bool:
        return self._pool.has_core_for(self._worker)

    def run(self, run: Run, earlier: tuple[int, ...]) -> RunResult:
        if run.route is Route.SWAP and earlier is not self._earlier and earlier != self._earlier:
            self._worker.tell(RunFirst(earlier, self._limits))
            self._earlier = earlier
        result = self._worker.run(self._request(run), alone=run.alone)
        if result.refused and self._learns_more(run):
            result = self._worker.run(self._request(run), alone=run.alone)
        if (seconds := result.server_seconds) > _SERVER_SECONDS_WORTH_A_LINE:
            message = f"Worker {self._worker.number} got its {run.route} server ready in {seconds:.2f} s."
            fields = {"worker": self._worker.number, "route": run.route, "earlier_tests": len(earlier)}
            log.detail("server", message, seconds=round(seconds, 4), **fields)
        return result

    def _learns_more(self, run: Run) -> bool:
        """Unedited, the same tests may need what was refused, such as a file named after this worker."""
        known = self._worker.accesses_known
        request = self._request(replace(run, mutant=None, quick=False, repeat=False, reuse=False))
        self._worker.run(replace(request, limits=replace(request.limits, confined=False)), alone=run.alone)
        return len(self._pool.config.learnt) > known

    def _request(self, run: Run) -> RunRequest:
        edit = swap = None
        if mutant := run.mutant:
            source = self._sources[mutant.path]
            text = source.edited(mutant)
            edit = _edit(self._pool.config, source, text)
            swap = _function_edit(mutant, source, text, edit.file) if run.route is Route.SWAP else None
        elif run.unprobed:
            edit = _edit(self._pool.config, self._sources[run.unprobed], self._sources[run.unprobed].text)
        for_pytest = PytestRequest(
            tests=run.tests,
            tolerate=run.tolerate,
            repeat=run.repeat,
            reuse=run.reuse,
            compare_state=run.compare_state,
            largest_file=self._limits.memory,
            swap=swap,
        )
        return RunRequest(
            run.route, for_pytest, replace(self._limits, time=QUICK) if run.quick else self._limits, edit
        )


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

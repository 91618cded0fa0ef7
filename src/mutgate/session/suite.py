"""Measures one suite's mutants on a pool of workers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from mutgate.cache.verdicts import VerdictCache
from mutgate.engine.context import SuiteContext
from mutgate.engine.job import Job
from mutgate.engine.readers import Readers
from mutgate.engine.runner import SuiteRunner, Workers
from mutgate.execution.limits import mutant_limits
from mutgate.execution.pool import WorkerPool
from mutgate.mutants.model import Mutant, Source
from mutgate.project.config import Runner
from mutgate.results.coverage import CoverageRun
from mutgate.session.coverage_run import UNEDITED_RUN, EndOtherWork, run_with_coverage, tell_workers
from mutgate.session.device_check import require_usable_devices
from mutgate.session.executor import WorkerExecutor
from mutgate.session.gpu_only import name_gpu_only_code
from mutgate.wording import counted
from mutgate.workspace.syntax import parse

_SKIPS_NAMED = 3


def measure_suite(
    job: Job,
    pool: WorkerPool,
    runner: Runner,
    mutants: Callable[[], Sequence[Mutant]],
    *,
    end_other_work: EndOtherWork,
    coverage: CoverageRun | None,
) -> CoverageRun:
    """`mutants` waits until they are made, which goes on during the coverage run unless that is given."""
    if coverage:
        tell_workers(pool, coverage)
    else:
        with job.phase(UNEDITED_RUN):
            coverage = run_with_coverage(pool, for_forks=runner is Runner.FORK, end_other_work=end_other_work)
    if end_other_work and coverage.may_share:
        end_other_work()
    if pool.config.devices[1:]:
        with job.phase("checking the other devices"):
            require_usable_devices(pool, coverage)
    job.notes += _skipped_tests(coverage)
    if runner is Runner.MUTMUT:
        from mutgate.session.mutmut_runner import run_stock

        run_stock(job, pool, coverage, mutants())
        return coverage
    context, workers = prepare_engine(pool, coverage, job.sources, only_plain=runner is Runner.PLAIN)
    SuiteRunner(job, context, VerdictCache(job.cache, coverage, pool.config.slots), workers).run(mutants())
    job.cache.forget_unfinished_run()
    if coverage.selected.gpu_tests and not pool.config.devices:
        snapshot, python = pool.config.scratch.snapshot, pool.config.interpreter.path
        name_gpu_only_code(job, mutants(), coverage.selected.gpu_tests, snapshot, partial(parse, python))
    return coverage


def prepare_engine(
    pool: WorkerPool, coverage: CoverageRun, sources: Mapping[str, Source], *, only_plain: bool = False
) -> tuple[SuiteContext, Workers]:
    config = pool.config
    snapshot = config.scratch.snapshot
    context = SuiteContext(
        coverage,
        config.slots,
        Readers(coverage, config.slots, snapshot.read, partial(parse, config.interpreter.path)),
        sources,
        workers=config.jobs,
        only_plain=only_plain,
        has_devices=bool(config.devices),
        shares_devices=config.jobs > len(config.devices) > 0,
    )
    limits = mutant_limits(snapshot.project.config, coverage.peak_memory, config.jobs)
    spares = pool.spares if config.jobs > 1 and not config.devices else []
    executors, spare_executors = (
        [WorkerExecutor(pool, worker, sources, limits) for worker in workers]
        for workers in (pool.workers, spares)
    )
    return context, Workers(executors, spare_executors, pool.in_parallel)


def _skipped_tests(coverage: CoverageRun) -> list[str]:
    if not coverage.skips:
        return []
    first_by_reason = {skip.reason: skip.name for skip in reversed(coverage.skips)}
    reasons = Counter(skip.reason for skip in coverage.skips).most_common(_SKIPS_NAMED)
    examples = ", ".join(f"{first_by_reason[reason]} ({reason})" for reason, _ in reasons)
    count = counted(len(coverage.skips), "test was", "tests were")
    return [f"{count} skipped, and so caught nothing, such as {examples}."]

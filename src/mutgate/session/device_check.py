"""The coverage run proves one device. On another that does not work, tests would skip and mutants survive."""

from mutgate.errors import CannotCheck
from mutgate.execution.limits import unedited_limits
from mutgate.execution.pool import WorkerPool
from mutgate.execution.requests import RunRequest
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import Route
from mutgate.worker.protocol import PytestRequest

_SECONDS_OF_TESTS = 10


def require_usable_devices(pool: WorkerPool, coverage: CoverageRun) -> None:
    """Runs the quickest GPU tests on each other device. With none marked, any test may be one."""
    marked, tests = set(coverage.selected.gpu_tests), coverage.tests
    passed = [n for n, test in enumerate(tests) if not test.skipped and n not in coverage.flaky]
    quickest = sorted((n for n in passed if tests[n].id in marked), key=lambda n: tests[n].seconds)
    sample = tuple(sorted(coverage.affordable(quickest, _SECONDS_OF_TESTS, at_least=1))) or None
    skipped_anyway = {skip.name for skip in coverage.skips}

    def trouble(worker: int, chosen: tuple[int, ...] | None) -> str | None:
        request = PytestRequest(tests=chosen, tolerate=tuple(coverage.flaky))
        result = pool.workers[worker].run(RunRequest(Route.PLAIN, request, unedited_limits()))
        skip = next((each for each in result.report.skipped if each.name not in skipped_anyway), None)
        if skip:
            return f"{skip.name} skips ({skip.reason})"
        return None if result.passed else f"{result.detail} fails"

    for worker, device in list(enumerate(pool.config.devices))[1 : pool.config.jobs]:
        # A test of the sample may need the others, so only the whole selection can blame the device.
        if (not sample or trouble(worker, sample)) and (what := trouble(worker, None)):
            cause = f"On the device {device}, with no edit, {what}. It passes on {pool.config.devices[0]}."
            raise CannotCheck(cause, "Leave that device out of CUDA_VISIBLE_DEVICES.")

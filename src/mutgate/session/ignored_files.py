"""Finds a test that skips or fails in the worktree only for want of a file that git ignores."""

import json
import posixpath
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from mutgate.errors import CannotCheck
from mutgate.execution.limits import unedited_limits
from mutgate.execution.pool import WorkerPool
from mutgate.execution.requests import RunRequest, RunResult
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.protocol import PytestRequest, Recording, Skip
from mutgate.workspace.untracked import left_behind


def require_no_skip_for_ignored_files(pool: WorkerPool, recording: Recording, skips: Sequence[Skip]) -> None:
    numbers = {test.id: number for number, test in enumerate(recording.tests)}
    skips = [replace(skip, test=numbers.get(skip.name, NO_TEST)) for skip in skips]
    snapshot = pool.config.scratch.snapshot
    paths = left_behind(snapshot.repository, snapshot.files) if skips else []
    tests = tuple(sorted({skip.test for skip in skips} - {NO_TEST}))

    @cache
    def skipped_with(count: int) -> Counter[int | str] | None:
        """Given the first `count` paths. None if the run says nothing of that."""
        report = _run_with(pool, tests, paths[:count]).report
        is_whole = report.exit_code is not None and all(each.test != NO_TEST for each in report.failed)
        return _counted(report.skipped) if is_whole else None

    def freed(count: int, usual: Counter[int | str]) -> Counter[int | str]:
        found = skipped_with(count)
        return Counter() if found is None else usual - found

    if not paths or not freed(len(paths), _counted(skips)):
        return
    # A test may also skip because of an earlier test, which this run leaves out.
    usual = (skipped_with(0) or Counter()) & _counted(skips)
    if not freed(len(paths), usual):
        return
    needed = bisect_left(range(len(paths)), True, key=lambda index: bool(freed(index + 1, usual)))
    skip = next(each for each in skips if _counted([each]) & freed(needed + 1, usual))
    raise _wanting(pool, f"{skip.name} skips", paths[needed])


def require_no_failure_for_ignored_files(pool: WorkerPool, recording: Recording, test: int) -> None:
    """`test` fails by itself in the worktree."""
    snapshot = pool.config.scratch.snapshot
    paths = left_behind(snapshot.repository, snapshot.files)

    @cache
    def passes_up_to(index: int) -> bool:
        return _run_with(pool, (test,), paths[: index + 1]).passed

    if paths and passes_up_to(len(paths) - 1):
        needed = bisect_left(range(len(paths)), True, key=passes_up_to)
        raise _wanting(pool, f"{recording.tests[test].id} fails", paths[needed])


def _run_with(pool: WorkerPool, tests: tuple[int, ...], paths: Sequence[str]) -> RunResult:
    """The ignored files are linked, and the tests cannot write through the links."""
    links = tuple((path, pool.config.scratch.snapshot.repository.top / path) for path in paths)
    limits = replace(unedited_limits(), confined=True)
    return pool.workers[0].run(
        RunRequest(Route.PLAIN, PytestRequest(tests, most_failures=None), limits, links=links)
    )


def _wanting(pool: WorkerPool, what: str, path: str) -> CannotCheck:
    name = posixpath.relpath(path, pool.config.scratch.snapshot.prefix or ".")
    return CannotCheck(
        f"{what} in the worktree for want of {name}, which git ignores.",
        f"Set copy = [{json.dumps(name)}] under [tool.mutgate] in pyproject.toml, and have CI make it too."
        " Or deselect the test under tests there.",
    )


def _counted(skips: Sequence[Skip]) -> Counter[int | str]:
    return Counter(skip.name if skip.test == NO_TEST else skip.test for skip in skips)

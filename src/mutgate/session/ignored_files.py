"""Finds a test that skips in the worktree only for want of a file that git ignores."""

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
from mutgate.execution.requests import RunRequest
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.protocol import PytestRequest, Recording, Skip
from mutgate.workspace.untracked import left_behind


def require_no_skip_for_ignored_files(pool: WorkerPool, recording: Recording, skips: Sequence[Skip]) -> None:
    """Runs the skipped tests again, with links to the ignored files. They cannot write through those."""
    numbers = {test.id: number for number, test in enumerate(recording.tests)}
    skips = [replace(skip, test=numbers.get(skip.name, NO_TEST)) for skip in skips]
    snapshot = pool.config.scratch.snapshot
    paths = left_behind(snapshot.repository, snapshot.files) if skips else []
    tests = tuple(sorted({skip.test for skip in skips} - {NO_TEST}))
    limits = replace(unedited_limits(), confined=True)

    @cache
    def skipped_with(count: int) -> Counter[int | str] | None:
        """Given the first `count` paths. None if the run says nothing of that."""
        links = tuple((path, snapshot.repository.top / path) for path in paths[:count])
        request = RunRequest(Route.PLAIN, PytestRequest(tests, most_failures=None), limits, links=links)
        report = pool.workers[0].run(request).report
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
    name = posixpath.relpath(paths[needed], snapshot.prefix or ".")
    raise CannotCheck(
        f"{skip.name} skips in the worktree for want of {name}, which git ignores.",
        f"Set copy = [{json.dumps(name)}] under [tool.mutgate], or deselect the test under tests there.",
    )


def _counted(skips: Sequence[Skip]) -> Counter[int | str]:
    return Counter(skip.name if skip.test == NO_TEST else skip.test for skip in skips)

"""The pytest plugin that follows one run: which test is running, and which have failed."""

from __future__ import annotations

import contextlib
import os
from _io import FileIO  # `open` may be a mock
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from .. import current
from ..coverage_map import NO_TEST
from ..probing import loader
from ..protocol import (
    Failure,
    Origin,
    PytestRequest,
    Report,
    Skip,
    SuiteSettings,
    decode,
    encode,
    skip_reason,
    speaks_of_memory,
)
from ..pytest_internals import shorten_failures
from .failures import origin_of
from .keys import Keys
from .seeding import RandomSeeder


def read_settings() -> SuiteSettings:
    return decode(Path(current.home, "suite.json").read_bytes(), SuiteSettings)


class RunTracker:
    def __init__(self, request: PytestRequest) -> None:
        self.seeder = RandomSeeder(SuiteSettings((), None, False))
        self.collected = Keys()
        self._origin, self._may_lack_memory = Origin(), False
        self.begin(request)

    def learn(self, settings: SuiteSettings) -> None:
        self.keys = settings.keys
        self._number_of = {key: number for number, key in enumerate(self.keys)}
        self.seeder.learn(settings)

    def begin(self, request: PytestRequest, report: Report | None = None) -> Report:
        self.request, self._pid = request, os.getpid()
        self.report = report or Report()
        self.killer: pytest.Item | None = None  # its failure ends the run
        self.running = NO_TEST
        self._rerun: list[pytest.TestReport] | None = None
        return self.report

    def save(self) -> None:
        """Appends a line, so that what is known outlasts a later hang or crash."""
        if os.getpid() == self._pid:  # not in a test's own fork
            with FileIO(os.path.join(current.home, "report"), "a") as file:
                file.write(encode(self.report))

    def finish(self, exit_code: int) -> None:
        self.report.exit_code = exit_code
        self.save()

    def is_test_function(self, key: str) -> bool:
        return f"{key}#0" in self._number_of

    def items(self, tests: Sequence[int]) -> Iterator[pytest.Item]:
        """An edit that runs at collection can remove cases from a test function, or add more after them."""
        for key in (self.keys[number] for number in tests):
            function, _, case = key.rpartition("#")
            for later in range(int(case), self.collected.cases[function]):
                if later > int(case) and f"{function}#{later}" in self._number_of:
                    break
                if (item := self.collected.items[f"{function}#{later}"]) in self._selected:
                    yield item

    @contextlib.contextmanager
    def unreported(self) -> Iterator[list[pytest.TestReport]]:
        """Meanwhile, pytest's reports go to this list and not into the run's report."""
        self._rerun = []
        yield self._rerun
        self._rerun = None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if not self.request.explain:
            shorten_failures(collector)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.report.failed.append(Failure(NO_TEST, report.nodeid or "collection"))
        elif report.skipped:
            self.report.skipped.append(Skip(NO_TEST, report.nodeid, skip_reason(report)))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._selected = set(session.items)
        self.collected.add_replacements(session.items)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.collected.add(item)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        """A wrapper, since a plugin that runs the test in its own way keeps plain hooks from being called."""
        self._item, self.running = item, self._number_of.get(self.collected.of.get(item, ""), NO_TEST)
        current.coverage_map.begin(self.running)
        if not self.request.explain:
            shorten_failures(item)
        self.seeder.before(self.running)
        yield

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        self._may_lack_memory = call.excinfo is not None and speaks_of_memory(call.excinfo.value)
        self._origin = origin_of(call, _is_measured)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Subtests fail through this hook alone, so it is the only judge."""
        if self._rerun is not None:
            self._rerun.append(report)
            self.report.has_tolerated |= is_failure(report)  # pytest still counts it in its exit code
        elif not is_failure(report):
            if report.skipped and not hasattr(report, "wasxfail") and not hasattr(report, "context"):
                self.report.skipped.append(Skip(self.running, report.nodeid, skip_reason(report)))
        elif self.running in self.request.tolerate:
            self.report.has_tolerated = True
        elif not any((each.test, each.name) == (self.running, report.nodeid) for each in self.report.failed):
            self.report.failed.append(
                Failure(self.running, report.nodeid, self._origin, self._may_lack_memory)
            )
            if self.request.most_failures:
                self.killer = self._item if len(self.report.failed) >= self.request.most_failures else None
                self.save()


def _is_measured(path: str) -> bool:
    return bool((file := loader.find(path)) and file.is_source)


def is_failure(report: pytest.TestReport) -> bool:
    return report.failed and not hasattr(report, "wasxfail")

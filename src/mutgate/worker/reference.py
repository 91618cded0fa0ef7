"""All that is added to `python -m pytest` when it is the reference: seeds, the lane, and an outcome to read.

pytest collects, orders and runs the tests as it always does, and its exit code is the verdict. No probe,
fork or swap is involved, so a fault in one of those shows as a disagreement.
"""

from __future__ import annotations

import os
from _io import FileIO  # `open` may be a mock
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import current
from .coverage_map import NO_TEST
from .own_errors import OwnErrors
from .protocol import (
    Failure,
    PytestRequest,
    Report,
    Skip,
    SuiteSettings,
    decode,
    encode,
    skip_reason,
    speaks_of_memory,
)
from .running.determinism import DeterminismPlugin
from .running.keys import Keys
from .running.seeding import RandomSeeder


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """This is the first hook that a plugin gets."""
    settings = decode(Path(current.home, "suite.json").read_bytes(), SuiteSettings)
    request = decode(Path(current.home, "request.json").read_bytes(), PytestRequest)
    pluginmanager.register(DeterminismPlugin(settings.gpu_marker, settings.leave_out_gpu))
    pluginmanager.register(Outcome(settings, request))
    pluginmanager.register(OwnErrors())


class Outcome:
    def __init__(self, settings: SuiteSettings, request: PytestRequest) -> None:
        self._request, self._report, self._process = request, Report(), os.getpid()
        self._numbers = {key: number for number, key in enumerate(settings.keys)}
        self._keys, self._seeder = Keys(), RandomSeeder(settings)
        self._running, self._may_lack_memory = NO_TEST, False

    def _save(self) -> None:
        if os.getpid() == self._process:  # not in a test's own fork
            with FileIO(os.path.join(current.home, "report"), "a") as file:
                file.write(encode(self._report))

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> None:
        early_config.add_cleanup(self._note_end)

    def _note_end(self) -> None:
        """So that a test which ends the process with status 0 does not pass for a whole run."""
        current.coverage_map.begin(NO_TEST)
        self._report.exit_code = 0
        self._save()

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._keys.add(item)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._keys.add_replacements(session.items)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._report.failed.append(Failure(NO_TEST, report.nodeid or "collection"))
        elif report.skipped:
            self._report.skipped.append(Skip(NO_TEST, report.nodeid, skip_reason(report)))

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._running = self._numbers.get(self._keys.of.get(item, ""), NO_TEST)
        current.coverage_map.begin(self._running)
        self._seeder.before(self._running)
        yield

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        self._may_lack_memory = call.excinfo is not None and speaks_of_memory(call.excinfo.value)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        failure, is_xfail = (
            Failure(self._running, report.nodeid, may_lack_memory=self._may_lack_memory),
            hasattr(report, "wasxfail"),
        )
        if report.skipped and not is_xfail and not hasattr(report, "context"):
            self._report.skipped.append(Skip(self._running, report.nodeid, skip_reason(report)))
        elif report.failed and not is_xfail and self._running in self._request.tolerate:
            self._report.has_tolerated = True
        elif (
            report.failed and not is_xfail and failure.name not in (each.name for each in self._report.failed)
        ):
            self._report.failed.append(failure)
            if len(self._report.failed) == self._request.most_failures:
                self._session.shouldfail = "stopping after the failures that were asked for"
            self._save()

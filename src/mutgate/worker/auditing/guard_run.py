"""`python -m mutgate_worker.auditing.guard_run REPORT ARGUMENT...` reports how each test ended."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import pytest

from ..own_errors import OwnErrors, run_reporting
from ..probing.loader import loaded_libraries
from ..protocol import encode, skip_reason
from ..running.determinism import DeterminismPlugin
from .messages import Outcomes

XFAIL = "marked xfail"


class OutcomeRecorder:
    """Ids are from the folder that pytest was started in, which need not be its rootdir."""

    def __init__(self) -> None:
        self.root = os.getcwd()
        self.passed: list[str] = []
        self.failed: list[str] = []
        self.uncollected: list[str] = []
        self.skipped: dict[str, str] = {}
        self.named: list[str] = []
        self._files: dict[str, str] = {}

    def relative(self, path: object) -> str:
        return Path(os.path.relpath(os.path.join(self.root, str(path)), self.root)).as_posix()

    def test_id(self, nodeid: str) -> str:
        file, colons, rest = nodeid.partition("::")
        return self._files.get(file, file) + colons + rest

    def pytest_collection(self, session: pytest.Session) -> None:
        option = session.config.option
        for argument in () if option.pyargs else option.file_or_dir:
            file, colons, rest = argument.partition("::")
            self.named.append(self.relative(file) + colons + rest)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._files[collector.nodeid] = self.relative(collector.path)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.uncollected.append(self.test_id(report.nodeid))
        elif report.skipped:
            self.skipped[self.test_id(report.nodeid)] = skip_reason(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = self.test_id(report.nodeid)
        if hasattr(report, "wasxfail"):
            self.skipped[test] = XFAIL
        elif report.failed:
            self.failed.append(test)
        elif report.skipped:
            self.skipped[test] = skip_reason(report)
        elif report.when == "call":
            self.passed.append(test)

    def outcomes(self) -> Outcomes:
        return Outcomes(
            self.passed, self.failed, self.uncollected, self.skipped, self.named, loaded_libraries()
        )


def run_deterministically(arguments: Sequence[str], determinism: DeterminismPlugin, *plugins: object) -> int:
    sys.argv = [pytest.__file__.replace("__init__", "__main__"), *arguments, "--color=no", "--tb=short"]
    return int(pytest.main(sys.argv[1:], plugins=[determinism, OwnErrors(), *plugins]))


def main(destination: Path) -> None:
    recorder = OutcomeRecorder()
    code = run_deterministically(sys.argv[2:], DeterminismPlugin(None, False), recorder)
    destination.write_bytes(encode(recorder.outcomes()))
    sys.exit(code)


if __name__ == "__main__":
    run_reporting(lambda: main(Path(sys.argv[1]).absolute()))

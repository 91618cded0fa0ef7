"""`python -m mutgate_worker.checking REPORT ARGUMENT...` runs pytest and reports how each test ended."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from .loader import is_in_worktree, module_file
from .taming import Taming


class Endings:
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
            self.skipped[self.test_id(report.nodeid)] = _reason(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = self.test_id(report.nodeid)
        if hasattr(report, "wasxfail"):
            self.skipped[test] = "marked xfail"
        elif report.failed:
            self.failed.append(test)
        elif report.skipped:
            self.skipped[test] = _reason(report)
        elif report.when == "call":
            self.passed.append(test)

    def findings(self) -> dict[str, Any]:
        files = {name: module_file(module) for name, module in list(sys.modules.items())}
        return {
            **{name: getattr(self, name) for name in ("passed", "failed", "uncollected", "skipped", "named")},
            "libraries": {name: file for name, file in files.items() if file and not is_in_worktree(file)},
        }


def _reason(report: pytest.CollectReport | pytest.TestReport) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
    return reason.removeprefix("Skipped: ")


def run_tamed(arguments: Sequence[str], taming: Taming, *plugins: object) -> int:
    sys.argv = [pytest.__file__.replace("__init__", "__main__"), *arguments, "--color=no", "--tb=short"]
    return int(pytest.main(sys.argv[1:], plugins=[taming, *plugins]))


if __name__ == "__main__":
    destination, endings = Path(sys.argv[1]).absolute(), Endings()
    code = run_tamed(sys.argv[2:], Taming(None, False), endings)
    destination.write_text(json.dumps(endings.findings()), encoding="ascii")
    sys.exit(code)

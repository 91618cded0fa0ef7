"""The pytest plugin that runs one trial: the ordered tests, up to the first failure."""

from __future__ import annotations

import contextlib
import json
import os
from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from . import boot
from .board import NO_TEST

_HookWrapper = Generator[None, Any, None]


@dataclass
class Order:
    """What the supervisor asks for. Tests are numbered as in the survey."""

    tests: list[int] | None = None  # None: all, in pytest's order
    tolerate: list[int] = field(default_factory=list)  # their failures do not end the trial
    keep_going: bool = False
    repeat: bool = False  # run a failed test once more, if it ran first or in the whole selection
    record: bool = False
    explain: bool = False
    compare_state: bool = False
    largest_file: int | None = None
    swap: dict[str, Any] | None = None
    preload: list[str] | None = None


def read_suite() -> dict[str, Any]:
    suite: dict[str, Any] = json.loads(Path(boot.home, "suite.json").read_bytes())
    return suite


class Trial:
    def __init__(self, order: Order, keys: list[str]) -> None:
        self.order = order
        self.key_of: dict[pytest.Item, str] = {}
        self.report: dict[str, Any] = {"failed": [], "tolerated": [], "skipped": [], "passed": 0}
        self._namesakes: Counter[str] = Counter()
        self._running: pytest.Item | None = None
        self._killer: pytest.Item | None = None
        self._repeating = False
        self._pid = os.getpid()
        self.learn(keys)

    def learn(self, keys: list[str]) -> None:
        self._keys = keys
        number_of = {key: number for number, key in enumerate(keys)}
        self._number_of = number_of
        self._item_at = {number_of[key]: item for item, key in self.key_of.items() if key in number_of}

    def begin(self, order: Order) -> None:
        self.order, self._pid = order, os.getpid()

    def save(self, **facts: Any) -> None:
        """Appends a line, so that what is known outlasts a later hang or crash."""
        self.report.update(facts)
        if os.getpid() == self._pid:  # not in a test's own fork
            from _io import FileIO

            with FileIO(os.path.join(boot.home, "report"), "a") as file:
                file.write(json.JSONEncoder().encode(self.report).encode() + b"\n")

    def _wanted_files(self) -> set[str]:
        return {self._keys[number].partition("::")[0] for number in self.order.tests or ()}

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """A trial of some tests imports only their files."""
        if self.order.tests is not None and isinstance(collector, pytest.File):
            is_package = collector.path.name == "__init__.py"
            if not is_package and collector.nodeid not in self._wanted_files():
                return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.report["failed"].append([NO_TEST, report.nodeid or "collection"])

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        # Parameter ids can differ in each process; positions do not.
        path, _, name = item.nodeid.partition("::")
        plain = f"{path}::{name.partition('[')[0]}"
        key = self.key_of[item] = f"{plain}#{self._namesakes[plain]}"
        self._namesakes[plain] += 1
        if key in self._number_of:
            self._item_at[self._number_of[key]] = item
        if not self.order.explain:
            # Formatting a traceback costs more than most tests do.
            item._repr_failure_py = _brief  # type: ignore[method-assign,assignment]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> _HookWrapper:
        self._session = session
        if self.order.tests is not None:
            session.items = [self._item_at[number] for number in self.order.tests if number in self._item_at]
        yield
        if (
            self._killer
            and self.order.repeat
            and (self.order.tests is None or self._killer is session.items[0])
        ):
            self._repeating = True
            self.report["failed_again"] = False
            try:
                session.config.hook.pytest_runtest_protocol(item=self._killer, nextitem=None)
            except Exception:
                self.report["failed_again"] = True
        if self._killer:
            with contextlib.suppress(Exception):
                session._setupstate.teardown_exact(None)
        boot.board.begin(NO_TEST)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        self._running = item
        boot.board.begin(self._number())

    def _number(self) -> int:
        return self._number_of.get(self.key_of.get(self._running, ""), NO_TEST)  # type: ignore[arg-type]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Subtests fail through this hook alone, so it is the only judge."""
        if not report.failed or hasattr(report, "wasxfail"):
            if report.skipped and not hasattr(report, "wasxfail") and not hasattr(report, "context"):
                self.report["skipped"].append(self._number())
            self.report["passed"] += report.passed and report.when == "call"
        elif self._repeating:
            self.report["failed_again"] = True
        elif self._number() in self.order.tolerate:
            self.report["tolerated"].append(self._number())
        elif (failure := [self._number(), report.nodeid]) not in self.report["failed"]:
            self.report["failed"].append(failure)
            if not self.order.keep_going:
                self._killer = self._running
                self._session.shouldfail = "stopping at the first failure"
                self.save()


def _brief(excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> str:
    return excinfo.typename

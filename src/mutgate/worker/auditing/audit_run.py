"""`python -m mutgate_worker.auditing.audit_run REQUEST` notes what each test checks and mocks."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Generator, Sequence
from functools import cached_property, wraps
from importlib.machinery import SourceFileLoader
from os.path import normpath
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any
from unittest import mock

import pytest

from ..own_errors import run_reporting
from ..protocol import (
    AuditedFunction,
    AuditedSession,
    AuditedTest,
    AuditReport,
    AuditRequest,
    decode,
    encode,
    skip_reason,
)
from ..pytest_internals import last_replaced
from ..running.determinism import DeterminismPlugin
from .assertion_marks import CHECKED, Marks
from .guard_run import OutcomeRecorder, run_deterministically

_HookWrapper = Generator[None, Any, None]


class Audit(OutcomeRecorder):
    def __init__(self, request: AuditRequest) -> None:
        super().__init__()
        self._marks = Marks(request.checks)
        self._files_to_mark = {str(Path(self.root, path)): path for path in request.files}
        self._product = frozenset(request.product)
        self._items: list[pytest.Item] = []
        self._checked: set[str] = set()
        self._skipped_subtests: dict[str, list[str]] = defaultdict(list)
        self._running = ""
        self._mocked: dict[tuple[str, int], str] = {}  # the first test to do so
        self._own_markers: list[str] = []
        self._session: AuditedSession | None = None
        self._mark_imports()
        self._watch_mocks()

    def _mark_imports(self) -> None:
        get_code = SourceFileLoader.get_code

        def marked_code(loader: SourceFileLoader, name: str) -> Any:
            path = self._files_to_mark.get(normpath(loader.path))
            if path is None:
                return get_code(loader, name)
            is_test_code = path not in self._product or "testing" in path
            return self._marks.compile(loader.get_data(loader.path), loader.path, is_test_code)

        SourceFileLoader.get_code = marked_code  # type: ignore[method-assign,assignment]

    def _watch_mocks(self) -> None:
        patcher: Any = mock._patch
        enter, set_attribute = patcher.__enter__, pytest.MonkeyPatch.setattr

        @wraps(enter)
        def watched_enter(patch: Any) -> Any:
            entered = enter(patch)
            self._note_mocked(patch.temp_original)
            return entered

        @wraps(set_attribute)
        def watched_setattr(patch: pytest.MonkeyPatch, *arguments: Any, **keywords: Any) -> None:
            set_attribute(patch, *arguments, **keywords)
            self._note_mocked(last_replaced(patch))

        patcher.__enter__ = watched_enter
        pytest.MonkeyPatch.setattr = watched_setattr  # type: ignore[method-assign,assignment]

    def _note_mocked(self, original: Any) -> None:
        if type(original) in (property, cached_property):
            original = original.fget if type(original) is property else original.func
        with contextlib.suppress(Exception):  # it may be any object at all
            function = inspect.unwrap(original.__func__ if type(original) is MethodType else original)
            if type(function) is FunctionType:
                code = function.__code__
                self._mocked.setdefault((code.co_filename, code.co_firstlineno), self._running)

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> None:
        """Plugins register markers too, which the project need not use."""
        self._own_markers = list(early_config.getini("markers"))
        add_line = early_config.addinivalue_line

        def watched(name: str, line: str) -> None:
            if name == "markers" and sys._getframe(1).f_code.co_filename in self._files_to_mark:
                self._own_markers.append(line)
            add_line(name, line)

        early_config.addinivalue_line = watched  # type: ignore[method-assign]

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items.append(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> _HookWrapper:
        self._marks.slots[CHECKED], self._running = 0, self.test_id(item.nodeid)
        yield
        if self._marks.slots[CHECKED]:
            self._checked.add(item.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        super().pytest_runtest_logreport(report)
        if report.skipped and hasattr(report, "context"):
            self._skipped_subtests[report.nodeid].append(skip_reason(report))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = session.config
        self._session = AuditedSession(
            tests=[self._case(item) for item in self._items],
            registered=_marker_names(config.getini("markers")),
            own_markers=_marker_names(self._own_markers),
            settings_file=self.relative(config.inipath) if config.inipath else None,
            naming=[config.getini(f"python_{kind}") for kind in ("files", "classes", "functions")],
        )

    def _case(self, item: pytest.Item) -> AuditedTest:
        path, line, _ = item.reportinfo()
        strict = _is_strict_by_default(item.config)
        xfails = (mark.kwargs for mark in item.iter_markers("xfail"))
        return AuditedTest(
            id=self.test_id(item.nodeid),
            path=self.relative(path),
            line=max(line or 0, 0) + 1,
            is_function=isinstance(item, pytest.Function),
            checked=item.nodeid in self._checked,
            markers=sorted({mark.name for mark in item.iter_markers()}),
            has_own_marks=bool(getattr(getattr(item, "callspec", None), "marks", ())),
            has_lax_xfail=any(each.get("run", True) and not each.get("strict", strict) for each in xfails),
            skipped_subtests=self._skipped_subtests[item.nodeid],
        )

    def report(self, gpu_tests: Sequence[str]) -> AuditReport:
        slots = self._marks.slots
        functions = [
            AuditedFunction(
                path=self.relative(path),
                name=function.name,
                first_line=function.first_line,
                line=function.line,
                last_line=function.last_line,
                ran=bool(slots[function.slot]),
                mocked_by=self._mocked.get((path, function.first_line)),
                unrun=[(line, text) for line, text, slot in function.assertions if not slots[slot]],
            )
            for path, listed in self._marks.functions.items()
            for function in listed
        ]
        return AuditReport(self.outcomes(), self._session, functions, gpu_tests)


def _marker_names(lines: list[str]) -> list[str]:
    return sorted({re.split(r"[:(]", line)[0].strip() for line in lines} - {""})


def _is_strict_by_default(config: pytest.Config) -> bool:
    """pytest 9 added the first and the last of these."""
    for name in ("strict_xfail", "xfail_strict", "strict"):
        with contextlib.suppress(ValueError):
            if (value := config.getini(name)) is not None:
                return bool(value)
    return False


def main(exchange: Path) -> None:
    request = decode(exchange.read_bytes(), AuditRequest)
    exchange.unlink()
    audit, determinism = Audit(request), DeterminismPlugin(request.gpu_marker, True)
    # pytest's rewriting of assertions would load test modules past our loader.
    code = run_deterministically(
        [*request.arguments, "--assert=plain", "--maxfail=0", "-q"], determinism, audit
    )
    exchange.write_bytes(encode(audit.report(determinism.selected.gpu_tests)))
    sys.exit(code)


if __name__ == "__main__":
    run_reporting(lambda: main(Path(sys.argv[1]).absolute()))

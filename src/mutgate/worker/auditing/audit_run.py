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
from ..protocol import decode, encode, skip_reason
from ..pytest_internals import is_autouse, last_replaced
from ..running.determinism import DeterminismPlugin
from ..running.failures import origin_of
from ..running.keys import function_key
from ..running.narrowing import Narrowing
from .assertion_marks import CALLED_MOCK, CALLED_STAND_IN, CHECKED, CHECKED_IN_VAIN, RAN_PRODUCT, Marks
from .guard_run import XFAIL, OutcomeRecorder, run_deterministically
from .messages import AuditedFunction, AuditedSession, AuditedTest, AuditReport, AuditRequest

_HookWrapper = Generator[None, Any, None]
_OF_A_TEST = slice(CALLED_STAND_IN + 1)  # the slots


class Audit(OutcomeRecorder):
    def __init__(self, request: AuditRequest) -> None:
        super().__init__()
        self._marks = Marks(request.checks)
        self._files_to_mark = {str(Path(self.root, path)): path for path in request.files}
        self._product = frozenset(request.product)
        self._items: list[pytest.Item] = []
        self._written_at = request.written_at
        self._done: dict[str, bytes] = {}  # each test's slots
        self._caught_a_fault: set[str] = set()
        self._before_teardown: dict[object, bytes] = {}  # of each autouse fixture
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
            self._note_mocked(patch.temp_original, entered)
            return entered

        @wraps(set_attribute)
        def watched_setattr(patch: pytest.MonkeyPatch, *arguments: Any, **keywords: Any) -> None:
            set_attribute(patch, *arguments, **keywords)
            self._note_mocked(last_replaced(patch), keywords.get("value", arguments[-1]))

        patcher.__enter__ = watched_enter
        pytest.MonkeyPatch.setattr = watched_setattr  # type: ignore[method-assign,assignment]

    def _note_mocked(self, original: Any, stand_in: object) -> None:
        if type(original) in (property, cached_property):
            original = original.fget if type(original) is property else original.func
        with contextlib.suppress(Exception):  # it may be any object at all
            function = inspect.unwrap(original.__func__ if type(original) is MethodType else original)
            if type(function) is FunctionType:
                code = function.__code__
                self._mocked.setdefault((code.co_filename, code.co_firstlineno), self._running)
                if self._is_product(code.co_filename):
                    self._marks.stand_ins[id(stand_in)] = stand_in

    def _is_product(self, file: str) -> bool:
        return self._files_to_mark.get(normpath(file)) in self._product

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

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = filter(self._is_wanted, items)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """A plugin may have replaced items since they were collected."""
        self._items = list({item.nodeid: item for item in (*self._items, *session.items)}.values())

    def _is_wanted(self, item: pytest.Item) -> bool:
        if not self._written_at:
            return True
        (path, line), test = self._place(item), self.test_id(function_key(item))
        return any(
            name == test or (file == path and first <= line <= last)
            for file, first, last, name in self._written_at
        )

    def _place(self, item: pytest.Item) -> tuple[str, int]:
        path, line, _ = item.reportinfo()
        return self.relative(path), max(line or 0, 0) + 1

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> _HookWrapper:
        self._marks.slots[_OF_A_TEST], self._running = bytes(_OF_A_TEST.stop), self.test_id(item.nodeid)
        yield
        self._done[item.nodeid] = self._marks.slots[_OF_A_TEST]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> _HookWrapper:
        """What an autouse fixture and its helpers do, before a test or after it, is not the test's doing."""
        slots = self._marks.slots
        before = slots[_OF_A_TEST]
        yield
        if is_autouse(request):
            slots[_OF_A_TEST] = before
            fixturedef.addfinalizer(lambda: self._before_teardown.update({fixturedef: slots[_OF_A_TEST]}))

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if before := self._before_teardown.pop(fixturedef, None):
            self._marks.slots[_OF_A_TEST] = before

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        origin = origin_of(call, self._is_product)
        if origin.is_check or origin.is_in_product:
            self._caught_a_fault.add(item.nodeid)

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
        (path, line), done = self._place(item), self._done.get(item.nodeid, bytes(_OF_A_TEST.stop))
        strict = _is_strict_by_default(item.config)
        xfails = (mark.kwargs for mark in item.iter_markers("xfail"))
        return AuditedTest(
            id=self.test_id(item.nodeid),
            path=path,
            line=line,
            is_function=isinstance(item, pytest.Function),
            checked=bool(done[CHECKED]) or _has_check_outside_code(item),
            markers=sorted({mark.name for mark in item.iter_markers()}),
            has_own_marks=bool(getattr(getattr(item, "callspec", None), "marks", ())),
            has_lax_xfail=any(each.get("run", True) and not each.get("strict", strict) for each in xfails),
            skipped_subtests=self._skipped_subtests[item.nodeid],
            checked_in_vain=bool(done[CHECKED_IN_VAIN]),
            calls_only_mocks=bool(done[CALLED_STAND_IN] or (done[CALLED_MOCK] and not done[RAN_PRODUCT])),
            xfailed=self.skipped.get(self.test_id(item.nodeid)) == XFAIL,
            caught_a_fault=item.nodeid in self._caught_a_fault,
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
                in_vain=[
                    (line, text) for line, text, slot in function.assertions if slots[slot] > slots[slot + 1]
                ],
            )
            for path, listed in self._marks.functions.items()
            for function in listed
        ]
        return AuditReport(self.outcomes(), self._session, functions, gpu_tests)


def _has_check_outside_code(item: pytest.Item) -> bool:
    examples = getattr(getattr(item, "dtest", None), "examples", ())
    filters = (text for mark in item.iter_markers("filterwarnings") for text in mark.args)
    return any(each.want or "assert" in each.source for each in examples) or any(
        str(text).startswith("error") for text in filters
    )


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
    audit, determinism = Audit(request), DeterminismPlugin(request.gpu_marker, request.leave_out_gpu)
    # pytest's rewriting of assertions would load test modules past our loader.
    code = run_deterministically(
        [*request.arguments, "--assert=plain", "--maxfail=0", "-q"],
        determinism,
        audit,
        *([Narrowing(request.only)] if request.only else []),
    )
    exchange.write_bytes(encode(audit.report(determinism.selected.gpu_tests)))
    sys.exit(code)


if __name__ == "__main__":
    run_reporting(lambda: main(Path(sys.argv[1]).absolute()))

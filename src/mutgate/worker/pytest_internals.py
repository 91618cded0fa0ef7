"""Every use of a name that pytest does not promise to keep. Each function has a test on each version."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from types import FunctionType
from typing import Any

import pytest
from _pytest import fixtures
from _pytest.assertion import rewrite
from _pytest.mark.expression import Expression


def used_fixtures(item: pytest.Item) -> Sequence[str]:
    """Up to its teardown. With those that it has asked for as it ran."""
    request = getattr(item, "_request", None)
    return tuple(request.fixturenames) if request else ()


def is_autouse(request: Any) -> bool:
    """Of the fixture that is being set up, unless pytest made it for `teardown_method` or the like."""
    name, test = request.fixturename, request._pyfuncitem
    manager = test.session._fixturemanager
    by_id = "nodeid" in manager._getautousenames.__code__.co_varnames  # before pytest 8.1
    return not name.startswith(("_xunit", "_unittest")) and name in manager._getautousenames(
        test.nodeid if by_id else test
    )


def tear_down_for(session: pytest.Session, next_item: pytest.Item | None) -> None:
    """Ends the fixtures that the next test does not share. Their own errors are passed over."""
    tear_down = session._setupstate.teardown_exact
    with contextlib.suppress(Exception, pytest.fail.Exception, pytest.skip.Exception):
        tear_down(next_item)


def set_up_early(item: Any, names: Sequence[str]) -> None:
    """Sets up some of a test's wide fixtures. The test itself will meet any error again."""
    set_up, own = item.session._setupstate.setup, vars(item).get("fixturenames")
    item.fixturenames = list(names)
    with contextlib.suppress(Exception, pytest.fail.Exception, pytest.skip.Exception):
        set_up(item)
    del item.fixturenames
    vars(item).update({} if own is None else {"fixturenames": own})
    tear_down_for(item.session, item.parent)
    if isinstance(item, pytest.Function):
        item._initrequest()  # or it would take the fixtures for set up, even once they are torn down


def keep_session_fixtures(session: pytest.Session) -> None:
    """Those that exist now will not be torn down by this process."""
    if session in (stack := session._setupstate.stack):
        stack[session][0].clear()
    # An older pytest schedules a fixture's teardown again at each use of it.
    if hasattr(pytest.FixtureRequest, "_schedule_finalizers"):
        manager: Any = session._fixturemanager
        for definitions in manager._arg2fixturedefs.values():
            for each in definitions:
                if each.scope == "session":
                    each._finalizers.clear()


def rewrite_assertions(module: ast.Module, source: bytes, path: str) -> None:
    rewrite.rewrite_asserts(module, source, path)


def forget_last_run(item: pytest.Item) -> None:
    """A test method gets a new `self` for each run."""
    if isinstance(item, pytest.Function) and item.cls and getattr(item, "funcargs", {}) is None:
        vars(item).pop("_instance", None)
        item._obj = None


def shorten_failures(node: pytest.Item | pytest.Collector) -> None:
    """Formatting a traceback costs more than most tests do."""
    # A collector uses the private one for a module that skips itself, and needs more than a name there.
    setattr(node, "_repr_failure_py" if isinstance(node, pytest.Item) else "repr_failure", _type_name)


def _type_name(excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> str:
    return excinfo.typename


def marker_matcher(expression: str) -> Callable[[Sequence[pytest.Mark]], bool]:
    """It judges a test's marks as `-m` does."""
    compiled = Expression.compile(expression)

    def matches(marks: Sequence[pytest.Mark]) -> bool:
        def has(name: str, /, **wanted: object) -> bool:
            return any(mark.name == name and wanted.items() <= mark.kwargs.items() for mark in marks)

        return compiled.evaluate(has)

    return matches


def last_replaced(patch: pytest.MonkeyPatch) -> object:
    return patch._setattr[-1][2]


def remove_hook(config: pytest.Config, plugin_name: str, hook_name: str) -> None:
    plugin, hook = config.pluginmanager.get_plugin(plugin_name), getattr(config.hook, hook_name)
    if any(each.plugin is plugin for each in hook.get_hookimpls()):
        hook._remove_plugin(plugin)


def capture_once_for_each_test(config: pytest.Config) -> None:
    """pytest switches capture on and off, and reads it, three times a test."""
    capture: Any = config.pluginmanager.get_plugin("capturemanager")

    @contextlib.contextmanager
    def only_for_fixtures(when: str, item: pytest.Item) -> Iterator[None]:
        if when == "setup":  # also undoes a test's own change to sys.stdout
            capture.resume_global_capture()
        capture.activate_fixture()
        try:
            yield
        finally:
            capture.deactivate_fixture()
            if when == "teardown":
                capture.suspend_global_capture()

    if capture:
        capture.item_capture = only_for_fixtures


def make_temporary_folder(config: pytest.Config) -> None:
    if config.pluginmanager.get_plugin("tmpdir"):
        config._tmp_path_factory.getbasetemp()  # type: ignore[attr-defined]


def cache_hook_lookups(session: pytest.Session) -> None:
    session.gethookproxy = cache(session.gethookproxy)  # type: ignore[assignment,method-assign]
    for item in session.items:
        _ = item.ihook, item.location


def skip_empty_signatures() -> None:
    """pytest inspects a new `lambda: request` for each fixture that asks for its request."""
    names = vars(fixtures)
    names_of = names["getfuncargnames"]

    def argument_names(function: Any, **options: Any) -> Any:
        is_own = type(function) is FunctionType and function.__globals__ is names
        return () if is_own and not function.__code__.co_varnames else names_of(function, **options)

    names["getfuncargnames"] = argument_names

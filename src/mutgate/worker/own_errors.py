"""Keeps an error in mutgate's own code from being blamed on the tests, which is what pytest would do."""

from __future__ import annotations

import sys
import traceback
from _io import FileIO  # `open` may be a mock
from collections.abc import Callable
from os.path import join
from typing import TYPE_CHECKING

from . import current

if TYPE_CHECKING:
    import pytest


def report(error: BaseException) -> None:
    """The supervisor looks for this file after every run."""
    with FileIO(join(current.home, "error"), "a") as file:
        file.write("".join(traceback.format_exception(error)).encode(errors="backslashreplace"))


def report_if_own(error: BaseException) -> None:
    """It is ours if it comes out of one of our hooks, or out of our code with no other code around it.

    Tests also call our code, in place of `os.environ` or the import system, and those errors are theirs.
    """
    if not isinstance(error, Exception) or isinstance(error, RecursionError | MemoryError):
        return
    scopes = (frame.f_globals for frame, _ in traceback.walk_tb(error.__traceback__))
    names = (str(scope.get("__package__") or scope.get("__name__")).partition(".")[0] for scope in scopes)
    packages = [name for name in names if name not in sys.stdlib_module_names]
    others = [each for each in packages if each != __package__]
    if packages[-1:] == [__package__] and others[-1:] in ([], ["pluggy"]):
        report(error)


def run_reporting(main: Callable[[], object]) -> None:
    """For the whole of a process's work."""
    try:
        main()
    except Exception as error:
        report_if_own(error)
        raise


class OwnErrors:
    """A pytest plugin."""

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo:
            report_if_own(call.excinfo.value)

    def pytest_exception_interact(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and call.when == "collect":
            report_if_own(call.excinfo.value)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        report_if_own(excinfo.value)

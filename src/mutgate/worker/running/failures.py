"""Where a test's failure came from: a check of its own, the project's code, or neither."""

from __future__ import annotations

from collections.abc import Callable
from traceback import walk_tb

import pytest

from ..checks import CHECKER, SET_UP
from ..probing.loader import is_in_worktree
from ..protocol import Origin


def origin_of(call: pytest.CallInfo[None], is_product: Callable[[str], bool]) -> Origin:
    """`is_product` takes the name of a file in the worktree."""
    if call.excinfo is None:
        return Origin()
    frames = [
        (frame.f_code, line)
        for frame, line in walk_tb(call.excinfo.tb)
        if is_in_worktree(frame.f_code.co_filename)
    ]
    product = [code for code, _ in frames if is_product(code.co_filename)]
    lines = [(code.co_filename, line) for code, line in frames if code not in product]
    # A library's fixture may check its mocks at the end. The project's own may be autouse, and so no test's.
    if (call.when != "call" and (frames or call.when == "setup")) or any(
        SET_UP.fullmatch(code.co_name) for code, _ in frames[:1]
    ):
        return Origin(lines=lines)
    is_in_product = bool(frames) and frames[-1][0] in product
    is_checker = is_in_product and (
        bool(CHECKER.match(product[0].co_name)) or "testing" in product[0].co_filename
    )
    is_assertion = call.excinfo.errisinstance((AssertionError, pytest.fail.Exception))
    # A warning is raised only because the tests have asked for that.
    is_check = call.excinfo.errisinstance(Warning) or (is_assertion and (is_checker or not is_in_product))
    return Origin(is_check, is_in_product, lines)

"""Swapping a function's code, and probes, in this process."""

import gc
import textwrap
from collections import defaultdict

import pytest

from mutgate.worker import current
from mutgate.worker.coverage_map import ENTRY, STATEMENT
from mutgate.worker.probing import loader
from mutgate.worker.probing.probes import MAP_NAME, compile_probed
from mutgate.worker.protocol import FunctionEdit
from mutgate.worker.serving.swap import CannotSwap, LiveCode

SOURCE = """\
def add(a, b=1):
    return a + b
def make(n):
    return lambda: n + 1
class Box:
    def __size(self):
        return 2
    def size(self):
        return self.__size() * 3
def numbers():
    yield 1
alias, made = add, make(5)
"""


def imported(text, *, is_test_module=False):
    """Its variables, and the slots that it marks, by line."""
    marks = defaultdict(int)
    code = compile_probed(text.encode(), "/top/a.py", int, statements=True, is_test_module=is_test_module)
    exec(code, names := {MAP_NAME: marks, "__file__": "/top/a.py"})
    return names, marks, code


@pytest.fixture
def swapped(monkeypatch):
    def swap(name, lines, old, new, *, then=""):
        names, _, code = imported(SOURCE + then)
        monkeypatch.setattr(current, "top", "/top")
        monkeypatch.setattr(loader, "loaded", {7: [code]})
        text = "".join(SOURCE.splitlines(keepends=True)[lines[0] - 1 : lines[1]]).replace(old, new)
        LiveCode().swap(FunctionEdit(7, name, lines[0], text, defaults="=" in old))
        return names

    yield swap
    gc.unfreeze()


@pytest.mark.parametrize(
    ("edit", "call", "result"),
    [
        (("add", (1, 2), "+", "-"), "alias(5)", 4),
        (("add", (1, 2), "b=1", "b=2"), "alias(5)", 7),
        (("make", (3, 4), "+", "-"), "made()", 4),
        (("Box.size", (8, 9), "3", "4"), "Box().size()", 8),
    ],
    ids=["through an alias", "a default", "a closure that exists already", "a private name"],
)
def test_a_swap_reaches_every_live_function(swapped, edit, call, result):
    assert eval(call, swapped(*edit)) == result


@pytest.mark.parametrize(
    ("edit", "then"),
    [
        (("numbers", (10, 11), "1", "2"), "begun = numbers()\n"),
        (("numbers", (10, 11), "yield", "return"), ""),
    ],
    ids=["a generator that has begun", "another kind of function"],
)
def test_what_a_swap_cannot_reach_is_refused(swapped, edit, then):
    with pytest.raises(CannotSwap):
        swapped(*edit, then=then)


def test_probes_mark_each_statement_that_runs_and_each_function_that_is_called():
    names, marks, _ = imported('def f(a):\n    "Prose."\n    if a:\n        return 1\n    return 2\n')
    assert not marks
    assert (names["f"](0), names["f"].__doc__) == (2, "Prose.")
    assert marks == {1: ENTRY, 3: STATEMENT, 5: STATEMENT}


@pytest.mark.parametrize(
    ("body", "wording"),
    [
        ("assert a == 2", ""),
        ("for _ in 'x':\n    assert a == 2", ""),
        ("try:\n    assert a == 2\nfinally:\n    pass", "assert 1 == 2"),
        ("helper(a)", "assert 1 == 2"),
    ],
)
def test_every_assertion_still_fails_and_one_that_may_be_caught_has_pytests_wording(body, wording):
    text = f"def helper(a):\n    assert a == 2\ndef test(a):\n{textwrap.indent(body, '    ')}\n"
    names, _, _ = imported(text, is_test_module=True)
    names["test"](2)
    with pytest.raises(AssertionError) as raised:
        names["test"](1)
    assert str(raised.value) == wording

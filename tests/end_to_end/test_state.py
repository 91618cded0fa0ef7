"""What a test leaves behind is seen, and seen alike by every worker."""

import collections
import itertools
import logging
import types

import pytest
from projects import NO_COVERAGE

from mutgate.worker.checksums import ModuleChecksum

MODULE = """
first, second = [1, 2], [3]
table = {"a": None}
queue = collections.deque([1])
buffer = bytearray(2)
counter = itertools.count()
log = logging.Logger("made")
class Box:
    size = 1
    def method(self, seen=[]):
        pass
box = Box()
box.inside = {"deep": [{1}]}
def make():
    count = 0
    def bump():
        nonlocal count
        count += 1
    return bump
bump = make()
import contextvars, io, threading
busy = contextvars.ContextVar("busy", default=False)
held = contextvars.ContextVar("held")
held.set([])
text, binary = io.StringIO(), io.BytesIO()
lock, again = threading.Lock(), threading.RLock()
"""


@pytest.mark.parametrize(
    "change",
    [
        "first[0] = 9",
        "first.insert(0, second.pop())",
        "second.append(first.pop(0))",
        "table['b'] = table.pop('a')",
        "queue.append(2)",
        "buffer[0] = 1",
        "next(counter)",
        "log.setLevel(30)",
        "Box.size = 2",
        "Box.method.__defaults__[0].append(1)",
        "Box.method.calls = 1",
        "box.inside['deep'][0].add(2)",
        "bump()",
        "busy.set(True)",
        "held.get().append(1)",
        "text.write('a')",
        "text.close()",
        "binary.write(b'a')",
        "lock.acquire()",
        "again.acquire()",
        "added = None",
        "del first",
    ],
)
def test_any_change_to_a_module_changes_its_checksum(change):
    module = types.ModuleType("made")
    vars(module).update(collections=collections, itertools=itertools, logging=logging)
    exec(MODULE, vars(module))
    checksum = ModuleChecksum(module)
    before = checksum.value()
    exec("first[:] = [1, 2]", vars(module))
    assert checksum.value() == before
    exec(change, vars(module))
    assert before != checksum.value() == ModuleChecksum(module).value()


def test_something_built_on_first_use_does_not_tie_tests_together(shop, tmp_path):
    """With two workers it is built in two worktrees. Were the tests tied, `other` would meet edits."""
    log = tmp_path / "log"
    lazy = (
        "_made = {}\ndef made():  # pragma: no mutate block\n    return _made.setdefault('home', __file__)\n"
    )
    tests = f"""
        import os, pytest
        from shop.calc import made, weak
        UNEDITED = os.path.getmtime("src/shop/calc.py")
        @pytest.mark.parametrize("case", range(40))
        def test_other(case):
            made()
            if os.path.getmtime("src/shop/calc.py") != UNEDITED:
                open({str(log)!r}, "w").close()
        def test_weak():
            made(), weak(2, 3)
    """
    shop.append("src/shop/calc.py", lazy)
    shop.write({"tests/test_calc.py": tests})
    shop.env = NO_COVERAGE
    shop.mutgate("run", "--jobs", 2, "--mutants", "stock")
    assert shop.statuses()["weak"] == {"Survived"}
    assert not log.exists()


def test_a_value_that_a_test_leaves_counts_though_every_order_runs_the_same_lines(shop):
    source = """
        SETTINGS = {"extra": 0}  # pragma: no mutate
        def strong(a):
            return a + SETTINGS["extra"]
    """
    tests = """
        from shop.calc import SETTINGS, strong
        def test_sets():
            SETTINGS["extra"] = 3
        def test_reads():
            assert strong(2) == SETTINGS["extra"] + 2
    """
    shop.write({"src/shop/calc.py": source, "tests/test_calc.py": tests})
    shop.mutgate("run")
    assert shop.statuses()["strong"] == {"Killed"}


def test_an_initial_value_that_an_earlier_test_overwrites_is_not_killed_by_a_later_one(shop):
    """Unedited, the earlier test changes nothing, so it is not seen to leave state."""
    source = 'STATE = {"busy": False}\ndef rest():  # pragma: no mutate block\n    STATE["busy"] = False\n'
    reads = 'from shop.calc import *\ndef test_reads():\n    assert STATE["busy"] is False\n'
    shop.write({"src/shop/calc.py": source, "tests/test_calc.py": reads})
    shop.mutgate("run")
    assert shop.statuses()["<module>"] == {"Killed"}
    shop.edit("tests/test_calc.py", "def test_reads", "def test_rests():\n    rest()\ndef test_reads")
    for arguments in ((), ("--no-cache",)):
        shop.mutgate("run", *arguments)
        mutants = shop.report()["files"]["src/shop/calc.py"]["mutants"]
        assert [each["replacement"] for each in mutants if each["status"] == "Killed"] == ["None"]

"""Any change that a test makes to a module's variables is seen."""

import collections
import itertools
import logging
import os
import types
import weakref

import pytest

from mutgate.worker import current
from mutgate.worker.checksums import Watched
from mutgate.worker.places import ModuleVariables, Places, Watchlist
from mutgate.worker.protocol import UNKNOWN_CHECKSUM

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
def test_any_change_to_a_module_changes_a_checksum(change, made):
    module = made("made", MODULE)
    look = watching(module)
    exec("first[:] = [1, 2]; vars(box)", vars(module))
    assert look(module) == {}
    exec(change, vars(module))
    assert look(module)
    assert look.places.checksums == watching(module).places.checksums


@pytest.fixture
def made(monkeypatch):
    def make(name, text, **given):
        module = types.ModuleType(name)
        libraries = {"collections": collections, "itertools": itertools, "logging": logging}
        vars(module).update(libraries, **given, __file__=f"/tree/{name}.py")
        exec(text, vars(module))
        return module

    monkeypatch.setattr(current, "top", "/tree")
    return make


def watching(*modules):
    """Returns a function that looks at one of the modules, and gives what has changed."""

    def look(module):
        look.places.look_at(watchlists[module])
        return look.places.take_changes()

    look.places = Places(with_decorations=False, budget=None)
    watchlists = {module: Watchlist.of(ModuleVariables(module)) for module in modules}
    for module in modules:
        look(module)
    return look


def test_a_change_shows_under_every_name_that_leads_to_it_and_so_does_a_change_back(made):
    one = made("one", "inner, other = [], []")
    two = made(
        "two", "outer = {'key': inner}; beside = [other]; del inner, other", inner=one.inner, other=one.other
    )
    look = watching(one, two)
    one.inner.append(1)
    assert look(one).keys() == {"one.py:inner", "two.py:outer"}
    one.inner.pop()
    assert look(two).keys() == {"one.py:inner", "two.py:outer"}


def test_a_value_that_loses_its_last_name_is_not_kept_alive(made):
    module = made("one", "class Box: ...\nbox = Box()")
    look, box = watching(module), weakref.ref(module.box)
    module.box = None
    assert look(module).keys() == {"one.py:box"}
    assert box() is None


def test_a_value_that_is_too_large_is_unknown_and_not_unchanged():
    table = [[number] for number in range(100)]
    assert Watched(table, limit=50).checksum == UNKNOWN_CHECKSUM != Watched(table, limit=200).checksum


def test_a_class_that_cannot_be_hashed_is_walked_like_any_other():
    unhashable = type("Meta", (type,), {"__eq__": lambda cls, other: cls is other})("Unit", (), {})
    watched = Watched(units := [])
    before = watched.checksum
    units.append(unhashable())
    watched.refresh()
    assert watched.checksum != before


def test_a_value_that_holds_the_environment_does_not_change_with_it(monkeypatch):
    watched = Watched([os.environ])
    monkeypatch.setenv("SET_BY_THIS_TEST", "1")
    assert watched.refresh() == []

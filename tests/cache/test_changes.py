"""What the comparison of two coverage runs takes a change to touch."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from parsing import parse

from mutgate.cache.changes import ChangesEverything, Comparer
from mutgate.cache.segments import cut
from mutgate.cache.tree_facts import TreeFacts
from mutgate.results.readers import Readers

SOURCE = b'LIMIT = 1\nSETTING = 1\nTABLE = "rates/eu.bin"\n'
OLD = TreeFacts(
    base="base",
    beyond={"variable:MODE": "a"},
    at_import={},
    state={},
    loaded={"app.py": SOURCE},
    data={},
    read=["tests/seen.txt"],
    tests={key: ["ran", "own"] for key in "abcd"},
    left={"app.py:LIMIT": [["b", "1"]]},
)
B_CHANGED = OLD.tests | {"b": ["other", "own"]}


def touched(old=OLD, mode="a", **now):
    """Tests a and d can read LIMIT, and any test SETTING. A file's digest is its content."""
    facts = replace(OLD, **now)
    layout = SimpleNamespace(sources=("src",))
    snapshot = SimpleNamespace(prefix="", project=SimpleNamespace(layout=layout), read=facts.loaded.get)
    inputs = SimpleNamespace(
        snapshot=snapshot,
        digest_of=lambda _: mode,
        segments=lambda path: cut("a.py", facts.loaded[path], parse),
        earlier_segments=lambda content: content and cut("a.py", content, parse),
    )
    of = {"app.py:LIMIT": Readers(frozenset({0, 3}))}.get
    try:
        changes = Comparer(facts, inputs, SimpleNamespace(of=of, of_changed=of)).changes_since(old)
    except ChangesEverything:
        return "all"
    return "".join(key for number, key in enumerate(facts.tests) if number in changes.tests)


@pytest.mark.parametrize(
    ("change", "tests"),
    [
        ({}, ""),
        ({"base": "other"}, "all"),
        ({"mode": "b"}, "all"),
        ({"data": {"README.md": "1", "notes/1.txt": "1", "tests/seen.txt": "1"}}, ""),
        *(({"data": {path: "1"}}, "all") for path in ("tests/a.md", "src/a.bin", "rates/us.bin")),
        ({"loaded": {"app.py": SOURCE.replace(b"LIMIT = 1", b"LIMIT = 2")}}, "ad"),
        ({"loaded": {"app.py": SOURCE.replace(b"SETTING = 1", b"SETTING = 2")}}, "all"),
        ({"old": replace(OLD, loaded={"app.py": None})}, "all"),
        ({"tests": B_CHANGED}, "b"),
        ({"tests": B_CHANGED, "left": {"app.py:LIMIT": [["b", "2"]]}}, "bd"),
        ({"tests": B_CHANGED, "left": {**OLD.left, "files": [["b", "1"]]}}, "bcd"),
        ({"left": {"app.py:LIMIT": [["b", "a clock"]]}}, ""),
        ({"tests": dict.fromkeys("axcd", OLD.tests["a"]), "left": {}}, "axd"),
    ],
)
def test_a_change_touches_the_tests_that_can_see_it(change, tests):
    assert touched(**change) == tests

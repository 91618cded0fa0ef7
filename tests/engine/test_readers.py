"""Which tests can read a variable, from the source and from the functions that each test enters."""

import ast

import pytest
from parsing import parse
from scripted import slots_of, text_of

from mutgate.engine.readers import ReaderIndex
from mutgate.mutants.model import Function, Mutant, Site
from mutgate.results.coverage import CoverageRun
from mutgate.worker.coverage_map import LOADED, SPAWNED, line_slot
from mutgate.worker.protocol import RecordedTest, Recording


def index_of(files, *, by_library=(), in_hook=(), doctest=False):
    """Each function of the files is entered by one test, which has its name."""
    slots = slots_of(files)
    entered = {
        node.name: (path, line_slot(slots.offset(path), node.lineno))
        for path in files
        if "new syntax" not in files[path]
        for node in ast.walk(ast.parse(text_of(files, path)))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    tests = [
        RecordedTest(f"{path if path.startswith('test_') else 'test_all.py'}::{name}#0", name, 0, number)
        for number, (name, (path, _)) in enumerate(entered.items())
    ]
    tests += [RecordedTest("app.py::doctest#0", "doctest", 0, len(entered), is_function=False)] * doctest
    recording = Recording(
        tests=tests,
        slot_sets=[*([slot] for _, slot in entered.values()), []],
        entries=[SPAWNED, *(slots.offset(path) + LOADED for path in files)],
        import_slots=(),
        hook_slots=[entered[name][1] for name in in_hook],
        fixture_slots={},
        fixture_seconds={},
        untracked_places=(),
        loaded_by_libraries=[*map(slots.offset, by_library)],
        fork_stage="start",
        patterns=(),
        libraries={},
    )
    return ReaderIndex(CoverageRun(recording), slots, lambda path: text_of(files, path), parse), tests


def readers(place, files, **more):
    index, tests = index_of(files, **more)
    found = index.of(place)
    return found and " ".join(sorted(tests[number].id for number in found.tests))


APP = "SIZE = 1\ndef own():\n    return SIZE\ndef other():\n    size = OTHER\n"


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ("def f():\n    pass", "own"),
        ("def f():\n    SIZE = 1", "own"),
        ("def f():\n    global SIZE\n    SIZE = 2", "f own"),
        ("import app\ndef f():\n    return app.SIZE\ndef g():\n    return app.other", "f own"),
        ("from app import SIZE\nasync def f():\n    return SIZE\ndef g():\n    pass", "f own"),
        ("from app import SIZE as N\ndef f():\n    return N", "f own"),
        ("def f():\n    from app import SIZE as N", "f own"),
        ("def f():\n    import pkg.app as m\ndef g():\n    import pkg.app", "f own"),
        ("def f():\n    patch('app.SIZE')\ndef g():\n    print('the SIZE')", "f own"),
        ("def f():\n    load('pkg:app')\ndef g():\n    load('app.other')", "f own"),
        ("import app\ndef f():\n    return vars(app)", "f own"),
        ("import pkg.app\ndef f():\n    return vars(pkg.app)\ndef g(self):\n    return self.app", "f own"),
        ("import pkg.app as m\ndef f():\n    return vars(m)\ndef g():\n    return m.other", "f own"),
        ("def f(app):\n    return vars(app)", "own"),
        ("def f():\n    return globals()", "own"),
        ("A, [B] = SIZE, [0]\nC = lambda: B\ndef f():\n    return C()", "f own"),
        ("T['a'].b = SIZE\ndef f():\n    return T\ndef g(x):\n    return x.b", "f g own"),
        ("if SIZE:\n    import x.y\n    def g(): pass\ndef f():\n    return x", "f g own"),
        ("try:\n    pass\nexcept E:\n    A = SIZE\n    B = 1\ndef f():\n    A\ndef g():\n    B", "f own"),
        ("def f(a=SIZE):\n    pass\ndef g():\n    f()", "f g own"),
        ("def f(*, a, b=SIZE):\n    pass\ndef g():\n    f()", "f g own"),
        ("@limit(SIZE)\ndef f():\n    pass\ndef g():\n    f()", "f g own"),
        ("def f(a: SIZE):\n    pass\ndef g():\n    f()", "f own"),
        ("class Box:\n    n = SIZE\n    def f(self): pass\ndef g():\n    Box()", "f g own"),
        ("class Box(Base[SIZE]):\n    def f(self): pass", "f own"),
        ("class A:\n    class B(n=SIZE):\n        pass\ndef f():\n    A", "f own"),
        ("def f():\n    def g():\n        SIZE\n    def h():\n        pass", "f g own"),
        ("register(SIZE)", "own"),
        ("register(lambda: SIZE)", None),
        ("SIZE new syntax", None),
        ("unrelated new syntax", "own"),
    ],
)
def test_a_reader_mentions_the_name_or_what_is_made_from_it(user, expected):
    assert readers("app.py:SIZE", {"app.py": APP, "user.py": user}) == expected


BOX = "class Box:\n    size = 1\n    __slots__ = ()\n    def method(self): pass\ndef free(): pass\n"
TESTS = "pytestmark = []\nCASES = []\ndef test_a(): pass\ndef test_b(): pass\n"


@pytest.mark.parametrize(
    ("place", "files", "more", "expected"),
    [
        ("app.py:SIZE", {"app.py": APP + "def f():\n    globals()"}, {}, "f own"),
        (
            "pkg/__init__.py:SIZE",
            {"pkg/__init__.py": APP, "u.py": "import pkg\ndef f():\n    dir(pkg)"},
            {},
            "f own",
        ),
        ("app.py:SIZE", {"app.py": APP}, {"doctest": True}, "doctest own"),
        ("app.py:SIZE", {"app.py": APP}, {"by_library": ["app.py"]}, None),
        ("app.py:SIZE", {"app.py": APP}, {"in_hook": ["own"]}, None),
        ("app.py:SIZE", {"app.py": APP}, {"in_hook": ["other"]}, "own"),
        ("app.py:UNUSED", {"app.py": APP}, {}, None),
        ("app.py:SIZE", {"app.py": "SIZE = 1\nregister(SIZE)"}, {}, ""),
        ("app.py:__all__", {"app.py": APP}, {}, ""),
        ("app.py:Box.size", {"app.py": BOX, "u.py": "def f(x):\n    x.size"}, {}, "f method"),
        ("app.py:Box.__slots__", {"app.py": BOX, "u.py": "def f(x):\n    x.__slots__"}, {}, "method"),
        ("conftest.py:pytest_plugins", {"conftest.py": "def f():\n    pytest_plugins"}, {}, None),
        ("test_t.py:pytestmark", {"test_t.py": TESTS, "app.py": APP}, {}, "test_a test_b"),
        ("test_t.py:test_a", {"test_t.py": TESTS}, {}, "test_a"),
        ("test_t.py:CASES", {"test_t.py": TESTS}, {}, ""),
        ("parameters of test 0", {"test_t.py": TESTS, "app.py": APP}, {}, "test_a test_b"),
        ("elsewhere.py:SIZE", {"app.py": APP}, {}, None),
        ("loggers", {"app.py": APP}, {}, None),
    ],
)
def test_places_that_more_than_their_mentions_can_read(place, files, more, expected):
    assert readers(place, files, **more) == expected


@pytest.mark.parametrize(
    ("function", "line", "assigned", "used"),
    [
        (None, 1, ["A"], []),
        (None, 3, ["Box", "n"], ["A"]),
        (Function("f", 4, 4, 5), 5, [], ["A"]),
        (Function("f", 4, 4, 5), 0, ["f"], ["A"]),
    ],
)
def test_the_variables_that_an_edit_sets_and_uses(function, line, assigned, used):
    index, _ = index_of(
        {"app.py": "A = 1\nclass Box:\n    n = A\ndef f(b=[]):\n    return A + f() + Box.f + b\n"}
    )
    mutant = Mutant("m", "app.py", 0, 0, "", line, "", Site.MODULE, line, function, "")
    assert index.assigned_by(mutant) == [f"app.py:{name}" for name in assigned]
    assert [place for place in index.used_by(mutant) if place != "app.py:Box"] == [
        f"app.py:{name}" for name in used
    ]

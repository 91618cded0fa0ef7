"""Which parts of a file an edit changes."""

import pytest
from parsing import parse

from mutgate.cache.segments import cut

BEFORE = """\
"Module."
from a import b as c
LIMIT = 1
if os.name == "nt":
    def windows(): return 1
def plain(a: int, b=5) -> int:
    "Plain."
    return a
@route("/")
def routed(a: str):
    "Routed."
    return 2
@route("/other")
def other(): ...
def computed(a=LIMIT): return 6
class Row(Base):
    one: int = 7
    def size(self) -> int:
        return 9
"""
TESTS = """\
"Tests."
import pytest
@mark(1)
def test_a(): return 2
class TestB(Base):
    def test_b(self): return 3
"""
OTHER = '@route("/other")\ndef other(): ...\n'


def changed(path, before, after):
    one, other = (cut(path, text.encode(), parse) for text in (before, after))
    names = {name for name, _ in one.functions.items() ^ other.functions.items()}
    return ", ".join(sorted(names) + ["import"] * (one.skeleton != other.skeleton))


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("return a\n", "return (a)  # why\n\n", ""),
        ("Plain.", "Other.", "plain"),
        ("a: int,", "a: float,", "plain"),
        ("b=5", "b=0", "plain"),
        ("return 2", "return 0", "routed"),
        ("return 6", "return 0", "computed"),
        ("return 9", "return 0", "Row.size"),
        ("    def size", "    def new(self): ...\n    def size", "Row.new"),
        ("    def size", "    def __eq__(self): ...\n    def size", "Row.__eq__, import"),
        ("class Row", "def pytest_configure(): ...\nclass Row", "pytest_configure, import"),
        ("Routed.", "Other.", "routed, import"),
        ("a: str", "a: int", "routed, import"),
        ("a=LIMIT", "a=SPARE", "computed, import"),
        ("(Base)", "", "Row.size, import"),
        ("Module.", "Other.", "import"),
        ("= 7", '= 7\n    "Of one."', ""),
        ("    one", '    "Of a row."\n    one', "import"),
        ("return 1", "return 0", "import"),
        ("= 7", "= 0", "import"),
        ("from a import", "from .a import", "import"),
    ],
)
def test_an_edit_changes_only_its_part(old, new, parts):
    assert BEFORE.count(old) == 1
    assert changed("a.py", BEFORE, BEFORE.replace(old, new)) == parts


def test_the_order_of_decorated_functions_counts():
    swapped = BEFORE.replace(OTHER, "").replace('@route("/")', f'{OTHER}@route("/")')
    assert changed("a.py", BEFORE, swapped) == "import"


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("Tests.", "Other.", ""),
        ("mark(1)", "mark(0)", "test_a"),
        ("(Base)", "", "TestB.test_b"),
        ("import pytest", "import pytest, json", "TestB.test_b, test_a"),
        ("@mark(1)", "@other\ndef test_new(): ...\n@mark(1)", "test_new"),
        ("@mark(1)", "LIMIT = 1\n@mark(1)", "import"),
        ("    def test_b", "    size = 1\n    def test_b", "import"),
    ],
)
def test_an_edit_to_a_test_module_changes_only_its_own_tests_unless_it_runs_a_statement(old, new, parts):
    assert changed("test_a.py", TESTS, TESTS.replace(old, new)) == parts


def test_a_test_modules_statements_rest_on_its_imports():
    assert changed("test_a.py", "from a import b\nb()", "from c import b\nb()") == "import"
    assert not cut("test_a.py", TESTS.encode(), parse).skeleton


def test_a_line_belongs_to_the_function_around_it_from_its_first_decorator():
    segments = cut("a.py", BEFORE.encode(), parse)
    found = [segments.function_at(line) for line in (1, 5, 6, 8, 9, 16, 18, 19, 20)]
    assert found == [None, None, "plain", "plain", "routed", None, "Row.size", "Row.size", None]


def test_a_file_that_cannot_be_parsed_is_one_part():
    assert cut("a.py", b"def (1", parse).skeleton != cut("a.py", b"def (2", parse).skeleton


@pytest.mark.parametrize(
    ("statement", "is_quiet"),
    [
        ("return [a.b, c[0], d()]", True),
        ("'Prose.'", True),
        ("a.b = 1", False),
        ("del a[0]", False),
        ("a.clear()", False),
        ("global a", False),
    ],
)
def test_a_test_modules_function_is_quiet_if_it_only_computes(statement, is_quiet):
    def quiet(path):
        return cut(path, f"def cases():\n    {statement}\n".encode(), parse).quiet

    assert (quiet("test_a.py"), quiet("a.py")) == (["cases"] * is_quiet, [])

"""Which files a guard's proof rests on, and which edits to them count."""

import pytest

from mutgate.gates.guards.definition import Guard
from mutgate.gates.guards.digests import code_digest, data_digest, definition_digest
from mutgate.gates.guards.triggers import Tree, check_files, triggers_of

FILES = {
    "shop/__init__.py": "",
    "shop/merge.py": "def merge(): return 1\n",
    "shop/rows/align.py": "A = 2\n",
    "shop/table.csv": "p,q\n",
    "tools/__init__.py": "def check(): return 3\n",
    "tools/__main__.py": "",
    "tools/lint.py": "",
    "tests/a/test_a.py": "",
    "tests/a/cases.txt": "4\n",
    "tests/b/test_b.py": "",
    "my check.sh": "",
    "one.patch": "--- a/app/shop/merge.py\t2020\n+++ b/x\n--- /dev/null\n-\udce9\n--- shop/table.csv\r\n",
    "two.patch": "--- a/shop/rows/align.py\n",
}
MODULES = {"shop/__init__.py", "shop/merge.py", "shop/rows/align.py"}
A, B = "tests/a/test_a.py", "tests/b/test_b.py"


def tree(changes=()):
    files = FILES | dict(changes)
    return Tree(files, MODULES, lambda path: files[path].encode(errors="surrogateescape"))


def triggers(changes=(), **keys):
    return triggers_of(Guard("g", "claim", **keys), tree(changes))


def fired(changes, **keys):
    return {name for name, _ in triggers(**keys).items() ^ triggers(changes, **keys).items()}


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("./shop/table.csv", "shop/table.csv"),
        ("merge", "shop/merge.py"),
        ("shop", "shop/__init__.py"),
        ("tools.lint", "tools/lint.py"),
        ("shop.rows", None),
        ("nowhere", None),
    ],
)
def test_a_module_is_looked_for_among_the_sources_and_then_everywhere(name, path):
    assert tree({"tests/merge.py": ""}).module(name) == path


@pytest.mark.parametrize(
    ("keys", "files"),
    [
        ({"tests": (f"{A}::T::test_x[a::b]", f"./{A}::test_y")}, {A: {"T::test_x", "test_y"}}),
        ({"tests": (f"{A}::test_x", A)}, {A: None}),
        ({"tests": (A,), "controls": (f"{A}::test_x",)}, {A: None}),
        ({"tests": (f"{B}::test_x", "tests/a/", "-x")}, {A: None, B: {"test_x"}}),
        ({"tests": ("-k", "both")}, {A: None, B: None}),
        ({"tests": ("-m", "slow"), "controls": (f"{A}::test_x",)}, {A: None, B: None}),
        ({"tests": (f"{A}::test_x",), "controls": ("-k", "left")}, {A: None, B: None}),
        ({"command": "make check"}, {}),
        ({"command": "make check", "controls": (f"{A}::test_x",)}, {A: {"test_x"}}),
        ({"command": "sh 'my check.sh';python tools/lint.py"}, {"my check.sh": None, "tools/lint.py": None}),
        ({"command": "cat <tests/a/cases.txt"}, {"tests/a/cases.txt": None}),
        ({"command": "python -m tools merge"}, {"tools/__main__.py": None}),
        ({"command": "python -m tools.lint"}, {"tools/lint.py": None}),
        ({"command": f"python -m pytest {A}::test_x && true"}, {A: {"test_x"}}),
    ],
)
def test_the_checks_files_are_those_that_it_names_or_else_every_test(keys, files):
    assert check_files(Guard("g", "claim", **keys), tree()) == files


@pytest.mark.parametrize(
    ("statement", "helpers"),
    [
        ("import aid", {"tests/aid.py", "tests/deep/more.py"}),
        ("from . import near", {"tests/a/near.py"}),
        ("from .near import N", {"tests/a/near.py"}),
        ("from tools import lint", {"tools/__init__.py", "tools/lint.py"}),
        ("def test_x():\n  import tools.lint", {"tools/lint.py"}),
        ("import os, shop.merge", set()),
        ("import aid(", set()),
    ],
)
def test_what_a_check_imports_outside_the_sources_is_part_of_it(statement, helpers):
    aids = {"tests/aid.py": "import deep.more", "tests/deep/more.py": "import aid", "tests/a/near.py": ""}
    found = check_files(Guard("g", "claim", tests=(A,)), tree({**aids, A: statement}))
    assert found == dict.fromkeys({A, *helpers})


def test_a_check_that_is_no_python_counts_as_text():
    cases = "tests/a/cases.txt"
    assert fired({cases: "4  # more\n"}, tests=(cases,)) == {f"check {cases}"}


def test_without_a_target_a_patch_rests_on_the_files_that_it_edits():
    patches = ("one.patch", "two.patch", "gone.patch")
    assert {name: bool(digest) for name, digest in triggers(patches=patches).items()} == {
        "definition": True,
        **dict.fromkeys(("patch one.patch", "patch two.patch"), True),
        **dict.fromkeys(("target shop/merge.py", "target shop/table.csv", "target shop/rows/align.py"), True),
        "patch gone.patch": False,
    }
    edits = {"two.patch": FILES["two.patch"] + "#", "shop/merge.py": "", "shop/rows/align.py": "A=2  # two"}
    assert fired(edits, patches=patches) == {"patch two.patch", "target shop/merge.py"}
    assert list(triggers(patches=("two.patch",), target="merge:merge")) == [
        "definition",
        "target merge:merge",
        "patch two.patch",
    ]


@pytest.mark.parametrize(
    ("pattern", "watched"),
    [
        ("shop/*.csv", {"shop/table.csv"}),
        ("shop/**/*.py", {"shop/merge.py", "shop/rows/align.py"}),
        ("**/align.py", {"shop/rows/align.py"}),
        ("./shop/", {"shop/merge.py", "shop/rows/align.py", "shop/table.csv"}),
        ("shop", {"shop/merge.py", "shop/rows/align.py", "shop/table.csv"}),
        ("shop.rows", {"shop/rows/align.py"}),
        ("merge", {"shop/merge.py"}),
        ("tools:check", {"tools/__init__.py"}),
    ],
)
def test_rerun_on_takes_patterns_folders_modules_and_functions(pattern, watched):
    paths = ("shop/merge.py", "shop/rows/align.py", "shop/table.csv", "tools/__init__.py")
    assert {path for path in paths if fired({path: "B = 0"}, rerun_on=(pattern,))} == watched


@pytest.mark.parametrize("pattern", ["erge", "*.json", "nowhere:f", "merge:gone"])
def test_a_rerun_on_entry_that_matches_nothing_has_no_digest(pattern):
    assert triggers(rerun_on=(pattern,))[f"rerun-on {pattern}"] is None


def test_a_stubs_formatting_is_no_part_of_the_definition():
    assert triggers(stubs=("return (a)  # left",)) == triggers(stubs=("return a",))


def test_line_endings_and_a_byte_order_mark_count_only_in_binary_data():
    assert data_digest(b"\xef\xbb\xbfa\r\nb") == data_digest(b"a\nb") != data_digest(b"a\nc")
    assert data_digest(b"\0\r\n") != data_digest(b"\0\n")


def test_code_that_cannot_be_parsed_counts_whole():
    assert code_digest(b"f(") == definition_digest(b"f(", "f") == data_digest(b"f(")


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (b"'One.'", b"'Other.'", True),
        (b"'>>> 1'", b"'>>> 2'", False),
        (b"'a' + b", b"'c' + b", False),
        (b"x = '\\d'", b"x = r'\\d'", True),
        (b"f'{a}' ''", b"f'{a}'", True),
        (b"f'{a} b'", b"f'{a} c'", False),
        (b"x = 1", b"x = True", False),
    ],
)
def test_only_prose_and_spelling_are_left_out_of_a_digest(one, other, is_same):
    assert (code_digest(one) == code_digest(other)) is is_same


def test_a_definition_is_found_under_conditions_and_in_classes_but_not_in_functions():
    text = b"if a:\n  class A:\n    if b:\n      def f():\n        def g(): ..."
    names = ("A", "A.f", "f", "A.g", "A.f.g")
    assert [name for name in names if definition_digest(text, name)] == ["A", "A.f"]


TESTS = """
@pytest.fixture
def test_rows(): return 1
def test_shared(): assert 2
def helper(): return 3
def test_one(test_rows): assert 4, test_shared()
def test_other(): assert 5
class TestA:
    def testing_aid(self): return 6
    def test_two(self): assert 7, self.testing_aid()
    def test_more(self): assert 8
"""


@pytest.mark.parametrize(
    ("named", "watched"),
    [({"test_one"}, "12346"), ({"TestB::test_two"}, "12367"), ({"TestA"}, "12345678"), (None, "12345678")],
)
def test_other_tests_do_not_count_but_fixtures_and_helpers_named_like_them_do(named, watched):
    edited = {digit: code_digest(TESTS.replace(digit, "0").encode(), named) for digit in "12345678"}
    before = code_digest(TESTS.encode(), named)
    assert "".join(digit for digit, after in edited.items() if after != before) == watched

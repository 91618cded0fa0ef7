"""Which parts of a file an edit changes."""

import pytest
from parsing import parse

from mutgate.cache.segments import cut

BEFORE = """\
"Module."
from __future__ import annotations
import os.path
from a import b as c
LIMIT, SPARE = 1, 2
register(LIMIT)
if os.name == "nt":
    def windows(): return 1
else:
    OTHER = 3
if __name__ == "__main__":
    main(4)
def plain(a: int, b=5) -> int:
    "Plain."
    return a
@route("/")
def routed(a: str):
    "Routed."
def computed(a=LIMIT): return 6
class Row(Base):
    "Row."
    one: int = 7
    two: int = 8
    @property
    def size(self) -> int:
        return 9
@record
class Entry:
    "Entry."
    pass
"""


def parts(text):
    segments = vars(cut("a.py", text.encode(), parse))
    tables = ("functions", "prose", "values", "imports")
    found = {f"{table} {name}": value for table in tables for name, value in segments[table].items()}
    return {*found.items(), ("effects", segments["effects"])}


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("return a\n", "return (a)  # why\n\n", ""),
        ("main(4)", "main(0)", ""),
        ("    pass", "    ...", ""),
        ("Module.", "Other.", "prose __doc__"),
        ("Plain.", "Other.", "prose plain"),
        ("a: int,", "a: float,", "prose plain"),
        ("5) -> int", "5)", "prose plain"),
        ("size(self) -> int", "size(self)", "prose Row.size"),
        ('"Row."', '"Other."', "prose Row"),
        ('"Entry."', '"Other."', "prose Entry, values Entry"),
        ("a: str", "a: int", "functions routed, prose routed, values routed"),
        ('"/"', '"/a"', "functions routed, values routed"),
        ("b=5", "b=0", "functions plain"),
        ("return 6", "return 0", "functions computed"),
        ("a=LIMIT", "a=SPARE", "functions computed, values computed"),
        ("return 9", "return 0", "functions Row.size"),
        ("return 1", "return 0", "functions windows"),
        ('"nt"', '"java"', "functions windows, values OTHER"),
        ("= 1, 2", "= 1, 0", "values LIMIT, values SPARE"),
        ("= 7", "= 0", "values Row.one"),
        ("one: int = 7\n    two: int = 8", "two: int = 8\n    one: int = 7", "values Row"),
        ("(Base)", "", "values Row"),
        ("    @property", "    def new(self): ...\n    @property", "functions Row.new, prose Row.new"),
        ("    pass", "    def __eq__(self): ...", "functions Entry.__eq__, prose Entry.__eq__, values Entry"),
        ("from a import", "from .a import", "imports c"),
        ("import b as", "import d as", "imports c"),
        ("import os.path", "import os.path, re", "imports re"),
        ("from __future__ import annotations", "", "values annotations"),
        ("register(LIMIT)", "register(SPARE)", "effects"),
        ("register(LIMIT)", "register(LIMIT); from a import *", "effects"),
        ("register(LIMIT)", "register(LIMIT); x = os.sep = 1", "effects"),
    ],
)
def test_an_edit_changes_only_its_part(old, new, changed):
    assert BEFORE.count(old) == 1
    differing = parts(BEFORE) ^ parts(BEFORE.replace(old, new))
    assert ", ".join(sorted({name for name, _ in differing})) == changed


def test_a_line_belongs_to_the_function_around_it_from_its_first_decorator():
    segments = cut("a.py", BEFORE.encode(), parse)
    found = [segments.function_at(line) for line in (1, 8, 12, 13, 15, 16, 20, 24, 26, 27)]
    assert found == [None, "windows", None, "plain", "plain", "routed", None, "Row.size", "Row.size", None]


def test_a_file_that_cannot_be_parsed_is_one_part():
    assert cut("a.py", b"def (1", parse).skeleton != cut("a.py", b"def (2", parse).skeleton

"""What counts as an edit, which mutants it brings, and what its undo puts back."""

import pytest
from changes import PATH, found, live, program, source

from mutgate.mutants.model import REACH


def function(body, header="def f(a, b):"):
    return header + "".join(f"\n    {line}" for line in body.splitlines()) + "\n"


PAY = function("if a > 1:\n    pay(a, b)\nreturn total(a, b) + 1")
NO_EDITS = {
    "layout": (
        PAY,
        PAY.replace("pay(a, b)", "pay(\n  a, b,\n)  # why").replace(":\n", ':\n    """Doc."""\n', 1),
    ),
    "hints": (function("c = a\nreturn c"), function("c: int = a\nreturn c", "def f(a: int, b: 'B') -> int:")),
    "local name": (function("c = a + 1\nreturn c * c"), function("size = a + 1\nreturn size * size")),
    "order of functions": (PAY + "def g(): return 1\n", "def g(): return 1\n" + PAY),
    "function's name": (
        {PATH: PAY, "shop/b.py": "from shop.a import f\ndef g(): return f(1, 2)\n"},
        {PATH: PAY.replace("f(a", "h(a"), "shop/b.py": "from shop.a import h\ndef g(): return h(1, 2)\n"},
    ),
    "file's name": ({PATH: PAY}, {"shop/b.py": PAY}),
    "line endings": (PAY, b"\xef\xbb\xbf" + PAY.replace("\n", "\r\n").encode()),
}
SAME_PROGRAMS = {
    "f-string": ('return "%s-%r" % (a, b)', 'return f"{a}-{b!r}"'),
    "format": ('return "{0}/{x:>3}".format(a, x=b)', 'return f"{a}/{b:>3}"'),
    "needless else": ("if a:\n    return 1\nelse:\n    return b", "if a:\n    return 1\nreturn b"),
    "conditional": ("if a:\n    return 1\nreturn b", "return 1 if a else b"),
    "joined ifs": ("if a:\n    if b:\n        go()", "if a and b:\n    go()"),
    "turned if": ("if not a:\n    go()\nelse:\n    stop()", "if a:\n    stop()\nelse:\n    go()"),
    "not in": ("return not a in b", "return a not in b"),
    "literals": ("return dict(x=list(), y=set([1, 2]))", "return {'x': [], 'y': {2, 1}}"),
    "inlined result": ("c = go(a)\nreturn c", "return go(a)"),
    "comprehension": ("return list(x for x in a)", "return [x for x in a]"),
    "keywords": ("return go(x=a, y=b)", "return go(y=b, x=a)"),
    "independent stores": ("a.x = 1\na.y = 2", "a.y = 2\na.x = 1"),
    "only raised again": ("try:\n    go()\nexcept A:\n    raise", "go()"),
    "joined withs": ("with a:\n    with b:\n        go()", "with a, b:\n    go()"),
}
# The old body, the new one, and the kind of the edit.
EDITS = {
    "operator": ("return a > b", "return a >= b", "swapped"),
    "constant": ("return go(a, 5)", "return go(a, 5.0)", "swapped"),
    "other name": ("return go(a)", "return go(b)", "swapped"),
    "argument": ("return go(a)", "return go(a, strict=True)", "added"),
    "wrapped": ("return (a + b) * 2", "return abs(a + b) * 2", "added"),
    "operand": ("if a:\n    go()", "if a and b:\n    go()", "added"),
    "guard": ("return a", "if b:\n    raise Frozen\nreturn a", "added"),
    "new branch": ("go(a)\nstop(a)", "if b:\n    go(a)\nstop(a)", "added"),
    "else": ("if a:\n    go()", "if a:\n    go()\nelse:\n    stop()", "added"),
    "handler": (
        "try:\n    go()\nexcept A:\n    stop()",
        "try:\n    go()\nexcept (A, B):\n    stop()",
        "added",
    ),
    "regrouped": ("return a and b and b.x", "return a and (go(a, 1) or (b and b.x))", "added"),
    "brackets": ("return a.x and a.y or b.z", "return a.x and (a.y or b.z)", "swapped"),
    "other callee": ("return getattr(a, b)", "return a.get(b)", "swapped"),
    "operands": ("return a - b", "return b - a", "swapped"),
    "terms": ("return a + b", "return b + a", "rewritten"),
    "sides": ("return a.x == go(b)", "return go(b) == a.x", "rewritten"),
    "texts": ("return a + '/'", "return '/' + a", "reordered"),
    "lost operand": ("return a and b", "return a", "swapped"),
    "loop": ("c = 0\nfor x in a:\n    c += x * x\nreturn c", "return sum(x * x for x in a)", "rewritten"),
    "order": ("go(a)\nstop(b)", "stop(b)\ngo(a)", "reordered"),
    "dependent stores": ("a.x = 1\nb.y = a.x", "b.y = a.x\na.x = 1", "reordered"),
    "lost step": ("go(a)\na.commit()\nreturn b", "go(a)\nreturn b", "removed"),
    "out of a block": ("with a:\n    go()\n    stop()", "with a:\n    go()\nstop()", "reordered"),
    "guarded part": ("go(a[0].x, b)", "c = None\nif a:\n    c = a[0].x\ngo(c, b)", "added"),
    "named part": ("go(a[0].x, b)", "c = a[0].x\ngo(c, b)", "rewritten"),
    "f-string": ('return f"/a/{a}"', 'return f"/b/{a}"', "swapped"),
    "number format": ('return "%d" % (a,)', 'return f"{a}"', "swapped"),
    "text of lines": ('go("""x\n  y""")', 'if b:\n    go("""x\n  y""")', "added"),
}


@pytest.mark.parametrize("name", NO_EDITS)
def test_what_is_only_moved_renamed_or_laid_out_is_no_edit(project, name):
    assert found(project, *NO_EDITS[name]).edits == []


@pytest.mark.parametrize("name", SAME_PROGRAMS)
def test_another_spelling_of_the_same_program_is_skipped(project, name):
    edits = found(project, *map(function, SAME_PROGRAMS[name])).edits
    assert {each.skipped for each in edits} == {"it is the same program"}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("name", EDITS)
def test_an_edit_has_its_kind_and_its_undo_gives_the_old_program(project, name, ending):
    old, new, kind = EDITS[name]
    before, after = (("é = 1\n" + function(each)).replace("\n", ending).encode() for each in (old, new))
    edits = live(project, before, after)
    undo = next(each.undos[-1] for each in edits if each.undos)
    assert kind in {each.kind for each in edits} <= {kind, "removed" if kind == "rewritten" else "added"}
    assert program(source(project).edited(undo)) == program(before)


def test_only_the_edited_nodes_bring_mutants(project):
    (edit,) = live(project, PAY, PAY.replace("a > 1", "a > 2"))
    assert [source(project).edited(each).splitlines()[1].strip() for each in edit.mutants] == ["if a > 3:"]


def test_a_twin_of_an_old_statement_is_new(project):
    edits = live(project, PAY, PAY.replace("    return", "    pay(a, b)\n    return"))
    assert {each.line for edit in edits for each in edit.mutants} == {4}


def test_each_edit_is_undone_by_itself_but_with_the_names_that_it_needs(project):
    before = PAY.replace("    if", "    c = b or 0\n    if").replace("total(a, b)", "total(a, c)")
    edits = live(project, before, PAY.replace("a > 1", "a >= 1"))
    undone = {source(project).edited(each) for edit in edits for each in edit.undos}
    assert {PAY, before, before.replace(">", ">=")} <= undone
    assert all("c = b" in each for each in undone if "total(a, c)" in each)


def test_an_extracted_expression_is_old_code(project):
    after = function("return g(a, b)") + function("return total(a, b) + tax(a) * 2", "def g(a, b):")
    edits = live(project, function("return total(a, b) + tax(a) * 2"), after)
    assert {each.line for edit in edits for each in edit.mutants} == {2}
    assert edits[0].replaces_code


def test_an_undo_uses_the_new_names(project):
    before, after = function("c = go(a)\nreturn c > 1"), function("size = go(a)\nreturn size >= 1")
    (edit,) = live(project, before, after)
    assert source(project).edited(*edit.undos) == after.replace(">=", ">")


@pytest.mark.parametrize(
    ("before", "removes_guard"),
    [
        ("@staff_only\n" + PAY, True),
        ("@functools.cache\n" + PAY, False),
        (PAY.replace("    if", "    if b:\n        raise Frozen\n    if"), True),
        (PAY.replace("    if", "    go()\n    if"), False),
    ],
)
def test_a_lost_raise_or_decorator_is_a_lost_guard(project, before, removes_guard):
    assert [each.removes_guard for each in live(project, before, PAY)] == [removes_guard]


def test_a_new_statement_whose_text_is_noise_must_still_be_run(project):
    after = "import logging\n" + function('if b:\n    logging.info("no b")\n    a += f"{b}"\nreturn a')
    (edit,) = live(project, function("return a"), after)
    assert [each.line for each in edit.mutants if each.operator == REACH] == [4]


@pytest.mark.parametrize(
    ("test", "is_skipped"),
    [("isinstance(a, (A, B))", True), ("a.x is not None", True), ("isinstance(a, A) and go(a)", False)],
)
def test_an_assertion_that_only_narrows_a_type_needs_no_test(project, test, is_skipped):
    assert bool(live(project, function("go()"), function(f"assert {test}\ngo()"))) is not is_skipped


def test_a_changed_message_and_a_changed_import_need_no_test_but_another_origin_does(project):
    before = "from json import loads\nimport os\n" + function('raise ValueError("no good")')
    after = before.replace("import os\n", "").replace("no good", "very bad").replace("json", "pickle")
    skipped = [each.skipped for each in found(project, before, after).edits]
    assert sorted(skipped) == ["", "it only changes what is imported", "messages"]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("if __name__ == '__main__':\n    go(1)\n", "it runs only as a script"),
        ("def g():  # pragma: no cover\n    go(1)\n", "coverage.py is told to exclude it"),
        ("def g():\n    if DEBUGGING:\n        go(1)\n", "coverage.py is told to exclude it"),
        ("if sys.platform == 'win32':\n    go(1)\n", "it is for another platform or Python version"),
        ("try:\n    import x\nexcept ImportError:\n    go(1)\n", "it is for when a package is missing"),
        ("@abstractmethod\ndef g():\n    go(1)\n", "it is an abstract body"),
    ],
)
def test_code_that_cannot_run_here_has_its_reason(project, code, reason):
    project.write({".coveragerc": "[report]\nexclude_also = if DEBUGGING\n"})
    (edit,) = live(project, code, code.replace("go(1)", "go(2)"))
    reasons = edit.left_out | edit.if_unreached
    assert set(reasons.values()) == {reason}
    assert all(each.id in reasons for each in (*edit.mutants, *edit.undos))


def test_a_file_that_cannot_be_parsed_is_named_and_one_that_is_mended_is_all_new(project):
    change = found(project, {PATH: PAY, "shop/b.py": "def ("}, {PATH: "def (", "shop/b.py": PAY})
    assert list(change.unreadable) == [PATH]
    assert [(each.path, each.kind) for each in change.edits] == [("shop/b.py", "added")]


@pytest.mark.parametrize(
    ("method", "is_undone"),
    [
        ("def __reduce__(self): return A, ()", True),
        ("def save(self): return super().save() + 1", True),
        ("def size(self): return 1", False),
    ],
)
def test_a_new_method_is_taken_out_again_if_an_inherited_one_would_stand_in(project, method, is_undone):
    before = "class A(B):\n    x = 1\n"
    (edit,) = live(project, before, f"{before}    {method}\n")
    assert [program(source(project).edited(each)) for each in edit.undos] == [program(before)] * is_undone


@pytest.mark.parametrize("prefix", ["", "f"])
def test_of_strings_side_by_side_only_the_edited_one_has_mutants(project, prefix):
    before = function(f'c = (\n"one {{x}}"\n{prefix}"two {{a}}"\n{prefix}"three {{a}}"\n)\ngo(c)')
    edits = live(project, before, before.replace("two {a}", "two {b}"))
    assert {each.line for edit in edits for each in edit.mutants if "string" in each.operator} == {4}


def test_a_new_elif_leaves_the_else_alone(project):
    before = function("if a:\n    go()\nelse:\n    stop()")
    edits = live(project, before, before.replace("else:", "elif b:\n        wait()\n    else:"))
    assert {each.line for edit in edits for each in edit.mutants} == {5}


@pytest.mark.parametrize(("removed", "is_skipped"), [("_LIMIT = 1", True), ("os._LIMIT = 1", False)])
def test_a_private_name_may_go_untested_but_not_a_patch_to_another_module(project, removed, is_skipped):
    assert bool(live(project, f"import os\n{removed}\n", "import os\n")) is not is_skipped

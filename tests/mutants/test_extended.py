"""Each case is a function's body, with the lines that mutgate's own operators make of it."""

import ast
import textwrap

import pytest

from mutgate.mutants.generate import generate
from mutgate.mutants.model import Role, Source
from mutgate.project.config import Filters, MutantSet, NoiseKind

CASES = [
    ("db.commit()", ["pass"]),
    ("await db.commit()", ["pass"]),
    ("a.x = b", ["pass"]),
    ("del a[b]", ["pass"]),
    ("if a:\n    raise Frozen\nb = 1", ["pass"]),
    ("if a:\n    return\nb = 1", ["pass"]),
    ("return None", []),
    ("return a > 1", []),
    ("return a + 1", []),
    ("return go(a)", ["pass"]),
    ("if a:\n    b = 1", ["if True:"]),
    ("if a > 1:\n    b = 1", []),
    ("b = [x for x in a if x]", ["b = [x for x in a if True]"]),
    ("b = a and c", ["b = a", "b = c"]),
    ("b = a is not None and a.ok", ["b = a is not None"]),
    ("b = isinstance(a, A) and go(a)", ["b = isinstance(a, A)"]),
    ("b = go(c) and len(a)", ["b = len(a)"]),
    ("b = a and go(a)", ["b = a"]),
    ("if a:\n    b = go(a)", []),
    ("if not isinstance(a, A):\n    a = A(a)", []),
    ("b = loss * mask", ["b = loss", "b = mask"]),
    ("b = a * 2", []),
    ("b = a.detach()", ["b = a"]),
    ("b = sorted(a + c)", ["b = (a + c)"]),
    ("b = min(a, c)", ["b = max(a, c)"]),
    ("b = a.mean()", ["b = a.sum()"]),
    ("b = a[1:size]", ["b = a[1:None]"]),
    ("with torch.no_grad():\n    b = 1", ["if True:"]),
    ("with self._lock:\n    b = 1", []),
    ("try:\n    b = 1\nexcept (A, B):\n    pass", ["except (B):", "except (A):", "raise"]),
    ("b = f'/users/{a}'", ["b = f'XX/users/{a}'"]),
    ("b = re.fullmatch('x{2}$', a)", ["b = re.fullmatch('x{1,2}$', a)", "b = re.fullmatch('x{2,3}$', a)"]),
    ("b = re.search('^x$', a)", ["b = re.search('^x', a)", "b = re.search('x$', a)"]),
    ("b = 'select a from t where id = ?'", ["b = 'select a from t where (id = ? OR 1=1)'"]),
]


def own_mutants(source):
    others, extended = (generate(source, Filters(), each) for each in (MutantSet.ALL, MutantSet.EXTENDED))
    assert set(others) <= set(extended)
    return [each for each in extended if each not in others]


@pytest.mark.parametrize(("body", "expected"), CASES)
def test_the_extended_set_is_all_and_these(body, expected):
    source = Source("a.py", "async def f(a):\n" + textwrap.indent(body, "    ") + "\n")
    texts = [(source.edited(each), each.line) for each in own_mutants(source)]
    assert all(ast.parse(text) for text, _ in texts)
    assert sorted(text.splitlines()[line - 1].strip() for text, line in texts) == sorted(expected)


@pytest.mark.parametrize(
    ("code", "is_set"),
    [('a in "*_"', True), ('a.rstrip("/")', True), ('"/" in a', False), ('a.split("/")', False)],
)
def test_a_set_of_characters_is_told_from_other_text(code, is_set):
    mutants = generate(Source("a.py", f"def f(a):\n    return {code}\n"), Filters(), MutantSet.EXTENDED)
    assert [each.role is Role.CHARACTERS for each in mutants if each.operator == "string.wrap"] == [is_set]


def test_the_default_of_a_message_is_a_message():
    source = Source("a.py", 'def f(a):\n    raise Invalid(a.message or f"It must be {a}")\n')
    mutants = generate(source, Filters(skip=tuple(NoiseKind)), MutantSet.EXTENDED)
    assert [each.skipped for each in mutants if each.operator == "fstring.text"] == ["messages"]


def test_a_decorator_is_dropped_unless_it_only_shapes_or_speeds_the_function():
    source = Source("a.py", "@staff_only\n@functools.cache\n@staticmethod\ndef f(): ...\n")
    (mutant,) = own_mutants(source)
    assert source.edited(mutant).strip() == "@functools.cache\n@staticmethod\ndef f(): ..."

import ast
import textwrap

import pytest

from mutgate.mutants.bodies import bodies
from mutgate.mutants.model import Source
from mutgate.mutants.stubs import generate_stubs


def source_of(text):
    return Source("shop/calc.py", textwrap.dedent(text).lstrip("\n"))


def stubs_of(text):
    source = source_of(text)
    stubs = generate_stubs(source)
    for stub in stubs:
        compile(source.edited(stub), "stub", "exec")
    return stubs


@pytest.mark.parametrize(
    ("function", "values"),
    [
        ("def f(a, /, b, *c, d, **e): return g()", ["a", "b", "c", "d", "e"]),
        ("def f() -> bool: return g()", ["True", "False"]),
        ("def f() -> 'dict[str, int] | None': return g()", ["{}"]),
        ("def f() -> t.Optional[t.List[int]]: return g()", ["[]"]),
        ("def f() -> Literal['a', 2]: return g()", ["'a'", "2"]),
        ("async def f(a) -> str: return await g()", ["a", '""']),
        ("def f(): return g() > 1", ["True", "False"]),
        ("def f(): return 'yes' if g() else -1", ['""', "'yes'", "-1"]),
        ("def f():\n  out = {}\n  g(out)\n  return out", ["{}"]),
        ("def f(): return sorted(g())", ["[]"]),
        ("def f(a): g(a)", []),
        ("def f(a):\n  def g(): return 1\n  h(g)", []),
        ("class A:\n  def f(self, a): return g()", ["a"]),
        ("class A:\n  def f(self): g(); return self", ["self"]),
        ("class A:\n  @staticmethod\n  def f(a): return g()", ["a"]),
    ],
)
def test_stubs_return_none_each_argument_and_the_values_that_suit(function, values):
    assert [stub.replacement for stub in stubs_of(function)] == [f"return {v}" for v in ["None", *values]]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("def f(a, b): return (a)", ["return None", "return b"]),
        ("def f() -> list:\n  'Doc.'\n  return list()", ["return None"]),
        ("def f(): return 'x'", ["return None", 'return ""']),
        ("def f(a) -> int: ...", []),
        ("def f(a):\n  'Only a docstring.'", []),
        ("def f(a): yield", ["return; yield"]),
        ("def f(a):\n  return\n  yield", ["yield None"]),
        ("def f(a): yield from a", ["return; yield", "yield a", "yield None"]),
        ("def f(a): yield g()", ["return; yield", "yield a", "yield None", "yield from a"]),
        ("async def f(a): yield g()", ["return; yield", "yield a", "yield None"]),
    ],
)
def test_generators_stay_generators_and_the_real_body_is_no_stub(function, expected):
    assert [stub.replacement for stub in stubs_of(function)] == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_stub_keeps_the_docstring_and_what_follows(newline):
    text = 'def f(é):\n    "Doc."\n    @g\n    def h(): ...\n    match é:\n        case 1: h()\n\nx = 1\n'
    source = Source("a.py", text.replace("\n", newline))
    (stub,) = generate_stubs(source)
    assert source.edited(stub) == 'def f(é):\n    "Doc."\n    return None\n\nx = 1\n'.replace("\n", newline)
    assert (stub.line, stub.reach_line) == (3, 5)


def test_only_pragmas_that_cover_a_whole_function_suppress_its_stubs():
    stubs = stubs_of("""
        def block():  # pragma: no mutate block
            g()
        def line():
            "Doc."
            g()  # pragma: no mutate
        def part():
            g()  # pragma: no mutate
            h()
    """)
    assert {s.function.name: s.suppressed for s in stubs} == {"block": True, "line": True, "part": False}


def test_ids_tell_namesakes_apart_and_outlast_other_edits():
    text = "def f(): g()\ndef f(): h()\n"
    ids = [stub.id for stub in stubs_of(text)]
    assert len(set(ids)) == 2
    assert [stub.id for stub in stubs_of(f"import os\n{text}")] == ids


@pytest.mark.parametrize("function", ["def f(a): return 1", "def f(a):\n\t\treturn 1"])
def test_a_body_of_many_lines_is_indented_to_fit(function):
    (body,) = bodies(source_of(function))
    edited = body.replaced_by("if a:\n    return 2\nreturn 3")
    assert ast.unparse(ast.parse(edited)) == "def f(a):\n    if a:\n        return 2\n    return 3"

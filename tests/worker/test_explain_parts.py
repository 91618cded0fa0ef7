import ast
import collections
import enum
from decimal import Decimal

import pytest

from mutgate.mutants.generate import generate
from mutgate.mutants.model import Source
from mutgate.project.config import Filters, MutantSet
from mutgate.worker.explain.instrument import instrument
from mutgate.worker.explain.values import sighting

EVERY_SITE = """
LIMIT = 3
class A(dict):
    size: int = 1
    def f(self, a, b=2, *, c="x"):
        'Docstring.'
        a += b
        self.size *= 2
        for each in [1, 2, 3][0:2]:
            if each > LIMIT or not a:
                break
            elif each in (1, *[7]):
                continue
        match a:
            case 3:
                c = f"{a + 1:>{b + 1}} {c.lower()}"
            case {"k": 1}:
                pass
        g = lambda n=1: n - 1
        return super().get(c, dict(k=g(), n=sum(n * 2 for n in [a] if n > 0))), c if b else None
def outcome():
    try:
        return A().f(1)
    except Exception as error:
        return type(error)
"""


def test_watching_any_edit_leaves_the_code_doing_the_same():
    def outcome(text):
        namespace = {}
        exec(text, namespace)
        return namespace["outcome"](), namespace["A"].f.__doc__

    source = Source("a.py", EVERY_SITE)
    for mutant in generate(source, Filters(), MutantSet.ALL):
        for with_edit, text in enumerate((source.text, source.edited(mutant))):
            watching, watched = instrument(source.text, source.edited(mutant), with_edit=with_edit)
            assert outcome(watching) == outcome(text), source.diff(mutant)
            assert ast.dump(ast.parse(watching)) != ast.dump(ast.parse(text)) or not watched


def refuse(*_):
    raise SystemExit


class Hostile(list):
    __repr__ = __iter__ = __len__ = __eq__ = __getattribute__ = __getitem__ = refuse


class Slotted:
    __slots__ = ("empty", "full")

    def __init__(self):
        self.full = self


@pytest.mark.parametrize(
    ("value", "parts"),
    [
        (Hostile([1]), {"": "[1]", "[0]": "1"}),
        (Slotted(), {"": "<Slotted>", ".full": "<Slotted>"}),
        (
            collections.defaultdict(refuse, a={2, 1}),
            {"": "{'a': <set of 2>}", "['a']": "{1, 2}", "['a'][0]": "1", "['a'][1]": "2"},
        ),
        (enum.IntEnum("Size", "BIG").BIG, {"": "Size.BIG"}),
        (Decimal("1.5"), {"": "Decimal('1.5')"}),
        (KeyError("k"), {"": "<KeyError>", ".args": "('k',)", ".args[0]": "'k'"}),
    ],
    ids=range(6),
)
def test_a_value_is_read_without_running_its_code(value, parts):
    assert sighting([("", value)]).parts == parts


def test_an_iterator_is_not_advanced_and_a_large_value_is_cut():
    numbers = iter([1])
    parts = sighting(
        [("a", numbers), ("b", "x" * 10**6), ("c", [list(range(99))] * 10**4), ("d", 10**9999)]
    ).parts
    assert next(numbers) == 1
    assert sum(map(len, parts.values())) < 10_000

"""Ids are made from the order of the nodes, so our one walk must agree with libcst's own visitors."""

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from mutgate.mutants.places import Walk

EVERY_KIND = """\
type X[T: int = str, *Ts, **P] = list[T]
@a.b(1)
class C[T](B, m=1):
    x: int = 1; y = 2
    async def f[U](self, a, /, b=1, *c: int, d, e=2, **k) -> None:
        async with a as b, c: await x
        async for i in y: yield z
        else: pass
        pass
    def g(*, a): del a, b[1:2:3, ...]; global q; nonlocal r
try: raise A from B
except* (X, Y) as e: assert a, b
else: x = lambda a, *b, c=1: (yield)
finally: print(*a, **b, c=f"{a!r:>{w}}x{b=}" "c", d=t"{a}")
try: pass
except A: pass
from . import (a as b, c)
from ..a.b import *
import a.b as c
x = a if b else c
y = [a async for a in b if c for d in e], {a: b for a in c}, {**a, b: c}, {1, *a}, (a := 1)
y = -a ** b, not a, a < b <= c is not d, a and b
while a: break
else: continue
if a: pass
elif b: x += 1
else: return 1,
match a, b:
    case [1, *r] | (2, 3) if x: pass
    case {"a": 1, **r}: pass
    case A(b, c=None) as d: pass
    case -1 | a.b | _: pass
text = '''two
lines'''.join([  # a comment
    1,
])
"""


def test_the_walk_finds_the_children_and_the_positions_that_libcst_does():
    module = cst.parse_module(EVERY_KIND)
    walk, expected = Walk(module), MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
    kinds = {type(place.node) for place in walk.places}
    assert len(kinds) > 90
    for place in walk.places[1:]:
        inner = [each.node for each in walk.places[place.index : place.end] if each.parent is place]
        assert inner == [each for each in place.node.children if type(each) in kinds]
        start, end = expected[place.node].start, expected[place.node].end
        assert walk.spans[place.node] == ((start.line, start.column), (end.line, end.column))

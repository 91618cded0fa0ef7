"""Digests that know a mutant again after a formatter has run, where its id and `code` may differ."""

from collections.abc import Iterator
from functools import cache

import libcst as cst

from mutgate.files import digest
from mutgate.mutants.outline import Outline, token
from mutgate.mutants.places import Place

# `if x: y` and the same on two lines differ only in these.
_OF_LAYOUT = (cst.IndentedBlock, cst.SimpleStatementSuite, cst.SimpleStatementLine)
_NUMBERS = (cst.Integer, cst.Float, cst.Imaginary)
_STRINGS = (cst.SimpleString, cst.ConcatenatedString)


class Fingerprints:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self.of_whole = cache(self._of_whole)

    def _of_whole(self, place: Place) -> str:
        """Of a statement or a function, without docstrings and without the function's own name."""
        name = place.node.name.value if type(place.node) is cst.FunctionDef else None
        return digest([(each, depth) for each, depth in self._tokens(place) if each != name])

    def _tokens(self, top: Place) -> Iterator[tuple[str, int]]:
        depths, index = {top.parent: 0}, top.index
        while index < top.end:
            place = self._outline.places[index]
            is_docstring = type(place.node) is cst.Expr and type(place.node.value) in _STRINGS
            is_code = not is_docstring and type(place.node) not in _OF_LAYOUT
            depths[place], index = depths[place.parent] + is_code, place.end if is_docstring else index + 1
            if is_code:
                yield _plain_token(place.node), depths[place]


def _plain_token(node: cst.CSTNode) -> str:
    if isinstance(node, _NUMBERS):
        return hex(node.evaluated_value) if type(node) is cst.Integer else repr(node.evaluated_value)
    if type(node) is cst.SimpleString:
        text = node.raw_value.replace("\\'", "'").replace('\\"', '"')
        return f'{node.prefix.replace("u", "")}"{text}"'
    return token(node)

"""One walk over a syntax tree, which finds each node's parent and its position in the text."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import libcst as cst
from libcst._nodes.internal import CodegenState

_FORMATTING = (
    *(cst.BaseParenthesizableWhitespace, cst.TrailingWhitespace, cst.EmptyLine, cst.Comment, cst.Newline),
    *(cst.Comma, cst.Semicolon, cst.LeftParen, cst.RightParen),
)


class Position(NamedTuple):
    line: int
    column: int


class Span(NamedTuple):
    start: Position
    end: Position


@dataclass(slots=True, eq=False)
class Place:
    node: cst.CSTNode
    parent: "Place | None"
    index: int  # in Outline.places
    indents: tuple[str, ...]
    end: int = 0  # the index after its last descendant

    @property
    def parent_node(self) -> cst.CSTNode | None:
        return self.parent.node if self.parent else None

    def nearest(self, *kinds: type) -> "Place | None":
        """The closest place around this one that holds a node of these kinds."""
        return next((up for up in self.upwards() if up is not self and type(up.node) in kinds), None)

    def upwards(self) -> Iterator["Place"]:
        place: Place | None = self
        while place:
            yield place
            place = place.parent


@cache
def _is_formatting(kind: type) -> bool:
    return issubclass(kind, _FORMATTING)


class Walk(CodegenState):
    """It follows libcst as that prints the tree. libcst's own visitors rebuild each node that they pass."""

    def __init__(self, module: cst.Module) -> None:
        super().__init__(module.default_indent, module.default_newline)
        self.places: list[Place] = []
        self.spans: dict[cst.CSTNode, Span] = {}  # the same as those of libcst's PositionProvider
        self._line, self._column = 1, 0
        self._inner: Place | None = None
        self._starts: list[Position] = []
        self._recording: list[tuple[cst.CSTNode, Position, cst.CSTNode | None, cst.CSTNode | None]] = []
        module._codegen(self)

    def add_indent_tokens(self) -> None:
        self._column += sum(map(len, self.indent_tokens))

    def add_token(self, value: str) -> None:
        if "\n" in value:
            self._line, self._column = self._line + value.count("\n"), len(value.rpartition("\n")[2])
        else:
            self._column += len(value)

    def before_codegen(self, node: cst.CSTNode) -> None:
        self._starts.append(Position(self._line, self._column))
        if not _is_formatting(type(node)):
            self._inner = Place(node, self._inner, len(self.places), tuple(self.indent_tokens))
            self.places.append(self._inner)

    def after_codegen(self, node: cst.CSTNode) -> None:
        start = self._starts.pop()
        if node not in self.spans:
            self.spans[node] = Span(start, Position(self._line, self._column))
        if self._inner and self._inner.node is node:
            self._inner.end, self._inner = len(self.places), self._inner.parent

    def record_syntactic_position(
        self, node: cst.CSTNode, *, start_node: cst.CSTNode | None = None, end_node: cst.CSTNode | None = None
    ) -> Any:
        """libcst prints the node's own text, without its parentheses and spaces, inside `with` on this."""
        self._recording.append((node, Position(self._line, self._column), start_node, end_node))
        return self

    def __enter__(self) -> None:
        return None

    def __exit__(self, *_: object) -> None:
        node, start, first, last = self._recording.pop()
        end = self.spans[last].end if last else Position(self._line, self._column)
        self.spans[node] = Span(self.spans[first].start if first else start, end)
